"""From the fits of the models to the whole analysis of two-tone discrimination."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from forehear.core.arrays import Floats
from forehear.fitting.compare import scores
from forehear.fitting.estimate import estimate
from forehear.fitting.folds import GROUP
from forehear.fitting.layout import units_of
from forehear.fitting.model import Model, Values
from forehear.gp import AdditiveClassifier

from ..findings import Fitted
from . import biases, checks, history, regressions
from .covariates import inclusion, with_history
from .design import INPUTS, left_out
from .findings import Contractions
from .observers import MAPPED, priors_of

if TYPE_CHECKING:
    from .task import Contraction

_MOST_DISTRIBUTIONS = 6  # that get curves of their own


def analyse(task: "Contraction", fitted: Fitted) -> Contractions:
    heard, nothing = fitted.trials, pd.DataFrame()
    trials = heard[scored := heard.scored.to_numpy()].reset_index(drop=True)
    everyone = inclusion(with_history(fitted.everyone, 1), task.accuracy)
    listeners = everyone[everyone.excluded == ""].drop(columns="excluded")
    listeners = listeners.merge(regressions.listener_slopes(trials))
    if has_groups := GROUP in trials:
        trials["group"] = trials[GROUP].astype(str)
        listeners["group"] = listeners.listener.map(trials.groupby("listener").group.first())
    nats, p = fitted.held_out()
    ranking = scores(heard, nats, p)
    ideal = {model.name: model for model in fitted.models if model.parameters}
    best = next((ideal[name] for name in ranking.model if name in ideal), None)
    values = {name: _values(fitted, model) for name, model in ideal.items()}
    implied = {n: m.predict(heard, values[n]).summary()["p"][scored] for n, m in ideal.items()}
    additive = regressions.fitted("additive", trials)
    curves, surface, variance = _biases(task, trials, additive, implied)
    labels = fitted.labels[scored].reset_index(drop=True)
    semitones, weights = biases.in_semitones(additive, trials), nothing
    if task.history:
        weights, of_each = history.weights(trials, task.pooling)
        listeners = listeners.merge(of_each)
    terms = [term for model in fitted.models for term in regressions.BIASES.get(model.name, ())]
    inputs = regressions.inputs_of([*regressions.lag_terms(task.lags), *terms])
    predictions = fitted.labels.join(heard[["fold", "response"]]).assign(**p)
    bias_driven = nothing
    if task.bias_driven and (is_driven := _bias_driven(fitted)).any():
        bias_driven = scores(heard.assign(scored=is_driven), nats, p).assign(trials=is_driven.sum())
    return Contractions(
        inclusion=everyone,
        listeners=listeners,
        scores=ranking,
        predictions=predictions[scored].reset_index(drop=True),
        curves=curves,
        semitones=labels.join(semitones) if len(semitones) else nothing,
        surface=surface,
        accuracy=checks.accuracies(trials, implied),
        maps=checks.likelihood_maps(ideal[MAPPED], heard, values[MAPPED]) if task.maps else nothing,
        observers=pd.DataFrame([row for model in ideal.values() for row in _rows(fitted, model)]),
        bias_driven=bias_driven,
        variance=variance,
        history=weights,
        groups=regressions.compared(listeners) if has_groups else nothing,
        left_out=left_out(trials, [*dict.fromkeys([*INPUTS, *inputs])]),
        saved=_saved(fitted, best, task.name) if best else {},
    )


def _values(fitted: Fitted, model: Model) -> Values:
    """Give each parameter's estimate on each trial, from the fit to all the folds."""
    listeners = fitted.trials.listener
    table = pd.DataFrame(
        {name: fitted.fits[model.name, name].values for name in listeners.unique()}
    )
    return {str(name): listeners.map(row).to_numpy() for name, row in table.iterrows()}


def _rows(fitted: Fitted, model: Model) -> list[dict[str, Any]]:
    """Make a row for each free value of an observer, with the ``unit`` that has it."""
    firsts, rows = fitted.trials.drop_duplicates("listener"), []
    for p in model.free:
        for unit, listener in (
            firsts.listener.groupby(units_of(firsts, p.by), sort=False).first().items()
        ):
            fit = fitted.fits[model.name, listener]
            (low, high), is_at_bound = fit.intervals[p.name], p.name in fit.at_bound
            labels = {"model": model.name, "parameter": p.name, "unit": unit}
            ends = {"estimate": fit.values[p.name], "low": low, "high": high}
            rows.append(labels | ends | {"at_bound": is_at_bound})
    return rows


def _saved(fitted: Fitted, model: Model, task: str) -> dict[str, dict[str, Any]]:
    priors, firsts = (
        priors_of(fitted.trials, getattr(model, "prior", None)),
        fitted.trials.drop_duplicates("listener"),
    )
    return {
        name: {"task": task, "listener": name}
        | model.saved({**fitted.fits[model.name, name].values, "prior": priors[distribution]})
        for name, distribution in zip(firsts.listener, firsts.distribution, strict=True)
    }


def _bias_driven(fitted: Fitted) -> Any:
    """Find the trials on which, by the additive model, the bias overrules the tones."""
    if "additive" not in (model.name for model in fitted.models):
        additive = [regressions.Regression(name="additive")]
        fitted = replace(
            fitted, fits=estimate(additive, fitted.trials, fitted.method, fitted.runner)
        )
    return fitted.by_trial("additive", lambda fit: fit.summary["bias_driven"]) > 0


def _biases(
    task: "Contraction",
    trials: pd.DataFrame,
    additive: AdditiveClassifier,
    observers: dict[str, Floats],
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Give the curves and any surfaces, by ``analysis`` and ``source``, and the lags' shares."""
    fits = {("all", "listeners"): (additive, trials)}
    splits = {
        "accuracy_group": task.by_accuracy,
        "group": GROUP in trials,
        "distribution": 1 < trials.distribution.nunique() <= _MOST_DISTRIBUTIONS,
    }
    for column in filter(splits.get, splits):
        for name, part in trials.groupby(column):
            fits[column, str(name)] = regressions.fitted("additive", part), part
    curves = {("all", "listeners"): biases.curves(additive, trials)}
    for name, p in observers.items():
        curves["all", name] = biases.curves(regressions.implied(trials, p), trials)
    variance = pd.DataFrame()
    if task.lags > 1:
        curves["lags", "listeners"], variance = biases.lag_curves(trials, task.lags)
    curves |= {key: biases.curves(*fit) for key, fit in fits.items() if key not in curves}
    surface = pd.DataFrame()
    if task.surface:
        surface = _stacked({key: biases.surface(*fit) for key, fit in fits.items()})
    return _stacked(curves), surface, variance


def _stacked(parts: dict[tuple[str, str], pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(parts, names=["analysis", "source"]).reset_index(["analysis", "source"])
    return table.reset_index(drop=True)
