"""Pictures of the listener's predictions and beliefs, at no more than a figure's resolution.

A result need not hold the densities and beliefs, which are large. So the listener hears the input
again, and is looked at once for each column of the picture.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from forehear.core.arrays import Floats, Ints
from forehear.core.listener import Panel, column_starts
from forehear.core.results import settings_of
from forehear.core.steps import rows_by_group
from forehear.core.units import as_heard

from .checks import for_each

if TYPE_CHECKING:
    from .listener import DREX

_DENSITY_ROWS = 160
_CONTEXT_ROWS = 120
_NEGLIGIBLE = 1e-6


def panels(listener: "DREX", result: xr.Dataset, shown: Sequence[str]) -> list[Panel]:
    """Picture the predictive density of each feature that is ``shown``, and then the beliefs."""
    settings, names = settings_of(result), result.feature.values.tolist()
    if overlap := "step_input" in result:  # of overlapping frames, the first phase is shown
        x = result.step_input.values
    else:
        x = as_heard(result.input.values, names, settings.get("scale", "linear"))
    groups = list(rows_by_group(result.get("group_of_step"), len(x)).values())
    starts = column_starts(result, len(x))
    grids = {f: listener.stream().grid(x, _DENSITY_ROWS)[f] for f in map(names.index, shown)}
    longest = result.sizes["hypothesis"] + overlap  # the phases differ by a step
    edges = np.unique(np.geomspace(1, longest + 1, _CONTEXT_ROWS).round().astype(np.int64)) - 1
    densities, beliefs = thinned(listener, x, groups, starts, grids, edges)

    columns: dict[str, Any] = {"starts": starts}
    if overlap:
        step_s, centres_s = settings["frames"]["step_s"], result.step_time_s.values
        columns["edges_s"] = np.append(centres_s[starts], centres_s[-1] + step_s) - step_s / 2
    drawn = []
    for f, grid in grids.items():
        family, order = (
            for_each(n, getattr(listener, n), len(names))[f] for n in ("family", "order")
        )
        bins = np.append(1.5 * grid[0] - grid[1] / 2, grid + np.gradient(grid) / 2)
        panel = Panel(shades=densities[f], edges=bins, feature=names[f], **columns)
        if family == "lognormal":
            bins[0] = grid[0] ** 1.5 / grid[1] ** 0.5
            panel = replace(panel, shades=densities[f] * grid, scale="log")
        if family == "poisson" and order > 1:
            panel = replace(panel, heard=_windowed(result, f, order), label=f"in {order} steps")
        drawn.append(panel)
    labels = {"label": "Context length (steps)", "bar_label": "Belief", "scale": "counts"}
    columns |= labels | {"edges": edges - 0.5}
    return [*drawn, Panel(shades=beliefs, **columns)]


def thinned(
    listener: "DREX",
    x: Floats,
    groups: Sequence[Ints],
    starts: Ints,
    grids: dict[int, Floats],
    edges: Ints,
) -> tuple[dict[int, Floats], Floats]:
    """Hear ``x`` group by group, and look at the listener at each of the ``starts``.

    Return each feature's density (column, value) on its grid, and the beliefs (column, bin) summed
    over the context lengths between ``edges``.
    """
    hazard, first = np.broadcast_to(np.array(listener.hazard), len(x)), 0
    densities = {f: np.empty((len(starts), len(grid))) for f, grid in grids.items()}
    beliefs = np.empty((len(starts), len(edges) - 1))
    for rows in groups:
        varies = isinstance(listener.hazard, tuple)
        stream, heard = (replace(listener, hazard=hazard[rows]) if varies else listener).stream(), 0
        for column in range(*np.searchsorted(starts, [first, first + len(rows)])):
            if heard < (step := starts[column] - first):
                stream.steps(x[rows[heard:step]])
            for f, grid in grids.items():
                densities[f][column] = stream.forecast(f).density(grid, negligible=_NEGLIGIBLE)
            stream.step(x[rows[step]])
            heard, held = step + 1, stream.beliefs
            beliefs[column] = np.add.reduceat(np.pad(held, (0, edges[-1] - len(held))), edges[:-1])
        first += len(rows)
    return densities, beliefs


def _windowed(result: xr.Dataset, f: int, order: int) -> Floats:
    """Count a feature's events in each window of ``order`` steps, as the Poisson family does."""
    frames = settings_of(result).get("frames", {"step_s": 1, "hop_s": 1})
    comb = np.bincount(np.rint(np.arange(order) * frames["step_s"] / frames["hop_s"]).astype(int))
    events = result.input.values[:, f]
    counts = events.copy()
    for rows in rows_by_group(result.get("group_of_step"), len(events)).values():
        counts[rows] = np.convolve(np.nan_to_num(events[rows]), comb)[: len(rows)]
    return np.where(np.isnan(events), np.nan, counts)
