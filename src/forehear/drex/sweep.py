"""Signals of change for many short sequences under many settings, each thing computed once.

What a hypothesis predicts depends on the noise, but on neither memory nor hazard. So densities are
tabulated once for each noise, and the beliefs then run through the table for each memory and
hazard. Sequences go `WIDTH` at a time, one in each lane.

A table has a row for each step and hypothesis, the youngest first, and a column for each lane.
"""

from collections.abc import Sequence

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import WIDTH, allocate, fill, kernel, log2, maximum, padded, view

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
        self._sequences = sequences
        self._heard = [np.flatnonzero(~np.isnan(x).all(axis=1)) for x in sequences]
        self._steps = max(1, *map(len, self._heard))
        self._memory = min(memory, self._steps + 1)
        held = np.minimum(np.arange(1, self._steps + 1), self._memory)
        self._starts = np.append(0, held.cumsum())
        self._step = np.arange(self._steps).repeat(held)
        ages = np.arange(held.sum()) - self._starts[self._step]
        self._slot = (self._step - ages) % self._memory
        self._work = allocate(2 * len(ages) + self._steps + 1, WIDTH)

    def densities(self, family: Family, feature: int) -> Floats:
        """Tabulate one feature's encoded densities, with NaN where it alone is missing."""
        slots, table = padded(self._memory), np.zeros((WIDTH, len(self._step)))
        log_density, location = allocate(2, max(map(len, self._sequences)), slots)
        tables = family.tables(log_density, location)
        for lane, (x, heard) in enumerate(zip(self._sequences, self._heard, strict=True)):
            plan = np.empty((len(x), recursion.PLAN_COLUMNS), dtype=np.int64)
            recursion.schedule(x, np.arange(len(x)), 1, self._memory, -1, plan)
            tables.tiles[:] = family.prior_stats[:, None]
            series = np.append(np.full(family.order - 1, np.nan), family.encode(x[:, feature]))
            family.hear(series, plan, tables)
            log_density[: len(x)][np.isnan(x[:, feature])] = np.nan
            rows = slice(self._starts[len(heard)])
            table[lane, rows] = log_density[heard[self._step[rows]], self._slot[rows]]
        return np.exp2(table.T, order="C")

    def signals(self, table: Floats, memories: Ints, hazards: Floats, signal: str) -> Floats:
        """Compute a signal, (memory, hazard, heard step, lane). Ignore steps past a lane's end."""
        out = np.empty((len(memories), len(hazards), self._steps, WIDTH))
        _run(table, self._starts, memories, hazards, SIGNALS.index(signal), self._work, out)
        return out

    def decisive(self, signals: Floats, signal: str) -> Floats:
        """Reduce each sequence to its last change probability, or its greatest belief change."""
        lengths = np.array([len(heard) for heard in self._heard])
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
    rows, given = len(table), view(table)
    density, log_density, belief = view(work), view(work, rows), view(work, 2 * rows)
    for row in range(rows):
        density[row] = given[row] + _LEAST
        if signal != _CHANGE:
            log_density[row] = log2(density[row])
    for m, memory in enumerate(memories):
        for h, hazard in enumerate(hazards):
            # Hypotheses are numbered by birth: at step t, number i has the age t - i.
            signals, change = view(out[m], h), fill(0.0)
            belief[0] = 1.0
            for t in range(len(starts) - 1):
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
