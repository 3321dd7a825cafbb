"""Writing a result in the format that a file's extension names."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import xarray as xr

from forehear.core.errors import InputError, listing
from forehear.core.results import settings_of
from forehear.io.files import PathLike, written_whole
from forehear.io.results import write_netcdf, write_record
from forehear.io.tables import table_text

from .table import to_bids_events, to_frame

_MATLAB_NAME_LENGTH = 63


def save(result: xr.Dataset, *paths: PathLike) -> None:
    """Write ``result`` to each path, whole or not at all.

    The extension chooses the format: ``.csv``, ``.tsv`` (BIDS events), ``.nc`` (complete; see
    `forehear.load`), ``.mat``, ``.json`` (the listener alone), or ``.png``, ``.pdf`` or ``.svg``.
    """
    writers = [writer_for(path) for path in paths]
    for path, write in zip(paths, writers, strict=True):
        with written_whole(path) as scratch:
            write(result, scratch)


def writer_for(path: PathLike) -> Callable[[xr.Dataset, Path], None]:
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(f"{path}: an output's extension must be one of {listing(_WRITERS)}")
    return _WRITERS[suffix]


def _write_csv(result: xr.Dataset, path: Path) -> None:
    path.write_bytes(table_text(to_frame(result)).encode())


def _write_tsv(result: xr.Dataset, path: Path) -> None:
    path.write_bytes(table_text(to_bids_events(result), separator="\t", missing="n/a").encode())


def _write_json(result: xr.Dataset, path: Path) -> None:
    settings = settings_of(result)
    write_record({k: settings[k] for k in ("features", "scale", "model") if k in settings}, path)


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
    from .figure import plot
    from .style import write_figure

    write_figure(plot(result), path)


_WRITERS: dict[str, Callable[[xr.Dataset, Path], None]] = {
    ".csv": _write_csv,
    ".tsv": _write_tsv,
    ".nc": write_netcdf,
    ".mat": _write_mat,
    ".json": _write_json,
    ".png": _write_figure,
    ".pdf": _write_figure,
    ".svg": _write_figure,
}
