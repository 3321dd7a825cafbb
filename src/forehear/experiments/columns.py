"""The columns of a custom experiment's trials: those that arrange it, and those carried along."""

import logging
import math
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.arrays import Flags
from forehear.core.errors import InputError, listing
from forehear.io.tables import cell_text, key
from forehear.stimuli.paradigm import Trial
from forehear.tasks.tables import TrialTable

logger = logging.getLogger("forehear")

MOST_TRIALS = 100_000
# The optional columns, each with the names that other programs give it.
COLUMNS = {
    "right_answer": ("correct_answer", "correct_response", "corrAns", "right_choice"),
    "block": (),
    "training": ("practice",),
    "order": (),
}
# What `responses` writes in every task, and then what it writes in all for a custom one.
RESERVED = {
    *("listener", "run", "response", "choice", "correct", "rt_s", "stimulus", "design_trial"),
    *("pause_s", "hearings", "device", "latency_s", "stored"),
}
_OURS = RESERVED | {"trial", "block", "window_s", "source_file", "right_answer"}


def column_for(table: TrialTable, ours: str) -> str | None:
    """Find the table's name for an optional column. Mapping it to nothing switches it off."""
    if ours in table.options.columns:
        position = table.column(ours) if table.options.columns[ours] else None
    else:
        position = table.raw.find(ours, *COLUMNS[ours])
    return None if position is None else table.raw.names[position]


def is_training(table: TrialTable) -> Flags:
    """Say which rows are for training. An empty cell means the test."""
    flags = np.zeros(len(table), bool)
    if name := column_for(table, "training"):
        is_given = ~table.is_blank(name)
        flags[is_given] = table.rows(is_given).truths(name)
    if flags.all():
        raise InputError("every row is for training, so there is no test")
    return flags


def arranged(table: TrialTable, rows: Flags, *, in_blocks: bool) -> tuple[list[list[int]], bool]:
    """Sort some rows into blocks, as their positions, and say whether their order is fixed.

    Blocks that are numbered come in the order of their numbers, and others as they first occur.
    """
    part = table.rows(rows)
    plan = pd.DataFrame({"row": np.flatnonzero(rows), "block": 0, "order": 0.0})
    if in_blocks and (block := column_for(table, "block")):
        plan["block"] = part.labels(block)
    if is_fixed := bool((order := column_for(table, "order")) and not part.is_blank(order).all()):
        assert order
        remedy = "; if the column means something else, give --column order="
        try:
            plan["order"] = part.raw.numbers(part.column(order), complete=True)
            if (is_tied := plan.duplicated(["block", "order"]).to_numpy()).any():
                problem = "is also the place of an earlier trial"
                raise part.raw.refusal(part.column(order), int(is_tied.argmax()), problem)
        except InputError as error:
            raise InputError(f"{error}{remedy}") from None
    is_numbered = pd.api.types.is_numeric_dtype(plan.block)
    blocks = plan.sort_values("order", kind="stable").groupby("block", sort=is_numbered)
    return [each.row.tolist() for _, each in blocks], is_fixed


def carried(table: TrialTable, *, replaced: list[str | None]) -> list[Trial]:
    """Give each row's cells in the types that JSON has, under names that are not ours.

    A column that is ``replaced`` by ours of the same name is left out.
    """
    names = table.raw.names
    if twice := [name for name in dict.fromkeys(names) if name and names.count(name) > 1]:
        raise InputError(f"several columns are named {listing(twice)}; rename all but one")
    columns, renamed, taken = {}, [], {*map(key, names)}
    for position, name in enumerate(names):
        if name in replaced and key(name) in _OURS:
            continue
        if key(name) in _OURS:
            longer = ("table_" * n + name for n in count(1))
            renamed.append(name := next(each for each in longer if key(each) not in taken))
            taken.add(key(name))
        columns[name or f"column_{position + 1}"] = values_of(table, position)
    if renamed:
        logger.warning("responses has columns of the same names, so yours are %s", listing(renamed))
    return [{name: values[n] for name, values in columns.items()} for n in range(len(table))]


def values_of(table: TrialTable, position: int) -> list[Any]:
    """Read a column for JSON. A file's cells become numbers only where that loses nothing."""
    if table.original is None:
        return [*map(_plain, table.raw.values(position).tolist())]
    return [*map(_plain, table.original.iloc[table.raw.cells.index - 1, position].tolist())]


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.number | np.bool_):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return None if value is pd.NaT else cell_text(value) or None
