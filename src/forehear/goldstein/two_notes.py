"""The experiment's case, four partials as two tones, fast enough to run millions of times."""

import math

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import inline, kernel
from forehear.core.units import erb_hz

# The three ways to pair the partials. The first is right; the others are by ear in conditions 3, 4.
PARSINGS = np.array([[0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 1, 2]])
EAR_PARSINGS = {"diotic": -1, "by-note": 0, "parallel": 1, "crossed": 2}  # -1: no one parsing
# For each hearing:
LOW_HZ, HIGH_HZ, LOW_NUMBER, HIGH_NUMBER, PARSING = range(5)
_NEGLIGIBLE_NATS = 12.0


def merged(partials_hz: Floats, by_ear: Ints, resolution_erb: float) -> tuple[Floats, Ints]:
    """Merge two partials in one ear that it cannot resolve into a percept that serves for both.

    Return each partial's percept, and whose noise it has. The closest merge first, and none twice.
    """
    hz, noise_of = partials_hz.copy(), np.tile(np.arange(4), (len(partials_hz), 1))
    if not resolution_erb:
        return hz, noise_of
    low, high, parsings = np.array([0, 1, 0, 1]), np.array([2, 3, 3, 2]), np.array([1, 1, 2, 2])
    middles = (hz[:, low] + hz[:, high]) / 2
    gaps = np.abs(hz[:, low] - hz[:, high]) / erb_hz(middles)
    gaps[(by_ear[:, None] >= 0) & (by_ear[:, None] != parsings)] = np.inf
    for _ in range(2):
        rows = np.flatnonzero(gaps.min(axis=1) < resolution_erb)
        pair = gaps[rows].argmin(axis=1)
        hz[rows, low[pair]] = hz[rows, high[pair]] = middles[rows, pair]
        noise_of[rows, high[pair]] = low[pair]
        gaps[rows] = np.where(
            (low == low[pair, None]) | (high == high[pair, None]), np.inf, gaps[rows]
        )
    return hz, noise_of


@kernel
def identify(heard_hz: Floats, sds_hz: Floats, forced: Ints, highest: int, out: Floats) -> None:
    """Fit two tones to each hearing. If ``forced`` is -1, try all parsings; the first wins ties."""
    for s in range(len(heard_hz)):
        for n in range(heard_hz.shape[1]):
            x, sd, least = heard_hz[s, n], sds_hz[s, n], math.inf
            for p in range(max(forced[s], 0), forced[s] + 1 if forced[s] >= 0 else 3):
                a, b, c, d = PARSINGS[p]
                one = _tone(x[a], x[b], sd[a], sd[b], highest)
                other = _tone(x[c], x[d], sd[c], sd[d], highest)
                if one == other:  # merged percepts serve twice, but the notes are known to differ
                    other = _runner_up(x[c], x[d], sd[c], sd[d], one[2], highest)
                if one[0] + other[0] < least:
                    least, out[s, n, PARSING] = one[0] + other[0], p
                    out[s, n, LOW_HZ], out[s, n, LOW_NUMBER] = one[1], one[2]
                    out[s, n, HIGH_HZ], out[s, n, HIGH_NUMBER] = other[1], other[2]


@inline
def _tone(a: float, b: float, sd_a: float, sd_b: float, highest: int) -> tuple[float, float, float]:
    """Give the cost, fundamental and lower harmonic number of the best fit to two partials.

    The cost falls to 0 at a / (b - a) and then rises, so only the whole numbers beside it can win.
    """
    if a > b:
        a, b, sd_a, sd_b = b, a, sd_b, sd_a
    k = max(math.floor(min(a / (b - a), highest)), 1.0)
    return _better(a, b, sd_a, sd_b, k, min(k + 1, highest))


@inline
def _runner_up(
    a: float, b: float, sd_a: float, sd_b: float, best: float, highest: int
) -> tuple[float, float, float]:
    """Give the second best fit to two partials, whose harmonic number is next to the ``best``."""
    if a > b:
        a, b, sd_a, sd_b = b, a, sd_b, sd_a
    below = best - 1 if best > 1 else min(2.0, highest)
    return _better(a, b, sd_a, sd_b, below, best + 1 if best < highest else below)


@inline
def _better(
    a: float, b: float, sd_a: float, sd_b: float, k: float, j: float
) -> tuple[float, float, float]:
    """Fit partials a <= b with whichever of two lower harmonic numbers costs less."""
    cost = (a * (k + 1) - b * k) ** 2 / (((k + 1) * sd_a) ** 2 + (k * sd_b) ** 2)
    above = (a * (j + 1) - b * j) ** 2 / (((j + 1) * sd_a) ** 2 + (j * sd_b) ** 2)
    if above < cost:
        cost, k = above, j
    f0_hz = (k * a * sd_b**2 + (k + 1) * b * sd_a**2) / ((k * sd_b) ** 2 + ((k + 1) * sd_a) ** 2)
    return cost, f0_hz, k


@kernel
def choose(
    percepts: Floats, pairs: Floats, softness: float, work: Floats, p_pair: Floats, nearest: Ints
) -> None:
    """Find the pair of notes (in octaves, the lower first) that is nearest to each percept.

    ``p_pair`` (stimulus, pair) is the mean over the hearings of a soft version of that choice.
    """
    sharpness, share = 1 / (2 * softness**2), 1 / percepts.shape[1]
    for s in range(len(percepts)):
        for n in range(percepts.shape[1]):
            a, b = math.log2(percepts[s, n, LOW_HZ]), math.log2(percepts[s, n, HIGH_HZ])
            low, high, best, least = min(a, b), max(a, b), 0, math.inf
            for p in range(len(pairs)):
                work[p] = ((low - pairs[p, 0]) ** 2 + (high - pairs[p, 1]) ** 2) * sharpness
                if work[p] < least:
                    best, least = p, work[p]
            nearest[s, n], rivals = best, 0
            for p in range(len(pairs)):
                rivals += work[p] < least + _NEGLIGIBLE_NATS
            if rivals == 1:  # as on most hearings
                p_pair[s, best] += share
                continue
            total = 0.0
            for p in range(len(pairs)):
                work[p] = math.exp(least - work[p]) if work[p] < least + _NEGLIGIBLE_NATS else 0.0
                total += work[p]
            for p in range(len(pairs)):
                p_pair[s, p] += work[p] * (share / total)
