"""Rows of text cells, kept end to end so that a million of them are handled as arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from forehear.core.arrays import Flags, Ints

from .numbers import is_value
from .text import plain_texts

Row: TypeAlias = tuple[int, list[str]]  # its number in the file, and its cells

_COMMENT_MARKS = ("# ", "```")


def is_data(cells: Sequence[str]) -> bool:
    """Say whether a row is neither empty nor a comment, nor the fence around pasted Markdown."""
    first = cells[0] if cells else ""
    is_comment = first.startswith(_COMMENT_MARKS) and not any(map(is_value, cells[1:]))
    return any(cells) and not is_comment


@dataclass(frozen=True)
class Rows:
    """Row ``n`` is number ``numbers[n]`` in its file, and has ``cells[starts[n] : stops[n]]``.

    The last of the ``cells`` is an empty one, which pads short rows.
    """

    numbers: Ints
    starts: Ints
    stops: Ints
    cells: NDArray[Any]
    filled_before: Ints  # for each cell, how many before it are not empty

    @classmethod
    def of(cls, rows: Iterable[Row]) -> Self:
        """Gather rows, and spell their cells as `plain_text` does."""
        numbers, edges, texts = [], [0], list[str]()
        for number, row in rows:
            texts += row
            numbers.append(number)
            edges.append(len(texts))
        texts.append("")
        cells, bounds = plain_texts(texts), np.array(edges)
        filled_before = np.cumulative_sum(cells.astype(bool), dtype=np.int32, include_initial=True)
        return cls(np.array(numbers, np.int64), bounds[:-1], bounds[1:], cells, filled_before)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, kept: Flags | slice) -> Self:
        return replace(
            self, numbers=self.numbers[kept], starts=self.starts[kept], stops=self.stops[kept]
        )

    def row(self, n: int) -> list[str]:
        return list(self.cells[self.starts[n] : self.stops[n]])

    @property
    def counts(self) -> Ints:
        """The number of cells in each row, whether empty or not."""
        return self.stops - self.starts

    def wider_than(self, width: int) -> Flags:
        """Say which rows have a filled cell after their first ``width``."""
        beyond = np.minimum(self.starts + width, self.stops)
        return np.asarray(self.filled_before[self.stops] > self.filled_before[beyond])

    def are_data(self) -> Flags:
        """Say of each row whether it `is_data`."""
        flags, initials = self.wider_than(0), self.cells[self.starts].astype("U1")
        for n in np.flatnonzero(np.isin(initials, [mark[0] for mark in _COMMENT_MARKS])):
            flags[n] = is_data(self.row(n))
        return flags

    def columns(self, width: int) -> NDArray[Any]:
        """Give the first ``width`` cells of each row, as (column, row)."""
        places = self.starts + np.arange(width)[:, None]
        places[places >= self.stops] = -1
        return np.asarray(self.cells[places])
