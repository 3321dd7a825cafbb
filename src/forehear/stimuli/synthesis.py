"""Tones, and melodies of them."""

import numpy as np
from numpy.typing import ArrayLike

from forehear.core.errors import InputError
from forehear.core.sound import Sound


def melody(
    frequencies_hz: ArrayLike,
    *,
    tone_s: float = 0.15,
    ramp_s: float = 0.01,
    level_db: float = -20.0,
    rate_hz: int = 44_100,
) -> Sound:
    """Pure tones, one after another, with raised-cosine ramps. The level is RMS re full scale."""
    frequencies = np.asarray(frequencies_hz, dtype=np.float64)
    if frequencies.max() >= rate_hz / 2:
        raise InputError(
            f"{frequencies.max():g} Hz is above the Nyquist limit ({rate_hz / 2:g} Hz); "
            f"use a rate above {2 * frequencies.max():g} Hz"
        )
    time_s = np.arange(round(tone_s * rate_hz)) / rate_hz
    ramps = np.sin(np.pi / 2 * np.minimum(np.minimum(time_s, time_s[::-1]) / ramp_s, 1)) ** 2
    tones = np.sqrt(2) * 10 ** (level_db / 20) * np.sin(2 * np.pi * frequencies[:, None] * time_s)
    return Sound((ramps * tones).ravel(), rate_hz)
