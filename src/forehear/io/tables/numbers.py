"""Numbers as people write them: either decimal mark, grouped thousands, many words for missing."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from pydantic_core import from_json, to_json

from forehear.core.arrays import Floats

MARKS = (".", ",")
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "--undefined--"}
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other} ']\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
    )
    for mark, other in (MARKS, MARKS[::-1])
}
_TO_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
# A line that is not a number as JSON spells it, or that it would take for too long an integer.
_UNLIKE_JSON = {
    mark: re.compile(
        rf"\n(?!(?!-0\n)-?+(?:0|[1-9][0-9]{{0,17}}+)(?:[{mark}][0-9]++)?+(?:[eE][+-]?+[0-9]++)?+\n)"
        r"(.*+)(?=\n)"
    )
    for mark in MARKS
}


@lru_cache(256)  # words for a missing value come again and again
def parse(cell: str, mark: str) -> float | None:
    """Read a cell with ``mark`` as the decimal mark. It is NaN if missing, None if not a number."""
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace("\N{MINUS SIGN}", "-")
    if _SPELLINGS[mark].fullmatch(text):
        return float(text.translate(_TO_PYTHON[mark]))
    return math.nan if text in _MISSING else None


def parse_all(cells: Sequence[str], marks: Sequence[str]) -> dict[str, Floats]:
    """Read cells as `parse` does with each mark, up to the first that is not a number."""
    text = "\n".join(["", *cells, ""])
    if text.count("\n") > len(cells) + 1:
        text = "\n".join(["", *(cell.replace("\n", "\r") for cell in cells), ""])
    if text.isascii() and not any(mark in text for mark in MARKS):
        return dict.fromkeys(marks, _parse_lines(text, "."))
    return {mark: _parse_lines(text, mark) for mark in marks}


def _parse_lines(text: str, mark: str) -> Floats:
    """Convert by a JSON reader, which is ten times as fast as Python. Odd lines are respelled."""
    parts, start, stop = [], 0, len(text) - 1
    for line in _UNLIKE_JSON[mark].finditer(text):
        if (value := parse(line[1], mark)) is None:
            stop = line.start()
            break
        parts += [text[start : line.start(1)], to_json(value).decode()]
        start = line.end()
    listed = "".join([*parts, text[start:stop]])[1:].replace(mark, ".").replace("\n", ",")
    values = from_json(f"[{listed}]")
    return np.fromiter(values, np.float64, len(values))


@lru_cache(4096)  # the search for the header asks about the same cells many times
def is_value(cell: str) -> bool:
    """Say whether the cell holds a number or a word for a missing one."""
    return bool(cell) and any(parse(cell, mark) is not None for mark in MARKS)
