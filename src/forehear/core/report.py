"""What the results that are made of tables have in common."""

from dataclasses import dataclass, fields
from html import escape
from typing import Any, ClassVar

import pandas as pd

_STYLE: dict[str, Any] = {
    "index": False,
    "float_format": "{:.3g}".format,
    "na_rep": "",
    "max_rows": 40,
}


@dataclass(frozen=True, repr=False)
class Report:
    """A result whose fields are mostly tables. ``main`` names the one that `to_frame` gives.

    In its folder, each table is a CSV file, beside the ``figures`` and any ``saved`` listeners.
    A subclass must pass ``repr=False`` to its decorator, or it would print every table.
    """

    kind: ClassVar[str]
    main: ClassVar[str]
    figures: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def patterns(cls) -> list[str]:
        """List globs that match every file which its folder may hold."""
        tables = [f"{each.name}.csv" for each in fields(cls) if each.type is pd.DataFrame]
        listeners = ["listeners/*.json"] * ("saved" in cls.__dataclass_fields__)
        return [*tables, *(f"{name}.png" for name in cls.figures), *listeners]

    def tables(self) -> dict[str, pd.DataFrame]:
        """Give the tables that are not empty, by name."""
        return {k: v for k, v in vars(self).items() if isinstance(v, pd.DataFrame) and len(v)}

    def shown(self) -> list[pd.DataFrame | str]:
        """List the sentences and tables worth reading first, in order. Some may be empty."""
        return [getattr(self, self.main)]

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} ({len(table):,})" for name, table in self.tables().items())
        return f"<{type(self).__name__} with the tables {sizes}>"

    def __str__(self) -> str:
        parts = filter(len, self.shown())
        return "\n\n".join(p if isinstance(p, str) else p.to_string(**_STYLE) for p in parts)

    def _repr_html_(self) -> str:
        parts = filter(len, [*self.shown(), repr(self)])
        return "".join(
            f"<p>{escape(p)}</p>" if isinstance(p, str) else p.to_html(**_STYLE) for p in parts
        )
