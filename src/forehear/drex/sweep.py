"""Signals of change for many short sequences under many settings, each thing computed once.

What a hypothesis predicts depends on the noise, but on neither memory nor hazard. So densities are
tabulated once for each noise, and the beliefs then run through the table for each memory and
hazard. Sequences go `WIDTH` at a time, one in each lane.

A table has a row for each step and hypothesis, the youngest first, and a column for each lane.
"""

from collections.abc import Sequence

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import (
    WIDTH,
    View,
    allocate,
    fill,
    inline,
    kernel,
    log2,
    maximum,
    padded,
    view,
)

from . import recursion
from .families import Family

SIGNALS = ("change_probability", "belief_change", "belief_change_kl")
_CHANGE, _JENSEN_SHANNON, _KULLBACK_LEIBLER = range(3)
_LEAST = 1e-140  # of a belief or a density: their product stays clear of slow, subnormal numbers


class Batch:
    """Up to `WIDTH` sequences (time, feature), to be heard with at most this ``memory``.

    Silences change nothing, so tables count only the steps that are heard.
    """

    def __init__(self, sequences: Sequence[Floats], memory: int) -> None:
        self._heard = [np.flatnonzero(~np.isnan(x).all(axis=1)) for x in sequences]
        self._lengths = np.array([len(heard) for heard in self._heard])
        self._steps = max(1, self._lengths.max())
        self._memory = min(memory, self._steps + 1)
        held = np.minimum(np.arange(1, self._steps + 1), self._memory)
        self._starts = np.append(0, held.cumsum())
        self._work = allocate(2 * (held.sum() + self._steps + 1), WIDTH)

        # Where each row of a lane lies in the (step, slot) table that a family fills.
        step = np.arange(self._steps).repeat(held)
        slot = (step - (np.arange(len(step)) - self._starts[step])) % self._memory
        self._values = np.full(
            (len(sequences), max(map(len, sequences)), sequences[0].shape[1]), np.nan
        )
        self._lanes: list[tuple[Ints, Ints]] = []
        for values, x, heard in zip(self._values, sequences, self._heard, strict=True):
            values[: len(x)], rows = x, slice(self._starts[len(heard)])
            plan = np.empty((len(x), recursion.PLAN_COLUMNS), dtype=np.int64)
            recursion.schedule(x, np.arange(len(x)), 1, self._memory, -1, plan)
            self._lanes.append((plan, heard[step[rows]] * padded(self._memory) + slot[rows]))

    def densities(self, family: Family, feature: int) -> Floats:
        """Tabulate one feature's encoded densities, with NaN where it alone is missing."""
        values, lags = self._values[..., feature], family.order - 1
        series = np.full((len(values), lags + values.shape[1]), np.nan)
        series[:, lags:] = family.encode(values.ravel()).reshape(values.shape)
        log_density, location = allocate(2, values.shape[1], padded(self._memory))
        tables, table = family.tables(log_density, location), np.zeros((WIDTH, self._starts[-1]))
        fresh, is_missing = tables.tiles.copy(), np.isnan(values)
        for lane, (plan, cells) in enumerate(self._lanes):
            tables.tiles[:] = fresh
            family.hear(series[lane, : lags + len(plan)], plan, tables)
            log_density[is_missing[lane]] = np.nan
            table[lane, : len(cells)] = log_density.take(cells)
        return np.exp2(table.T, order="C")

    def signals(self, table: Floats, memories: Ints, hazards: Floats, signal: str) -> Floats:
        """Compute a signal, (memory, hazard, heard step, lane). Ignore steps past a lane's end."""
        out = np.empty((len(memories), len(hazards), self._steps, WIDTH))
        _run(table, self._starts, memories, hazards, SIGNALS.index(signal), self._work, out)
        return out

    def decisive(self, signals: Floats, signal: str) -> Floats:
        """Reduce each sequence to its last change probability, or its greatest belief change."""
        lengths = self._lengths
        if signal == "change_probability":
            return np.asarray(signals[..., lengths - 1, np.arange(len(lengths))] * (lengths > 0))
        return np.asarray(signals.max(axis=-2)[..., : len(lengths)])  # padding moves no belief

    def in_time(self, signals: Floats, steps: int) -> Floats:
        """Arrange signals as (..., step, sequence), with the silences put back as NaN."""
        out = np.full((*signals.shape[:-2], steps, len(self._heard)), np.nan)
        for lane, heard in enumerate(self._heard):
            out[..., heard, lane] = signals[..., : len(heard), lane]
        return out


@kernel
def _run(
    table: Floats,
    starts: Ints,
    memories: Ints,
    hazards: Floats,
    signal: int,
    work: Floats,
    out: Floats,
) -> None:
    rows, steps = len(table), len(starts) - 1
    density, log_density = view(work), view(work, rows)
    unforgetting, beliefs = view(work, 2 * rows), view(work, 2 * rows + steps + 1)
    for row in range(rows):
        density[row] = view(table)[row] + _LEAST
        if signal != _CHANGE:
            log_density[row] = log2(density[row])
    for h, hazard in enumerate(hazards):
        done = steps + 1
        for m, memory in enumerate(memories):
            # Until a memory is full it gives what any longer one does, so those steps run once.
            signals, full = view(out[m], h), min(memory - 1, steps)
            if full < done:
                unforgetting[0], done = 1.0, 0
            for t in range(done):
                signals[t] = view(out[m - 1], h)[t]
            shared = density, log_density, starts, memory, hazard, signal, signals
            _advance(unforgetting, done, full, *shared)
            for i in range(full + 1):
                beliefs[i] = unforgetting[i]
            _advance(beliefs, full, steps, *shared)
            done = full


@inline
def _advance(
    belief: View,
    start: int,
    stop: int,
    density: View,
    log_density: View,
    starts: Ints,
    memory: int,
    hazard: float,
    signal: int,
    signals: View,
) -> None:
    """Run some steps, before which nothing was forgotten. At step t, belief i has the age t - i."""
    change = 1.0 - belief[0]
    for t in range(start, stop):
        oldest, first = max(t + 1 - memory, 0), starts[t] + t
        mass = fill(0.0)
        for i in range(oldest, t + 1):
            mass += belief[i] * density[first - i]
        scale = 1.0 / mass
        if signal != _CHANGE:
            # With r the ratio of a belief after to before: KL is the mean of -log r, and
            # Jensen-Shannon that of (r log r - (1 + r) log((1 + r) / 2)) / 2.
            log_mass, moved = log2(mass), fill(0.0)
            for i in range(oldest, t + 1):
                r, log_r = density[first - i] * scale, log_density[first - i] - log_mass
                if signal == _JENSEN_SHANNON:
                    middle = 0.5 + 0.5 * r
                    moved += belief[i] * (0.5 * r * log_r - middle * log2(middle))
                else:
                    moved -= belief[i] * log_r
            signals[t] = moved
        scale = scale * (1.0 - hazard)
        for i in range(oldest, t + 1):
            belief[i] = belief[i] * (density[first - i] * scale) + _LEAST
        belief[t + 1] = hazard
        if t + 2 > memory:
            belief[oldest + 1] += belief[oldest]
            change = maximum(change, 1.0 - belief[oldest + 1])
        else:
            change = 1.0 - belief[0]
        if signal == _CHANGE:
            signals[t] = change
