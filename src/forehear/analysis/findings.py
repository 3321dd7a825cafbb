"""The tables that a fit reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import stdtr

from forehear import detection
from forehear.fitting import Fit, Method, Model, log_likelihoods, scores

from .session import Session

_SHOWN = ["listener", "trial", "condition", "signal", "response", "rt_s", "ioi_s"]
FEWEST_PAIRS = 4  # for a correlation


@dataclass(frozen=True)
class Fits:
    """What `forehear.fit` found. A table that does not apply is empty.

    Attributes
    ----------
    listeners
        A row for each listener, under the model that best predicts their held-out responses.
    fits
        The same for every listener and model.
    scores
        A row for each model, the best first.
    predictions
        A row for each trial, with the held-out probability ``p`` of response 1.
    relations
        How each parameter of the best model goes with d' across listeners.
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

    def shown(self) -> list[pd.DataFrame]:
        """The tables worth printing."""
        free = self.priors.parameter[self.priors.prior != "fixed"].unique()
        listeners = self.listeners.filter(["listener", "model", *free, "d_prime", "at_bound"])
        return [listeners, self.scores, self.relations, self.reaction_times]

    @classmethod
    def of(
        cls,
        session: Session,
        models: Sequence[Model],
        method: Method,
        found: Mapping[tuple[str, str], Fit],
    ) -> Self:
        trials, by_name = session.trials, {model.name: model for model in models}
        heard = {str(name): own for name, own in trials.groupby("listener", sort=False)}
        held_out = {name: np.empty(len(trials)) for name in by_name}
        for (model, name), fit in found.items():
            held_out[model][heard[name].index] = fit.held_out
        fits = table_of_fits(trials, models, found)
        listeners = best_of(fits).dropna(axis=1, how="all")
        predictions, saved = [], {}
        for name, model in zip(listeners.listener, listeners.model, strict=True):
            listener = by_name[model].listener(found[model, name].values)
            saved[name] = {"task": session.task.name, "listener": name, **listener.to_dict()}
            shown = heard[name].filter(_SHOWN).assign(p=found[model, name].held_out)
            predictions.append(shown.join(session.grid_task.details(listener, heard[name])))
        predicted, ranking = pd.concat(predictions).sort_index(), scores(trials, held_out)
        if "log_evidence" in fits:
            ranking = ranking.join(fits.groupby("model").log_evidence.sum(), on="model")
        best = by_name[ranking.model[0]]
        return cls(
            listeners=listeners,
            fits=fits,
            scores=ranking,
            predictions=predicted,
            relations=_relations(fits[fits.model == best.name], best),
            reaction_times=_reaction_times(predicted),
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


def correlation(x: Any, y: Any) -> tuple[float, float]:
    """Pearson's r and its two-sided p; NaN if there are few pairs, or either is constant."""
    pairs = np.column_stack([x, y])
    pairs = pairs[np.isfinite(pairs).all(axis=1)]
    if len(pairs) < FEWEST_PAIRS or not np.ptp(pairs, axis=0).all():
        return np.nan, np.nan
    r, freedom = float(np.corrcoef(pairs.T)[0, 1]), len(pairs) - 2
    return r, 2 * float(stdtr(freedom, -abs(r) * np.sqrt(freedom / max(1 - r * r, 1e-300))))


def _detection(trials: pd.DataFrame) -> dict[str, float]:
    known = trials.dropna(subset=["signal", "response"]) if "signal" in trials else None
    if known is None or known.signal.nunique() < 2:
        return {}
    score = detection.score(known.signal, known.response)
    return {name: getattr(score, name) for name in ("hit_rate", "false_alarm_rate", "d_prime")}


def _relations(fits: pd.DataFrame, model: Model) -> pd.DataFrame:
    rows = [
        (model.name, p.name, p.scale == "log", *correlation(p.evenly(fits[p.name]), fits.d_prime))
        for p in model.parameters
        if "d_prime" in fits and not p.is_fixed
    ]
    return pd.DataFrame(rows, columns=["model", "parameter", "in_logs", "r", "p"]).dropna()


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
    return pd.DataFrame(rows, columns=["listener", "trials", *times, "r", "p"])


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
