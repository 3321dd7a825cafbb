"""Logarithm, exponential and Student's density on `Lanes`, to a few parts in 10^15.

Everything is in base 2, which is cheapest for the machine and gives surprisal in bits.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from forehear.core.arrays import Floats

from .compiling import inline
from .lanes import (
    Lanes,
    Operand,
    bits,
    bits_add,
    bits_and,
    bits_down,
    bits_subtract,
    bits_up,
    fill,
    where_less,
)


def _polynomial(
    function: Callable[[Floats], Floats], degree: int, domain: list[float]
) -> tuple[float, ...]:
    """Coefficients, lowest first, of a nearly minimax approximation."""
    fit = Chebyshev.interpolate(function, degree, domain=domain)
    return tuple(map(float, fit.convert(kind=Polynomial).coef))


# log2((1 + s) / (1 - s)) = s * (_LOG[0] + s^2 * (_LOG[1] + ...)) for |s| <= 0.2
_LOG = _polynomial(lambda z: 2 * np.arctanh(np.sqrt(z)) / np.sqrt(z) / math.log(2), 6, [0, 0.04])
# 2^r = 1 + r * (_EXP[0] + r * (_EXP[1] + ...)) for |r| <= 0.5
_EXP = _polynomial(lambda r: np.expm1(r * math.log(2)) / r, 9, [-0.5, 0.5])

_MANTISSA_BITS = bits(52)
_OCTAVES = bits(0xFFF << 52)
_BIAS_AND_ROUNDING = bits(0x8008 << 48)  # 0x800 octaves and a half
_UNIT_STEPS = 2.0**52  # from here on, one step in the bits is a step of 1 in value
_ROUNDER = 1.5 * _UNIT_STEPS
_SMALLEST_POWER = -1000.0  # well above the subnormal numbers, on which processors crawl


@inline
def log2_ratio(a: Operand, b: Operand) -> Lanes:
    """Compute log2(a / b) for positive normal numbers, with one division."""
    # The difference of the bit patterns is roughly the answer. Round it to whole octaves, and
    # move b by that many: the ratio that remains lies between 2/3 and 3/2.
    # Biased to be positive, the octaves also flip the sign bit, so `near` comes out negated.
    shift = bits_and(bits_add(bits_subtract(a, b), _BIAS_AND_ROUNDING), _OCTAVES)
    near = bits_add(b, shift)
    octaves = bits_add(bits_down(shift, _MANTISSA_BITS), _UNIT_STEPS) - (_UNIT_STEPS + 0x800)
    s = (a + near) / (a - near)
    z, c = s * s, _LOG
    w = z * z  # even and odd terms run side by side
    even, odd = c[0] + w * (c[2] + w * (c[4] + w * c[6])), c[1] + w * (c[3] + w * c[5])
    return octaves + s * (even + z * odd)


@inline
def log2(x: Lanes) -> Lanes:
    """Compute log2(x) for a positive normal number."""
    return log2_ratio(x, 1.0)


@inline
def exp2(x: Lanes) -> Lanes:
    """Compute 2^x for x below 1024. Results under 2^-1000 (about 1e-301) are zero."""
    rounded = x + _ROUNDER  # the nearest integer, held in the lowest bits
    r, c = x - (rounded - _ROUNDER), _EXP
    w = r * r
    even = 1.0 + w * (c[1] + w * (c[3] + w * (c[5] + w * (c[7] + w * c[9]))))
    odd = c[0] + w * (c[2] + w * (c[4] + w * (c[6] + w * c[8])))
    power = bits_add(even + r * odd, bits_up(rounded, _MANTISSA_BITS))
    return where_less(x, _SMALLEST_POWER, 0.0, power)


@inline
def student_height(dof: Lanes) -> Lanes:
    """Compute (Gamma((dof + 1) / 2) / Gamma(dof / 2))^2 / pi, for 0 < dof < 1e15.

    Consecutive values obey ``height(n) * height(n + 1) = (n / 2 pi)^2``.
    """
    # Step up by 16 degrees of freedom, where Brouncker's continued fraction converges at once.
    below, above = fill(1.0), fill(1.0)
    for step in range(0, 16, 2):
        below *= dof + step
        above *= dof + (step + 1)
    x = 2.0 * dof + 31.0
    numerator, denominator = 2.0 * x, fill(1.0)
    for odd in range(13, 1, -2):
        numerator, denominator = 2.0 * x * numerator + (odd * odd) * denominator, numerator
    step_down = below / above
    return (x + denominator / numerator) * step_down * step_down * (0.25 / math.pi)


@inline
def student_log2_density(error: Lanes, spread: Operand, dof: Operand, height: Operand) -> Lanes:
    """Compute log2 of Student's density at ``error`` from its centre.

    ``spread`` is ``dof`` times the squared scale, and ``height`` is `student_height` of ``dof``.
    """
    fall = log2_ratio(spread + error * error, spread)
    return 0.5 * (log2_ratio(height, spread) - (dof + 1.0) * fall)
