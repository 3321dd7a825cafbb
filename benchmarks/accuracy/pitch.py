"""The pitch tracker beside its peers, on recordings that it was not tuned on.

Usage: python benchmarks/accuracy/pitch.py FOLDER [TRACKER...]

FOLDER holds the data that docs/evidence/figures.md credits.
"""

import sys
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
from pitch_data import CONDITIONS, RANGES_HZ, RATE_HZ, accuracy_and_f1, counts, in_noise, recordings
from threadpoolctl import threadpool_limits

import forehear


def ours(x, fmin, fmax, causal=False):
    track = forehear.track_pitch(x, RATE_HZ, fmin, fmax, causal=causal)
    return track.time_s.values, track.f0_hz.values, track.voicing.values


@cache
def swift_detector():
    from swift_f0 import SwiftF0

    return SwiftF0(threads=1, spin=False)


def swift_f0(x, fmin, fmax):
    found = swift_detector().detect(x.astype(np.float32), RATE_HZ, fmin=fmin, fmax=fmax)
    return found.timestamps, found.pitch_hz, found.confidence >= 0.5


def praat(x, fmin, fmax):
    import parselmouth

    found = parselmouth.Sound(x, RATE_HZ).to_pitch_ac(0.01, fmin, pitch_ceiling=fmax)
    f0_hz, candidates = found.selected_array["frequency"], found.to_array()
    # Where it hears no pitch, its guess is its strongest candidate.
    in_range = (candidates["frequency"] > 0) & (candidates["frequency"] <= fmax)
    strongest = np.where(in_range, candidates["strength"], -1).argmax(axis=0)
    guesses = np.where(in_range, candidates["frequency"], 0)[strongest, np.arange(len(f0_hz))]
    return found.xs(), np.where(f0_hz > 0, f0_hz, guesses), f0_hz > 0


def pyin(x, fmin, fmax):
    import librosa

    frames = {"frame_length": 768, "hop_length": 160}
    f0_hz, voiced, _ = librosa.pyin(x, fmin=fmin, fmax=fmax, sr=RATE_HZ, fill_na=None, **frames)
    return 0.01 * np.arange(len(f0_hz)), f0_hz, voiced


TRACKERS = {
    "forehear": ours,
    "causal": partial(ours, causal=True),
    "SwiftF0": swift_f0,
    "Praat": praat,
    "pYIN": pyin,
}


def main(folder, names):
    speech = recordings(folder, "speech")
    for kind, span in RANGES_HZ.items():
        chosen = recordings(folder, kind)
        print(
            f"\n{kind}, {len(chosen)} recordings: raw pitch accuracy / voicing F1, and CPU ms per s"
        )
        print(
            " " * 9, *(f"{noise} {'' if db is None else db}".rjust(11) for noise, db in CONDITIONS)
        )
        seconds = len(CONDITIONS) * sum(len(each.samples) for each in chosen) / RATE_HZ
        for name in names:
            TRACKERS[name](chosen[0].samples[:RATE_HZ], *span)  # compile and load
            cells, cpu_s = [], 0
            for noise, snr_db in CONDITIONS:
                sounds, start = (
                    [in_noise(each, noise, snr_db, speech) for each in chosen],
                    time.process_time(),
                )
                found = [TRACKERS[name](x, *span) for x in sounds]
                cpu_s += time.process_time() - start
                scored = [counts(r.reference, *each) for r, each in zip(chosen, found, strict=True)]
                cells.append("{:4.1f} / {:4.1f}".format(*accuracy_and_f1(scored)))
            print(f"{name:9}", *cells, f"{1e3 * cpu_s / seconds:6.1f}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1]), sys.argv[2:] or list(TRACKERS))
