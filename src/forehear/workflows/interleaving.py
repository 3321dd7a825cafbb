"""Overlapping frames, heard by a listener for each phase of the step. See `features.clock`."""

from typing import Any

import numpy as np
import xarray as xr

from forehear.core.arrays import Floats
from forehear.core.results import result_attributes, settings_of
from forehear.drex import DREX
from forehear.drex.result import decide, described
from forehear.features.clock import Clock

_AVERAGED = {
    *("surprisal", "joint_surprisal", "entropy"),
    *("change_probability", "belief_change", "belief_change_kl", "expected_context"),
}


def listen_interleaved(
    listener: DREX,
    x: Floats,
    clock: Clock,
    *,
    threshold: float | None,
    changepoint_rule: str,
    **options: Any,
) -> xr.Dataset:
    """As `DREX.listen`, with a row for each frame that the ``clock`` reports.

    Each listener has one step that contains a row's moment, and the row has the mean of their
    surprisals and changes. Its prediction and beliefs are those of the step centred on it.
    """
    phases = np.arange(len(x)) % clock.phases
    result = listener.listen(x, groups=phases, **options).isel(group=phases[-1], drop=True)
    result = result.drop_vars(["group_of_step", "step_in_group"])
    result = result.isel(hypothesis=~np.isnan(result.final_beliefs.values))
    for name in _AVERAGED.intersection(result):
        result[name].values = clock.over_phases(result[name].values)
    result = result.isel(time=clock.reported)
    result = result.assign_coords(time=np.arange(result.sizes["time"]))
    if threshold is not None:
        decision = decide(result.change_probability.values, threshold, changepoint_rule)
        result = result.assign({name: described(name, value) for name, value in decision.items()})
        rule = {"threshold": threshold, "changepoint_rule": changepoint_rule}
        result.attrs = result_attributes(settings_of(result) | rule)
    # The rows may skip frames, so the figure needs one listener's steps to show its beliefs.
    own = slice(None, None, clock.phases)
    meaning = {"long_name": "every step of the first phase's listener, in the unit heard"}
    return result.assign(step_input=(("step", "feature"), x[own], meaning)).assign_coords(
        step_time_s=("step", clock.times_s(len(x))[own])
    )
