"""The entropy of a mixture of many Student's t distributions, to within 0.01 bit.

Hypotheses of nearly the same age predict nearly the same, so neighbours are first merged into a few
components. These are then added to the mixture one by one, from the widest to the narrowest, and
what each adds to -p log p is integrated on nodes that suit it. All that came before is wider, and
so is smooth between those nodes.
"""

import math

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.simd import (
    WIDTH,
    Lanes,
    allocate,
    exp2,
    fill,
    inline,
    kernel,
    largest,
    log2,
    log2_ratio,
    student_height,
    total,
    view,
)

from ._base import DOF, LOCATION, SHARE, SPREAD

_NEGLIGIBLE = 1e-4  # of the mass, in all the components that are left out
_MOST_DISTORTION = 2e-4  # in a merged component; see `_merge`
_MOST_LANES = 64
_LEAST = 1e-290
_LANE_NUMBERS = np.arange(0.5, WIDTH, dtype=np.float64)

# Rows of the merged components. The last two are filled in once these are sorted.
_WEIGHT, _LOCATION, _SQUARED_SCALE, _DOF, _SPREAD, _LOG_PEAK = range(6)


def entropies(components: Floats, beliefs: Floats) -> Floats:
    """Give the bits at each step, from (step, component, parameter, slot) and (step, slot)."""
    bits, merged = np.empty(len(beliefs)), allocate(6, components[0, :, 0].size)
    _entropies(components, beliefs, _LANE_NUMBERS, merged, bits)
    return bits


@kernel
def _entropies(
    components: Floats, beliefs: Floats, lane_numbers: Floats, merged: Floats, bits: Floats
) -> None:
    for t in range(len(bits)):
        count = _merge(components[t], beliefs[t], merged)
        _put_widest_first(merged, count)
        for i in range((count + WIDTH - 1) // WIDTH):
            dof = view(merged, _DOF)[i]
            spread = view(merged, _SPREAD)[i] = dof * view(merged, _SQUARED_SCALE)[i]
            peak = 0.5 * log2_ratio(student_height(dof), spread)
            view(merged, _LOG_PEAK)[i] = log2(view(merged, _WEIGHT)[i]) + peak
        mass = entropy = 0.0
        for k in range(count):
            mass += merged[_WEIGHT, k]
            entropy += merged[_WEIGHT, k] * _added_bits(merged, k, view(lane_numbers)[0])
        bits[t] = entropy / mass + math.log2(mass) if count else math.nan


@inline
def _merge(components: Floats, beliefs: Floats, merged: Floats) -> int:
    """Merge runs of similar components, and return how many result.

    A run ends before its distortion passes the limit. That is the weighted sum of squared distances
    from its centre, as in Ward's clustering, in units that make each about a divergence.
    """
    least, count = _NEGLIGIBLE / merged.shape[1], 0
    weight = location = variance = tail = scatter = distortion = 0.0
    for part in components:
        for lanes in range(len(beliefs) // WIDTH):
            if not largest(view(beliefs)[lanes]) > least:
                continue
            for slot in range(lanes * WIDTH, (lanes + 1) * WIDTH):
                w = beliefs[slot] * part[SHARE, slot] if beliefs[slot] > least else 0.0
                if not w > least:
                    continue
                t = 1.0 / part[DOF, slot]
                m, v = part[LOCATION, slot], part[SPREAD, slot] * t
                if count:
                    share = w / (weight + w)
                    by_m, by_v, by_t = m - location, v - variance, t - tail
                    apart = (by_m * by_m * max(v, variance) + 0.125 * by_v * by_v) / (v * variance)
                    distortion += weight * share * (apart + by_t * by_t)
                if count and distortion < _MOST_DISTORTION:
                    scatter += weight * share * by_m * by_m
                    weight, location = weight + w, location + share * by_m
                    variance, tail = variance + share * by_v, tail + share * by_t
                    continue
                if count:
                    _keep(merged, count - 1, weight, location, variance, tail, scatter)
                weight, location, variance, tail, scatter, distortion = w, m, v, t, 0.0, 0.0
                count += 1
    if count:
        _keep(merged, count - 1, weight, location, variance, tail, scatter)
    return count


@inline
def _keep(
    merged: Floats,
    k: int,
    weight: float,
    location: float,
    variance: float,
    tail: float,
    scatter: float,
) -> None:
    # Scattered locations raise the entropy by their variance times half the Fisher information.
    widening = scatter / weight * (1.0 + tail) / (1.0 + 3.0 * tail)
    merged[_WEIGHT, k], merged[_LOCATION, k] = weight, location
    merged[_SQUARED_SCALE, k], merged[_DOF, k] = variance + widening, 1.0 / tail


@inline
def _put_widest_first(merged: Floats, count: int) -> None:
    for k in range(count - 1):
        widest = k
        for other in range(k + 1, count):
            if merged[_SQUARED_SCALE, other] > merged[_SQUARED_SCALE, widest]:
                widest = other
        for row in range(_SPREAD):
            merged[row, k], merged[row, widest] = merged[row, widest], merged[row, k]


@inline
def _added_bits(merged: Floats, k: int, lane_numbers: Lanes) -> float:
    """Integrate what component ``k`` adds to -p log p of those before it, per unit of its weight.

    The nodes are evenly spaced in the inverse hyperbolic sine of the distance from its location.
    Heavy tails are followed further, and on more nodes if they hold much of the mass.
    """
    dof = merged[_DOF, k]
    reach = min(3.2 + 13.0 / dof, 200.0)  # in doublings
    vectors = min(
        1 + int(24.0 * math.sqrt(merged[_WEIGHT, k]) / (dof * max(dof, 1.0))), _MOST_LANES
    )
    step, half_scale = 2.0 * reach / (vectors * WIDTH), 0.5 * math.sqrt(merged[_SQUARED_SCALE, k])
    mass, bits = fill(0.0), fill(0.0)
    for i in range(vectors):
        up = exp2((lane_numbers + i * WIDTH) * step - reach)
        down = 1.0 / up
        z = merged[_LOCATION, k] + half_scale * (up - down)
        added, before = _density(merged, k, z), fill(_LEAST)
        for wider in range(k):
            before += _density(merged, wider, z)
        after = before + added
        mass += added * (up + down)
        bits -= (added * log2(after) + before * log2_ratio(after, before)) * (up + down)
    return total(bits) / total(mass)


@inline
def _density(merged: Floats, k: int, z: Lanes) -> Lanes:
    error, spread = z - merged[_LOCATION, k], merged[_SPREAD, k]
    fall = log2_ratio(spread + error * error, spread)
    return exp2(merged[_LOG_PEAK, k] - 0.5 * (merged[_DOF, k] + 1.0) * fall)
