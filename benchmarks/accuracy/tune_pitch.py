"""Choose the numbers of the tracker's chain and calibration, on the tuning recordings alone.

Usage: python benchmarks/accuracy/tune_pitch.py FOLDER
"""

import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from pitch_data import (
    CONDITIONS,
    RANGES_HZ,
    RATE_HZ,
    accuracy_and_f1,
    counts,
    in_noise,
    nearest,
    recordings,
)
from scipy.optimize import minimize
from sklearn.metrics import log_loss

from forehear import Sound
from forehear.pitch.tracker.calibration import Calibration
from forehear.pitch.tracker.chain import Chain
from forehear.pitch.tracker.evidence import log_ratios
from forehear.pitch.tracker.spectra import HOP_S, steps_of, stretches
from forehear.pitch.tracker.tracking import summarised

CHOICES = {
    "bias": np.arange(0, 4.1, 0.25).tolist(),
    "trust": [0.4, 0.5, 0.6, 0.7, 0.8, 1.0],
    "step": [2.0, 3.0, 4.0, 6.0, 8.0],
    "drift": [1.0, 2.0, 3.0, 4.0, 6.0],
    "waver": [0.05, 0.1, 0.2, 0.4],
    "settle": [1e-12, 1e-10, 1e-8, 1e-6, 1e-4],
    "switch": [0.01, 0.03, 0.1, 0.2, 0.3],
    "jump": [1e-5, 1e-4, 1e-3, 1e-2],  # no less, since melodies leap and these recordings do not
}
WEIGHTS = {"speech": 1, "notes": 0.3}


def evidence(folder, *, causal):
    speech, sets = recordings(folder, "speech", tuning=True), {}
    for kind in ("speech", "notes"):
        low, high = steps_of(RANGES_HZ[kind])
        candidates = range(int(low), int(np.ceil(high)) + 1)
        for noise in CONDITIONS:
            sets[kind, *noise] = [
                (each.reference, candidates, list(log_ratios(heard, candidates, causal=causal)))
                for each in recordings(folder, kind, tuning=True)
                for heard in [stretches(Sound(in_noise(each, *noise, speech), RATE_HZ))]
            ]
    return sets


def tracked(chain, candidates, blocks, *, causal):
    """Times, pitches and uncalibrated beliefs in voicing."""
    beliefs = np.concatenate(list(chain.beliefs(iter(blocks), causal=causal)))
    return HOP_S * np.arange(len(beliefs)), *summarised(beliefs, candidates)[:2]


def scores(chain, sets):
    def scored(reference, *heard):
        return counts(reference, *tracked(chain, *heard, causal=False))

    return {name: accuracy_and_f1([scored(*each) for each in own]) for name, own in sets.items()}


def merit(chain, sets):
    """The mean of both scores. Babble has pitches of its own, so its F1 counts for a quarter."""
    found = scores(chain, sets)
    weights = [
        WEIGHTS[kind] * np.array([1, 0.25 if noise == "babble" else 1]) for kind, noise, _ in found
    ]
    return np.average(list(found.values()), weights=weights)


def calibration(chain, sets, *, causal):
    """By maximum likelihood. Babble is left out, since its pitches are not in the reference."""
    frames = []
    for (kind, noise, _), tuning in sets.items():
        for reference, *heard in tuning if noise != "babble" else []:
            time_s, _, belief = tracked(chain, *heard, causal=causal)
            belief = nearest(reference, time_s, belief)
            frames.append([belief, reference.f0_hz > 0, np.full(len(belief), WEIGHTS[kind])])
    belief, voiced, weights = np.concatenate(frames, axis=1)

    def loss(logs):
        given = Calibration(*np.exp(logs).reshape(2, 2))(belief)
        return log_loss(voiced, given, sample_weight=weights)

    best = np.exp(minimize(loss, np.zeros(4)).x).round(3).reshape(2, 2)
    return Calibration(*map(tuple, best.tolist()))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    sets, best = evidence(folder, causal=False), Chain()
    for name in [*CHOICES] * 2:
        best = max(
            (replace(best, **{name: value}) for value in CHOICES[name]),
            key=lambda c: merit(c, sets),
        )
    print(asdict(best))
    for name, (accuracy, f1) in scores(best, sets).items():
        print(*name, f"{accuracy:.1f} / {f1:.1f}")
    print("smoothed", calibration(best, sets, causal=False))
    print("causal", calibration(best, evidence(folder, causal=True), causal=True))
