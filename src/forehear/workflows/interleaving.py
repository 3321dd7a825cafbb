"""Overlapping frames, heard by a listener for each phase of the step. See `features.clock`."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from forehear.core.expectations import BY_FEATURE, BY_TIME
from forehear.features.clock import Clock


def interleaved(result: xr.Dataset, clock: Clock) -> xr.Dataset:
    """Turn a result whose groups are the phases into one with a row for each reported frame.

    Each listener has one step that contains a row's moment, and the row has the mean of their
    surprisals and other numbers. Its prediction and beliefs are those of the step centred on it.
    """
    variables = dict(result.variables)
    # The rows may skip frames, so the figure needs one listener's steps to show its state.
    steps, step_times_s = (variables[name].values[:: clock.phases] for name in ("input", "time_s"))
    meaning = {"long_name": "every step of the first phase's listener, in the unit heard"}
    kept: dict[Hashable, Any] = {"time": clock.reported}
    last_phase = int(variables["group_of_step"].values[-1])
    for label in ("group", "group_of_step", "step_in_group", "time"):
        del variables[label]
    for name, variable in variables.items():
        if "group" in variable.dims:
            variables[name] = variable = variable.isel(group=last_phase)
        if variable.dtype.kind != "f" or name in ("input", "predicted", *result.coords):
            continue
        if variable.dims in (BY_TIME, BY_FEATURE):
            variable.values = clock.over_phases(variable.values)
        elif variable.ndim == 1:  # a final state, which was padded to the longest phase's
            (dim,) = variable.dims
            kept[dim] = kept.get(dim, True) & ~np.isnan(variable.values)
    variables = {name: each.isel(kept, missing_dims="ignore") for name, each in variables.items()}
    coords: dict[Hashable, Any] = {"time": np.arange(len(variables["time_s"]))}
    coords |= {name: variables.pop(name) for name in result.coords if name in variables}
    return xr.Dataset(
        {**variables, "step_input": (("step", "feature"), steps.copy(), meaning)},
        {**coords, "step_time_s": ("step", step_times_s)},
        result.attrs,
    )
