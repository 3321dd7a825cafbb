"""The record, in ``.forehear/``, of which verb wrote each file of a folder, and from what.

Each file has a small, separate record, so that workers and separate commands can share a folder.
A record that is missing or unreadable vouches for nothing.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from .digests import file_digest, place_digest

RECORDS = ".forehear"


@dataclass(frozen=True)
class SourceId:
    """The data that results came from.

    ``files`` has the digest of each input's content, by that of its place. ``parts`` are digests
    of what was taken from them, such as each listener's trials.
    """

    files: Mapping[str, str | None] = field(default_factory=dict)
    parts: Sequence[str] = ()

    @classmethod
    def of(cls, files: Iterable[Path], parts: Sequence[str] = ()) -> Self:
        return cls({place_digest(file): file_digest(file) for file in files}, list(parts))

    @classmethod
    def at(cls, files: Iterable[Path]) -> Self:
        """Identify files by their places alone, which spares reading them."""
        return cls(dict.fromkeys(map(place_digest, files)))

    def includes(self, earlier: "SourceId") -> bool:
        """Say whether all the earlier data are among these, though moved, mended or added to."""
        contents = set(self.files.values()) - {None}
        changed = [place for place, content in earlier.files.items() if content not in contents]
        if changed:
            return all(place in self.files for place in changed)
        return set(earlier.parts) <= set(self.parts)

    def digests(self) -> set[str | None]:
        return {*self.files, *self.files.values(), *self.parts}


@dataclass(frozen=True)
class Record:
    """One file's entry: its name in the folder, the digest of its bytes, and what made it.

    ``cache_key`` is a digest of all that the file depends on, if a rerun may skip it.
    Release 0.1.0 recorded no ``verb``, and kept all the digests of the data in one list, which
    is read as its ``parts``.
    """

    output: str
    content: str | None
    verb: str | None
    source_id: SourceId
    cache_key: str

    def to_json(self) -> bytes:
        saved = {"origin" if k == "source_id" else k: value for k, value in vars(self).items()}
        return json.dumps(saved, default=vars).encode()

    @classmethod
    def read(cls, path: Path) -> Self | None:
        with suppress(OSError, LookupError, TypeError, ValueError):
            saved = json.loads(path.read_bytes())
            if "verb" in saved:
                verb, source_id, key = (
                    saved["verb"],
                    SourceId(**saved["origin"]),
                    saved["cache_key"],
                )
            else:
                verb, source_id, key = None, SourceId(parts=saved["origin"]), saved["cause"]
            return cls(str(saved["output"]), saved["content"], verb, source_id, key)
        return None


@dataclass(frozen=True)
class Manifest:
    """The records of one folder."""

    folder: Path

    def __iter__(self) -> Iterator[Record]:
        return filter(None, map(Record.read, (self.folder / RECORDS).glob("*.json")))

    def get(self, output: Path) -> Record | None:
        return Record.read(self.path_for(output))

    def name_of(self, output: Path) -> str:
        return output.relative_to(self.folder).as_posix()

    def path_for(self, output: Path) -> Path:
        name = self.name_of(output).encode(errors="surrogateescape")
        return self.folder / RECORDS / f"{hashlib.sha256(name).hexdigest()[:32]}.json"

    def create(self) -> None:
        """Whoever may write in the folder may add records, so that people can share it."""
        with suppress(FileExistsError):
            (self.folder / RECORDS).mkdir()
            with suppress(OSError):  # some file systems have no permissions
                shutil.copymode(self.folder, self.folder / RECORDS)
