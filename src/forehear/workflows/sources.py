"""Which files a folder stands for, and what their outputs are called."""

import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from forehear.core.errors import InputError
from forehear.core.sound import Sound
from forehear.features.extracting import Source, kind_of
from forehear.io.digests import digest, file_digest


def as_list(given: Any) -> list[Any]:
    """Make a list of one name, path, sound, table or model, or of several."""
    is_one = isinstance(given, str | pd.DataFrame) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def name_of(source: Source) -> str:
    if isinstance(source, Sound | pd.DataFrame):
        return "sound" if isinstance(source, Sound) else "table"
    return str(source)


def content_digest(source: Source) -> str | None:
    """Digest an input's content, or give None for a file that cannot be read."""
    if isinstance(source, Sound):
        return digest(source.rate_hz, hashlib.sha256(source.samples.tobytes()).hexdigest())
    if isinstance(source, pd.DataFrame):
        return digest(source.to_csv())
    return file_digest(Path(source))


def find_sources(
    inputs: Iterable[Source], *, skip: Collection[Path] = ()
) -> list[tuple[Source, Path]]:
    """List each input once with its name, which for a file in a folder is its path within that."""
    sources: dict[object, tuple[Source, Path]] = {}
    for source in inputs:
        if isinstance(source, Sound | pd.DataFrame):
            sources[id(source)] = source, Path(name_of(source))
        elif (path := Path(source)).is_dir():
            for file in _files_in(path, skip):
                sources.setdefault(os.path.abspath(file), (file, file.relative_to(path)))  # noqa: PTH100
        else:
            sources.setdefault(os.path.abspath(path), (path, Path(path.name)))  # noqa: PTH100
    return list(sources.values())


def output_stems(sources: Sequence[Path], names: Sequence[Path]) -> list[Path]:
    """Choose the shortest names that tell inputs apart: "a", "a.wav" or "folder/a.wav"."""
    root = Path(os.path.commonpath([source.resolve().parent for source in sources]))
    stems = [name.with_suffix("") for name in names]
    for longer in (names, [source.resolve().relative_to(root) for source in sources]):
        uses = Counter(str(stem).casefold() for stem in stems)
        pairs = zip(stems, longer, strict=True)
        stems = [stem if uses[str(stem).casefold()] == 1 else long for stem, long in pairs]
    if len(set(stems)) < len(stems):
        raise InputError(
            f"two inputs would both be written as {Counter(stems).most_common()[0][0]}"
        )
    return stems


def _files_in(folder: Path, skip: Collection[Path]) -> list[Path]:
    """List a folder's sounds and scores at any depth. Tables beside those are not heard."""
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if kind_of(file)
        and not file.is_dir()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
        and file.resolve() not in skip
    ]
    if not files:
        raise InputError(f"{folder}: the folder holds no sound, score or table")
    return [file for file in files if kind_of(file) != "table"] or files
