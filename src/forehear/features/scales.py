"""The scale on which a feature is heard: one named ``*_hz`` is heard in semitones."""

from collections.abc import Sequence

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.units import hz_to_semitones, semitones_to_hz
from forehear.io.tables import key

SCALES = ("semitones", "linear")


def in_semitones(feature: str, scale: str) -> bool:
    return scale == "semitones" and key(feature).endswith("_hz")


def as_heard(values: Floats, features: Sequence[str], scale: str) -> Floats:
    """(time, feature) values, from their own units to those in which they are heard."""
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
    """The inverse of `as_heard`."""
    values = np.array(heard)
    for f, name in enumerate(features):
        if in_semitones(name, scale):
            values[:, f] = semitones_to_hz(values[:, f])
    return values
