"""Tables as text, with users' text kept from running as a spreadsheet formula."""

import re

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats

from .numbers import parse

# A lone sign, as in a response code, is no formula.
_FORMULA = re.compile(r"'*[=+\-@\t\r].", re.DOTALL)


def table_text(frame: pd.DataFrame, *, separator: str = ",", missing: str = "") -> str:
    """Numbers are written in full, to read back exactly. An array in a cell is space-separated."""
    safe = frame.rename(columns=_escaped)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(lambda value: _cell(value) or None, na_action="ignore")
    return safe.to_csv(sep=separator, na_rep=missing, index=False, lineterminator="\n")


def unescaped(text: str) -> str:
    """A cell as it was before `table_text` wrote it."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def _cell(value: str | Floats) -> str:
    if not isinstance(value, np.ndarray):
        return _escaped(value)
    text = " ".join(repr(number + 0).removesuffix(".0") for number in value.tolist())
    # A spreadsheet would work out "-1 -2" as a sum. A space stops it, and still splits away.
    return f" {text}" if text.startswith("-") and value.size > 1 else text


def _escaped(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and parse(text, ".") is None else text
