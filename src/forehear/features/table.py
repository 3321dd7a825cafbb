"""Features that are a table's columns, row by row."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, listing
from forehear.io.tables import Table, key, read_table, selected, table_from_frame
from forehear.io.tables.selection import Selection

from .extraction import Extraction
from .reading import Reading

_TIME_COLUMNS = ("time_s", "onset_s", "onset")
_DURATION_COLUMNS = ("duration_s", "duration")
LABELS_HINT = "; to hear a column of labels, give --listener ppm"


def table_steps(source: Path | pd.DataFrame, reading: Reading, *, categories: bool) -> Extraction:
    theirs = reading.columns
    table = selected(_table(source, reading), reading.where)
    time, duration = (
        table.require(theirs[names[0]]) if names[0] in theirs else table.find(*names)
        for names in (_TIME_COLUMNS, _DURATION_COLUMNS)
    )
    by = [table.require(theirs.get(name, name)) for name in reading.by]
    numbers = {name: table.require(name) for name in reading.numbers}
    features = _feature_columns(table, reading.features, theirs, {time, *numbers.values(), *by})
    groups = _groups(table, by) if by else None
    labelled = {
        name: categories_in(table, column)
        for name, column in features.items()
        if categories and holds_labels(table, column)
    }
    steps = Extraction(
        time_s=_times(table, time, groups, reading.frame_s),
        values={
            name: labelled[name][0] if name in labelled else _numbers(table, column)
            for name, column in features.items()
        },
        categories={name: labels for name, (_, labels) in labelled.items()},
        timed=time is not None or reading.frame_s is not None,
        groups=groups,
        numbers={name: table.numbers(n, complete=True) for name, n in numbers.items()},
        notices=list(table.notices),
    )
    spelled = dict(zip(by, reading.by, strict=True))
    for column, name in enumerate(table.names):
        if column != time and column not in features.values():
            steps.carried.append((spelled.get(column, name), table.values(column)))
    if duration is not None and (values := table.values(duration)).dtype != object:
        steps.duration_s = values.astype(np.float64)
    steps.notices_of_time = _about_time(steps, table)
    steps.notices += [*_about_missing_values(steps), *steps.notices_of_time]
    return steps


def _table(source: Path | pd.DataFrame, reading: Reading) -> Table:
    if isinstance(source, pd.DataFrame):
        return table_from_frame(source)
    named = [*reading.features, *reading.by, *reading.numbers]
    selecting = [Selection.parse(rule).column for rule in reading.where]
    wanted = [reading.columns.get(name, name) for name in [*named, *selecting, *_TIME_COLUMNS]]
    return read_table(
        source,
        wanted=wanted,
        decimal=reading.decimal,
        sheet=reading.sheet,
        encoding=reading.encoding,
    )


def _feature_columns(
    table: Table, names: Sequence[str], theirs: Mapping[str, str], taken: set[int | None]
) -> dict[str, int]:
    free = [column for column in range(len(table.names)) if column not in taken]
    if table.unnamed and len(names) == len(free) and table.find(*names, *theirs.values()) is None:
        return dict(zip(names, free, strict=True))  # the options give the names that the file lacks
    if names:
        return {name: table.require(theirs.get(name, name)) for name in names}
    numeric = [column for column in free if table.holds_numbers(column)] or free
    if len(numeric) > 1:
        numeric = [column for column in numeric if key(table.names[column]) != "duration"]
    is_matrix = table.unnamed and all(dtype.kind in "biuf" for dtype in table.cells.dtypes)
    if len(numeric) == 1 or (is_matrix and numeric):
        return {key(table.names[column]) or "x": column for column in numeric}
    choices = listing(table.names[column] for column in numeric or range(len(table.names)))
    doubt = " (or, if its commas are decimal marks, give --decimal ,)" if table.unnamed else ""
    raise InputError(f"choose what to hear with --feature; the columns are {choices}{doubt}")


def holds_labels(table: Table, column: int) -> bool:
    """Whether a column is mostly text. One with a stray word among numbers is refused instead."""
    with suppress(InputError):
        table.numbers(column)  # which also reads a column that is all "NaN"
        return False
    return not table.holds_numbers(column)


def _numbers(table: Table, column: int) -> Floats:
    try:
        return table.numbers(column)
    except InputError as error:
        raise InputError(f"{error}{LABELS_HINT * holds_labels(table, column)}") from None


def categories_in(table: Table, column: int) -> tuple[Floats, tuple[str, ...]]:
    """Number a column's labels in the order that they first appear. An empty cell is missing."""
    cells = table.cells.iloc[:, column].fillna("").astype(str)
    numbers, labels = pd.factorize(cells.mask(cells.str.casefold().isin(["", "n/a", "nan"])))
    return np.where(numbers < 0, np.nan, numbers), tuple(labels)


def _groups(table: Table, by: Sequence[int]) -> NDArray[Any]:
    """A label for each row: the column's value, or those of several joined by a comma."""
    columns = [table.values(column) for column in by]
    for column, values in zip(by, columns, strict=True):
        if (missing := pd.isna(values) | (values == "")).any():
            raise table.refusal(column, int(missing.argmax()), "puts its row in no group")
    if len(columns) == 1:
        return columns[0]
    quoted = [[repr(label) if "," in label else label for label in map(str, c)] for c in columns]
    return np.array([", ".join(labels) for labels in zip(*quoted, strict=True)], dtype=object)


def _times(
    table: Table, time: int | None, groups: NDArray[Any] | None, frame_s: float | None
) -> Floats:
    if time is not None:
        return table.numbers(time, complete=True)
    rows = pd.Series(np.zeros(len(table.cells)))
    counted = rows.groupby(rows if groups is None else groups).cumcount()
    return np.round(counted.to_numpy(dtype=np.float64) * (frame_s or 1), 9)


def _about_missing_values(steps: Extraction) -> list[str]:
    return [
        f"{missing} of {len(values)} values of {name} are missing"
        for name, values in steps.values.items()
        if (missing := np.isnan(values).sum())
    ]


def _about_time(steps: Extraction, table: Table) -> list[str]:
    remarks = []
    times = pd.Series(steps.time_s, index=table.cells.index)
    advance = times.diff() if steps.groups is None else times.groupby(steps.groups).diff()
    if (advance < 0).any():
        remarks.append(
            f"time runs backwards at row {(advance < 0).idxmax()}; rows are heard in the file's "
            "order, and --by starts afresh for each trial or run"
        )
    if not steps.timed:
        remarks.append(
            f"it has no {' or '.join(_TIME_COLUMNS)}, so time_s counts the steps; see --column"
        )
    return remarks
