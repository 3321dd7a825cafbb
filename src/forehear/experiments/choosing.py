"""The options of a test whose trials are chosen, and the rule that they make of its pool."""

import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, check_choice, concerning
from forehear.core.kinds import TASKS
from forehear.core.settings import About, Settings
from forehear.fitting.adaptive.beliefs import predictions, thinned
from forehear.fitting.adaptive.informative import MostInformative
from forehear.fitting.adaptive.rules import TRIALS_FOR_A_GOAL, USUAL_TRIALS, Rule
from forehear.workflows.adaptive import Adaptive
from forehear.workflows.staircase import Staircase

from .description import Chosen, Phase
from .procedures import Procedure
from .questions import Buttons, Matches, Question, Scale, Slider, Speeded

logger = logging.getLogger("forehear")

_RIGHT_ANSWERS = "right_answer", "right_choice"
_LEAST_LEANING = 0.02  # toward the right answer, in the probability that a prior predicts
_SMALL_POOL = "%d trials from a pool of %d leave little choice, as none comes twice; use more"


@dataclass(frozen=True, kw_only=True)
class Choosing(Settings, ABC):
    """What the two ways of choosing trials have in common."""

    name: ClassVar[str]

    n_trials: Annotated[
        int | None, About("The length of the test (50; or at most 500, if it may end sooner).", 1)
    ] = None
    precision: Annotated[
        Mapping[str, Any], About("End sooner, once an estimate has this SD.", unit="name=sd")
    ] = field(default_factory=dict)
    follow: Annotated[
        str | None,
        About(
            "What counts as 1. A staircase, and a function with --guess, follow correct if there "
            "are right answers.",
            choices=("response", "correct"),
        ),
    ] = None
    reuse: Annotated[
        bool | None, About("Whether a trial may come again (yes, unless it is a melody).")
    ] = None
    balance: Annotated[bool, About("Keep the right answers about equally common.")] = True

    def rule_for(
        self, procedure: Procedure, test: Phase, pool: pd.DataFrame, options: Mapping[str, Any]
    ) -> tuple[Rule, Chosen]:
        """Make the rule, from a row for each of the test's trials and any further ``options``."""
        if not test.shuffled or test.block_sizes or test.together > 1:
            remedy = "; give --column order= block= to ignore those" * (procedure.name == "custom")
            raise InputError(
                f"--{self.name} chooses the order, and these trials have a fixed order or fixed "
                f"blocks{remedy}"
            )
        if taken := {"chosen_by", "reversal"} & {*pool}:
            raise InputError(f"responses writes a column {min(taken)}; rename yours")
        answers = next((c for c in _RIGHT_ANSWERS if c in pool and pool[c].notna().any()), None)
        answers = "change" if isinstance(test.question, Speeded) else answers
        is_marked = bool(answers) or isinstance(test.question, Matches | Slider)
        if self.follow == "correct" and not is_marked:
            raise InputError("these trials have no right answers, so follow must be response")
        shared: dict[str, Any] = {"n_trials": self.n_trials, "precision": self.precision}
        shared["balance"] = (
            self.balance and not isinstance(test.question, Scale) and (answers or True)
        )
        shared |= {} if self.reuse is None else {"reuse": self.reuse}
        with concerning("choosing among the test's trials"):  # which is what a row's number counts
            rule, seeks_right = self._rule(procedure, test.question, pool, {**options, **shared})
        follow = self.follow or ("correct" if seeks_right and is_marked else "response")
        _check_responses(rule, test.question, follow)
        if follow == "response" and not self.follow:
            _check_direction(rule, test)
        if rule.has_reached_goal([]):
            raise InputError("the prior alone has this precision, so no trial would be run")
        usual = TRIALS_FOR_A_GOAL if rule.has_goal else USUAL_TRIALS
        count = self.n_trials or min(usual, rule.candidates.most_trials)
        if not (rule.candidates.reuse or rule.has_goal) and 2 * count > len(pool):
            logger.warning(_SMALL_POOL, count, len(pool))
        chosen = {"by": self.name, "follow": follow, "n_trials": count, "has_goal": rule.has_goal}
        return replace(rule, n_trials=count), Chosen.model_validate(chosen)

    def recorded(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Give the options for experiment.json, in which a user's own model has only its name."""

        def plain(value: Any) -> Any:
            named = getattr(value, "name", type(value).__name__)
            return value.tolist() if hasattr(value, "tolist") else named

        text = json.dumps({**vars(self), **options}, default=plain)
        return {self.name: json.loads(text, parse_constant=str)}

    @abstractmethod
    def _rule(
        self, procedure: Procedure, question: Question, pool: pd.DataFrame, options: dict[str, Any]
    ) -> tuple[Rule, bool]:
        """Make the rule, and say whether it is one that follows right answers, if there are any."""


@dataclass(frozen=True, kw_only=True)
class ByInformation(Choosing):
    """The options of ``--adaptive``. Any others are those of the model's task."""

    name = "adaptive"

    model: Annotated[
        str | Any, About("The task of fit whose model chooses, such as psychometric.", unit="task")
    ] = None
    certainty: Annotated[
        float | None, About("End sooner, once one of several models is this probable.", unit="P")
    ] = None
    cells: Annotated[int | None, About("Of a model's grid, to choose by (up to 32768).")] = None

    def _rule(
        self, procedure: Procedure, question: Question, pool: pd.DataFrame, options: dict[str, Any]
    ) -> tuple[Rule, bool]:
        if (task := procedure.model if self.model is None else self.model) is None:
            raise InputError(f"{procedure.name} has no model to choose trials; use --staircase")
        usual = procedure.model_options(pool) if task == procedure.model else {}
        if (
            isinstance(task, str)
            and "ends" in TASKS[task].setting_names()
            and isinstance(question, Scale | Slider)
        ):
            usual["ends"] = question.ends
        options = usual | options
        session = Adaptive(task, pool, certainty=self.certainty, cells=self.cells, **options)
        return session.rule, options.get("guess", getattr(task, "guess", None)) is not None


@dataclass(frozen=True, kw_only=True)
class ByStaircase(Choosing):
    """The options of ``--staircase``, which names the ``column`` of levels."""

    name = "staircase"

    down: Annotated[int, About("Right answers in a row that make the task harder.")] = 2
    up: Annotated[int, About("Wrong answers in a row that make it easier.")] = 1
    start: Annotated[float | None, About("The first level (the easiest).")] = None
    steps: Annotated[
        Sequence[float], About("Their sizes, each for two reversals (4 2 1 levels of the pool).")
    ] = ()
    scale: Annotated[str, About("With log, steps are factors.", choices=("linear", "log"))] = (
        "linear"
    )
    falling: Annotated[bool, About("The task gets harder as the level grows.")] = False
    reversals: Annotated[int | None, About("End sooner, after so many reversals.")] = None

    def _rule(
        self, procedure: Procedure, question: Question, pool: pd.DataFrame, options: dict[str, Any]
    ) -> tuple[Rule, bool]:
        steps = {k: v for k, v in vars(self).items() if k not in Choosing.setting_names()}
        options = {"reuse": not procedure.is_memorable, **options}
        return Staircase(pool, **steps, **options).rule, True


def chosen_by(
    adaptive: bool, staircase: str | None, settings: Mapping[str, Any], known: Sequence[str]
) -> tuple[Choosing | None, dict[str, Any]]:
    """Sort the settings that are not the ``known`` ones into a way of choosing, and its options."""
    if not isinstance(adaptive, bool) or not isinstance(staircase, str | None):
        raise InputError("adaptive is True or False, and staircase is the name of a column")
    if adaptive and staircase is not None:
        raise InputError("trials are chosen by --adaptive or by --staircase; give only one")
    if adaptive:
        options = dict(settings)
        ours = {name: options.pop(name) for name in settings if name in ByInformation.declared()}
        return ByInformation(**ours), options
    for name in settings:
        if name in ByStaircase.declared() and staircase is None:
            raise InputError(f"{name} is for chosen trials; give --adaptive or --staircase")
        check_choice("each setting", name, [*known, *(ByStaircase.declared() if staircase else ())])
    return (None, {}) if staircase is None else (ByStaircase(**settings), {"column": staircase})


def _check_responses(rule: Rule, question: Question, follow: str) -> None:
    """Refuse now any answer that the rule would refuse while someone is taking part."""
    possible: Sequence[Any] = (0, 1)
    if follow == "response" and isinstance(question, Buttons):
        possible = question.responses
    elif follow == "response" and isinstance(question, Scale | Slider):
        possible = (*question.ends, sum(question.ends) / 2)
    is_continuous = isinstance(rule, MostInformative) and rule.outcomes.edges is not None
    if is_continuous and len(possible) == 2:
        raise InputError("this model predicts a number, so it needs a slider or a rating")
    try:
        for response in possible:
            rule.outcome(0, response)
    except InputError:
        raise InputError(
            f"trials cannot be chosen by the response {response!r}; make responses 1 or 0 with "
            "--yes, follow right answers with --follow correct, or choose another --model"
        ) from None


def _check_direction(rule: Rule, test: Phase) -> None:
    """Refuse a model under which people would not tend to be right, as it would choose badly."""
    if not isinstance(rule, MostInformative) or not isinstance(question := test.question, Buttons):
        return
    responses = dict(zip(question.choices, question.responses, strict=True))
    right = np.array([responses.get(trial.get("right_answer", "")) for trial in test.trials])
    if {*question.responses} != {0, 1} or not {0, 1} <= {*right}:
        return
    table = rule.tables[0]
    predicted, _ = predictions(table, *thinned(table.prior, 400, np.random.default_rng(0)))
    p = predicted[rule.stimuli, rule.outcome(0, 1)]
    if p[right == 1].mean() - p[right == 0].mean() < _LEAST_LEANING:
        yes = question.choices[question.responses.index(1)]
        raise InputError(
            f"response 1 is {yes!r}, and the model does not expect that more often where it is "
            "right; name the other button with --yes, give --guess to follow right answers, or "
            "insist with --follow response"
        )
