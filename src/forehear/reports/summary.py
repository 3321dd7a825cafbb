"""A listener's expectations in a few lines of text."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from forehear.core.changepoints import changepoint_rows
from forehear.core.errors import listing
from forehear.core.expectations import times_s
from forehear.core.kinds import LISTENERS
from forehear.core.listener import listener_of
from forehear.core.results import settings_of
from forehear.features.known import band_names

from .table import labelled

_MOMENTS = 5


def summary(result: xr.Dataset, *, recommend: bool = True) -> str:
    _, *remarks = listener_of(result).remarks(result)
    if recommend:
        others = [LISTENERS[name] for name in LISTENERS.ours if name != settings_of(result)["kind"]]
        remarks += filter(None, [other.recommendation(result) for other in others])
    table = moments_table(result, surprising_rows(result, _MOMENTS))
    moments = table.to_string(index=False, col_space=8) if len(table) else ""
    return "\n".join([*opening_lines(result), "Most surprising moments:", moments, *remarks])


def opening_lines(result: xr.Dataset) -> list[str]:
    """Say what was heard, by which listener, and how surprising it was on the whole."""
    settings, surprisal = settings_of(result), result.joint_surprisal.values
    listener = listener_of(result).remarks(result)[0]
    rows = f"{len(surprisal):,} steps"
    if "group" in result.dims:
        rows += f" in {result.sizes['group']} groups"
    if frames := settings.get("frames", {}):
        rows = f"{len(surprisal):,} frames, one every {1000 * frames['hop_s']:g} ms,"
        listener += f", steps of {1000 * frames['step_s']:g} ms"
    lines = [
        f"{settings.get('source', 'sequence')}: {rows} of " + ", ".join(result.feature.values),
        listener,
    ]
    if "prior_origin" in settings:
        lines.append(f"Prior: {_prior(settings)}")
    if not np.isnan(surprisal).all():
        lines.append(f"Mean surprisal: {np.nanmean(surprisal):.2f} bits")
    if "changepoint" in result:
        lines.append(_decision(result))
    return lines


def _prior(settings: Mapping[str, Any]) -> str:
    match settings["prior_origin"]:
        case "fixed":
            reference_db = settings["frames"]["reference_db"]
            return f"fixed for frames of sound, at a reference level of {reference_db:.1f} dB"
        case "prior_from":
            return f"from {listing(settings['prior_from'], most=3)}"
        case "input":
            return "from the input itself"
    return "stated in the model"


def surprising_rows(result: xr.Dataset, count: int) -> list[int]:
    """Find the rows of highest surprisal. Of overlapping frames, they are peaks that lie apart."""
    frames, surprisal = settings_of(result).get("frames"), result.joint_surprisal.values
    # One event raises the rows within a step of it, and the step after.
    reach = (
        round(2 * frames["step_s"] / frames["hop_s"]) if frames and "step_input" in result else 0
    )
    left, peaks = surprisal.copy(), list[int]()
    if reach:
        left[1:][np.diff(surprisal) <= 0] = left[:-1][np.diff(surprisal) > 0] = np.nan
    while len(peaks) < count and not np.isnan(left).all():
        peaks.append(row := int(np.nanargmax(left)))
        left[max(row - reach, 0) : row + reach + 1] = np.nan
    return peaks


def _decision(result: xr.Dataset) -> str:
    rows = changepoint_rows(result)
    if "group" in result.dims:
        return f"Change heard in {len(rows)} of {result.sizes['group']} groups"
    return f"Change heard at time_s {times_s(result)[rows[0]]:g}" if rows else "No change heard"


def moments_table(result: xr.Dataset, rows: list[int], *, worded: bool = False) -> pd.DataFrame:
    """Describe these rows as text. If ``worded``, a cell itself says which value was predicted."""
    columns = {
        "time_s": [f"{time_s:.3f}" for time_s in times_s(result)[rows]],
        "bits": [f"{bits:.2f}" for bits in result.joint_surprisal.values[rows]],
    }
    if "group" in result.dims:
        columns = {"group": [str(label) for label in result.group_of_step.values[rows]]} | columns
    if centres_hz := settings_of(result).get("band_centres_hz"):
        most = result.surprisal.sel(feature=band_names(len(centres_hz))).values[rows].argmax(axis=1)
        columns["most in the band at"] = [f"{centres_hz[band]:g} Hz" for band in most]
    for f, feature in enumerate(result.feature.values):
        if feature in band_names(len(centres_hz or [])):
            continue
        heard, predicted = (
            [x if isinstance(x, str) else f"{x:.5g}" for x in labelled(result, feature, values)]
            for values in (result.input.values[rows, f], result.predicted.values[rows, f])
        )
        if np.isnan(result.predicted.values[:, f]).all():
            columns[str(feature)] = heard
        elif worded:
            columns[str(feature)] = [*map("{}, predicted {}".format, heard, predicted)]
        else:
            columns[f"{feature} (predicted)"] = [*map("{} ({})".format, heard, predicted)]
    return pd.DataFrame(columns)
