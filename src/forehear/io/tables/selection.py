"""Choosing a table's rows by what a column holds, however each value is spelled."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from forehear.core.arrays import Flags
from forehear.core.errors import InputError, listing

from .numbers import parse
from .table import Table
from .text import plain_text
from .writing import cell_text

_SELECTION = re.compile(r"(.+?)(!?=)(.*)", re.DOTALL)
_LONGEST_CODE = 200
_DIGIT = re.compile("[0-9]")


@dataclass(frozen=True)
class Selection:
    """A rule written as COLUMN=VALUE or COLUMN!=VALUE. Commas separate alternative values."""

    column: str
    relation: str
    values: str

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (parts := _SELECTION.fullmatch(text)):
            raise InputError(f"select rows by COLUMN=VALUE or COLUMN!=VALUE; got {text}")
        return cls(*parts.groups())

    def __str__(self) -> str:
        return f"{self.column}{self.relation}{self.values}"

    def keeps(self, cells: "pd.Series[Any]") -> Flags:
        wanted = [*map(code, [self.values, *self.values.split(",")])]
        return np.asarray(codes(cells).isin(wanted).to_numpy() == (self.relation == "="))

    def refusal(self, cells: "pd.Series[Any]") -> InputError:
        """Make the error for a rule that keeps none of these cells."""
        return InputError(
            f"no row is left after {self}; that column holds {listing(cells.unique())}"
        )


def selected(table: Table, where: Iterable[str]) -> Table:
    """Keep the rows that meet every rule."""
    for rule in map(Selection.parse, where):
        cells = table.cells.iloc[:, table.require(rule.column)]
        if not (kept := rule.keeps(cells)).any():
            raise rule.refusal(cells)
        table = replace(table, cells=table.cells[kept])
    return table


def code(text: str) -> str:
    """Spell a code one way, so that 1.0 is 1, ['Y'] is y, and n/a or [] is empty."""
    text = re.sub(r"^\[['\"]?([^,]*?)['\"]?\]$", r"\1", plain_text(text))
    text = unicodedata.normalize("NFKC", text).casefold()
    number = parse(text, ".") if "," not in text else parse(text, ",")
    if number is None or abs(number) > 1e15:
        return text
    return "" if np.isnan(number) else f"{number:.15g}"


def codes(cells: "pd.Series[Any]") -> "pd.Series[str]":
    """Give the `code` of each cell."""
    return each_distinct(cells, lambda text: text if len(text) > _LONGEST_CODE else code(text))


def blanks(cells: "pd.Series[Any]") -> Flags:
    """Say which cells have an empty `code`. This is quick, since no cell with a digit has one."""
    is_blank = each_distinct(
        cells,
        lambda text: not _DIGIT.search(text) and len(text) <= _LONGEST_CODE and not code(text),
    )
    return is_blank.to_numpy(dtype=bool)


def each_distinct(cells: "pd.Series[Any]", function: Callable[[str], Any]) -> "pd.Series[Any]":
    """Apply a function to the text of each cell, calling it once for all that are equal."""
    positions, distinct = pd.factorize(cells.to_numpy(), use_na_sentinel=False)
    results = pd.Series([function(cell_text(cell)) for cell in distinct.tolist()], name=cells.name)
    return results.take(positions).set_axis(cells.index)
