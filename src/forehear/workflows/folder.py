"""A folder of results that a rerun may replace, and that never costs the user another file."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from forehear.core.errors import concerning, listing
from forehear.io.files import PathLike, refuse_to_replace
from forehear.io.manifest import Origin
from forehear.io.outputs import Draft, Outputs
from forehear.io.results import write_netcdf, write_record
from forehear.io.tables import table_text
from forehear.reports.style import styled, write_figure

_log = logging.getLogger(__name__)

_Unwritten = pd.DataFrame | xr.Dataset | dict[str, Any] | Callable[[], Figure]
Content = str | bytes | Path | _Unwritten  # a Path is a finished file in `Folder.scratch`


class Inputs(NamedTuple):
    """What results are made from. No source or file is ever replaced.

    ``sources`` are the files and folders that were named. ``files`` hold the data, to all of which
    the results belong, and ``digests`` tell apart what was taken from them, such as each listener.
    """

    sources: Sequence[PathLike]
    files: Sequence[Path]
    digests: Sequence[str]


class Folder:
    """One analysis's results, under the rule of `forehear.io.outputs`.

    Parameters
    ----------
    path
        The folder, which is made if need be.
    patterns
        Globs that match all that may be written. They are checked at once, before any work.
    inputs, force, verb
        The data, whether any file but an input may be replaced, and the verb that writes.

    Examples
    --------
    >>> folder = Folder("out", ["a.csv"], Inputs([], [], []), False, verb="fit")  # doctest: +SKIP
    >>> folder.write({"a.csv": pd.DataFrame({"x": [1, 2]})})  # doctest: +SKIP
    """

    def __init__(
        self,
        path: PathLike,
        patterns: Collection[str],
        inputs: Inputs,
        force: bool,
        *,
        verb: str,
    ) -> None:
        self.path, self._patterns = Path(path), patterns
        refuse_to_replace(inputs.sources, [path])  # or a rerun would read results as trials
        with concerning(path):
            self.path.mkdir(parents=True, exist_ok=True)
        self._outputs = Outputs(
            folder=self.path,
            verb=verb,
            force=force,
            inputs=[*inputs.sources, *inputs.files],
            origin=Origin.of(inputs.files, inputs.digests),
        )
        self._outputs.recover()
        self._outputs.check(self._present())

    @property
    def cache(self) -> Path:
        """A hidden folder for finished fits."""
        return self.path / ".forehear" / "fits"

    def scratch(self) -> AbstractContextManager[Path]:
        """A hidden folder for large files, which `write` must be given before the block ends."""
        return self._outputs.scratch()

    def write(self, contents: Mapping[str, Content]) -> None:
        """All of these files by name, or none. An earlier run's others are removed."""
        drafts = {self.path / name: _draft(content) for name, content in contents.items()}
        if removed := self._outputs.write(drafts, obsolete=self._present()):
            _log.warning("removed the earlier run's %s", listing(removed, most=5))

    def _present(self) -> list[Path]:
        return sorted({file for pattern in self._patterns for file in self.path.glob(pattern)})


def _draft(content: Content) -> Draft:
    if isinstance(content, str | bytes | Path):
        return content
    return partial(_write, content)


def _write(content: _Unwritten, path: Path) -> None:
    if isinstance(content, pd.DataFrame):
        path.write_bytes(table_text(content).encode())
    elif isinstance(content, dict):
        write_record(content, path)
    elif isinstance(content, xr.Dataset):
        write_netcdf(content, path)
    else:
        with styled():
            write_figure(content(), path)
