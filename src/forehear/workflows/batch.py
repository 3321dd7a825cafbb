"""From inputs to files of results: one input, or the one loop over a batch of them."""

import logging
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from forehear.core.errors import InputError, concerning
from forehear.core.parallel import Progress, on_one_core, parallel_map, unreported
from forehear.core.report import Report
from forehear.core.results import settings_of
from forehear.core.sound import Sound
from forehear.features.extracting import Source, kind_of
from forehear.io.digests import cache_key
from forehear.io.files import PathLike, refuse_to_replace
from forehear.io.manifest import SourceId
from forehear.io.outputs import NamedOutputs, Outputs
from forehear.reports.save import drafts_of, writer_for
from forehear.reports.several import Listeners
from forehear.reports.sources import remember

from .sources import as_list, find_sources, name_of, output_stems

logger = logging.getLogger("forehear")


@dataclass
class Outcome:
    """What became of one input. It failed if it has an ``error``, which names the cause.

    ``skipped`` says that its ``outputs`` were up to date. Without a folder it has a ``result``.
    """

    source: Path
    outputs: list[Path] = field(default_factory=list)
    skipped: bool = False
    error: str | None = None
    notices: list[str] = field(default_factory=list)
    result: xr.Dataset | Listeners | None = field(default=None, repr=False)


class Outcomes(Report, list[Outcome]):
    """A list with an `Outcome` for each input of a batch. As a table, it has a row for each."""

    kind = "batch"

    def to_frame(self) -> pd.DataFrame:
        rows = [
            {
                "source": str(each.source),
                "status": "failed" if each.error else "skipped" if each.skipped else "done",
                "outputs": "" if each.error else "; ".join(map(str, each.outputs)),
                "error": each.error or "",
                "notices": "; ".join(each.notices),
            }
            for each in self
        ]
        return pd.DataFrame(rows, columns=["source", "status", "outputs", "error", "notices"])

    def tally(self) -> str:
        """Count the inputs that were done, were skipped and failed."""
        n = Counter(self.to_frame().status)
        return f"{n['done']} done, {n['skipped']} skipped as up to date, {n['failed']} failed"

    def shown(self) -> list[pd.DataFrame | str]:
        return [self.tally(), self.to_frame()]

    def _extent(self) -> str:
        return f"of {len(self)} input(s): {self.tally()}"


class Job(ABC):
    """What a ``verb`` does to each input. In a folder, it ``takes`` only some kinds of file."""

    verb: ClassVar[str]
    takes: ClassVar[tuple[str, ...]] = ("sound", "score", "table")

    @property
    @abstractmethod
    def kind(self) -> str:
        """The kind of its results."""

    @abstractmethod
    def cache_key(self) -> str:
        """Give a text that changes with all that could change a result, apart from the input."""

    @abstractmethod
    def hear(self, source: Source, outputs: Sequence[Path]) -> xr.Dataset | Listeners:
        """Make the result that will be written to ``outputs``."""

    def other_inputs(self) -> Sequence[PathLike]:
        """List the files that it reads besides each input, which no output may replace."""
        return ()

    def is_ready(self) -> bool:
        """Say whether the work that all inputs share is done, so that no worker repeats it."""
        return True

    def cores_for(self, outcomes: Sequence[Outcome], jobs: int | None) -> tuple[int | None, bool]:
        """Choose how many cores a batch uses, and whether it needs processes for them."""
        return jobs, False

    def one(self, source: Source, outputs: Sequence[PathLike], *, force: bool) -> Any:
        """Hear one input, and write its result to each of the ``outputs``."""
        for path in outputs:
            writer_for(path, self.kind)
        files = [] if isinstance(source, Sound | pd.DataFrame) else [source]
        inputs, name = [*self.other_inputs(), *files], name_of(source)
        named = NamedOutputs(outputs, verb=self.verb, inputs=inputs, force=force, source=Path(name))
        with concerning(name):
            result = self.hear(source, [*map(Path, outputs)])
        for notice in _notices(result):
            logger.warning("%s: %s", name, notice)
        remember(result, Path(files[0]) if files else source)
        named.write(drafts_of(result, outputs))
        if not files:  # a result should not keep all of a sound's samples alive
            remember(result, None)
        return result

    def all(
        self,
        inputs: PathLike | Iterable[PathLike],
        folder: PathLike | None,
        *,
        formats: str | Sequence[str] = "csv",
        force: bool = False,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress = unreported,
    ) -> Outcomes:
        """Hear many inputs. A bad one stops nothing, and one that is up to date is skipped."""
        given = as_list(inputs)
        if any(isinstance(source, Sound | pd.DataFrame) for source in given):
            raise InputError("a batch takes files; give a Sound or a DataFrame to expect")
        place = Path.absolute if scheduler else Path  # workers have working folders of their own
        outputs = None if folder is None else self._opened(place(Path(folder)), force)
        outcomes = self._planned([place(Path(path)) for path in given], outputs, as_list(formats))
        work = partial(self._attempt, self.cache_key(), outputs)

        def finished() -> Generator[Outcome, None, None]:
            waiting = deque(outcomes)
            while waiting and not self.is_ready():
                yield work(waiting.popleft())
            cores, processes = self.cores_for(waiting, jobs)
            yield from parallel_map(
                work, [*waiting], jobs=cores, processes=processes, scheduler=scheduler
            )

        try:
            with threadpool_limits(1), closing(finished()) as results:
                return Outcomes(progress(results, len(outcomes), "Listening"))
        finally:
            if outputs:  # workers that were stopped have not cleared up after themselves
                outputs.recover()

    def _opened(self, folder: Path, force: bool) -> Outputs:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, but several inputs need a folder for outputs")
        outputs = Outputs(folder=folder, verb=self.verb, force=force)
        outputs.recover()
        return outputs

    def _planned(
        self, given: list[Path], outputs: Outputs | None, formats: Sequence[str]
    ) -> list[Outcome]:
        """Find the inputs, and name a file of each format for each of them."""
        names = {
            Path(str(file)): name
            for file, name in find_sources(given, skip=outputs.recorded() if outputs else ())
            if file in given or kind_of(name) in self.takes
        }
        if not names:
            raise InputError(f"there are no {'inputs' if self.takes[1:] else 'sounds'}")
        if outputs is None:
            return [Outcome(source) for source in names]
        suffixes = dict.fromkeys(f".{name.lstrip('.').lower()}" for name in formats)
        for suffix in suffixes:
            writer_for(f"NAME{suffix}", self.kind)
        outcomes = [
            Outcome(source, [outputs.folder / f"{stem}{suffix}" for suffix in suffixes])
            for source, stem in zip(names, output_stems([*names], [*names.values()]), strict=True)
        ]
        paths = [path for outcome in outcomes for path in outcome.outputs]
        refuse_to_replace([*names, *self.other_inputs()], paths)
        return outcomes

    def _attempt(self, settings: str, outputs: Outputs | None, outcome: Outcome) -> Outcome:
        """Hear one input and write its files, unless they were made with these ``settings``."""
        try:
            with concerning(source := outcome.source), on_one_core():
                if outputs:
                    source_id = SourceId.of([source])
                    key = cache_key(source.name, *source_id.files.values(), settings)
                    outputs = replace(outputs, source_id=source_id, cache_key=key)
                    if outputs.are_current(outcome.outputs):
                        return replace(outcome, skipped=True)
                    outputs.check(outcome.outputs)
                result = self.hear(source, outcome.outputs)
                outcome.notices = _notices(result)
                remember(result, source)
                if outputs is None:
                    return replace(outcome, result=result)
                outputs.write(drafts_of(result, outcome.outputs))
        except InputError as error:
            outcome.error = str(error)
        return outcome


def _notices(result: xr.Dataset | Listeners) -> list[str]:
    """List what to tell the user, once even if several listeners have it to say."""
    results = [result] if isinstance(result, xr.Dataset) else result.values()
    notices = [settings_of(each).get("notices", []) for each in results]
    return notices[0] if len(notices) == 1 else list(dict.fromkeys(chain(*notices)))
