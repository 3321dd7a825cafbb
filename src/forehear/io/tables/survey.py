"""Two things that calamine cannot tell about a sheet of an Excel file (.xlsx or .xlsm).

It loads a sheet as a full rectangle, so one far cell can take gigabytes. It also gives a formula
with no saved value as an empty cell. One pass over the sheet's XML finds both.
"""

import posixpath
import re
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

_REFERENCE = re.compile(r"([A-Z]+)(\d+)")
_MOST_EMPTY_CELLS = 5_000_000
_SPARSEST = 100  # cells of the rectangle for each that is filled


class Survey(NamedTuple):
    """Cells such as "C2", or None: one far from the rest, and a formula with no saved value."""

    stray: str | None = None
    unsaved: str | None = None


def survey(path: Path, sheet: str) -> Survey:
    """Inspect an Excel sheet before it is loaded. Other formats have nothing to report."""
    if not is_zipfile(path):
        return Survey()
    with ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return Survey()
        filled, unsaved, lowest, rightmost = 0, None, (0, ""), (0, "", "")
        with archive.open(_part(archive, sheet)) as xml:
            for _, row in ElementTree.iterparse(xml):
                if not row.tag.endswith("}row"):
                    continue
                cells = [cell for cell in row if len(cell)]  # the rest have only a style
                filled += len(cells)
                unsaved = unsaved or next(filter(None, map(_if_unsaved, cells)), None)
                if cells and (last := _REFERENCE.fullmatch(cells[-1].get("r", ""))):
                    lowest = max(lowest, (int(last[2]), last[0]))
                    rightmost = max(rightmost, (len(last[1]), last[1], last[0]))
                row.clear()
    height = lowest[0]
    width = sum(26**n * (ord(letter) - ord("@")) for n, letter in enumerate(rightmost[1][::-1]))
    if height * width <= max(_MOST_EMPTY_CELLS, _SPARSEST * filled):
        return Survey(None, unsaved)
    return Survey(" and ".join(dict.fromkeys([lowest[1], rightmost[2]])), unsaved)


def _part(archive: ZipFile, sheet: str) -> str:
    """Find the name of the sheet's XML in the archive."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = {each.get("name"): each for each in book.iterfind("{*}sheets/{*}sheet")}[sheet]
    (link_id,) = (value for name, value in entry.items() if name.endswith("}id"))
    target = {link.get("Id"): link.get("Target", "") for link in links}[link_id]
    wanted = posixpath.join("/xl", target).lstrip("/").casefold()
    return {name.casefold(): name for name in archive.namelist()}[wanted]


def _if_unsaved(cell: ElementTree.Element) -> str | None:
    """A formula whose result is empty text has that as its saved value, with the type "str"."""
    if not cell[0].tag.endswith("}f"):
        return None
    value = cell.findtext("{*}v")
    is_saved = value or (value == "" and cell.get("t") == "str") or cell.find("{*}is") is not None
    return None if is_saved else cell.get("r", "without a name")
