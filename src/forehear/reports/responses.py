"""Responses that are not 1 or 0, beside their held-out predictions.

A prediction's summary says what can be drawn: ``p_LABEL`` for a choice, ``mean_response`` for a
rating or a report, and ``median_rt_s`` for a time.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forehear.io.tables.selection import code, codes

from .grids import grid_of_axes, shortened
from .style import COLOURS, GREY, INK, VERMILION, plain_log_ticks

_BINS = 8
_MOST_POINTS = 3000


def plot_responses(predictions: pd.DataFrame) -> Figure | None:
    """Draw all the listeners' trials together, if the predictions have anything to draw."""
    trials = predictions.dropna(subset="log_likelihood")
    labels = [name[2:] for name in trials.columns if name.startswith("p_")]
    panels: list[Callable[[Axes], None]] = []
    if "mean_response" in trials:
        panels.append(partial(_draw_numbers, trials.mean_response, trials.response, "mean"))
    if labels and "response" in trials:
        given = codes(trials.response)
        pairs = {label: (trials[f"p_{label}"], 1.0 * (given == code(label))) for label in labels}
        panels += [partial(_draw_rates, pairs)] * ("mean_response" not in trials)
        panels.append(partial(_draw_shares, pairs))
    if {"median_rt_s", "rt_s"} <= {*trials}:
        timed = trials[trials.rt_s > 0]
        panels.append(partial(_draw_numbers, timed.median_rt_s, timed.rt_s, "median"))
    if not panels:
        return None
    figure, axes = grid_of_axes(len(panels), "panels")
    for ax, draw in zip(axes, panels, strict=True):
        draw(ax)
    return figure


def _binned(predicted: "pd.Series[float]", observed: "pd.Series[float]") -> Any:
    bins = np.ceil(predicted.rank(pct=True) * _BINS)
    return pd.DataFrame({"predicted": predicted, "observed": observed}).groupby(bins)


def _draw_numbers(
    predicted: "pd.Series[float]", observed: "pd.Series[float]", how: str, ax: Axes
) -> None:
    """Draw each trial, and the mean or median of bins of them with its middle half."""
    some = slice(None, None, 1 + len(predicted) // _MOST_POINTS)
    bins = _binned(predicted, observed)
    ax.plot(predicted[some], observed[some], ".", color=GREY, ms=2.5, mew=0, alpha=0.5)
    middles = bins.agg(how)
    quartiles = [bins["observed"].quantile(q) for q in (0.25, 0.75)]
    ax.vlines(middles.predicted, *quartiles, color=INK, lw=1)
    ax.plot(middles.predicted, middles.observed, "o", color=INK, ms=4, label=f"{how} and quartiles")
    ax.plot(*[[predicted.min(), predicted.max()]] * 2, color=VERMILION, lw=1, label="held-out fit")
    what = "time (s)" if how == "median" else "response"
    ax.set(xlabel=f"Predicted {how} {what}", ylabel=f"Observed {what}")
    if how == "median":
        ax.set(xscale="log", yscale="log")
        plain_log_ticks(ax.xaxis)
        plain_log_ticks(ax.yaxis)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0, columnspacing=1)


def _draw_rates(pairs: dict[str, Any], ax: Axes) -> None:
    ax.plot([0, 1], [0, 1], color=GREY, lw=0.8)
    for label, pair in list(pairs.items())[: len(COLOURS)]:
        rates = _binned(*pair).mean()
        ax.plot(rates.predicted, rates.observed, "o-", ms=3.5, lw=0.8, label=shortened(label))
    ax.set(xlabel="Predicted rate", ylabel="Observed rate")
    ax.legend()


def _draw_shares(pairs: dict[str, Any], ax: Axes) -> None:
    predicted, observed = np.transpose([[each.mean() for each in pair] for pair in pairs.values()])
    places = np.arange(len(pairs))
    ax.bar(places, observed, color="0.8", label="data")
    ax.plot(places, predicted, "_", color=VERMILION, ms=14, mew=2, label="held-out fit")
    ax.set_xticks(places, map(shortened, pairs))
    ax.set(xlabel="Response", ylabel="Share of trials")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
