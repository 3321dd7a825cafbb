"""Plots of means over trials or listeners."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forehear.detection import bootstrap

_MOST_MARKED = 15


def panels(columns: int = 1, rows: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(1 + 3.6 * columns, 3.1 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def plot_means(ax: Axes, table: pd.DataFrame, *, x: str, y: str, by: str | None = None) -> None:
    """Draw the mean of ``y`` at each ``x``, with its 95% bootstrap interval over the rows there.

    Each value of ``by`` has a line of its own.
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
