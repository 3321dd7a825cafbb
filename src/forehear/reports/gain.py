"""The figure of what choosing trials gains over random ones."""

import pandas as pd
from matplotlib.figure import Figure

from .grids import grid_of_axes
from .style import BLUE, GREY, VERMILION

_COLOURS = {"adaptive": BLUE, "staircase": VERMILION, "random": GREY}


def plot_gain(gain: pd.DataFrame) -> Figure:
    """Draw each parameter's error against the trials, and how often the true model is chosen."""
    panels = list(gain.dropna(subset="rmse").groupby(["model", "parameter"], sort=False))
    has_rivals = "chosen" in gain
    figure, axes = grid_of_axes(has_rivals + len(panels), "panels")
    if has_rivals:
        shares = gain.groupby(["design", "trials", "model"], sort=False).chosen.first()
        for design, share in shares.groupby("design", sort=False):
            means = share.groupby("trials").mean()
            axes[0].plot(means, "o-", color=_COLOURS[str(design)], ms=3, label=design)
        axes[0].set(title="The true model", ylabel="Share of listeners", ylim=(0, 1.03))
    for ax, ((model, parameter), panel) in zip(axes[has_rivals:], panels, strict=False):
        for design, rows in panel.groupby("design", sort=False):
            colour, margin = _COLOURS[str(design)], rows.standard_error
            ax.plot(rows.trials, rows.rmse, "o-", color=colour, ms=3, label=design)
            ax.fill_between(
                rows.trials, rows.rmse - margin, rows.rmse + margin, color=colour, alpha=0.2, lw=0
            )
        ax.set(
            title=f"{model}: {parameter}",
            ylabel="RMS error" + " of the logarithm" * bool(panel.in_logs.iloc[0]),
            ylim=(0, None),
        )
    for ax in axes:
        ax.set_xlim(0, None)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    figure.supxlabel("Trials of each simulated listener (bands: ± SE)", size="medium")
    return figure
