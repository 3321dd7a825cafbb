"""The default job on real recordings: what moves its answer, what its features' usual values are,
and its speed beside librosa's mel bands. The argument is the folder of public data."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import librosa
import numpy as np
import pandas as pd
from command import write_tones
from timing import best_times

import forehear
from forehear.core.results import settings_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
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


def mel_bands(path):
    samples, rate_hz = librosa.load(path, sr=None, mono=False)
    return librosa.feature.melspectrogram(y=samples, sr=rate_hz, n_mels=32, hop_length=441)


def speed(folder):
    for seconds in (5, 164):
        write_tones(path := folder / "tones.wav", seconds)
        jobs = {
            "librosa": partial(mel_bands, path),
            "default": partial(forehear.expect, path),
            "bands": partial(forehear.expect, path, features="bands"),
        }
        times = best_times(jobs, rounds=9)
        print(f"\n{seconds} s of stereo, and the time relative to librosa's")
        for name, taken in times.items():
            print(f"  {name}: {taken:.3f} s, {taken / times['librosa']:.2f}")


if __name__ == "__main__":
    robustness(Path(sys.argv[1]))
    usual_values(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch))
