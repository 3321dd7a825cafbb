"""How well do the listeners match people's expectations in melodies, beside other models?

Give the folder of the public data that docs/models/melody.md credits.
Nothing is fitted. Intervals are from resampling notes, contexts' tones or stems, and each lead is
resampled in pairs. The exit status is 1 if the melody listener misses a target.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from forehear import DREX, MelodyListener, Steps

OURS = "melody"
LISTENERS = {
    OURS: MelodyListener(probe=True),
    "melody, without --probe": MelodyListener(),
    "melody, without --probe or timing": MelodyListener(timing=False),
}
OTHERS = {"idyom": "IDyOM", "transformer": "Transformer", "lstm": "LSTM", "temperley": "Temperley"}


def published(table, suffix):
    return {name: table[f"{column}_{suffix}"] for column, name in OTHERS.items()}


def chorale(folder):
    """Give people's surprise at each note, and each model's. The last note is not a probe."""
    notes = pd.read_csv(folder / "anchors_chorale61.csv")
    steps = Steps(notes.midi_pitch, time_s=notes.onset_quarters)
    listeners = {OURS: MelodyListener(), "melody, without timing": MelodyListener(timing=False)}
    listeners |= {f"D-REX, order {n}": DREX(order=n) for n in (1, 2, 3)}
    models = {name: each.listen(steps).joint_surprisal for name, each in listeners.items()}
    return notes.human_bits, models | published(notes, "bits")


def continuations(folder):
    """Give how badly each tone continues an interval, whose notes last 3 and 1 units."""
    trials = pd.read_csv(folder / "anchors_cuddy_lunney.csv")
    tones = np.column_stack([trials.context_pitches.str.split(expand=True), trials.probe_pitch])
    times_s, groups = np.tile([0, 3, 4], len(trials)), trials.index.repeat(3)
    steps = Steps(tones.astype(int).ravel(), time_s=times_s, groups=groups)
    listeners = LISTENERS | {"D-REX, order 2": DREX(order=2)}
    models = {name: each.listen(steps).joint_surprisal[2::3] for name, each in listeners.items()}
    return -trials.rating_mean, models | published(trials, "bits")


def sung_endings(folder):
    """Give the share who sang each pitch class after each stem, and each model's probability."""
    stems = pd.read_csv(folder / "fogel2015_stems.csv").groupby("stem")
    cells = pd.read_csv(folder / "anchors_fogel.csv").sort_values(["stem", "semitones_above_tonic"])
    models = {name: [] for name in LISTENERS}
    for _, notes in stems:
        times_s = [*notes.onset_s, notes.onset_s.iloc[-1] + notes.duration_s.iloc[-1]]
        steps = Steps([*notes.midi_pitch, 60], time_s=times_s)  # any last pitch would do
        degrees = (np.arange(128) - notes.tonic_pitch_class.iloc[0]) % 12
        for name, listener in LISTENERS.items():
            p = listener.listen(steps, extras="distribution").distribution.values[-1]
            models[name].append(np.bincount(degrees, p))
    # The published IDyOM predictions for these stems look faulty, so a rerun stands for them.
    models |= published(cells.assign(idyom_p=cells.idyom_rerun_p), "p")
    sung = cells.sung.to_numpy().reshape(-1, 12)
    return sung / sung.sum(axis=1, keepdims=True), models


def correlations(human, predicted, draws):
    """Compute Pearson's r for all the units, and then for each resampling of them."""
    x, y = np.asarray(human), np.reshape(np.asarray(predicted), np.shape(human))
    return np.array([np.corrcoef(x[rows].ravel(), y[rows].ravel())[0, 1] for rows in draws])


def with_interval(values):
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return f"{values[0]:6.3f} ({low:5.2f} to {high:5.2f})"


TARGETS = {chorale: 0.72, continuations: 0.84, sung_endings: 0.75}

if __name__ == "__main__":
    missed = []
    for study, target in TARGETS.items():
        human, models = study(Path(sys.argv[1]))
        units = np.arange(len(human))
        draws = [units, *np.random.default_rng(0).choice(units, (2000, len(units)))]
        r = {name: correlations(human, predicted, draws) for name, predicted in models.items()}
        print(f"\n{study.__name__}: Pearson's r, and the melody listener's lead (95% intervals)")
        for name in models:
            print(f"  {name:35}{with_interval(r[name])}   {with_interval(r[OURS] - r[name])}")
        missed += [f"{study.__name__} is below {target}"] * bool(r[OURS][0] < target)
    sys.exit("; ".join(missed) or 0)
