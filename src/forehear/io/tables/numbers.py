"""Numbers as people write them: either decimal mark, grouped thousands, many words for missing."""

import math
import re
import unicodedata

MARKS = (".", ",")
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "--undefined--"}
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other} ']\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
    )
    for mark, other in (MARKS, MARKS[::-1])
}
_TO_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


def parse(cell: str, mark: str) -> float | None:
    """Read a cell with ``mark`` as the decimal mark. It is NaN if missing, None if not a number."""
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace("\N{MINUS SIGN}", "-")
    if _SPELLINGS[mark].fullmatch(text):
        return float(text.translate(_TO_PYTHON[mark]))
    return math.nan if text in _MISSING else None


def is_value(cell: str) -> bool:
    """Say whether the cell holds a number or a word for a missing one."""
    return bool(cell) and any(parse(cell, mark) is not None for mark in MARKS)
