"""What every result carries besides its numbers: its kind, its settings, and versions."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from .errors import InputError

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1


@cache
def product_version() -> str:
    return version("forehear")


def refuse_later_format(version: int, latest: int) -> None:
    if version > latest:
        raise InputError(
            f"its format is version {version}, but this forehear reads up to {latest}; "
            "upgrade forehear"
        )


def result_attributes(kind: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Make a result's attributes. Its settings are JSON, as NetCDF has no null or mapping."""
    return {
        "kind": kind,
        "forehear_version": product_version(),
        "format_version": FORMAT_VERSION,
        "settings": json.dumps(settings),
    }


def settings_of(result: "xr.Dataset") -> dict[str, Any]:
    settings: dict[str, Any] = json.loads(result.attrs["settings"])
    return settings


def with_settings(result: "xr.Dataset", **settings: Any) -> "xr.Dataset":
    """Record more settings in a result."""
    return result.assign_attrs(settings=json.dumps(settings_of(result) | settings))
