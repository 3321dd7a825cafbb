"""Tables as text. The separator is the one under which the file has the best header."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, islice
from pathlib import Path

from forehear.core.errors import InputError
from forehear.io.files import read_text

from .layout import ROWS_AT_ONCE, ROWS_TO_SEARCH, Block, Header, Row, find_header, is_data, to_table
from .table import Table
from .text import plain_text

# On a tie the earlier wins, as it is less likely to be part of a cell.
_SEPARATORS = "\t;|, "
_TRAILING_SPACES = re.compile(r" (?<!  ) *+\n")  # tried once for each run of spaces


def read_delimited(
    path: Path, wanted: Collection[str], decimal: str | None, encoding: str | None
) -> Table:
    text = _trimmed(read_text(path, encoding=encoding))
    guesses = {separator: _guess(text, separator, wanted) for separator in _SEPARATORS}
    if decimal == "," and guesses[","][0].position is None:
        del guesses[","]
    separator = max(guesses, key=lambda candidate: _merit(guesses[candidate][0]))
    header, start = guesses[separator]
    blocks = _blocks(text, separator, start=start, strict=True)
    if separator == " ":
        blocks = _none_short(blocks)
    # Where semicolons separate, points often group thousands.
    usual = None if separator == ";" else "."
    return to_table(blocks, named=header.position is not None, decimal=decimal, usual_decimal=usual)


def _trimmed(text: str) -> bytes:
    """End each line with a line feed and no spaces. Bytes take less memory than a StringIO."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n") + "\n"
    return _TRAILING_SPACES.sub("\n", text).encode(errors="surrogatepass")


def _guess(text: bytes, separator: str, wanted: Collection[str]) -> tuple[Header, int]:
    """Find the header under this separator, and the line, from 0, on which the table starts."""
    rows: list[Row] = []
    with suppress(InputError):
        blocks = _blocks(text, separator, start=0, strict=False)
        raw = (row for block in blocks for row in zip(*block, strict=True))
        plain = ((number, [*map(plain_text, cells)]) for number, cells in raw)
        rows.extend(islice((row for row in plain if any(row[1])), ROWS_TO_SEARCH))
    header = find_header(rows, wanted)
    return header, 0 if header.position is None else rows[header.position][0] - 1


def _merit(header: Header) -> tuple[int, ...]:
    splits = header.columns > 1
    return header.wanted_count, splits and header.precedes_a_number, splits, header.covers_the_data


def _blocks(text: bytes, separator: str, *, start: int, strict: bool) -> Iterator[Block]:
    lines = islice(io.TextIOWrapper(io.BytesIO(text), "utf-8", "surrogatepass"), start, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    number = start + 1
    while True:
        rows, fault = list[list[str]](), None
        try:
            rows.extend(islice(reader, ROWS_AT_ONCE))
        except csv.Error as error:
            fault = error
        numbers: Sequence[int] = range(number, start + reader.line_num + 2)
        if len(numbers) != len(rows) + 1:  # a quoted cell holds several lines
            numbers = [*accumulate((1 + "".join(row).count("\n") for row in rows), initial=number)]
        if separator == " ":  # a comment's mark is no cell
            rows = [[" ".join(row[:2]), *row[2:]] if row[:1] == ["#"] else row for row in rows]
        if rows and not (fault and strict):  # a stray quote may have spoiled the rows above it
            yield Block(numbers[:-1], rows)
        number = numbers[-1]
        if fault:
            raise InputError(f"row {number} cannot be read; check its quotes ({fault})")
        if not rows:
            return


def _none_short(blocks: Iterator[Block]) -> Iterator[Block]:
    """Refuse a short row, since between spaces nothing shows which cell is the missing one."""
    first = 0
    for block in blocks:
        for number, cells in zip(*block, strict=True):
            first = first or len(cells)
            if (count := len(cells)) < first and is_data(cells):
                raise InputError(
                    f"row {number} has {count} of {first} cells; write NaN for a missing value"
                )
        yield block
