"""The one rule for replacing a file, which every verb follows.

A file is replaced only if this verb wrote it and it is unedited, if nothing would be lost (it is
empty, or the new bytes are the same), or with ``force``. An input never is. A folder of results
also belongs to the data that it came from, all of them. The check comes before the work and again
after it, and the files and their records appear together or not at all.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeAlias

from forehear.core.errors import InputError, concerning
from forehear.core.text import legible

from .digests import file_digest
from .drafts import clear_abandoned, moved_in, scratch_in
from .files import PathLike, refuse_to_replace
from .manifest import Manifest, Record, SourceId

# Text, bytes, a finished file in a scratch folder, or a function that writes to the path given.
Draft: TypeAlias = str | bytes | Path | Callable[[Path], None]


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """What one verb writes in one folder. Call `recover` once, `check`, do the work, and `write`.

    Parameters
    ----------
    folder, verb, force
        Where the files go, the verb that writes them, and whether it may replace any but inputs.
    inputs
        Files that are never replaced.
    source_id, cache_key
        The data that the files come from, and a digest of all that they depend on.
    is_named
        Whether the user named each file, and so may put the results of other data in it.
    adopted
        Digests of contents that the verb knows that it wrote, in files that have no record.

    Examples
    --------
    >>> outputs = Outputs(folder=Path("results"), verb="fit")
    >>> outputs.check([Path("results/scores.csv")])
    >>> outputs.write({Path("results/scores.csv"): "model,score"})
    []
    """

    folder: Path
    verb: str
    force: bool = False
    inputs: Sequence[PathLike] = ()
    source_id: SourceId = field(default_factory=SourceId)
    cache_key: str = ""
    is_named: bool = False
    adopted: Collection[str | None] = ()

    def recover(self) -> None:
        """Put the folder back as it was before any run that was killed while writing."""
        with concerning(self.folder):
            clear_abandoned(self.folder)

    def check(self, paths: Collection[Path]) -> None:
        """Refuse if a file that may not be replaced is at any of the paths."""
        self._check(dict.fromkeys(paths))

    def check_contents(self, contents: Mapping[Path, bytes | Path]) -> None:
        """Check files whose new bytes are known, so that one that has them may stay."""
        with self._checked_drafts(contents):
            pass

    def is_ours(self, path: Path) -> bool:
        """Say whether this verb wrote the file, and it is unedited."""
        record = self._manifest.get(path)
        return bool(record and self._wrote(record) and record.content == file_digest(path))

    def are_current(self, paths: Iterable[Path]) -> bool:
        """Say whether the work can be skipped, since all were made under this ``cache_key``."""
        records = ((path, self._manifest.get(path)) for path in paths)
        return not self.force and all(
            record and record.cache_key == self.cache_key and self.is_ours(path)
            for path, record in records
        )

    def recorded(self) -> set[Path]:
        """List the full path of every file that this verb may have written in the folder."""
        names = [record.output for record in self._manifest if record.verb in (self.verb, None)]
        return {(self.folder / name).resolve() for name in names}

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Yield a hidden folder on the same file system, for files that `write` will move in."""
        with ExitStack() as stack:
            with concerning(self.folder):
                scratch = stack.enter_context(scratch_in(self.folder))
            yield scratch

    def write(self, contents: Mapping[Path, Draft], *, obsolete: Iterable[Path] = ()) -> list[Path]:
        """Write all or none. Remove and return those ``obsolete`` files that are this verb's."""
        with self.writing(contents, obsolete=obsolete) as removed:
            return removed

    @contextmanager
    def writing(
        self, contents: Mapping[Path, Draft], *, obsolete: Iterable[Path] = ()
    ) -> Iterator[list[Path]]:
        """Write as `write` does, but undo it all if the block fails."""
        with self._checked_drafts(contents) as (scratch, drafts), ExitStack() as stack:
            removed = [path for path in obsolete if path not in drafts and self.is_ours(path)]
            refuse_to_replace(self.inputs, removed)
            with concerning(self._subject(contents)):
                moves = self._moves(scratch, drafts, removed)
                self._manifest.create()
                stack.enter_context(moved_in(scratch, moves))
            yield removed

    @property
    def _manifest(self) -> Manifest:
        return Manifest(self.folder)

    def _subject(self, paths: Collection[Path]) -> Path:
        return next(iter(paths)) if len(paths) == 1 else self.folder

    @contextmanager
    def _checked_drafts(
        self, contents: Mapping[Path, Draft]
    ) -> Iterator[tuple[Path, dict[Path, Path]]]:
        with self.scratch() as scratch:
            drafts = {}
            for n, (path, content) in enumerate(contents.items()):
                with concerning(path):
                    drafts[path] = drafted(content, scratch / f"new-{n}{path.suffix}")
            self._check(drafts)
            yield scratch, drafts

    def _check(self, drafts: Mapping[Path, Path | None]) -> None:
        refuse_to_replace(self.inputs, drafts)
        for path, draft in drafts.items():
            with concerning(path):
                if file := next(filter(Path.is_file, path.parents), None):
                    raise InputError(f"{file} is a file, not a folder; choose another name")
                if path.exists() and not path.is_file():
                    raise InputError("this is a folder or a device; choose another name")
                objection = path.exists() and not self.force and self._objection(path, draft)
            if objection:
                other = "name" if self.is_named else "folder"
                raise InputError(f"{path} {objection}; choose another {other}, or use --force")

    def _objection(self, path: Path, draft: Path | None) -> str | None:
        """Say why the file may not be replaced, if it may not."""
        content, record = file_digest(path), self._manifest.get(path)
        if not path.stat().st_size or (draft and file_digest(draft) == content):
            return None
        if record is None and content in self.adopted:
            return None
        if record is None or (record.verb is None and not self._wrote(record)):
            return "is in the way, and there is no record that this command wrote it"
        if record.content != content:
            return "was edited since it was written"
        if not self._wrote(record):
            writer = f"`forehear {record.verb}`" if record.verb else "another verb"
            return f"was written by {writer}"
        is_free = self.is_named and not record.cache_key  # a batch's file stays its input's
        if is_free or record.verb is None or self.source_id.includes(record.source_id):
            return None
        return "holds the results of other data"

    def _wrote(self, record: Record) -> bool:
        if record.verb is not None:
            return record.verb == self.verb
        # Without a verb, the data tell an analysis's folder. They cannot tell a batch's, which
        # has a key, as `expect` and `pitch` write files of one name from one sound.
        is_analysis = not record.cache_key and not self.is_named
        ours = self.source_id.digests() | SourceId.at(map(Path, self.inputs)).digests()
        return is_analysis and set(record.source_id.parts) <= ours

    def _moves(
        self, scratch: Path, drafts: Mapping[Path, Path], removed: Sequence[Path]
    ) -> dict[Path, Path | None]:
        """Order the moves with each record before its file, so that no file lacks one."""
        moves: dict[Path, Path | None] = {}
        for n, (path, draft) in enumerate(drafts.items()):
            name, content = self._manifest.name_of(path), file_digest(draft)
            record = Record(name, content, self.verb, self.source_id, self.cache_key)
            moves[self._manifest.path_for(path)] = drafted(record.to_json(), scratch / f"{n}.json")
            if file_digest(path) != content:
                moves[path] = draft
            else:  # left in place for any server that reads it, and dated for tools like make
                with suppress(OSError):
                    os.utime(path)
        for path in removed:
            moves |= {self._manifest.path_for(path): None, path: None}
        return moves


class NamedOutputs:
    """Files that the user named one by one, in any folders. They are checked at once.

    Parameters
    ----------
    paths
        The files to check. A link stands for the file that it leads to.
    verb, inputs, force
        As for `Outputs`.
    source
        The input that they come from, for a verb that also writes batches.

    Examples
    --------
    >>> outputs = NamedOutputs(["a.csv"], verb="simulate", inputs=["trials.csv"])
    >>> outputs.write({Path("a.csv"): "p,response"})
    """

    def __init__(
        self,
        paths: Collection[PathLike],
        *,
        verb: str,
        inputs: Sequence[PathLike],
        force: bool = False,
        source: Path | None = None,
    ) -> None:
        refuse_to_replace(inputs, paths)
        source_id = SourceId.at([source] if source else [])
        self._outputs = partial(
            Outputs, verb=verb, inputs=inputs, force=force, source_id=source_id, is_named=True
        )
        for path in map(_followed, paths):
            (outputs := self._outputs(folder=path.parent)).recover()
            outputs.check([path])

    def write(self, contents: Mapping[Path, Draft], *, obsolete: Collection[Path] = ()) -> None:
        """Write all or none, and remove those ``obsolete`` files that are this verb's."""
        drafts = {_followed(path): content for path, content in contents.items()}
        with ExitStack() as stack:
            for folder in dict.fromkeys(path.parent for path in drafts):
                (outputs := self._outputs(folder=folder)).recover()
                stack.enter_context(
                    outputs.writing(
                        {path: draft for path, draft in drafts.items() if path.parent == folder},
                        obsolete=[path for path in obsolete if path.parent == folder],
                    )
                )


def _followed(path: PathLike) -> Path:
    return Path(path).resolve() if Path(path).is_symlink() else Path(path)


def drafted(content: Draft, path: Path) -> Path:
    """Write a draft at this path, unless it is a file already. Return the file."""
    if isinstance(content, Path):
        return content
    if isinstance(content, str | bytes):
        path.write_bytes(legible(content).encode() if isinstance(content, str) else content)
    else:
        content(path)
    return path
