"""A result in a few lines of text."""

import numpy as np
import xarray as xr

from forehear.core.results import settings_of

from .table import changepoint_rows, times_s

_MOMENTS = 5


def summary(result: xr.Dataset) -> str:
    """The listener, its mean surprisal, and the most surprising moments."""
    settings, surprisal = settings_of(result), result.joint_surprisal.values
    model, heard = settings["model"], np.flatnonzero(~np.isnan(surprisal))
    described = ", ".join(
        f"{name} {_setting(model[name])}" for name in ("family", "order", "hazard", "memory")
    )
    if "integration" in model:
        described += f", {model['integration']} integration by {model['operator']}"
    groups = f" in {result.sizes['group']} groups" if "group" in result.dims else ""
    lines = [
        f"{settings.get('source', 'sequence')}: {len(surprisal):,} steps{groups} of "
        + ", ".join(result.feature.values),
        f"Listener: {described}",
    ]
    if heard.size:
        lines.append(f"Mean surprisal: {surprisal[heard].mean():.2f} bits")
    if "changepoint" in result:
        lines.append(_decision(result))
    rows = heard[np.argsort(-surprisal[heard], kind="stable")[:_MOMENTS]]
    return "\n".join([*lines, "Most surprising moments:", *_moments(result, rows.tolist())])


def _setting(value: object) -> str:
    if isinstance(value, list) and len(set(value)) == 1:
        return str(value[0])
    if isinstance(value, list):
        return "/".join(map(_setting, value)) if len(value) < 9 else "varying"
    return "unlimited" if value is None else str(value)


def _decision(result: xr.Dataset) -> str:
    rows = changepoint_rows(result)
    if "group" in result.dims:
        return f"Change heard in {len(rows)} of {result.sizes['group']} groups"
    return f"Change heard at time_s {times_s(result)[rows[0]]:g}" if rows else "No change heard"


def _moments(result: xr.Dataset, rows: list[int]) -> list[str]:
    columns = {
        "time_s": [f"{time_s:.3f}" for time_s in times_s(result)[rows]],
        "bits": [f"{bits:.2f}" for bits in result.joint_surprisal.values[rows]],
    }
    if "group" in result.dims:
        columns = {"group": [str(label) for label in result.group_of_step.values[rows]]} | columns
    for f, feature in enumerate(result.feature.values):
        pairs = zip(result.input.values[rows, f], result.predicted.values[rows, f], strict=True)
        columns[f"{feature} (predicted)"] = [f"{x:.5g} ({guess:.5g})" for x, guess in pairs]
    cells = [[name, *values] for name, values in columns.items()]
    aligned = [[cell.rjust(max(map(len, column)) + 2) for cell in column] for column in cells]
    return ["".join(row) for row in zip(*aligned, strict=True)]
