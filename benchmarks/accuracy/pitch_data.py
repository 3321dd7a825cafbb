"""Recordings with reference pitch, in noise, and how a tracker's estimates are scored."""

import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
import soundfile

RATE_HZ = 16_000
RANGES_HZ = {"speech": (50, 500), "singing": (50, 1600), "notes": (50, 1600)}
CONDITIONS = [
    ("clean", None),
    *((kind, db) for kind in ("white", "pink", "babble") for db in (10, 0)),
]
# The only recordings on which anything was chosen. Nothing is reported on them.
TUNING = {
    *(f"{speaker}00{n}" for speaker in ("rl", "sb") for n in (1, 3, 5, 7, 9)),
    *("bass_042", "guitar_046", "guitar_068", "piano_048", "piano_079", "sax_055", "sax_073"),
}
TALKERS = 6


@dataclass(frozen=True)
class Recording:
    name: str
    samples: np.ndarray
    reference: pd.DataFrame


def recordings(folder, kind, *, tuning=False):
    return [
        Recording(file.stem, soundfile.read(file)[0], pd.read_csv(file.with_suffix(".csv")))
        for file in sorted((folder / kind).glob("*.flac"))
        if (file.stem in TUNING) == tuning
    ]


def in_noise(recording, kind, snr_db, speech):
    """Noise is set against the whole file's power. Babble is six other utterances of ``speech``."""
    x, rng = recording.samples, np.random.default_rng(zlib.crc32(recording.name.encode()))
    if kind == "clean":
        return x
    noise = rng.standard_normal(len(x))
    if kind == "pink":
        hz = np.fft.rfftfreq(len(x), 1 / RATE_HZ)
        noise = np.fft.irfft(np.fft.rfft(noise) * (hz >= 20) / np.sqrt(np.maximum(hz, 20)), len(x))
    if kind == "babble":
        others = [each.samples for each in speech if each.name != recording.name]
        talkers = [others[n] for n in rng.choice(len(others), TALKERS, replace=False)]
        noise = sum(np.resize(np.roll(y, rng.integers(len(y))), len(x)) / y.std() for y in talkers)
    return x + noise * np.sqrt(np.mean(x**2) / np.mean(noise**2)) * 10 ** (-snr_db / 20)


def counts(reference, time_s, f0_hz, voiced):
    """Voiced frames, those within 50 cents, those found, and frames wrongly called voiced.

    Estimates are interpolated to the reference's times. A frame with no guess is wrong.
    """
    at, truth = reference.time_s.to_numpy(), reference.f0_hz.to_numpy()
    has_guess, is_voiced = f0_hz > 0, truth > 0
    said = np.interp(at, time_s, voiced) > 0.5
    right = np.interp(at, time_s, has_guess) > 0.5
    if has_guess.any():
        octaves = np.interp(at, time_s[has_guess], np.log2(f0_hz[has_guess]))
        right &= 1200 * np.abs(octaves - np.log2(np.where(is_voiced, truth, 1))) <= 50
    return np.sum([is_voiced, right & is_voiced, said & is_voiced, said & ~is_voiced], axis=1)


def nearest(reference, time_s, values):
    """At each of the reference's times. A mean of two frames would hide overconfidence."""
    return values[np.rint(np.interp(reference.time_s, time_s, range(len(time_s)))).astype(int)]


def accuracy_and_f1(each):
    """In percent, over the pooled frames."""
    voiced, right, found, false = np.sum(each, axis=0)
    return 100 * right / voiced, 200 * found / (voiced + found + false)
