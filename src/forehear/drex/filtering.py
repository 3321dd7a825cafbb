"""The filter's state, and how it is carried through a sequence.

Hypotheses learn whatever their beliefs. So each family runs a block of steps ahead and tabulates
its densities, and the recursion then runs through the table. A block fits the processor's cache,
and nothing grows with the length of the input but the outputs.

A live step and a thousand short trials take the same path as a long sequence. It is quick for them
because a block costs three calls of kernels, and Python allocates nothing for it.
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import concerning
from forehear.core.simd import WIDTH, allocate, padded
from forehear.core.steps import as_matrix

from . import blocks, recursion
from .families import Family, Tables, by_slot
from .families.gaussian import Gaussian
from .forecast import Forecast
from .integration import Operator
from .merging import merge_neighbours
from .outputs import Outputs, Watch
from .recursion import BELIEF, BREAK, JOINT_OUTPUTS, LOG_BELIEF, NEVER, POSSIBLE, ROW, TALLY

_BLOCK_CELLS = 2**16  # steps times slots times features
_FEWEST_STEPS, _MOST_STEPS = 4, 1024  # in a block
_MOST_NEW_SLOTS = 256  # at once, until there are twice as many
_STEPS_BETWEEN_SWEEPS = 128
_UNLIMITED = 2**62
_ONE_ROW = np.arange(1)
_NO_TABLE = np.empty((0, WIDTH))

# A block's plan, and for each feature its family, its series and its tables.
_Block: TypeAlias = tuple[Ints, list[tuple[Family, Floats, Tables]]]


class Filter:
    """Hypotheses and beliefs in mid-sequence. ``families`` maps a feature's name to its family.

    With no limit on ``memory`` or ``max_hypotheses``, a ``capacity`` is kept to by merging. A
    ``primed`` filter takes the first values that it hears as their own lags. One with a ``watch``
    is for hearing the input that this describes, in one call.
    """

    def __init__(
        self,
        families: dict[str, Family],
        *,
        memory: int | None,
        max_hypotheses: int | None,
        capacity: int | None = None,
        primed: bool = False,
        early: Operator | None = None,
        watch: Watch | None = None,
    ) -> None:
        self.families, self._early, self._watch = families, early, watch
        self._families = list(families.values())
        self._codings = np.array([family.coding for family in self._families])
        self._primed = np.array([primed and isinstance(f, Gaussian) for f in self._families])
        self._memory = min(memory or _UNLIMITED, _UNLIMITED)
        self._max_hypotheses = min(max_hypotheses or 0, _UNLIMITED)
        # With a finite memory a pruned hypothesis may yet inherit belief, so it has to be kept.
        self._sweeps = memory is None and max_hypotheses is not None
        self._longest = min(memory or capacity or _UNLIMITED, _UNLIMITED)
        self._merges_at = capacity if memory is None and max_hypotheses is None else None
        self._births, self._steps_heard, self._change = 1, 0, 0.0

        self._lags = max(family.order for family in self._families) - 1
        self._rows = _with_breaks(watch.lengths, max(self._lags, 1)) if watch else None
        most_steps = _MOST_STEPS if self._rows is None else min(len(self._rows), _MOST_STEPS)
        self._plan = np.empty((most_steps, recursion.PLAN_COLUMNS), dtype=np.int64)
        self._series = np.full((len(families), self._lags + most_steps), np.nan)
        self._steps = 0  # in the last block
        self._allocate(self._more_slots(1, max(watch.lengths) + 1 if watch else 1))
        self._hypotheses[BELIEF, 0], self._hypotheses[LOG_BELIEF, 0] = 1.0, 0.0

    def hear(self, x: Floats, hazard: Floats) -> Floats:
        """Take the steps ``x`` (time, feature), and return the table of `Outputs`.

        ``hazard`` has one value, or one for each step. If a value is refused, nothing has changed.
        """
        if (rows := self._rows) is None:
            rows = _ONE_ROW if len(x) == 1 else np.arange(len(x))
        outputs, start = np.empty((JOINT_OUTPUTS + 2 * len(self._families), len(x))), 0
        while start < len(rows):
            if self._births == self._room:
                self._make_room(len(rows) - start)
            steps, self._births = blocks.begin(
                x,
                rows,
                start,
                self._codings,
                self._primed,
                self._births,
                self._memory,
                self._room,
                self._steps,
                self._block_steps,
                self._plan,
                self._series,
            )
            if steps == blocks.REFUSED:
                self.check(x)
            self._steps = steps
            plan, parts = self._views.get(steps) or self._view(steps)
            if self._watch:
                plan[:, TALLY] = self._watch.belief_rows[plan[:, ROW]]
            for family, series, tables in parts:
                family.hear(series, plan, tables)
            self._steps_heard, self._change = blocks.end(
                x,
                self._codings,
                plan,
                self._log_density,
                self._location,
                self._log_evidence(self._early, x[plan[:, ROW]]) if self._early else _NO_TABLE,
                hazard,
                self._max_hypotheses,
                self._longest,
                self._hypotheses,
                self._steps_heard,
                self._change,
                self._before,
                self._watch.beliefs if self._watch else _NO_TABLE,
                outputs,
            )
            if self._watch and self._watch.needs_predictions:
                self._watch.note(self._forecasts(steps), plan[:, ROW], Outputs(outputs).predicted)
            start += steps
        return outputs

    def check(self, x: Floats) -> None:
        """Refuse a value that is out of its feature's range, and say why."""
        for (name, family), values in zip(self.families.items(), as_matrix(x).T, strict=True):
            with concerning(name):
                family.check_values(values)
                family.encode(values)

    def beliefs(self) -> Floats:
        """Give the belief in each context length, from 0 (just begun) to the longest held.

        The last of ``capacity`` lengths stands for all longer ones too.
        """
        beliefs = np.zeros(min(self._longest, self._steps_heard + 1))
        recursion.tally(self._hypotheses, self._held, self._steps_heard, 1.0, beliefs)
        return beliefs

    def forecast(self, f: int, beliefs: Floats | None = None) -> Forecast:
        """Predict feature number ``f``, by the present beliefs or by others for each slot."""
        family, slots = self._families[f], self._hypotheses.shape[1]
        weights = self._hypotheses[BELIEF].copy() if beliefs is None else beliefs
        lags = self._series[f, self._steps :][self._lags - family.order + 1 : self._lags].copy()
        # In a silent step, the family predicts but learns nothing.
        tables = self._tables[f]._replace(components=allocate(1, *family.component_shape, slots))
        family.hear(np.append(lags, np.nan), recursion.silent_plan(self._held), tables)
        return Forecast(family, tables.components[0], weights, lags)

    def draw(self, rng: np.random.Generator, within_sds: float) -> list[float]:
        """Draw the next value of every feature, all from one hypothesis."""
        beliefs = self._hypotheses[BELIEF]
        chosen = np.zeros_like(beliefs)
        chosen[rng.choice(len(beliefs), p=beliefs / beliefs.sum())] = 1
        return [self.forecast(f, chosen).sample(rng, within_sds) for f in range(len(self.families))]

    @property
    def _held(self) -> int:
        return min(self._births, self._memory)

    def _view(self, steps: int) -> _Block:
        """Cut the plan and each family's series to a block's length, once for each length."""
        parts = [
            (family, series[self._lags - family.order + 1 : self._lags + steps], tables)
            for family, series, tables in zip(
                self._families, self._series, self._tables, strict=True
            )
        ]
        return self._views.setdefault(steps, (self._plan[:steps], parts))

    def _forecasts(self, steps: int) -> list[tuple[Family, Floats, Floats]]:
        """List each feature's family, with its components and the beliefs in the last block."""
        pairs = zip(self._families, self._tables, strict=True)
        return [(family, each.components[:steps], self._before[:steps]) for family, each in pairs]

    def _log_evidence(self, early: Operator, x: Floats) -> Floats:
        """Combine the features' densities, which are in SDs of the prior and so free of units."""
        logs = np.where(np.isnan(x).T[..., None], np.nan, self._log_density[:, : len(x)])
        return np.asarray(np.nan_to_num(early.in_logs(list(logs))), order="C")

    def _make_room(self, steps_left: int) -> None:
        """Free some slots, by dropping or merging hypotheses, or else add more."""
        slots = self._hypotheses.shape[1]
        if self._sweeps and slots >= self._max_hypotheses + _STEPS_BETWEEN_SWEEPS:
            alive = self._hypotheses[LOG_BELIEF] > POSSIBLE
            alive[0] = True  # the change probability reads the first hypothesis
            kept = np.flatnonzero(alive)
        elif self._births == self._merges_at:
            kept = merge_neighbours(self._hypotheses[:, : self._births], self._steps_heard)
        else:
            kept, slots = np.arange(slots), self._more_slots(slots, steps_left)
        hypotheses = self._hypotheses[:, kept]
        statistics = [by_slot(tables.tiles)[:, kept] for tables in self._tables]
        if slots != self._hypotheses.shape[1]:
            self._allocate(slots)
        self._births = len(kept)
        self._hypotheses[BELIEF], self._hypotheses[LOG_BELIEF] = 0.0, NEVER
        self._hypotheses[:, : len(kept)] = hypotheses
        tile, lane = np.divmod(np.arange(len(kept)), WIDTH)
        for tables, moved in zip(self._tables, statistics, strict=True):
            tables.tiles[tile, :, lane] = moved.T

    def _more_slots(self, slots: int, steps_left: int) -> int:
        most = self._max_hypotheses + _STEPS_BETWEEN_SWEEPS if self._sweeps else self._memory
        wanted = slots + max(slots // 2, min(steps_left, _MOST_NEW_SLOTS))
        return padded(min(wanted, self._merges_at or most))

    def _allocate(self, slots: int) -> None:
        """Make empty tables for so many slots."""
        predicts = self._watch is not None and self._watch.needs_predictions
        rows = sum(1 + predicts * math.prod(f.component_shape) // 2 for f in self._families)
        steps = min(max(_BLOCK_CELLS // (slots * rows), _FEWEST_STEPS), len(self._plan))
        self._log_density, self._location = allocate(2, len(self._families), steps, slots)
        self._tables = [
            family.tables(log_density, location, predicts=predicts)
            for family, log_density, location in zip(
                self._families, self._log_density, self._location, strict=True
            )
        ]
        self._before = allocate(steps, slots) if predicts else _NO_TABLE
        self._hypotheses = allocate(recursion.HYPOTHESIS_ROWS, slots)
        self._hypotheses[LOG_BELIEF] = NEVER
        self._block_steps = steps
        self._views: dict[int, _Block] = {}
        # The number of births at which there is no free slot, and no hypothesis to forget.
        self._room = min(slots, self._merges_at or slots) if slots < self._memory else _UNLIMITED


def _with_breaks(lengths: Sequence[int], gap: int) -> Ints:
    """Number the steps of consecutive groups, with breaks between them that clear the lags."""
    rows = np.arange(sum(lengths))
    if len(lengths) == 1:
        return rows
    return np.insert(rows, np.repeat(np.cumsum(lengths[:-1]), gap), BREAK)
