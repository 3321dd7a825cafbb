"""Reading text, and writing a file whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from forehear.core.errors import InputError, concerning

PathLike: TypeAlias = str | os.PathLike[str]


def read_text(path: Path) -> str:
    import chardet

    data = path.read_bytes()
    # A table has few letters to go by, so among all encodings a rare one would often win by chance.
    encoding = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        prefer_superset=True,
    )["encoding"]
    try:
        return data.decode(encoding or "utf-8")
    except UnicodeError:
        raise InputError("this is not a text file") from None


@contextmanager
def written_whole(path: PathLike) -> Iterator[Path]:
    """Yield a scratch file to write, which takes the place of ``path`` only if all goes well."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
    with concerning(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with written_whole(path) as scratch:
        scratch.write_bytes(text.encode())


def refuse_to_replace(inputs: Iterable[PathLike], outputs: Iterable[PathLike]) -> None:
    """Stop if an output is one of the inputs, by whatever name or link."""
    taken = {_identity(path) for path in inputs} - {None}
    for path in outputs:
        if _identity(path) in taken:
            raise InputError(f"{path} is an input, so it cannot be an output; choose another name")


def _identity(path: PathLike) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
