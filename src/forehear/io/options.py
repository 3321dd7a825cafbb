"""The options with which every verb reads a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from forehear.core.settings import About, Settings

if TYPE_CHECKING:
    from .tables import Table


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Settings):
    """Which of a table's columns and rows to read, and what its file leaves in doubt."""

    columns: Annotated[
        Mapping[str, str],
        About("The table's name for one of our columns.", unit="ours=theirs", flag="column"),
    ] = field(default_factory=dict)
    where: Annotated[
        Sequence[str], About("Keep these rows. Also != and A,B,C.", unit="column=value")
    ] = ()
    decimal: Annotated[str | None, About("The decimal mark, if in doubt.", unit=".|,")] = None
    sheet: Annotated[str | None, About("A workbook's sheet, if in doubt.")] = None
    encoding: Annotated[str | None, About("A text file's encoding, if it is misread.")] = None

    def __post_init__(self) -> None:
        from .tables.selection import Selection  # here, so that help imports nothing numerical

        vars(self)["columns"] = self.columns or {}
        super().__post_init__()
        for rule in self.where:
            Selection.parse(rule)

    def table(self, path: Path, wanted: Sequence[str]) -> "Table":
        """Read the chosen rows of a table. The ``wanted`` columns help to find its header."""
        from .tables import read_table
        from .tables.selection import Selection, selected

        named = [*wanted, *self.columns.values(), *(Selection.parse(r).column for r in self.where)]
        doubts = {"decimal": self.decimal, "sheet": self.sheet, "encoding": self.encoding}
        return selected(read_table(path, wanted=named, **doubts), self.where)
