"""Fitting the ideal observers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from forehear.contraction import Observer, Prior
from forehear.contraction.observer import LIMITS, probability
from forehear.core.arrays import Floats
from forehear.fitting import Parameter
from forehear.fitting.scoring import Peak, Search
from forehear.tasks.contraction import prior_for

from .covariates import blind_to


def _parameter(
    name: str, scale: str, span: tuple[float, float], typical: tuple[float, float]
) -> Parameter:
    return Parameter(name, *span, cells=2, scale=scale, typical=typical, limits=LIMITS[name])


_FIXED = (
    _parameter("noise", "log", (0.005, 2), (0.04, 0.2)),
    _parameter("ratio", "logit", (0.01, 0.99), (0.2, 0.8)),
)
_LEARNED = (
    *_FIXED,
    _parameter("width", "log", (0.08, 5), (0.15, 0.6)),
    _parameter("eta", "log", (0.1, 100), (0.5, 4)),
    _parameter("persistence", "logit", (1e-5, 0.99), (0.0003, 0.03)),
)
_EXTENDED = (
    *_LEARNED,
    _parameter("recent_width", "log", (0.02, 5), (0.15, 0.6)),
    _parameter("floor", "log", (1e-4, 100), (0.03, 1)),
    _parameter("kappa", "log", (0.2, 50), (1, 8)),
    _parameter("gamma", "linear", (-1, 4), (0.5, 2)),
    _parameter("offset", "linear", (-1, 1), (-0.1, 0.1)),
    _parameter("lapse", "logit", (1e-4, 0.5), (0.01, 0.1)),
)


@dataclass(frozen=True)
class ObserverModel:
    """The parameters in ``own`` have a value for each ``unit`` (a column); the rest are shared."""

    name: str
    parameters: tuple[Parameter, ...]
    unit: str
    own: tuple[str, ...]
    starts: int

    @property
    def learns(self) -> bool:
        return len(self.parameters) > len(_FIXED)

    def for_each(self, unit: str) -> "ObserverModel":
        return replace(self, unit=unit, own=tuple(p.name for p in self.parameters))


OBSERVERS = {
    model.name: model
    for model in (
        ObserverModel("observer-fixed", _FIXED, "", (), 1).for_each("accuracy_group"),
        ObserverModel("observer-learned", _LEARNED, "", (), 3).for_each("accuracy_group"),
        ObserverModel("observer-extended", _EXTENDED, "listener", ("noise",), 4),
    )
}


@dataclass(frozen=True)
class ObserverFit:
    """All of ``trials`` are heard, in order. Those that are ``scored`` count toward the fit."""

    model: ObserverModel
    trials: pd.DataFrame
    prior: Prior | str | None

    def start(self, number: int) -> Peak:
        return self.search.climb(
            self.search.starts(self.model.starts)[number], self.trials.scored.to_numpy()
        )

    def held_out(self, fold: int) -> Floats:
        """Predict a fold's scored trials, by a fresh fit that never sees their responses.

        It takes only the first start. If that finds a lower peak, the score errs on the low side.
        """
        blind = replace(self, trials=blind_to(self.trials, fold))
        return blind.probability(blind.start(0))[self.trials.scored & (self.trials.fold == fold)]

    def probability(self, peak: Peak) -> Floats:
        return self._predict(self.search.values(peak.position), rough=False)

    def observers(self, peak: Peak) -> dict[str, Observer]:
        """By listener."""
        values, firsts = self.search.values(peak.position), self.trials.drop_duplicates("listener")
        return {
            firsts.listener[row]: Observer(
                prior=self._priors.get(firsts.distribution[row]),
                **{name: float(each[row]) for name, each in values.items()},
            )
            for row in firsts.index
        }

    @cached_property
    def search(self) -> Search:
        units = dict.fromkeys(self.model.own, self.trials[self.model.unit])
        return Search(
            self._predict, self.model.parameters, units, (self.trials.response == 1).to_numpy()
        )

    @cached_property
    def _priors(self) -> dict[Any, Prior]:
        if self.model.learns:
            return {}
        return {
            name: prior_for(own, self.prior) for name, own in self.trials.groupby("distribution")
        }

    @cached_property
    def _arrays(self) -> tuple[Any, ...]:
        return (
            self.trials.x1.to_numpy(),
            self.trials.x2.to_numpy(),
            (self.trials.run.diff() != 0).to_numpy(),
        )

    def _predict(self, values: Mapping[str, Floats], *, rough: bool = True) -> Floats:
        usual, (x1, x2, is_first) = Observer().to_dict(), self._arrays
        if self.model.learns:
            return probability(x1, x2, is_first, {**usual, **values}, None, rough=rough)
        p = np.empty(len(x1))
        for name, rows in self.trials.groupby("distribution").indices.items():
            own = usual | {key: each[rows] for key, each in values.items()}
            p[rows] = probability(x1[rows], x2[rows], is_first[rows], own, self._priors[name])
        return p
