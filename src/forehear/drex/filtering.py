"""The filter's state, and how it is carried through a sequence.

Hypotheses learn whatever their beliefs. So each family runs a block of steps ahead and tabulates
its densities, and the recursion then runs through the table. A block fits the processor's cache,
and nothing grows with the length of the input but the outputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import concerning
from forehear.core.simd import WIDTH, allocate, padded

from . import recursion
from .families import Family, by_slot
from .families.gaussian import Gaussian
from .forecast import Forecast
from .integration import Operator
from .merging import merge_neighbours
from .recursion import BELIEF, BIRTH, LOG_BELIEF, NEVER, POSSIBLE

_BLOCK_CELLS = 2**17  # steps times slots times features
_BLOCK_STEPS = (4, 1024)
_STEPS_BETWEEN_SWEEPS = 128
_UNLIMITED = 2**62


@dataclass(frozen=True)
class Outputs:
    """What a listener makes of some steps; time comes first if there is more than one.

    Fields can be read by name too, as in a Dataset. `result.DESCRIPTIONS` defines each.
    """

    surprisal: Floats
    predicted: Floats
    joint_surprisal: Floats
    change_probability: Floats
    belief_change: Floats
    belief_change_kl: Floats
    expected_context: Floats

    def __getitem__(self, name: str) -> Floats:
        values: Floats = vars(self)[name]
        return values


class Filter:
    """Hypotheses and beliefs in mid-sequence. ``families`` maps a feature's name to its family.

    With no limit on ``memory`` or ``max_hypotheses``, a ``capacity`` is kept to by merging. A
    ``primed`` filter takes the first values that it hears as their own lags.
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
    ) -> None:
        self.families, self._early, self._primed = families, early, primed
        self._memory = min(memory or _UNLIMITED, _UNLIMITED)
        self._max_hypotheses = min(max_hypotheses or 0, _UNLIMITED)
        # With a finite memory a pruned hypothesis may yet inherit belief, so it has to be kept.
        self._sweeps = memory is None and max_hypotheses is not None
        self._longest = memory or capacity or _UNLIMITED
        self._merges_at = capacity if memory is None and max_hypotheses is None else None
        self._births, self._steps_heard, self._change = 1, 0, 0.0
        self._lags = [np.full(family.order - 1, np.nan) for family in families.values()]
        self._hypotheses = np.zeros((recursion.HYPOTHESIS_ROWS, 1))
        self._hypotheses[BELIEF] = 1
        self._tiles = [family.prior_stats.reshape(1, -1, 1) for family in families.values()]
        self._compact(np.array([0]), WIDTH)

    def hear(self, x: Floats, hazard: Floats) -> Outputs:
        """Take the steps ``x`` (time, feature). If a value is refused, nothing has changed."""
        encoded = self.encode(x)
        if self._primed:
            self._primed = False
            for family, lags, values in zip(
                self.families.values(), self._lags, encoded, strict=True
            ):
                lags[:] = values[0] if isinstance(family, Gaussian) else np.nan
        series = [np.append(*pair) for pair in zip(self._lags, encoded, strict=True)]
        surprisal, predicted = np.empty((2, *x.shape))
        joint = np.empty((len(x), recursion.JOINT_COLUMNS))
        start = 0
        while start < len(x):
            block = slice(start, start + self._make_room(len(x) - start))
            ahead = [values[start:] for values in series]
            self._hear_block(
                x[block], ahead, hazard[block], surprisal[block], predicted[block], joint[block]
            )
            start = block.stop
        self._lags = [values[len(x) :].copy() for values in series]
        for f, family in enumerate(self.families.values()):
            unit, missing = family.log2_unit(x[:, f]), np.isnan(x[:, f])
            surprisal[:, f] += np.where(missing, np.nan, unit)
            joint[:, recursion.SURPRISAL] += np.where(missing, 0, unit)
            predicted[:, f] = family.decode(predicted[:, f])
        return Outputs(surprisal, predicted, *joint.T)

    def beliefs(self) -> Floats:
        """Give the belief in each context length, from 0 (just begun) to the longest held.

        The last of ``capacity`` lengths stands for all longer ones too.
        """
        lengths = self._steps_heard - self._hypotheses[BIRTH, : self._held].astype(np.int64)
        count = min(self._longest, self._steps_heard + 1)
        beliefs = self._hypotheses[BELIEF, : self._held]
        return np.asarray(np.bincount(np.minimum(lengths, count - 1), beliefs, count), np.float64)

    def forecast(self, f: int, beliefs: Floats | None = None) -> Forecast:
        """Predict feature number ``f``, by the present beliefs or by others for each slot."""
        family = list(self.families.values())[f]
        weights = self._hypotheses[BELIEF].copy() if beliefs is None else beliefs
        return Forecast(family, family.predict(self._tiles[f], self._lags[f], weights))

    def draw(self, rng: np.random.Generator, within_sds: float) -> list[float]:
        """Draw the next value of every feature, all from one hypothesis."""
        beliefs = self._hypotheses[BELIEF]
        chosen = np.zeros_like(beliefs)
        chosen[rng.choice(len(beliefs), p=beliefs / beliefs.sum())] = 1
        return [self.forecast(f, chosen).sample(rng, within_sds) for f in range(len(self.families))]

    @property
    def _held(self) -> int:
        return min(self._births, self._memory)

    def encode(self, x: Floats) -> Sequence[Floats]:
        """Encode each feature as its family sees it, refusing a value that is out of range."""
        encoded = []
        for (name, family), values in zip(self.families.items(), x.T, strict=True):
            with concerning(name):
                family.check_values(values)
                encoded.append(family.encode(values))
        return encoded

    def _hear_block(
        self, x: Floats, series: Sequence[Floats], hazard: Floats, *outputs: Floats
    ) -> None:
        plan = np.empty((len(x), recursion.PLAN_COLUMNS), dtype=np.int64)
        self._births = recursion.schedule(x, self._births, self._memory, plan)
        for f, family in enumerate(self.families.values()):
            values = series[f][: len(x) + family.order - 1]
            family.hear(values, plan, self._tiles[f], self._log_density[f], self._location[f])
        self._steps_heard, self._change = recursion.recur(
            plan,
            self._log_density,
            self._location,
            self._log_evidence(x),
            hazard,
            self._max_hypotheses,
            self._hypotheses,
            self._steps_heard,
            self._change,
            *outputs,
        )

    def _log_evidence(self, x: Floats) -> Floats:
        """Combine the features' densities, which are in SDs of the prior and so free of units."""
        if self._early is None:
            return np.empty((0, WIDTH))
        logs = np.where(np.isnan(x).T[..., None], np.nan, self._log_density[:, : len(x)])
        return np.asarray(np.nan_to_num(self._early.in_logs(list(logs))), order="C")

    def _make_room(self, steps_left: int) -> int:
        """Return the length of the next block, after making room for its new hypotheses."""
        slots = self._hypotheses.shape[1]
        if self._sweeps and self._births == slots >= self._max_hypotheses + _STEPS_BETWEEN_SWEEPS:
            alive = self._hypotheses[LOG_BELIEF] > POSSIBLE
            alive[0] = True  # the change probability reads the first hypothesis
            self._births = int(alive.sum())
            self._compact(np.flatnonzero(alive), slots)
        elif self._births == self._merges_at:
            kept = merge_neighbours(self._hypotheses[:, : self._births], self._steps_heard)
            self._births = len(kept)
            self._compact(kept, slots)
        elif self._births == slots < self._memory:
            most = self._max_hypotheses + _STEPS_BETWEEN_SWEEPS if self._sweeps else self._memory
            slots = padded(
                min(slots + max(slots // 2, min(steps_left, 256)), self._merges_at or most)
            )
            self._compact(np.arange(self._births), slots)
        block = self._log_density.shape[1]
        free = (
            min(slots, self._merges_at or slots) - self._births if slots < self._memory else block
        )
        return min(steps_left, free, block)

    def _compact(self, kept: Ints, slots: int) -> None:
        """Move the hypotheses in the slots ``kept`` to the first of ``slots`` new ones."""
        hypotheses = allocate(recursion.HYPOTHESIS_ROWS, slots)
        hypotheses[LOG_BELIEF] = NEVER
        hypotheses[:, : len(kept)] = self._hypotheses[:, kept]
        for f, family in enumerate(self.families.values()):
            # Spare slots are computed along with the rest, so they hold valid statistics.
            statistics = np.tile(family.prior_stats[:, None], slots)
            statistics[:, : len(kept)] = by_slot(self._tiles[f])[:, kept]
            self._tiles[f] = allocate(slots // WIDTH, len(statistics), WIDTH)
            self._tiles[f][:] = statistics.reshape(len(statistics), -1, WIDTH).transpose(1, 0, 2)
        if slots != self._hypotheses.shape[1]:
            features = len(self.families)
            steps = int(np.clip(_BLOCK_CELLS // (slots * features), *_BLOCK_STEPS))
            self._log_density, self._location = allocate(2, features, min(steps, 4 * slots), slots)
        self._hypotheses = hypotheses
