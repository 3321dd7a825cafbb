"""Saved results (NetCDF) and saved listeners (JSON)."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from forehear.core.errors import InputError, check_integer, concerning
from forehear.core.results import FORMAT_VERSION, product_version, refuse_later_format

from .files import PathLike, read_text
from .isolation import read_isolated

_SPACED = "is_coordinate"  # marks a coordinate that NetCDF's list of them cannot name


def write_netcdf(result: xr.Dataset, path: Path) -> None:
    # That list is separated by spaces, and a user's column may have one in its name.
    spaced = [name for name in result.coords if len(str(name).split()) > 1]
    marked = {name: result[name].assign_attrs({_SPACED: 1}).variable for name in spaced}
    stored = result.drop_vars(spaced).assign(marked)
    # Built in memory, because HDF5 does not survive a failed write.
    path.write_bytes(stored.to_netcdf(engine="h5netcdf"))


def load(path: PathLike) -> xr.Dataset:
    """Reopen a result that was saved as ``.nc``.

    Parameters
    ----------
    path
        A NetCDF file that forehear wrote.

    Returns
    -------
    xarray.Dataset
        The whole result, in memory, with its settings among its attributes.

    Raises
    ------
    InputError
        If the file is damaged, is another program's, or is in a later format.

    Examples
    --------
    >>> forehear.save(result, "melody.nc")  # doctest: +SKIP
    >>> forehear.load("melody.nc").identical(result)  # doctest: +SKIP
    True
    """
    with concerning(path):
        result = read_isolated(_read_netcdf, Path(path), kind="NetCDF file")
        if "forehear_version" not in result.attrs:
            raise InputError("this NetCDF file was not written by forehear")
        _check_version(result.attrs)
    return result


def _read_netcdf(path: Path) -> xr.Dataset:
    with path.open("rb") as file:
        result = xr.load_dataset(file, engine="h5netcdf", decode_timedelta=False)
    spaced = [name for name, each in result.variables.items() if each.attrs.pop(_SPACED, False)]
    return result.set_coords(spaced)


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
