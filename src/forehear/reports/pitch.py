"""Pitch tracks and pitch evidence, as tables and figures."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from forehear.core.results import settings_of
from forehear.pitch.listener import likeliest
from forehear.pitch.tracker import HOP_S

from .charts import IN_SECONDS, Chart, Shading, Stack, Timeline, Trace
from .figure import drawn
from .style import GREY, INK, VERMILION, plain_log_ticks, styled


def plot_track(track: xr.Dataset) -> Figure:
    return drawn([track_charts(track)])


def track_charts(track: xr.Dataset) -> Stack:
    """Show the best guess at each voiced frame, over the posterior if the track has it."""
    settings, time_s, shading = settings_of(track), track.time_s.values, None
    timeline = Timeline(IN_SECONDS, np.arange(len(time_s)), time_s, 0, time_s[-1] + HOP_S)
    if "posterior" in track:
        starts_s = track.get("posterior_s", track.time_s).values - HOP_S / 2
        hz = track.candidate_hz.values
        half_bin = np.sqrt(hz[1] / hz[0])
        edges = np.append(starts_s, timeline.end), np.append(hz / half_bin, hz[-1] * half_bin)
        label = "Probability of this pitch"
        shading = Shading.of_probabilities(label, track.posterior.values, *edges, "Blues")
    voiced = track[["f0_hz", "f0_low_hz", "f0_high_hz"]].where(track.voicing > 0.5)
    fundamental = Chart(
        label="Fundamental (Hz)",
        traces=[
            Trace("best guess", voiced.f0_hz.values, VERMILION, "dots"),
            Trace("95% from", voiced.f0_low_hz.values, GREY, "unmarked"),
            Trace("to", voiced.f0_high_hz.values, GREY, "unmarked"),
        ],
        shading=shading,
        scale="log",
        limits=(settings["fmin"], settings["fmax"]),
        height=2.3,
    )
    voicing = Trace("", track.voicing.values, GREY, "area")
    ticks = [(p, f"{p:g}") for p in (0, 0.5, 1)]
    charts = [
        fundamental,
        Chart(label="Voicing", traces=[voicing], limits=(0, 1), ticks=ticks, height=0.6),
    ]
    return Stack(settings.get("source", ""), timeline, charts)


def plot_evidence(result: xr.Dataset) -> Figure:
    settings, best = settings_of(result), result.log_evidence.max()
    with styled():
        figure = Figure(figsize=(8, 3.6), layout="constrained")
        ax = figure.subplots()
        ax.plot(result.f0_hz, result.log_evidence - best, color=INK, lw=1)
        for hz, nats in likeliest(result, 3)[["f0_hz", "nats_below_best"]].to_numpy():
            ax.plot(hz, -nats, "o", color=VERMILION, ms=4)
            ax.annotate(f"{hz:.1f}", (hz, -nats), (0, 5), textcoords="offset points", ha="center")
        title = f"{settings.get('source', 'The sound')} at {settings['at_s']:g} s"
        ax.set(xscale="log", xlabel="Fundamental (Hz)", title=title, ymargin=0.1)
        ax.set_ylabel("Log evidence, less the best (nats)")
        plain_log_ticks(ax.xaxis)
    return figure


def track_table(track: xr.Dataset) -> pd.DataFrame:
    names = ["time_s", "f0_hz", "voicing", "f0_low_hz", "f0_high_hz"]
    return pd.DataFrame({name: track[name].values for name in names})


def evidence_table(result: xr.Dataset) -> pd.DataFrame:
    return result.to_dataframe().reset_index()


def evidence_summary(result: xr.Dataset) -> str:
    settings, decimals = settings_of(result), {"f0_hz": 1, "probability": 3, "nats_below_best": 1}
    table = likeliest(result).round(decimals).to_string(index=False)
    return f"{settings.get('source', 'sound')} at {settings['at_s']:g} s\n{table}"


def track_summary(result: xr.Dataset) -> str:
    name = settings_of(result).get("source", "sound")
    voiced_hz = result.f0_hz.values[result.voicing.values > 0.5]
    share = len(voiced_hz) / result.sizes["time"]
    text = f"{name}: {result.sizes['time']:,} frames, {share:.0%} voiced"
    if not len(voiced_hz):
        return text
    low, middle, high = np.quantile(voiced_hz, [0.05, 0.5, 0.95])
    return f"{text}; median {middle:.1f} Hz, and 90% within {low:.1f} to {high:.1f} Hz"
