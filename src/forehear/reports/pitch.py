"""Pitch tracks and pitch evidence, as tables and figures."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from forehear.core.results import settings_of
from forehear.pitch.listener import likeliest

from .style import GREY, INK, VERMILION, plain_log_ticks, styled

_MOST_POINTS = 20_000
_FAINTEST = 1e-4


def plot_track(track: xr.Dataset) -> Figure:
    """Draw the best guess at each voiced frame, over the posterior if the track has it."""
    shown = track.isel(time=slice(None, None, 1 + track.sizes["time"] // _MOST_POINTS))
    settings = settings_of(track)
    with styled():
        figure = Figure(figsize=(10, 5), layout="constrained")
        top, bottom = figure.subplots(2, sharex=True, height_ratios=[4, 1])
        if "posterior" in track:
            moments = track.posterior.coords.get("time_s", track.get("posterior_s"))
            mesh = top.pcolormesh(
                moments,
                track.candidate_hz,
                np.maximum(track.posterior.values.T, _FAINTEST),
                cmap="Blues",
                norm=LogNorm(_FAINTEST, 1),
                rasterized=True,
            )
            figure.colorbar(
                mesh, ax=top, label="Probability of this pitch", format="{x:g}", pad=0.01
            )
        top.plot(shown.time_s, shown.f0_hz.where(shown.voicing > 0.5), ".", ms=1.5, color=VERMILION)
        top.set(title=settings.get("source", ""), yscale="log", ylabel="Fundamental (Hz)")
        top.set_ylim(settings["fmin"], settings["fmax"])
        plain_log_ticks(top.yaxis)
        bottom.fill_between(shown.time_s, shown.voicing, color=GREY, lw=0)
        bottom.set(xlabel="Time (s)", ylabel="Voicing", ylim=(0, 1), xmargin=0)
    return figure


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
