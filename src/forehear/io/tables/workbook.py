"""Tables in spreadsheets."""

from collections.abc import Collection
from pathlib import Path

from forehear.core.errors import InputError, listing

from .layout import ROWS_TO_SEARCH, Row, find_header, to_table
from .table import Table, key


def read_workbook(
    path: Path, wanted: Collection[str], decimal: str | None, sheet: str | None
) -> Table:
    """Read the ``sheet`` named, or else the only one that looks like the table."""
    sheets = _read_sheets(path)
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


def _read_sheets(path: Path) -> dict[str, list[Row]]:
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
    texts = {name: ([*map(_text, row)] for row in grid) for name, grid in grids.items()}
    return {
        name: [(n, cells if any(cells) else []) for n, cells in enumerate(rows, 1)]
        for name, rows in texts.items()
    }


def _text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
