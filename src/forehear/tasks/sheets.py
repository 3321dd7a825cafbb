"""Tables of trials as labs have them: their own column names, response codes and extra rows."""

import logging
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from forehear.core.arrays import Flags, Floats
from forehear.core.errors import InputError, check_choice, concerning, listing
from forehear.core.text import legible
from forehear.io.files import PathLike
from forehear.io.tables import TABLE_SUFFIXES, Table, cell_text, key, plain_text, read_table
from forehear.io.tables.selection import Selection, code, codes

from .listeners import USUAL_COLUMNS, check_one_listener, listener_column

logger = logging.getLogger("forehear")

TrialSource: TypeAlias = PathLike | pd.DataFrame | Iterable[PathLike]

LABELS = ("block", "trial")  # a table's own names for its trials, which predictions repeat
_YES, _NO = ("1", "true", "yes", "y"), ("0", "false", "no", "n")
# Semicolons, spaces, and commas that cannot be decimal marks.
_BETWEEN_NUMBERS = re.compile(r"[;\s]+|,(?=\s|$)")
# What Python, NumPy and R print around a list and its items.
_WRAPPING = re.compile(r"(np\.\w+|array|\bc)?\(|[)\[\]'\"]")


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How to read the tables. `forehear.fit` describes each option."""

    columns: Mapping[str, str] = field(default_factory=dict)
    where: Sequence[str] = ()
    row_before: Sequence[str] = ()
    yes: Sequence[Any] = ()
    no: Sequence[Any] = ()
    missed: Sequence[Any] = ()
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    stimuli: PathLike | None = None

    def __post_init__(self) -> None:
        for name in ("where", "row_before", "yes", "no", "missed"):
            vars(self)[name] = tuple(map(str, np.atleast_1d(np.array(getattr(self, name), object))))
        for selection in self.where:
            Selection.parse(selection)
        given = [one for kind in (self.yes, self.no, self.missed) for one in {*map(code, kind)}]
        if twice := next((one for one in given if given.count(one) > 1), None):
            raise InputError(f"the response code {twice} is given two meanings")


@dataclass(frozen=True)
class Sheet:
    """One table, read by our names for its columns. ``name`` tells it from the others."""

    table: Table
    layout: Layout
    name: str
    path: Path | None = None

    def __len__(self) -> int:
        return len(self.table.cells)

    def named(self) -> AbstractContextManager[None]:
        """Name its file in any refusal raised within."""
        return concerning(self.path) if self.path else nullcontext()

    def has(self, name: str) -> bool:
        return name in self.layout.columns or self.table.find(name) is not None

    def column(self, name: str) -> int:
        return self.table.ours(name, self.layout.columns)

    def text(self, name: str) -> "pd.Series[str]":
        return self.table.cells.iloc[:, self.column(name)]

    def numbers(self, name: str) -> Floats:
        return self.table.numbers(self.column(name))

    def times(self, name: str) -> Floats:
        """The first in each cell, which may list one for each key or hold a code for missed."""
        cells = self.text(name).str.replace(r"^\[([^,]*).*\]$", r"\1", regex=True)
        cells = cells.mask(codes(cells).isin([*map(code, self.layout.missed)]), "")
        table = self.table.cells.copy()
        table.iloc[:, self.column(name)] = cells
        return replace(self.table, cells=table).numbers(self.column(name))

    def within(self, name: str, low: float, high: float, missing: float = np.nan) -> Floats:
        """Numbers in this range. An empty cell is refused, unless it stands for ``missing``."""
        values = np.where(np.isnan(numbers := self.numbers(name)), missing, numbers)
        if (wrong := ~((values >= low) & (values <= high))).any():
            problem = f"must be a number from {low:g} to {high:g}"
            if np.isnan(values[wrong.argmax()]):
                problem = "must be a number; if the row is no trial, choose rows with --where"
            raise self.table.refusal(self.column(name), int(wrong.argmax()), problem)
        return values

    def among(self, name: str, choices: Sequence[str]) -> list[str]:
        words = self.text(name).str.casefold()
        if (wrong := ~words.isin(choices)).any():
            problem = f"must be one of {listing(choices)}"
            raise self.table.refusal(self.column(name), int(wrong.argmax()), problem)
        return words.tolist()

    def is_blank(self, name: str) -> Flags:
        return np.asarray(codes(self.text(name)) == "")

    def rows(self, kept: Flags) -> "Sheet":
        return replace(self, table=replace(self.table, cells=self.table.cells[kept]))

    def sequences(self, name: str) -> list[Floats]:
        """Each cell's numbers: separated by spaces, or written as a list."""
        cells = self.text(name)
        words = [_words(cell) for cell in cells]
        counts = [len(each) for each in words]
        flat = [word for each in words for word in each]
        column = pd.DataFrame({cells.name: flat}, index=cells.index.repeat(counts), dtype=object)
        return np.split(replace(self.table, cells=column).numbers(0), np.cumsum(counts)[:-1])

    def files(self, name: str) -> list[Path]:
        """Paths are relative to the layout's folder of ``stimuli``, or else to the table."""
        folder = Path(self.layout.stimuli or (self.path.parent if self.path else ""))
        return [folder / cell.replace("\\", "/") for cell in self.text(name)]

    def listeners(self) -> list[str]:
        """Without a column for them, a table is one listener's, and gives them its name."""
        column = self._listener_column()
        if column is None or (unnamed := self.table.cells.iloc[:, column] == "").all():
            return [self.name] * len(self)
        if unnamed.any():
            raise self.table.refusal(column, int(unnamed.argmax()), "names no listener")
        return self.table.cells.iloc[:, column].tolist()

    def check_listeners(self, columns: Collection[str]) -> None:
        """Refuse to merge people whom a column seems to tell apart, unless it is in ``columns``."""
        if "listener" not in self.layout.columns and self._listener_column() is None:
            ours = filter(self.has, ["response", "condition", *LABELS, *columns])
            check_one_listener(self.table, self.name, [*map(self.column, ours)])

    def _listener_column(self) -> int | None:
        if "listener" not in self.layout.columns:
            return listener_column(self.table)
        return self.column("listener") if self.layout.columns["listener"] else None

    def responses(self) -> Floats:
        """1, 0, or NaN for a missed one."""
        layout, cells = self.layout, self.text("response")
        stated = layout.yes or layout.no
        meanings = {"": np.nan}
        for spellings, meaning in (
            (layout.yes if stated else _YES, 1.0),
            (layout.no if stated else _NO, 0.0),
            (layout.missed, np.nan),
        ):
            meanings |= dict.fromkeys(map(code, spellings), meaning)
        found = codes(cells)
        if (unknown := ~found.isin(meanings)).any():
            counts = cells[found != ""].value_counts().items()
            raise self.table.refusal(
                self.column("response"),
                int(unknown.argmax()),
                f"is not a known response. The codes are {listing(f'{c} ({n})' for c, n in counts)}"
                "; give their meanings with --yes, --no and --missed, or choose rows with --where",
            )
        if stated and not (layout.yes and layout.no):
            raise InputError("give both --yes and --no; if no response means no, use --no none")
        return np.array(found.map(meanings), dtype=np.float64)

    def truths(self, name: str) -> Floats:
        """A column of 1 and 0, or of true and false."""
        meanings = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)
        if (unknown := ~(found := codes(self.text(name))).isin(meanings)).any():
            raise self.table.refusal(self.column(name), int(unknown.argmax()), "is not 1 or 0")
        return np.array(found.map(meanings), dtype=np.float64)


def open_sheets(source: TrialSource, layout: Layout, columns: Collection[str]) -> list[Sheet]:
    """The rows that ``layout`` selects, from each table. A folder stands for the tables in it."""
    known = dict.fromkeys(["listener", "response", "condition", *LABELS, *columns])
    for name in layout.columns:
        check_choice("a column to be mapped", name, known)
    if isinstance(source, pd.DataFrame):
        cells = source.map(cell_text).map(plain_text).astype(object).rename(columns=str)
        table = Table(cells.set_axis(range(1, len(cells) + 1)), decimal=".")
        return _selected([_shifted(Sheet(table, layout, "listener"))], layout.where)
    paths = _paths([source] if isinstance(source, str | os.PathLike) else source)
    selecting = [Selection.parse(selection).column for selection in layout.where]
    ours = [*known, *USUAL_COLUMNS, *selecting, *layout.row_before]
    wanted, sheets = [layout.columns.get(name) or name for name in ours], []
    for path, name in zip(paths, _names(paths), strict=True):
        with concerning(path):
            table = read_table(
                path,
                wanted=wanted,
                decimal=layout.decimal,
                sheet=layout.sheet,
                encoding=layout.encoding,
            )
            table = replace(table, cells=table.cells.map(cell_text).astype(object))
            sheets.append(_shifted(Sheet(table, layout, as_text(name), path)))
    return _selected(sheets, layout.where)


def _paths(given: Iterable[PathLike]) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in map(Path, given):
        inside = sorted(path.glob("[!.~]*")) if path.is_dir() else []
        tables = [file for file in inside if file.suffix.lower() in TABLE_SUFFIXES]
        if path.is_dir() and not tables:
            raise InputError(f"{path}: the folder holds no table")
        for file in tables or [path]:
            found.setdefault(file.resolve(), file)
    if not found:
        raise InputError("there are no tables of trials")
    return list(found.values())


def _names(paths: Sequence[Path]) -> list[str]:
    """The files' stems, or if those repeat, their paths from the folder that they share."""
    if len({path.stem for path in paths}) == len(paths):
        return [legible(path.stem) for path in paths]
    root = os.path.commonpath([path.resolve().parent for path in paths])
    return [legible(path.resolve().relative_to(root).as_posix()) for path in paths]


def as_text(path: PathLike) -> str:
    """A file's name as a table can hold it, even if it is not valid Unicode."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _shifted(sheet: Sheet) -> Sheet:
    cells = sheet.table.cells.copy()
    for column in map(sheet.column, sheet.layout.row_before):
        cells.iloc[:, column] = cells.iloc[:, column].shift(fill_value="")
    return replace(sheet, table=replace(sheet.table, cells=cells))


def _selected(sheets: list[Sheet], where: Sequence[str]) -> list[Sheet]:
    """A table may lose all its rows, as an excluded listener's does."""
    for selection in map(Selection.parse, where):
        columns = []
        for sheet in sheets:
            with sheet.named():
                columns.append(sheet.text(selection.column))
        sheets = [
            sheet.rows(selection.keeps(cells)) for sheet, cells in zip(sheets, columns, strict=True)
        ]
        if not any(map(len, sheets)):
            raise selection.refusal(pd.concat(columns))
        if emptied := [sheet.name for sheet in sheets if not len(sheet)]:
            logger.warning("%s leaves no row of %s", selection, listing(emptied))
        sheets = [sheet for sheet in sheets if len(sheet)]
    return sheets


def _words(cell: str) -> list[str]:
    is_list = cell.endswith(("]", ")"))
    text = _WRAPPING.sub("", cell) if is_list else cell
    commas_separate = is_list or (" " not in text and text.count(",") > 1 and ";" not in text)
    return [
        word
        for word in _BETWEEN_NUMBERS.split(text.replace(",", " ") if commas_separate else text)
        if word
    ]


def in_milliseconds(column: str) -> bool:
    return key(column).endswith(("_ms", "_msec"))
