"""Tables as text, with users' text kept from running as a spreadsheet formula."""

import math
import re

import numpy as np
import pandas as pd

from .numbers import parse

SEPARATORS = {".csv": ",", ".tsv": "\t"}
# A lone sign, as in a response code, is no formula.
_FORMULA = re.compile(r"'*[=+\-@\t\r].", re.DOTALL)
_NEGATIVE_FIRST = re.compile(r"-[\d.e-]+( ([\d.e+-]+|NaN))+")


def table_text(frame: pd.DataFrame, *, separator: str = ",", missing: str = "") -> str:
    """Write a table as text, with numbers in full and an array in a cell separated by spaces."""
    safe = frame.rename(columns=_escaped)
    if len(safe) and safe.shape[1] > 1 and all(_is_plain(cells) for _, cells in safe.items()):
        header = safe.iloc[:0].to_csv(sep=separator, index=False, lineterminator="\n")
        return header + _rows_of_numbers(safe).replace(",", separator).replace("null", missing)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(lambda value: _cell(value) or None, na_action="ignore")
    return safe.to_csv(sep=separator, na_rep=missing, index=False, lineterminator="\n")


def unescaped(text: str) -> str:
    """Give a cell as it was before `table_text` wrote it."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def cell_text(value: object) -> str:
    """Spell a value as a cell. A sequence is separated by spaces, and a missing value is empty."""
    if isinstance(value, np.ndarray | list | tuple):
        return " ".join(cell_text(number) or "NaN" for number in np.asarray(value).tolist())
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value) + 0).removesuffix(".0")
    return "" if value is None or value is pd.NA else str(value)


def _is_plain(cells: pd.Series) -> bool:
    return cells.dtype in (np.float64, np.int64) and not np.isinf(cells).any()


def _rows_of_numbers(frame: pd.DataFrame) -> str:
    """Write rows by a JSON writer, which spells doubles several times as fast as pandas."""
    from pydantic_core import to_json

    rows = list(zip(*(cells.tolist() for _, cells in frame.items()), strict=True))
    return to_json(rows, inf_nan_mode="null")[2:-2].decode().replace("],[", "\n") + "\n"


def _cell(value: object) -> str:
    text = cell_text(value)
    # A spreadsheet would work out "-1 -2" as a sum. A space stops it, and still splits away.
    return f" {text}" if _NEGATIVE_FIRST.fullmatch(text) else _escaped(text)


def _escaped(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and parse(text, ".") is None else text
