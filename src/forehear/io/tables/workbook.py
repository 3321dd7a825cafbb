"""Tables in spreadsheets."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from forehear.core.errors import InputError, listing

from .layout import ROWS_TO_SEARCH, Row, find_header, to_table
from .table import Table, key

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def read_workbook(
    path: Path, wanted: Collection[str], decimal: str | None, sheet: str | None
) -> Table:
    """Read the ``sheet`` named, or else the only one that looks like the table."""
    sheets = _read_sheets(path, decimal)
    names = [name for name in sheets if sheet is None or key(name) == key(sheet)]
    if not names:
        raise InputError(f"there is no sheet {sheet}; the sheets are {listing(sheets)}")
    filled = {name: [row for row in sheets[name] if row[1]][:ROWS_TO_SEARCH] for name in names}
    headers = {name: find_header(rows, wanted) for name, rows in filled.items()}
    merits = {name: (h.wanted_found, h.precedes_a_number) for name, h in headers.items()}
    name, *rivals = [name for name in names if merits[name] == max(merits.values())]
    if rivals and any(merits[name]):
        raise InputError(f"the table could be on {listing([name, *rivals])}; choose with --sheet")
    position = headers[name].position
    start = 0 if position is None else filled[name][position][0] - 1
    return to_table(sheets[name][start:], named=position is not None, decimal=decimal)


def _read_sheets(path: Path, decimal: str | None) -> dict[str, list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            grids = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in book.sheet_names
            }
    except CalamineError:
        raise InputError("this is not a spreadsheet that can be read, or it is damaged") from None
    return {name: list(_rows(grid, decimal)) for name, grid in grids.items()}


def _rows(grid: Iterable[Iterable[object]], decimal: str | None) -> Iterator[Row]:
    for number, row in enumerate(grid, 1):
        cells = [_text(cell, decimal) for cell in row]
        yield number, cells if any(cells) else []


def _text(cell: object, decimal: str | None) -> str:
    """A stored number is spelled so that it reads back, whatever mark the cells of text have."""
    if not isinstance(cell, float):
        return str(cell).strip()
    text = repr(cell).removesuffix(".0")
    if decimal:
        return text.replace(".", decimal)
    return f"{text}0" if _LIKE_THOUSANDS.fullmatch(text) else text
