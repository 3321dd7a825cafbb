"""Scratch folders, from which files are moved into place all together or not at all.

A scratch folder is locked while it is in use. The system frees the lock however its process ends,
so a later run can tell what a killed one left from what a live one is writing.
"""

import json
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .digests import file_digest

_PREFIX, _LOCK = ".forehear-partial-", ".lock"
_JOURNAL = "journal.json"


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Yield a new, hidden folder within ``folder``, and remove it afterwards."""
    from filelock import FileLock  # here, so that a command that writes nothing starts sooner

    folder.mkdir(parents=True, exist_ok=True)
    scratch = folder / f"{_PREFIX}{secrets.token_hex(6)}"
    with ExitStack() as stack:
        stack.callback(scratch.with_suffix(_LOCK).unlink, missing_ok=True)
        with suppress(OSError):  # where nothing can be locked, no other run will clear it either
            stack.enter_context(FileLock(scratch.with_suffix(_LOCK), timeout=10))
        stack.callback(_discard, scratch)
        scratch.mkdir()
        yield scratch


def clear_abandoned(folder: Path) -> None:
    """Undo and remove whatever runs that were killed have left half done in ``folder``."""
    for scratch in {path.with_suffix("") for path in folder.glob(f"{_PREFIX}*")}:
        from filelock import FileLock

        with suppress(OSError, ValueError):  # it is in use, is another user's, or is damaged
            with FileLock(scratch.with_suffix(_LOCK), timeout=0):
                _discard(scratch)
            scratch.with_suffix(_LOCK).unlink()


@contextmanager
def moved_in(scratch: Path, drafts: Mapping[Path, Path | None]) -> Iterator[None]:
    """Put each draft at its path, in order, or remove the path if it has none.

    All old files are set aside before any new one arrives, so that the two are never mixed. Unless
    the block ends well, a journal remains, by which clearing ``scratch`` puts them back.
    """
    journal = [
        (path.relative_to(scratch.parent).as_posix(), draft and file_digest(draft))
        for path, draft in drafts.items()
    ]
    (scratch / "journal.new").write_text(json.dumps(journal))
    (scratch / "journal.new").replace(scratch / _JOURNAL)
    for n, path in reversed(list(enumerate(drafts))):
        if os.path.lexists(path):
            path.replace(scratch / f"old-{n}")
    (scratch / "emptied").touch()
    for path, draft in drafts.items():
        if draft:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(path)
    yield
    (scratch / _JOURNAL).unlink()


def _discard(scratch: Path) -> None:
    if (scratch / _JOURNAL).exists():
        _roll_back(scratch)
    shutil.rmtree(scratch, ignore_errors=True)


def _roll_back(scratch: Path) -> None:
    """Put the old files back, except over an edit. This may be interrupted and repeated."""
    journal = [
        (scratch / f"old-{n}", scratch.parent / name, content)
        for n, (name, content) in enumerate(json.loads((scratch / _JOURNAL).read_bytes()))
        if not Path(name).anchor and ".." not in Path(name).parts
    ]
    if (scratch / "emptied").exists():
        for _, path, content in reversed(journal):
            if content and file_digest(path) == content:
                path.unlink()
        (scratch / "emptied").unlink()
    for old, path, _ in journal:
        if os.path.lexists(old) and not os.path.lexists(path):
            old.replace(path)
    (scratch / _JOURNAL).unlink()
