"""Saved results (NetCDF) and saved listeners (JSON)."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from forehear.core.errors import InputError, check_integer, concerning
from forehear.core.results import FORMAT_VERSION, product_version, refuse_later_format

from .files import PathLike, read_text


def write_netcdf(result: xr.Dataset, path: Path) -> None:
    # Built in memory, because HDF5 does not survive a failed write.
    path.write_bytes(result.to_netcdf(engine="h5netcdf"))


def load(path: PathLike) -> xr.Dataset:
    """Reopen a result that was saved as ``.nc``."""
    with concerning(path), Path(path).open("rb") as file:
        try:
            result = xr.load_dataset(file, engine="h5netcdf", decode_timedelta=False)
        except (OSError, ValueError):
            raise InputError("this is not a NetCDF file, or it is damaged") from None
        if "forehear_version" not in result.attrs:
            raise InputError("this NetCDF file was not written by forehear")
        _check_version(result.attrs)
    return result


def write_record(record: Mapping[str, Any], path: Path) -> None:
    """Settings or findings as JSON, with the versions that wrote them."""
    versions = {"format_version": FORMAT_VERSION, "forehear_version": product_version()}
    path.write_bytes(json.dumps({**versions, **record}, indent=2).encode() + b"\n")


def read_record(path: PathLike) -> dict[str, Any]:
    with concerning(path):
        try:
            record = json.loads(read_text(Path(path)))
        except json.JSONDecodeError as error:
            raise InputError(f"this is not valid JSON: {error}") from None
        if not isinstance(record, dict):
            raise InputError("it must hold a JSON object, in braces")
        _check_version(record)
    return record


def read_listener(path: PathLike) -> dict[str, Any]:
    """A saved listener's settings. Those of the model are under "model", or are the whole file."""
    saved = read_record(path)
    saved = saved if "model" in saved else {"model": saved}
    if not isinstance(saved["model"], dict):
        raise InputError(f'{path}: a model is a JSON object, such as {{"order": 1, "memory": 50}}')
    return saved


def _check_version(saved: Mapping[Any, Any]) -> None:
    version = saved.get("format_version", FORMAT_VERSION)
    refuse_later_format(check_integer("format_version", version, 1), FORMAT_VERSION)
