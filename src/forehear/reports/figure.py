"""The figure of a listener's expectations: what it heard, any panels it offers, its surprisal."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, PowerNorm
from matplotlib.figure import Figure

from forehear.core.arrays import Floats, Ints
from forehear.core.changepoints import changepoint_rows
from forehear.core.expectations import times_s
from forehear.core.listener import Panel, listener_of
from forehear.core.results import settings_of
from forehear.core.steps import rows_by_group
from forehear.core.text import legible
from forehear.core.units import in_semitones, semitones_to_hz
from forehear.features.known import band_names

from .style import COLOURS, GREY, INK, VERMILION, plain_log_ticks

_UNITS = {"db": "dB", "hz": "Hz", "st": "semitones", "s": "s", "ms": "ms", "deg": "degrees"}
_MOST_POINTS = 6000
_MOST_BARS = 500
_MOST_DIVIDERS = 100
_MOST_FEATURES = 12
_MOST_LABELS = 14
_IN_SECONDS = "Time (s)"
_FAINTEST = 1e-4


@dataclass(frozen=True)
class _Timeline:
    """Where the result's ``rows``, which are taken group after group, stand along the figure.

    A row's column in a picture begins ``lead`` before its place among the ``steps``.
    """

    label: str
    rows: Ints
    steps: Floats
    lead: float
    end: float
    group_starts: Ints

    def edges(self, panel: Panel) -> Floats:
        if panel.edges_s is not None:
            return panel.edges_s
        return np.append(self.steps[np.asarray(panel.starts)] - self.lead, self.end)


def plot(result: xr.Dataset) -> Figure:
    settings, timeline = settings_of(result), _timeline(result)
    bands = band_names(len(settings.get("band_centres_hz", [])))
    shown = [name for name in result.feature.values.tolist() if name not in bands][:_MOST_FEATURES]
    offered = listener_of(result).panels(result, shown)
    if has_roll := any(panel.is_roll for panel in offered):  # a column begins at its onset
        timeline = replace(timeline, lead=0, end=timeline.end + timeline.lead)
    predictions = {panel.feature: panel for panel in offered}
    states = [panel for panel in offered if panel.feature is None]
    figure, axes, bars = _layout(len(shown) + 2 * bool(bands), len(states))
    for ax, bar, name in zip(axes, bars, shown, strict=False):
        _draw_feature(ax, bar, result.sel(feature=name), predictions.get(name), timeline)
    if bands:
        rows = slice(len(shown), len(shown) + 2)
        _draw_bands(axes[rows], bars[rows], result, bands, timeline)
    for ax, bar, panel in zip(axes[-2::-1], bars[::-1], states[::-1], strict=False):
        _draw_state(ax, bar, panel, timeline)
    _draw_surprisal(axes[-1], result, timeline)
    if len(timeline.group_starts) < _MOST_DIVIDERS:
        for ax in axes:
            _mark(
                ax, timeline.steps[timeline.group_starts] - timeline.lead, color=GREY, linewidth=0.6
            )
    axes[0].set_title(legible(settings.get("source", "")), y=1)
    for ax in axes[: min(len(shown), 1 + has_roll)]:  # a roll's marks differ from the others'
        ax.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2, borderaxespad=0)
    axes[-1].set(xlabel=timeline.label, xlim=(timeline.steps[0] - timeline.lead, timeline.end))
    return figure


def _layout(features: int, states: int) -> tuple[Figure, list[Axes], list[Axes]]:
    """Make the panels and their colour bars. Fixed margins spare a layout engine's second pass."""
    height, rows = 2 + 2 * features + 1.6 * states, features + states + 1
    figure = Figure(figsize=(10, height))
    grid = figure.add_gridspec(
        rows,
        2,
        height_ratios=[1.2] * features + [1] * (states + 1),
        width_ratios=[70, 1],
        left=0.09,
        right=0.915,
        bottom=0.5 / height,
        top=1 - 0.3 / height,
        wspace=0.025,
        hspace=0.17,
    )
    axes = [figure.add_subplot(grid[0, 0])]
    axes += [figure.add_subplot(grid[row, 0], sharex=axes[0]) for row in range(1, rows)]
    for ax in axes:
        ax.tick_params(labelbottom=ax is axes[-1])
        ax.yaxis.set_label_coords(-0.08, 0.5)
    return figure, axes, [figure.add_subplot(grid[row, 1]) for row in range(rows - 1)]


def _timeline(result: xr.Dataset) -> _Timeline:
    groups = list(rows_by_group(result.get("group_of_step"), result.sizes["time"]).values())
    rows, starts = np.concatenate(groups), np.cumsum([*map(len, groups[:-1])], dtype=np.int64)
    settings, steps, label = settings_of(result), times_s(result)[rows], _IN_SECONDS
    if "step_input" in result:  # overlapping frames are centred on their times
        return _Timeline(label, rows, steps, 0, steps[-1] + settings["frames"]["hop_s"], starts)
    gaps = np.diff(steps)
    is_timed = settings.get("timed", "time_s" in result.coords) and len(groups) == 1
    if not is_timed or (gaps < 0).any() or not gaps.any():
        steps, gaps = np.arange(len(steps), dtype=np.float64), np.ones(1)
        label = "Step" if len(groups) == 1 else "Step, group after group"
    half = float(np.median(gaps[gaps > 0]) / 2)
    return _Timeline(label, rows, steps, half, steps[-1] + half, starts)


def _draw_feature(
    ax: Axes, bar: Axes, feature: xr.Dataset, panel: Panel | None, time: _Timeline
) -> None:
    """Draw what was heard and predicted, over the listener's whole prediction if it offers one."""
    name, settings = str(feature.feature.item()), settings_of(feature)
    heard = feature.input.values if panel is None or panel.heard is None else panel.heard
    heard, predicted = heard[time.rows], feature.predicted.values[time.rows]
    is_hz = in_semitones(name, settings.get("scale", "linear"))
    rows, size = _extremes(heard), float(np.clip(60 / np.sqrt(len(heard)), 0.8, 4))
    is_roll = panel is not None and panel.is_roll
    if is_roll and len(heard) <= _MOST_BARS:
        _draw_roll(ax, heard, feature, time, size)
    else:
        if len(heard) <= _MOST_POINTS and not (is_roll or np.isnan(predicted).all()):
            ax.plot(time.steps, predicted, color=VERMILION, linewidth=0.7, label="predicted")
        ax.plot(time.steps[rows], heard[rows], "o", color=INK, ms=size, mew=0, label="heard")
    if is_log := is_hz or (panel is not None and panel.scale == "log"):
        ax.set_yscale("log")
    ax.set_ylabel(f"{_label(name)} {panel.label if panel else ''}".strip())
    if panel is None:
        bar.remove()
        low, high = ax.get_ylim()
        if high - low < 1e-6 * abs(high):  # a steady value, whose rounding should not fill the axis
            ax.set_ylim(low - abs(low) / 10, high + abs(high) / 10)
    else:
        edges = semitones_to_hz(panel.edges) if is_hz else panel.edges
        # Each column is shaded on its own scale, or one sharp prediction would bleach the rest.
        shades = panel.shades / np.maximum(panel.shades.max(axis=1, keepdims=True), 1e-300)
        norm = PowerNorm(0.6, 0, 1.5)
        mesh = ax.pcolormesh(time.edges(panel), edges, shades.T, cmap="Blues", norm=norm)
        mesh.set_rasterized(True)
        ax.set_ylim(*edges[[0, -1]])
        ax.figure.colorbar(mesh, bar, ticks=[0, 0.25, 1])
        what = panel.bar_label or "Predictive density"
        bar.set(ylabel=f"{what}\n(share of its peak)", ylim=(0, 1))
    if 0 < len(labels := settings.get("categories", {}).get(name, [])) <= _MOST_LABELS:
        ax.set_yticks(range(len(labels)), labels)
    if is_log:
        plain_log_ticks(ax.yaxis)


def _draw_roll(ax: Axes, heard: Floats, feature: xr.Dataset, time: _Timeline, width: float) -> None:
    """Draw each note as a bar, which stops short of the next so that a repeated note shows."""
    lengths = 0.85 * np.diff(time.steps, append=time.end)
    if time.label == _IN_SECONDS and "step_duration_s" in feature.coords:
        lengths = np.fmin(lengths, feature.step_duration_s.values[time.rows])
    ends = time.steps + lengths
    ax.hlines(heard, time.steps, ends, color=VERMILION, linewidth=0.7 * width, label="heard")


def _draw_bands(
    axes: list[Axes], bars: list[Axes], result: xr.Dataset, bands: list[str], time: _Timeline
) -> None:
    """Draw the bands' levels and surprisals. A column shows the highest of its rows."""
    starts = np.unique(
        np.linspace(0, len(time.steps), _MOST_POINTS // 2, endpoint=False, dtype=int)
    )
    edges = np.append(time.steps[starts], time.end)
    centres_hz = settings_of(result)["band_centres_hz"]
    ticks = range(0, len(centres_hz), -(-len(centres_hz) // 8))
    parts = [("input", "Level (dB)", "Greys"), ("surprisal", "Surprisal (bits)", "OrRd")]
    for ax, bar, (name, label, colours) in zip(axes, bars, parts, strict=True):
        by_band = (result[name].sel(feature=band).values[time.rows] for band in bands)
        shades = [np.fmax.reduceat(values, starts) for values in by_band]
        rows = np.arange(len(centres_hz) + 1) - 0.5
        mesh = ax.pcolormesh(edges, rows, shades, cmap=colours, rasterized=True)
        ax.figure.colorbar(mesh, bar, label=label)
        ax.set_yticks(ticks, [f"{centres_hz[band]:g}" for band in ticks])
        ax.set_ylabel("Band (Hz)")


def _draw_state(ax: Axes, bar: Axes, panel: Panel, time: _Timeline) -> None:
    shades, norm = np.maximum(panel.shades.T, _FAINTEST), LogNorm(_FAINTEST, 1)
    mesh = ax.pcolormesh(time.edges(panel), panel.edges, shades, cmap="BuPu", norm=norm)
    mesh.set_rasterized(True)
    if panel.scale == "counts":  # even near 0, and logarithmic further up
        ax.set_yscale("function", functions=(lambda n: np.arcsinh(n / 4), lambda u: 4 * np.sinh(u)))
        ticks = [0, 3, *(m * 10**k for k in range(1, 8) for m in (1, 3))]
        ax.set_yticks([tick for tick in ticks if tick < panel.edges[-1]])
    else:
        ax.set_yscale(panel.scale)
    if panel.ticks:
        ax.set_yticks((panel.edges[1:] + panel.edges[:-1]) / 2, panel.ticks)
    ax.set(ylabel=panel.label, ylim=panel.edges[[0, -1]])
    ax.figure.colorbar(mesh, bar, label=panel.bar_label, format="{x:g}").minorticks_off()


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
    """List all the rows, or if they are too many, the highest and lowest of each stretch."""
    width = -(-2 * len(values) // _MOST_POINTS)
    if width <= 2:
        return np.arange(len(values))
    stretches = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    lowest = np.nan_to_num(stretches, nan=np.inf).argmin(axis=1)
    highest = np.nan_to_num(stretches, nan=-np.inf).argmax(axis=1)
    return np.unique(np.array([lowest, highest]) + width * np.arange(len(stretches)))


def _mark(ax: Axes, moments: Floats, **style: object) -> None:
    ax.vlines(moments, 0, 1, transform=ax.get_xaxis_transform(), **style)  # type: ignore[arg-type]


def _label(feature: str) -> str:
    stem, _, suffix = feature.rpartition("_")
    return f"{stem} ({_UNITS[suffix]})" if stem and suffix in _UNITS else feature
