"""Tables as text. The separator is the one under which the file has the best header."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from forehear.core.errors import InputError
from forehear.io.files import read_text

from .layout import ROWS_TO_SEARCH, Header, Row, find_header, is_data, to_table
from .table import Table
from .text import plain_text

# On a tie the earlier wins, as it is less likely to be part of a cell.
_SEPARATORS = "\t;|, "


def read_delimited(
    path: Path, wanted: Collection[str], decimal: str | None, encoding: str | None
) -> Table:
    text = read_text(path, encoding=encoding).encode(errors="surrogatepass")
    guesses = {separator: _guess(text, separator, wanted) for separator in _SEPARATORS}
    if decimal == "," and guesses[","][0].position is None:
        del guesses[","]
    separator = max(guesses, key=lambda candidate: _merit(guesses[candidate][0]))
    header, start = guesses[separator]
    rows = _rows(text, separator, start=start, strict=True)
    if separator == " ":
        rows = _none_short(rows)
    # Where semicolons separate, points often group thousands.
    usual = None if separator == ";" else "."
    return to_table(rows, named=header.position is not None, decimal=decimal, usual_decimal=usual)


def _guess(text: bytes, separator: str, wanted: Collection[str]) -> tuple[Header, int]:
    """Find the header under this separator, and the line, from 0, on which the table starts."""
    rows: list[Row] = []
    with suppress(InputError):
        raw = _rows(text, separator, start=0, strict=False)
        plain = ((number, [*map(plain_text, cells)]) for number, cells in raw)
        rows.extend(islice((row for row in plain if any(row[1])), ROWS_TO_SEARCH))
    header = find_header(rows, wanted)
    return header, 0 if header.position is None else rows[header.position][0] - 1


def _merit(header: Header) -> tuple[int, ...]:
    splits = header.columns > 1
    return header.wanted_count, splits and header.precedes_a_number, splits, header.covers_the_data


def _rows(text: bytes, separator: str, *, start: int, strict: bool) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", "surrogatepass")
    trimmed = (line.rstrip(" \n") + "\n" for line in islice(lines, start, None))
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=strict)
    number = start + 1
    try:
        for cells in reader:
            if separator == " " and cells[:1] == ["#"]:  # a comment's mark is no cell
                cells = [" ".join(cells[:2]), *cells[2:]]
            yield number, cells
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"row {number} cannot be read; check its quotes ({error})") from None


def _none_short(rows: Iterator[Row]) -> Iterator[Row]:
    """Refuse a short row, since between spaces nothing shows which cell is the missing one."""
    first = 0
    for number, cells in rows:
        first = first or len(cells)
        if (count := len(cells)) < first and is_data(cells):
            raise InputError(
                f"row {number} has {count} of {first} cells; write NaN for a missing value"
            )
        yield number, cells
