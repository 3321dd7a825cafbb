"""The Gaussian family's prediction and learning, at any order.

The scatter is kept factorised, S = L diag(pivots) L', with L unit lower triangular. Updates only
ever add to the pivots, so S stays positive definite however wild an outlier is. With the present
value last, the last row of L holds the regression on the lags and the last pivot its residual.

A ``window`` is the lags, oldest first, and then the present value. ``work`` is scratch space.
"""

import math

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import Lanes, View, fill, inline, kernel, log2_ratio, view
from forehear.drex.recursion import LANES_IN_USE, NEW_SLOT

from ._base import DOF, LOCATION, SHARE, SPREAD
from ._tiles import start_hypothesis

# The statistics: n, 1 / n, Student's height for n, the mean (`order` rows), and then for each
# column of L its pivot and its entries below the diagonal.
COUNT, PER_COUNT, HEIGHT, MEAN = range(4)


def statistics(count: float, height: float, mean: Floats, root: Floats) -> Floats:
    """Pack a hypothesis's statistics, given the lower Cholesky factor ``root`` of its scatter."""
    columns = [[root[j, j] ** 2, *(root[j + 1 :, j] / root[j, j])] for j in range(len(mean))]
    return np.concatenate([[count, 1 / count, height], mean, *columns])


@kernel
def hear(
    series: Floats,
    plan: Ints,
    prior_stats: Floats,
    noise_variance: float,
    tiles: Floats,
    work: Floats,
    log_density: Floats,
    location: Floats,
    components: Floats,
) -> None:
    order = len(series) - len(plan) + 1
    for t in range(len(plan)):
        window, used = series[t : t + order], plan[t, LANES_IN_USE]
        outputs = view(log_density, t), view(location, t)
        for i in range(used if len(components) else 0):
            view(components[t, 0], DOF)[i] = view(tiles, i)[COUNT]
        if order == 2:  # the default gets a copy of the step with its loops unrolled
            _step(tiles, used, window, 2, noise_variance, work, *outputs)
        else:
            _step(tiles, used, window, order, noise_variance, work, *outputs)
        for i in range(used if len(components) else 0):
            student = components[t, 0]
            view(student, LOCATION)[i], view(student, SHARE)[i] = view(location, t)[i], 1.0
            view(student, SPREAD)[i] = view(work, order)[i]
        start_hypothesis(tiles, plan[t, NEW_SLOT], prior_stats)


@inline
def _step(
    tiles: Floats,
    used: int,
    window: Floats,
    order: int,
    noise_variance: float,
    work: Floats,
    log_density: View,
    location: View,
) -> None:
    # Three short loops run faster than one long one, whose work the processor cannot overlap.
    x, spread, height = window[order - 1], view(work, order), view(work, order + used)
    for i in range(used):
        stats = view(tiles, i)
        location[i], spread[i] = _predict(stats, window, order, noise_variance, view(work))
        if math.isnan(x):
            log_density[i] = 0.0
        else:
            height[i] = stats[HEIGHT]
            _learn(stats, window, order, noise_variance, view(work))
    if math.isnan(x):
        return
    for i in range(used):
        log_density[i] = log2_ratio(height[i], spread[i])
    for i in range(used):
        error = x - location[i]
        fall = log2_ratio(spread[i] + error * error, spread[i])
        log_density[i] = 0.5 * (log_density[i] - view(tiles, i)[COUNT] * fall)  # n + 1 by now


@inline
def _deviate(stats: View, window: Floats, positions: int, work: View) -> bool:
    """Put the first deviations from the mean in ``work``, and say whether any value is present."""
    any_present = False
    for j in range(positions):
        if math.isnan(window[j]):
            work[j] = 0.0  # a missing lag is taken to be the hypothesis's mean
        else:
            work[j] = window[j] - stats[MEAN + j]
            any_present = True
    return any_present


@inline
def _predict(
    stats: View, window: Floats, order: int, noise_variance: float, work: View
) -> tuple[Lanes, Lanes]:
    """Give the location and spread of Student's t for the present value, given the lags."""
    last = order - 1
    any_lag = _deviate(stats, window, last, work)
    location, leverage, unexplained = stats[MEAN + last], 1.0 + stats[PER_COUNT], fill(0.0)
    column = MEAN + order
    for j in range(last):
        innovation, pivot, slope = work[j], stats[column], stats[column + last - j]
        for i in range(j + 1, last):
            work[i] -= stats[column + i - j] * innovation
        location += slope * innovation
        if any_lag:
            leverage += innovation * innovation / pivot
        else:
            unexplained += slope * slope * pivot
        column += order - j
    return location, (stats[column] + unexplained) * leverage + stats[COUNT] * noise_variance


@inline
def _learn(stats: View, window: Floats, order: int, noise_variance: float, work: View) -> None:
    n, height = stats[COUNT], stats[HEIGHT]
    reciprocal = 1.0 / ((n + 1.0) * height)  # one division serves for both factors
    gain = reciprocal * height
    stats[COUNT], stats[PER_COUNT] = n + 1.0, gain
    stats[HEIGHT] = (n * n * (0.25 / math.pi**2)) * ((n + 1.0) * reciprocal)
    _deviate(stats, window, order, work)
    for j in range(order):
        stats[MEAN + j] += gain * work[j]
    _add_outer_product(stats, order, n * gain, work, 0)
    if noise_variance > 0:
        for j in range(order):
            work[j] = 1.0
            for i in range(j + 1, order):
                work[i] = 0.0
            _add_outer_product(stats, order, n * gain * noise_variance, work, j)


@inline
def _add_outer_product(stats: View, order: int, weight: Lanes, vector: View, first: int) -> None:
    """S += weight * vector vector', for a vector that is zero before position ``first``.

    These are Givens rotations without square roots (Gentleman 1973). They use up ``vector``.
    """
    column = MEAN + order + first * order - first * (first - 1) // 2
    for j in range(first, order - 1):
        innovation, pivot = vector[j], stats[column]
        grown = pivot + weight * innovation * innovation
        stats[column], per_grown = grown, 1.0 / grown
        keep, take = pivot * per_grown, weight * innovation * per_grown
        for i in range(j + 1, order):
            below, value = stats[column + i - j], vector[i]
            stats[column + i - j] = keep * below + take * value
            vector[i] = value - innovation * below
        weight *= keep
        column += order - j
    stats[column] += weight * vector[order - 1] * vector[order - 1]
