"""Frequency in hertz, semitones and auditory filters. Semitones are MIDI numbers: 440 Hz is 69."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats
from .errors import InputError

_ERB_AT_ZERO_HZ, _ERB_SLOPE = 24.7, 24.7 * 0.00437  # Glasberg and Moore (1990)


def hz_to_semitones(frequency_hz: ArrayLike) -> Floats:
    """Convert frequencies to semitones, on the MIDI scale where 440 Hz is 69.

    Parameters
    ----------
    frequency_hz
        Frequencies above 0, in any shape. NaN stays NaN.

    Returns
    -------
    array
        The pitches, which are not rounded.

    Examples
    --------
    >>> hz_to_semitones([220, 440]).tolist()
    [57.0, 69.0]
    """
    octaves: Floats = np.log2(np.asarray(frequency_hz, dtype=np.float64) / 440)
    return 69 + 12 * octaves


def semitones_to_hz(pitch_st: ArrayLike) -> Floats:
    """Convert semitones, on the MIDI scale where 440 Hz is 69, to frequencies.

    Parameters
    ----------
    pitch_st
        Pitches, in any shape. NaN stays NaN.

    Returns
    -------
    array
        The frequencies, in hertz.

    Examples
    --------
    >>> semitones_to_hz([57, 69]).tolist()
    [220.0, 440.0]
    """
    return 440 * np.exp2((np.asarray(pitch_st, dtype=np.float64) - 69) / 12)


def erb_hz(frequency_hz: ArrayLike) -> Floats:
    """Give the equivalent rectangular bandwidth of the auditory filter at a frequency."""
    return _ERB_AT_ZERO_HZ + _ERB_SLOPE * np.asarray(frequency_hz, dtype=np.float64)


def erb_spaced(low_hz: float, high_hz: float, count: int) -> Floats:
    """Space frequencies so that they are equally many auditory filters apart."""
    widths = np.geomspace(erb_hz(low_hz), erb_hz(high_hz), count, dtype=np.float64)
    return (widths - _ERB_AT_ZERO_HZ) / _ERB_SLOPE


def is_frequency(feature: str) -> bool:
    """Tell by its name whether a feature is in hertz, as "f0_hz" and "Frequency (Hz)" are."""
    return bool(re.search(r"[^\W_][\W_]+hz[\W_]*$", feature.casefold()))


def in_semitones(feature: str, scale: str) -> bool:
    return scale == "semitones" and is_frequency(feature)


def as_heard(values: Floats, features: Sequence[str], scale: str) -> Floats:
    """Convert (time, feature) values from the input's units to those in which they are heard."""
    heard = np.array(values)
    for f, name in enumerate(features):
        if in_semitones(name, scale):
            if (wrong := np.flatnonzero(heard[:, f] <= 0)).size:
                raise InputError(
                    f"{name} is heard in semitones, so it must be above 0, but value number "
                    f"{wrong[0] + 1} is {heard[wrong[0], f]:g}; write NaN for a silence, or give "
                    "--scale linear"
                )
            heard[:, f] = hz_to_semitones(heard[:, f])
    return heard


def in_own_units(heard: Floats, features: Sequence[str], scale: str) -> Floats:
    """Convert (time, feature) values back from the units in which they are heard."""
    values = np.array(heard)
    for f, name in enumerate(features):
        if in_semitones(name, scale):
            values[:, f] = semitones_to_hz(values[:, f])
    return values
