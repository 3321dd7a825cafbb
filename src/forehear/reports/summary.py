"""A listener's expectations in a few lines of text."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from forehear.core.arrays import Floats
from forehear.core.changepoints import changepoint_rows
from forehear.core.errors import listing
from forehear.core.expectations import times_s
from forehear.core.kinds import LISTENERS
from forehear.core.listener import listener_of
from forehear.core.results import settings_of
from forehear.features.known import band_names

from .table import labelled

_MOMENTS = 5


def summary(result: xr.Dataset) -> str:
    settings, surprisal = settings_of(result), result.joint_surprisal.values
    listener, *remarks = listener_of(result).remarks(result)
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
    # One event raises the rows within a step of it, and the step after.
    overlaps = frames and "step_input" in result
    peaks = _peaks(
        surprisal, reach=round(2 * frames["step_s"] / frames["hop_s"]) if overlaps else 0
    )
    others = [LISTENERS[name] for name in LISTENERS.ours if name != settings["kind"]]
    remarks += filter(None, [other.recommendation(result) for other in others])
    return "\n".join([*lines, "Most surprising moments:", _moments(result, peaks), *remarks])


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


def _peaks(surprisal: Floats, reach: int) -> list[int]:
    """Find the highest rows. With a ``reach``, they are local peaks, and that far apart."""
    left, peaks = surprisal.copy(), list[int]()
    if reach:
        left[1:][np.diff(surprisal) <= 0] = left[:-1][np.diff(surprisal) > 0] = np.nan
    while len(peaks) < _MOMENTS and not np.isnan(left).all():
        peaks.append(row := int(np.nanargmax(left)))
        left[max(row - reach, 0) : row + reach + 1] = np.nan
    return peaks


def _decision(result: xr.Dataset) -> str:
    rows = changepoint_rows(result)
    if "group" in result.dims:
        return f"Change heard in {len(rows)} of {result.sizes['group']} groups"
    return f"Change heard at time_s {times_s(result)[rows[0]]:g}" if rows else "No change heard"


def _moments(result: xr.Dataset, rows: list[int]) -> str:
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
        else:
            columns[f"{feature} (predicted)"] = [*map("{} ({})".format, heard, predicted)]
    return pd.DataFrame(columns).to_string(index=False, col_space=8) if rows else ""
