"""Figures of the bias in two-tone discrimination, and of the observers fitted to it."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .fits import plot_scores
from .grids import grid_of_axes, shortened
from .groups import group_files
from .means import panels
from .style import COLOURS, GREY, INK, VERMILION, plain_log_ticks

_BIAS = 'Bias toward "first higher" (probit)'
_DEEPEST_NATS = 30


def files(contractions: Any, files: dict[str, Any]) -> dict[str, Any]:
    """Add the figures to the ``files`` of the tables."""
    tables = contractions.tables()
    for name, plot in {"curves": plot_curves, "surface": plot_surface}.items():
        for analysis, part in tables[name].groupby("analysis") if name in tables else ():
            files[f"{name}.png" if analysis == "all" else f"{name}_{analysis}.png"] = partial(
                plot, part
            )
    plots = {
        "semitones": plot_semitones,
        "accuracy": plot_accuracy,
        "maps": plot_maps,
        "scores": plot_scores,
    }
    files |= {f"{name}.png": partial(plots[name], tables[name]) for name in plots if name in tables}
    return group_files(contractions, files)


def plot_contractions(contractions: Any) -> Figure:
    return plot_curves(contractions.curves[contractions.curves.analysis == "all"])


def plot_curves(curves: pd.DataFrame) -> Figure:
    """Draw a panel for each term, and a line for each source. Listeners' have 95% bands.

    A line is broken where there are no tones.
    """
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
            if "has_tones" in line:
                line = line.where(line.has_tones)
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
        ax.set(title=_title(str(term)), xlabel=_label(str(term)))
        ax.locator_params(axis="x", nbins=6)
    for ax in axes[len(terms) :]:
        ax.remove()
    figure.supylabel(_BIAS, size="medium")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def plot_surface(surface: pd.DataFrame) -> Figure:
    """Draw each source's joint bias in colour, under the contours of its additive bias."""
    sources = list(surface.groupby("source", sort=False))
    figure, axes = grid_of_axes(len(sources), "groups", shared=True)
    figure.set_size_inches(np.maximum(figure.get_size_inches(), (6, 4.4)))
    limit = surface.bias.abs().max()
    for ax, (source, rows) in zip(axes, sources, strict=False):
        joint, additive = (rows.pivot_table(name, "dinf", "d1") for name in ("bias", "additive"))
        joint, additive = _with_gaps(joint), _with_gaps(additive)
        x, y = joint.columns, joint.index
        image = ax.pcolormesh(x, y, joint, cmap="RdBu_r", vmin=-limit, vmax=limit)
        levels = np.linspace(-limit, limit, 9)[1:-1]
        lines = ax.contour(x, y, additive, levels, colors=INK, linewidths=0.5)
        ax.set_title(shortened(source))
    figure.colorbar(image, ax=axes, label=_BIAS, aspect=30).add_lines(lines)
    figure.suptitle("The joint bias in colour, and the sum of two curves as lines", size="medium")
    figure.supxlabel(_label("d1"), size="medium")
    figure.supylabel(_label("dinf"), size="medium")
    return figure


def plot_semitones(semitones: pd.DataFrame) -> Figure:
    """Draw the listeners' noise, and the size of each part of the bias over the trials."""
    figure, (left, right) = panels(2)
    known = semitones.dropna(subset="noise_st")
    if known.empty:
        figure.suptitle("No listener's responses reliably follow the tones", size="medium")
    else:
        noise = known.groupby("listener").noise_st.first()
        edges = np.geomspace(noise.min() / 1.1, noise.max() * 1.1, 16)
        left.hist(noise, edges.tolist(), color=GREY)
        left.set(xscale="log", title=f"The median is {noise.median():.2f}")
        plain_log_ticks(left.xaxis)
    sizes = known.filter(regex="_bias_st$").abs()
    if sizes.size:
        most = np.quantile(sizes, 0.99)
        for name, colour in zip(sizes.columns, COLOURS, strict=False):
            label = f"{_title(name.partition('_')[0])}: median {sizes[name].median():.2f}"
            right.hist(sizes[name], 40, range=(0, most), histtype="step", color=colour, label=label)
            right.axvline(sizes[name].median(), color=colour, ls=":", lw=1)
        right.legend()
    left.set(xlabel="Noise (semitones)", ylabel="Listeners")
    left.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    right.set(xlabel="Size of the bias (semitones), up to the 99th percentile", ylabel="Trials")
    return figure


def plot_accuracy(accuracy: pd.DataFrame) -> Figure:
    """Draw each accuracy group's share of right answers, with each observer's prediction."""
    distributions = list(accuracy.groupby("distribution", sort=False))
    figure, axes = grid_of_axes(len(distributions), "distributions", shared=True)
    figure.set_size_inches(np.maximum(figure.get_size_inches(), (6.4, 3.6)))
    groups, models = pd.Index(sorted({*accuracy.accuracy_group})), accuracy.model.unique()
    for ax, (distribution, rows) in zip(axes, distributions, strict=False):
        for n, (model, part) in enumerate(rows.groupby("model", sort=False)):
            x = groups.get_indexer(pd.Index(part.accuracy_group))
            if not n:
                ax.hlines(100 * part.observed, x - 0.4, x + 0.4, color=INK, lw=1, label="listeners")
            shift = 0.7 * ((n + 0.5) / len(models) - 0.5)
            ax.plot(x + shift, 100 * part.predicted, "os^Dv"[n % 5], ms=4.5, label=model)
        ax.set_xticks(range(len(groups)), groups, rotation=90 * (len(groups) * len(axes) > 6))
        ax.set_title(shortened(distribution))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    figure.supxlabel("Accuracy group", size="medium")
    figure.supylabel("Right answers (%)", size="medium")
    return figure


def plot_maps(maps: pd.DataFrame) -> Figure:
    """Draw each accuracy group's log-likelihood. A cross marks the highest cell."""
    groups = list(maps.groupby("accuracy_group"))
    figure, axes = grid_of_axes(len(groups), "groups")
    for ax, (group, rows) in zip(axes, groups, strict=False):
        peak = rows.iloc[rows.log_likelihood.argmax()]
        nats = rows.pivot_table("log_likelihood", "first_share", "total_noise")
        image = ax.contourf(
            nats.columns,
            nats.index,
            nats - peak.log_likelihood,
            np.linspace(-_DEEPEST_NATS, 0, 16),
            cmap="Blues",
            extend="min",
        )
        ax.plot(peak.total_noise, peak.first_share, "+", color=VERMILION, mew=1.5, clip_on=False)
        ax.set(title=f"{group} correct", xscale="log")
        plain_log_ticks(ax.xaxis)
    label = "Log-likelihood, less its peak (nats)"
    figure.colorbar(image, ax=axes, label=label, aspect=30, ticks=range(-_DEEPEST_NATS, 1, 10))
    figure.supxlabel("Total noise (octaves)", size="medium")
    figure.supylabel("First tone's share of the variance", size="medium")
    return figure


def _with_gaps(grid: pd.DataFrame) -> pd.DataFrame:
    """Restore the rows and columns of an even grid that had no values, as between two modes."""
    for _ in range(2):
        step = np.diff(grid.index).min()
        places = np.rint((grid.index - grid.index[0]) / step).astype(np.int64)
        whole = grid.set_axis(places).reindex(range(places[-1] + 1))
        grid = whole.set_axis(grid.index[0] + step * whole.index).T
    return grid


def _title(term: str) -> str:
    return {"d1": "Recent bias", "dinf": "Long-term bias"}.get(term, f"From {term[1:]} trials back")


def _label(term: str) -> str:
    references = {"d1": "the last trial", "dinf": "the mean of all tones"}
    return f"First tone relative to {references.get(term, 'that trial')} (octaves)"
