"""Reading text, and writing a file whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TypeAlias

from forehear.core.errors import InputError, concerning

from .drafts import clear_abandoned, scratch_in

PathLike: TypeAlias = str | os.PathLike[str]


def read_text(path: Path, *, encoding: str | None = None) -> str:
    """Read a text file, in the encoding given or else in the likeliest one.

    Parameters
    ----------
    path
        The file.
    encoding
        One of Python's names for an encoding, such as "mac-roman" or "cp1250". Unicode is always
        recognised, but the few accented letters of a table may not tell older encodings apart.

    Returns
    -------
    str
        The text, without a byte-order mark.

    Examples
    --------
    >>> _ = Path("names.csv").write_text("Müller", "mac-roman")
    >>> read_text(Path("names.csv"), encoding="mac-roman")
    'Müller'
    """
    data = path.read_bytes()
    try:
        return data.decode(encoding or guess_encoding(data)).removeprefix("\N{BYTE ORDER MARK}")
    except LookupError:
        raise InputError(
            f"there is no encoding {encoding}; usual ones are utf-8, cp1252 and mac-roman"
        ) from None
    except UnicodeError:
        raise InputError("this is not a text file" + f" in {encoding}" * bool(encoding)) from None


def guess_encoding(data: bytes, *, among: Iterable[str] | None = None) -> str:
    import chardet

    # A table has few letters to go by, so among all encodings a rare one would often win by chance.
    guess = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        include_encodings=among,
        max_bytes=len(data) + 1,
        prefer_superset=True,
    )
    return guess["encoding"] or "utf-8"


@contextmanager
def written_whole(path: PathLike) -> Iterator[Path]:
    """Yield a scratch file to write, which takes the place of ``path`` only if all goes well."""
    target = Path(path).resolve()
    with concerning(path):
        _clear_once(target.parent)
        with scratch_in(target.parent) as scratch:
            yield (draft := scratch / f"new{target.suffix}")
            draft.replace(target)


_clear_once = cache(clear_abandoned)  # or each file of thousands would list all the others


def names_a_folder(path: PathLike) -> bool:
    """Say whether an output is a folder: it is one, it ends in a slash, or it has no extension."""
    text = os.fspath(path)
    return text != "-" and (
        text.endswith(("/", "\\")) or not Path(text).suffix or Path(text).is_dir()
    )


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
