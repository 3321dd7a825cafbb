"""How a feature's values are encoded for the kernels. These run in NumPy and in kernels alike.

A ``coding`` is an array of the numbers named below, as `Family.coding` gives it.
"""

from typing import Any

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.simd import compilable

# The last three say which encoded values are allowed.
CENTRE, SD, LOG2_SD, IS_LOGARITHMIC, LOWEST, HIGHEST, IS_WHOLE = range(7)

_LARGEST_LOG = 700.0  # heavy tails reach past the range of a double


@compilable
def encode(x: Any, coding: Floats) -> Any:
    return ((np.log(x) if coding[IS_LOGARITHMIC] else x) - coding[CENTRE]) / coding[SD]


@compilable
def decode(z: Any, coding: Floats) -> Any:
    x = coding[CENTRE] + coding[SD] * z
    if coding[IS_LOGARITHMIC]:
        return np.exp(np.minimum(np.maximum(x, -_LARGEST_LOG), _LARGEST_LOG))
    return x


@compilable
def log2_unit(x: Any, coding: Floats) -> Any:
    """Give log2 dx/dz, which is added to the surprisal of an encoded value."""
    return coding[LOG2_SD] + (np.log2(x) if coding[IS_LOGARITHMIC] else 0.0)


@compilable
def is_refused(x: Any, coding: Floats) -> Any:
    z = encode(x, coding)
    is_allowed = (coding[LOWEST] <= z) & (z <= coding[HIGHEST])
    if coding[IS_WHOLE]:
        is_allowed &= z == np.floor(z)
    return ~(is_allowed | np.isnan(x))
