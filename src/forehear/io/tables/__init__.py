"""One reader and one writer for every table.

table        the `Table` that is read: finding columns, and reading them as numbers or labels
layout       where the header is, in rows of cells
delimited    text with any separator
workbook     spreadsheets
survey       what to know of an Excel sheet before loading it
arrays       NumPy and MATLAB files
frames       DataFrames that users hand over
selection    choosing rows by their values
text         one spelling for text that looks the same
numbers      numbers as people write them
writing      text that is safe to open in a spreadsheet
"""

from collections.abc import Collection
from pathlib import Path

from forehear.core.errors import InputError, check_choice
from forehear.io.formats import refuse_unread_format

from .delimited import read_delimited
from .frames import table_from_frame
from .numbers import parse
from .selection import selected
from .table import Table, key
from .text import plain_text
from .writing import SEPARATORS, cell_text, table_parts, table_text

__all__ = [
    "SEPARATORS",
    "TABLE_SUFFIXES",
    "Table",
    "cell_text",
    "key",
    "parse",
    "plain_text",
    "read_table",
    "selected",
    "table_from_frame",
    "table_parts",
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
    encoding: str | None = None,
) -> Table:
    """Read a table from text, a spreadsheet, or a NumPy or MATLAB file, by its extension.

    Parameters
    ----------
    path
        The file, of at most 250 MB. One with an unknown extension is read as text.
    wanted
        Columns that the caller may ask for. They help to tell the header from a title, and to
        choose among sheets or variables. They need not all be there.
    decimal, sheet, encoding
        The decimal mark ("." or ","), the sheet's name, and the encoding of a text file, such as
        "mac-roman". Each is needed only where the file leaves it in doubt.

    Returns
    -------
    Table
        Its cells, indexed by each row's number in the file.

    Examples
    --------
    >>> _ = Path("tones.csv").write_text("Time;Pitch\\n0,5;60\\n1;62")
    >>> table = read_table(Path("tones.csv"), wanted=["pitch"])
    >>> table.numbers(table.require("pitch")).tolist()
    [60.0, 62.0]
    """
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    size, suffix = path.stat().st_size, path.suffix.lower()
    refuse_unread_format(path)
    if size == 0 and path.is_file():
        raise InputError("the file is empty")
    if size > _MOST_BYTES:
        raise InputError(f"a table may hold {_MOST_BYTES // 10**6} MB; split it")
    # These readers have libraries to import, which most runs do not need.
    if suffix in (".npy", ".mat"):
        from .arrays import read_mat, read_npy

        return read_npy(path) if suffix == ".npy" else read_mat(path, wanted)
    if suffix in _WORKBOOKS:
        from .workbook import read_workbook

        return read_workbook(path, wanted, decimal, sheet)
    return read_delimited(path, wanted, decimal, encoding)
