"""Overlapping frames, heard by a listener for each phase of the step. See `features.clock`."""

import numpy as np
import xarray as xr

from forehear.core.expectations import BY_FEATURE, BY_TIME
from forehear.features.clock import Clock


def interleaved(result: xr.Dataset, clock: Clock) -> xr.Dataset:
    """Turn a result whose groups are the phases into one with a row for each reported frame.

    Each listener has one step that contains a row's moment, and the row has the mean of their
    surprisals and other numbers. Its prediction and beliefs are those of the step centred on it.
    """
    # The rows may skip frames, so the figure needs one listener's steps to show its state.
    first = result[["input"]].isel(time=slice(None, None, clock.phases))
    meaning = {"long_name": "every step of the first phase's listener, in the unit heard"}
    result = result.isel(group=int(result.group_of_step[-1]), drop=True)
    result = result.drop_vars(["group_of_step", "step_in_group"])
    for name, variable in result.items():
        if variable.dtype.kind != "f" or name in ("input", "predicted"):
            continue
        if variable.dims in (BY_TIME, BY_FEATURE):
            variable.values = clock.over_phases(variable.values)
        elif variable.ndim == 1:  # a final state, which was padded to the longest phase's
            result = result.dropna(variable.dims[0], subset=[name])
    result = result.isel(time=clock.reported)
    return result.assign(
        step_input=(("step", "feature"), first.input.values.copy(), meaning)
    ).assign_coords(time=np.arange(result.sizes["time"]), step_time_s=("step", first.time_s.values))
