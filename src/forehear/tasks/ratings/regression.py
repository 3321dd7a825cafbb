"""A rating or a reaction time, as a linear function of some predictors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import softmax

from forehear.core.errors import InputError
from forehear.core.listener import Listener
from forehear.core.methods import cited_by, departures
from forehear.core.prose import series
from forehear.fitting.choices import Ordinal
from forehear.fitting.magnitudes import Continuous, ReactionTime
from forehear.fitting.model import Model, Values
from forehear.fitting.parameters import Parameter
from forehear.fitting.responses import Response

_MOST_LEVELS = 11
_USUAL_LEVELS, _USUAL_TIMES_S = (1, 7), (0.2, 2.0)
_REGRESSIONS = {
    "levels": "an ordered probit regression",
    "number": "a normal regression, censored at the ends of the scale,",
    "time": "a log-normal regression",
}


@dataclass(frozen=True)
class Scale:
    """What the response is: "levels" of a rating, any "number" between two ends, or a "time"."""

    kind: str
    low: float
    high: float

    @classmethod
    def of(cls, answers: "pd.Series[float] | None", *, is_time: bool, ends: Any) -> "Scale":
        """Tell from the answers. A few whole numbers are levels, and the extremes are the ends."""
        usual = _USUAL_TIMES_S if is_time else _USUAL_LEVELS
        extremes = usual if answers is None else (answers.min(), answers.max())
        low, high = map(float, ends or extremes)
        if not low < high:
            raise InputError(f"every response is {low:g}, so there is nothing to fit")
        if answers is not None and not answers.dropna().between(low, high).all():
            raise InputError(f"some responses lie outside the ends, {low:g} and {high:g}")
        if is_time and low <= 0:
            raise InputError("a reaction time must be above 0; leave such trials out with --where")
        if is_time:
            return cls("time", low, high)
        given = np.append([low, high], [] if answers is None else answers.dropna())
        is_few = high - low < _MOST_LEVELS and not (given % 1).any()
        return cls("levels" if is_few else "number", low, high)

    @property
    def span(self) -> tuple[float, float]:
        """The ends, on the scale where the predictors add up."""
        if self.kind == "time":
            return np.log(self.low), np.log(self.high)
        return self.low, self.high


@dataclass(frozen=True, kw_only=True)
class Regression(Model):
    """Each predictor has a slope, and counts from its centre.

    ``expectations`` holds a listener's predictors for each stimulus, and the covariates are columns
    of the trials. ``record`` says how all of them were made.
    """

    has_grid = False
    key: ClassVar[str] = "timed_key"

    scale: Scale
    centres: Mapping[str, float]
    expectations: pd.DataFrame = field(repr=False)
    record: Mapping[str, Any]
    version: str | None
    starts: int = 1
    listener: Listener | None = field(default=None, repr=False, compare=False)

    @property
    def description(self) -> str:
        text = f"{_REGRESSIONS[self.scale.kind]} on {series(self.centres)}, with lapses"
        if self.listener is None:
            return text
        heard = series(name for name in ("surprisal", "entropy") if name in self.centres)
        what = self.listener.description.rstrip(".") or f"the listener {self.listener.kind}"
        return (
            f"{text}. The last tone's {heard} (in bits) came from {what}. It heard "
            f"{series(self.record['features'])}, and its own settings were not fitted"
        )

    @property
    def references(self) -> Sequence[str]:
        return cited_by(self.listener) if self.listener else ()

    def stated_settings(self) -> Mapping[str, Any]:
        return departures(self.listener) if self.listener else {}

    def all_predictors(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Give the listener's predictors, the covariates, and 1 or 0 for each label of a text."""
        heard = self.expectations.loc[trials.timed_key].set_axis(trials.index)
        labels = trials.filter(regex="^category ").items()
        dummies = [pd.get_dummies(x, str(name), dtype=float).iloc[:, ::-1] for name, x in labels]
        table = pd.concat([heard, trials.filter(regex="^covariate "), *dummies], axis=1)
        return table.rename(columns=lambda name: name.rpartition(" ")[2])

    def predictors(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Give those that have a slope."""
        return self.all_predictors(trials).reindex(columns=list(self.centres), fill_value=0.0)

    def predict(self, trials: pd.DataFrame, values: Values) -> Response:
        return self.predictor(trials)(values)

    def predictor(self, trials: pd.DataFrame) -> Callable[[Values], Response]:
        columns = self.predictors(trials).items()
        centred = {name: x.to_numpy() - self.centres[str(name)] for name, x in columns}

        def predict(values: Values) -> Response:
            effects = sum(values[str(name)] * x for name, x in centred.items())
            return _response(self.scale, effects + np.zeros(len(trials)), values)

        return predict

    def saved(self, values: Values) -> dict[str, Any]:
        fitted = {"centres": dict(self.centres), "values": dict(values)}
        return {**self.record, "response": vars(self.scale), **fitted}

    def cache_key(self) -> str | None:
        return self.version and repr(self)


def parameters_for(scale: Scale, sds: Mapping[str, float]) -> tuple[Parameter, ...]:
    """Size each range by the responses' span, and a slope's also by its predictor's SD."""
    low, high = scale.span
    width = float(high - low)
    typical = low + 0.35 * width, low + 0.65 * width
    middle = Parameter("mean", low - width, high + width, typical=typical)
    if scale.kind == "time":
        low_s, high_s, *typical_s = np.exp([middle.low, middle.high, *typical]).tolist()
        middle = Parameter("median_s", low_s, high_s, scale="log", typical=(*typical_s,), unit="s")
    slopes = [
        Parameter(name, -2 * width / sd, 2 * width / sd, typical=(-width / 5 / sd, width / 5 / sd))
        for name, sd in sds.items()
    ]
    noise = Parameter("sd", width / 300, 3 * width, scale="log", typical=(width / 10, width / 4))
    lapse = Parameter("lapse", 1e-4, 0.5, scale="logit", typical=(0.005, 0.05), limits=(0, 1))
    lapse = replace(lapse, normal=(-4.5, 1.2))  # about 1%, since responses seldom bound it below
    # A level's width is relative to the second's. The two outermost are open.
    widths = [
        Parameter(f"width_of_{level}", 0.02, 50, scale="log", typical=(0.7, 1.4), normal=(0, 1))
        for level in _inner_levels(scale)[1:]
    ]
    return middle, *slopes, noise, *widths, lapse


def _inner_levels(scale: Scale) -> Sequence[int]:
    return range(int(scale.low) + 1, int(scale.high)) if scale.kind == "levels" else ()


def _response(scale: Scale, effects: Any, values: Values) -> Response:
    if scale.kind == "time":
        median_s = values["median_s"] * np.exp(effects)
        return ReactionTime(median_s, values["sd"], lapse=values["lapse"], longest_s=scale.high)
    mean = values["mean"] + effects
    if scale.kind == "number":
        return Continuous(mean, values["sd"], ends=(scale.low, scale.high), lapse=values["lapse"])
    # The first and last cuts stay halfway between their levels, so slopes are in levels.
    cuts: list[Any] = [scale.low + 0.5]
    if inner := _inner_levels(scale):
        widths = np.broadcast_arrays(*(values.get(f"width_of_{level}", 1.0) for level in inner))
        cuts += list(cuts[0] + len(inner) * softmax(np.log(widths), axis=0).cumsum(axis=0))
    levels = range(int(scale.low), int(scale.high) + 1)
    return Ordinal(mean, values["sd"], cuts=cuts, levels=levels, lapse=values["lapse"])
