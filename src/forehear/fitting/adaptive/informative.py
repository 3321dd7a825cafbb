"""The rule that takes the trial whose response is expected to say the most."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, check_number

from .beliefs import Belief, belief, estimates_of, information_about_model, predictions, thinned
from .cells import CellTable
from .outcomes import Outcomes
from .rules import Estimate, History, Rule

_DRAWS = 400  # from each model's posterior, for one choice
# With several models, information about their parameters counts for this much. Without any, a
# session would stall wherever the models differ only once their parameters are known.
_WORTH_OF_PARAMETERS = 0.1


@dataclass(frozen=True, kw_only=True)
class MostInformative(Rule):
    """``tables`` has one for each model, and ``stimuli`` has each row's place in those tables.

    ``certainty`` is a goal: the probability that the best model should have.
    """

    tables: tuple[CellTable, ...]
    outcomes: Outcomes
    stimuli: Ints
    certainty: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.certainty is not None:
            check_number("certainty", self.certainty, 0.5, 1)
            if len(self.tables) == 1:
                raise InputError("certainty is for telling models apart, and there is only one")

    @property
    def parameter_names(self) -> list[str]:
        return [*{p.name: None for t in self.tables for p in t.parameters if not p.is_fixed}]

    def outcome(self, row: int, response: Any) -> int | None:
        return self.outcomes.number(response, self.stimuli[row])

    def estimates(self, history: History) -> list[Estimate]:
        """Estimate every parameter of the most probable model."""
        beliefs, probabilities = self._beliefs(history)
        table, (weights, _) = self.tables[best := int(probabilities.argmax())], beliefs[best]
        return [*estimates_of(table.model, table.parameters, table.marginals(weights))]

    def probabilities(self, history: History) -> dict[str, float]:
        """Give each model's posterior probability, from equal prior ones."""
        pairs = zip(self.tables, self._beliefs(history)[1].tolist(), strict=True)
        return {table.model: probability for table, probability in pairs}

    def _goals(self, history: History) -> list[bool]:
        goals = super()._goals(history) or [False] * bool(self.precision)
        if self.certainty:
            goals.append(max(self.probabilities(history).values()) >= self.certainty)
        return goals

    def _scores(self, history: History, rng: np.random.Generator) -> Floats:
        beliefs, probabilities = self._beliefs(history)
        each = [
            predictions(table, *thinned(weights, _DRAWS, rng))
            for table, (weights, _) in zip(self.tables, beliefs, strict=True)
        ]
        predicted, about_parameters = map(np.array, zip(*each, strict=True))
        nats = information_about_model(predicted, probabilities)
        return np.asarray(nats + _WORTH_OF_PARAMETERS * probabilities @ about_parameters)[
            self.stimuli
        ]

    def _beliefs(self, history: History) -> tuple[list[Belief], Floats]:
        counts = Counter(
            (int(self.stimuli[row]), outcome)
            for row, response in history
            if (outcome := self.outcome(row, response)) is not None
        )
        beliefs = [belief(table, table.log_likelihood(counts)) for table in self.tables]
        return beliefs, softmax([each.log_evidence for each in beliefs])
