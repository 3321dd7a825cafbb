"""What a figure shows of a listener's inner state, at no more than the figure's resolution.

A result need not hold the densities and beliefs, which are large. So its listener hears the input
again, and is looked at once for each column of the picture.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from forehear.core.arrays import Floats, Ints
from forehear.core.results import settings_of
from forehear.drex import DREX
from forehear.drex.inputs import rows_by_group
from forehear.features.scales import as_heard

_COLUMNS = 1200
_DENSITY_ROWS = 160
_CONTEXT_ROWS = 120
_NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Panels:
    """``order`` lists the result's rows group by group. A column shows those from its ``start``.

    ``densities`` are (column, value) on ``grids``, one for each feature, as it is heard.
    ``beliefs`` are (column, bin), summed over the context lengths between ``context_edges``.
    """

    order: Ints
    group_starts: Ints
    starts: Ints
    grids: dict[int, Floats]
    densities: dict[int, Floats]
    context_edges: Ints
    beliefs: Floats


def thinned_panels(result: xr.Dataset, features: Sequence[int] = (0,)) -> Panels:
    """With the densities of these ``features``. Of overlapping frames, it shows the first phase."""
    settings = settings_of(result)
    listener = DREX.from_dict(settings["model"])
    if "step_input" in result:
        x = result.step_input.values
    else:
        x = as_heard(result.input.values, [*result.feature.values], settings.get("scale", "linear"))
    groups = list(rows_by_group(result.get("group_of_step"), len(x)).values())
    hazard, order = np.broadcast_to(listener.hazard, len(x)), np.concatenate(groups)
    group_starts = np.cumsum([0, *map(len, groups[:-1])])
    starts = np.unique(np.linspace(0, len(x), _COLUMNS, endpoint=False).astype(np.int64))

    grids = {f: listener.stream().grid(x, _DENSITY_ROWS)[f] for f in features}
    longest = result.sizes["hypothesis"] + ("step_input" in result)  # phases differ by a step
    edges = np.unique(np.geomspace(1, longest + 1, _CONTEXT_ROWS).round().astype(np.int64)) - 1
    densities = {f: np.empty((len(starts), len(grid))) for f, grid in grids.items()}
    beliefs = np.empty((len(starts), len(edges) - 1))
    for first, rows in zip(group_starts, groups, strict=True):
        own_hazard = hazard[rows] if np.ndim(listener.hazard) else listener.hazard
        stream, heard = replace(listener, hazard=own_hazard).stream(), 0
        for column in range(*np.searchsorted(starts, [first, first + len(rows)])):
            if heard < (step := starts[column] - first):
                stream.steps(x[rows[heard:step]])
            for f, grid in grids.items():
                densities[f][column] = stream.forecast(f).density(grid, negligible=_NEGLIGIBLE)
            stream.step(x[rows[step]])
            heard, held = step + 1, stream.beliefs
            beliefs[column] = np.add.reduceat(np.pad(held, (0, longest - len(held))), edges[:-1])
    return Panels(order, group_starts, starts, grids, densities, edges, beliefs)
