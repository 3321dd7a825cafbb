"""Choose the five numbers of the tracker's chain, on the tuning recordings alone.

Usage: python benchmarks/tune_pitch.py FOLDER
"""

import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from pitch_data import CONDITIONS, RANGES_HZ, RATE_HZ, accuracy_and_f1, counts, in_noise, recordings

from forehear import Sound
from forehear.pitch.tracker.chain import Chain
from forehear.pitch.tracker.evidence import log_ratios
from forehear.pitch.tracker.spectra import HOP_S, steps_of
from forehear.pitch.tracker.tracking import summarised

CHOICES = {
    "bias": np.arange(0, 5.1, 0.25).tolist(),
    "trust": [0.3, 0.4, 0.5, 0.7, 1],
    "step": [1, 1.5, 2, 3, 4],
    "switch": [0.01, 0.03, 0.1, 0.2, 0.3],
    "jump": [1e-5, 1e-4, 1e-3, 1e-2],
}


def evidence(folder):
    speech, sets = recordings(folder, "speech", tuning=True), {}
    for kind in ("speech", "notes"):
        low, high = steps_of(RANGES_HZ[kind])
        candidates = range(int(low), int(np.ceil(high)) + 1)
        for noise in CONDITIONS:
            sets[kind, *noise] = [
                (each.reference, candidates, list(log_ratios(sound, candidates, causal=False)))
                for each in recordings(folder, kind, tuning=True)
                for sound in [Sound(in_noise(each, *noise, speech), RATE_HZ)]
            ]
    return sets


def scores(chain, sets):
    def scored(reference, candidates, blocks):
        beliefs = np.concatenate(list(chain.beliefs(iter(blocks), causal=False)))
        f0_hz, voicing, *_ = summarised(beliefs, candidates)
        return counts(reference, HOP_S * np.arange(len(f0_hz)), f0_hz, voicing)

    return {name: accuracy_and_f1([scored(*each) for each in own]) for name, own in sets.items()}


def merit(chain, sets):
    """The mean of both scores. Babble has pitches of its own, so it counts for a quarter."""
    found = scores(chain, sets)
    weights = [
        (0.25 if noise == "babble" else 1) * (1 if kind == "speech" else 0.3)
        for kind, noise, _ in found
    ]
    return np.average(np.mean(list(found.values()), axis=1), weights=weights)


if __name__ == "__main__":
    sets, best = evidence(Path(sys.argv[1])), Chain()
    for name in [*CHOICES] * 2:
        best = max(
            (replace(best, **{name: value}) for value in CHOICES[name]),
            key=lambda c: merit(c, sets),
        )
    print(asdict(best))
    for name, (accuracy, f1) in scores(best, sets).items():
        print(*name, f"{accuracy:.1f} / {f1:.1f}")
