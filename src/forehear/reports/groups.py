"""Figures of groups and conditions: populations, predictive checks, functions and power."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from forehear.io.results import PEOPLE_FILE

from .grids import grid_of_axes, shortened
from .style import COLOURS, GREY, INK, plain_log_ticks

_MOST_LEVELS, _BINS = 15, 10


def group_files(
    findings: Any, files: dict[str, Any], labels: Mapping[str, str] = {}
) -> dict[str, Any]:
    """Add what any task's findings have of groups to the ``files`` of their folder."""
    if len(findings.population):
        estimates = getattr(findings, "fits", findings.listeners)
        files["population.png"] = partial(plot_population, findings.population, estimates, labels)
    if len(findings.checks):
        files["checks.png"] = partial(plot_checks, findings.checks)
    if findings.people:
        files[PEOPLE_FILE] = {"people": findings.people}
    return files


def plot_population(
    population: pd.DataFrame, listeners: pd.DataFrame, labels: Mapping[str, str]
) -> Figure:
    """Draw each group's mean with its 95% interval, beside its listeners' estimates."""
    columns = _before("parameter", population)
    keys = [*columns, "model"] if "model" in listeners else columns
    parameters = list(population.groupby("parameter", sort=False))
    figure, axes = grid_of_axes(len(parameters), "parameters")
    for ax, (name, rows) in zip(axes, parameters, strict=False):
        for place, (_, row) in enumerate(rows.iterrows()):
            colour = COLOURS[place % len(COLOURS)]
            if name in listeners and {*keys} <= {*listeners}:
                values = listeners[name][(listeners[keys] == row[keys]).all(axis=1)]
                jitter = np.random.default_rng(0).uniform(-0.25, -0.05, len(values))
                ax.plot(place + jitter, values, "o", color=colour, ms=3, mew=0, alpha=0.6)
            ax.vlines(place + 0.1, row.mean_low, row.mean_high, color=colour, lw=2)
            ax.plot(place + 0.1, row["mean"], "o", color=colour, ms=6)
        names = [shortened(", ".join(map(str, row)) or "all") for row in rows[columns].to_numpy()]
        ax.set_xticks(range(len(rows)), names, rotation=90 * (sum(map(len, names)) > 26))
        ax.set(xlabel=", ".join(columns), ylabel=labels.get(str(name), name))
        ax.set_xlim(-0.6, len(rows) - 0.4)
        if rows.in_logs.all():
            ax.set_yscale("log")
            plain_log_ticks(ax.yaxis)
    figure.suptitle("Listeners, and each group's mean with its 95% interval", size="medium")
    return figure


def plot_checks(checks: pd.DataFrame) -> Figure:
    """Draw the data as points, over the 95% bands of the model's replicates."""
    panels = list(checks.groupby(["column", "measure"], sort=False))
    figure, axes = grid_of_axes(len(panels), "checks")
    for ax, ((column, measure), rows) in zip(axes, panels, strict=False):
        numbers = pd.to_numeric(rows.value, errors="coerce")
        is_numeric = numbers.notna().all() and numbers.nunique() > 1
        places, names = pd.factorize(rows.value)
        placed = rows.assign(x=numbers if is_numeric else places)
        groups = list(placed.groupby(rows.get("group", rows.column), sort=False, observed=True))
        for n, (group, part) in enumerate(groups):
            colour = COLOURS[n % len(COLOURS)]
            x = part.x + (0 if is_numeric else 0.5 * (n - (len(groups) - 1) / 2) / len(groups))
            if is_numeric and len(part) > 1:
                ax.fill_between(x, part.low, part.high, color=colour, alpha=0.25, lw=0)
            else:
                ax.vlines(x, part.low, part.high, color=colour, alpha=0.25, lw=9)
            ax.plot(x, part.observed, "o", color=colour, ms=3.5, label=shortened(group))
        if not is_numeric:
            ax.set_xticks(range(len(names)), map(shortened, names), rotation=90 * (len(names) > 4))
            ax.set_xlim(-0.6, len(names) - 0.4)
        ax.set(xlabel=column, ylabel=f"Mean of {measure}")
    if "group" in checks:
        axes[0].legend()
    figure.suptitle("Data, over the 95% bands of the fit's replicates", size="medium")
    return figure


def plot_functions(functions: pd.DataFrame, predictions: pd.DataFrame) -> Figure:
    """Draw each listener's psychometric functions. A point's area follows its number of trials."""
    conditions = _before("x", functions)[1:]
    listeners = list(functions.groupby("listener", sort=False))
    figure, axes = grid_of_axes(len(listeners), "listeners")
    curve_key = _joined(functions, conditions)
    trial_key = _joined(predictions, conditions)
    keys = sorted({*curve_key})
    colours = {key: COLOURS[n % len(COLOURS)] if key else INK for n, key in enumerate(keys)}
    lines = {}
    for ax, (name, curves) in zip(axes, listeners, strict=False):
        for key, curve in curves.groupby(curve_key):
            is_shown = (predictions.listener == name) & (trial_key == key)
            trials = predictions[is_shown].dropna(subset="response")
            is_few = trials.x.nunique() <= _MOST_LEVELS
            bins = trials.x if is_few else np.ceil(trials.x.rank(pct=True) * _BINS)
            levels = trials.groupby(bins)
            areas = 25 * levels.size() / levels.size().max()
            (lines[key],) = ax.plot(curve.x, curve.p, color=colours[key], lw=1.2)
            ax.scatter(levels.x.mean(), levels.response.mean(), areas, colours[key], lw=0)
        ax.set(title=shortened(name), ylim=(-0.05, 1.05))
    if conditions:
        names = sorted(lines, key=str)
        handles = [lines[name] for name in names]
        title = ", ".join(conditions)
        figure.legend(handles, map(shortened, names), title=title, loc="outside right upper")
    figure.supxlabel(functions.stimulus.iloc[0], size="medium")
    figure.supylabel("Rate of response 1", size="medium")
    return figure


def plot_power(power: pd.DataFrame) -> Figure:
    differences = list(power.groupby(["parameter", "difference"], sort=False))
    figure, axes = grid_of_axes(len(differences), "differences")
    for ax, ((name, difference), rows) in zip(axes, differences, strict=False):
        curves = rows.set_index("trials").filter(regex="^power_with_")
        sizes = [int(column.rpartition("_")[2]) for column in curves.columns]
        for trials, curve in curves.iterrows():
            ax.plot(sizes, curve, lw=1.3, label=f"{trials} trials")
        ax.axhline(0.8, color=GREY, lw=0.8)
        ax.set(xscale="log", xlabel="Listeners in each group", ylabel="Power", ylim=(0, 1.02))
        ax.set_title(f"A difference of {difference:g} in {name}")
        plain_log_ticks(ax.xaxis)
        ax.legend()
    return figure


def _joined(table: pd.DataFrame, columns: list[str]) -> "pd.Series[str]":
    """Label each row with its values in these columns, of which there may be none."""
    if not columns:
        return pd.Series("", table.index)
    return table[columns].astype(str).agg(", ".join, axis=1)


def _before(name: str, table: pd.DataFrame) -> list[str]:
    """List the columns that stand before one, which label the groups and conditions."""
    return list(table.columns[: list(table.columns).index(name)])
