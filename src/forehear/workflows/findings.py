"""The tables that a fit reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from forehear import detection
from forehear.core.errors import listing
from forehear.core.evidence import is_reliable
from forehear.fitting import BASELINE, Fit, Method, Model, baseline, log_likelihoods, scores

from .session import Session

_SHOWN = ["condition", "signal", "response", "rt_s", "ioi_s", "fold"]
FEWEST_PAIRS = 10  # for a correlation
NOTHING_FOUND = (
    "No model beats the baseline, which predicts each listener's usual rate of response\n"
    "without hearing the stimuli. So the estimates mean little, and are not shown."
)


@dataclass(frozen=True)
class Fits:
    """What `forehear.fit` found. A table that does not apply is empty.

    Attributes
    ----------
    listeners
        A row for each listener, under the model that best predicts their held-out responses.
        ``beats_baseline`` says whether the fit predicts them better than their own rate does.
    fits
        The estimates for every listener and model.
    scores
        A row for each model and for the baseline, the best first.
    predictions
        A row for each trial, with its held-out probability of response 1 under each model. ``p`` is
        that of the model which the listener's other folds support best.
    relations
        How each parameter of the best model goes with d' across listeners. It needs ten listeners,
        and a model that beats the baseline.
    reaction_times
        Each listener's, beside the moments at which their model hears the change.
    maps
        The log-likelihood over two parameters.
    priors
        Each model's parameters, with their ranges, priors and grids.
    saved
        Each listener by name, as `simulate` and `expect` take it for ``model``.
    """

    listeners: pd.DataFrame
    fits: pd.DataFrame
    scores: pd.DataFrame
    predictions: pd.DataFrame
    relations: pd.DataFrame
    reaction_times: pd.DataFrame
    maps: pd.DataFrame
    priors: pd.DataFrame
    saved: dict[str, dict[str, Any]]

    def shown(self) -> list[pd.DataFrame | str]:
        """The sentences and tables worth printing, in order."""
        if not self.scores.beats_baseline.any():
            return [NOTHING_FOUND, self.scores]
        free = self.priors.parameter[self.priors.prior != "fixed"].unique()
        names = ["listener", "model", *free, "d_prime", "at_bound"]
        weak = listing(self.listeners.listener[~self.listeners.beats_baseline])
        return [
            weak and f"These listeners' own fits do not reliably beat the baseline: {weak}.",
            self.listeners.filter(names),
            self.scores,
            self.relations,
            self.reaction_times,
        ]

    @classmethod
    def of(
        cls,
        session: Session,
        models: Sequence[Model],
        method: Method,
        found: Mapping[tuple[str, str], Fit],
    ) -> Self:
        trials = session.trials.assign(fold=method.fold_of(session.trials.trial.to_numpy() - 1))
        by_name = {model.name: model for model in models}
        heard = {str(name): own for name, own in trials.groupby("listener", sort=False)}
        fits = table_of_fits(trials, models, found)
        listeners = best_of(fits).dropna(axis=1, how="all")
        parts, saved = [], {}
        for name, model in zip(listeners.listener, listeners.model, strict=True):
            listener = by_name[model].listener(found[model, name].values)
            saved[name] = {"task": session.task.name, "listener": name, **listener.to_dict()}
            held_out = _held_out(heard[name], {each: found[each, name] for each in by_name})
            parts.append(held_out.join(session.grid_task.details(listener, heard[name])))
        predicted = session.labels(trials).join([trials.filter(_SHOWN), pd.concat(parts)])
        predicted[BASELINE] = baseline(trials)
        listeners["beats_baseline"] = listeners.listener.map(_beats_baseline(predicted))
        ranking = scores(
            trials, {name: predicted[name].to_numpy() for name in [*by_name, BASELINE]}
        )
        if "log_evidence" in fits:
            ranking = ranking.join(fits.groupby("model").log_evidence.sum(), on="model")
        leaders = [by_name[name] for name in ranking.model[ranking.beats_baseline]]
        explained = listeners.listener[listeners.beats_baseline & bool(leaders)]
        return cls(
            listeners=listeners,
            fits=fits,
            scores=ranking,
            predictions=predicted,
            relations=_relations(fits, leaders[0]) if leaders else pd.DataFrame(),
            reaction_times=_reaction_times(predicted[predicted.listener.isin(explained)]),
            maps=_maps(by_name, method, {(m, n): found[m, n] for n in heard for m in by_name}),
            priors=pd.DataFrame(_priors(models)),
            saved=saved,
        )


def table_of_fits(
    trials: pd.DataFrame, models: Sequence[Model], found: Mapping[tuple[str, str], Fit]
) -> pd.DataFrame:
    """``log_likelihood`` is of the held-out responses, in nats per trial."""
    estimates, measures = [], []
    for name, own in trials.groupby("listener", sort=False):
        answered, yes = own.response.notna().to_numpy(), own.response.to_numpy() == 1
        behaviour = {"trials": len(own), "missed": int((~answered).sum()), **_detection(own)}
        for model in models:
            fit, row = found[model.name, str(name)], {"listener": name, "model": model.name}
            for parameter, value in fit.values.items():
                row[parameter] = value
                ends = (f"{parameter}_low", f"{parameter}_high")
                row |= dict(zip(ends, fit.intervals.get(parameter, ()), strict=False))
            nats = log_likelihoods(np.array(fit.held_out), yes)[answered].mean()
            evidence = {} if fit.log_evidence is None else {"log_evidence": fit.log_evidence}
            estimates.append(row)
            measures.append(
                {
                    "at_bound": " ".join(fit.at_bound),
                    "log_likelihood": nats,
                    **evidence,
                    **behaviour,
                }
            )
    return pd.DataFrame(estimates).join(pd.DataFrame(measures))


def best_of(fits: pd.DataFrame) -> pd.DataFrame:
    best = fits.groupby("listener", sort=False).log_likelihood.idxmax()
    return fits.loc[best].reset_index(drop=True)


class Correlation(NamedTuple):
    """Pearson's r, the ends of its 95% interval, and its two-sided p."""

    r: float = np.nan
    r_low: float = np.nan
    r_high: float = np.nan
    p: float = np.nan


def correlation(x: Any, y: Any) -> Correlation:
    """Correlate the finite pairs. All is NaN if there are few, or either side is constant."""
    from scipy.stats import pearsonr  # here, as it is slow to import

    pairs = np.column_stack([x, y])
    pairs = pairs[np.isfinite(pairs).all(axis=1)]
    if len(pairs) < FEWEST_PAIRS or np.isclose(pairs, pairs[0], 1e-9, 0).all(axis=0).any():
        return Correlation()
    result = pearsonr(pairs[:, 0], pairs[:, 1])
    return Correlation(
        *map(float, [result.statistic, *result.confidence_interval(), result.pvalue])
    )


def _held_out(trials: pd.DataFrame, fits: Mapping[str, Fit]) -> pd.DataFrame:
    """One listener's predictions by each model. For ``p``, the other folds choose the model."""
    each = np.array([fit.held_out for fit in fits.values()])
    chosen = np.argmax([fit.support for fit in fits.values()], axis=0)[trials.fold.to_numpy()]
    p = each[chosen, np.arange(len(trials))]
    return pd.DataFrame({"p": p, **dict(zip(fits, each, strict=True))}, trials.index)


def _beats_baseline(predictions: pd.DataFrame) -> dict[str, bool]:
    """For each listener, whether ``p`` reliably predicts their responses better."""
    verdicts = {}
    for name, own in predictions.dropna(subset="response").groupby("listener"):
        fit, blind = log_likelihoods(
            own[["p", BASELINE]].to_numpy().T, own.response.to_numpy() == 1
        )
        verdicts[str(name)] = is_reliable(fit - blind)
    return verdicts


def _detection(trials: pd.DataFrame) -> dict[str, float]:
    known = trials.dropna(subset=["signal", "response"]) if "signal" in trials else None
    if known is None or known.signal.nunique() < 2:
        return {}
    score = detection.score(known.signal, known.response)
    return {name: getattr(score, name) for name in ("hit_rate", "false_alarm_rate", "d_prime")}


def _relations(fits: pd.DataFrame, model: Model) -> pd.DataFrame:
    fits = fits[fits.model == model.name]
    rows = [
        (model.name, p.name, p.scale == "log", *correlation(p.evenly(fits[p.name]), fits.d_prime))
        for p in model.parameters
        if "d_prime" in fits and not p.is_fixed
    ]
    return pd.DataFrame(
        rows, columns=["model", "parameter", "in_logs", *Correlation._fields]
    ).dropna()


def _reaction_times(predictions: pd.DataFrame) -> pd.DataFrame:
    """Over the trials on which both listener and model report the change.

    The correlation is within each rate of tones, or slower tones alone would make one.
    """
    if not {"rt_s", "changepoint"} <= {*predictions}:
        return pd.DataFrame()
    times = ["rt_s", "model_rt_s" if "model_rt_s" in predictions else "changepoint"]
    hits = predictions[(predictions.response == 1) & (predictions.get("signal", 1) != 0)]
    rows = []
    for name, own in hits.dropna(subset=times).groupby("listener", sort=False):
        rates = own.ioi_s if "ioi_s" in own else own.listener
        within = (own[times] - own[times].groupby(rates).transform("mean")).round(12)
        rows.append((name, len(own), *own[times].median(), *correlation(*within.to_numpy().T)))
    return pd.DataFrame(rows, columns=["listener", "trials", *times, *Correlation._fields])


def _maps(
    models: Mapping[str, Model], method: Method, found: Mapping[tuple[str, str], Fit]
) -> pd.DataFrame:
    parts = {}
    for (model, listener), fit in found.items():
        if fit.map:
            axes = [models[model].parameters[axis].values for axis in method.axes(models[model])]
            cells = pd.MultiIndex.from_product([*map(list, axes)], names=list(method.map))
            parts[listener, model] = pd.DataFrame({"log_likelihood": np.ravel(fit.map)}, cells)
    if not parts:
        return pd.DataFrame()
    return pd.concat(parts, names=["listener", "model"]).reset_index()


def _priors(models: Sequence[Model]) -> list[dict[str, Any]]:
    return [
        {
            **{"model": model.name, "parameter": p.name, "low": p.low, "high": p.high},
            "prior": "fixed" if p.is_fixed else "log-uniform" if p.scale == "log" else "uniform",
            "cells": len(p.values),
        }
        for model in models
        for p in model.parameters
    ]
