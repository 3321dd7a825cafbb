"""A simulated listener's responses."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.columns import free_name
from forehear.core.errors import InputError, listing
from forehear.core.rng import Seed, generator
from forehear.fitting.model import Model, Values
from forehear.fitting.responses import Response
from forehear.io.files import PathLike
from forehear.io.outputs import NamedOutputs
from forehear.io.tables import SEPARATORS, key, table_text
from forehear.tasks.tables import TrialSource, TrialTable

from .people import people_in
from .trials import TaskLike, Trials


def simulate(
    task: TaskLike,
    trials: TrialSource,
    output: PathLike | None = None,
    *,
    model: Any = None,
    listeners: int | None = None,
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
        of one that `fit` saved. It may also be one of the task's models or its name, such as
        "weibull" for "psychometric". A whole fit, or its folder, gives a group: new people from its
        population if it has one, and otherwise the listeners who were fitted.
    listeners
        How many people to draw for each group of such a fit. By default, as many as it had.
    seed
        For the responses. By default they are drawn afresh.
    force
        Replace an ``output`` that is not an unedited file of simulated trials.
    **options
        Those of `fit` for the tables and the task, and the listener's settings or parameters by
        name, which override those of ``model``. With no saved listener, "psychometric" and
        "precision" need a value for each free parameter.

    Returns
    -------
    pandas.DataFrame
        The trials, with ``p``, the probability of response 1, and a drawn ``response``. A rating or
        a reproduction has ``mean_response`` in place of ``p``, and a reaction time has
        ``median_rt_s`` and ``rt_s``. A column that had such a name is kept, as ``input_p``. For a
        group, the trials are repeated for each ``listener``, with any group or condition.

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
    rng = generator(seed)
    people, files = people_in(model, listeners, rng)
    saved = people[0]
    if isinstance(task, str) and saved.get("task", task) != task:
        raise InputError(f"the model is for the task {saved['task']}, not {task}")
    read = Trials.open(task, trials, options, "simulate", saved)
    inputs: list[Any] = [*read.files, *files]
    named = NamedOutputs([output] if output else [], verb="simulate", inputs=inputs, force=force)
    if isinstance(trials, pd.DataFrame):
        given = trials.iloc[read.tables[0].raw.cells.index - 1]
    else:
        places = getattr(read.task, "stimuli", None), Path(output or "").parent
        given = pd.concat(_as_written(each, *places, len(read.tables) > 1) for each in read.tables)

    parts = []
    for record, heard, labels in _sittings(read, people):
        response = read.task.like(record).simulated(heard, record)
        added = {**labels, **response.summary(), **drawn(response, heard, rng)}
        part = given.iloc[heard.input_row.to_numpy()]
        clashes = [name for name in part.columns if key(str(name)) in map(key, added)]
        part = part.rename(columns={name: free_name(name, list(part.columns)) for name in clashes})
        parts.append(part.reset_index(drop=True).assign(**added))
    table = pd.concat(parts, ignore_index=True)
    if output is not None:
        text = table_text(table, separator=SEPARATORS[Path(output).suffix.lower()])
        named.write({Path(output): text})
    return table


def _sittings(
    read: Trials, people: list[dict[str, Any]]
) -> Iterator[tuple[dict[str, Any], pd.DataFrame, dict[str, Any]]]:
    """Yield each saved listener with their trials, and with the labels to be added to those.

    One listener takes all the trials. In a group, each person takes one listener's trials, in
    turn. If the table has the column of a group or a condition, they take the rows that match.
    """
    if not people[0].get("in_group"):
        yield people[0], read.frame, {}
        return
    numbers = {name: n for n, name in enumerate(dict.fromkeys(each["listener"] for each in people))}
    names = [name for name in people[0].get("conditions", {}) if read.tables[0].has(name)]
    columns = {name: read.column(name).astype(str).str.casefold() for name in names}
    for record in people:
        heard, labels = read.frame, dict(record.get("conditions", {}))
        for name, values in columns.items():
            if (
                heard := heard[values[heard.index] == str(value := labels.pop(name)).casefold()]
            ).empty:
                raise InputError(f"the fit has {name} {value}, which is on none of these trials")
        designs = heard.listener.unique()
        heard = heard[heard.listener == designs[numbers[record["listener"]] % len(designs)]]
        yield record, heard.reset_index(drop=True), {"listener": record["listener"], **labels}


def answered(
    model: Model, design: pd.DataFrame, values: Values, listener: str, rng: np.random.Generator
) -> pd.DataFrame:
    """Give a design the responses of a simulated listener, ready to be fitted."""
    trials = design.reset_index(drop=True).assign(listener=listener)
    response = model.predict(trials, values)
    trials = trials.assign(**drawn(response, trials, rng))
    return trials.assign(scored=trials[response.columns[0]].notna())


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
