"""The tables that a fit reports."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from forehear import detection
from forehear.core.arrays import Floats
from forehear.core.errors import listing
from forehear.core.evidence import is_reliable
from forehear.core.methods import Methods
from forehear.core.report import Report
from forehear.fitting.compare import BASELINE, scores
from forehear.fitting.estimate import Estimates
from forehear.fitting.fits import Fit, Method
from forehear.fitting.folds import log_probs, observed_in
from forehear.fitting.model import Model, Values
from forehear.fitting.population import Population
from forehear.fitting.responses import Bernoulli, Response
from forehear.fitting.running import Runner
from forehear.io.results import PEOPLE_FILE, read_people

from . import verdicts
from .correlations import Correlation, correlation

_SHOWN = ["condition", "signal", "response", "rt_s", "ioi_s", "fold"]
NOTHING_FOUND = (
    "No model beats the baseline, which predicts each listener's usual responses\n"
    "without hearing the stimuli. So the estimates mean little, and are not shown."
)
_CHOSEN = (
    "No model beats the baseline. That is common when trials are chosen to stay where a listener\n"
    "is unsure, so judge each estimate by its interval."
)
_MOST_WITH_INTERVALS = 3  # parameters, in the printed summary


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """All that a fit has worked out, from which a task makes its report.

    ``trials`` are those that were fitted, and ``labels`` tie each to the input. ``everyone`` has
    the trials as they were read, before the task prepared them.
    """

    task: str
    trials: pd.DataFrame
    labels: pd.DataFrame
    everyone: pd.DataFrame
    response: type[Response]
    models: Sequence[Model]
    method: Method
    fits: Estimates
    runner: Runner

    @cached_property
    def rows(self) -> Mapping[Any, Any]:
        """The positions of each listener's trials."""
        return self.trials.groupby("listener", sort=False).indices

    def by_trial(self, model: str, part: Callable[[Fit], Any]) -> Floats:
        """Gather something that each listener's fit has for each of their trials."""
        values = np.empty(len(self.trials))
        for listener, rows in self.rows.items():
            values[rows] = part(self.fits[model, listener])
        return values

    def held_out(self) -> tuple[pd.DataFrame, dict[str, Floats]]:
        """Give the held-out log densities under each model and the baseline, and any ``p``."""
        names, p = [model.name for model in self.models], {}
        nats = pd.DataFrame({name: self.by_trial(name, lambda fit: fit.nats) for name in names})
        if self.response.has_baseline:
            baseline = self.response.baseline(self.trials)
            nats[BASELINE] = log_probs(baseline, observed_in(self.trials, baseline.columns))
        else:  # the best of the models, when each is given the stimuli of other trials
            shuffled = [self.by_trial(name, lambda fit: fit.shuffled) for name in names]
            nats[BASELINE] = max(shuffled, key=lambda each: each[self.trials.scored].sum())
        if issubclass(self.response, Bernoulli):
            p = {name: self.by_trial(name, lambda fit: fit.summary["p"]) for name in names}
            p[BASELINE] = baseline.summary()["p"]
        return nats, p


@dataclass(frozen=True, repr=False, kw_only=True)
class Findings(Report):
    """What a fit of any task reports. `Fits` describes each part."""

    scores: pd.DataFrame
    saved: dict[str, dict[str, Any]]
    population: pd.DataFrame = field(default_factory=pd.DataFrame)
    comparison: pd.DataFrame = field(default_factory=pd.DataFrame)
    checks: pd.DataFrame = field(default_factory=pd.DataFrame)
    posterior: xr.DataTree | None = None
    people: list[dict[str, Any]] = field(default_factory=list)
    methods: Methods = field(default_factory=Methods)

    @classmethod
    def patterns(cls) -> list[str]:
        return [*super().patterns(), "population.png", "checks.png", PEOPLE_FILE]

    @classmethod
    def restored(cls, folder: Path, fields: dict[str, Any]) -> Self:
        return cls(**fields, people=read_people(folder))

    @property
    def baseline(self) -> str:
        """What the baseline knows, in words that complete "a baseline that"."""
        return "does not hear the stimuli"

    @property
    def beats_baseline(self) -> bool:
        """Whether any model beats the baseline."""
        return "beats_baseline" in self.scores and bool(self.scores.beats_baseline.any())

    @property
    def has_effect(self) -> bool:
        """Whether the first sentence of the `verdict` is that something was found."""
        return self.beats_baseline

    @property
    def has_estimates(self) -> bool:
        """Whether the estimates are worth reading."""
        return self.beats_baseline

    def verdict(self) -> list[str]:
        """Say what was found, or that nothing was.

        Returns
        -------
        list of str
            The sentences with which the report opens, the main one first.
        """
        sentences = [*verdicts.on_baseline(self.scores, self.baseline)]
        if self.beats_baseline:
            sentences += [*verdicts.on_groups(self.comparison), *self.conclusions()]
            sentences += verdicts.on_checks(self.checks)
        return sentences

    def conclusions(self) -> list[str]:
        """List what the verdict goes on to say, if a model beats the baseline."""
        return []

    def analyses(self) -> list[str]:
        """List sentences for the methods, on the analyses that only this kind of fit has."""
        return []

    def populations(self, fitted: Fitted) -> Mapping[str, Population]:
        """Give the populations of any measures that are not a model's parameters, by name."""
        return {}

    def shown_of_groups(self) -> list[pd.DataFrame | str]:
        """List what is worth printing of the population, the comparison and the checks."""
        missed = verdicts.missed_checks(self.checks)
        note = f"{missed} of {len(self.checks)} checked means lie outside their 95% bands."
        return [self.population, self.comparison, note * bool(len(self.checks))]


@dataclass(frozen=True, repr=False)
class Fits(Findings):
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
        that of the model which the listener's other folds support best, and ``log_likelihood`` is
        that model's. Other responses have that model's summary, and each model's log-likelihood.
    relations
        How each parameter of the best model goes with d' across listeners. It needs ten listeners,
        and a model that beats the baseline.
    reaction_times
        Each listener's, beside the moments at which their model hears the change.
    maps
        The log-likelihood over two parameters.
    priors
        Each model's parameters, with their ranges, priors and grids.
    functions
        For the task "psychometric", each listener's fitted function.
    population
        Each parameter's mean and SD over the listeners of each group, with their 95% intervals.
    comparison
        Each parameter's ``difference`` between groups, with its interval from ``low`` to ``high``.
    checks
        The mean response at each value of a column, beside the 95% band of the model's replicates.
    posterior
        The best model's draws and pointwise log-likelihoods, as ArviZ lays them out.
    people
        Simulated people from the population, as `simulate` takes them for ``model``.
    methods
        The methods of this fit, as its report gives them. Print it for the text.
    saved
        Each listener by name, as `simulate` and `expect` take it for ``model``.
    """

    kind, main = "fit", "listeners"
    figures = ("predictions", "scores", "relations", "reaction_times", "maps", "functions")

    listeners: pd.DataFrame
    fits: pd.DataFrame
    predictions: pd.DataFrame
    relations: pd.DataFrame
    reaction_times: pd.DataFrame
    maps: pd.DataFrame
    priors: pd.DataFrame
    functions: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def has_estimates(self) -> bool:
        return self.beats_baseline or "chosen_by" in self.predictions

    def verdict(self) -> list[str]:
        if self.has_estimates and not self.beats_baseline:
            best = self.scores.model[self.scores.model != BASELINE].iloc[0]
            estimates = verdicts.on_estimates(self.fits, self.priors, best)
            return [_CHOSEN.replace("\n", " "), *estimates]
        return super().verdict()

    def conclusions(self) -> list[str]:
        best = self.scores.model[self.scores.beats_baseline].iloc[0]
        return [
            *verdicts.on_rivals(self.scores),
            *verdicts.on_estimates(self.fits, self.priors, best),
            *verdicts.on_listeners(self.listeners),
        ]

    def analyses(self) -> list[str]:
        related = "Parameters were related to d' by Pearson's r, with no correction of each p."
        return [related] * bool(len(self.relations))

    def shown(self) -> list[pd.DataFrame | str]:
        is_found = self.scores.beats_baseline.any()
        if not self.has_estimates:
            return [NOTHING_FOUND, self.scores]
        free = self.priors.parameter[self.priors.prior != "fixed"].unique()
        estimates = [name for name in self.listeners.columns if name.partition("[")[0] in free]
        labels = self.listeners.columns[: self.listeners.columns.get_loc("model") + 1]  # type: ignore[operator]
        names = [*labels, *(n for n in estimates if n[-1] == "]" or "[" not in n)]
        if len(free) <= _MOST_WITH_INTERVALS or not is_found:
            names = [*labels, *estimates]
            names = [name + end for name in names for end in ("", "_low", "_high")]
        weak = listing(self.listeners.listener[~self.listeners.beats_baseline].unique())
        doubt = weak and f"These listeners' fits do not reliably beat the baseline: {weak}."
        return [
            doubt if is_found else _CHOSEN,
            self.listeners.filter([*names, "d_prime", "at_bound"]),
            self.scores,
            *self.shown_of_groups(),
            self.relations,
            self.reaction_times,
        ]

    @classmethod
    def of(
        cls,
        fitted: Fitted,
        details: Callable[[Model, Values, pd.DataFrame], pd.DataFrame],
    ) -> Self:
        """Tabulate the fits. ``details`` says more about a fitted listener's trials."""
        trials, models = fitted.trials, {model.name: model for model in fitted.models}
        heard = {str(name): part for name, part in trials.groupby("listener", sort=False)}
        fits = table_of_fits(trials, fitted.models, fitted.fits)
        listeners = best_of(fits).dropna(axis=1, how="all")
        parts, further, saved = [], [], {}
        for name, model in zip(listeners.listener, listeners.model, strict=True):
            values = fitted.fits[model, name].values
            saved[name] = {"task": fitted.task, "listener": name, **models[model].saved(values)}
            parts.append(_best_supported(heard[name], [fitted.fits[each, name] for each in models]))
            further.append(details(models[model], values, heard[name]))
        (nats, p), best = fitted.held_out(), pd.concat(parts).loc[trials.index]
        gains = (best.log_likelihood - nats[BASELINE])[trials.scored].groupby(trials.listener)
        beats = {name: is_reliable(each.to_numpy()) for name, each in gains}
        listeners["beats_baseline"] = listeners.listener.map(beats)
        ranking = scores(trials, nats, p)
        if "log_evidence" in fits:
            evidence = fits.groupby("model").log_evidence.sum(min_count=1)
            ranking = ranking.join(evidence, on="model")
        by_model = pd.DataFrame(p) if p else nats.where(trials.scored).add_suffix("_log_likelihood")
        shown = trials.filter([*dict.fromkeys([*_SHOWN[:-1], *fitted.response.columns, "fold"])])
        columns = [best.drop(columns="log_likelihood"), by_model.iloc[:, :-1], pd.concat(further)]
        columns += [by_model.iloc[:, -1:], best[["log_likelihood"]].where(trials.scored)]
        predicted = pd.concat([fitted.labels, shown, *columns], axis=1)
        leaders = [models[name] for name in ranking.model[ranking.beats_baseline]]
        explained = listeners.listener[listeners.beats_baseline & bool(leaders)]
        return cls(
            listeners=listeners,
            fits=fits,
            scores=ranking,
            predictions=predicted,
            relations=_relations(fits, leaders[0]) if leaders else pd.DataFrame(),
            reaction_times=_reaction_times(predicted[predicted.listener.isin(explained)]),
            maps=_maps(
                models, fitted.method, {(m, n): fitted.fits[m, n] for n in heard for m in models}
            ),
            priors=priors_of(fitted.models, fitted.method),
            saved=saved,
        )


def table_of_fits(trials: pd.DataFrame, models: Sequence[Model], fits: Estimates) -> pd.DataFrame:
    """Make a row for each listener and model. Its held-out ``log_likelihood`` is per trial."""
    estimates, measures = [], []
    for name, heard in trials.groupby("listener", sort=False):
        scored = heard.scored.to_numpy()
        behaviour = {"trials": len(heard), "missed": int((~scored).sum()), **_detection(heard)}
        for model in models:
            fit, row = fits[model.name, str(name)], {"listener": name, "model": model.name}
            for parameter, value in fit.values.items():
                row[parameter] = value
                ends = (f"{parameter}_low", f"{parameter}_high")
                row |= dict(zip(ends, fit.intervals.get(parameter, ()), strict=False))
            nats = {"log_likelihood": np.mean(fit.nats, where=scored)}
            evidence = {} if fit.log_evidence is None else {"log_evidence": fit.log_evidence}
            estimates.append(row)
            measures.append({"at_bound": " ".join(fit.at_bound), **nats, **evidence, **behaviour})
    table = pd.DataFrame(estimates)  # a parameter may be named like a measure, such as d_prime
    return table.join(pd.DataFrame(measures).drop(columns=table.columns, errors="ignore"))


def best_of(fits: pd.DataFrame) -> pd.DataFrame:
    best = fits.groupby("listener", sort=False).log_likelihood.idxmax()
    return fits.loc[best].reset_index(drop=True)


def _best_supported(trials: pd.DataFrame, fits: Sequence[Fit]) -> pd.DataFrame:
    """Predict each of a listener's folds by the model that their other folds support best."""
    chosen = np.argmax([fit.support for fit in fits], axis=0)[trials.fold.to_numpy()]
    tables = [
        pd.DataFrame({**fit.summary, "log_likelihood": fit.nats}, trials.index) for fit in fits
    ]
    return pd.DataFrame(pd.concat([table[chosen == n] for n, table in enumerate(tables)]))


def _detection(trials: pd.DataFrame) -> dict[str, float]:
    known = trials.filter(["signal", "response"]).dropna()
    if known.shape[1] < 2 or not known.isin([0, 1]).all(axis=None) or known.signal.nunique() < 2:
        return {}
    score = detection.score(known.signal, known.response)
    return {name: getattr(score, name) for name in ("hit_rate", "false_alarm_rate", "d_prime")}


def _relations(fits: pd.DataFrame, model: Model) -> pd.DataFrame:
    fits = fits[fits.model == model.name]
    rows = [
        (model.name, p.name, p.scale == "log", *correlation(p.evenly(fits[p.name]), fits.d_prime))
        for p in model.free
        if {"d_prime", p.name} <= {*fits}
    ]
    return pd.DataFrame(
        rows, columns=["model", "parameter", "in_logs", *Correlation._fields]
    ).dropna()


def _reaction_times(predictions: pd.DataFrame) -> pd.DataFrame:
    """Compare the times of listener and model, on the trials where both report the change.

    The correlation is within each rate of tones, or slower tones alone would make one.
    """
    if not {"rt_s", "changepoint"} <= {*predictions}:
        return pd.DataFrame()
    times = ["rt_s", "model_rt_s" if "model_rt_s" in predictions else "changepoint"]
    hits = predictions[(predictions.response == 1) & (predictions.get("signal", 1) != 0)]
    rows = []
    for name, timed in hits.dropna(subset=times).groupby("listener", sort=False):
        rates = timed.ioi_s if "ioi_s" in timed else timed.listener
        within = (timed[times] - timed[times].groupby(rates).transform("mean")).round(12)
        rows.append((name, len(timed), *timed[times].median(), *correlation(*within.to_numpy().T)))
    return pd.DataFrame(rows, columns=["listener", "trials", *times, *Correlation._fields])


def _maps(models: Mapping[str, Model], method: Method, fits: Estimates) -> pd.DataFrame:
    parts = {}
    for (model, listener), fit in fits.items():
        if fit.map:
            axes = [models[model].parameters[axis].values for axis in method.axes(models[model])]
            cells = pd.MultiIndex.from_product([*map(list, axes)], names=list(method.map))
            parts[listener, model] = pd.DataFrame({"log_likelihood": np.ravel(fit.map)}, cells)
    if not parts:
        return pd.DataFrame()
    return pd.concat(parts, names=["listener", "model"]).reset_index()


def priors_of(models: Sequence[Model], method: Method) -> pd.DataFrame:
    """Tabulate each parameter's range, prior, cells and unit."""
    rows = []
    for model, on_grid in ((model, method.uses_grid(model)) for model in models):
        for p in model.parameters:
            prior = "log-uniform" if p.scale == "log" else "uniform"
            prior = "fixed" if p.is_fixed else prior if on_grid else f"normal on a {p.scale} scale"
            rows.append((model.name, p.name, p.low, p.high, prior, len(p.values) * on_grid, p.unit))
    columns = ["model", "parameter", "low", "high", "prior", "cells", "unit"]
    return pd.DataFrame(rows, columns=columns)
