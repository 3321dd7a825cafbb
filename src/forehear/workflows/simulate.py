"""A simulated listener's responses."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.columns import free_name
from forehear.core.errors import InputError, listing
from forehear.core.rng import Seed, generator
from forehear.fitting.model import Model
from forehear.fitting.responses import Response
from forehear.io.files import PathLike
from forehear.io.outputs import NamedOutputs
from forehear.io.results import saved_model
from forehear.io.tables import SEPARATORS, key, table_text
from forehear.tasks.tables import TrialSource, TrialTable

from .trials import TaskLike, Trials


def simulate(
    task: TaskLike,
    trials: TrialSource,
    output: PathLike | None = None,
    *,
    model: Any = None,
    seed: Seed = None,
    force: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Add a simulated listener's responses to a table of trials.

    Parameters
    ----------
    task, trials
        As for `fit`.
    output
        A .csv or .tsv file for the result.
    model
        The listener: an object such as a `DREX` or a `ShepardListener`, or the record or the file
        of one that `fit` saved. For a task of your own, it may be one of its models, or its name.
    seed
        For the responses. By default they are drawn afresh.
    force
        Replace an ``output`` that is not an unedited file of simulated trials.
    **options
        Those of `fit` for the tables and the task, and the listener's settings or parameters by
        name, which override those of ``model``.

    Returns
    -------
    pandas.DataFrame
        The trials, with ``p``, the probability of response 1, and a drawn ``response``. Other kinds
        of response have their own columns. A column that had such a name is kept, as ``input_p``.

    Examples
    --------
    >>> import forehear
    >>> design = forehear.stimuli.Shepard(repeats=2).design(rng=0)
    >>> listener = forehear.ShepardListener(lapse=1)
    >>> simulate("shepard", design, model=listener).p.unique().tolist()
    [0.5]
    """
    if output is not None and Path(output).suffix.lower() not in SEPARATORS:
        raise InputError(f"{output}: simulated trials are written as .csv or .tsv")
    is_name = isinstance(model, str) and not Path(model).suffix and not Path(model).exists()
    is_file = isinstance(model, str | os.PathLike) and not is_name
    if is_name or isinstance(model, Model):
        saved = {"name" if is_name else "object": model}
    else:
        saved = saved_model(model)
    if isinstance(task, str) and saved.get("task", task) != task:
        raise InputError(f"the model is for the task {saved['task']}, not {task}")
    read = Trials.open(task, trials, options, "simulate", saved)
    inputs: list[Any] = [*read.files, *[model] * is_file]
    named = NamedOutputs([output] if output else [], verb="simulate", inputs=inputs, force=force)
    response = read.task.simulated(read.frame, saved)
    added = {**response.summary(), **drawn(response, read.frame, generator(seed))}

    if isinstance(trials, pd.DataFrame):
        table = trials.iloc[read.tables[0].raw.cells.index - 1]
    else:
        places = getattr(read.task, "stimuli", None), Path(output or "").parent
        table = pd.concat(_as_written(each, *places, len(read.tables) > 1) for each in read.tables)
    clashes = [name for name in table.columns if key(str(name)) in added]
    table = table.rename(columns={name: free_name(name, list(table.columns)) for name in clashes})
    table = table.reset_index(drop=True).assign(**added)
    if output is not None:
        text = table_text(table, separator=SEPARATORS[Path(output).suffix.lower()])
        named.write({Path(output): text})
    return table


def drawn(response: Response, trials: pd.DataFrame, rng: np.random.Generator) -> dict[str, Any]:
    """Draw a response for each trial, and check that the model gave what it should."""
    sample = response.sample(rng)
    if len(sample) != len(trials) or not {*response.columns} <= {*sample.columns}:
        raise InputError(f"sample must give {len(trials)} rows of {listing(response.columns)}")
    return {str(name): values.to_numpy() for name, values in sample.items()}


def _as_written(
    table: TrialTable, stimuli: PathLike | None, folder: Path, is_one_of_several: bool
) -> pd.DataFrame:
    """Give a table's columns, with what it needs to be read again from ``folder``."""
    columns: dict[str, Any] = {"listener": table.listeners()} if is_one_of_several else {}
    for n, name in enumerate(table.raw.names):
        if key(name) != "listener" or not is_one_of_several:
            columns[free_name(name, list(columns))] = table.raw.values(n)
    if table.has("stimulus") and all(file.is_file() for file in table.files("stimulus", stimuli)):
        moved = [
            Path(os.path.relpath(file, folder)).as_posix()
            for file in table.files("stimulus", stimuli)
        ]
        columns[str(table.text("stimulus").name)] = moved
    return pd.DataFrame(columns)
