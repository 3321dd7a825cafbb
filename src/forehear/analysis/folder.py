"""A folder of results that a rerun may replace, and that never costs the user another file."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from matplotlib.figure import Figure

from forehear.core.errors import InputError, concerning
from forehear.io.files import PathLike, refuse_to_replace, write_text, written_whole
from forehear.io.results import write_record
from forehear.io.tables import table_text
from forehear.pipeline.ledger import Ledger, digest
from forehear.reports.style import styled, write_figure

from .session import Session

Content = pd.DataFrame | Mapping[str, Any] | Callable[[], Figure]
_LONGEST_NAME = 100


class Folder:
    """``patterns`` match all that may be written. They are checked at once, before any work."""

    def __init__(
        self, path: PathLike, patterns: Collection[str], session: Session, force: bool
    ) -> None:
        self.path, self._ledger = Path(path), Ledger(Path(path))
        refuse_to_replace(session.sources, [path])  # or a rerun would read results as trials
        with concerning(path):
            self.path.mkdir(parents=True, exist_ok=True)
        present = [file for pattern in patterns for file in self.path.glob(pattern)]
        refuse_to_replace(session.files, present)
        # The same study, though its files may have been added to, edited or moved.
        places = [hashlib.sha256(os.fsencode(file.resolve())).hexdigest() for file in session.files]
        heard = session.trials.filter(["stimulus_key", "response"]).groupby(session.trials.listener)
        self._origin = places + [digest(own.to_csv(index=False)) for _, own in heard]
        self._earlier = [file for file in present if self._ledger.is_ours(file)]
        for file in [] if force else present:
            if file not in self._earlier:
                reason = "was not written by this command, or was edited since"
            elif not self._ledger.is_from(file, self._origin):
                reason = "holds the results of other trials"
            else:
                continue
            raise InputError(f"{file} {reason}; choose another folder, or use --force")

    def write(self, contents: Mapping[str, Content]) -> None:
        """Tables, JSON records and figures by name. What an earlier run left besides is removed."""
        for name, content in contents.items():
            file = self.path / name
            if isinstance(content, pd.DataFrame):
                write_text(file, table_text(content))
            else:
                with written_whole(file) as scratch, styled():
                    if isinstance(content, Mapping):
                        write_record(content, scratch)
                    else:
                        write_figure(content(), scratch)
            self._ledger.enter(file, "", self._origin)
        for file in set(self._earlier) - {self.path / name for name in contents}:
            file.unlink()


def listener_files(saved: Mapping[str, Mapping[str, Any]]) -> dict[str, Content]:
    """With names that are safe, and that differ even where a file system ignores case."""
    stems = {name: quote(name, safe=" ").replace(".", "%2E") for name in saved}
    uses = Counter(stem.casefold() for stem in stems.values())
    for name, stem in stems.items():
        if uses[stem.casefold()] > 1 or len(stem) > _LONGEST_NAME:
            stems[name] = f"{stem[:_LONGEST_NAME]}-{digest(name)[:8]}"
    return {f"listeners/{stem}.json": saved[name] for name, stem in stems.items()}
