"""Pitch in hertz and in semitones. Semitones are MIDI numbers: 440 Hz is 69."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats


def hz_to_semitones(frequency_hz: ArrayLike) -> Floats:
    octaves: Floats = np.log2(np.asarray(frequency_hz, dtype=np.float64) / 440)
    return 69 + 12 * octaves


def semitones_to_hz(pitch_st: ArrayLike) -> Floats:
    return 440 * np.exp2((np.asarray(pitch_st, dtype=np.float64) - 69) / 12)
