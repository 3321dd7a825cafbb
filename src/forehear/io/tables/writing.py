"""Tables as text, with users' text kept from running as a spreadsheet formula."""

import re

import pandas as pd

from .numbers import parse

# A lone sign, as in a response code, is no formula.
_FORMULA = re.compile(r"'*[=+\-@\t\r].", re.DOTALL)


def table_text(frame: pd.DataFrame, *, separator: str = ",", missing: str = "") -> str:
    """Numbers are written in full, so that they read back exactly."""
    safe = frame.rename(columns=_escaped)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(lambda text: _escaped(text) or None, na_action="ignore")
    return safe.to_csv(sep=separator, na_rep=missing, index=False, lineterminator="\n")


def unescaped(text: str) -> str:
    """A cell as it was before `table_text` wrote it."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def _escaped(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and parse(text, ".") is None else text
