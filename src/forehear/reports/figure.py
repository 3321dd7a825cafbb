"""The figure of ``expect``: the input over its predictive density, the beliefs, the surprisal."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, PowerNorm
from matplotlib.figure import Figure

from forehear.core.arrays import Floats, Ints
from forehear.core.results import settings_of
from forehear.core.text import legible
from forehear.core.units import semitones_to_hz
from forehear.features.known import band_names
from forehear.features.scales import in_semitones

from .panels import Panels, thinned_panels
from .style import COLOURS, GREY, INK, VERMILION, plain_log_ticks, styled
from .table import changepoint_rows, times_s

_UNITS = {"db": "dB", "hz": "Hz", "st": "semitones", "s": "s", "ms": "ms", "deg": "degrees"}
_MOST_POINTS = 6000
_MOST_DIVIDERS = 100
_MOST_FEATURES = 12
_FAINTEST_BELIEF = 1e-4


@dataclass(frozen=True)
class _Timeline:
    """Where the result's ``rows`` stand along the figure, and the edges of the panels' columns."""

    label: str
    rows: Ints
    steps: Floats
    edges: Floats
    span: tuple[float, float]


def plot(result: xr.Dataset) -> Figure:
    """Draw what a listener heard, predicted and believed, and how surprised it was.

    Parameters
    ----------
    result
        From `forehear.expect` or `DREX.listen`.

    Returns
    -------
    matplotlib.figure.Figure
        A panel for each of the first 12 features, or two for all cochlear bands; then the beliefs,
        and the surprisal.

    Examples
    --------
    >>> from forehear import DREX
    >>> plot(DREX(order=1).listen([60, 62, 60, 75])).axes[2].get_ylabel()
    'Surprisal (bits)'
    """
    settings = settings_of(result)
    bands = band_names(len(settings.get("band_centres_hz", [])))
    shown = [f for f, name in enumerate(result.feature.values) if name not in bands]
    panels = thinned_panels(result, shown := shown[:_MOST_FEATURES])
    timeline = _timeline(result, panels)
    with styled():
        figure, axes, bars = _layout(len(shown) + 2 * bool(bands))
        for row, f in enumerate(shown):
            _draw_feature(axes[row], bars[row], result, f, panels, timeline)
        if bands:
            _draw_bands(axes[-4:-2], bars[-3:-1], result.sel(feature=bands), timeline)
        _draw_beliefs(axes[-2], bars[-1], panels, timeline)
        _draw_surprisal(axes[-1], result, timeline)
        if len(panels.group_starts) <= _MOST_DIVIDERS:
            for ax in axes:
                _mark(ax, timeline.steps[panels.group_starts[1:]] - 0.5, color=GREY, linewidth=0.6)
        axes[0].set_title(legible(settings.get("source", "")), y=1)
        if shown:
            axes[0].legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2, borderaxespad=0)
        axes[-1].set(xlabel=timeline.label, xlim=timeline.span)
    return figure


def _layout(features: int) -> tuple[Figure, list[Axes], list[Axes]]:
    """The panels and their colour bars. Fixed margins spare a layout engine's second drawing."""
    height = 3.6 + 2 * features
    figure = Figure(figsize=(10, height))
    grid = figure.add_gridspec(
        features + 2,
        2,
        height_ratios=[1.2] * features + [1, 1],
        width_ratios=[70, 1],
        left=0.09,
        right=0.915,
        bottom=0.5 / height,
        top=1 - 0.3 / height,
        wspace=0.025,
        hspace=0.17,
    )
    axes = [figure.add_subplot(grid[0, 0])]
    axes += [figure.add_subplot(grid[row, 0], sharex=axes[0]) for row in range(1, features + 2)]
    for ax in axes:
        ax.tick_params(labelbottom=ax is axes[-1])
        ax.yaxis.set_label_coords(-0.08, 0.5)
    return figure, axes, [figure.add_subplot(grid[row, 1]) for row in range(features + 1)]


def _timeline(result: xr.Dataset, panels: Panels) -> _Timeline:
    if "step_input" in result:  # the panels show one phase of the frames, and the lines show all
        frames, steps = settings_of(result)["frames"], times_s(result)
        starts_s = result.step_time_s.values - frames["step_s"] / 2
        edges = np.append(starts_s[panels.starts], starts_s[-1] + frames["step_s"])
        span = steps[0], steps[-1] + frames["hop_s"]
        return _Timeline("Time (s)", np.arange(len(steps)), steps, edges, span)
    steps, label = times_s(result)[panels.order], "Time (s)"
    gaps = np.diff(steps)
    timed = settings_of(result).get("timed") and len(panels.group_starts) == 1
    if not timed or (gaps < 0).any() or not gaps.any():
        steps, gaps = np.arange(len(steps), dtype=np.float64), np.ones(1)
        label = "Step" if len(panels.group_starts) == 1 else "Step, group after group"
    half = np.median(gaps[gaps > 0]) / 2
    edges = np.append(steps[panels.starts] - half, steps[-1] + half)
    return _Timeline(label, panels.order, steps, edges, (edges[0], edges[-1]))


def _draw_feature(
    ax: Axes, bar: Axes, result: xr.Dataset, f: int, panels: Panels, time: _Timeline
) -> None:
    name, settings = str(result.feature.values[f]), settings_of(result)
    values, predicted = (result[part].values[time.rows, f] for part in ("input", "predicted"))
    grid, density = panels.grids[f], panels.densities[f]
    edges = np.concatenate([[1.5 * grid[0] - grid[1] / 2], grid + np.gradient(grid) / 2])
    family, order = (
        np.broadcast_to(settings["model"][setting], result.sizes["feature"])[f]
        for setting in ("family", "order")
    )
    label = _label(name)
    if family == "poisson" and order > 1:
        frames = settings.get("frames", {"step_s": 1, "hop_s": 1})
        comb = np.bincount(
            np.rint(np.arange(order) * frames["step_s"] / frames["hop_s"]).astype(int)
        )
        parts = np.split(np.nan_to_num(values), panels.group_starts[1:])
        counts = np.concatenate([np.convolve(x, comb)[: len(x)] for x in parts])
        values, label = np.where(np.isnan(values), np.nan, counts), f"{label} in {order} steps"
    if in_semitones(name, settings.get("scale", "linear")):
        edges = semitones_to_hz(edges)
        _use_log_scale(ax, edges)
    elif family == "lognormal":
        edges, density = np.append(grid[0] ** 1.5 / grid[1] ** 0.5, edges[1:]), density * grid
        _use_log_scale(ax, edges)
    # Each column is shaded on its own scale, or one sharp prediction would bleach the rest.
    shades = density / np.maximum(density.max(axis=1, keepdims=True), 1e-300)
    mesh = ax.pcolormesh(
        time.edges, edges, shades.T, cmap="Blues", norm=PowerNorm(0.6, 0, 1.5), rasterized=True
    )
    ax.figure.colorbar(mesh, bar, ticks=[0, 0.25, 1])
    bar.set(ylabel="Predictive density\n(share of its peak)", ylim=(0, 1))
    size = float(np.clip(60 / np.sqrt(len(values)), 0.8, 4))
    if len(values) <= _MOST_POINTS:
        ax.plot(time.steps, predicted, color=VERMILION, linewidth=0.7, label="predicted")
    rows = _extremes(values)
    ax.plot(time.steps[rows], values[rows], "o", color=INK, ms=size, mew=0, label="heard")
    ax.set(ylabel=label, ylim=edges[[0, -1]])


def _draw_bands(axes: list[Axes], bars: list[Axes], bands: xr.Dataset, time: _Timeline) -> None:
    """Their levels and their surprisals. A column of the picture shows the highest of its rows."""
    starts = np.unique(
        np.linspace(0, len(time.steps), _MOST_POINTS // 2, endpoint=False, dtype=int)
    )
    edges = np.append(time.steps[starts], time.span[1])
    centres_hz = settings_of(bands)["band_centres_hz"]
    ticks = range(0, len(centres_hz), -(-len(centres_hz) // 8))
    parts = [("input", "Level (dB)", "Greys"), ("surprisal", "Surprisal (bits)", "OrRd")]
    for ax, bar, (name, label, colours) in zip(axes, bars, parts, strict=True):
        shades = np.fmax.reduceat(bands[name].values[time.rows], starts).T
        rows = np.arange(len(centres_hz) + 1) - 0.5
        mesh = ax.pcolormesh(edges, rows, shades, cmap=colours, rasterized=True)
        ax.figure.colorbar(mesh, bar, label=label)
        ax.set_yticks(ticks, [f"{centres_hz[band]:g}" for band in ticks])
        ax.set_ylabel("Band (Hz)")


def _draw_beliefs(ax: Axes, bar: Axes, panels: Panels, time: _Timeline) -> None:
    beliefs = np.maximum(panels.beliefs.T, _FAINTEST_BELIEF)
    mesh = ax.pcolormesh(
        time.edges,
        panels.context_edges - 0.5,
        beliefs,
        cmap="BuPu",
        norm=LogNorm(_FAINTEST_BELIEF, 1),
        rasterized=True,
    )
    ax.set_yscale("function", functions=(lambda n: np.arcsinh(n / 4), lambda u: 4 * np.sinh(u)))
    ticks = [0, 3, *(m * 10**k for k in range(1, 8) for m in (1, 3))]
    ax.set_yticks([tick for tick in ticks if tick < panels.context_edges[-1]])
    ax.set(ylabel="Context length (steps)", ylim=panels.context_edges[[0, -1]] - 0.5)
    ax.figure.colorbar(mesh, bar, label="Belief", format="{x:g}").minorticks_off()


def _draw_surprisal(ax: Axes, result: xr.Dataset, time: _Timeline) -> None:
    order = time.rows

    def draw(bits: Floats, label: str, colour: str, width: float) -> None:
        rows = _extremes(bits)
        # A step between two silences joins no line, so it needs a mark.
        gap = np.pad(np.isnan(bits[rows]), 1, constant_values=True)
        style = {"marker": ".", "markersize": 3, "markevery": (gap[:-2] & gap[2:]).tolist()}
        ax.plot(time.steps[rows], bits[rows], color=colour, linewidth=width, label=label, **style)

    features = result.feature.values
    if 1 < len(features) <= len(COLOURS):
        for f, name in enumerate(features):
            draw(result.surprisal.values[order, f], str(name), COLOURS[f], 0.7)
    draw(result.joint_surprisal.values[order], "joint" if len(features) > 1 else "", INK, 0.9)
    if "changepoint" in result and (rows := changepoint_rows(result)):
        moments = time.steps[np.argsort(order)[rows]]
        _mark(ax, moments, color=GREY, linestyle="--", linewidth=1, label="change heard")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=8, borderaxespad=0)
    ax.set_ylabel("Surprisal (bits)")


def _extremes(values: Floats) -> Ints:
    """All rows, or if they are too many, the highest and lowest of each stretch."""
    width = -(-2 * len(values) // _MOST_POINTS)
    if width <= 2:
        return np.arange(len(values))
    stretches = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    lowest = np.nan_to_num(stretches, nan=np.inf).argmin(axis=1)
    highest = np.nan_to_num(stretches, nan=-np.inf).argmax(axis=1)
    return np.unique(np.array([lowest, highest]) + width * np.arange(len(stretches)))


def _mark(ax: Axes, moments: Floats, **style: object) -> None:
    ax.vlines(moments, 0, 1, transform=ax.get_xaxis_transform(), **style)  # type: ignore[arg-type]


def _use_log_scale(ax: Axes, edges: Floats) -> None:
    ax.set_yscale("log")
    plain_log_ticks(ax.yaxis, edges[[0, -1]])


def _label(feature: str) -> str:
    stem, _, suffix = feature.rpartition("_")
    return f"{stem} ({_UNITS[suffix]})" if stem and suffix in _UNITS else feature
