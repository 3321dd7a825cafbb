"""The default job on real recordings: what moves its answer, and its features' usual values.

The argument is the folder of public data.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import forehear
from forehear.core.results import settings_of

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from harmless import RECORDINGS, correlations


def robustness(data):
    sounds = [forehear.read_sound(data / name) for name in RECORDINGS]
    least = {
        label: pd.DataFrame([correlations(sound, features=features) for sound in sounds]).min()
        for label, features in {"default": None, "bands": "bands"}.items()
    }
    print(f"The least correlation over {len(sounds)} recordings")
    print(pd.DataFrame(least).round(3))


def usual_values(data):
    kinds = {name: [data / name] for name in RECORDINGS if "speech" not in name}
    kinds |= {kind: sorted(data.glob(f"pitch/{kind}/*.flac")) for kind in ("speech", "notes")}
    means = {kind: pd.concat(map(relative_values, files)).mean() for kind, files in kinds.items()}
    print("\nMean values, in dB from the reference and in MIDI semitones")
    print(pd.DataFrame(means).T.agg(["min", "mean", "max"]).round(1))


def relative_values(path):
    heard = forehear.expect(path, features=["level_db", "centroid_hz", "spread_hz", "bands"])
    x, reference_db = heard.input.values, settings_of(heard)["frames"]["reference_db"]
    return pd.DataFrame(
        {
            "level": x[:, 0] - reference_db,
            "band": x[:, 3:].mean(axis=1) - reference_db + 10 * np.log10(8),
            "centroid": forehear.hz_to_semitones(x[:, 1]),
            "spread": forehear.hz_to_semitones(x[:, 2]),
        }
    )


if __name__ == "__main__":
    robustness(Path(sys.argv[1]))
    usual_values(Path(sys.argv[1]))
