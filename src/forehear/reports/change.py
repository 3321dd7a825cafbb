"""Figures of change detection: d' by condition, and each model's hinge loss."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .grids import shortened
from .style import COLOURS, GREY, INK, VERMILION

_MOST_NAMED = 40  # listeners along an axis


def change_files(fits: Any, files: dict[str, Any]) -> dict[str, Any]:
    """Add the figures of whichever of these tables are among the ``files``."""
    if "conditions.csv" in files:
        files["conditions.png"] = partial(plot_conditions, fits.conditions)
    if "hinge.csv" in files:
        files["hinge.png"] = partial(plot_hinge, fits.hinge, fits.fits)
    return files


def plot_conditions(conditions: pd.DataFrame) -> Figure:
    """Draw d' in each condition beside the model's (Skerritt-Davis 2020, figures 3-2 and 4-2)."""
    pairs = conditions.drop_duplicates("condition")
    places = pd.Series(np.arange(len(pairs)), pairs.condition)
    groups = list(conditions.groupby("group", sort=False)) if "group" in conditions else []
    figure = Figure(figsize=(6.5, 1.3 + 0.24 * len(conditions)), layout="constrained")
    ax = figure.subplots()
    ax.axvline(0, color=GREY, lw=0.8)
    for n, (label, rows) in enumerate(groups or [("data", conditions)]):
        y = rows.condition.map(places) + 0.7 * ((n + 0.5) / max(len(groups), 1) - 0.5)
        colour = COLOURS[n % len(COLOURS)] if groups else INK
        ax.hlines(y, rows.low, rows.high, color=colour, lw=1)
        ax.plot(rows.d_prime, y, "o", color=colour, ms=4, label=shortened(label))
        fit = "held-out fit" * (n == max(len(groups), 1) - 1)
        ax.plot(rows.model_d_prime, y, "|", color=VERMILION, ms=9, mew=1.5, label=fit)
    names = zip(map(shortened, pairs.condition), map(shortened, pairs.controls), strict=True)
    ax.set_yticks(places, [f"{change} against {control}" for change, control in names])
    ax.set(xlabel="d', with its 95% interval", ylim=(len(places) - 0.5, -0.5))
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def plot_hinge(hinge: pd.DataFrame, fits: pd.DataFrame) -> Figure:
    """Draw the loss of each model for each listener (Skerritt-Davis 2020, figure 4-4)."""
    losses = hinge.pivot_table("hinge_loss", "model", "listener", sort=False)
    losses = losses.loc[losses.mean(axis=1).sort_values().index]
    if has_d_prime := "d_prime" in fits:
        losses = losses[fits.groupby("listener").d_prime.mean().sort_values().index]
    figure = Figure(figsize=(8.5, 1.9 + 0.2 * len(losses)), layout="constrained")
    ax, means = figure.subplots(1, 2, sharey=True, width_ratios=[3, 1])
    image = ax.imshow(losses, aspect="auto", cmap="viridis", interpolation="nearest")
    figure.colorbar(image, ax=ax, label="Hinge loss")
    names = list(losses.columns) * (losses.shape[1] <= _MOST_NAMED)
    ax.set_xticks(range(len(names)), map(shortened, names), rotation=90)
    ax.set_yticks(range(len(losses)), losses.index)
    ax.set_xlabel("Listener" + ", from the lowest d' to the highest" * has_d_prime)
    means.barh(range(len(losses)), losses.mean(axis=1), color=GREY)
    means.set_xlabel("Mean hinge loss")
    return figure
