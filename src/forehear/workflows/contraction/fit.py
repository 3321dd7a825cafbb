"""The whole analysis of two-tone discrimination."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice, listing
from forehear.fitting import BASELINE, Adjustments, baseline, scores
from forehear.fitting.scoring import Peak
from forehear.reports.contraction import plot_curves
from forehear.reports.fits import plot_scores
from forehear.tasks.contraction import Contraction

from ..findings import NOTHING_FOUND
from ..folder import Content, listener_files
from ..running import Runner
from ..session import Session
from . import regressions
from .covariates import inclusion, with_folds, with_history
from .design import INPUTS, left_out
from .observers import OBSERVERS, ObserverFit, ObserverModel

logger = logging.getLogger("forehear")

USUAL_MODELS = ("no-bias", "linear", "additive", "additive-rich", *OBSERVERS)
_TABLES = ("inclusion", "listeners", "scores", "predictions", "curves", "observers")
_OPTIONAL = ("bias_driven", "variance", "history", "groups", "left_out")
FILES = (
    *(f"{name}.csv" for name in _TABLES + _OPTIONAL),
    "curves*.png",
    "scores.png",
    "listeners/*.json",
)
_RICH_LAGS = 3
_FEWEST_TRIALS = 50
_SWAPPED_P = 1e-4


@dataclass(frozen=True)
class Contractions:
    """What `forehear.fit` found for the task ``contraction``. A table not asked for is empty.

    The tables are those of the files with their names. ``saved`` has each listener's best observer.
    """

    inclusion: pd.DataFrame
    listeners: pd.DataFrame
    scores: pd.DataFrame
    predictions: pd.DataFrame
    curves: pd.DataFrame
    observers: pd.DataFrame
    bias_driven: pd.DataFrame
    variance: pd.DataFrame
    history: pd.DataFrame
    groups: pd.DataFrame
    left_out: pd.DataFrame
    saved: dict[str, dict[str, Any]]

    def shown(self) -> list[pd.DataFrame | str]:
        """The sentences and tables worth printing, in order."""
        counts = self.inclusion.excluded.replace("", "included").value_counts()
        tally = counts.rename_axis("listeners").reset_index()
        notes = []
        for (name, reason), rows in self.left_out.groupby(["input", "reason"], sort=False):
            place = (
                f"the slopes of {listing(rows.listener)}"
                if any(rows.listener)
                else "the regressions"
            )
            notes.append(f"{name} is left out of {place}, since in this design {reason}.")
        if not self.scores.beats_baseline.any():
            return [NOTHING_FOUND, *notes, tally, self.scores]
        return [
            *notes,
            tally,
            self.scores,
            self.bias_driven,
            self.variance,
            self.history,
            self.groups,
        ]

    def contents(self) -> dict[str, Content]:
        tables = {f"{n}.csv": table for n in _TABLES + _OPTIONAL if len(table := getattr(self, n))}
        figures = {
            f"curves{'' if analysis == 'all' else f'_{analysis}'}.png": partial(plot_curves, own)
            for analysis, own in self.curves.groupby("analysis")
        }
        return {
            **tables,
            **figures,
            "scores.png": partial(plot_scores, self.scores),
            **listener_files(self.saved),
        }


def models_named(
    names: Sequence[str], task: Contraction, adjustments: Adjustments
) -> dict[str, ObserverModel | None]:
    """A regression is known by its name alone."""
    known = [*regressions.BIASES, *OBSERVERS]
    given = [name for name in ",".join(names).replace(" ", "").split(",") if name] or [
        *USUAL_MODELS
    ]
    given = known if given == ["all"] else given + ["history", "additive-history"] * task.history
    chosen = {check_choice("a model", name, known): OBSERVERS.get(name) for name in given}
    adjustments.check_names(p for model in chosen.values() if model for p in model.parameters)
    return {
        name: model and replace(model, parameters=tuple(map(adjustments, model.parameters)))
        for name, model in chosen.items()
    }


def fit_contraction(
    session: Session,
    models: dict[str, ObserverModel | None],
    folds: int,
    runner: Runner,
) -> Contractions:
    task = session.task
    assert isinstance(task, Contraction)
    everyone = with_history(session.trials, max(task.lags, _RICH_LAGS))
    table = inclusion(everyone, task.accuracy)
    included = table[table.excluded == ""]
    heard = with_folds(everyone.merge(included[["listener"]]), folds)
    trials = heard[heard.scored].reset_index(drop=True)
    _check_responses(task, table, everyone, len(trials))
    if task.compare and (trials.groupby("listener").group.nunique() > 1).any():
        raise InputError(f"to compare listeners, each must have one value of {task.compare}")

    terms = [term for name in models for term in regressions.BIASES.get(name, ())]
    inputs = regressions.inputs_of([*regressions.lag_terms(task.lags), *terms])
    lost = left_out(trials, [*dict.fromkeys([*INPUTS, *inputs])])
    models = _testable(models, trials)

    fits = {name: ObserverFit(model, heard, task.prior) for name, model in models.items() if model}
    peaks = best_peaks(fits, runner)
    plain = [
        name
        for name in dict.fromkeys([*models, *["additive"] * task.bias_driven])
        if name not in fits
    ]
    held_out, driven = _held_out(plain, fits, heard, runner)
    held_out = {name: held_out[name] for name in models} | {BASELINE: baseline(trials)}
    ranking = scores(trials, held_out)

    listeners = included.drop(columns="excluded").merge(regressions.listener_slopes(trials))
    if task.compare:
        listeners["group"] = listeners.listener.map(trials.groupby("listener").group.first())
    best = next((name for name in ranking.model if name in fits), None)
    observers = fits[best].observers(peaks[best]) if best else {}
    curves, variance = _curves(
        task, trials, {n: fits[n].probability(peaks[n])[heard.scored] for n in fits}
    )
    tables = {name: fit.search.table(peaks[name]) for name, fit in fits.items()}
    nothing = pd.DataFrame()
    return Contractions(
        inclusion=table,
        listeners=listeners,
        scores=ranking,
        predictions=session.labels(trials).join(trials[["fold", "response"]]).assign(**held_out),
        curves=curves,
        observers=pd.concat(tables, names=["model"]).reset_index("model") if tables else nothing,
        bias_driven=scores(trials[driven], {n: p[driven] for n, p in held_out.items()}).assign(
            trials=driven.sum()
        )
        if task.bias_driven and driven.any()
        else nothing,
        variance=variance,
        history=regressions.history_weights(trials) if task.history else nothing,
        groups=regressions.compared(listeners) if task.compare else nothing,
        left_out=lost,
        saved={
            name: {"task": task.name, "listener": name, "model": each.to_dict()}
            for name, each in observers.items()
        },
    )


def _check_responses(
    task: Contraction, listeners: pd.DataFrame, everyone: pd.DataFrame, scored: int
) -> None:
    """Refuse too few responses, or ones so often wrong that their codes must be swapped."""
    if _is_swapped(everyone.correct) and (task.accuracy is None or scored < _FEWEST_TRIALS):
        raise InputError(
            f"only {everyone.correct.mean():.0%} of the responses are right; are --yes and --no "
            "swapped? Response 1 is that the first tone was higher. To go on, give --accuracy 0 101"
        )
    if scored < _FEWEST_TRIALS:
        counts = listeners.excluded.replace("", "included").value_counts().items()
        tally = listing(f"{why}: {count}" for why, count in counts)
        bounds = f", and their listeners be within --accuracy ({tally})"
        raise InputError(
            f"{scored} trials can be scored, of {_FEWEST_TRIALS} needed. They must have a response "
            f"and follow the trial before{bounds * (task.accuracy is not None)}"
        )
    correct = everyone.groupby("listener").correct
    included = listeners.listener[listeners.excluded == ""]
    if swapped := [name for name in included if _is_swapped(correct.get_group(name))]:
        logger.warning("far below chance, so perhaps with their keys swapped: %s", listing(swapped))


def _is_swapped(correct: "pd.Series[float]") -> bool:
    right, judged = int(correct.sum()), int(correct.count())
    return judged > 0 and binomtest(right, judged, alternative="less").pvalue < _SWAPPED_P


def _testable(
    models: dict[str, ObserverModel | None], trials: pd.DataFrame
) -> dict[str, ObserverModel | None]:
    """Without any regression that has lost its whole bias, and would be no-bias by another name."""
    kept = {
        name: model
        for name, model in models.items()
        if not (bias := regressions.BIASES.get(name)) or regressions.identified(bias, trials)
    }
    if not kept:
        raise InputError(f"this design cannot identify any term of {listing(models)}")
    return kept


def best_peaks(fits: dict[str, ObserverFit], runner: Runner) -> dict[str, Peak]:
    starts = [(name, number) for name, fit in fits.items() for number in range(fit.model.starts)]
    peaks = runner.each(
        [partial(fits[name].start, number) for name, number in starts], "Fitting observers"
    )
    ranked = sorted(zip(starts, peaks, strict=True), key=lambda pair: pair[1].log_posterior)
    return {name: peak for (name, _), peak in ranked}


def _held_out(
    plain: Sequence[str],
    fits: dict[str, ObserverFit],
    heard: pd.DataFrame,
    runner: Runner,
) -> tuple[dict[str, Floats], Any]:
    """Each model's predictions, and the trials that the additive model finds driven by the bias."""
    trials = heard[heard.scored]
    jobs = {
        (name, fold): partial(fits[name].held_out, fold)
        if name in fits
        else partial(regressions.held_out, name, heard, fold)
        for name in [*fits, *plain]
        for fold in trials.fold.unique()
    }
    p, driven = {name: np.empty(len(trials)) for name, _ in jobs}, np.zeros(len(trials), bool)
    for (name, fold), found in zip(
        jobs, runner.each(list(jobs.values()), "Holding out"), strict=True
    ):
        p[name][trials.fold == fold] = found if name in fits else found[0]
        if name == "additive":
            driven[trials.fold == fold] = found[1]
    return p, driven


def _curves(
    task: Contraction, trials: pd.DataFrame, observers: dict[str, Floats]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By ``analysis`` and ``source``; and the lags' shares of variance."""
    parts, variance = (
        {("all", "listeners"): regressions.curves(regressions.fitted("additive", trials))},
        pd.DataFrame(),
    )
    parts |= {("all", name): regressions.implied_curves(trials, p) for name, p in observers.items()}
    if task.lags > 1:
        parts["lags", "listeners"], variance = regressions.lag_curves(trials, task.lags)
    splits = {
        "accuracy_group": task.by_accuracy,
        "group": task.compare,
        "distribution": 1 < trials.distribution.nunique() <= 6,
    }
    for column in filter(splits.get, splits):
        for name, own in trials.groupby(column):
            parts[column, str(name)] = regressions.curves(regressions.fitted("additive", own))
    table = pd.concat(parts, names=["analysis", "source"]).reset_index(["analysis", "source"])
    return table.reset_index(drop=True), variance
