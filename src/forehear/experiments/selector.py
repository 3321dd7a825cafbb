"""A stored rule at work: the next trial of a run, and what its answers show so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from forehear.core.errors import InputError
from forehear.fitting.adaptive.informative import MostInformative
from forehear.fitting.adaptive.rules import History, Rule
from forehear.fitting.adaptive.staircase import UpDown
from forehear.fitting.adaptive.storing import load_rule
from forehear.io.digests import file_digest

from .course import Answered
from .description import RULE, Chosen


@dataclass(frozen=True)
class Selector:
    """It keeps nothing about any run, so the server's threads share one."""

    rule: Rule
    chosen: Chosen

    @classmethod
    def read(cls, folder: Path, chosen: Chosen) -> Self:
        if file_digest(path := folder / RULE) != chosen.digest:
            raise InputError(
                f"{path} is missing, or is not this experiment's; copy it here, or run the same "
                "`forehear experiment` again"
            )
        return cls(load_rule(path), chosen)

    def upcoming(self, trials: Sequence[Answered], seed: int) -> list[int]:
        """List the number of the trial that follows these of the test, or none if it is over."""
        row = self.rule.next(self._history(trials), seed)
        return [] if row is None else [row + 1]

    def reversals(self, trials: Sequence[Answered]) -> list[int] | None:
        """List the places, from 0, at which a staircase turned. Any other rule has none."""
        rule = self.rule
        return rule.track(self._history(trials)).reversals if isinstance(rule, UpDown) else None

    def scores(self, trials: Sequence[Answered]) -> dict[str, Any]:
        """Give the estimates that the rule has after these trials."""
        rule, history = self.rule, self._history(trials)
        row: dict[str, Any] = {"trials": len(trials)}
        if rule.has_goal:
            row["reached_goal"] = int(rule.has_reached_goal(history))
        if (reversals := self.reversals(trials)) is not None:
            row["reversals"] = len(reversals)
        if isinstance(rule, MostInformative) and len(rule.tables) > 1:
            best = max(rule.probabilities(history).items(), key=lambda pair: pair[1])
            row["model"], row["probability"] = best
        estimates = rule.estimates(history)
        for each in estimates:
            name, sd = each.parameter, "log_sd" if each.in_logs else "sd"
            row |= {name: each.estimate, f"{name}_{sd}": each.sd}
            row |= {f"{name}_low": each.low, f"{name}_high": each.high}
        return row | {"at_bound": " ".join(each.parameter for each in estimates if each.at_bound)}

    def _history(self, trials: Sequence[Answered]) -> History:
        return [(each.trial["trial"] - 1, self._response(each)) for each in trials]

    def _response(self, answered: Answered) -> Any:
        question, given = answered.phase.question, (answered.trial, answered.answer)
        if self.chosen.follow == "correct":
            return question.is_right(*given)
        return question.rows(*given)[0]["response"]
