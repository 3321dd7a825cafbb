"""Tables as text, with users' text kept from running as a spreadsheet formula."""

import math
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic_core import to_json

from .numbers import parse

SEPARATORS = {".csv": ",", ".tsv": "\t"}
_CELLS_AT_ONCE = 50_000  # as strings, they take ten times the memory
_FEWEST_ROWS_AT_ONCE = 1000  # since each slice of a column costs as much as many cells
# A lone sign, as in a response code, is no formula.
_FORMULA = re.compile(r"'*[=+\-@\t\r].", re.DOTALL)
_NEGATIVE_FIRST = re.compile(r"-[\d.e-]+( ([\d.e+-]+|NaN))+")


def table_text(frame: pd.DataFrame, *, separator: str = ",", missing: str = "") -> str:
    """Write a table as text, with numbers in full and an array in a cell separated by spaces."""
    return "".join(table_parts(frame, separator=separator, missing=missing))


def table_parts(frame: pd.DataFrame, *, separator: str = ",", missing: str = "") -> Iterator[str]:
    """Yield the text of a table: its header, and then its rows, a few thousand at a time."""
    yield _lines([[_quoted(_escaped(str(name)), separator)] for name in frame.columns], separator)
    columns = [cells for _, cells in frame.items()]
    step = max(_CELLS_AT_ONCE // (len(columns) or 1), _FEWEST_ROWS_AT_ONCE)
    for start in range(0, len(frame), step):
        parts = (cells.iloc[start : start + step] for cells in columns)
        yield _lines([_spelled(cells, separator, missing) for cells in parts], separator)


def unescaped(text: str) -> str:
    """Give a cell as it was before `table_text` wrote it."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def cell_text(value: object) -> str:
    """Spell a value as a cell. A sequence is separated by spaces, and a missing value is empty."""
    if type(value) is str:
        return value
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value) + 0).removesuffix(".0")
    if isinstance(value, str):
        return str(value)
    if isinstance(value, np.ndarray | list | tuple):
        return " ".join(cell_text(number) or "NaN" for number in np.asarray(value).tolist())
    return "" if value is None or value is pd.NA else str(value)


def _lines(columns: list[list[str]], separator: str) -> str:
    if len(columns) == 1:  # where an empty cell would pass for an empty row
        columns = [[cell or '""' for cell in columns[0]]]
    return "\n".join(map(separator.join, zip(*columns, strict=True))) + "\n"


def _spelled(cells: pd.Series, separator: str, missing: str) -> list[str]:
    """Spell each cell of a column as it stands in a file."""
    if cells.dtype in (np.float64, np.int64):
        # A JSON writer spells doubles several times as fast as Python or pandas.
        listed = to_json(cells.tolist())[1:-1].decode()
        return listed.replace("NaN", missing).replace("Infinity", "inf").split(",")
    if cells.dtype.kind in "biufcm":
        return cells.astype(str).fillna(missing).tolist()
    texts = [*map(cell_text, np.where(cells.isna(), "", cells.astype(object)))]
    written = {text: _written(text, separator) or missing for text in set(texts)}
    return [*map(written.__getitem__, texts)]


def _written(text: str, separator: str) -> str:
    return _quoted(text if text[:1].isalnum() else _safe(text), separator)


def _quoted(text: str, separator: str) -> str:
    is_plain = not (separator in text or '"' in text or "\n" in text or "\r" in text)
    return text if is_plain else '"' + text.replace('"', '""') + '"'


def _safe(text: str) -> str:
    # A spreadsheet would work out "-1 -2" as a sum. A space stops it, and still splits away.
    return f" {text}" if _NEGATIVE_FIRST.fullmatch(text) else _escaped(text)


def _escaped(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and parse(text, ".") is None else text
