"""Pictures for the figure: a piano roll over the predicted distribution, and the keys."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from forehear.core.listener import Panel, column_starts
from forehear.core.results import settings_of
from forehear.core.steps import Feature, Steps, rows_by_group
from forehear.core.units import as_heard, in_semitones, semitones_to_hz

from .hearing import pitch_column
from .keys import KEY_NAMES
from .notes import PITCHES

_MOST_COLUMNS, _MOST_KEYS, _MARGIN_ST = 1500, 7, 4


def steps_in(result: xr.Dataset) -> Steps:
    """Recover what was heard, group after group."""
    settings, names = settings_of(result), result.feature.values.tolist()
    groups, scale = result.get("group_of_step"), settings.get("scale", "linear")
    rows = np.concatenate(list(rows_by_group(groups, result.sizes["time"]).values()))
    is_timed = settings.get("timed", "time_s" in result.coords)
    return Steps(
        as_heard(result.input.values[rows], names, scale),
        [Feature(name, scale=scale if in_semitones(name, scale) else "linear") for name in names],
        time_s=result.time_s.values[rows] if is_timed else None,
        groups=None if groups is None else groups.values[rows],
    )


def panels(result: xr.Dataset, steps: Steps, outputs: Mapping[str, Any]) -> list[Panel]:
    """Make the two panels. In a long piece, a column is the mean of several notes."""
    starts = column_starts(result, len(steps), _MOST_COLUMNS)
    widths = np.diff(starts, append=len(steps))[:, None]
    p, keys = (
        np.add.reduceat(np.nan_to_num(outputs[name]), starts) / widths
        for name in ("distribution", "keys")
    )
    feature = steps.features[column := pitch_column(steps)]
    pitch = steps.values[:, column] - outputs["tuning_st"]
    low = max(round(np.nanmin(pitch)) - _MARGIN_ST, 0)
    high = min(round(np.nanmax(pitch)) + _MARGIN_ST + 1, PITCHES)
    shown = np.argsort(keys.sum(axis=0))[-_MOST_KEYS:]
    return [
        Panel(
            shades=p[:, low:high],
            starts=starts,
            edges=np.arange(low, high + 1) - 0.5,
            bar_label="Probability",
            feature=feature.name,
            heard=semitones_to_hz(pitch) if feature.scale == "semitones" else pitch,
            is_roll=True,
        ),
        Panel(
            shades=keys[:, shown],
            starts=starts,
            edges=np.arange(len(shown) + 1.0),
            bar_label="Probability of the key",
            ticks=[KEY_NAMES[key] for key in shown],
        ),
    ]
