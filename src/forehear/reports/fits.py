"""Figures of fitted and recovered listeners, each from the table of the same name."""

import re
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import binomtest

from . import groups
from .change import change_files
from .gain import plot_gain
from .grids import grid_of_axes, shortened
from .responses import plot_responses
from .speeded import plot_hits
from .style import BLUE, GREY, INK, VERMILION, plain_log_ticks

_MOST_CONDITIONS = 16
_BINS = 6
_DEEPEST_NATS = 15


def fit_files(fits: Any, files: dict[str, Any]) -> dict[str, Any]:
    """Add a fit's figures to the ``files`` of its tables. With one model, two say nothing new."""
    units = parameter_labels(fits.priors)
    figures = {
        "predictions": partial(plot_fits, fits),
        "scores": partial(plot_scores, fits.scores),
        "relations": partial(plot_relations, fits.relations, fits.fits, units),
        "reaction_times": partial(plot_reaction_times, fits.predictions),
        "maps": partial(plot_maps, fits.maps, fits.fits, units),
        "functions": partial(groups.plot_functions, fits.functions, fits.predictions),
    }
    if fits.fits.model.nunique() == 1:
        del files["fits.csv"], figures["scores"]
    files |= {f"{name}.png": draw for name, draw in figures.items() if f"{name}.csv" in files}
    return groups.group_files(fits, change_files(fits, files), units)


def recovery_files(recovery: Any, files: dict[str, Any]) -> dict[str, Any]:
    """Add a recovery's figures to the ``files`` of its tables."""
    if len(recovery.parameters):
        files["recovery.png"] = partial(plot_recovery, recovery)
    if len(recovery.power):
        files["power.png"] = partial(groups.plot_power, recovery.power)
    if len(recovery.gain):
        files["gain.png"] = partial(plot_gain, recovery.gain)
    if len(recovery.confusion) == 1:
        del files["confusion.csv"]
        return files
    return files | {"confusion.png": partial(plot_confusion, recovery.confusion)}


def plot_fits(fits: Any) -> Figure:
    """Draw the responses beside their predictions, or the scores if the model offers none."""
    if "auc" in fits.scores:
        return plot_predictions(fits.predictions)
    return plot_responses(fits.predictions) or plot_scores(fits.scores)


def _by_numbers(label: object) -> list[Any]:
    """Order labels by the numbers in them, so that gap=2 comes before gap=10."""
    parts = re.split(r"((?:(?<!\w)-)?\d+(?:\.\d+)?)", str(label))
    return [float(part) if n % 2 else part for n, part in enumerate(parts)]


def plot_predictions(predictions: pd.DataFrame) -> Figure:
    """Draw each listener's rate of response 1, by condition or by the rate predicted."""
    answered = predictions.dropna(subset="response")
    conditions = sorted(answered.get("condition", pd.Series()).unique(), key=_by_numbers)
    by_condition = 1 < len(conditions) <= _MOST_CONDITIONS
    listeners = list(answered.groupby("listener", sort=False))
    figure, axes = grid_of_axes(len(listeners), "listeners", shared=True)
    for ax, (name, rows) in zip(axes, listeners, strict=False):
        bins = (
            rows.condition.map(conditions.index)
            if by_condition
            else rows.p.rank(pct=True).mul(_BINS).apply(np.ceil)
        )
        rates = rows.groupby(bins).agg(
            data=("response", "mean"), fit=("p", "mean"), n=("p", "size")
        )
        x = rates.index if by_condition else rates.fit
        tests = (binomtest(round(rate * n), n) for rate, n in zip(rates.data, rates.n, strict=True))
        low, high = np.transpose([test.proportion_ci(method="wilson") for test in tests])
        ax.vlines(x, low, high, color=GREY, lw=1)
        ax.plot(x, rates.data, "o", color=INK, ms=3.5, label="data, with 95% interval")
        ax.plot(
            x,
            rates.fit,
            "_" if by_condition else "-",
            color=VERMILION,
            ms=10,
            mew=1.5,
            label="held-out fit",
        )
        ax.set(title=shortened(name), ylim=(-0.05, 1.05))
        if by_condition:
            ax.set_xticks(range(len(conditions)), map(shortened, conditions), rotation=90)
            ax.set_xlim(-0.6, len(conditions) - 0.4)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    figure.supylabel("Rate of response 1", size="medium")
    figure.supxlabel("Condition" if by_condition else "Predicted rate", size="medium")
    return figure


def plot_scores(scores: pd.DataFrame) -> Figure:
    """A baseline that trails every model is given in words, so that it does not squeeze them."""
    title = "No model reliably beats the baseline" * ("beats_baseline" in scores)
    if title and scores.beats_baseline.any():
        gap = -scores.difference[scores.model == "baseline"].item()
        title = f"The baseline is {gap:.3f} below the best model"
        scores = scores[:-1] if scores.model.iloc[-1] == "baseline" else scores
    figure = Figure(figsize=(6, 1.2 + 0.22 * len(scores)), layout="constrained")
    ax, rows = figure.subplots(), -np.arange(len(scores))
    ax.axvline(0, color=GREY, lw=0.8)
    ax.errorbar(scores.difference, rows, xerr=scores.standard_error.fillna(0), fmt="o", ms=4, lw=1)
    ax.set_yticks(rows, scores.model)
    ax.set(
        title=title,
        ylim=(0.4 - len(scores), 0.6),
        xlabel="Held-out nats per trial, less the best model's (± paired SE)",
    )
    return figure


def plot_relations(relations: pd.DataFrame, fits: pd.DataFrame, labels: dict[str, str]) -> Figure:
    figure, axes = grid_of_axes(len(relations), "parameters")
    for ax, (_, row) in zip(axes, relations.iterrows(), strict=False):
        rows = fits[fits.model == row.model]
        if f"{row.parameter}_low" in rows:
            ends = rows[f"{row.parameter}_low"], rows[f"{row.parameter}_high"]
            ax.vlines(rows.d_prime, *ends, color=GREY, lw=0.6, alpha=0.6)
        ax.plot(rows.d_prime, rows[row.parameter], "o", ms=4)
        ax.set(
            xlabel="d'",
            ylabel=labels[row.parameter],
            title=f"r = {row.r:.2f}, p = {row.p:.2g}",
        )
        _in_logs(ax, "y" * row.in_logs)
    figure.suptitle(f"Listeners fitted with {relations.model.iloc[0]}", size="medium")
    return figure


def plot_reaction_times(predictions: pd.DataFrame) -> Figure:
    if "rt_z" in predictions:
        return plot_hits(predictions)
    timed = "model_rt_s" in predictions
    hits = predictions[(predictions.response == 1) & (predictions.get("signal", 1) != 0)]
    figure = Figure(figsize=(4.6, 4), layout="constrained")
    ax, moments = figure.subplots(), hits.model_rt_s if timed else hits.changepoint
    ax.plot(moments, hits.rt_s, ".", ms=4, mew=0, alpha=float(np.clip(300 / len(hits), 0.2, 1)))
    if timed:
        ax.axline((moments.median(),) * 2, slope=1, color=GREY, lw=0.8)
    ax.set(xlabel=f"Model's changepoint ({'s' if timed else 'step'})", ylabel="Reaction time (s)")
    return figure


def plot_maps(maps: pd.DataFrame, fits: pd.DataFrame, labels: dict[str, str]) -> Figure:
    """A cross marks the estimate."""
    x, y = maps.columns[2:4]
    groups = list(maps.groupby(["listener", "model"], sort=False))
    figure, axes = grid_of_axes(len(groups), "maps")
    for ax, ((listener, model), rows) in zip(axes, groups, strict=False):
        nats = rows.pivot_table("log_likelihood", y, x) - rows.log_likelihood.max()
        image = ax.imshow(
            nats, origin="lower", aspect="auto", vmin=-_DEEPEST_NATS, vmax=0, cmap="Blues"
        )
        estimate, place = fits[(fits.listener == listener) & (fits.model == model)].iloc[0], []
        for axis, name, values in ((ax.xaxis, x, nats.columns), (ax.yaxis, y, nats.index)):
            cells = np.unique(np.linspace(0, len(values) - 1, 4).round().astype(int))
            axis.set_ticks(cells, [f"{values[cell]:.3g}" for cell in cells])
            place.append(np.interp(estimate[name], values, range(len(values))))
        ax.plot(*place, "+", color=VERMILION, ms=8, mew=1.5)
        ax.set_title(shortened(listener) + (f", {model}" if maps.model.nunique() > 1 else ""))
    figure.colorbar(image, ax=axes, label="Log-likelihood, less its peak (nats)", aspect=30)
    figure.supxlabel(labels[x], size="medium")
    figure.supylabel(labels[y], size="medium")
    return figure


def plot_design(recovery: Any) -> Figure:
    """Draw what chosen trials gain, if they were tried, and else the recovered values."""
    return plot_gain(recovery.gain) if len(recovery.gain) else plot_recovery(recovery)


def plot_recovery(recovery: Any) -> Figure:
    parameters, simulated = recovery.parameters, recovery.simulated
    varied = parameters[parameters.verdict != "not varied"]
    shown = varied if len(varied) else parameters
    figure, axes = grid_of_axes(len(shown), "parameters")
    for ax, (_, row) in zip(axes, shown.iterrows(), strict=False):
        rows = simulated[(simulated.model == row.model) & (simulated.parameter == row.parameter)]
        if "low" in rows:
            ax.vlines(rows.true, rows.low, rows.high, color=GREY, lw=0.5, alpha=0.5)
        ax.plot(rows.true, rows.estimate, "o", color=BLUE, ms=3)
        ax.plot(*[[rows.true.min(), rows.true.max()]] * 2, color=VERMILION, lw=1)
        ax.set(
            xlabel=f"True {parameter_labels(parameters)[row.parameter]}",
            ylabel="Recovered",
            title=f"{row.model}: "
            + (row.verdict if np.isnan(row.correlation) else f"r = {row.correlation:.2f}"),
        )
        _in_logs(ax, "xy" * row.in_logs)
    figure.suptitle("Simulated listeners", size="medium")
    return figure


def plot_confusion(confusion: pd.DataFrame) -> Figure:
    names = confusion.model.unique()
    shares, side = confusion.share.to_numpy().reshape(len(names), -1), 3 + 0.2 * len(names)
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    ax = figure.subplots()
    figure.colorbar(
        ax.imshow(shares, vmin=0, vmax=1, cmap="Blues"), label="Share of simulated listeners"
    )
    ax.set_xticks(range(len(names)), names, rotation=90)
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="Chosen model", ylabel="True model")
    return figure


def _in_logs(ax: Axes, which: str) -> None:
    for name in which:
        ax.set(**{f"{name}scale": "log"})
        plain_log_ticks(getattr(ax, f"{name}axis"))


def parameter_labels(table: pd.DataFrame) -> dict[str, str]:
    """Label each parameter in a table with its unit, if it has one."""
    units = table.get("unit", pd.Series("", table.index)).fillna("")
    pairs = zip(table.parameter, units, strict=True)
    return {name: f"{name} ({unit})" if unit not in ("", "P") else name for name, unit in pairs}
