"""A prior learned from earlier trials: a Gaussian at each, weighted by o + (1 - o) exp(-lag / eta).

The last few trials are kept exactly. Older ones are shared between the two nearest of some bins,
so a trial costs the same however many came before it.
"""

import math
from collections.abc import Mapping

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from forehear.core.arrays import Flags, Floats
from forehear.core.simd import (
    WIDTH,
    Lanes,
    allocate,
    exp2,
    fill,
    inline,
    kernel,
    log2,
    maximum,
    padded,
    total,
    view,
    where_less,
)

BIN_OCTAVES = 0.08  # a width must be at least this
_RECENT = 5
_FLAT_SD = 3.0  # of the part that stands for a flat floor
_LEAST_FLOOR = 1e-9
_SETTINGS = ("eta", "persistence", "floor", "width", "recent_width", "first_noise", "second_noise")
# Rows of `parts`. Its columns are the recent trials, the flat floor, and then the bins.
_WEIGHT, _MEAN, _VARIANCE, _AMPLITUDE, _PRECISION, _SHRINKAGE, _SHARPNESS = range(7)
_LOG2_E = 1 / math.log(2)

# The normal tail beyond z is exp(-z^2 / 2) times this polynomial in 4 / (4 + z), to 1e-9.
_TAIL = tuple(
    Chebyshev.interpolate(lambda u: erfcx((4 / u - 4) / math.sqrt(2)) / 2, 10, domain=[0.3, 1])
    .convert(kind=Polynomial)
    .coef[::-1]
    .tolist()
)


def ties(tones: Floats, is_first: Flags, seconds: Floats, settings: Mapping[str, Floats]) -> Floats:
    """Find the first tone's percepts whose medians tie with those of ``seconds`` (trial, node).

    ``tones`` is where each trial is remembered, and memory is cleared where ``is_first``.
    """
    low = math.floor(tones.min() / BIN_OCTAVES) * BIN_OCTAVES
    bins = int((tones.max() - low) / BIN_OCTAVES) + 2
    parts, out = allocate(7, padded(_RECENT + 1 + bins)), np.empty(seconds.shape)
    parts[_MEAN, _RECENT + 1 :] = low + BIN_OCTAVES * np.arange(parts.shape[1] - _RECENT - 1)
    table = np.column_stack([np.broadcast_to(settings[name], len(tones)) for name in _SETTINGS])
    _ties(tones, is_first, seconds, table, parts, np.zeros((2, parts.shape[1])), out)
    return out


@kernel
def _ties(
    tones: Floats,
    is_first: Flags,
    seconds: Floats,
    settings: Floats,
    parts: Floats,
    binned: Floats,
    out: Floats,
) -> None:
    """Fill ``out`` with the ties. ``binned`` has each bin's count and weight of older trials."""
    heard = 0
    for t in range(len(tones)):
        eta, persistence, floor, width, recent_width, first_noise, second_noise = settings[t]
        decay, heard = math.exp(-1 / eta), 0 if is_first[t] else heard + 1
        for k in range(parts.shape[1]):
            binned[0, k] *= heard > 0
            binned[1, k] *= decay if heard > 0 and binned[1, k] > 1e-100 else 0.0
        if heard > _RECENT:
            above_lowest = max(tones[t - _RECENT - 1] - parts[_MEAN, _RECENT + 1], 0.0)
            place = _RECENT + 1 + above_lowest / BIN_OCTAVES
            for k, share in ((int(place), 1 - place % 1), (int(place) + 1, place % 1)):
                binned[0, k] += share
                binned[1, k] += share * decay ** (_RECENT + 1)
        mass = 0.0
        for k in range(parts.shape[1]):
            if k < _RECENT:
                weight = (k < heard) * (persistence + (1 - persistence) * decay ** (k + 1))
                parts[_MEAN, k], parts[_VARIANCE, k] = tones[t - min(k + 1, heard)], recent_width**2
            else:  # sharing between bins has already added some variance
                weight = persistence * binned[0, k] + (1 - persistence) * binned[1, k]
                parts[_VARIANCE, k] = width**2 - BIN_OCTAVES**2 / 6
            parts[_WEIGHT, k], mass = weight, mass + weight
        parts[_WEIGHT, _RECENT] = (floor + _LEAST_FLOOR) * mass if mass else 1.0
        parts[_MEAN, _RECENT], parts[_VARIANCE, _RECENT] = tones[t], _FLAT_SD**2
        _prepare(parts, second_noise)
        for node in range(seconds.shape[1]):
            out[t, node] = _solve(parts, seconds[t, node], seconds[t, node], second_noise, False)
        _prepare(parts, first_noise)
        for node in range(seconds.shape[1]):
            out[t, node] = _solve(parts, seconds[t, node], out[t, node], first_noise, True)


@inline
def _prepare(parts: Floats, noise: float) -> None:
    """Work out each mixture component's posterior terms, for a percept with this SD."""
    for i in range(parts.shape[1] // WIDTH):
        variance = view(parts, _VARIANCE)[i]
        precision = 1.0 / (variance + noise * noise)
        view(parts, _PRECISION)[i], view(parts, _SHRINKAGE)[i] = precision, variance * precision
        view(parts, _AMPLITUDE)[i] = view(parts, _WEIGHT)[i] * exp2(0.5 * log2(precision))
        view(parts, _SHARPNESS)[i] = exp2(-0.5 * log2(variance * precision)) / noise


@inline
def _solve(parts: Floats, percept: float, median: float, noise: float, for_percept: bool) -> float:
    """Find a percept's median, or a median's percept, by Newton steps within a bracket."""
    x, low, high, longest = percept if for_percept else median, -math.inf, math.inf, 2 * noise
    for _ in range(60):
        excess, by_median, by_percept = (
            _excess(parts, x, median) if for_percept else _excess(parts, percept, x)
        )
        excess, slope = (-excess, -by_percept) if for_percept else (excess, by_median)
        low, high = (low, x) if excess > 0 else (x, high)
        step = min(max(-excess / max(slope, 1e-300), -longest), longest)
        if abs(step) < 1e-5 * noise:
            return x + step
        x, longest = x + step if low < x + step < high else (low + high) / 2, min(2 * longest, 2.0)
    return x


@inline
def _excess(parts: Floats, percept: float, median: float) -> tuple[float, float, float]:
    """Give the posterior mass below ``median`` less a half, and its two partial derivatives."""
    mass = excess = by_median = by_percept = drift = fill(0.0)
    for i in range(parts.shape[1] // WIDTH):
        mean = view(parts, _MEAN)[i]
        shrinkage = view(parts, _SHRINKAGE)[i]
        sharpness = view(parts, _SHARPNESS)[i]
        away = (mean - percept) * view(parts, _PRECISION)[i]
        log_fit = maximum((0.5 * _LOG2_E) * away * (percept - mean), -400.0)
        weight = view(parts, _AMPLITUDE)[i] * exp2(log_fit)
        below, bell = _normal((median - mean - shrinkage * (percept - mean)) * sharpness)
        density = weight * bell * sharpness
        mass, excess, drift = mass + weight, excess + weight * below, drift + weight * away
        by_median = by_median + density
        by_percept = by_percept + weight * away * below - density * shrinkage
    scale = 1 / total(mass)
    share = total(excess) * scale
    return share, total(by_median) * scale, (total(by_percept) - share * total(drift)) * scale


@inline
def _normal(z: Lanes) -> tuple[Lanes, Lanes]:
    """Give the standard normal's distribution function less a half, and its density."""
    bell, u = exp2(maximum((-0.5 * _LOG2_E) * z * z, -400.0)), 4.0 / (4.0 + maximum(z, 0.0 - z))
    ratio = fill(0.0)
    for coefficient in _TAIL:
        ratio = ratio * u + coefficient
    half = 0.5 - bell * ratio
    return where_less(z, 0.0, 0.0 - half, half), bell / math.sqrt(2 * math.pi)
