"""Choosing the reader that suits an input."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from forehear.core.errors import InputError
from forehear.core.sound import Sound
from forehear.io.files import PathLike
from forehear.io.formats import NOTATION_SUFFIXES, is_other_xml, refuse_unread_format
from forehear.io.tables import TABLE_SUFFIXES

from .extraction import Extraction
from .reading import Reading

Source: TypeAlias = PathLike | Sound | pd.DataFrame

_SUFFIXES = {
    "table": TABLE_SUFFIXES,
    "score": (".mid", ".midi", ".kar", ".smf", ".rmi", *NOTATION_SUFFIXES),
    "sound": (
        *(".wav", ".w64", ".aif", ".aiff", ".aifc", ".au", ".caf", ".flac", ".wv", ".sph"),
        *(".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".wma", ".mka"),
        *(".mp4", ".mov", ".mkv", ".webm", ".avi"),
    ),
}
_OPTIONS = {
    "table": {"by", "decimal", "sheet", "encoding", "frame_s", "numbers", "columns", "where"},
    "score": {"track", "chords"},
    "sound": {
        *("frame_s", "hop_s", "bands", "channels", "cutoff_hz", "full_scale_db"),
        *("notes", "fmin", "fmax"),
    },
}


def kind_of(path: Path) -> str | None:
    """Tell whether the extension is that of a "sound", a "score" or a "table"."""
    if is_other_xml(path):
        return None
    return next((kind for kind, known in _SUFFIXES.items() if path.suffix.lower() in known), None)


def extract(
    source: Source,
    reading: Reading,
    *,
    categories: bool = False,
    defaults: Mapping[str, Mapping[str, Any]] = {},
) -> Extraction:
    """Read ``source``. A file with an unknown extension is tried as a sound.

    With ``categories``, a table's feature may be a column of labels. ``defaults`` has, for each
    kind of input, options to use where the ``reading`` states none.
    """
    if isinstance(source, Sound | pd.DataFrame):
        kind = "sound" if isinstance(source, Sound) else "table"
    else:
        if (kind := kind_of(Path(source)) or "sound") != "score":
            refuse_unread_format(Path(source))
    if usual := {k: v for k, v in defaults.get(kind, {}).items() if k not in reading.stated()}:
        reading = replace(reading, **usual)
    unused = reading.stated() - _OPTIONS[kind] - {"features", "scale"}
    if unused & {"by", "numbers"}:
        raise InputError(f"a {kind} has no column {[*reading.numbers, *reading.by][0]}")
    if "where" in unused:
        raise InputError(f"a {kind} has no rows to choose with --where")
    extraction = _read(source, kind, reading, categories)
    extraction.notices += [f"{name} does not apply to a {kind}" for name in sorted(unused)]
    return extraction


def _read(source: Source, kind: str, reading: Reading, categories: bool) -> Extraction:
    # Each kind has a decoder of its own to import, so only the one needed is.
    if isinstance(source, pd.DataFrame) or (kind == "table" and not isinstance(source, Sound)):
        from .table import table_steps

        table = source if isinstance(source, pd.DataFrame) else Path(source)
        return table_steps(table, reading, categories=categories)
    if isinstance(source, Sound) or kind == "sound":
        from forehear.io.audio import AudioFile

        from .sound import sound_steps

        return sound_steps(source if isinstance(source, Sound) else AudioFile(source), reading)
    from .score import score_steps

    return score_steps(Path(source), reading)
