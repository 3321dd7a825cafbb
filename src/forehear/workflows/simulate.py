"""A simulated listener's responses."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from forehear.core.errors import InputError
from forehear.core.rng import Seed, generator
from forehear.drex import DREX
from forehear.fitting.dependence import draw_responses
from forehear.io.files import PathLike
from forehear.io.outputs import NamedOutputs
from forehear.io.results import read_listener
from forehear.io.tables import SEPARATORS, key, table_text
from forehear.reports.table import free_name
from forehear.tasks import Sheet, TrialSource, task_named

from .session import Session


def simulate(
    task: str,
    trials: TrialSource,
    output: PathLike | None = None,
    *,
    model: DREX | Mapping[str, Any] | PathLike | None = None,
    seed: Seed = None,
    force: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """The trials, with ``p``, a listener's probability of response 1, and a ``response`` drawn.

    ``model`` is a `DREX`, a listener that `fit` saved, or its file. The ``options`` are those of
    `fit` for the table and the task, and parameters by name, which override the model's.
    Columns already named ``p`` or ``response`` are kept, as ``input_p`` and ``input_response``.
    An ``output`` that is not an unedited file of simulated trials is replaced only with ``force``.
    """
    if output is not None and Path(output).suffix.lower() not in SEPARATORS:
        raise InputError(f"{output}: simulated trials are written as .csv or .tsv")
    model = model.to_dict() if isinstance(model, DREX) else model
    is_file = isinstance(model, str | os.PathLike)
    saved = read_listener(model) if is_file else dict(model or {})  # type: ignore[arg-type]
    if saved and "model" not in saved:
        saved = {"model": saved}
    if saved.get("task", task) != task:
        raise InputError(f"the model is for the task {saved['task']}, not {task}")
    given = {name: options.pop(name) for name in task_named(task).parameters if name in options}
    session = Session.open(task, trials, options, saved=saved)
    inputs: list[Any] = [*session.files, *[model] * is_file]
    named = NamedOutputs([output] if output else [], verb="simulate", inputs=inputs, force=force)
    listener = session.task.listener(session.trials, saved, given)
    p = listener.probability(session.trials)

    folder = Path(output).parent if output else Path()
    if isinstance(trials, pd.DataFrame):
        table = trials.iloc[session.sheets[0].table.cells.index - 1]
    else:
        table = pd.concat(
            [_as_written(sheet, folder, len(session.sheets) > 1) for sheet in session.sheets]
        )
    clashes = [name for name in table.columns if key(str(name)) in ("p", "response")]
    table = table.rename(columns={name: free_name(name, list(table.columns)) for name in clashes})
    drawn = draw_responses(listener, session.trials, p, generator(seed))
    table = table.reset_index(drop=True).assign(p=p, response=drawn.astype(int))
    if output is not None:
        text = table_text(table, separator=SEPARATORS[Path(output).suffix.lower()])
        named.write({Path(output): text})
    return table


def _as_written(sheet: Sheet, folder: Path, is_one_of_several: bool) -> pd.DataFrame:
    """A table's own columns, with what it needs to be read again from ``folder``."""
    columns: dict[str, Any] = {"listener": sheet.listeners()} if is_one_of_several else {}
    for n, name in enumerate(sheet.table.names):
        if key(name) != "listener" or not is_one_of_several:
            columns[free_name(name, list(columns))] = sheet.table.values(n)
    if sheet.has("stimulus") and all(file.is_file() for file in sheet.files("stimulus")):
        moved = [Path(os.path.relpath(file, folder)).as_posix() for file in sheet.files("stimulus")]
        columns[str(sheet.text("stimulus").name)] = moved
    return pd.DataFrame(columns)
