"""A result in a few lines of text."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from forehear.core.arrays import Floats
from forehear.core.errors import listing
from forehear.core.results import settings_of
from forehear.features.known import band_names

from .table import changepoint_rows, times_s

_MOMENTS = 5


def summary(result: xr.Dataset) -> str:
    """Describe a result in a few lines of text.

    Parameters
    ----------
    result
        From `forehear.expect` or `DREX.listen`.

    Returns
    -------
    str
        The listener, where its prior came from, its mean surprisal, and the five most surprising
        moments.

    Examples
    --------
    >>> from forehear import DREX
    >>> print(summary(DREX(order=1).listen([60, 62, 60, 75])).splitlines()[0])
    sequence: 4 steps of x
    """
    settings, surprisal = settings_of(result), result.joint_surprisal.values
    model = settings["model"]
    described = ", ".join(
        f"{name} {_setting(model[name])}"
        for name in ("family", "order", "hazard", "memory", "noise")
    )
    if "integration" in model:
        described += f", {model['integration']} integration by {model['operator']}"
    rows = f"{len(surprisal):,} steps"
    if "group" in result.dims:
        rows += f" in {result.sizes['group']} groups"
    if frames := settings.get("frames", {}):
        rows = f"{len(surprisal):,} frames, one every {1000 * frames['hop_s']:g} ms,"
        described += f", steps of {1000 * frames['step_s']:g} ms"
    lines = [
        f"{settings.get('source', 'sequence')}: {rows} of " + ", ".join(result.feature.values),
        f"Listener: {described}",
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
    return "\n".join([*lines, "Most surprising moments:", *_moments(result, peaks)])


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
    """The highest rows. With a ``reach``, they are local peaks, and that far from any listed."""
    left, peaks = surprisal.copy(), list[int]()
    if reach:
        left[1:][np.diff(surprisal) <= 0] = left[:-1][np.diff(surprisal) > 0] = np.nan
    while len(peaks) < _MOMENTS and not np.isnan(left).all():
        peaks.append(row := int(np.nanargmax(left)))
        left[max(row - reach, 0) : row + reach + 1] = np.nan
    return peaks


def _setting(value: object) -> str:
    if isinstance(value, list) and len(set(value)) == 1:
        return _setting(value[0])
    if isinstance(value, list):
        return "/".join(map(_setting, value)) if len(value) < 9 else "varying"
    if isinstance(value, float):
        return f"{value:.4g}"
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
    if centres_hz := settings_of(result).get("band_centres_hz"):
        most = result.surprisal.sel(feature=band_names(len(centres_hz))).values[rows].argmax(axis=1)
        columns["most in the band at"] = [f"{centres_hz[band]:g} Hz" for band in most]
    for f, feature in enumerate(result.feature.values):
        if feature in band_names(len(centres_hz or [])):
            continue
        pairs = zip(result.input.values[rows, f], result.predicted.values[rows, f], strict=True)
        columns[f"{feature} (predicted)"] = [f"{x:.5g} ({guess:.5g})" for x, guess in pairs]
    cells = [[name, *values] for name, values in columns.items()]
    aligned = [[cell.rjust(max(map(len, column)) + 2) for cell in column] for column in cells]
    return ["".join(row) for row in zip(*aligned, strict=True)]
