"""What is shown of a result over time. The figure and the page that plays both draw these."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from matplotlib.colors import LogNorm, Normalize

from forehear.core.arrays import Floats, Ints

IN_SECONDS = "Time (s)"
_FAINTEST = 1e-4


@dataclass(frozen=True)
class Timeline:
    """Where a result's ``rows``, which are taken group after group, stand along the time axis.

    A row's column in a picture begins ``lead`` before its place among the ``steps``. Notes and
    other separate steps last until their ``stops``. Overlapping frames have none.
    """

    label: str
    rows: Ints
    steps: Floats
    lead: float
    end: float
    stops: Floats | None = None
    group_starts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def edges(self, starts: Ints) -> Floats:
        """Give the edges of the columns that start at these steps."""
        return np.append(self.steps[starts] - self.lead, self.end)


@dataclass(frozen=True)
class Trace:
    """A value at each step. One that is ``unmarked`` is only read out, where a page has a pointer.

    A ``guide`` is a thin line, which is left out where the steps are too dense for it to be read.
    """

    label: str
    values: Floats
    colour: str
    mark: Literal["line", "guide", "dots", "bars", "area", "unmarked"]


@dataclass(frozen=True)
class Shading:
    """A picture, whose ``shades`` are (column, bin) and lie between ``edges`` and ``bin_edges``.

    The ``norm`` takes a shade to its place among the ``colours``. If the shades are ``relative``,
    each column peaks at 1.
    """

    label: str
    shades: Floats
    edges: Floats
    bin_edges: Floats
    colours: str
    norm: Normalize
    relative: bool = False

    @classmethod
    def of_probabilities(
        cls, label: str, p: Floats, edges: Floats, bin_edges: Floats, colours: str
    ) -> "Shading":
        """Shade probabilities on a logarithmic scale."""
        return cls(
            label, np.maximum(p, _FAINTEST), edges, bin_edges, colours, LogNorm(_FAINTEST, 1)
        )


@dataclass(frozen=True, kw_only=True)
class Chart:
    """One panel, with its ``traces`` over any ``shading``. Its ``height`` is relative.

    The ``scale`` is that of a `Panel`. ``ticks`` pairs places on it with their labels. Changes were
    heard at the times in ``changes``.
    """

    label: str
    traces: Sequence[Trace] = ()
    shading: Shading | None = None
    scale: str = "linear"
    limits: tuple[float, float] | None = None
    ticks: Sequence[tuple[float, str]] = ()
    changes: Sequence[float] = ()
    height: float = 1


@dataclass(frozen=True)
class Stack:
    """The charts of one result, from top to bottom."""

    title: str
    timeline: Timeline
    charts: Sequence[Chart]


def extremes(values: Floats, most: int) -> Ints:
    """List all the rows, or if they are too many, the highest and lowest of each stretch."""
    width = -(-2 * len(values) // most)
    if width <= 2:
        return np.arange(len(values))
    stretches = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    lowest = np.nan_to_num(stretches, nan=np.inf).argmin(axis=1)
    highest = np.nan_to_num(stretches, nan=-np.inf).argmax(axis=1)
    return np.unique(np.array([lowest, highest]) + width * np.arange(len(stretches)))
