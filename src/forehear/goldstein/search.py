"""The likeliest ways to hear some partials as a given number of harmonic tones.

A tone's cost is its squared error over the coding noise, and depends only on its partials. So
each subset is fitted once, dynamic programming finds the best way to cover any subset with so many
tones, and with that as an exact guide, a best-first search gives the readings in order.
"""

import heapq
import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import kernel

Tone = tuple[int, int]  # its partials, as bits; and the harmonic number of the lowest, less 1


class Readings:
    """The readings of some partials as harmonic tones, the likeliest first.

    ``hz`` ascends. A harmonic left out between two partials costs ``skip_cost``.
    """

    def __init__(
        self, hz: Floats, sds_hz: Floats, tones: int, highest: int, skip_cost: float
    ) -> None:
        self._hz, subsets = hz, 2 ** len(hz)
        self._numbers = np.zeros((subsets, highest, len(hz)), np.int64)
        self._f0_hz = np.zeros((subsets, highest))
        self._costs = np.full((subsets, highest), np.inf)
        self._best = np.full((tones + 1, subsets), np.inf)
        _fit_subsets(hz, sds_hz**-2, skip_cost, self._numbers, self._f0_hz, self._costs)
        _cover(self._costs.min(axis=1), self._best)

    def described(self, tone: Tone) -> tuple[float, tuple[int, ...], tuple[float, ...]]:
        """Give a tone's fundamental, its harmonic numbers and its partials."""
        numbers = self._numbers[tone]
        used = numbers > 0
        return self._f0_hz[tone], tuple(numbers[used].tolist()), tuple(self._hz[used].tolist())

    def __iter__(self) -> Iterator[tuple[float, tuple[Tone, ...]]]:
        tones, order = len(self._best) - 1, count()
        every = np.arange(len(self._costs))
        # Each is: the least cost in the end, a tie-breaker, the cost so far, the partials that are
        # left, and the tones so far.
        heap: list[tuple[float, int, float, int, tuple[Tone, ...]]] = [(0, 0, 0, every[-1], ())]
        while heap:
            _, _, spent, left, chosen = heapq.heappop(heap)
            if len(chosen) == tones:
                yield spent, chosen
                continue
            # The next tone takes the lowest partial that is left, so no reading comes twice.
            subsets = every[(every & left == every) & (every & left & -left > 0)]
            rest = self._best[tones - len(chosen) - 1, left ^ subsets, None]
            bounds = spent + self._costs[subsets] + rest
            for row, k in np.argwhere(np.isfinite(bounds)).tolist():
                subset = int(subsets[row])
                step = spent + self._costs[subset, k], left ^ subset, (*chosen, (subset, k))
                heapq.heappush(heap, (bounds[row, k], next(order), *step))


@kernel
def _fit_subsets(
    hz: Floats, weights: Floats, skip_cost: float, numbers: Ints, f0_hz: Floats, costs: Floats
) -> None:
    """Fit each subset as one tone, by weighted least squares, from each lowest harmonic."""
    for subset in range(len(costs)):
        for k in range(costs.shape[1] if subset & (subset - 1) else 0):  # two or more partials
            number, across, squares, skipped = k, 0.0, 0.0, 0
            for j in range(len(hz)):
                if subset >> j & 1:
                    may_skip = across > 0 and skip_cost < math.inf
                    nearest = round(hz[j] * squares / across) if may_skip else 0
                    skipped += max(nearest - number - 1, 0)
                    number = max(nearest, number + 1)
                    numbers[subset, k, j] = number
                    across += weights[j] * number * hz[j]
                    squares += weights[j] * number**2
            f0_hz[subset, k] = across / squares
            costs[subset, k] = skipped * skip_cost if skipped else 0.0
            for j in range(len(hz)):
                if subset >> j & 1:
                    error = hz[j] - numbers[subset, k, j] * across / squares
                    costs[subset, k] += weights[j] * error**2


@kernel
def _cover(costs: Floats, best: Floats) -> None:
    """``best[n, subset]`` becomes the least cost of hearing the subset as n tones."""
    best[0, 0] = 0.0
    for tones in range(1, len(best)):
        for whole in range(1, len(costs)):
            part = whole
            while part:
                if part & whole & -whole:
                    cost = costs[part] + best[tones - 1, whole ^ part]
                    best[tones, whole] = min(best[tones, whole], cost)
                part = (part - 1) & whole
