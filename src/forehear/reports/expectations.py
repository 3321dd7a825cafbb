"""The charts of a listener's expectations: what it heard, any panels it offers, its surprisal."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import xarray as xr
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure

from forehear.core.arrays import Floats
from forehear.core.changepoints import changepoint_rows
from forehear.core.expectations import BY_FEATURE, BY_TIME, USUAL_OUTPUTS, times_s
from forehear.core.listener import Panel, column_starts, listener_of
from forehear.core.prose import with_unit
from forehear.core.results import settings_of
from forehear.core.steps import rows_by_group
from forehear.core.text import legible
from forehear.core.units import in_semitones, semitones_to_hz
from forehear.features.known import band_names

from .charts import IN_SECONDS, Chart, Shading, Stack, Timeline, Trace
from .figure import drawn
from .style import COLOURS, INK, VERMILION

_MOST_FEATURES = 12
_MOST_LABELS = 14
_BAND_COLUMNS = 3000
_TALL = 1.2


def plot(result: xr.Dataset) -> Figure:
    return drawn([charts_of(result)])


def plot_several(results: Mapping[str, xr.Dataset]) -> Figure:
    stacks = {name: charts_of(result, from_onsets=True) for name, result in results.items()}
    return drawn([replace(each, title=f"{each.title}: {name}") for name, each in stacks.items()])


def charts_of(result: xr.Dataset, *, from_onsets: bool = False) -> Stack:
    """Work out what is shown. A step's column is centred on it, unless it goes ``from_onsets``."""
    settings, time = settings_of(result), _timeline(result)
    bands = band_names(len(settings.get("band_centres_hz", [])))
    shown = [name for name in result.feature.values.tolist() if name not in bands][:_MOST_FEATURES]
    offered = listener_of(result).panels(result, shown)
    if from_onsets or any(panel.is_roll for panel in offered):
        last_s = np.nan_to_num(_durations_s(result, time)[-1])
        time = replace(time, lead=0, end=max(time.end + time.lead, time.steps[-1] + last_s))
    predictions = {panel.feature: panel for panel in offered}
    charts = [
        *(_feature(result.sel(feature=name), predictions.get(name), time) for name in shown),
        *(_bands(result, bands, time) if bands else ()),
        *(_state(panel, time) for panel in offered if panel.feature is None),
        _surprisal(result, time),
    ]
    return Stack(legible(settings.get("source", "")), _with_stops(time, result), charts)


def further_charts(result: xr.Dataset, time: Timeline) -> list[Chart]:
    """Chart each other number that the listener gave for every step, such as its entropy."""
    usual = {*USUAL_OUTPUTS, *settings_of(result).get("controls", [])} - {"entropy"}
    features, charts = result.feature.values.tolist(), []
    for name, variable in result.items():
        if name in usual or variable.dtype.kind not in "fiub":
            continue
        if variable.dims == BY_TIME or (
            variable.dims == BY_FEATURE and len(features) <= len(COLOURS)
        ):
            columns = variable.values[time.rows].reshape(len(time.rows), -1).T.astype(np.float64)
            labels = features if len(columns) > 1 else [""]
            traces = [Trace(*each, "line") for each in zip(labels, columns, COLOURS, strict=False)]
            unit = f" ({variable.units})" if "units" in variable.attrs else ""
            charts.append(Chart(label=f"{name}{unit}", traces=traces, height=0.7))
    return charts


def _timeline(result: xr.Dataset) -> Timeline:
    groups = list(rows_by_group(result.get("group_of_step"), result.sizes["time"]).values())
    rows, starts = np.concatenate(groups), np.cumsum([*map(len, groups[:-1])], dtype=np.int64)
    settings, steps, label = settings_of(result), times_s(result)[rows], IN_SECONDS
    if "step_input" in result:  # overlapping frames are centred on their times
        return Timeline(label, rows, steps, 0, steps[-1] + settings["frames"]["hop_s"])
    gaps = np.diff(steps) if len(steps) > 1 else np.ones(1)
    is_timed = settings.get("timed", "time_s" in result.coords) and len(groups) == 1
    if not is_timed or (gaps < 0).any() or not gaps.any():
        steps, gaps = np.arange(len(steps), dtype=np.float64), np.ones(1)
        label = "Step" if len(groups) == 1 else "Step, group after group"
    half = float(np.median(gaps[gaps > 0]) / 2)
    return Timeline(label, rows, steps, half, steps[-1] + half, group_starts=starts)


def _with_stops(time: Timeline, result: xr.Dataset) -> Timeline:
    """End each step short of the next, so that a repeated note shows."""
    if "step_input" in result:
        return time
    following = np.append(time.steps, time.end)[np.searchsorted(time.steps, time.steps, "right")]
    lengths = np.fmin(0.85 * (following - time.steps), _durations_s(result, time))
    return replace(time, stops=time.steps + lengths)


def _durations_s(result: xr.Dataset, time: Timeline) -> Floats:
    """Give each step's duration, or NaN where that is not known or the axis counts steps."""
    if time.label == IN_SECONDS and "step_duration_s" in result.coords:
        return np.asarray(result.step_duration_s.values[time.rows])
    return np.full(len(time.rows), np.nan)


def _edges(panel: Panel, time: Timeline) -> Floats:
    return time.edges(np.asarray(panel.starts)) if panel.edges_s is None else panel.edges_s


def _feature(feature: xr.Dataset, panel: Panel | None, time: Timeline) -> Chart:
    """Show what was heard and predicted, over the listener's whole prediction if it offers one."""
    name, settings = str(feature.feature.item()), settings_of(feature)
    heard = feature.input.values if panel is None or panel.heard is None else panel.heard
    heard, predicted = heard[time.rows], feature.predicted.values[time.rows]
    is_hz = in_semitones(name, settings.get("scale", "linear"))
    if panel is not None and panel.is_roll:
        traces = [
            Trace("predicted", predicted, INK, "unmarked"),
            Trace("heard", heard, VERMILION, "bars"),
        ]
    else:
        traces = [
            Trace("predicted", predicted, VERMILION, "guide"),
            Trace("heard", heard, INK, "dots"),
        ]
    labels = settings.get("categories", {}).get(name, [])
    chart = Chart(
        label=f"{with_unit(name)} {panel.label if panel else ''}".strip(),
        traces=traces[bool(np.isnan(predicted).all()) :],
        scale="log" if is_hz or (panel is not None and panel.scale == "log") else "linear",
        ticks=list(enumerate(labels)) if len(labels) <= _MOST_LABELS else (),
        height=_TALL,
    )
    if panel is None:
        low, high = np.fmin.reduce(heard), np.fmax.reduce(heard)
        if high - low < 1e-6 * abs(high):  # a steady value, whose rounding should not fill the axis
            return replace(chart, limits=(low - abs(low) / 10, high + abs(high) / 10))
        return chart
    bins = semitones_to_hz(panel.edges) if is_hz else panel.edges
    # Each column is shaded on its own scale, or one sharp prediction would bleach the rest.
    shades = panel.shades / np.maximum(panel.shades.max(axis=1, keepdims=True), 1e-300)
    label, norm = panel.bar_label or "Predictive density", PowerNorm(0.6, 0, 1.5)
    shading = Shading(label, shades, _edges(panel, time), bins, "Blues", norm, relative=True)
    return replace(chart, shading=shading, limits=(bins[0], bins[-1]))


def _bands(result: xr.Dataset, bands: list[str], time: Timeline) -> list[Chart]:
    """Show the bands' levels and surprisals. A column has the highest of its rows."""
    starts = column_starts(result, len(time.steps), _BAND_COLUMNS)
    centres_hz = settings_of(result)["band_centres_hz"]
    bins = np.arange(-0.5, len(bands), dtype=np.float64)
    ticks = [(n, f"{centres_hz[n]:g}") for n in range(0, len(bands), -(-len(bands) // 8))]
    parts = [("input", "Level (dB)", "Greys"), ("surprisal", "Surprisal (bits)", "OrRd")]
    charts, limits = [], (bins[0], bins[-1])
    for name, label, colours in parts:
        by_band = (result[name].sel(feature=band).values[time.rows] for band in bands)
        shades = np.transpose([np.fmax.reduceat(values, starts) for values in by_band])
        norm = Normalize(np.nanmin(shades), np.nanmax(shades))
        shading = Shading(label, shades, time.edges(starts), bins, colours, norm)
        charts.append(
            Chart(label="Band (Hz)", shading=shading, limits=limits, ticks=ticks, height=_TALL)
        )
    return charts


def _state(panel: Panel, time: Timeline) -> Chart:
    bins, edges = panel.edges, _edges(panel, time)
    ticks = list(zip((bins[1:] + bins[:-1]) / 2, panel.ticks, strict=False))
    if panel.scale == "counts" and not ticks:
        counts = [0, 3, *(m * 10**k for k in range(1, 8) for m in (1, 3))]
        ticks = [(count, str(count)) for count in counts if count < bins[-1]]
    return Chart(
        label=panel.label,
        shading=Shading.of_probabilities(panel.bar_label, panel.shades, edges, bins, "BuPu"),
        scale=panel.scale,
        limits=(bins[0], bins[-1]),
        ticks=ticks,
    )


def _surprisal(result: xr.Dataset, time: Timeline) -> Chart:
    features, traces = result.feature.values.tolist(), []
    if 1 < len(features) <= len(COLOURS):
        by_feature = zip(features, result.surprisal.values[time.rows].T, COLOURS, strict=False)
        traces = [Trace(*each, "line") for each in by_feature]
    joint = result.joint_surprisal.values[time.rows]
    traces.append(Trace("joint" if len(features) > 1 else "", joint, INK, "line"))
    rows = changepoint_rows(result) if "changepoint" in result else []
    changes = time.steps[np.argsort(time.rows)[rows]].tolist() if rows else []
    return Chart(label="Surprisal (bits)", traces=traces, changes=changes)
