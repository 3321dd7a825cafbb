"""Pictures of the memory listener's predictions and beliefs, for which it hears the input again."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from forehear.core.arrays import Floats
from forehear.core.listener import Panel, column_starts
from forehear.core.results import settings_of
from forehear.core.steps import Steps
from forehear.core.units import as_heard

from .filtering import USUAL_INTERVAL_S
from .stream import Stream
from .trials import onsets_in_order

if TYPE_CHECKING:
    from .listener import MemoryListener

_ROWS = 240


def panels(listener: "MemoryListener", result: xr.Dataset, shown: Sequence[str]) -> list[Panel]:
    """Picture the prediction of each feature that is ``shown``, and then the belief in each lag."""
    settings, names = settings_of(result), result.feature.values.tolist()
    labels = [settings.get("categories", {}).get(name, ()) for name in names]
    x, onsets_s, is_last = onsets_in_order(_steps_of(result), USUAL_INTERVAL_S)
    starts = column_starts(result, len(x))
    edges = {f: _edges(x[:, f], len(labels[f])) for f in map(names.index, shown)}
    stream = Stream(listener, [*map(len, labels)])
    densities: dict[int, list[Floats]] = {f: [] for f in edges}
    beliefs, heard = [], 0
    for step in np.union1d(starts, np.flatnonzero(is_last)):
        stream.steps(x[heard : step + 1], onsets_s[heard : step + 1])
        if step in starts:
            beliefs.append(stream.beliefs)
            for f, bins in edges.items():
                densities[f].append(stream.latest_density((bins[1:] + bins[:-1]) / 2, f))
        if is_last[step]:
            stream.end_trial()
        heard = step + 1
    columns: dict[str, Any] = {"starts": starts}
    if "step_input" in result:
        step_s = settings["frames"]["step_s"]
        columns["edges_s"] = np.append(onsets_s[starts], onsets_s[-1] + step_s) - step_s / 2
    drawn = [
        Panel(shades=np.array(densities[f]), edges=bins, feature=names[f], **columns)
        for f, bins in edges.items()
    ]
    lags = np.arange(0.5, listener.longest_period + 1, dtype=np.float64)
    columns |= {"label": "Period (steps)", "bar_label": "Belief"}
    return [*drawn, Panel(shades=np.array(beliefs), edges=lags, **columns)]


def _steps_of(result: xr.Dataset) -> Steps:
    """Recover what was heard. Of overlapping frames, the first phase is shown."""
    if "step_input" in result:
        return Steps(result.step_input.values, time_s=result.step_time_s.values)
    settings, names = settings_of(result), result.feature.values.tolist()
    is_labelled = [name in settings.get("categories", {}) for name in names]
    units = ["" if labelled else name for name, labelled in zip(names, is_labelled, strict=True)]
    return Steps(
        as_heard(result.input.values, units, settings.get("scale", "linear")),
        time_s=result.time_s.values if settings.get("timed", "time_s" in result) else None,
        groups=result.get("group_of_step"),
    )


def _edges(values: Floats, labels: int) -> Floats:
    if labels:
        return np.arange(-0.5, labels, dtype=np.float64)
    low, high = (np.nanmin(values), np.nanmax(values)) if np.isfinite(values).any() else (0, 0)
    margin = 0.08 * (high - low) or 1
    return np.linspace(low - margin, high + margin, _ROWS + 1)
