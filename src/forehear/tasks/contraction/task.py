"""Was the first of two tones higher? (Adam 2018, chapter 5)"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import bdtr

from forehear.contraction import HierarchicalObserver, Observer, Prior
from forehear.core.errors import InputError, check_number, listing
from forehear.core.settings import About
from forehear.fitting.model import Model
from forehear.fitting.parameters import Adjustments
from forehear.fitting.responses import Response

from ..findings import Fitted
from ..observers import ADAM_2018, ObserverTask
from ..tables import TrialTable
from .covariates import inclusion, with_history
from .findings import Contractions
from .hierarchical import HierarchicalModel, hierarchical_model
from .observers import MAPPED, PRIORS, observers, respond

logger = logging.getLogger("forehear")

_USUAL_REGRESSIONS = ("no-bias", "linear", "additive", "additive-rich")
_RICH_LAGS = 3
_FEWEST_TRIALS = 50
_SWAPPED_P = 1e-4


def _for_fit(meaning: str, *limits: float, unit: str = "") -> About:
    return About(meaning, *limits, unit=unit, verbs=("fit",))  # type: ignore[arg-type]


@dataclass(frozen=True, kw_only=True)
class Contraction(ObserverTask):
    """Was the first of two tones higher? Response 1 is yes."""

    name = "contraction"
    observer = Observer
    methods: ClassVar[tuple[str, ...]] = ()
    has_conditions = False
    result = Contractions
    references = (ADAM_2018,)

    prior: Annotated[
        Prior | str | None,
        About("A fixed prior, from the tones; else a simulated one learns.", choices=PRIORS),
    ] = None
    accuracy: Annotated[
        tuple[float, float] | None,
        _for_fit("Include only these percentages correct, if stable.", unit="from below"),
    ] = None
    lags: Annotated[int, _for_fit("Fit a curve for this many earlier trials.", 1, 20)] = 1
    history: Annotated[bool, _for_fit("Test the last response and feedback too.")] = False
    pooling: Annotated[
        str,
        About(
            "How far listeners share the weights of --history.",
            choices=("partial", "none", "complete"),
            verbs=("fit",),
        ),
    ] = "partial"
    surface: Annotated[bool, _for_fit("Fit the bias as one surface over both its inputs.")] = False
    maps: Annotated[bool, _for_fit("Map the likelihood of the fixed observer's noise.")] = False
    by_accuracy: Annotated[bool, _for_fit("Fit curves for each accuracy group.")] = False
    bias_driven: Annotated[bool, _for_fit("Score the trials where bias overrules the tones.")] = (
        False
    )

    def __post_init__(self) -> None:
        if self.accuracy is not None:
            if (
                np.shape(self.accuracy) != (2,)
                or check_number("accuracy", self.accuracy[1], 0) <= 1
            ):
                raise InputError("accuracy is two percentages, such as 60 and 90")
            lower = check_number("accuracy", self.accuracy[0], 0, 100)
            check_number("the upper accuracy", self.accuracy[1], lower + 1, 101)
        super().__post_init__()
        if self.pooling != Contraction.pooling and not self.history:
            raise InputError("pooling is of the last response and feedback, so give --history too")

    @property
    def description(self) -> str:
        text = (
            "Listeners judged which of two tones was higher, and the bias from earlier tones was "
            "analysed as by Adam (2018)."
        )
        if self.accuracy is None:
            return text
        return text + (
            " Listeners were included if their accuracy was stable, and from {:g}% to below {:g}%."
        ).format(*self.accuracy)

    @property
    def columns(self) -> list[str]:
        return ["f1_hz", "f2_hz", "trial", "block", "distribution"]

    def stimulus_columns(self, table: TrialTable) -> Sequence[str]:
        return ["f1_hz", "f2_hz"]

    def read(self, table: TrialTable) -> pd.DataFrame:
        trials = pd.DataFrame(
            {f"x{n}": np.log2(table.within(f"f{n}_hz", 20, 20_000)) for n in (1, 2)}
        )
        return trials.assign(
            stimulus_key=trials.x1 - trials.x2,
            number=table.within("trial", -1e9, 1e9) if table.has("trial") else np.nan,
            block=table.name + "/" + table.text("block").to_numpy()
            if table.has("block")
            else table.name,
            distribution=table.text("distribution").to_numpy() if table.has("distribution") else "",
        )

    def respond(self, observer: Observer, trials: pd.DataFrame) -> Response:
        return respond(observer, trials, self.prior)

    def prepared(self, trials: pd.DataFrame) -> pd.DataFrame:
        everyone = with_history(trials, max(self.lags, _RICH_LAGS))
        listeners = inclusion(everyone, self.accuracy)
        included = everyone.merge(listeners[["listener"]][listeners.excluded == ""])
        self._check_responses(listeners, everyone, included.scored.sum())
        return included

    def numbers(self, trials: pd.DataFrame) -> "pd.Series[Any]":
        return trials.number

    def models(self, trials: pd.DataFrame) -> Mapping[str, Model]:
        from .regressions import BIASES, Regression  # here, as scikit-learn is slow to import

        regressions = {name: Regression(name=name) for name in BIASES}
        return regressions | self._observers(trials)

    def usual(self, trials: pd.DataFrame, verb: str) -> list[Model]:
        ideal = [*self._observers(trials).values()]
        if verb != "fit":
            return [*ideal[:2]]
        return [*(self.models(trials)[name] for name in _USUAL_REGRESSIONS), *ideal]

    def chosen(
        self, trials: pd.DataFrame, given: Sequence[Any], adjustments: Adjustments, verb: str
    ) -> list[Model]:
        if adjustments.grid:
            raise InputError("this task is not fitted on a grid, so it takes no grid")
        given = [*(given or [""]), *[MAPPED] * self.maps]
        if self.history:
            from .regressions import POOLINGS

            given = [*given, *POOLINGS[self.pooling]]
        models = super().chosen(trials, given, adjustments, verb)
        if verb != "fit":
            if not all(model.parameters for model in models):
                raise InputError("only observers can be simulated, and so recovered")
            return models

        from .regressions import BIASES, inputs_of, is_testable

        inputs = inputs_of([term for model in models for term in BIASES.get(model.name, ())])
        if "last_response" in inputs and trials.fold.nunique() < 3:
            raise InputError(
                "with two folds, the response before every fitted trial is held out, so its "
                "weight cannot be learned; give --folds 3 or more"
            )
        if not (kept := [model for model in models if is_testable(model, trials[trials.scored])]):
            raise InputError(
                f"this design cannot identify any term of {listing(m.name for m in models)}"
            )
        return kept

    def report(self, fitted: Fitted) -> Contractions:
        from .analysis import analyse

        return analyse(self, fitted)

    def simulated(self, trials: pd.DataFrame, saved: Mapping[str, Any]) -> Response:
        if saved.get("kind") != HierarchicalObserver.kind:
            return super().simulated(trials, saved)
        observer = HierarchicalObserver.from_dict({**saved["model"], **self.settings})
        return HierarchicalModel(name=observer.kind, observer=observer).predict(trials, {})

    def _observers(self, trials: pd.DataFrame) -> dict[str, Model]:
        hierarchical = hierarchical_model(trials, self.settings)
        ideal = observers(self.observer_for(trials), self.prior, self.settings)
        return {**ideal, hierarchical.name: hierarchical}

    def _check_responses(
        self, listeners: pd.DataFrame, everyone: pd.DataFrame, scored: int
    ) -> None:
        """Refuse too few responses, or ones so often wrong that their codes must be swapped."""
        if _is_swapped(everyone.correct) and (self.accuracy is None or scored < _FEWEST_TRIALS):
            raise InputError(
                f"only {everyone.correct.mean():.0%} of the responses are right; are --yes and "
                "--no swapped? Response 1 is that the first tone was higher. To go on, give "
                "--accuracy 0 101"
            )
        if scored < _FEWEST_TRIALS:
            counts = listeners.excluded.replace("", "included").value_counts().items()
            tally = listing(f"{why}: {count}" for why, count in counts)
            bounds = f", and their listeners be within --accuracy ({tally})"
            raise InputError(
                f"{scored} trials can be scored, of {_FEWEST_TRIALS} needed. They must have a "
                f"response and follow the trial before{bounds * (self.accuracy is not None)}"
            )
        correct = everyone.groupby("listener").correct
        included = listeners.listener[listeners.excluded == ""]
        if swapped := [name for name in included if _is_swapped(correct.get_group(name))]:
            logger.warning(
                "far below chance, so perhaps with their keys swapped: %s", listing(swapped)
            )


def _is_swapped(correct: "pd.Series[float]") -> bool:
    right, judged = int(correct.sum()), int(correct.count())
    return judged > 0 and bool(bdtr(right, judged, 0.5) < _SWAPPED_P)
