"""Writing a result in the format that a file's extension names."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from forehear.core.errors import InputError, listing
from forehear.core.results import settings_of
from forehear.features.known import band_names
from forehear.features.reading import FRAMING_OPTIONS
from forehear.io.files import PathLike, written_whole
from forehear.io.results import write_netcdf, write_record
from forehear.io.tables import SEPARATORS, table_text

from .kinds import kind_of, plot, to_frame
from .table import to_bids_events

FIGURES = (".png", ".pdf", ".svg")
_MATLAB_NAME_LENGTH = 63
_ROWS_AT_ONCE = 20_000

Writer = Callable[[xr.Dataset, Path], None]


def save(result: xr.Dataset, *paths: PathLike) -> None:
    """Write ``result`` to each path, whole or not at all.

    The extension chooses the format: ``.csv``, ``.tsv`` (BIDS events), ``.nc`` (complete; see
    `forehear.load`), ``.mat``, ``.json`` (the listener alone), or ``.png``, ``.pdf`` or ``.svg``.
    Like ``DataFrame.to_csv``, this replaces whatever file is there.
    """
    for path, write in drafts_of(result, paths).items():
        with written_whole(path) as scratch:
            write(scratch)


def drafts_of(result: xr.Dataset, paths: Iterable[PathLike]) -> dict[Path, Callable[[Path], None]]:
    """Give, for each path, a function that writes ``result`` in that path's format to any file."""
    return {Path(path): partial(writer_for(path, kind_of(result)), result) for path in paths}


def writer_for(path: PathLike, kind: str) -> Writer:
    """Choose how to write a result of this kind, by the path's extension."""
    suffix, writers = Path(path).suffix.lower(), _WRITERS | _OWN_WRITERS.get(kind, {})
    if suffix not in writers:
        raise InputError(f"{path}: an output's extension must be one of {listing(writers)}")
    return writers[suffix]


def _write_table(result: xr.Dataset, path: Path) -> None:
    text = table_text(to_frame(result), separator=SEPARATORS[path.suffix.lower()])
    path.write_bytes(text.encode())


def _write_in_parts(result: xr.Dataset, path: Path) -> None:
    """As text, an hour of frames is larger than all else, so it is never held whole."""
    with path.open("wb") as file:
        for start in range(0, result.sizes["time"], _ROWS_AT_ONCE):
            part = to_frame(result.isel(time=slice(start, start + _ROWS_AT_ONCE)))
            header = table_text(part.iloc[:0]) if start else ""
            file.write(table_text(part).removeprefix(header).encode())


def _write_events(result: xr.Dataset, path: Path) -> None:
    path.write_bytes(table_text(to_bids_events(result), separator="\t", missing="n/a").encode())


def _write_listener(result: xr.Dataset, path: Path) -> None:
    settings = settings_of(result)
    record: dict[str, Any] = {
        k: settings[k] for k in ("kind", "features", "scale", "model") if k in settings
    }
    if bands := band_names(len(settings.get("band_centres_hz", []))):
        features = ("bands" if name in bands else name for name in record["features"])
        record |= {"features": list(dict.fromkeys(features)), "bands": len(bands)}
    if settings.get("prior_origin") == "fixed":  # its levels are relative to this
        record["reference_db"] = settings["frames"]["reference_db"]
    reading = settings.get("reading", {})
    write_record(record | {k: reading[k] for k in FRAMING_OPTIONS if k in reading}, path)


def _write_mat(result: xr.Dataset, path: Path) -> None:
    from scipy.io import savemat

    # MATLAB's arithmetic on integers rounds, and its text columns are cell arrays.
    arrays = {
        str(name): array.values.astype(object if array.dtype.kind in "OU" else np.float64)
        for name, array in result.variables.items()
    }
    carried: dict[str, object] = {}
    for name in settings_of(result).get("carried", []):
        field = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"\W", "_", name, flags=re.ASCII))
        while (field := field[:_MATLAB_NAME_LENGTH]) in carried:
            field = f"x{field}"
        carried[field] = arrays.pop(name)
    contents = {**arrays, **result.attrs} | ({"carried": carried} if carried else {})
    savemat(path, contents, oned_as="column", long_field_names=True, do_compression=True)


def _write_figure(result: xr.Dataset, path: Path) -> None:
    from .style import write_figure

    write_figure(plot(result), path)


_WRITERS: dict[str, Writer] = {
    **dict.fromkeys((".csv", ".tsv"), _write_table),
    ".nc": write_netcdf,
    ".mat": _write_mat,
    **dict.fromkeys(FIGURES, _write_figure),
}
_OWN_WRITERS: dict[str, dict[str, Writer]] = {
    "expectations": {".csv": _write_in_parts, ".tsv": _write_events, ".json": _write_listener}
}
