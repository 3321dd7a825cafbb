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
from scipy.stats import binomtest

from forehear.io.tables.selection import code, codes

from .grids import grid_of_axes, shortened
from .style import BLUE, GREEN, GREY, INK, ORANGE, PINK, VERMILION, plain_log_ticks

_BINS = 8
_MOST_POINTS = 3000
_OF_ANSWERS = (INK, BLUE, GREEN, ORANGE, PINK)  # vermilion is for the fit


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
    """Draw each answer's rate in bins of its prediction. Of two answers, one tells it all."""
    pairs = dict([*pairs.items()][1:]) if len(pairs) == 2 else pairs
    if len(pairs) > len(_OF_ANSWERS):
        each = zip(*pairs.values(), strict=True)
        pairs = {"any answer": [pd.concat(parts, ignore_index=True) for parts in each]}
    lines = []
    for pair, colour in zip(pairs.values(), _OF_ANSWERS, strict=False):
        bins = _binned(*pair)
        rates = bins.mean()
        ends = np.transpose([_interval(observed) for _, observed in bins["observed"]])
        ax.vlines(rates.predicted, *ends, color=colour, lw=1, alpha=0.6)
        lines += ax.plot(rates.predicted, rates.observed, "o", color=colour, ms=4)
    ax.axline((0, 0), slope=1, color=VERMILION, lw=1, zorder=1)
    ax.set(xlabel="Predicted rate", ylabel="Observed rate, with 95% interval")
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    ax.legend(lines, map(shortened, pairs), loc="upper left", handletextpad=0)


def _draw_shares(pairs: dict[str, Any], ax: Axes) -> None:
    predicted, observed = np.transpose([[each.mean() for each in pair] for pair in pairs.values()])
    places, names = np.arange(len(pairs)), [*map(shortened, pairs)]
    ax.bar(places, observed, color="0.85", label="data")
    ax.vlines(places, *np.transpose([_interval(x) for _, x in pairs.values()]), color=INK, lw=1)
    ax.hlines(predicted, places - 0.4, places + 0.4, color=VERMILION, lw=1.5, label="held-out fit")
    ax.set_xticks(places, names, rotation=90 * (len(names) * max(map(len, names)) > 30))
    ax.set(xlabel="Response", ylabel="Share of trials, with 95% interval")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)


def _interval(is_given: "pd.Series[float]") -> tuple[float, float]:
    low, high = binomtest(round(is_given.sum()), len(is_given)).proportion_ci(method="wilson")
    return low, high
