"""A result as a table with a row per step."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.results import settings_of
from forehear.io.tables import key

_BY_FEATURE = {
    "input": "{}",
    "surprisal": "{}_surprisal",
    "predicted": "{}_predicted",
    "entropy": "{}_entropy",
}
_JOINT = (
    "joint_surprisal",
    "change_probability",
    "belief_change",
    "belief_change_kl",
    "expected_context",
)


def to_frame(result: xr.Dataset) -> pd.DataFrame:
    """The table that ``expect`` writes: time, each feature's outputs, the joint ones, and then a
    sound's acoustic controls or a table's other columns."""
    columns: list[tuple[str, Any]] = [("time_s", times_s(result))]
    for f, feature in enumerate(result.feature.values):
        own = {name: label for name, label in _BY_FEATURE.items() if name in result}
        columns += [
            (label.format(feature), result[name].values[:, f]) for name, label in own.items()
        ]
    columns += [(name, result[name].values) for name in _JOINT if name in result]
    if "changepoint" in result:
        marks = np.zeros(result.sizes["time"], dtype=np.int64)
        marks[changepoint_rows(result)] = 1
        columns.append(("changepoint", marks))
    settings = settings_of(result)
    columns += [(name, result[name].values) for name in settings.get("controls", [])]
    if "carried" not in settings and "group_of_step" in result:
        columns.append(("group", result.group_of_step.values))
    names = [name for name, _ in columns]
    if clash := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"two columns of the output would be named {clash}; rename the feature")
    for name in settings.get("carried", []):
        columns.append((free_name(name, names), result[name].values))
        names.append(columns[-1][0])
    return pd.DataFrame(dict(columns))


def to_bids_events(result: xr.Dataset) -> pd.DataFrame:
    """The same table, led by the ``onset`` and ``duration`` that BIDS asks for."""
    frame = to_frame(result)
    duration_s = result.step_duration_s.values if "step_duration_s" in result else np.nan
    lead = pd.DataFrame({"onset": frame.pop("time_s"), "duration": duration_s})
    for name in [name for name in frame.columns if key(name) in lead]:
        repeats = frame[name].dtype.kind in "if" and frame[name].astype(float).equals(
            lead[key(name)]
        )
        if repeats or frame[name].isin(["", "n/a"]).all():
            del frame[name]
        else:
            frame = frame.rename(columns={name: free_name(name, [*frame.columns, *lead.columns])})
    return pd.concat([lead, frame], axis=1)


def free_name(name: str, taken: list[str]) -> str:
    """A name for an input's column that is not ``taken``."""
    while name in taken:
        name = f"input_{name}"
    return name


def times_s(result: xr.Dataset) -> Floats:
    """The time of each row. A result without times counts its steps."""
    return np.asarray(result.get("time_s", result.time), dtype=np.float64)


def changepoint_rows(result: xr.Dataset) -> list[int]:
    """The rows at which a change was heard: at most one for each group."""
    if "group" not in result.dims:
        return np.flatnonzero(result.time.values == result.changepoint.values).tolist()
    own = result.changepoint.sel(group=result.group_of_step.values).values
    return np.flatnonzero(result.step_in_group.values == own).tolist()
