"""The options with which every verb reads a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from forehear.core.settings import About, Settings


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

        super().__post_init__()
        for rule in self.where:
            Selection.parse(rule)
