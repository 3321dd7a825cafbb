"""A prior learned from earlier trials: a Gaussian at each, weighted by o + (1 - o) exp(-lag / eta).

The last few trials are kept exactly. Older ones are shared between the two nearest of some bins,
so a trial costs the same however many came before it. Each lane of a vector is one trial.

A median is where the posterior's *excess*, its mass below that point less a half, is 0. So the
derivatives of a tie follow from those of the excess, which are summed along with it.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.simd import (
    WIDTH,
    Lanes,
    allocate,
    fill,
    inline,
    kernel,
    largest,
    maximum,
    padded,
    view,
    where_less,
)

from .normal import bell, inverse_root, normal

BIN_OCTAVES = 0.08  # a width must be at least this
_RECENT = 5
_FLAT_SD = 3.0  # of the part that stands for a flat floor
_LEAST_FLOOR = 1e-9
_LAST_STEP = 1e-3  # of Newton's, in SDs of the noise. What it leaves is about its square.
_SETTINGS = ("eta", "persistence", "floor", "recent_width", "width", "second_noise", "first_noise")
_ETA, _PERSISTENCE, _FLOOR, _RECENT_WIDTH, _WIDTH, _NOISE = range(6)
_SECOND, _FIRST = range(2)
# The excess also has derivatives by these.
_PERCEPT, _MEDIAN = 6, 7
# The mixture's components are of three kinds, which start here: recent trials, the floor, and bins.
_STARTS = (0, _RECENT, _RECENT + 1)
# A component has the sums, over its trials, of 1, of exp(-lag / eta), and of that times the lag.
_COUNT, _DECAYED, _LAGGED, _MEAN = range(4)


class LearnedPrior:
    """The prior on each of the ``wanted`` trials.

    ``tones`` is where each trial is remembered, and memory is cleared where ``is_first``. Each
    search starts where the last one ended, since an optimiser moves only a little between them.
    """

    def __init__(self, tones: Floats, is_first: Flags, wanted: Ints, nodes: int) -> None:
        self._tones, self._is_first, self._count = tones, is_first, len(wanted)
        self._wanted = np.pad(wanted, (0, padded(len(wanted)) - len(wanted)), "edge")
        low = math.floor(tones.min() / BIN_OCTAVES) * BIN_OCTAVES
        self._bins = int((tones.max() - low) / BIN_OCTAVES) + 2
        self._parts = allocate(4, _STARTS[2] + self._bins, WIDTH)
        self._parts[_MEAN, _STARTS[2] :] = low + BIN_OCTAVES * np.arange(self._bins)[:, None]
        self._shifts = allocate(2, nodes, len(self._wanted))

    def ties(
        self, seconds: Floats, settings: Mapping[str, Any]
    ) -> tuple[Floats, dict[str, Floats]]:
        """Find the first tone's percepts whose medians tie with those of ``seconds`` (node, trial).

        Their derivatives are given too, by each setting and by "seconds". A setting is a number, or
        has one for each wanted trial, which then also holds for the trials since the last of them.
        """
        table = np.empty((len(_SETTINGS) + len(seconds), len(self._wanted)))
        for row, values in zip(table, [*map(settings.get, _SETTINGS), *seconds], strict=True):
            row[: self._count] = values
        table[:, self._count :] = table[:, self._count - 1, None]
        slopes = np.empty((len(_SETTINGS) + 1, *self._shifts.shape[1:]))
        scratch = allocate(3, padded(self._bins)), allocate(2, 12, WIDTH), allocate(2, 8, WIDTH)
        memory = self._tones, self._is_first, self._wanted, self._parts
        _ties(*memory, table, *scratch, self._shifts, slopes)
        by_name = zip([*_SETTINGS, "seconds"], slopes[..., : self._count], strict=True)
        return seconds + self._shifts[_FIRST, :, : self._count], dict(by_name)


@kernel
def _ties(
    tones: Floats,
    is_first: Flags,
    wanted: Ints,
    parts: Floats,
    table: Floats,
    binned: Floats,
    terms: Floats,
    partials: Floats,
    shifts: Floats,
    slopes: Floats,
) -> None:
    """Refine the ``shifts`` from each second percept to its median and its tie, with ``slopes``."""
    t, heard, vectors = -1, 0, len(wanted) // WIDTH
    for i in range(vectors):
        for lane in range(WIDTH):
            decay = math.exp(-1 / table[_ETA, i * WIDTH + lane])
            while t < wanted[i * WIDTH + lane]:
                t += 1
                heard = 0 if is_first[t] else heard + 1
                _remember(tones, t, heard, decay, parts[_MEAN, _STARTS[2], 0], binned)
            _lay_out(tones, t, heard, decay, binned, parts, lane)
        for tone in (_SECOND, _FIRST):
            _prepare(table, i, tone, terms)
        for node in range(shifts.shape[1]):
            second, at = view(table, len(_SETTINGS) + node)[i], node * vectors + i
            x = second  # the second tone's percept, then its median, and then the first's percept
            for tone in (_SECOND, _FIRST):
                guess = second + view(shifts, tone)[at]
                x = _solve(parts, table, i, tone, terms, partials, x, guess)
                view(shifts, tone)[at] = x - second
            of_second, of_first = view(partials, _SECOND), view(partials, _FIRST)
            direct = 1.0 / maximum(0.0 - of_first[_PERCEPT], 1e-280)
            through_median = (0.0 - direct * of_first[_MEDIAN]) / maximum(
                of_second[_MEDIAN], 1e-280
            )
            for n in range(_NOISE):
                view(slopes, n)[at] = direct * of_first[n] + through_median * of_second[n]
            view(slopes, _NOISE + _SECOND)[at] = through_median * of_second[_NOISE]
            view(slopes, _NOISE + _FIRST)[at] = direct * of_first[_NOISE]
            view(slopes, len(_SETTINGS))[at] = through_median * of_second[_PERCEPT]


@inline
def _remember(tones: Floats, t: int, heard: int, decay: float, low: float, binned: Floats) -> None:
    """Age the bins by one trial, and add the trial that has ceased to be recent."""
    counts, decayed, lagged = view(binned, _COUNT), view(binned, _DECAYED), view(binned, _LAGGED)
    for i in range(binned.shape[1] // WIDTH):
        kept = where_less(decayed[i], 1e-100, 0.0, decay * (heard > 0))
        counts[i] = counts[i] * (1.0 * (heard > 0))
        lagged[i] = kept * (lagged[i] + decayed[i])
        decayed[i] = kept * decayed[i]
    if heard > _RECENT:
        place, weight = max(tones[t - _RECENT - 1] - low, 0.0) / BIN_OCTAVES, decay ** (_RECENT + 1)
        above = place - int(place)
        for k, share in ((int(place), 1 - above), (int(place) + 1, above)):
            binned[_COUNT, k] += share
            binned[_DECAYED, k] += share * weight
            binned[_LAGGED, k] += share * weight * (_RECENT + 1)


@inline
def _lay_out(
    tones: Floats, t: int, heard: int, decay: float, binned: Floats, parts: Floats, lane: int
) -> None:
    """Put trial t's mixture in a lane. The floor weighs as much as all the rest, if any."""
    weight = 1.0
    for k in range(_RECENT):
        weight *= decay * (k < heard)
        parts[_COUNT, k, lane], parts[_DECAYED, k, lane] = k < heard, weight
        parts[_LAGGED, k, lane] = weight * (k + 1)
        parts[_MEAN, k, lane] = tones[t - min(k + 1, heard)]
    for row in (_COUNT, _DECAYED, _LAGGED):
        whole = 0.0
        for k in range(_RECENT):
            whole += parts[row, k, lane]
        for k in range(parts.shape[1] - _STARTS[2]):
            parts[row, _STARTS[2] + k, lane] = binned[row, k]
            whole += binned[row, k]
        parts[row, _RECENT, lane] = whole if heard else 1.0
    parts[_MEAN, _RECENT, lane] = tones[t]


@inline
def _prepare(table: Floats, i: int, tone: int, terms: Floats) -> None:
    """Work out each kind of component's posterior terms, for the noise of one tone's percept."""
    noise, out = view(table, _NOISE + tone)[i], view(terms, tone)
    recent_width, width = view(table, _RECENT_WIDTH)[i], view(table, _WIDTH)[i]
    # Sharing between bins has already added some variance.
    variances = recent_width * recent_width, fill(_FLAT_SD**2), width * width - BIN_OCTAVES**2 / 6
    for kind in range(3):
        spread = variances[kind] + noise * noise
        weight = view(table, _FLOOR)[i] + _LEAST_FLOOR if kind == 1 else fill(1.0)
        out[4 * kind], out[4 * kind + 1] = 1.0 / spread, variances[kind] / spread
        out[4 * kind + 2] = inverse_root(variances[kind] / spread) / noise
        out[4 * kind + 3] = weight * inverse_root(spread)


@inline
def _solve(
    parts: Floats,
    table: Floats,
    i: int,
    tone: int,
    terms: Floats,
    partials: Floats,
    given: Lanes,
    x: Lanes,
) -> Lanes:
    """Find the second tone's median or the first's percept, by Newton steps within a bracket."""
    noise = view(table, _NOISE + tone)[i]
    low, high, longest = fill(-math.inf), fill(math.inf), 2.0 * noise
    for _ in range(60):
        percept, median = (x, given) if tone == _FIRST else (given, x)
        excess, by_median, by_percept = _excess(
            parts, table, i, tone, terms, partials, percept, median
        )
        excess, slope = (0.0 - excess, 0.0 - by_percept) if tone == _FIRST else (excess, by_median)
        low, high = where_less(0.0, excess, low, x), where_less(0.0, excess, x, high)
        size = maximum(excess, 0.0 - excess) / maximum(slope, 1e-300)
        size = where_less(size, longest, size, longest)
        moved = x + where_less(0.0, excess, 0.0 - size, size)
        if largest(size - _LAST_STEP * noise) < 0:
            return moved
        middle = where_less(size, _LAST_STEP * noise, moved, 0.5 * (low + high))
        x = where_less(low, moved, where_less(moved, high, moved, middle), middle)
        longest = where_less(longest, 1.0, 2.0 * longest, 2.0)
    return x


@inline
def _excess(
    parts: Floats,
    table: Floats,
    i: int,
    tone: int,
    terms: Floats,
    partials: Floats,
    percept: Lanes,
    median: Lanes,
) -> tuple[Lanes, Lanes, Lanes]:
    """Give the excess at ``median``, and its derivatives by that and by the percept.

    ``partials`` gets all its derivatives, times the posterior's mass, as they are where it is 0.
    """
    eta, persistence = view(table, _ETA)[i], view(table, _PERSISTENCE)[i]
    noise, out = view(table, _NOISE + tone)[i], view(partials, tone)
    mass = excess = drift = by_median = by_percept = by_noise = by_eta = by_persistence = fill(0.0)
    for kind in range(3):
        precision, shrinkage = view(terms, tone)[4 * kind], view(terms, tone)[4 * kind + 1]
        sharpness, amplitude = view(terms, tone)[4 * kind + 2], view(terms, tone)[4 * kind + 3]
        # These are sums over the components, alone and times the gap, its square, or z.
        weights = weights_gap = below = below_gap = below_gap2 = fill(0.0)
        density = density_gap = density_z = fill(0.0)
        for k in range(_STARTS[kind], _STARTS[kind + 1] if kind < 2 else parts.shape[1]):
            mean, decayed = view(parts, _MEAN)[k], view(parts, _DECAYED)[k]
            gap, lasting = percept - mean, view(parts, _COUNT)[k] - decayed
            fit = amplitude * bell(gap * gap * precision)
            z = (median - mean - shrinkage * gap) * sharpness
            weight, (share, height) = fit * (decayed + persistence * lasting), normal(z)
            weights, weights_gap = weights + weight, weights_gap + weight * gap
            below, below_gap = below + weight * share, below_gap + weight * share * gap
            below_gap2 += weight * share * (gap * gap)
            density, density_gap = density + weight * height, density_gap + weight * height * gap
            density_z += weight * height * z
            by_eta += fit * share * view(parts, _LAGGED)[k]
            by_persistence += fit * share * lasting
        mass, excess, drift = mass + weights, excess + below, drift - precision * weights_gap
        by_median += sharpness * density
        by_percept -= precision * below_gap + shrinkage * sharpness * density
        # Twice the derivative by either variance has a part from the weights, and one from z.
        by_spread = precision * (precision * below_gap2 - below)
        moving = 2.0 * precision * sharpness * density_gap
        by_noise += noise * (by_spread + shrinkage * moving) - shrinkage * density_z / noise
        if kind == 1:
            out[_FLOOR] = below / (view(table, _FLOOR)[i] + _LEAST_FLOOR)
        else:
            row = _WIDTH if kind else _RECENT_WIDTH
            by_z = (1.0 - shrinkage) * (moving + density_z * precision / shrinkage)
            out[row] = view(table, row)[i] * (by_spread - by_z)
    out[_ETA], out[_PERSISTENCE] = by_eta * (1.0 - persistence) / (eta * eta), by_persistence
    out[_NOISE], out[_PERCEPT], out[_MEDIAN] = by_noise, by_percept, by_median
    scale = 1.0 / mass
    return excess * scale, by_median * scale, (by_percept - excess * scale * drift) * scale
