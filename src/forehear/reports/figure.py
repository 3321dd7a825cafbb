"""Charts over time, drawn one above the other as a figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from forehear.core.arrays import Floats

from .charts import Chart, Shading, Stack, Timeline, Trace, extremes
from .style import GREY, plain_log_ticks

_MOST_POINTS = 6000
_MOST_BARS = 500
_MOST_DIVIDERS = 100


def drawn(stacks: Sequence[Stack]) -> Figure:
    """Draw the charts of one or more results, along one time axis."""
    figure, axes, bars = _layout([chart.height for stack in stacks for chart in stack.charts])
    places = zip(axes, bars, strict=True)
    for stack in stacks:
        explained: set[tuple[str, str]] = set()
        for chart, (ax, bar) in zip(stack.charts, places, strict=False):
            _draw_chart(ax, bar, chart, stack.timeline)
            if chart is stack.charts[0]:
                ax.set_title(stack.title, y=1)
            handles, labels = ax.get_legend_handles_labels()
            marks = {(label, type(h).__name__) for h, label in zip(handles, labels, strict=True)}
            if not marks <= explained:
                ax.legend(loc="lower right", bbox_to_anchor=(1, 0.975), ncols=8, borderaxespad=0)
            explained |= marks
    times = [stack.timeline for stack in stacks]
    span = min(time.steps[0] - time.lead for time in times), max(time.end for time in times)
    axes[-1].set(xlabel=times[0].label, xlim=span)
    return figure


def _layout(heights: Sequence[float]) -> tuple[Figure, list[Axes], list[Axes]]:
    """Make the panels and their colour bars. Fixed margins spare a layout engine's second pass."""
    height, rows = 0.4 + 1.64 * sum(heights), len(heights)
    figure = Figure(figsize=(10, height))
    grid = figure.add_gridspec(
        rows,
        2,
        height_ratios=heights,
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
    return figure, axes, [figure.add_subplot(grid[row, 1]) for row in range(rows)]


def _draw_chart(ax: Axes, bar: Axes, chart: Chart, time: Timeline) -> None:
    for trace in chart.traces:
        _draw_trace(ax, trace, time)
    if chart.shading:
        _draw_shading(ax, bar, chart.shading)
    else:
        bar.remove()
    if chart.scale == "counts":  # even near 0, and logarithmic further up
        ax.set_yscale("function", functions=(lambda n: np.arcsinh(n / 4), lambda u: 4 * np.sinh(u)))
    else:
        ax.set_yscale(chart.scale)
    if chart.ticks:
        ax.set_yticks(*zip(*chart.ticks, strict=True))
    ax.set_ylabel(chart.label)
    if chart.limits:
        ax.set_ylim(chart.limits)
    if chart.scale == "log" and not chart.ticks:
        plain_log_ticks(ax.yaxis)
    if chart.changes:
        _mark(ax, chart.changes, color=GREY, linestyle="--", linewidth=1, label="change heard")
    if 0 < len(time.group_starts) < _MOST_DIVIDERS:
        _mark(ax, time.steps[time.group_starts] - time.lead, color=GREY, linewidth=0.6)


def _draw_trace(ax: Axes, trace: Trace, time: Timeline) -> None:
    count, rows = len(trace.values), extremes(trace.values, _MOST_POINTS)
    x, y, size = time.steps[rows], trace.values[rows], float(np.clip(60 / np.sqrt(count), 0.8, 4))
    style: dict[str, Any] = {"color": trace.colour, "label": trace.label}
    match trace.mark:
        case "bars" if count <= _MOST_BARS and time.stops is not None:
            ax.hlines(y, x, time.stops, linewidth=0.7 * size, **style)
        case "dots" | "bars":
            ax.plot(x, y, "o", ms=size, mew=0, **style)
        case "guide" if count <= _MOST_POINTS:
            ax.plot(x, y, linewidth=0.7, **style)
        case "area":
            ax.fill_between(x, y, linewidth=0, **style)
        case "line":
            # A step between two silences joins no line, so it needs a mark.
            gap = np.pad(np.isnan(y), 1, constant_values=True)
            lone = (gap[:-2] & gap[2:]).tolist()
            ax.plot(x, y, linewidth=0.8, marker=".", markersize=3, markevery=lone, **style)


def _draw_shading(ax: Axes, bar: Axes, shading: Shading) -> None:
    cells = shading.edges, shading.bin_edges, shading.shades.T
    mesh = ax.pcolormesh(*cells, cmap=shading.colours, norm=shading.norm, rasterized=True)
    if shading.relative:
        ax.figure.colorbar(mesh, bar, ticks=[0, 0.25, 1])
        bar.set(ylabel=f"{shading.label}\n(share of its peak)", ylim=(0, 1))
    else:
        plain = "{x:g}" if isinstance(shading.norm, LogNorm) else None
        ax.figure.colorbar(mesh, bar, label=shading.label, format=plain).minorticks_off()


def _mark(ax: Axes, moments: Floats | Sequence[float], **style: Any) -> None:
    ax.vlines(moments, 0, 1, transform=ax.get_xaxis_transform(), **style)
