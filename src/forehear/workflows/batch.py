"""Many inputs, each heard on its own and written to a folder."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from forehear.core.errors import InputError, concerning
from forehear.core.parallel import Progress, parallel_map, unreported
from forehear.core.results import settings_of
from forehear.core.sound import Sound
from forehear.io.digests import cache_key
from forehear.io.files import PathLike, refuse_to_replace
from forehear.io.manifest import Origin
from forehear.io.outputs import Outputs
from forehear.reports.save import FIGURES, drafts_of, writer_for

from .expect import listen
from .request import Request
from .sources import as_list, find_sources, output_stems

_BYTES_WORTH_PROCESSES = 2_000_000  # for less, starting them takes longer than the work
_OUTPUTS_WORTH_PROCESSES = 50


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
    result: xr.Dataset | None = None


def expect_all(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    formats: str | Sequence[str] = "csv",
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = unreported,
    **options: Any,
) -> list[Outcome]:
    """`expect` for files and folders, on ``jobs`` cores (default: all), with the same options.

    No input's result depends on the others; to pool a prior, give ``prior_from``. Each gets a file
    of each of the ``formats`` in the folder ``output``. A bad input does not stop the rest. An
    input is skipped if its outputs are up to date, and fails if they would replace a file that
    `expect` did not write from it, or that was edited since; ``force`` overrides both.

    With the address of a Dask ``scheduler``, its workers do the work. They must see the same files.
    """
    if scheduler:  # the workers have working folders of their own
        inputs, output = (
            [Path(path).absolute() for path in as_list(inputs)],
            output and Path(output).absolute(),
        )
    request = Request.of(**options)
    outputs = batch_outputs(output, verb="expect", force=force)
    found = find_sources(as_list(inputs), skip=outputs.recorded() if outputs else ())
    outcomes = [Outcome(Path(str(source))) for source, _ in found]
    if not outcomes:
        raise InputError("there are no inputs")
    if any(isinstance(source, Sound | pd.DataFrame) for source, _ in found):
        raise InputError("a batch takes files; give a Sound or a DataFrame to expect")
    if outputs:
        name_outputs(outcomes, [name for _, name in found], outputs.folder, as_list(formats))
        paths = [path for outcome in outcomes for path in outcome.outputs]
        refuse_to_replace([*(outcome.source for outcome in outcomes), *request.files], paths)
    work = partial(attempt, partial(_heard, request), request.fingerprint(), outputs)

    def finished() -> Generator[Outcome, None, None]:
        # The first to need it hears ``prior_from`` here, so that workers need not each do so.
        waiting = deque(outcomes)
        while waiting and request.prior_from and not request.is_exposed:
            yield work(waiting.popleft())
        cores = jobs if _is_worth_processes(waiting) else 1
        yield from parallel_map(work, [*waiting], jobs=cores, processes=True, scheduler=scheduler)

    try:
        with closing(finished()) as results:
            return list(progress(results, len(outcomes), "Listening"))
    finally:
        if outputs:  # workers that were stopped have not cleared up after themselves
            outputs.recover()


def batch_outputs(folder: PathLike | None, *, verb: str, force: bool) -> Outputs | None:
    """A batch's folder, if it has one, cleared of what an interrupted run left."""
    if folder is None:
        return None
    if Path(folder).exists() and not Path(folder).is_dir():
        raise InputError(f"{folder} is a file, but several inputs need a folder for their outputs")
    outputs = Outputs(folder=Path(folder), verb=verb, force=force)
    outputs.recover()
    return outputs


def name_outputs(
    outcomes: Sequence[Outcome],
    names: Sequence[Path],
    folder: Path,
    formats: Iterable[str],
    *,
    pitch: bool = False,
) -> None:
    """Give each outcome a file of each format in ``folder``, named after its input."""
    suffixes = dict.fromkeys(f".{name.lstrip('.').lower()}" for name in formats)
    for suffix in suffixes:
        writer_for(f"NAME{suffix}", pitch=pitch)
    stems = output_stems([outcome.source for outcome in outcomes], names)
    for outcome, stem in zip(outcomes, stems, strict=True):
        outcome.outputs = [folder / f"{stem}{suffix}" for suffix in suffixes]


def _is_worth_processes(outcomes: Sequence[Outcome]) -> bool:
    size = sum(each.source.stat().st_size for each in outcomes if each.source.exists())
    figures = sum(path.suffix in FIGURES for each in outcomes for path in each.outputs)
    return size > _BYTES_WORTH_PROCESSES or len(outcomes) + 15 * figures > _OUTPUTS_WORTH_PROCESSES


def _heard(request: Request, outcome: Outcome) -> xr.Dataset:
    return listen(outcome.source, request, jobs=1)


def attempt(
    hear: Callable[[Outcome], xr.Dataset], settings: str, outputs: Outputs | None, outcome: Outcome
) -> Outcome:
    """Hear one input and write its files, unless they were already made with these ``settings``."""
    try:
        with concerning(source := outcome.source):
            if outputs:
                origin = Origin.of([source])
                key = cache_key(source.name, *origin.files.values(), settings)
                outputs = replace(outputs, origin=origin, cache_key=key)
                if outputs.are_current(outcome.outputs):
                    return replace(outcome, skipped=True)
                outputs.check(outcome.outputs)
            result = hear(outcome)
            outcome.notices = settings_of(result).get("notices", [])
            if outputs is None:
                return replace(outcome, result=result)
            outputs.write(drafts_of(result, outcome.outputs))
    except InputError as error:
        outcome.error = str(error)
    return outcome
