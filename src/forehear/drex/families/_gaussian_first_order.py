"""A shortcut for the Gaussian family at order 1 without noise, with one logarithm a step.

Here the density is c(n) S^(-1/2) (S' / S)^(-(n + 1) / 2), where S' is the scatter after learning.
So the logarithm of S' / S also keeps that of S up to date. And while neighbouring slots hold
neighbouring counts, all that depends on n alone is a sliding window on a table.

It reads and leaves the statistics as `_gaussian_kernels` does, so blocks may alternate freely.
"""

import math
from functools import lru_cache

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import WIDTH, kernel, log2, log2_ratio, view
from forehear.drex.recursion import HELD, LANES_IN_USE, NEW_SLOT, OLDEST

from ._base import Tables
from ._gaussian_kernels import COUNT, HEIGHT, MEAN, PER_COUNT
from ._student import heights
from ._tiles import start_hypothesis

_SCATTER = MEAN + 1
_FEWEST_STEPS = 8  # to repay converting the statistics

# Rows of the table: c(n), 1 / (n + 1), n / (n + 1), (n + 1) / 2, and the statistics to leave.
_LOG_NORM, _GAIN, _SHRINK, _POWER, _COUNT, _HEIGHT = range(6)


def tried(series: Floats, plan: Ints, prior_stats: Floats, tables: Tables) -> bool:
    """Hear a block if the shortcut applies to it, and say whether it did."""
    if len(plan) < _FEWEST_STEPS or not (ring := _ring(series, plan, tables.tiles)):
        return False
    table = _table(prior_stats[COUNT], ring)
    _hear(series, plan, tables.tiles, prior_stats, table, ring, tables.log_density, tables.location)
    return True


@kernel
def _ring(series: Floats, plan: Ints, tiles: Floats) -> int:
    """Count the slots through which births cycle, or give 0 if the shortcut does not apply.

    It does if each hypothesis has learned, and will, from one value more than the next.
    """
    ring, held = len(tiles) * WIDTH, plan[0, HELD]
    for t in range(len(plan)):
        if plan[t, HELD] and math.isnan(series[t]):
            return 0
        if plan[t, OLDEST] >= 0:
            ring = plan[t, HELD]
    newest = (plan[0, NEW_SLOT] - 1) % max(held, 1)
    fewest = tiles[newest // WIDTH, COUNT, newest % WIDTH]
    for slot in range(held):
        age = tiles[slot // WIDTH, COUNT, slot % WIDTH] - fewest
        if age != newest - slot + (held if slot > newest else 0):
            return 0
    return ring


@lru_cache(maxsize=64)
def _table(prior_count: float, ring: int) -> Floats:
    """Tabulate what depends on counts alone. A ``slot`` reads column ``ring - newest + slot``."""
    n = prior_count + (-np.arange(2 * ring + WIDTH) % ring).astype(np.float64)
    height, shrink = heights(n), n / (n + 1)
    return np.stack([0.5 * np.log2(height * shrink), 1 / (n + 1), shrink, (n + 1) / 2, n, height])


@kernel
def _hear(
    series: Floats,
    plan: Ints,
    tiles: Floats,
    prior_stats: Floats,
    table: Floats,
    ring: int,
    log_density: Floats,
    location: Floats,
) -> None:
    # Until the block ends, the row for the height holds log2 S. The prior's S is 1, encoded.
    for i in range(plan[0, LANES_IN_USE]):
        view(tiles, i)[HEIGHT] = log2(view(tiles, i)[_SCATTER])
    start = ring - (plan[0, NEW_SLOT] - 1) % ring
    for t in range(len(plan)):
        log_norm, power = view(table[_LOG_NORM], start), view(table[_POWER], start)
        gain, shrink = view(table[_GAIN], start), view(table[_SHRINK], start)
        x, densities, locations = series[t], view(log_density, t), view(location, t)
        for i in range(plan[t, LANES_IN_USE]):
            stats = view(tiles, i)
            mean, scatter, log_scatter = stats[MEAN], stats[_SCATTER], stats[HEIGHT]
            error = x - mean
            grown = scatter + shrink[i] * error * error
            locations[i] = mean
            stats[MEAN], stats[_SCATTER] = mean + gain[i] * error, grown
            fall = log2_ratio(grown, scatter)
            stats[HEIGHT] = log_scatter + fall
            densities[i] = log_norm[i] - 0.5 * log_scatter - power[i] * fall
        slot = plan[t, NEW_SLOT]
        start_hypothesis(tiles, slot, prior_stats)
        tiles[slot // WIDTH, HEIGHT, slot % WIDTH] = 0.0
        start = ring - slot
    for i in range((ring + WIDTH - 1) // WIDTH):
        stats, n = view(tiles, i), view(table[_COUNT], start)[i]
        stats[COUNT], stats[PER_COUNT], stats[HEIGHT] = n, 1.0 / n, view(table[_HEIGHT], start)[i]
