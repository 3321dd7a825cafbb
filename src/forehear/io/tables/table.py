"""A table as it was read. Cells stay text until a column is asked for as numbers."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, listing

from .numbers import MARKS, parse, parse_all

# Labels that would pass for a number, or for a missing one: 007, +44, 12e1, None, a long ID.
_LABEL = re.compile(r"\n(?:0\d++|\+.*+|\d++e\d++|none|-?\d{16,}+)\n", re.IGNORECASE)
_SAMPLE = 10_000  # cells


def key(name: str) -> str:
    """Spell a column's name without case or punctuation, so that "Onset (s)" is "onset_s"."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


@dataclass(frozen=True)
class Table:
    """``cells`` is indexed by each row's number in the file. Its column names may repeat.

    ``decimal`` is the decimal mark if it was stated. ``usual_decimal`` settles a number such as
    1.234 where nothing else does. ``unnamed`` says that the file has no names for its columns.
    """

    cells: pd.DataFrame
    decimal: str | None = None
    usual_decimal: str | None = "."
    unnamed: bool = False
    notices: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def find(self, *names: str) -> int | None:
        """Find the position of the first of these columns that is there, exactly or nearly."""
        for name in names:
            for spelling in (str, key):
                matches = [
                    n for n, title in enumerate(self.names) if spelling(title) == spelling(name)
                ]
                if len(matches) > 1:
                    raise InputError(f"{len(matches)} columns are named {name}; rename all but one")
                if matches:
                    return matches[0]
        return None

    def require(self, name: str) -> int:
        if (column := self.find(name)) is None:
            raise InputError(f"there is no column {name}; the columns are {listing(self.names)}")
        return column

    def ours(self, name: str, columns: Mapping[str, str], *spellings: str) -> int:
        """Find one of our columns, under its name in ``columns`` or under any spelling."""
        if name in columns:
            return self.require(columns[name])
        if (column := self.find(name, *spellings)) is None:
            raise InputError(
                f"there is no column {name}; the columns are {listing(self.names)}. "
                f"If it is one of those, say so with --column {name}=NAME"
            )
        return column

    def numbers(self, column: int, *, complete: bool = False) -> Floats:
        """Read a column as numbers, with NaN for missing ones unless it must be ``complete``."""
        cells = self.cells.iloc[:, column]
        if cells.dtype.kind in "biuf":
            values = cells.to_numpy(dtype=np.float64)
        else:
            positions, texts = _without_many_repeats(cells.to_numpy())
            values = self._read(column, texts.tolist())[positions]
        if np.isinf(values).any():
            raise self.refusal(column, int(np.isinf(values).argmax()), "is not a finite number")
        if complete and np.isnan(values).any():
            raise self.refusal(column, int(np.isnan(values).argmax()), "must be a number")
        return values

    def values(self, column: int) -> NDArray[Any]:
        """Read a column as numbers if that loses nothing, and otherwise as its text."""
        cells = self.cells.iloc[:, column]
        if cells.dtype.kind in "biuf":
            return cells.to_numpy()
        text = cells.to_numpy(dtype=object)
        positions, texts = _without_many_repeats(text)
        try:
            numbers = self._read(column, spellings := texts.tolist())
        except InputError:
            return text
        if np.isnan(numbers).all() or np.isinf(numbers).any():
            return text
        order = np.argsort(numbers)
        ties = np.flatnonzero(numbers[order[1:]] == numbers[order[:-1]])
        if (texts[order[ties]] != texts[order[ties + 1]]).any():
            return text  # such as "1.1" beside "1.10"
        if _LABEL.search("\n".join(["", *spellings, ""])):
            return text
        is_whole = (numbers == numbers.round()).all() and np.abs(numbers).max() < 2**53
        return (numbers.astype(np.int64) if is_whole else numbers)[positions]

    def holds_numbers(self, column: int) -> bool:
        """Say whether most of what the column holds is numbers."""
        cells = self.cells.iloc[:, column]
        if cells.dtype.kind in "biuf":
            return True
        values = [_either(text) for text in islice(filter(None, cells.to_numpy()), 1000)]
        return sum(v is not None and v == v for v in values) > values.count(None)

    def refusal(self, column: int, row: int, problem: str) -> InputError:
        cell = str(self.cells.iloc[row, column])[:40]
        place = f"row {self.cells.index[row]}, column {self.names[column]}"
        return InputError(f"{place}: {repr(cell) if cell else 'the empty cell'} {problem}")

    def _read(self, column: int, texts: list[str]) -> Floats:
        def refuse(text: str, problem: str) -> InputError:
            return self.refusal(column, self.cells.iloc[:, column].tolist().index(text), problem)

        readings = parse_all(texts, [self.decimal] if self.decimal else MARKS)
        whole = {mark: values for mark, values in readings.items() if len(values) == len(texts)}
        if not whole:
            text = texts[max(map(len, readings.values()))]
            clash = " with the same decimal mark as the rest" if _either(text) is not None else ""
            raise refuse(text, f"is not a number{clash}")
        first, *others = whole.values()
        if not others or np.array_equal(first, others[0], equal_nan=True):
            return first
        doubtful = texts[int(((first != others[0]) & ~np.isnan(first)).argmax())]
        if self._evident_decimal:
            return whole[self._evident_decimal]
        if self.usual_decimal and self.usual_decimal in doubtful:
            return whole[self.usual_decimal]
        raise refuse(doubtful, "may be a fraction or in thousands; give --decimal . or --decimal ,")

    @cached_property
    def _evident_decimal(self) -> str | None:
        """The only decimal mark that the table's columns of numbers allow, if there is one."""
        allowed = set(MARKS)
        for _, cells in self.cells.select_dtypes(exclude="number").items():
            texts = cells.unique().tolist()
            fits = {mark for mark, x in parse_all(texts, MARKS).items() if len(x) == len(texts)}
            allowed &= fits or allowed
        return allowed.pop() if len(allowed) == 1 else None


def _without_many_repeats(cells: NDArray[Any]) -> tuple[Ints | slice, NDArray[Any]]:
    """Give positions, and the texts that they pick. Finding repeats pays only if there are many."""
    if len(set(sample := cells[:_SAMPLE])) > 0.9 * len(sample):
        return slice(None), cells
    return pd.factorize(cells)


def _either(text: str) -> float | None:
    value = parse(text, ".")
    return parse(text, ",") if value is None else value
