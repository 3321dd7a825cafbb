"""Bias curves."""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from .fits import plot_scores
from .groups import group_files
from .style import GREY, INK


def files(contractions: Any, files: dict[str, Any]) -> dict[str, Any]:
    """Add the figures to the ``files`` of the tables."""
    for analysis, curves in contractions.curves.groupby("analysis"):
        name = "curves" if analysis == "all" else f"curves_{analysis}"
        files[f"{name}.png"] = partial(plot_curves, curves)
    return group_files(
        contractions, files | {"scores.png": partial(plot_scores, contractions.scores)}
    )


def plot_contractions(contractions: Any) -> Figure:
    return plot_curves(contractions.curves[contractions.curves.analysis == "all"])


def plot_curves(curves: pd.DataFrame) -> Figure:
    """Draw a panel for each term, and a line for each source. Listeners' have 95% bands."""
    terms = list(curves.groupby("term", sort=False))
    columns = min(len(terms), 3)
    rows = -(-len(terms) // columns)
    figure = Figure(figsize=(1 + 3.6 * columns, 0.4 + 3 * rows), layout="constrained")
    axes = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for ax, (term, lines) in zip(axes, terms, strict=False):
        ax.axhline(0, color=GREY, lw=0.6)
        for source, line in lines.groupby("source", sort=False):
            is_model = str(source).startswith("observer-")
            colour = INK if source == "listeners" else None
            (drawn,) = ax.plot(
                line.octaves,
                line.bias,
                "--" if is_model else "-",
                color=colour,
                lw=1.3,
                label=source,
            )
            if not is_model:
                ax.fill_between(
                    line.octaves, line.low, line.high, color=drawn.get_color(), alpha=0.15, lw=0
                )
        before = (
            "the distribution's centre" if term == "dinf" else f"the trial {str(term)[1:]} back"
        )
        ax.set(title=term, xlabel=f"First tone less {before} (octaves)")
    for ax in axes[len(terms) :]:
        ax.remove()
    figure.supylabel('Bias toward "first higher" (probit)', size="medium")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=4)
    return figure
