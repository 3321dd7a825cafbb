"""From rows of text cells to a table: finding the header, and leaving out what is not data."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, zip_longest
from operator import itemgetter
from statistics import median_high
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forehear.core.arrays import Ints
from forehear.core.errors import InputError

from .numbers import is_value
from .table import Table, key
from .text import plain_text
from .writing import unescaped

Row: TypeAlias = tuple[int, list[str]]  # its number in the file, and its cells

ROWS_TO_SEARCH = 100
ROWS_AT_ONCE = 256  # few enough to stay in the processor's cache
_BETWEEN_CELLS = "\r"  # no cell holds one, since the readers spell every line end as "\n"
_TOTALS = re.compile(r"(grand_)?(totals?|sum|mean|average)")
_MAYBE_NOT_DATA = re.compile(rf"{_BETWEEN_CELLS}[^\w.+-]")  # of a row's first cell


class Block(NamedTuple):
    """Some rows of cells, and their numbers in the file."""

    numbers: Sequence[int]
    rows: list[list[str]]


class Header(NamedTuple):
    """A guess at the header. Guesses compare by how good they are."""

    wanted_count: int
    columns: int  # that have both a name and data
    covers_the_data: bool
    precedes_a_number: bool
    position: int | None  # among the rows searched; None if the columns have no names


def is_data(cells: Sequence[str]) -> bool:
    """Say whether a row is neither empty nor a comment, nor the fence around pasted Markdown."""
    first = plain_text(cells[0]) if cells else ""
    if first.startswith(("# ", "```")):
        return any(is_value(plain_text(cell)) for cell in cells[1:])
    return bool(first) or any(map(plain_text, cells))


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
    blocks: Iterable[Block], *, named: bool, decimal: str | None, usual_decimal: str | None = "."
) -> Table:
    """Make a table from rows, which begin with the header if the columns are ``named``."""
    blocks, header = iter(blocks), list[str]()
    if named:
        top = next(blocks)
        header = [*map(plain_text, top.rows[0])]
        blocks = chain([Block(top.numbers[1:], top.rows[1:])], blocks)
    body = _Body(single_column=len(header) < 2)
    data = (block for block in map(body.data_in, blocks) if block.rows)
    if (first := next(data, None)) is None:
        raise InputError("the table has no rows of data")
    opening = [*map(plain_text, first.rows[0])]
    width = len(header) or _width(opening) or 1
    numbers, columns = _columns(chain([first], data), width)
    if not named and len(numbers) == 1 and all(map(is_value, opening)):
        columns, numbers = columns.T, numbers.repeat(width)  # a sequence, written along one line
    _refuse_totals(columns, numbers[-1])
    kept = [n for n, cells in enumerate(columns) if (named and header[n]) or any(cells)]
    if named:
        names = [unescaped(header[n].removeprefix("# ")) or f"column_{n + 1}" for n in kept]
    else:
        names = default_names("x", len(kept))
    cells = columns if len(kept) == len(columns) else columns[kept]
    frame = pd.DataFrame(cells.T, numbers, names, dtype=object, copy=False)
    notices = (f"skipped {body.gaps} empty row(s); for a silence, write NaN",)
    has_gaps = len(kept) == 1 and body.gaps > 0
    return Table(frame, decimal, usual_decimal, not named, notices * has_gaps)


def default_names(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}{n + 1}" for n in range(count)]


class _Body:
    """Picks out the rows of data, and counts the ``gaps`` between them."""

    def __init__(self, *, single_column: bool) -> None:
        self._single_column, self._has_begun = single_column, False
        self.gaps = self._empty = 0

    def data_in(self, block: Block) -> Block:
        """Take the table's next rows. Most blocks show by their first column that all are data."""
        if self._has_begun and not self._empty and all(block.rows):
            firsts = _BETWEEN_CELLS.join(["", *map(itemgetter(0), block.rows), ""])
            if not _MAYBE_NOT_DATA.search(firsts):
                return block
        numbers, rows = [], []
        for number, cells in zip(*block, strict=True):
            if is_data(cells) or self._is_missing(cells):
                numbers.append(number)
                rows.append(cells)
                self.gaps, self._empty, self._has_begun = self.gaps + self._empty, 0, True
            elif self._has_begun and not any(map(plain_text, cells)):
                self._empty += 1
        return Block(numbers, rows)

    def _is_missing(self, cells: list[str]) -> bool:
        """In a single column, programs write a missing value as "", quotes included."""
        return self._single_column and [*map(plain_text, cells)] == [""]


def _columns(blocks: Iterable[Block], width: int) -> tuple[Ints, NDArray[Any]]:
    """Give the rows' numbers and (column, row) cells, padding short rows and refusing long ones.

    Each column is gathered as one text and split at the end. Its cells then lie side by side in
    memory, which makes all later work on them several times as fast.
    """
    texts, numbered = [list[str]() for _ in range(width)], []
    for numbers, rows in blocks:
        for number, cells in zip(numbers, rows, strict=True) if max(map(len, rows)) > width else ():
            if any(map(plain_text, cells[width:])):
                raise InputError(
                    f"row {number} has {_width([*map(plain_text, cells)])} cells, but the "
                    f"table has {width} column(s); quote any cell that holds the separator"
                )
        transposed = zip_longest(*rows[:-1], rows[-1] + [""] * width, fillvalue="")
        for text, column in zip(texts, transposed, strict=False):
            text.append(_joined(column))
        numbered.append(numbers)
    index = np.fromiter(chain.from_iterable(numbered), np.int64)
    columns = np.empty((width, len(index)), object)
    for n in range(width):
        columns[n] = _BETWEEN_CELLS.join(texts.pop(0)).split(_BETWEEN_CELLS)
    return index, columns


def _joined(cells: Sequence[str]) -> str:
    """Join cells, each as `plain_text` and `unescaped` give it. Most need only be trimmed."""
    text = _BETWEEN_CELLS.join(map(str.strip, cells))
    if text.isascii() and "\0" not in text and "'" not in text:
        return text
    respelled = {cell: unescaped(plain_text(cell)) for cell in set(cells)}
    return _BETWEEN_CELLS.join(map(respelled.__getitem__, cells))


def _refuse_totals(columns: NDArray[Any], last_number: int) -> None:
    label = next((cell for cell in columns[:, -1] if cell), "")
    if _TOTALS.fullmatch(key(label)) and label not in columns[:, :-1]:
        raise InputError(f"row {last_number} is labelled {label!r}, so it is not data; delete it")


def _alike(row: Sequence[str], other: Sequence[str]) -> bool:
    return [*map(is_value, row)] == [*map(is_value, other)]


def _width(cells: Sequence[str]) -> int:
    return max((n + 1 for n, cell in enumerate(cells) if cell), default=0)
