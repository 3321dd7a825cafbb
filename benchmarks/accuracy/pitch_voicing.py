"""How often frames are voiced, for each probability that the tracker gives them.

Usage: python benchmarks/accuracy/pitch_voicing.py FOLDER

FOLDER holds the data that docs/evidence/figures.md credits. The recordings are those that the
tracker was not tuned on, clean and in white and pink noise.
"""

import sys
from pathlib import Path

import pandas as pd
from pitch_data import CONDITIONS, RANGES_HZ, RATE_HZ, in_noise, nearest, recordings
from sklearn.metrics import log_loss

import forehear

EDGES = [0, 0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 1]


def frames(recording, noise, span, *, causal):
    track = forehear.track_pitch(in_noise(recording, *noise, []), RATE_HZ, *span, causal=causal)
    given = nearest(recording.reference, track.time_s.values, track.voicing.values)
    return pd.DataFrame({"given": given, "voiced": recording.reference.f0_hz > 0})


if __name__ == "__main__":
    steady = [noise for noise in CONDITIONS if noise[0] != "babble"]
    for kind, span in RANGES_HZ.items():
        chosen = recordings(Path(sys.argv[1]), kind)
        for causal in (False, True):
            pooled = pd.concat(
                frames(each, noise, span, causal=causal) for each in chosen for noise in steady
            )
            bins = pooled.groupby(pd.cut(pooled.given, EDGES, include_lowest=True).values)
            print(f"\n{kind}, {causal=}: log loss {log_loss(pooled.voiced, pooled.given):.4f}")
            print(bins.mean().assign(frames=bins.size()).round(3).to_string(index=False))
