"""The ideal observers, as models."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from forehear.contraction import Observer, Prior
from forehear.contraction.observer import Predictor
from forehear.core.arrays import Floats
from forehear.fitting.laplace import HELD_OUT
from forehear.fitting.model import Values
from forehear.fitting.optimizer import Differentiated
from forehear.fitting.parameters import parameters_of
from forehear.fitting.responses import Bernoulli, Response

from ..observers import ADAM_2018, ObserverModel
from .covariates import blind_to, in_order

PRIORS = ("uniform", "gaussian", "empirical")
MAPPED = "observer-fixed"  # the model whose likelihood can be mapped
_FIXED, _LEARNED = 2, 5  # how many of an `Observer`'s free settings each model has


def respond(
    observer: Observer,
    trials: pd.DataFrame,
    prior: Prior | str | None = None,
    values: Values | None = None,
) -> Response:
    """Predict trials that come in any order. A ``prior`` replaces the observer's own."""
    ordered = trials if "run" in trials else in_order(trials)
    predict = _predictor(observer, ordered, prior, ordered.get(HELD_OUT, True))
    p = predict(values or {}).summary()["p"]
    return Bernoulli(pd.Series(p, ordered.index).loc[trials.index])


def priors_of(trials: pd.DataFrame, prior: Prior | str | None) -> dict[Any, Prior | None]:
    """Give each distribution its prior, which a name makes from its tones."""
    return {
        name: Prior.of(tones[["x1", "x2"]], prior) if isinstance(prior, str) else prior
        for name, tones in trials.groupby("distribution")
    }


def _predictor(
    observer: Observer,
    trials: pd.DataFrame,
    prior: Prior | str | None,
    is_wanted: Any,
    *,
    rough: bool = False,
) -> Callable[[Values], Response]:
    """Prepare trials that are in their order. Those not wanted are heard, but predicted by a coin.

    A value may be given for each trial.
    """
    x1, x2, is_first = (
        trials.x1.to_numpy(),
        trials.x2.to_numpy(),
        (trials.run.diff() != 0).to_numpy(),
    )
    priors, parts = priors_of(trials, prior or observer.prior), []
    for name, rows in trials.groupby("distribution").indices.items():
        if len(wanted := np.flatnonzero(np.broadcast_to(is_wanted, len(trials))[rows])):
            tones = x1[rows], x2[rows], is_first[rows]
            predictor = Predictor(*tones, wanted, priors[name], rough=rough)
            parts.append((rows[wanted], predictor))

    def predict(values: Values) -> Response:
        p, gradient = np.full(len(trials), 0.5), defaultdict[str, Floats](lambda: np.zeros(len(p)))
        for rows, predictor in parts:
            at = vars(observer) | {k: x[rows] if np.ndim(x) else x for k, x in values.items()}
            p[rows], by_setting = predictor(at)
            for name in by_setting.keys() & values.keys():
                gradient[name][rows] = by_setting[name]
        return Differentiated(p, gradient)

    return predict


@dataclass(frozen=True, kw_only=True)
class IdealObserver(ObserverModel):
    """With a fixed ``prior``, or with None one that is learned."""

    observer: Observer
    respond: Callable[..., Response] = field(default=respond, repr=False)
    prior: Prior | str | None = None
    is_pooled: bool = True
    has_grid = False
    negligible_gain = 0.0

    def predict(self, trials: pd.DataFrame, values: Values) -> Response:
        return respond(self.observer, trials, self.prior, values)

    def predictor(self, trials: pd.DataFrame) -> Callable[[Values], Response]:
        return _predictor(
            self.observer, trials, self.prior, trials.scored, rough=self.prior is None
        )

    def blind_to(self, trials: pd.DataFrame, fold: int) -> pd.DataFrame:
        return blind_to(trials, fold)

    def saved(self, values: Values) -> dict[str, Any]:
        """Without a prior among the ``values``, a fixed one is that which the task was given."""
        return super().saved(
            {"prior": self.prior if isinstance(self.prior, Prior) else None, **values}
        )

    def alone(self) -> Self:
        return replace(super().alone(), is_pooled=False)


def observers(
    observer: Observer, prior: Prior | str | None, fixed: Collection[str]
) -> dict[str, IdealObserver]:
    """Make Adam's two models, which are fitted to each accuracy group, and our extended one."""
    noise, *others = parameters = parameters_of(observer, fixed)
    by_group = tuple(replace(p, by=("accuracy_group",)) for p in parameters)
    make = partial(IdealObserver, observer=replace(observer, prior=None), references=[ADAM_2018])
    fixed_prior = prior or observer.prior or PRIORS[0]
    shared = [replace(p, by=()) for p in others]
    ideal = "the ideal observer of Adam (2018) with"
    named = f" ({fixed_prior})" * isinstance(fixed_prior, str)
    models = (
        make(
            name=MAPPED,
            parameters=by_group[:_FIXED],
            starts=1,
            prior=fixed_prior,
            description=f"{ideal} a fixed prior over the tones{named}",
        ),
        make(
            name="observer-learned",
            parameters=by_group[:_LEARNED],
            starts=3,
            description=f"{ideal} a prior learned from earlier trials",
        ),
        make(
            name="observer-extended",
            parameters=(noise, *shared),
            starts=4,
            description="forehear's extension of the learning observer of Adam (2018), with a "
            "noise level for each listener",
        ),
    )
    return {model.name: model for model in models}
