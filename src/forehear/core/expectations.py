"""The result of a listener to a sequence, as a Dataset that describes itself."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from .arrays import Floats
from .results import result_attributes
from .steps import Steps

BY_TIME, BY_FEATURE = ("time",), ("time", "feature")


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
    """Put the outputs of each group's run back in the order of the steps.

    An output without the dimension "time" gains the dimension "group", if there are groups.
    """
    rows, arrays = steps.rows_by_group, {"input": steps.values, **shared}
    coords: dict[str, Any] = {"time": np.arange(len(steps)), "feature": steps.names}
    if steps.is_timed:
        coords["time_s"] = "time", steps.time_s
    if is_grouped := steps.groups is not None:
        position = np.argsort(np.concatenate(list(rows.values())))
        labels, lengths = np.array(list(rows)), [len(members) for members in rows.values()]
        coords |= {"group": labels, "group_of_step": ("time", np.repeat(labels, lengths)[position])}
        coords["step_in_group"] = "time", np.concatenate([*map(np.arange, lengths)])[position]
    described = dict(outputs)
    described |= {k: Output(BY_FEATURE[: v.ndim]) for k, v in shared.items() if k not in outputs}
    for name in list(runs[0]):
        parts = [run.pop(name) for run in runs]  # so that only one output is ever held twice
        dims, unit, meaning = described.setdefault(name, Output(BY_FEATURE[: parts[0].ndim]))
        if not is_grouped:
            arrays[name] = parts[0]
        elif "time" in dims:
            arrays[name] = np.concatenate(parts)[position]
        else:
            arrays[name] = stack_padded(parts) if dims else np.array(parts)
            described[name] = Output(("group", *dims), unit, meaning)
    variables = {
        name: (dims, arrays[name], {k: v for k, v in [("long_name", about), ("units", unit)] if v})
        for name, (dims, unit, about) in described.items()
        if name in arrays
    }
    return xr.Dataset(variables, coords, result_attributes("expectations", settings))


def stack_padded(arrays: Sequence[Floats]) -> Floats:
    """Stack rows of different lengths, and fill them out with NaN."""
    stacked = np.full((len(arrays), max(map(len, arrays))), np.nan)
    for row, values in zip(stacked, arrays, strict=True):
        row[: len(values)] = values
    return stacked


def times_s(result: xr.Dataset) -> Floats:
    """Give the time of each row of a result. A result without times counts its steps."""
    return np.asarray(result.get("time_s", result.time), dtype=np.float64)
