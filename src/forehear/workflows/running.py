"""Fitting every listener with every model, on all cores or a cluster.

A job is one model and a few listeners who heard the same stimuli, and so share its grid. Each
finished fit is kept under a digest of all that it depends on, so that a rerun does only the rest.
"""

import json
import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from forehear.core.errors import concerning
from forehear.core.parallel import Progress, parallel_map, unreported
from forehear.fitting import Fit, Method, Model, estimate
from forehear.io.digests import cache_key, digest

_MOST_LISTENERS = 20  # in a job
_FEWEST_JOBS = 8  # if there are listeners enough, so that cores have some each


@dataclass(frozen=True)
class _Job:
    model: Model
    method: Method
    listeners: dict[str, pd.DataFrame]


@dataclass(frozen=True, kw_only=True)
class Runner:
    """``cache`` is a folder for finished fits; with ``redo``, those in it are ignored."""

    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress = unreported
    cache: Path | None = None
    redo: bool = False

    def fit(
        self, trials: pd.DataFrame, models: Sequence[Model], method: Method
    ) -> dict[tuple[str, str], Fit]:
        """By model's name and listener."""
        method.check(models)
        listeners = {str(name): own for name, own in trials.groupby("listener", sort=False)}
        files = self._files(listeners, models, method)
        fits = {} if self.redo else {key: fit for key in files if (fit := _recalled(files[key]))}
        jobs = [
            _Job(model, method, {name: listeners[name] for name in names})
            for cohort in _cohorts(listeners)
            for model in models
            for names in _shares(
                [name for name in cohort if (model.name, name) not in fits], len(models)
            )
        ]
        with threadpool_limits(1):  # the jobs fill the cores
            done = parallel_map(_run, jobs, jobs=self.jobs, scheduler=self.scheduler)
            for found in self.progress(done, len(jobs), "Fitting"):
                fits |= found
                for key in found.keys() & files.keys():
                    _keep(found[key], files[key])
        return fits

    def each(self, jobs: Sequence[Callable[[], Any]], stage: str) -> list[Any]:
        """The results of any jobs, in order. They are not kept for a rerun."""
        with threadpool_limits(1):
            done = parallel_map(operator.call, jobs, jobs=self.jobs, scheduler=self.scheduler)
            return list(self.progress(done, len(jobs), stage))

    def _files(
        self, listeners: dict[str, pd.DataFrame], models: Sequence[Model], method: Method
    ) -> dict[tuple[str, str], Path]:
        if self.cache is None:
            return {}
        deciding = ["stimulus_key", "condition", "response"]
        data = {
            name: digest(own.filter(deciding).to_csv(index=False))
            for name, own in listeners.items()
        }
        return {
            (model.name, name): self.cache / f"{cache_key(settings, data[name])[:32]}.json"
            for model, settings in ((model, repr((model, method))) for model in models)
            for name in listeners
        }


def _cohorts(listeners: dict[str, pd.DataFrame]) -> list[list[str]]:
    by_stimuli = defaultdict(list)
    for name, own in listeners.items():
        by_stimuli[frozenset(own.stimulus_key)].append(name)
    return list(by_stimuli.values())


def _shares(names: list[str], models: int) -> Iterator[list[str]]:
    size = min(max(-(-len(names) * models // _FEWEST_JOBS), 1), _MOST_LISTENERS)
    return (names[start : start + size] for start in range(0, len(names), size))


def _run(job: _Job) -> dict[tuple[str, str], Fit]:
    first = next(iter(job.listeners.values()))
    stimuli = first.drop_duplicates("stimulus_key").sort_values("stimulus_key")
    with concerning(job.model.name):
        grid, places = job.model.grid(stimuli), pd.Index(stimuli.stimulus_key)
        return {
            (job.model.name, name): estimate(
                grid, places.get_indexer(pd.Index(own.stimulus_key)), own, job.method
            )
            for name, own in job.listeners.items()
        }


def _keep(fit: Fit, file: Path) -> None:
    """This needs no draft, as a file that was cut short is not JSON, and so is not recalled."""
    with concerning(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(asdict(fit)))


def _recalled(file: Path) -> Fit | None:
    with suppress(OSError, TypeError, ValueError):
        return Fit(**json.loads(file.read_bytes()))
    return None
