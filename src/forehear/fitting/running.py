"""Sharing work among cores or a cluster, and keeping finished fits so that a rerun skips them."""

import json
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from forehear.core.errors import concerning
from forehear.core.parallel import Progress, parallel_map, unreported
from forehear.io.digests import cache_key, digest

from .fits import Fit, Method
from .model import Model


@dataclass(frozen=True, kw_only=True)
class Runner:
    """``cache`` is a folder for finished fits; with ``redo``, those in it are ignored."""

    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress = unreported
    cache: Path | None = None
    redo: bool = False

    @contextmanager
    def results(self, parts: Sequence[Callable[[], Any]], stage: str) -> Iterator[Iterator[Any]]:
        """Run some functions, and give their results in order as they come."""
        with threadpool_limits(1):  # the parts fill the cores
            done = parallel_map(operator.call, parts, jobs=self.jobs, scheduler=self.scheduler)
            yield (results := iter(self.progress(done, len(parts), stage)))
            next(results, None)  # which lets a progress bar and the workers finish


class FitCache:
    """A file for each fit, named by a digest of its model, its method and all of its data."""

    def __init__(
        self,
        runner: Runner,
        models: Sequence[Model],
        listeners: dict[str, pd.DataFrame],
        method: Method,
    ) -> None:
        self._files: dict[tuple[str, str], Path] = {}
        self._redo = runner.redo
        if runner.cache is None or method.keeps_draws:  # draws hold functions, and are not kept
            return
        data = {name: digest_of(heard) for name, heard in listeners.items()}
        everyone = digest(data)
        for model, settings in ((model, model.cache_key()) for model in models):
            for name in listeners if settings else ():
                heard = [name, everyone] if model.is_pooled else data[name]
                key = cache_key(settings, repr(method), heard)
                self._files[model.name, name] = runner.cache / f"{key[:32]}.json"

    def recalled(self) -> dict[tuple[str, str], Fit]:
        fits = {}
        for key, file in () if self._redo else self._files.items():
            with suppress(OSError, TypeError, ValueError):
                fits[key] = Fit(**json.loads(file.read_bytes()))
        return fits

    def kept(self, model: str, listener: str, fit: Fit) -> Fit:
        """This needs no draft, as a file that was cut short is not JSON, and so is not recalled."""
        if (file := self._files.get((model, listener))) and fit.population is None:
            with concerning(file):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(json.dumps(vars(fit), default=lambda array: array.tolist()))
        return fit


def digest_of(trials: pd.DataFrame) -> str:
    """Digest one listener's trials. A ``stimulus_key`` stands for any columns of objects."""
    columns = trials.drop(columns=["listener", "input_row"], errors="ignore")
    objects = [
        name for name, dtype in columns.dtypes.items() if pd.api.types.is_object_dtype(dtype)
    ]
    if "stimulus_key" in trials:
        firsts = columns[objects].iloc[0].items()
        columns = columns.drop(
            columns=[name for name, x in firsts if not pd.api.types.is_scalar(x)]
        )
    else:  # as text, a long array would be cut short
        whole = columns[objects].map(lambda x: x.tolist() if hasattr(x, "tolist") else x)
        columns = columns.assign(**{str(name): whole[name] for name in objects})
    return digest(columns.to_csv(index=False))
