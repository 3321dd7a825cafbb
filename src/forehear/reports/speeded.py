"""Figures of a fit of speeded detection."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .fits import fit_files, plot_fits
from .style import GREY, INK, VERMILION

_BINS = 10


def files(fits: Any, files: dict[str, Any]) -> dict[str, Any]:
    """Add the usual figures to the ``files`` of the tables, with one of their own for the times."""
    files = fit_files(fits, files)
    if "reaction_times.png" in files:
        files["reaction_times.png"] = partial(plot_presses, fits)
    return files


def plot_presses(fits: Any) -> Figure:
    """Draw the hits' times against the best model's: each block's mean, and trial by trial."""
    if "rt_z" not in fits.predictions or fits.predictions.rt_z.count() < 2 * _BINS:
        return plot_fits(fits)
    hits = fits.predictions.dropna(subset=["rt_z", "model_rt_z"])
    best = fits.scores[fits.scores.model != "baseline"].iloc[0]
    figure = Figure(figsize=(8.4, 3.9), layout="constrained")
    between, within = figure.subplots(1, 2)
    times = hits[["model_rt_s", "rt_s"]].sub(hits.change_rt_s.fillna(0), axis=0)
    cells = [hits[name] for name in ("listener", "block", "condition", "ioi_s") if name in hits]
    means = times.groupby(cells).mean()
    between.plot(means.model_rt_s, means.rt_s, "o", color=INK, ms=3, alpha=0.6, mew=0)
    between.axline((means.rt_s.mean(),) * 2, slope=1, color=GREY, lw=0.8)
    between.set(
        title="Means by listener, block and condition",
        xlabel="Predicted time of a hit, from the group's parameters (s)",
        ylabel="Observed time (s)",
    )
    bins = hits.groupby(pd.qcut(hits.model_rt_z.rank(method="first"), _BINS), observed=True)
    errors = 1.96 * bins.rt_z.std() / np.sqrt(bins.size())
    within.axhline(0, color=GREY, lw=0.8)
    within.errorbar(
        bins.model_rt_z.mean(), bins.rt_z.mean(), errors, fmt="o", color=VERMILION, ms=4, lw=1
    )
    within.set(
        title=f"Single trials within those: r = {best.rt_r:.2f}",
        xlabel="Predicted time (z score), in tenths of the hits",
        ylabel="Observed time (z score, with 95% interval)",
    )
    figure.suptitle(f"Reaction times beside {best.model}", size="medium")
    return figure
