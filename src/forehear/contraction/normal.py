"""The standard normal distribution, on `Lanes`."""

import math

from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from forehear.core.simd import Lanes, exp2, fill, inline, log2, maximum, where_less

# The normal tail beyond z is exp(-z^2 / 2) times this polynomial in 4 / (4 + z), to 1e-9.
_TAIL = tuple(
    Chebyshev.interpolate(lambda u: erfcx((4 / u - 4) / math.sqrt(2)) / 2, 10, domain=[0.3, 1])
    .convert(kind=Polynomial)
    .coef[::-1]
    .tolist()
)


@inline
def bell(squared: Lanes) -> Lanes:
    """Compute exp(-squared / 2). It stops short of 0, so that a product of two is never tiny."""
    return exp2(maximum((-0.5 / math.log(2)) * squared, -400.0))


@inline
def inverse_root(x: Lanes) -> Lanes:
    """Compute one over the square root of a positive number."""
    return exp2(-0.5 * log2(x))


@inline
def normal(z: Lanes) -> tuple[Lanes, Lanes]:
    """Give the standard normal's distribution function less a half, and its density."""
    height, u = bell(z * z), 4.0 / (4.0 + maximum(z, 0.0 - z))
    ratio = fill(0.0)
    for coefficient in _TAIL:
        ratio = ratio * u + coefficient
    half = 0.5 - height * ratio
    return where_less(z, 0.0, 0.0 - half, half), height * (1 / math.sqrt(2 * math.pi))
