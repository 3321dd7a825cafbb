"""What the results that are not one `xarray.Dataset` have in common."""

import inspect
from html import escape
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from .methods import METHODS_FILE

REPORT_FILE = "report.html"
_STYLE: dict[str, Any] = {
    "index": False,
    "float_format": "{:.3g}".format,
    "na_rep": "",
    "max_rows": 40,
}
_NO_BASELINE = "This fit was saved with no baseline. Fit again to learn whether it beats one."


class Report:
    """A result whose fields are mostly tables. ``main`` names the one that `to_frame` gives.

    In its folder, each table is a CSV file and each xarray object is a NetCDF file, beside the
    ``figures`` and any ``saved`` listeners and ``methods``. A column whose name is in ``texts`` is
    read back as text, even if it looks like numbers. A subclass that is a dataclass must pass
    ``repr=False`` to its decorator, or it would print every table.
    """

    kind: ClassVar[str]
    main: ClassVar[str]
    figures: ClassVar[tuple[str, ...]] = ()
    texts: ClassVar[tuple[str, ...]] = (
        *("listener", "participant", "person", "channel", "peak_channel", "predictor"),
        *("model", "at_bound", "excluded", "unit", "failed"),
    )

    @classmethod
    def stored(cls) -> dict[str, str]:
        """Name the file of each field that is stored in one.

        Returns
        -------
        dict
            Each file's name, by the name of its field.
        """
        hints = {
            k: str(v) for c in cls.__mro__[::-1] for k, v in inspect.get_annotations(c).items()
        }
        return {
            name: f"{name}.csv" if "DataFrame" in hint else f"{name}.nc"
            for name, hint in hints.items()
            if "[" not in hint and any(x in hint for x in ("DataFrame", "Dataset", "DataTree"))
        }

    @classmethod
    def patterns(cls) -> list[str]:
        """List globs that match every file which its folder may hold.

        Returns
        -------
        list of str
            The globs, relative to the folder.
        """
        fields = getattr(cls, "__dataclass_fields__", ())
        others = ["listeners/*.json"] * ("saved" in fields)
        others += [REPORT_FILE, METHODS_FILE] * ("methods" in fields)
        return [*cls.stored().values(), *(f"{name}.png" for name in cls.figures), *others]

    @classmethod
    def restored(cls, folder: Path, fields: dict[str, Any]) -> Self:
        """Rebuild a report from the folder that it was saved in.

        Parameters
        ----------
        folder
            Where any further files are read from.
        fields
            The contents of the `stored` files and any ``saved`` listeners, by field.

        Returns
        -------
        Report
            A report of this class.
        """
        return cls(**fields)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Give the tables that are not empty, by name.

        Returns
        -------
        dict of pandas.DataFrame
            Each table, under the name of its field.
        """
        return {k: v for k, v in vars(self).items() if isinstance(v, pd.DataFrame) and len(v)}

    def to_frame(self) -> pd.DataFrame:
        """Give the main table. See `forehear.to_frame`.

        Returns
        -------
        pandas.DataFrame
            The field that ``main`` names.
        """
        return pd.DataFrame(getattr(self, self.main))

    def shown(self) -> list[pd.DataFrame | str]:
        """List the sentences and tables worth reading first, in order. Some may be empty.

        Returns
        -------
        list of pandas.DataFrame or str
            What printing the report shows.
        """
        return [self.to_frame()]

    def for_folder(self, folder: Path) -> Self:
        """Give the report as it is to be written in a folder, to which its paths are relative.

        Parameters
        ----------
        folder
            Where it will be written.

        Returns
        -------
        Report
            By default, this report unchanged.
        """
        return self

    def _parts(self) -> list[pd.DataFrame | str]:
        """List what is `shown` and not empty. A fit with no baseline can give no verdict."""
        scores = self.tables().get("scores", pd.DataFrame())
        if "difference" in scores and "beats_baseline" not in scores:
            return [_NO_BASELINE, self.to_frame(), scores]
        return [*filter(len, self.shown())]

    def _extent(self) -> str:
        sizes = ", ".join(f"{name} ({len(table):,})" for name, table in self.tables().items())
        return f"with the tables {sizes}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._extent()}>"

    def __str__(self) -> str:
        parts = self._parts()
        return "\n\n".join(p if isinstance(p, str) else p.to_string(**_STYLE) for p in parts)

    def _repr_html_(self) -> str:
        parts = self._parts()
        if all(isinstance(part, str) for part in parts):
            parts.append(self.to_frame())
        text = '<p style="white-space: pre-wrap">{}</p>'.format
        return "".join(
            text(escape(p)) if isinstance(p, str) else p.to_html(**_STYLE)
            for p in [*parts, repr(self)]
        )
