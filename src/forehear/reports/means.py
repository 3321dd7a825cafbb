"""Plots of means over trials or listeners."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forehear.detection import bootstrap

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


def plot_means(ax: Axes, table: pd.DataFrame, *, x: str, y: str, by: str | None = None) -> None:
    """Draw the mean of ``y`` at each ``x``, with its 95% bootstrap interval over the rows there.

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

    Examples
    --------
    >>> figure, (ax,) = panels()
    >>> table = pd.DataFrame({"tone": [1, 1, 2, 2], "bits": [4.0, 6.0, 2.0, 3.0]})
    >>> plot_means(ax, table, x="tone", y="bits")
    >>> ax.lines[0].get_ydata().tolist()
    [5.0, 2.5]
    """
    few = table[x].nunique() <= _MOST_MARKED
    for label, rows in table.groupby(by) if by else [(None, table)]:
        groups = rows.groupby(x)[y]
        means = groups.mean()
        low, high = np.transpose([bootstrap(values, draws=300, rng=0) for _, values in groups])
        (line,) = ax.plot(means.index, means, "o-" if few else "-", ms=4, lw=1.2, label=label)
        if few:
            ax.vlines(means.index, low, high, color=line.get_color(), lw=1.2)
            ax.set_xticks(means.index)
        else:
            ax.fill_between(means.index, low, high, color=line.get_color(), alpha=0.25, lw=0)
    if by:
        ax.legend(title=by.replace("_", " "))
