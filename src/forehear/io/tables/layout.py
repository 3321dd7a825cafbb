"""From rows of text cells to a table: finding the header, and leaving out what is not data."""

import re
from collections.abc import Collection, Sequence
from statistics import median_high
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forehear.core.errors import InputError

from .numbers import is_value
from .rows import Row, Rows, is_data
from .table import Table, key
from .writing import unescaped

ROWS_TO_SEARCH = 100
_TOTALS = re.compile(r"(grand_)?(totals?|sum|mean|average)")


class Header(NamedTuple):
    """A guess at the header. Guesses compare by how good they are."""

    wanted_count: int
    columns: int  # that have both a name and data
    covers_the_data: bool
    precedes_a_number: bool
    position: int | None  # among the rows searched; None if the columns have no names


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> Header:
    """Find the likeliest header among the first rows of a file, none of which is empty."""
    keys, guesses, is_below_numbers = {key(name) for name in wanted}, list[Header](), False
    data = [row if is_data(row) else None for _, row in rows]
    for position, (_, cells) in enumerate(rows):
        names = [cell for cell in cells if cell]
        matches = len(keys.intersection(map(key, names)))
        is_below_numbers |= not matches and all(map(is_value, names))
        # Numbers may belong to a preamble, as in E-Prime's exports, but only better names show it.
        if is_below_numbers and (
            matches <= max((guess.wanted_count for guess in guesses), default=0)
            or any(map(is_value, names))
        ):
            continue
        if matches or not any(map(is_value, names)):
            below = [row for row in data[position + 1 : position + 21] if row]
            row_labels = not cells[0]  # pandas and R leave their column unnamed
            columns = min(len(names) + row_labels, median_high(map(len, below or [cells])))
            covers = not any(any(row[len(cells) :]) for row in below)
            precedes = any(map(is_value, below[0] if below else []))
            guesses.append(Header(matches, columns, covers, precedes, position))
    first = rows[0][1] if rows else []
    bare = Header(0, _width(first), True, any(map(is_value, first)), None)
    best = max(guesses, key=lambda guess: guess[:4], default=bare)
    # A row of words among rows like those above it is a faulty row, not a header.
    above = rows[best.position - 1][1] if best.position else []
    is_amid_data = not best.wanted_count and _width(above) == _width(first) == best.columns
    return bare if is_amid_data and bare.precedes_a_number and _alike(above, rows[-1][1]) else best


def to_table(
    rows: Rows, *, named: bool, decimal: str | None, usual_decimal: str | None = "."
) -> Table:
    """Make a table from ``rows``, which begin with the header if the columns are ``named``."""
    header = rows.row(0) if named else []
    body, gaps = _body(rows[int(named) :], single_column=len(header) < 2)
    if not named and len(body) == 1 and all(map(is_value, first := body.row(0))):
        body = Rows.of((body.numbers[0], [cell]) for cell in first)  # a sequence along one line
    width = len(header) or _width(body.row(0)) or 1
    for n in np.flatnonzero(body.wider_than(width))[:1]:
        raise InputError(
            f"row {body.numbers[n]} has {_width(body.row(n))} cells, but the table has {width} "
            "column(s); quote any cell that holds the separator"
        )
    columns = body.columns(width)
    _refuse_totals(columns, body.numbers[-1])
    kept = [n for n in range(width) if (named and header[n]) or any(columns[n])]
    if named:
        names = [unescaped(header[n].removeprefix("# ")) or f"column_{n + 1}" for n in kept]
    else:
        names = default_names("x", len(kept))
    for n in kept:
        if "'" in "".join(texts := columns[n].tolist()):
            columns[n] = [*map(unescaped, texts)]
    cells = columns if len(kept) == width else columns[kept]
    frame = pd.DataFrame(cells.T, body.numbers, names, dtype=object, copy=False)
    notices = (f"skipped {gaps} empty row(s); for a silence, write NaN",)
    return Table(frame, decimal, usual_decimal, not named, notices * (len(kept) == 1 and gaps > 0))


def default_names(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}{n + 1}" for n in range(count)]


def _body(rows: Rows, *, single_column: bool) -> tuple[Rows, int]:
    """Give the rows of data, and count the empty ones between them."""
    kept, is_empty = rows.are_data(), ~rows.wider_than(0)
    if single_column:  # there, programs write a missing value as "", quotes included
        kept |= is_empty & (rows.counts == 1)
    if not kept.any():
        raise InputError("the table has no rows of data")
    first, last = np.flatnonzero(kept)[[0, -1]]
    return rows[kept], int((is_empty & ~kept)[first:last].sum())


def _refuse_totals(columns: NDArray[Any], last_number: int) -> None:
    label = next((cell for cell in columns[:, -1] if cell), "")
    if _TOTALS.fullmatch(key(label)) and label not in columns[:, :-1]:
        raise InputError(f"row {last_number} is labelled {label!r}, so it is not data; delete it")


def _alike(row: Sequence[str], other: Sequence[str]) -> bool:
    return [*map(is_value, row)] == [*map(is_value, other)]


def _width(cells: Sequence[str]) -> int:
    return max((n + 1 for n, cell in enumerate(cells) if cell), default=0)
