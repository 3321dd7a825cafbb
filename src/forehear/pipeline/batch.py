"""Many inputs: read them all, pool their prior, then listen to each and write its outputs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from forehear.core.errors import InputError, concerning
from forehear.core.parallel import Progress, parallel_map, unreported
from forehear.drex import DREX
from forehear.features import Steps
from forehear.io.files import PathLike, refuse_to_replace
from forehear.reports.save import save, writer_for

from .expect import listen
from .ledger import Ledger, content_digest, digest, origin_of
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


@dataclass
class _Task:
    outcome: Outcome
    content: str | None = None
    steps: Steps | None = None
    model: dict[str, Any] | None = None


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

    Inputs with the same features share one prior, so that they can be compared. Each gets a file
    of each of the ``formats`` in the folder ``output``. A bad input does not stop the rest. An
    input is skipped if its outputs are up to date, and fails if they would replace a file that no
    batch wrote from it, or that was edited since; ``force`` overrides both.

    With the address of a Dask ``scheduler``, its workers do the work. They must see the same files.
    """
    if scheduler:  # the workers have working folders of their own
        inputs, output = (
            [Path(path).absolute() for path in as_list(inputs)],
            output and Path(output).absolute(),
        )
    request = Request.of(**options)
    ledger = None if output is None else Ledger(Path(output))
    found = find_sources(as_list(inputs), skip=ledger.outputs() if ledger else ())
    tasks = [_Task(Outcome(Path(str(source)))) for source in found]
    if not tasks:
        raise InputError("there are no inputs")
    if output is not None:
        _name_outputs(tasks, list(found.values()), Path(output), as_list(formats))
        sources = [task.outcome.source for task in tasks]
        outputs = [path for task in tasks for path in task.outcome.outputs]
        refuse_to_replace([*sources, *request.files], outputs)
    processes = _is_worth_processes(tasks)

    def run(stage: str, work: Callable[[_Task], None], todo: list[_Task]) -> None:
        done = parallel_map(
            partial(_attempt, work),
            todo,
            jobs=jobs if processes else 1,
            processes=True,
            scheduler=scheduler,
        )
        for task, finished in zip(todo, progress(done, len(todo), stage), strict=True):
            vars(task).update(vars(finished))

    _settle_priors(tasks, request, ledger, force, partial(run, "Reading", partial(_read, request)))
    ready = [task for task in tasks if not task.outcome.error]
    if ledger and not force:
        for task in ready:
            _attempt(partial(_consult, ledger, request), task)
    todo = [task for task in ready if not (task.outcome.skipped or task.outcome.error)]
    run("Listening", partial(_listen, request, ledger), todo)
    return [task.outcome for task in tasks]


def _settle_priors(
    tasks: list[_Task],
    request: Request,
    ledger: Ledger | None,
    force: bool,
    read: Callable[[list[_Task]], None],
) -> None:
    """Give each task its model. If no input has changed, the last run's serve, and none is read."""
    cause, models = "", None
    if ledger:
        for task in tasks:
            task.content = content_digest(task.outcome.source)
        cause = digest(request.fingerprint(), [(str(t.outcome.source), t.content) for t in tasks])
        models = None if force else ledger.recall(cause)
    for task, model in zip(tasks, models or [], strict=False):
        task.model = model
    read([task for task in tasks if not task.model])
    if any(task.steps for task in tasks):
        if models:  # an input that failed before can be read now, so it joins the pool
            read([task for task in tasks if task.model])
        _pool_priors([task for task in tasks if task.steps], request)
        if ledger:
            ledger.remember(cause, [task.model for task in tasks])


def _name_outputs(tasks: list[_Task], names: list[Path], folder: Path, formats: list[str]) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but several inputs need a folder for their outputs")
    suffixes = dict.fromkeys(f".{name.lstrip('.').lower()}" for name in formats)
    for suffix in suffixes:
        writer_for(f"NAME{suffix}")
    stems = output_stems([task.outcome.source for task in tasks], names)
    for task, stem in zip(tasks, stems, strict=True):
        task.outcome.outputs = [folder / f"{stem}{suffix}" for suffix in suffixes]


def _is_worth_processes(tasks: list[_Task]) -> bool:
    size = sum(task.outcome.source.stat().st_size for task in tasks if task.outcome.source.exists())
    outputs = [path.suffix for task in tasks for path in task.outcome.outputs]
    figures = sum(suffix in (".png", ".pdf", ".svg") for suffix in outputs)
    return size > _BYTES_WORTH_PROCESSES or len(tasks) + 15 * figures > _OUTPUTS_WORTH_PROCESSES


def _attempt(work: Callable[[_Task], None], task: _Task) -> _Task:
    try:
        with concerning(task.outcome.source):
            work(task)
    except InputError as error:
        task.outcome.error, task.steps = str(error), None
    return task


def _read(request: Request, task: _Task) -> None:
    task.steps = request.read(task.outcome.source)


def _pool_priors(tasks: list[_Task], request: Request) -> None:
    pools: dict[tuple[str, ...], list[tuple[_Task, Steps]]] = defaultdict(list)
    for task in tasks:
        if task.steps:
            pools[tuple(task.steps.values)].append((task, task.steps))
    for pool in pools.values():
        try:
            listener, notices = request.with_prior([steps for _, steps in pool])
        except InputError as error:
            for task, _ in pool:
                task.outcome.error = f"{task.outcome.source}: {error}"
        else:
            pool[0][0].outcome.notices += notices
            for task, _ in pool:
                task.model = listener.to_dict()


def _cause(task: _Task, request: Request) -> str:
    return digest(task.outcome.source.name, task.content, task.model, request.fingerprint())


def _consult(ledger: Ledger, request: Request, task: _Task) -> None:
    origin = origin_of(task.outcome.source, task.content)
    task.outcome.skipped = ledger.are_done(task.outcome.outputs, _cause(task, request), origin)


def _listen(request: Request, ledger: Ledger | None, task: _Task) -> None:
    outcome, steps = task.outcome, task.steps or request.read(task.outcome.source)
    result = listen(DREX.from_dict(task.model or {}), steps, request, source=outcome.source, jobs=1)
    outcome.notices, task.steps = outcome.notices + steps.notices, None
    if ledger is None:
        outcome.result = result
        return
    for path in outcome.outputs:
        save(result, path)
        ledger.enter(path, _cause(task, request), origin_of(outcome.source, task.content))
