"""How a result remembers what was heard, so that its page can play that. None of it is saved."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from forehear.core.errors import InputError
from forehear.core.sound import Sound


def remember(result: Any, source: object) -> None:
    """Note the file or `Sound` that one result or several came from. Anything else clears it."""
    for each in [result] if isinstance(result, xr.Dataset) else result.values():
        each.encoding.pop("heard", None)
        if isinstance(source, Sound):
            each.encoding["heard"] = {"source": source}
        elif isinstance(source, Path):
            each.encoding["heard"] = {"source": source.absolute(), "stamp": _stamp(source)}


def remembered(result: xr.Dataset) -> Path | Sound | None:
    """Give the source of a result, if it is known and is still as it was."""
    heard: Mapping[str, Any] = result.encoding.get("heard", {})
    source: Path | Sound | None = heard.get("source")
    if isinstance(source, Path) and _stamp(source) != heard["stamp"]:
        raise InputError(f"{source.name} has changed or moved since it was heard; hear it again")
    return source


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None
