"""Tables in spreadsheets."""

import re
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from python_calamine import CalamineError, CalamineWorkbook, CellError, PasswordError

from forehear.core.errors import InputError, listing

from .layout import ROWS_TO_SEARCH, Block, Row, find_header, to_table
from .survey import survey
from .table import Table, key
from .text import plain_text

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_BAD_ARCHIVE = (BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError)
_DAMAGE = (CalamineError, ParseError, LookupError, *_BAD_ARCHIVE)


class _Sheet(NamedTuple):
    rows: list[Row]
    unsaved_formula: str | None


def read_workbook(
    path: Path, wanted: Collection[str], decimal: str | None, sheet: str | None
) -> Table:
    """Read the ``sheet`` named, or else the only one that looks like the table."""
    try:
        sheets = _read_sheets(path, decimal, sheet)
    except PasswordError:
        raise InputError("the spreadsheet has a password; save a copy without one") from None
    except _DAMAGE as error:
        raise InputError(
            f"this is not a spreadsheet that can be read, or it is damaged ({error})"
        ) from None
    filled = {name: [row for row in sheets[name].rows if row[1]] for name in sheets}
    headers = {name: find_header(rows[:ROWS_TO_SEARCH], wanted) for name, rows in filled.items()}
    merits = {name: (h.wanted_count, h.precedes_a_number) for name, h in headers.items()}
    name, *rivals = [name for name in sheets if merits[name] == max(merits.values())]
    if rivals and any(merits[name]):
        raise InputError(f"the table could be on {listing([name, *rivals])}; choose with --sheet")
    rows, unsaved_formula = sheets[name]
    if unsaved_formula:
        raise InputError(
            f"cell {unsaved_formula} holds a formula with no saved value; "
            "open the file in a spreadsheet program and save it"
        )
    position = headers[name].position
    start = 0 if position is None else filled[name][position][0] - 1
    block = Block([number for number, _ in rows[start:]], [cells for _, cells in rows[start:]])
    return to_table([block], named=position is not None, decimal=decimal)


def _read_sheets(path: Path, decimal: str | None, sheet: str | None) -> dict[str, _Sheet]:
    """Load the ``sheet`` that is named, or else all of them."""
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        names = [name for name in book.sheet_names if sheet is None or key(name) == key(sheet)]
        if not names:
            choices = listing(book.sheet_names)
            raise InputError(f"there is no sheet {sheet}; the sheets are {choices}")
        sheets = {}
        for name in names:
            stray, unsaved_formula = survey(path, name)
            if stray:
                raise InputError(
                    f"sheet {name} is nearly empty but reaches as far as {stray}; delete what is "
                    "there" + ", or choose another sheet with --sheet" * (len(names) > 1)
                )
            loaded = book.get_sheet_by_name(name, load_merged_cells=False)
            grid = loaded.to_python(skip_empty_area=False, preserve_errors=True)
            texts = ([_text(cell, decimal) for cell in row] for row in grid)
            rows = [(number, cells if any(cells) else []) for number, cells in enumerate(texts, 1)]
            sheets[name] = _Sheet(rows, unsaved_formula)
    return sheets


def _text(cell: object, decimal: str | None) -> str:
    """Spell a cell so that a number reads back, whatever mark the cells of text have."""
    if isinstance(cell, CellError):
        return cell.value
    if not isinstance(cell, float):
        return plain_text(str(cell).replace("\r\n", "\n").replace("\r", "\n"))
    text = repr(cell).removesuffix(".0")
    if decimal:
        return text.replace(".", decimal)
    return f"{text}0" if _LIKE_THOUSANDS.fullmatch(text) else text
