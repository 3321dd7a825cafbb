"""Frequency in hertz, semitones and auditory filters. Semitones are MIDI numbers: 440 Hz is 69."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats

_ERB_AT_ZERO_HZ, _ERB_SLOPE = 24.7, 24.7 * 0.00437  # Glasberg and Moore (1990)


def hz_to_semitones(frequency_hz: ArrayLike) -> Floats:
    octaves: Floats = np.log2(np.asarray(frequency_hz, dtype=np.float64) / 440)
    return 69 + 12 * octaves


def semitones_to_hz(pitch_st: ArrayLike) -> Floats:
    return 440 * np.exp2((np.asarray(pitch_st, dtype=np.float64) - 69) / 12)


def erb_hz(frequency_hz: ArrayLike) -> Floats:
    """The equivalent rectangular bandwidth of the auditory filter at a frequency."""
    return _ERB_AT_ZERO_HZ + _ERB_SLOPE * np.asarray(frequency_hz, dtype=np.float64)


def erb_spaced(low_hz: float, high_hz: float, count: int) -> Floats:
    """Frequencies that are equally many auditory filters apart."""
    widths = np.geomspace(erb_hz(low_hz), erb_hz(high_hz), count, dtype=np.float64)
    return (widths - _ERB_AT_ZERO_HZ) / _ERB_SLOPE
