"""A folder of results that a rerun may replace, and that never costs the user another file."""

import logging
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from forehear.core.errors import concerning, listing
from forehear.io.files import PathLike, refuse_to_replace
from forehear.io.manifest import SourceId
from forehear.io.outputs import Outputs
from forehear.reports.save import Content, draft_of

_log = logging.getLogger(__name__)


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
    >>> folder = Folder("out", ["a.csv"], Inputs([], [], []), False, verb="fit")
    >>> folder.write({"a.csv": "x,y"})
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
            source_id=SourceId.of(inputs.files, inputs.digests),
        )
        self._outputs.recover()
        self._outputs.check(self._present())

    @property
    def cache(self) -> Path:
        """A hidden folder for finished fits."""
        return self.path / ".forehear" / "fits"

    def scratch(self) -> AbstractContextManager[Path]:
        """Make a hidden folder for large files, which `write` must be given within the block."""
        return self._outputs.scratch()

    def write(self, contents: Mapping[str, Content]) -> None:
        """Write all of these files by name, or none, and remove an earlier run's others."""
        drafts = {self.path / name: draft_of(content) for name, content in contents.items()}
        if removed := self._outputs.write(drafts, obsolete=self._present()):
            _log.warning("removed the earlier run's %s", listing(removed, most=5))

    def _present(self) -> list[Path]:
        return sorted({file for pattern in self._patterns for file in self.path.glob(pattern)})
