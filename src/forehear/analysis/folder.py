"""A folder of results that a rerun may replace, and that never costs the user another file."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from forehear.core.errors import InputError, concerning, listing
from forehear.io.files import PathLike, refuse_to_replace
from forehear.io.results import write_netcdf, write_record
from forehear.io.tables import table_text
from forehear.pipeline.ledger import Ledger, digest, place_digest
from forehear.reports.style import styled, write_figure

_log = logging.getLogger(__name__)

Content = str | bytes | pd.DataFrame | xr.Dataset | dict[str, Any] | Callable[[], Figure]
_LONGEST_NAME = 100


class Inputs(NamedTuple):
    """What results are from: the ``sources`` that were named, their ``files`` and contents."""

    sources: Sequence[PathLike]
    files: Sequence[Path]
    digests: Sequence[str]


class Folder:
    """``patterns`` match all that may be written. They are checked at once, before any work."""

    def __init__(
        self, path: PathLike, patterns: Collection[str], inputs: Inputs, force: bool
    ) -> None:
        self.path, self._ledger = Path(path), Ledger(Path(path))
        refuse_to_replace(inputs.sources, [path])  # or a rerun would read results as trials
        with concerning(path):
            self.path.mkdir(parents=True, exist_ok=True)
        present = [file for pattern in patterns for file in self.path.glob(pattern)]
        refuse_to_replace(inputs.files, present)
        # The same study, though its files may have been added to, edited or moved.
        self._origin = [*map(place_digest, inputs.files), *inputs.digests]
        self._earlier = [file for file in present if self._ledger.is_ours(file)]
        for file in [] if force else present:
            if file not in self._earlier:
                reason = "was not written by this command, or was edited since"
            elif not self._ledger.is_from(file, self._origin):
                reason = "holds the results of other data"
            else:
                continue
            raise InputError(f"{file} {reason}; choose another folder, or use --force")

    def write(self, contents: Mapping[str, Content]) -> None:
        """All of these files by name, or none. An earlier run's others are removed."""
        with concerning(self.path), TemporaryDirectory(prefix=".partial-", dir=self.path) as place:
            drafts = {
                name: Path(place, f"{n}-{Path(name).name}") for n, name in enumerate(contents)
            }
            for name, content in contents.items():
                _draft(content, drafts[name])
            for name, draft in drafts.items():
                (file := self.path / name).parent.mkdir(exist_ok=True)
                self._ledger.enter(draft.replace(file), "", self._origin)
        if stale := sorted(set(self._earlier) - {self.path / name for name in contents}):
            _log.warning("removed the earlier run's %s", listing(stale, most=5))
        for file in stale:
            file.unlink()


def _draft(content: Content, path: Path) -> None:
    if isinstance(content, str | pd.DataFrame):
        path.write_bytes((content if isinstance(content, str) else table_text(content)).encode())
    elif isinstance(content, bytes):
        path.write_bytes(content)
    elif isinstance(content, dict):
        write_record(content, path)
    elif isinstance(content, xr.Dataset):
        write_netcdf(content, path)
    else:
        with styled():
            write_figure(content(), path)


def listener_files(saved: Mapping[str, Mapping[str, Any]]) -> dict[str, Content]:
    """With names that are safe, and that differ even where a file system ignores case."""
    stems = {name: quote(name, safe=" ").replace(".", "%2E") for name in saved}
    uses = Counter(stem.casefold() for stem in stems.values())
    for name, stem in stems.items():
        if uses[stem.casefold()] > 1 or len(stem) > _LONGEST_NAME:
            stems[name] = f"{stem[:_LONGEST_NAME]}-{digest(name)[:8]}"
    return {f"listeners/{stem}.json": dict(saved[name]) for name, stem in stems.items()}
