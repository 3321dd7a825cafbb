"""Fitting every listener with every model, by whichever engine suits the model.

The work comes in jobs. On a grid, a job is one model and a few listeners who heard the same
stimuli, and so share its grid. Otherwise it is one listener, or all of them if they share a
parameter, and each start and each fold is a part that may run on a core of its own.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from forehear.core.errors import concerning

from . import exhaustive, laplace, pooling
from .fits import Fit, Method
from .model import Model
from .running import FitCache, Runner

_MOST_LISTENERS = 20  # in a job
_FEWEST_JOBS = 8  # if there are listeners enough, so that cores have some each

Estimates: TypeAlias = dict[tuple[str, str], Fit]


class _Job(NamedTuple):
    """``assemble`` makes each listener's fit from the results of the ``parts``."""

    model: Model
    parts: list[Callable[[], Any]]
    assemble: Callable[[list[Any]], dict[str, Fit]]


def estimate(
    models: Sequence[Model], trials: pd.DataFrame, method: Method, runner: Runner | None = None
) -> Estimates:
    """Fit trials that have their folds, and give a fit for each model's name and listener."""
    method.check(models := [model.adjusted() for model in models])
    if method.population:
        models = [model if method.uses_grid(model) else model.together() for model in models]
    listeners = {str(name): heard for name, heard in trials.groupby("listener", sort=False)}
    runner = runner or Runner()
    cache = FitCache(runner, models, listeners, method)
    fits, jobs = cache.recalled(), list[_Job]()
    for model in models:
        waiting = {
            name: heard for name, heard in listeners.items() if (model.name, name) not in fits
        }
        if method.uses_grid(model):
            jobs += _grid_jobs(model, waiting, method, len(models))
        elif model.is_pooled and waiting:
            jobs.append(_laplace_job(model, trials, method))
        else:
            jobs += [_laplace_job(model, heard, method) for heard in waiting.values()]
    parts = [partial(_named, job.model.name, part) for job in jobs for part in job.parts]
    with runner.results(parts, "Fitting") as results:
        for job in jobs:
            for listener, fit in job.assemble([*islice(results, len(job.parts))]).items():
                fits[job.model.name, listener] = cache.kept(job.model.name, listener, fit)
    for model in models:
        if method.population and method.uses_grid(model) and model.free:
            alone = {name: fits[model.name, name] for name in listeners}
            together = pooling.pooled(model, alone, listeners)
            fits |= {(model.name, name): fit for name, fit in together.items()}
    return fits


def _named(name: str, part: Callable[[], Any]) -> Any:
    with concerning(name):
        return part()


def _grid_jobs(
    model: Model, listeners: dict[str, pd.DataFrame], method: Method, models: int
) -> Iterator[_Job]:
    cohorts = defaultdict(list)
    for name, heard in listeners.items():
        cohorts[frozenset(heard.get(model.key, ()))].append(name)
    for names in cohorts.values():
        size = min(max(-(-len(names) * models // _FEWEST_JOBS), 1), _MOST_LISTENERS)
        for start in range(0, len(names), size):
            share = {name: listeners[name] for name in names[start : start + size]}
            yield _Job(model, [partial(_on_grid, model, share, method)], lambda fits: dict(*fits))


def _on_grid(model: Model, listeners: dict[str, pd.DataFrame], method: Method) -> dict[str, Fit]:
    grid = model.grid(next(iter(listeners.values())))
    return {name: exhaustive.fit_listener(grid, heard, method) for name, heard in listeners.items()}


def _laplace_job(model: Model, trials: pd.DataFrame, method: Method) -> _Job:
    starts = [partial(laplace.optimize, model, trials, n) for n in range(model.starts)]
    folds = [partial(laplace.predict_fold, model, trials, n) for n in sorted({*trials.fold})]

    def assemble(results: list[Any]) -> dict[str, Fit]:
        peaks, predictions = results[: len(starts)], results[len(starts) :]
        return laplace.fits(model, trials, peaks, predictions, with_draws=method.keeps_draws)

    return _Job(model, [*starts, *folds], assemble)
