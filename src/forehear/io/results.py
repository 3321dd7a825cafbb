"""Saved results (NetCDF) and saved listeners (JSON)."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from forehear.core.errors import InputError, check_integer, concerning
from forehear.core.kinds import is_listener_file
from forehear.core.listener import Listener, chosen_listener
from forehear.core.results import (
    FORMAT_VERSION,
    product_version,
    refuse_later_format,
    with_settings,
)
from forehear.core.settings import Settings

from .files import PathLike, read_text
from .isolation import read_isolated

PEOPLE_FILE = "population.json"
_SPACED = "is_coordinate"  # marks a coordinate that NetCDF's list of them cannot name
_KINDS_BY_VARIABLE = {
    "joint_surprisal": "expectations",
    "voicing": "pitch-track",
    "log_evidence": "pitch-evidence",
    "track_hz": "shepard",
    "latent": "gpfa",
}


def write_netcdf(result: xr.Dataset | xr.DataTree, path: Path) -> None:
    """Write a dataset, or a tree of them."""
    if isinstance(result, xr.DataTree):
        path.write_bytes(result.to_netcdf(engine="h5netcdf"))
        return
    # That list is separated by spaces, and a user's column may have one in its name.
    spaced = [name for name in result.coords if len(str(name).split()) > 1]
    marked = {name: result[name].assign_attrs({_SPACED: 1}).variable for name in spaced}
    stored = result.drop_vars(spaced).assign(marked)
    # Built in memory, because HDF5 does not survive a failed write.
    path.write_bytes(stored.to_netcdf(engine="h5netcdf"))


def read_netcdf(path: PathLike) -> xr.Dataset:
    """Read a result that was saved as NetCDF, and check that this version can use it."""
    with concerning(path):
        result = read_isolated(_read_netcdf, Path(path), kind="NetCDF file")
        if "forehear_version" not in result.attrs:
            raise InputError("this NetCDF file was not written by forehear")
        _check_version(result.attrs)
    return result if "kind" in result.attrs else _with_kind(result)


def read_arrays(path: Path) -> xr.Dataset | xr.DataTree:
    """Read one of the NetCDF files in a folder of results. It is a tree if it has groups."""
    with concerning(path):
        arrays = read_isolated(_read_tree, path, kind="NetCDF file")
        _check_version(arrays.attrs)
    is_result = "forehear_version" in arrays.attrs
    return arrays if arrays.children else read_netcdf(path) if is_result else arrays.to_dataset()


def _read_tree(path: Path) -> xr.DataTree:
    with path.open("rb") as file:
        return xr.load_datatree(file, engine="h5netcdf", decode_timedelta=False)


def _with_kind(result: xr.Dataset) -> xr.Dataset:
    """Results of version 0.1.0 do not name their kind, but each kind has a variable of its own."""
    kinds = [kind for variable, kind in _KINDS_BY_VARIABLE.items() if variable in result]
    named = result.assign_attrs(kind=kinds[0]) if kinds else result
    return with_settings(named, kind="drex") if kinds == ["expectations"] else named


def _read_netcdf(path: Path) -> xr.Dataset:
    with path.open("rb") as file:
        result = xr.load_dataset(file, engine="h5netcdf", decode_timedelta=False)
    spaced = [name for name, each in result.variables.items() if each.attrs.pop(_SPACED, False)]
    return result.set_coords(spaced)


def write_record(record: Mapping[str, Any], path: Path) -> None:
    """Write settings or findings as JSON, with the versions that wrote them."""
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


def read_people(folder: Path) -> list[dict[str, Any]]:
    """Read the simulated listeners that stand for a fit's population, if it has one."""
    file = folder / PEOPLE_FILE
    return list(read_record(file).get("people", [])) if file.exists() else []


def saved_model(model: Settings | Mapping[str, Any] | PathLike | None) -> dict[str, Any]:
    """Give a model as the record of a saved one, whether it is an object, its settings or a file.

    An object's record also holds its "class", so that it need not be found by its name.
    """
    if isinstance(model, Settings):
        return {"class": type(model), "kind": getattr(model, "kind", ""), "model": model.to_dict()}
    if isinstance(model, str | os.PathLike):
        return _read_listener(model)
    if not isinstance(model, Mapping | None):
        raise InputError(f"a model is a listener, its settings or a file; got {model!r}")
    return dict(model or {}) if not model or "model" in model else {"model": model}


def opened_listener(listener: Any, model: Any = None) -> tuple[type[Listener], dict[str, Any]]:
    """Do as `chosen_listener` does, but let either argument be a saved listener or its file."""
    if not (isinstance(listener, Mapping) or is_listener_file(listener)):
        return chosen_listener(listener, saved_model(model))
    if model is not None:
        raise InputError("the listener and the model are both saved listeners; give only one")
    return chosen_listener(None, saved_model(listener))


def _read_listener(path: PathLike) -> dict[str, Any]:
    """Read a saved listener. Its model's settings are under "model", or are the whole file."""
    saved = read_record(path)
    saved = saved if "model" in saved else {"model": saved}
    if not isinstance(saved["model"], dict):
        raise InputError(f'{path}: a model is a JSON object, such as {{"order": 1, "memory": 50}}')
    features = saved.get("features", [])
    if not isinstance(features, list) or not all(isinstance(name, str) for name in features):
        raise InputError(f"{path}: features must be a list of names; got {features!r}")
    return saved


def _check_version(saved: Mapping[Any, Any]) -> None:
    version = saved.get("format_version", FORMAT_VERSION)
    refuse_later_format(check_integer("format_version", version, 1), FORMAT_VERSION)
