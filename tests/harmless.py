"""Changes to a recording that no listener would notice, and how much they move its surprisal."""

import numpy as np
from scipy.signal import resample_poly

import forehear
from forehear import Sound

RECORDINGS = [
    "audio/lena.wav",
    "audio/solo-trumpet.ogg",
    "audio/24bit-16kHz-bext-mono.wav",
    "audio/M1F1-int12WE-AFsp.wav",
    "audio/41 - 6 channels (5.1).flac",
    "pitch/singing/vocadito_1.flac",
    "pitch/speech/rl031.flac",
]


def changed(sound):
    """Each change's name, the sound after it, and by how many seconds that is later."""
    x, rate_hz = sound.samples, sound.rate_hz
    for late_s in (0.013, 0.025):
        padded = np.pad(x, [(round(late_s * rate_hz), 0), (0, 0)])
        yield f"shift of {1000 * late_s:g} ms", Sound(padded, rate_hz), late_s
    yield "DC offset", Sound(x + 0.005, rate_hz), 0
    yield "dither", Sound(x + np.random.default_rng(0).normal(0, 10**-4.5, x.shape), rate_hz), 0
    for gain_db in (-20, 20):
        yield f"gain of {gain_db} dB", Sound(x * 10 ** (gain_db / 20), rate_hz), 0
    other_hz = 16_000 if rate_hz > 16_000 else 44_100
    yield "resampling", Sound(resample_poly(x, other_hz, rate_hz), other_hz), 0
    yield "last 40% cut", Sound(x[: round(0.6 * len(x))], rate_hz), 0


def correlations(sound, **options):
    """Of the joint surprisal before and after each change, at the same moments of the sound."""
    before, found = forehear.expect(sound, **options), {}
    for name, other, late_s in changed(sound):
        after = forehear.expect(other, **options)
        bits = np.interp(before.time_s + late_s, after.time_s, after.joint_surprisal, right=np.nan)
        shared = ~np.isnan(bits)
        found[name] = np.corrcoef(before.joint_surprisal[shared], bits[shared])[0, 1]
    return found
