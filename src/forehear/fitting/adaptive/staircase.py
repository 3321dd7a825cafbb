"""The transformed up-down rule (Levitt 1971)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, check_choice, check_integer, check_number

from ..parameters import SCALES
from .outcomes import BINARY
from .rules import NO_ANSWER, Estimate, History, Rule

_REVERSALS_A_STEP = 2
_USUAL_STEPS, _USUAL_LEVELS = (4, 2, 1), 30  # in levels, and more of them in a finer pool
_FEWEST_RUNS = 3  # pairs of reversals, for an SD
_PRESSED = 0.1  # the share of moves that an end of the pool stops, if the estimate is at its bound


class Track(NamedTuple):
    """The number of the ``level`` that is due, and the places in the history of the ``reversals``.

    ``is_stopped`` says for each move, but those of the first approach, whether an end of the pool
    stopped it.
    """

    level: int
    reversals: list[int]
    is_stopped: list[bool]


@dataclass(frozen=True, kw_only=True)
class UpDown(Rule):
    """``values`` has each row's level. `forehear.Staircase` describes the other fields."""

    values: Floats
    down: int = 2
    up: int = 1
    start: float | None = None
    steps: tuple[float, ...] = ()
    scale: str = "linear"
    falling: bool = False
    reversals: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("down", self.down, 1, 20)
        check_integer("up", self.up, 1, 20)
        is_log = check_choice("scale", self.scale, ("linear", "log")) == "log"
        if len(self._levels) < 2:
            raise InputError(
                f"the level is {self._levels[0]:g} in every row; a staircase needs two"
            )
        if is_log and self._levels[0] <= 0:
            raise InputError(f"on the log scale, levels must be above 0; got {self._levels[0]:g}")
        for step in self.steps:
            if check_number("a step", step, 0) <= is_log:
                raise InputError(f"on the {self.scale} scale, a step must be above {is_log:d}")
        if self.start is not None:
            check_number("start", self.start, self._levels[0], self._levels[-1])
        if self.reversals is not None:
            check_integer("reversals", self.reversals, 1)
        answers = self.candidates.answers
        each = [self.values[answers == n] for n in np.unique(answers[answers != NO_ANSWER])]
        if len(each) > 1 and max(map(min, each)) >= min(map(max, each)):
            raise InputError(
                "the right answer follows from the level, so a staircase cannot balance them; "
                "use levels at which every answer occurs, such as a difference without its sign"
            )

    @property
    def parameter_names(self) -> list[str]:
        return ["threshold"]

    @cached_property
    def _levels(self) -> Floats:
        return np.unique(self.values[self.candidates.is_offered])

    @cached_property
    def _moves(self) -> Ints:
        """The level that each move leads to: (step, down or up, level). It is one level or more."""
        numbers, forward = np.arange(len(self._levels)), SCALES[self.scale][0]
        places, sizes = numbers, np.multiply(_USUAL_STEPS, max(len(numbers) // _USUAL_LEVELS, 1))
        if self.steps:
            places, sizes = forward(self._levels), forward(self.steps)
        aims = places + np.multiply.outer(sizes, [-1, 1])[..., None]
        # Halfway between two levels, the nearer to the start is taken, both down and up.
        distances = np.ceil(np.abs(np.interp(aims, places, numbers) - numbers) - 0.5 - 1e-9).clip(1)
        return np.asarray(numbers + distances * [[-1], [1]], np.int64).clip(0, numbers[-1])

    def outcome(self, row: int, response: Any) -> int | None:
        return BINARY.number(response)

    def track(self, history: History) -> Track:
        """Follow the rule through a history. A missed trial changes nothing."""
        start = self._levels[0 if self.falling else -1] if self.start is None else self.start
        level = int(np.abs(self._levels - start).argmin())
        reversals, is_stopped = list[int](), list[bool]()
        streak, previous, direction = 0, None, None
        for place, (row, response) in enumerate(history):
            if (outcome := self.outcome(row, response)) is None:
                continue
            streak, previous = streak + 1 if outcome == previous else 1, outcome
            if streak < (self.down if outcome else self.up):
                continue
            if direction not in (None, outcome):
                reversals.append(place)
            step = min(len(reversals) // _REVERSALS_A_STEP, len(self._moves) - 1)
            moved = int(self._moves[step, int(outcome == self.falling), level])
            if reversals or moved == level:
                is_stopped.append(moved == level)
            level, streak, direction = moved, 0, outcome
        return Track(level, reversals, is_stopped)

    def estimates(self, history: History) -> list[Estimate]:
        """Average an even number of reversals at the last step size, or else the latest two."""
        track, (forward, back) = self.track(history), SCALES[self.scale]
        settled = max(len(track.reversals) - _REVERSALS_A_STEP * (len(self._moves) - 1), 2)
        levels = self.values[[history[n][0] for n in track.reversals[-(settled // 2 * 2) :]]]
        mean, sd, margin = forward(self._levels[track.level]), np.inf, np.inf
        if len(levels) >= 2:
            mean = (middles := forward(levels).reshape(-1, 2).mean(axis=1)).mean()
            if len(middles) >= _FEWEST_RUNS:
                sd = _standard_error(middles, np.abs(np.diff(forward(levels))).mean())
                margin = sd * float(stdtrit(len(middles) - 1, 0.975))
        ends = back([mean, mean - margin, mean + margin]).clip(*self._levels[[0, -1]])
        (level, low, high), in_logs = ends.tolist(), self.scale == "log"
        is_pressed = sum(track.is_stopped) > _PRESSED * len(track.is_stopped)
        return [Estimate("staircase", "threshold", level, sd, low, high, in_logs, is_pressed)]

    def _goals(self, history: History) -> list[bool]:
        enough = [len(self.track(history).reversals) >= self.reversals] if self.reversals else []
        return super()._goals(history) + enough

    def _scores(self, history: History, rng: np.random.Generator) -> Floats:
        return -np.abs(self._levels.searchsorted(self.values) - self.track(history).level) * 1.0


def _standard_error(middles: Floats, run: float) -> float:
    """Estimate that of the mean of the runs' midpoints, each of which resembles the one before.

    They are taken as a first-order autoregression. A few of them can agree by accident, so the mean
    length of a ``run`` stands for one further deviation.
    """
    count, deviations = len(middles), middles - middles.mean()
    squares = deviations @ deviations + run**2
    r = np.clip(deviations[1:] @ deviations[:-1] / squares + 4 / count, 0, 0.85)  # less its bias
    return float(np.sqrt(squares / count / (count - 1) * (1 + r) / (1 - r)))
