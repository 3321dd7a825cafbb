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


def door_slam(data):
    sentences = [forehear.read_sound(path) for path in sorted(data.glob("pitch/speech/*.flac"))]
    rate_hz = sentences[0].rate_hz
    speech = np.concatenate([each.samples[:, 0] for each in sentences])[: 60 * rate_hz]
    calm = forehear.expect(forehear.Sound(speech, rate_hz))
    calm_db, before = settings_of(calm)["frames"]["reference_db"], calm.time_s < 58.9
    slam = np.random.default_rng(0).normal(size=rate_hz) * np.logspace(0, -6, rate_hz)
    slam /= slam[: rate_hz // 20].std()
    print("\nA minute of speech that ends in a slam")
    for louder_db in (20, 30, 40):
        added = np.pad(slam, (59 * rate_hz, 0)) * 10 ** ((calm_db + louder_db) / 20)
        heard = forehear.expect(forehear.Sound(speech + added, rate_hz))
        rise_db = settings_of(heard)["frames"]["reference_db"] - calm_db
        r = np.corrcoef(calm.joint_surprisal[before], heard.joint_surprisal[before])[0, 1]
        print(f"{louder_db} dB louder: the reference rises by {rise_db:.1f} dB, and r is {r:.4f}")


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
    door_slam(Path(sys.argv[1]))
    usual_values(Path(sys.argv[1]))
