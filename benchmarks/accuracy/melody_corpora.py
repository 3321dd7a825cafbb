"""How well does the melody listener predict scores that it has not heard?

Give the folder of the corpora that docs/models/melody.md credits, and then any of the parts
eight_sets, onsets and long_piece. The exit status is 1 if a target for prediction is missed.
"""

import logging
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import forehear
from forehear import MelodyListener, Steps
from forehear.melody.rhythm import CLASSES, NO_CLASS, classes_of

# The Lisp IDyOM 1.7 with :both+ and ten folds, for each set: the viewpoint cpitch, and then cpitch
# with cpint x cpintfref, told each melody's key. On a like machine these took 12 and 31 CPU s.
IDYOM = pd.DataFrame(
    {
        "IDyOM": [2.540, 2.368, 2.615, 2.622, 2.524, 2.735, 2.158, 2.770],
        "IDyOM, told the key": [2.316, 2.154, 2.367, 2.332, 2.249, 2.470, 1.987, 2.558],
    },
    index=["nova", "bach", "elsass", "jugoslav", "schweiz", "oesterrh", "kinder", "shanxi"],
)


def notes_in(table, unsteadiness=0.0):
    """Make a row for each note. A simulated performer's gaps have this SD, in natural logs."""
    rng = np.random.default_rng(0)
    notes = table.assign(
        midi_pitch=table.midi_pitches.str.split(), ioi=table.ioi_quarters.str.split()
    )
    notes = notes.reset_index().explode(["midi_pitch", "ioi"], ignore_index=True)
    ioi = notes.ioi.astype(float) * np.exp(rng.normal(0, unsteadiness, len(notes)))
    time_s = ioi.groupby(notes["index"]).cumsum() - ioi
    return pd.DataFrame(
        {"midi_pitch": notes.midi_pitch.astype(int), "time_s": time_s, "tune": notes["index"]}
    )


def steps_of(notes):
    return Steps(notes.midi_pitch, "midi_pitch", time_s=notes.time_s, groups=notes.tune)


def paired(differences):
    low, high = stats.ttest_1samp(differences, 0).confidence_interval()
    return f"{np.mean(differences):.3f} ({low:.3f} to {high:.3f})"


def eight_sets(folder):
    """Learn each set in ten folds, from pitch alone. Average over notes, melodies and then sets."""
    table, bits = pd.read_csv(folder / "eight_sets.csv"), IDYOM.copy()
    sets = {name: notes_in(melodies) for name, melodies in table.groupby("set")}
    for start in ("nothing", "shipped"):
        options = {"by": "tune", "start": start, "timing": False}
        forehear.learn(sets["jugoslav"], folds=2, **options)  # compiles
        began = time.process_time()
        learned = {name: forehear.learn(each, folds=10, **options) for name, each in sets.items()}
        print(f"From {start}: {time.process_time() - began:.1f} CPU s")
        bits[f"from {start}"] = {
            k: v.melodies.midi_pitch_surprisal.mean() for k, v in learned.items()
        }
    for name, notes in sets.items():
        heard = MelodyListener(timing=False).listen(steps_of(notes)).joint_surprisal.to_series()
        bits.loc[name, "shipped, untrained"] = heard.groupby(notes.tune).mean().mean()
    print(bits.T.assign(mean=bits.mean()).round(3).to_string())
    for other in IDYOM:
        print(f"Lead from nothing over {other}:", paired(bits[other] - bits["from nothing"]))
    return bits["from nothing"].mean() <= 2.20


class Markov:
    """Interpolated prediction by partial match, with escape method C and update exclusion."""

    def __init__(self, order):
        self.order, self.counts = order, defaultdict(Counter)

    def contexts(self, past):
        return [past[len(past) - n :] for n in range(min(self.order, len(past)) + 1)]

    def predict(self, past):
        p = np.full(CLASSES, 1 / CLASSES)
        for seen in filter(None, map(self.counts.get, self.contexts(past))):
            p *= len(seen)
            p[list(seen)] += list(seen.values())
            p /= p.sum()
        return p

    def add(self, past, symbol):
        for context in reversed(self.contexts(past)):
            self.counts[context][symbol] += 1
            if self.counts[context][symbol] > 1:
                break


def ratio_classes(notes):
    for _, times_s in notes.groupby("tune").time_s:
        classes = classes_of(np.log2(np.diff(times_s)))
        yield tuple(classes[classes != NO_CLASS].tolist())


def markov_bits(training, test, order):
    """Combine a long-term and a short-term model, each weighted by its certainty, as IDyOM does."""
    long_term = Markov(order)
    for melody in ratio_classes(training):
        for t, symbol in enumerate(melody):
            long_term.add(melody[:t], symbol)
    for melody in ratio_classes(test):
        short_term, bits = Markov(order), []
        for t, symbol in enumerate(melody):
            both = np.array([model.predict(melody[:t]) for model in (long_term, short_term)])
            weights = 1 / -np.sum(both * np.log(both), axis=1)
            p = np.exp(weights @ np.log(both) / weights.sum())
            bits.append(-np.log2(p[symbol] / p.sum()))
            short_term.add(melody[:t], symbol)
        yield np.mean(bits)


def onsets(folder):
    """Compare with the Markov model at its best order. It trains on timing like the test's."""
    table, listener, leads = pd.read_csv(folder / "training_melodies.csv"), MelodyListener(), []
    for unsteadiness in (0, 0.05, 0.1):
        training, test = (notes_in(each, unsteadiness) for _, each in table.groupby("split"))
        bits = listener.listen(listener.with_derived(steps_of(test))).surprisal.values
        pitch, ours = pd.DataFrame(bits).groupby(test.tune).mean().to_numpy().T
        markov = {
            order: np.array([*markov_bits(training, test, order)]) for order in (1, 2, 3, 5, 8)
        }
        order = min(markov, key=lambda order: markov[order].mean())
        leads.append(markov[order] - ours)
        print(
            f"Gaps vary by {unsteadiness:.0%}: pitch {pitch.mean():.3f} bits, "
            f"onset {ours.mean():.3f}; "
            f"Markov of order {order} {markov[order].mean():.3f}; lead {paired(leads[-1])}"
        )
    return all(lead.mean() > 0 for lead in leads)


def long_piece(folder):
    """Play the eight sets twice over as one piece. Both halves hold the same melodies."""
    notes = notes_in(pd.read_csv(folder / "eight_sets.csv").sample(frac=1, random_state=0))
    gaps_s, listener = notes.groupby("tune").time_s.diff().fillna(2), MelodyListener()
    piece = Steps(np.tile(notes.midi_pitch, 2), time_s=np.tile(gaps_s, 2).cumsum())
    bits = listener.listen(listener.with_derived(piece)).surprisal.values
    early, late = np.nanmean(bits.reshape(2, -1, 2), axis=1)
    print(f"Bits for pitch and onset: {early.round(3)} early, {late.round(3)} late")
    for memory in (96, 512, 2048):
        whole = MelodyListener(memory=memory).listen(
            Steps(piece.values[:20000], time_s=piece.time_s[:20000])
        )
        print(f"20,000 pitches, with a memory of {memory}: {whole.joint_surprisal.mean():.3f}")
    apart = listener.listen(steps_of(notes)).joint_surprisal[:20000].mean()
    print(f"The same, starting afresh in each melody: {apart:.3f}")
    return (late < early + 0.01).all()


if __name__ == "__main__":
    logging.getLogger("forehear").setLevel(logging.ERROR)
    parts = {part.__name__: part for part in (eight_sets, onsets, long_piece)}
    missed = [name for name in sys.argv[2:] or parts if not parts[name](Path(sys.argv[1]))]
    sys.exit(f"missed: {', '.join(missed)}" if missed else 0)
