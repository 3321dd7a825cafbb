"""Was the first of two tones higher? (Adam 2018, chapter 5)"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fclusterdata

from forehear.contraction import Observer, Prior
from forehear.contraction.observer import LIMITS
from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice, check_integer, check_number

from .sheets import Sheet
from .task import Task

PRIORS = ("uniform", "gaussian", "empirical")
_SAME_RANGE_OCTAVES = 0.15


@dataclass(frozen=True, kw_only=True)
class Contraction(Task):
    """Response 1 is that the first tone was higher.

    Parameters
    ----------
    prior
        A fixed observer's: a `Prior`, or the "uniform", "gaussian" or "empirical" one of the tones.
        A simulated observer learns its prior unless this is given.
    accuracy
        Include only the listeners from the first of these percentages correct to below the second,
        whose accuracy is stable. Adam (2018) used (60, 90). By default, everyone is included.
    lags
        If over 1, also fit a curve for each of this many earlier trials.
    history
        Also test the last response and the last feedback as causes of bias.
    by_accuracy, compare
        Also fit each accuracy group apart; or each group of listeners in this column.
    bias_driven
        Also score the trials on which the bias opposes the tones, and outweighs them.
    """

    name = "contraction"
    parameters = tuple(LIMITS)

    prior: Prior | str | None = None
    accuracy: Sequence[float] | None = None
    lags: int = 1
    history: bool = False
    by_accuracy: bool = False
    compare: str | None = None
    bias_driven: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.prior, Prior | None):
            check_choice("prior", self.prior, PRIORS)
        check_integer("lags", self.lags, 1, 20)
        if self.accuracy is None:
            return
        if np.shape(self.accuracy) != (2,) or check_number("accuracy", self.accuracy[1], 0) <= 1:
            raise InputError("accuracy is two percentages, such as 60 and 90")
        check_number(
            "the upper accuracy",
            self.accuracy[1],
            check_number("accuracy", self.accuracy[0], 0, 100) + 1,
            101,
        )

    @property
    def columns(self) -> list[str]:
        return ["f1_hz", "f2_hz", "trial", "block", "distribution", *filter(None, [self.compare])]

    def stimulus_columns(self, sheet: Sheet) -> Sequence[str]:
        return ["f1_hz", "f2_hz"]

    def read(self, sheet: Sheet) -> pd.DataFrame:
        trials = pd.DataFrame(
            {f"x{n}": np.log2(sheet.within(f"f{n}_hz", 20, 20_000)) for n in (1, 2)}
        )
        return trials.assign(
            stimulus_key=trials.x1 - trials.x2,
            number=sheet.within("trial", -1e9, 1e9) if sheet.has("trial") else np.nan,
            block=sheet.name + "/" + sheet.text("block").to_numpy()
            if sheet.has("block")
            else sheet.name,
            distribution=sheet.text("distribution").to_numpy() if sheet.has("distribution") else "",
            group=sheet.text(self.compare).to_numpy() if self.compare else "",
        )

    def listener(
        self, trials: pd.DataFrame, saved: Mapping[str, Any], given: Mapping[str, Any]
    ) -> "Answering":
        observer = Observer.from_dict({**saved.get("model", {}), **given})
        return Answering(observer, self.prior)


@dataclass(frozen=True)
class Answering:
    """An observer at a table of trials. A ``prior`` replaces its own, for each distribution."""

    observer: Observer
    prior: Prior | str | None = None

    def probability(self, trials: pd.DataFrame) -> Floats:
        p = pd.Series(np.nan, trials.index)
        for _, own in in_order(trials).groupby("distribution"):
            observer = (
                replace(self.observer, prior=prior_for(own, self.prior))
                if self.prior
                else self.observer
            )
            p[own.index] = observer.probability(np.exp2(own.x1), np.exp2(own.x2), runs=own.run)
        return np.asarray(p)

    def to_dict(self) -> dict[str, Any]:
        return {"model": self.observer.to_dict()}


def prior_for(trials: pd.DataFrame, kind: Prior | str | None) -> Prior:
    return kind if isinstance(kind, Prior) else Prior.of(trials[["x1", "x2"]], kind or PRIORS[0])


def in_order(trials: pd.DataFrame) -> pd.DataFrame:
    """As they were heard, with their ``run`` and ``distribution``. History stays within a run.

    A run ends with its listener, file or block, and wherever the trials' numbers skip or restart.
    """
    keys = [pd.factorize(trials[name])[0] for name in ("listener", "block")]
    numbered = trials.assign(who=keys[0], part=keys[1], number=trials.number.fillna(trials.trial))
    repeats = numbered.duplicated(["who", "part", "number"]).groupby(keys).transform("any")
    ordered = numbered.assign(place=numbered.number.mask(repeats, numbered.trial)).sort_values(
        ["who", "part", "place"]
    )
    steps = ordered[["who", "part", "number"]].diff()
    run = ((steps.who != 0) | (steps.part != 0) | (steps.number != 1)).cumsum()
    return ordered.drop(columns=["who", "part", "place"]).assign(
        run=run, distribution=_distributions(ordered)
    )


def _distributions(trials: pd.DataFrame) -> "pd.Series[str]":
    """Unless a column names them, listeners whose tones span the same range share one."""
    if (trials.distribution != "").all():
        return trials.distribution
    spans = trials.groupby("listener").x1.agg(["min", "max"])
    clusters = np.ones(len(spans), np.int32)
    if len(spans) > 1:
        clusters = fclusterdata(spans, _SAME_RANGE_OCTAVES, "distance", "chebyshev")
    cluster = trials.listener.map(dict(zip(spans.index, clusters, strict=True)))
    low, high = (np.exp2(trials.x1.groupby(cluster).agg(end)) for end in ("min", "max"))
    return cluster.map(
        {n: f"{a:.0f}-{b:.0f} Hz" for n, a, b in zip(sorted({*cluster}), low, high, strict=True)}
    )
