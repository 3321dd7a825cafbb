"""One reader and one writer for every table.

table        the `Table` that is read: finding columns, and reading them as numbers or labels
layout       where the header is, in rows of cells
delimited    text with any separator
workbook     spreadsheets
arrays       NumPy and MATLAB files
frames       DataFrames that users hand over
selection    choosing rows by their values
numbers      numbers as people write them
writing      text that is safe to open in a spreadsheet
"""

from collections.abc import Collection
from pathlib import Path

from forehear.core.errors import InputError, check_choice

from .arrays import read_mat, read_npy
from .delimited import read_delimited
from .frames import table_from_frame
from .numbers import parse
from .selection import selected
from .table import Table, key
from .workbook import read_workbook
from .writing import SEPARATORS, cell_text, table_text

__all__ = [
    "SEPARATORS",
    "TABLE_SUFFIXES",
    "Table",
    "cell_text",
    "key",
    "parse",
    "read_table",
    "selected",
    "table_from_frame",
    "table_text",
]

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".npy", ".mat", *_WORKBOOKS)
_MOST_BYTES = 250_000_000


def read_table(
    path: Path,
    *,
    wanted: Collection[str] = (),
    decimal: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a table, by its extension. The ``wanted`` columns help to tell the header from a title.

    ``decimal`` ("." or ",") and ``sheet`` are needed only where the file leaves them in doubt.
    """
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    size, suffix = path.stat().st_size, path.suffix.lower()
    if size == 0 and path.is_file():
        raise InputError("the file is empty")
    if size > _MOST_BYTES:
        raise InputError(f"a table may hold {_MOST_BYTES // 10**6} MB; split it")
    if suffix == ".npy":
        return read_npy(path)
    if suffix == ".mat":
        return read_mat(path, wanted)
    if suffix in _WORKBOOKS:
        return read_workbook(path, wanted, decimal, sheet)
    return read_delimited(path, wanted, decimal)
