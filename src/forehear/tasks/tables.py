"""Tables of trials as labs have them: their own column names, response codes and extra rows."""

import logging
import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import numpy as np
import pandas as pd

from forehear.core.arrays import Flags, Floats
from forehear.core.errors import InputError, check_choice, concerning, listing
from forehear.core.settings import About
from forehear.core.text import legible
from forehear.io.files import PathLike
from forehear.io.options import ReadOptions
from forehear.io.tables import TABLE_SUFFIXES, Table, cell_text, key, plain_text, read_table
from forehear.io.tables.selection import Selection, blanks, code, codes, each_distinct

from .listeners import USUAL_COLUMNS, check_one_listener, listener_column

logger = logging.getLogger("forehear")

TrialSource: TypeAlias = PathLike | pd.DataFrame | Iterable[PathLike]

LABELS = ("block", "trial")  # a table's own names for its trials, which predictions repeat
_YES, _NO = ("1", "true", "yes", "y"), ("0", "false", "no", "n")
# Semicolons, spaces, and commas that cannot be decimal marks.
_BETWEEN_NUMBERS = re.compile(r"[;\s]+|,(?=\s|$)")
_FIRST_ITEM = re.compile(r"^\[([^,]*).*\]$")
# What Python, NumPy and R print around a list and its items.
_WRAPPING = re.compile(r"(np\.\w+|array|\bc)?\(|[)\[\]'\"]")


def _codes(meaning: str) -> About:
    return About(meaning, unit="code", verbs=("fit",))


@dataclass(frozen=True, kw_only=True)
class TableOptions(ReadOptions):
    """How to read tables of trials. `forehear.fit` describes each option."""

    row_before: Annotated[
        Sequence[str], About("Take these from the row before each trial.", unit="column")
    ] = ()
    yes: Annotated[Sequence[str], _codes("Response 1 (1, true, yes, y).")] = ()
    no: Annotated[Sequence[str], _codes("Response 0 (0, false, no, n).")] = ()
    missed: Annotated[Sequence[str], _codes("No response, besides an empty cell.")] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [one for kind in (self.yes, self.no, self.missed) for one in {*map(code, kind)}]
        if twice := next((one for one in given if given.count(one) > 1), None):
            raise InputError(f"the response code {twice} is given two meanings")


@dataclass(frozen=True)
class TrialTable:
    """One table of trials, as a task's ``read`` is given it. Its methods read its columns.

    A column is found whatever its letter case, or under the name that ``--column`` gives for it.
    A bad cell is refused with its row and column.

    Attributes
    ----------
    raw
        The cells as they were written.
    options
        How the table is read.
    name, path
        What tells it from the other tables, and its file if it has one.
    original
        The DataFrame that it was made from, if it was.

    Examples
    --------
    >>> (table,) = open_tables(pd.DataFrame({"Level (dB)": [60, 70]}), TableOptions(), [])
    >>> table.numbers("level_db").tolist()
    [60.0, 70.0]
    """

    raw: Table
    options: TableOptions
    name: str
    path: Path | None = None
    original: pd.DataFrame | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.raw.cells)

    def named(self) -> AbstractContextManager[None]:
        """Name the table's file in any refusal that is raised within a ``with`` block.

        Returns
        -------
        context manager
            It does nothing for a table that has no file.
        """
        return concerning(self.path) if self.path else nullcontext()

    def frame(self) -> pd.DataFrame:
        """Give every column, as numbers where that loses nothing.

        A file's column is also there under its plain name, as "Level (dB)" is under "level_db".

        Returns
        -------
        pandas.DataFrame
            A row for each of the table's rows.
        """
        frame = pd.DataFrame({name: self.raw.values(n) for n, name in enumerate(self.raw.names)})
        if self.original is not None and not self.options.row_before:
            frame = self.original.iloc[self.raw.cells.index - 1].reset_index(drop=True)
        aliases = {key(name): n for n, name in enumerate(self.raw.names) if key(name) not in frame}
        aliases |= {name: self.column(name) for name, its in self.options.columns.items() if its}
        return frame.assign(**{name: frame.iloc[:, n] for name, n in aliases.items()})

    def has(self, name: str) -> bool:
        """Say whether the table has a column.

        Parameters
        ----------
        name
            The column's name.

        Returns
        -------
        bool
            True if the column is there, or if ``--column`` maps this name to another.
        """
        return name in self.options.columns or self.raw.find(name) is not None

    def column(self, name: str) -> int:
        """Find a column's position, or refuse the table if it has no such column.

        Parameters
        ----------
        name
            The column's name.

        Returns
        -------
        int
            The position, from 0.
        """
        return self.raw.ours(name, self.options.columns)

    def text(self, name: str) -> "pd.Series[str]":
        """Read a column as text.

        Parameters
        ----------
        name
            The column's name.

        Returns
        -------
        pandas.Series of str
            The cells, indexed by the numbers of their rows.
        """
        return self.raw.cells.iloc[:, self.column(name)]

    def numbers(self, name: str) -> Floats:
        """Read a column of numbers, with NaN for an empty cell.

        Parameters
        ----------
        name
            The column's name.

        Returns
        -------
        (row,)
            The numbers.
        """
        return self.raw.numbers(self.column(name))

    def times(self, name: str) -> Floats:
        """Read the first time in each cell, which may list several or hold a code for missed.

        Parameters
        ----------
        name
            The column's name.

        Returns
        -------
        (row,)
            The times in the table's unit, with NaN where a response was missed.
        """
        cells = each_distinct(self.text(name), lambda text: _FIRST_ITEM.sub(itemgetter(1), text))
        if self.options.missed:
            cells = cells.mask(codes(cells).isin([*map(code, self.options.missed)]), "")
        table = self.raw.cells.copy(deep=False)
        table.iloc[:, self.column(name)] = cells
        return replace(self.raw, cells=table).numbers(self.column(name))

    def within(self, name: str, low: float, high: float, missing: float = np.nan) -> Floats:
        """Read a column of numbers, and refuse any that lies outside a range.

        Parameters
        ----------
        name
            The column's name.
        low, high
            The least and the greatest number allowed.
        missing
            What an empty cell stands for. By default, an empty cell is refused.

        Returns
        -------
        (row,)
            The numbers.
        """
        values = np.where(np.isnan(numbers := self.numbers(name)), missing, numbers)
        if (wrong := ~((values >= low) & (values <= high))).any():
            problem = f"must be a number from {low:g} to {high:g}"
            if np.isnan(values[wrong.argmax()]):
                problem = "must be a number; if the row is no trial, choose rows with --where"
            raise self.raw.refusal(self.column(name), int(wrong.argmax()), problem)
        return values

    def among(self, name: str, choices: Sequence[str]) -> list[str]:
        """Read a column in which each cell is one of some words, in any letter case.

        Parameters
        ----------
        name
            The column's name.
        choices
            The words that are allowed, in lower case.

        Returns
        -------
        list of str
            Each row's word, in lower case.
        """
        words = self.text(name).str.casefold()
        if (wrong := ~words.isin(choices)).any():
            problem = f"must be one of {listing(choices)}"
            raise self.raw.refusal(self.column(name), int(wrong.argmax()), problem)
        return words.tolist()

    def is_blank(self, name: str) -> Flags:
        """Say which of a column's cells are empty.

        Parameters
        ----------
        name
            The column's name.

        Returns
        -------
        (row,)
            True for an empty cell.
        """
        return blanks(self.text(name))

    def rows(self, kept: Flags) -> "TrialTable":
        """Keep some of the rows.

        Parameters
        ----------
        kept : (row,)
            True for each row to keep.

        Returns
        -------
        TrialTable
            A table of those rows, which keep their numbers in refusals.
        """
        return replace(self, raw=replace(self.raw, cells=self.raw.cells[kept]))

    def sequences(self, name: str) -> list[Floats]:
        """Read each cell's numbers, which are separated by spaces or written as a list.

        Parameters
        ----------
        name
            The column's name.

        Returns
        -------
        list of numpy.ndarray
            An array for each row. Their lengths may differ.
        """
        cells = self.text(name)
        words = each_distinct(cells, _words).tolist()
        counts, flat = [*map(len, words)], [*chain.from_iterable(words)]
        column = pd.DataFrame({cells.name: flat}, index=cells.index.repeat(counts), dtype=object)
        numbers = replace(self.raw, cells=column).numbers(0)
        return [numbers[start:stop] for start, stop in pairwise([0, *accumulate(counts)])]

    def files(self, name: str, folder: PathLike | None = None) -> list[Path]:
        """Read a column of paths to files, which need not exist.

        Parameters
        ----------
        name
            The column's name.
        folder
            Where relative paths start. By default, that is the table's folder.

        Returns
        -------
        list of pathlib.Path
            A path for each row.
        """
        folder = Path(folder or (self.path.parent if self.path else ""))
        return [folder / cell.replace("\\", "/") for cell in self.text(name)]

    def listeners(self) -> list[str]:
        """Name each row's listener. With no column for them, the table names its only one.

        Returns
        -------
        list of str
            A name for each row.
        """
        column = self._listener_column()
        if column is None or (unnamed := self.raw.cells.iloc[:, column] == "").all():
            return [self.name] * len(self)
        if unnamed.any():
            raise self.raw.refusal(column, int(unnamed.argmax()), "names no listener")
        return self.raw.cells.iloc[:, column].tolist()

    def check_listeners(self, columns: Collection[str]) -> None:
        """Refuse to merge people whom a column seems to tell apart.

        Parameters
        ----------
        columns
            The columns that the task reads, which are never taken to name people.
        """
        if "listener" not in self.options.columns and self._listener_column() is None:
            ours = filter(self.has, ["response", "condition", *LABELS, *columns])
            check_one_listener(self.raw, self.name, [*map(self.column, ours)])

    def _listener_column(self) -> int | None:
        if "listener" not in self.options.columns:
            return listener_column(self.raw)
        return self.column("listener") if self.options.columns["listener"] else None

    def responses(self) -> Floats:
        """Read the column ``response`` as 1, 0, or NaN for a missed one.

        Returns
        -------
        (row,)
            The responses, by the codes ``yes``, ``no`` and ``missed`` of the ``options``.
        """
        options, cells = self.options, self.text("response")
        stated = options.yes or options.no
        meanings = {"": np.nan}
        for spellings, meaning in (
            (options.yes if stated else _YES, 1.0),
            (options.no if stated else _NO, 0.0),
            (options.missed, np.nan),
        ):
            meanings |= dict.fromkeys(map(code, spellings), meaning)
        given = codes(cells)
        if (unknown := ~given.isin(meanings)).any():
            counts = cells[given != ""].value_counts().items()
            raise self.raw.refusal(
                self.column("response"),
                int(unknown.argmax()),
                f"is not a known response. The codes are {listing(f'{c} ({n})' for c, n in counts)}"
                "; give their meanings with --yes, --no and --missed, or choose rows with --where",
            )
        if stated and not (options.yes and options.no):
            raise InputError("give both --yes and --no; if no response means no, use --no none")
        return np.array(given.map(meanings), dtype=np.float64)

    def answers(self, name: str) -> "pd.Series[Any]":
        """Read a column of any other responses, as numbers or labels, with NaN for missed ones.

        Parameters
        ----------
        name
            The column's name.

        Returns
        -------
        pandas.Series
            Numbers if the answers are numbers, and otherwise text.
        """
        cells = self.text(name).reset_index(drop=True)
        is_missed = codes(cells).isin(["", *map(code, self.options.missed)]).to_numpy()
        answered = self.rows(~is_missed)
        if answered.raw.holds_numbers(self.column(name)):
            values = pd.Series(answered.numbers(name), cells.index[~is_missed])
            return values.reindex(cells.index)
        return cells.mask(is_missed)

    def labels(self, name: str) -> "pd.Series[Any]":
        """Read a column that sorts trials into groups. A table's "folder" or "file" is one too.

        Parameters
        ----------
        name
            The column's name.

        Returns
        -------
        pandas.Series
            Each row's label. An empty cell is refused.
        """
        if self.path and name in ("folder", "file") and not self.has(name):
            place = self.path.resolve().parent.name if name == "folder" else self.name
            return pd.Series(legible(place), range(len(self)), object)
        if (blank := self.is_blank(name)).any():
            raise self.raw.refusal(
                self.column(name), int(blank.argmax()), "puts its row in no group"
            )
        return pd.Series(self.raw.values(self.column(name)))

    def truths(self, name: str) -> Floats:
        """Read a column of 1 and 0, of true and false, or of yes and no.

        Parameters
        ----------
        name
            The column's name.

        Returns
        -------
        (row,)
            Each cell, as 1 or 0.
        """
        meanings = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)
        if (unknown := ~(given := codes(self.text(name))).isin(meanings)).any():
            raise self.raw.refusal(self.column(name), int(unknown.argmax()), "is not 1 or 0")
        return np.array(given.map(meanings), dtype=np.float64)


def open_tables(
    source: TrialSource, options: TableOptions, columns: Collection[str]
) -> list[TrialTable]:
    """Open each table, and keep the rows that are selected. A folder stands for its tables."""
    known = dict.fromkeys(["listener", "response", "condition", *LABELS, *columns])
    for name in options.columns if columns else ():
        check_choice("a column to be mapped", name, known)
    if isinstance(source, pd.DataFrame):
        cells = source.map(cell_text).map(plain_text).astype(object).rename(columns=str)
        raw = Table(cells.set_axis(range(1, len(cells) + 1)), decimal=".")
        return _selected(
            [_shifted(TrialTable(raw, options, "listener", original=source))], options.where
        )
    known |= dict.fromkeys(options.columns)
    paths = _paths([source] if isinstance(source, str | os.PathLike) else source)
    selecting = [Selection.parse(selection).column for selection in options.where]
    ours = [*known, *USUAL_COLUMNS, *selecting, *options.row_before]
    wanted, tables = [options.columns.get(name) or name for name in ours], []
    for path, name in zip(paths, _names(paths), strict=True):
        with concerning(path):
            raw = read_table(
                path,
                wanted=wanted,
                decimal=options.decimal,
                sheet=options.sheet,
                encoding=options.encoding,
            )
            if path.suffix.lower() in (".npy", ".mat"):  # the others' cells are text already
                raw = replace(raw, cells=raw.cells.map(cell_text).astype(object))
            tables.append(_shifted(TrialTable(raw, options, name, path)))
    return _selected(tables, options.where)


def _paths(given: Iterable[PathLike]) -> list[Path]:
    files: dict[Path, Path] = {}
    for path in map(Path, given):
        inside = sorted(path.glob("[!.~]*")) if path.is_dir() else []
        tables = [file for file in inside if file.suffix.lower() in TABLE_SUFFIXES]
        if path.is_dir() and not tables:
            raise InputError(f"{path}: the folder holds no table")
        for file in tables or [path]:
            files.setdefault(file.resolve(), file)
    if not files:
        raise InputError("there are no tables of trials")
    return list(files.values())


def _names(paths: Sequence[Path]) -> list[str]:
    """Give the files' stems, or if those repeat, their paths from the folder they share."""
    if len({path.stem for path in paths}) == len(paths):
        return [legible(path.stem) for path in paths]
    root = os.path.commonpath([path.resolve().parent for path in paths])
    return [legible(path.resolve().relative_to(root).as_posix()) for path in paths]


def _shifted(table: TrialTable) -> TrialTable:
    cells = table.raw.cells.copy(deep=False)
    for column in map(table.column, table.options.row_before):
        cells.iloc[:, column] = cells.iloc[:, column].shift(fill_value="")
    return replace(table, raw=replace(table.raw, cells=cells))


def _selected(tables: list[TrialTable], where: Sequence[str]) -> list[TrialTable]:
    """A table may lose all its rows, as an excluded listener's does."""
    for selection in map(Selection.parse, where):
        columns = []
        for table in tables:
            with table.named():
                columns.append(table.text(selection.column))
        tables = [
            table.rows(selection.keeps(cells)) for table, cells in zip(tables, columns, strict=True)
        ]
        if not any(map(len, tables)):
            raise selection.refusal(pd.concat(columns))
        if emptied := [table.name for table in tables if not len(table)]:
            logger.warning("%s leaves no row of %s", selection, listing(emptied))
        tables = [table for table in tables if len(table)]
    return tables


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
