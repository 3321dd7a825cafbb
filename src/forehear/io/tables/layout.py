"""From rows of text cells to a table: finding the header, and leaving out what is not data."""

import re
from collections.abc import Collection, Iterable, Sequence
from statistics import median_high
from typing import NamedTuple, TypeAlias

import pandas as pd

from forehear.core.errors import InputError

from .numbers import is_value
from .table import Table, key
from .writing import unescaped

Row: TypeAlias = tuple[int, list[str]]  # its number in the file, and its cells

ROWS_TO_SEARCH = 100
_TOTALS = re.compile(r"(grand_)?(totals?|sum|mean|average)")


class Header(NamedTuple):
    """A guess at the header. Guesses compare by how good they are."""

    wanted_count: int
    columns: int  # that have both a name and data
    covers_the_data: bool
    precedes_a_number: bool
    position: int | None  # among the rows searched; None if the columns have no names


def is_data(cells: Sequence[str]) -> bool:
    """Say whether a row is neither empty nor a comment, nor the fence around pasted Markdown."""
    first = cells[0] if cells else ""
    is_comment = first.startswith(("# ", "```")) and not any(map(is_value, cells[1:]))
    return any(cells) and not is_comment


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> Header:
    """Find the likeliest header among the first rows of a file, none of which is empty."""
    keys, guesses, is_below_numbers = {key(name) for name in wanted}, list[Header](), False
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
        below = [row for _, row in rows[position + 1 : position + 21] if is_data(row)]
        if matches or not any(map(is_value, names)):
            row_labels = not cells[0]  # pandas and R leave their column unnamed
            columns = min(len(names) + row_labels, median_high(map(len, below or [cells])))
            covers = all(_width(row) <= len(cells) for row in below)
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
    rows: Iterable[Row], *, named: bool, decimal: str | None, usual_decimal: str | None = "."
) -> Table:
    """Make a table from ``rows``, which begin with the header if the columns are ``named``."""
    remaining = iter(rows)
    header = next(remaining)[1] if named else []
    body, gaps = _body(remaining, single_column=len(header) < 2)
    if not body:
        raise InputError("the table has no rows of data")
    if not named and len(body) == 1 and all(map(is_value, body[0][1])):
        body = [(body[0][0], [cell]) for cell in body[0][1]]  # a sequence, written along one line
    width = len(header) or _width(body[0][1]) or 1
    for number, cells in body:
        if len(cells) > width and _width(cells) > width:
            raise InputError(
                f"row {number} has {_width(cells)} cells, but the table has {width} column(s); "
                "quote any cell that holds the separator"
            )
    _refuse_totals(body)
    padded = [cells if len(cells) == width else (cells + [""] * width)[:width] for _, cells in body]
    frame = pd.DataFrame(padded, index=[number for number, _ in body], dtype=object)
    kept = [n for n in range(width) if (named and header[n]) or frame[n].any()]
    if named:
        names = [unescaped(header[n].removeprefix("# ")) or f"column_{n + 1}" for n in kept]
    else:
        names = default_names("x", len(kept))
    frame = frame[kept].map(unescaped).set_axis(names, axis=1)
    notices = (f"skipped {gaps} empty row(s); for a silence, write NaN",)
    return Table(frame, decimal, usual_decimal, not named, notices * (len(kept) == 1 and gaps > 0))


def default_names(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}{n + 1}" for n in range(count)]


def _body(rows: Iterable[Row], *, single_column: bool) -> tuple[list[Row], int]:
    """Give the rows of data, and count the empty ones between them."""
    body: list[Row] = []
    gaps = pending = 0
    for row in rows:
        # In a single column, programs write a missing value as "", quotes included.
        if is_data(row[1]) or (single_column and row[1] == [""]):
            body.append(row)
            gaps, pending = gaps + pending, 0
        else:
            pending += bool(body) and not any(row[1])
    return body, gaps


def _refuse_totals(body: Sequence[Row]) -> None:
    number, last = body[-1]
    label = next((cell for cell in last if cell), "")
    if _TOTALS.fullmatch(key(label)) and not any(label in cells for _, cells in body[:-1]):
        raise InputError(f"row {number} is labelled {label!r}, so it is not data; delete it")


def _alike(row: Sequence[str], other: Sequence[str]) -> bool:
    return [*map(is_value, row)] == [*map(is_value, other)]


def _width(cells: Sequence[str]) -> int:
    return max((n + 1 for n, cell in enumerate(cells) if cell), default=0)
