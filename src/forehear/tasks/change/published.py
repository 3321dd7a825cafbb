"""The analyses of Skerritt-Davis (2020): d' by condition, and models compared by hinge loss."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from forehear import detection
from forehear.core.errors import listing
from forehear.fitting.folds import GROUP, people_in
from forehear.fitting.parameters import Adjustments

from ..findings import Fits, Fitted
from .models import ChangeModel

_log = logging.getLogger(__name__)
_MOST_CONDITIONS = 100  # beyond this, the column names single stimuli
_MEASURES = ["hit_rate", "false_alarm_rate", "d_prime"]


@dataclass(frozen=True, repr=False, kw_only=True)
class ChangeFits(Fits):
    """The results of a fit of change detection, which are the tables of `Fits` and three more.

    Attributes
    ----------
    sensitivity
        Each listener's d' in each condition that changes, against its matched ``controls``.
        ``model_d_prime`` is that of the held-out predictions.
    conditions
        The means of those over listeners, with a 95% interval from ``low`` to ``high``.
    hinge
        With the method "rates" or "hinge", each listener's hinge loss under each fitted model.
    scores
        With those methods, ``hinge_loss`` is the mean of that loss. ``hinge_t`` and ``hinge_p`` are
        from a paired t test against the model of least loss.
    """

    figures = (*Fits.figures, "conditions", "hinge")  # type: ignore[assignment]
    texts = (*Fits.texts, "controls")

    sensitivity: pd.DataFrame = field(default_factory=pd.DataFrame)
    conditions: pd.DataFrame = field(default_factory=pd.DataFrame)
    hinge: pd.DataFrame = field(default_factory=pd.DataFrame)

    def shown(self) -> list[pd.DataFrame | str]:
        return [*super().shown(), *self.shown_of_conditions()]

    def analyses(self) -> list[str]:
        d_prime = "In each condition with a change, d' was found against its matched controls."
        hinge = "The models' hinge losses were compared by paired t tests over listeners."
        is_tested = "hinge_p" in self.scores.dropna(axis=1, how="all")
        return [*super().analyses(), *[d_prime] * bool(len(self.conditions)), *[hinge] * is_tested]

    def shown_of_conditions(self) -> list[pd.DataFrame]:
        """List the table of conditions, unless its only row would repeat the overall d'."""
        return [self.conditions] * (len(self.conditions) > 1)


def change_fits(fitted: Fitted, fits: Fits) -> ChangeFits:
    """Add the published analyses to the usual tables."""
    tables: dict[str, Any] = _by_condition(fitted.trials.assign(p=fits.predictions.p))
    if fitted.method.name in ChangeModel.losses:
        hinge = _hinge_losses(fitted)
        scores = fits.scores.join(_compared(hinge, fitted.trials), on="model")
        tables |= {"hinge": hinge, "scores": scores}
    return ChangeFits(**vars(fits) | tables)


def _by_condition(trials: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Tabulate d' for each listener and condition, and its mean in each group of listeners."""
    if not {"signal", "condition"} <= {*trials}:
        return {}
    if trials.condition.nunique() > _MOST_CONDITIONS:
        return {}
    known = trials[trials.scored & trials.signal.notna()]
    groups, rows, unmatched = [GROUP] * (GROUP in trials), [], set()
    for (listener, *group), theirs in known.groupby(["listener", *groups], sort=False):
        for condition, changes, controls in _matched(theirs):
            # Moved by half a trial, the rate of a single trial is a half whatever its answer.
            if min(len(changes), len(controls)) > 1:
                labels = {"listener": listener, **dict(zip(["group"], group, strict=False))}
                rows.append(labels | {"condition": condition} | _scored(changes, controls))
            elif controls.empty and (theirs.signal == 0).any():
                unmatched.add(str(condition))
    if unmatched:
        _log.warning("no control matches %s, so there is no d' for it", listing(sorted(unmatched)))
    if not rows:
        return {}
    table = pd.DataFrame(rows)
    names = [*table.filter(["group", "condition"]).columns]
    means = [
        dict(zip(names, labels, strict=True)) | _over_listeners(part)
        for labels, part in table.groupby(names)
    ]
    return {"sensitivity": table.drop(columns="score"), "conditions": pd.DataFrame(means)}


def _matched(trials: pd.DataFrame) -> Iterator[tuple[Any, pd.DataFrame, pd.DataFrame]]:
    """Yield each condition, its changes, and the controls that open as they do.

    A condition that has controls among its trials is scored against those alone.
    """
    steady = trials[trials.signal == 0]
    for condition, changes in trials[trials.signal == 1].groupby("condition"):
        controls = steady[steady.opening.isin(changes.opening)] if "opening" in trials else steady
        is_within = controls.condition == condition
        yield condition, changes, controls[is_within] if is_within.any() else controls


def _scored(changes: pd.DataFrame, controls: pd.DataFrame) -> dict[str, Any]:
    def score(column: str) -> detection.Score:
        hits, false_alarms = changes[column].sum(), controls[column].sum()
        return detection.Score(
            hits, len(changes) - hits, false_alarms, len(controls) - false_alarms
        )

    both = pd.concat([changes, controls])
    observed = detection.score(both.signal, both.response)
    return {
        "controls": listing(sorted(map(str, controls.condition.unique()))),
        "change_trials": len(changes),
        "control_trials": len(controls),
        **{name: getattr(observed, name) for name in _MEASURES},
        "model_d_prime": score("p").d_prime,
        "score": observed,
    }


def _over_listeners(rows: pd.DataFrame) -> dict[str, Any]:
    """Average one condition. The interval is over listeners, or over the trials of a lone one."""
    is_lone = len(rows) == 1
    ends = (
        rows.score.iloc[0].interval(rng=0) if is_lone else detection.interval_of_mean(rows.d_prime)
    )
    means = {name: rows[name].mean() for name in _MEASURES}
    labels = {"controls": rows.controls.mode()[0], "listeners": len(rows)}
    return labels | means | ends._asdict() | {"model_d_prime": rows.model_d_prime.mean()}


def _hinge_losses(fitted: Fitted) -> pd.DataFrame:
    """Score each fitted listener on the responses that it was fitted to (section 4.2.5)."""
    rows = []
    for listener, trials in fitted.trials.groupby("listener", sort=False):
        for model in fitted.models:
            assert isinstance(model, ChangeModel)
            fixed = Adjustments(fix=fitted.fits[model.name, str(listener)].values)
            grid = replace(model, parameters=tuple(map(fixed, model.parameters))).grid(trials)
            loss = grid.loss("hinge", trials[trials.scored]).item()
            rows.append((listener, model.name, model.signal, loss))
    return pd.DataFrame(rows, columns=["listener", "model", "signal", "hinge_loss"])


def _compared(hinge: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """Test each model against the best that has its signal, as a loss is in the signal's unit."""
    from scipy.stats import ttest_rel  # here, as it is slow to import

    people = people_in(trials).groupby(trials.listener).first()
    rows = {}
    for _, alike in hinge.assign(person=hinge.listener.map(people)).groupby("signal"):
        losses = alike.pivot_table("hinge_loss", "person", "model")
        best = losses[losses.mean().idxmin()]
        for name, loss in losses.items():
            test = ttest_rel(loss, best) if np.ptp(loss - best) > 1e-9 else (np.nan, np.nan)
            rows[name] = (loss.mean(), *test)
    return pd.DataFrame.from_dict(rows, "index", columns=["hinge_loss", "hinge_t", "hinge_p"])
