"""How well does surprisal match people's expectations in real melodies, beside IDyOM's?

Usage: python benchmarks/melodies.py FOLDER, with the public data that docs/drex.md credits.
Nothing is fitted: the listeners have their default settings, apart from the order.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from forehear import DREX, detection

ORDERS = (1, 2, 3)


def chorale(folder):
    notes = pd.read_csv(folder / "manzara1992_chorale61.csv")
    models = {f"order {n}": DREX(order=n).listen(notes.midi_pitch).joint_surprisal for n in ORDERS}
    others = {"size of the interval": notes.midi_pitch.diff().abs(), "IDyOM": notes.idyom_bits}
    return notes.human_bits, models | others


def continuations(folder):
    trials = pd.read_csv(folder / "cuddy_lunney1995.csv")
    tones = trials[["pitch1", "pitch2", "probe_pitch"]].to_numpy().ravel()
    groups = trials.index.repeat(3)
    models = {
        f"order {n}": DREX(order=n).listen(tones, groups=groups).joint_surprisal[2::3]
        for n in ORDERS
    }
    interval = (trials.probe_pitch - trials.pitch2).abs()
    return -trials.rating_mean, models | {
        "size of the interval": interval,
        "IDyOM": trials.idyom_bits,
    }


def sung_endings(folder):
    """For each stem, how rarely each pitch class is sung next, taken in the nearest octave."""
    stems = pd.read_csv(folder / "fogel2015_stems.csv")
    sung = pd.read_csv(folder / "fogel2015_responses.csv").dropna(subset="semitones_above_tonic")
    shares = pd.crosstab(sung.stem, sung.semitones_above_tonic, normalize="index")
    rarity, sequences = [], []
    for stem, notes in stems.groupby("stem"):
        last, tonic = notes.midi_pitch.iloc[-1], notes.tonic_pitch_class.iloc[0]
        for degree in range(12):
            rarity.append(-shares.loc[stem].get(degree, 0))
            sequences.append(np.r_[notes.midi_pitch, last + (tonic + degree - last + 6) % 12 - 6])
    models = {
        f"order {n}": [
            heard.joint_surprisal.values[-1] for heard in DREX(order=n).listen_all(sequences)
        ]
        for n in ORDERS
    }
    return rarity, models | {"size of the interval": [abs(x[-1] - x[-2]) for x in sequences]}


def correlation(pairs):
    return np.corrcoef(pairs.T)[0, 1]


if __name__ == "__main__":
    for study in (chorale, continuations, sung_endings):
        human, models = study(Path(sys.argv[1]))
        print(f"\n{study.__name__}, {len(human)} values: Pearson's r (95% interval)")
        for name, predicted in models.items():
            pairs = np.column_stack([human, predicted])
            pairs = pairs[~np.isnan(pairs).any(axis=1)]
            low, high = detection.bootstrap(pairs, correlation, rng=0)
            print(f"  {name:22}{correlation(pairs):5.2f} ({low:.2f} to {high:.2f})")
