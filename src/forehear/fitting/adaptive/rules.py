"""What all rules share: the history, the rows on offer, and when to stop."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.special import softmax

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError, check_choice, check_integer, check_number

# Each trial's row and its response, which is None if it was missed.
History: TypeAlias = Sequence[tuple[int, Any]]

NO_ANSWER = -1
MOST_TRIALS = 10_000
USUAL_TRIALS = 50
TRIALS_FOR_A_GOAL = 500  # at most, since a person who only guesses may never reach it
# In log odds for each trial by which an answer leads. Two answers' counts then differ by about 3,
# and a person who keeps count guesses 56% of them.
_PULL = 0.1


class Estimate(NamedTuple):
    """A parameter's estimate and 95% interval. With ``in_logs``, ``sd`` is of its logarithm."""

    model: str
    parameter: str
    estimate: float
    sd: float
    low: float
    high: float
    in_logs: bool
    at_bound: bool


@dataclass(frozen=True)
class Candidates:
    """For each row of a pool: whether it ``is_offered``, and the number of its right answer."""

    is_offered: Flags
    answers: Ints
    reuse: bool

    def checked(self, row: Any) -> int:
        """Refuse a row that is not on offer."""
        number = check_integer("the row", row, 0, len(self.is_offered) - 1)
        if not self.is_offered[number]:
            raise InputError(f"row {number} of the pool was left out, and is no trial")
        return number

    @property
    def most_trials(self) -> int:
        """How long a session can be, and still have each right answer equally often."""
        answers = self.answers[self.is_offered]
        counts = np.bincount(answers[answers != NO_ANSWER])
        surplus = (counts - min(counts, default=0)).sum()
        return MOST_TRIALS if self.reuse else int(len(answers) - surplus)

    def check_enough(self, n_trials: int) -> None:
        """Refuse a session that would run out of rows, or of those that have one right answer."""
        answers = self.answers[self.is_offered]
        counts = np.bincount(answers[answers != NO_ANSWER])
        if not self.reuse and n_trials > len(answers):
            raise InputError(
                f"the pool has {len(answers)} rows for {n_trials} trials, and each is used once; "
                "add rows, or allow reuse"
            )
        if n_trials > self.most_trials:
            raise InputError(
                f"one right answer has only {counts.min()} rows, so {n_trials} trials cannot be "
                "balanced; add rows, allow reuse, or turn balance off"
            )

    def best(self, scores: Floats, history: History, rng: np.random.Generator) -> int:
        """Draw a right answer, and take its row of highest score. Ties go to the least used."""
        uses = np.bincount([row for row, _ in history], minlength=len(scores))
        rows = np.flatnonzero(self.is_offered & (self.reuse | (uses == 0)))
        answers = self.answers[rows]
        if len(left := np.unique(answers[answers != NO_ANSWER])):
            counts = np.bincount(self.answers - NO_ANSWER, uses)[left - NO_ANSWER]
            rows = rows[np.isin(answers, [rng.choice(left, p=softmax(-_PULL * counts)), NO_ANSWER])]
        rows = rows[scores[rows] == scores[rows].max()]
        return int(rng.choice(rows[uses[rows] == uses[rows].min()]))


@dataclass(frozen=True, kw_only=True)
class Rule(ABC):
    """A session ends after ``n_trials``, or sooner if every goal that is stated has been reached.

    ``precision`` has the greatest SD that some parameters may have, by name.
    """

    candidates: Candidates
    n_trials: int | None = None
    precision: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.n_trials is not None:
            vars(self)["n_trials"] = check_integer("n_trials", self.n_trials, 1, MOST_TRIALS)
            self.candidates.check_enough(self.n_trials)
        if not isinstance(self.precision, Mapping):
            raise InputError(
                f"precision gives an SD by a parameter's name, as in {{'threshold': 0.5}}; "
                f"got {self.precision!r}"
            )
        for name, sd in self.precision.items():
            check_choice("a parameter for precision", name, self.parameter_names)
            check_number(f"the precision of {name}", sd, 1e-300)

    @property
    @abstractmethod
    def parameter_names(self) -> list[str]:
        """The names of what it estimates."""

    @abstractmethod
    def outcome(self, row: int, response: Any) -> int | None:
        """Number a response, or refuse it. A missed one is None."""

    @abstractmethod
    def estimates(self, history: History) -> list[Estimate]:
        """Estimate every parameter."""

    @abstractmethod
    def _scores(self, history: History, rng: np.random.Generator) -> Floats:
        """Say how well each row would do as the next trial."""

    def _goals(self, history: History) -> list[bool]:
        """Say whether each goal is reached. An estimate that is pressed against a bound is not."""
        estimates = self.estimates(history) if self.precision else []
        return [
            each.sd <= self.precision[each.parameter] and not each.at_bound
            for each in estimates
            if each.parameter in self.precision
        ]

    @cached_property
    def has_goal(self) -> bool:
        """Whether a session may end before its ``n_trials``."""
        return bool(self._goals([]))

    def has_reached_goal(self, history: History) -> bool:
        """Say whether there is a goal, and all of it is reached."""
        return bool((goals := self._goals(history)) and all(goals))

    def is_finished(self, history: History) -> bool:
        """Say whether a session with this history is over."""
        offered = self.candidates.is_offered
        most = self.n_trials or (TRIALS_FOR_A_GOAL if self.has_goal else MOST_TRIALS)
        is_used_up = not self.candidates.reuse and len(dict(history)) >= offered.sum()
        return bool(len(history) >= most or is_used_up or self.has_reached_goal(history))

    def next(self, history: History, seed: int) -> int | None:
        """Choose the next trial's row, or give None if the session is over."""
        if self.is_finished(history):
            return None
        rng = np.random.default_rng([seed, len(history)])
        return self.candidates.best(self._scores(history, rng), history, rng)
