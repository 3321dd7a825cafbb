"""The figure of the reaction times in a fit of speeded detection."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .style import GREY, INK, VERMILION

_BINS = 10


def plot_hits(predictions: pd.DataFrame) -> Figure:
    """Draw the hits' times against the best model's: each block's mean, and trial by trial."""
    hits = predictions.dropna(subset=["rt_z", "model_rt_z"])
    figure = Figure(figsize=(8.4, 3.9), layout="constrained")
    between, within = figure.subplots(1, 2)
    times = hits[["model_rt_s", "rt_s"]].sub(hits.change_rt_s.fillna(0), axis=0)
    cells = [hits[name] for name in ("listener", "block", "condition", "ioi_s") if name in hits]
    means = times.groupby(cells).mean()
    between.plot(means.model_rt_s, means.rt_s, "o", color=INK, ms=3, alpha=0.6, mew=0)
    between.axline((means.rt_s.mean(),) * 2, slope=1, color=GREY, lw=0.8)
    between.set(
        title="Means by listener, block and condition",
        xlabel="Predicted for a typical listener (s)",
        ylabel="Observed time from the change (s)",
    )
    bins = hits.groupby((_BINS * hits.model_rt_z.rank(method="first", pct=True)).apply(np.ceil))
    errors = 1.96 * bins.rt_z.sem()
    within.axhline(0, color=GREY, lw=0.8)
    within.errorbar(
        bins.model_rt_z.mean(), bins.rt_z.mean(), errors, fmt="o", color=VERMILION, ms=4, lw=1
    )
    within.set(
        title="Single trials within those",
        xlabel="Predicted time (z score), in tenths of the hits",
        ylabel="Observed time (z score, with 95% interval)",
    )
    figure.suptitle("Reaction times beside the best model's", size="medium")
    return figure
