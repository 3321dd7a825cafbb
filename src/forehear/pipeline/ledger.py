"""What a batch has written to its folder, and from what, so that a rerun can skip it.

Each output has a small record of its own, so that workers need no lock and an interrupted run
keeps what it finished. Records are a cache: one that is missing or unreadable means "not done".
"""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from forehear.core.errors import InputError
from forehear.core.results import product_version
from forehear.core.sound import Sound
from forehear.features import Source
from forehear.io.files import written_whole

_FOLDER = ".forehear"


def content_digest(source: Source) -> str | None:
    """None if the file cannot be read, which its reader will then explain."""
    if isinstance(source, Sound):
        return digest(source.rate_hz, hashlib.sha256(source.samples.tobytes()).hexdigest())
    if isinstance(source, pd.DataFrame):
        return digest(source.to_csv())
    try:
        with Path(source).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def place_digest(source: Path) -> str:
    return hashlib.sha256(os.fsencode(source.resolve())).hexdigest()


def origin_of(source: Path, content: str | None) -> list[str]:
    return [place_digest(source), str(content)]


def digest(*parts: object) -> str:
    text = json.dumps([product_version(), *parts], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def outputs(self) -> set[Path]:
        """Every file that a batch has written here."""
        records = [self._read(path) for path in (self._folder / _FOLDER).glob("*.json")]
        return {(self._folder / r["output"]).resolve() for r in records if "output" in r}

    def is_ours(self, output: Path) -> bool:
        """Whether ``output`` is as a batch left it."""
        written = self._read(self._record_of(output)).get("content")
        return written is not None and written == content_digest(output)

    def are_done(self, outputs: Sequence[Path], cause: str, origin: list[str]) -> bool:
        """Whether all are up to date. If one would replace another's work, that is refused."""
        stale = [
            path
            for path in outputs
            if self._read(self._record_of(path)).get("cause") != cause or not self.is_ours(path)
        ]
        for path in filter(Path.exists, stale):
            if not self.is_ours(path):
                reason = "was not written by a batch, or was edited since"
            elif not self.is_from(path, origin):
                reason = "holds the result of another input"
            else:
                continue
            raise InputError(f"{path} {reason}; move it, or replace it with --force")
        return not stale

    def is_from(self, output: Path, origin: list[str]) -> bool:
        """Whether ``output`` came from this input, which may since have been moved or edited."""
        return not set(origin).isdisjoint(self._read(self._record_of(output)).get("origin", ()))

    def enter(self, output: Path, cause: str, origin: list[str]) -> None:
        """``cause`` is a digest of all that ``output`` depends on. ``origin`` has those of its
        input's place and content."""
        name = output.relative_to(self._folder).as_posix()
        record = {"output": name, "cause": cause, "origin": origin}
        self._write(self._record_of(output), record | {"content": content_digest(output)})

    def _record_of(self, output: Path) -> Path:
        name = output.relative_to(self._folder).as_posix().encode(errors="surrogateescape")
        return self._folder / _FOLDER / f"{hashlib.sha256(name).hexdigest()[:32]}.json"

    @staticmethod
    def _read(path: Path) -> dict[str, Any]:
        try:
            return dict(json.loads(path.read_bytes()))
        except (OSError, TypeError, ValueError):
            return {}

    @staticmethod
    def _write(path: Path, record: object) -> None:
        with written_whole(path) as scratch:
            scratch.write_text(json.dumps(record))
