"""Simulated observers, each fitted alone by every observer model."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from forehear.contraction import Observer
from forehear.fitting import log_likelihoods
from forehear.tasks.contraction import PRIORS, Answering, Contraction

from ..running import Runner
from .covariates import with_folds, with_history
from .observers import ObserverFit, ObserverModel

USUAL_MODELS = ("observer-fixed", "observer-learned")


def simulated_and_fitted(
    task: Contraction,
    models: Sequence[ObserverModel],
    designs: Sequence[pd.DataFrame],
    count: int,
    folds: int,
    rng: np.random.Generator,
    runner: Runner,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each listener's true values, and a row for each of their fits."""
    truths, jobs = [], []
    for model in models:
        drawn = {p.name: p.draw(count, rng) for p in model.parameters}
        for n in range(count):
            values, name = (
                {key: float(each[n]) for key, each in drawn.items()},
                f"simulated {model.name} {n + 1}",
            )
            listener = Answering(
                Observer.from_dict(values), None if model.learns else task.prior or PRIORS[0]
            )
            design = designs[n % len(designs)]
            answered = design.assign(
                listener=name,
                response=1.0 * (rng.random(len(design)) < listener.probability(design)),
            )
            truths.append({"listener": name, "model": model.name, **values})
            trials = with_folds(with_history(answered, 1), folds)
            jobs += [
                partial(_fitted, ObserverFit(each.for_each("listener"), trials, task.prior))
                for each in models
            ]
    return pd.DataFrame(truths), pd.DataFrame(runner.each(jobs, "Fitting"))


def _fitted(fit: ObserverFit) -> dict[str, Any]:
    peak = max(map(fit.start, range(fit.model.starts)), key=lambda found: found.log_posterior)
    scored = fit.trials[fit.trials.scored]
    nats = [
        log_likelihoods(fit.held_out(fold), (scored.response[scored.fold == fold] == 1).to_numpy())
        for fold in scored.fold.unique()
    ]
    row = {
        "listener": fit.trials.listener[0],
        "model": fit.model.name,
        "log_likelihood": np.concatenate(nats).mean(),
    }
    for _, own in fit.search.table(peak).iterrows():
        row |= {
            own.parameter: own.estimate,
            f"{own.parameter}_low": own.low,
            f"{own.parameter}_high": own.high,
        }
    return row
