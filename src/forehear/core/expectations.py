"""The result of a listener to a sequence, as a Dataset that describes itself."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from .arrays import Floats
from .results import result_attributes
from .steps import Steps

BY_TIME, BY_FEATURE = ("time",), ("time", "feature")
_MOST_KEPT_LABELS = 10_000  # in an index that is kept for the next input of its length


class Output(NamedTuple):
    """The dimensions, unit and meaning of one of a listener's outputs."""

    dims: tuple[str, ...]
    unit: str = ""
    meaning: str = ""


USUAL_OUTPUTS = {
    "input": Output(BY_FEATURE, "", "x[t]; NaN where missing"),
    "surprisal": Output(BY_FEATURE, "bits", "-log2 p(x[t] | x[:t]) for each feature"),
    "predicted": Output(BY_FEATURE, "", "the location of p(x[t] | x[:t])"),
    "joint_surprisal": Output(BY_TIME, "bits", "-log2 p(x[t] | x[:t]) for all features together"),
    "entropy": Output(BY_FEATURE, "bits", "entropy of p(x[t] | x[:t])"),
}


def as_dataset(
    steps: Steps,
    runs: Sequence[dict[str, Any]],
    shared: Mapping[str, Floats],
    outputs: Mapping[str, Output],
    settings: Mapping[str, Any],
) -> xr.Dataset:
    """Put the outputs of each run, which heard one group or several, back in the steps' order.

    An output without the dimension "time" gains the dimension "group", if there are groups.
    """
    arrays = {"input": steps.values, **shared}
    coords: dict[str, Any] = {}
    if steps.is_timed:
        coords["time_s"] = "time", steps.time_s
    if steps.groups is not None:
        order, ends = steps.in_order
        position, lengths = np.argsort(order, kind="stable"), np.diff(ends, prepend=0)
        labels = np.array(steps.groups[order[ends - 1]].tolist())
        coords |= {"group": labels, "group_of_step": ("time", np.repeat(labels, lengths)[position])}
        coords["step_in_group"] = "time", position - np.repeat(ends - lengths, lengths)[position]
    described = dict(outputs)
    described |= {k: Output(BY_FEATURE[: v.ndim]) for k, v in shared.items() if k not in outputs}
    for name in list(runs[0]):
        parts = [run.pop(name) for run in runs]  # so that only one output is ever held twice
        dims = described.setdefault(name, Output(BY_FEATURE[: parts[0].ndim])).dims
        if steps.groups is None:
            arrays[name] = parts[0]
        elif "time" in dims:
            arrays[name] = np.concatenate(parts)[position]
        else:
            arrays[name] = stack_padded(parts) if dims else np.array(parts)
    variables = {}
    for name, (dims, unit, meaning) in described.items():
        if name in arrays:
            array, notes = np.asarray(arrays[name]), {"long_name": meaning} if meaning else {}
            dims = ("group", *dims) if array.ndim > len(dims) else dims
            notes |= {"units": unit} if unit else {}
            variables[name] = xr.Variable(dims, array, notes, fastpath=True)
    axes = {"time": range(len(steps)), "feature": tuple(steps.names)}
    result = _joined(variables, axes, result_attributes("expectations", settings))
    return result.assign_coords(coords) if coords else result


def _joined(variables: dict[str, xr.Variable], labels: Mapping[str, Any], attrs: Any) -> xr.Dataset:
    """Do as ``xr.Dataset(variables, labels, attrs)`` does, in a tenth of the time.

    That takes longer than hearing a short melody, as it looks for indexes to align. Here there are
    none. A test holds the two equal, since xarray's direct constructor is not public.
    """
    indexes = {}
    for dim, along in labels.items():
        indexed = _indexed if len(along) <= _MOST_KEPT_LABELS else _indexed.__wrapped__
        coordinate, indexes[dim] = indexed(dim, along)
        variables[dim] = coordinate.copy(deep=False)
    return xr.Dataset._construct_direct(variables, set(labels), attrs=attrs, indexes=indexes)


@lru_cache(maxsize=256)
def _indexed(dim: str, along: range | tuple[str, ...]) -> tuple[xr.Variable, xr.Index]:
    coordinates = xr.Coordinates({dim: np.arange(len(along)) if dim == "time" else list(along)})
    return coordinates.variables[dim], coordinates.xindexes[dim]


def stack_padded(arrays: Sequence[Floats]) -> Floats:
    """Stack rows of different lengths, and fill them out with NaN."""
    stacked = np.full((len(arrays), max(map(len, arrays))), np.nan)
    for row, values in zip(stacked, arrays, strict=True):
        row[: len(values)] = values
    return stacked


def times_s(result: xr.Dataset) -> Floats:
    """Give the time of each row of a result. A result without times counts its steps."""
    return np.asarray(result.get("time_s", result.time), dtype=np.float64)
