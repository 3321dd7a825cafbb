"""A listener's expectations as a table with a row for each step."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from forehear.core.arrays import Floats
from forehear.core.changepoints import changepoint_rows
from forehear.core.columns import free_name
from forehear.core.errors import InputError
from forehear.core.expectations import BY_FEATURE, BY_TIME, times_s
from forehear.core.results import settings_of
from forehear.io.tables import key


def to_frame(result: xr.Dataset) -> pd.DataFrame:
    """Tabulate every variable that has one value for each step, or for each step and feature."""
    settings = settings_of(result)
    by_feature, by_time = (
        {str(name): each.values for name, each in result.items() if each.dims == dims}
        for dims in (BY_FEATURE, BY_TIME)
    )
    controls = [(name, by_time.pop(name)) for name in settings.get("controls", [])]
    columns: list[tuple[str, Any]] = [("time_s", times_s(result))]
    for f, feature in enumerate(result.feature.values):
        for name, values in by_feature.items():
            is_value = name in ("input", "predicted")
            column = labelled(result, feature, values[:, f]) if is_value else values[:, f]
            columns.append((str(feature) if name == "input" else f"{feature}_{name}", column))
    columns += by_time.items()
    if "changepoint" in result:
        marks = np.zeros(result.sizes["time"], dtype=np.int64)
        marks[changepoint_rows(result)] = 1
        columns.append(("changepoint", marks))
    columns += controls
    if "carried" not in settings and "group_of_step" in result:
        columns.append(("group", result.group_of_step.values))
    names = [name for name, _ in columns]
    if clash := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"two columns of the output would be named {clash}; rename the feature")
    for name in settings.get("carried", []):
        columns.append((free_name(name, names), result[name].values))
        names.append(columns[-1][0])
    return pd.DataFrame(dict(columns))


def labelled(result: xr.Dataset, feature: str, values: Floats) -> Any:
    """Give a feature's values as their labels, if it has categories."""
    labels = settings_of(result).get("categories", {}).get(feature)
    return pd.Series(values).map(dict(enumerate(labels))).to_numpy() if labels else values


def to_bids_events(result: xr.Dataset) -> pd.DataFrame:
    """Give the same table, led by the ``onset`` and ``duration`` that BIDS asks for."""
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
