"""Plots of means over trials or listeners."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forehear.detection import bootstrap

from .style import INK

_MOST_MARKED = 15


def panels(columns: int = 1, rows: int = 1) -> tuple[Figure, list[Axes]]:
    """Make a figure with a grid of panels, each of the size that the studies use.

    Parameters
    ----------
    columns, rows
        How many panels there are across and down.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The figure, which pyplot does not track.
    axes : list of matplotlib.axes.Axes
        The panels, row by row.

    Examples
    --------
    >>> figure, axes = panels(3, rows=2)
    >>> len(axes)
    6
    """
    figure = Figure(figsize=(1 + 3.6 * columns, 3.1 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def plot_means(
    ax: Axes,
    table: pd.DataFrame,
    *,
    x: str,
    y: str,
    by: str | None = None,
    names: Mapping[Any, str] | None = None,
) -> None:
    """Draw the mean of ``y`` at each ``x``, with its 95% bootstrap interval over the rows there.

    Numbers and ordered categories are joined by a line. Other labels have no order, and get bars.

    Parameters
    ----------
    ax
        The panel to draw in.
    table
        A row for each independent observation, such as a trial or a listener.
    x, y
        The columns along the horizontal and the vertical axis.
    by
        A column for whose every value a separate line is drawn.
    names
        What to call each value of ``by``, or without that, of ``x``. They are drawn in this order.

    Examples
    --------
    >>> figure, (ax,) = panels()
    >>> table = pd.DataFrame({"tone": [1, 1, 2, 2], "bits": [4.0, 6.0, 2.0, 3.0]})
    >>> plot_means(ax, table, x="tone", y="bits")
    >>> ax.lines[0].get_ydata().tolist()
    [5.0, 2.5]
    """
    if names:
        labels = pd.Categorical(table[by or x].map(names), list(names.values()))
        table = table.assign(**{by or x: labels})
    is_number = pd.api.types.is_numeric_dtype(table[x])
    is_ordered = is_number or getattr(table[x].dtype, "ordered", False)
    levels = table.groupby(x, observed=True).size().index
    places = pd.Series(levels if is_number else range(len(levels)), levels)
    lines = list(table.groupby(by, observed=True)) if by else [(None, table)]
    is_marked, width = len(levels) <= _MOST_MARKED or not is_ordered, 0.7 / len(lines)
    for n, (label, rows) in enumerate(lines):
        groups = rows.groupby(x, observed=True)[y]
        means = groups.mean()
        at = places.loc[means.index].to_numpy()
        low, high = np.transpose([bootstrap(values, draws=300, rng=0) for _, values in groups])
        colour: Any = INK
        if is_ordered:
            (line,) = ax.plot(at, means, "o-" if is_marked else "-", ms=4, lw=1.2, label=label)
            colour = line.get_color()
        else:
            ax.bar(at := at + width * (n + 0.5) - 0.35, means, 0.9 * width, label=label)
        if is_marked:
            ax.vlines(at, low, high, color=colour, lw=1.2)
        else:
            ax.fill_between(at, low, high, color=colour, alpha=0.25, lw=0)
    if is_marked or not is_number:
        ax.set_xticks(places, [f"{level:g}" if is_number else str(level) for level in levels])
    if by:
        ax.legend(title=None if names else by.replace("_", " "))
