"""Tracks and attributions over a sequence of chords."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from .style import COLOURS, GREY, INK, plain_log_ticks, styled


def plot_tracks(heard: xr.Dataset) -> Figure:
    """Draw a result of `ShepardListener.listen`.

    Bars are the components, and dots are what was heard, in the colours of the tracks that share
    them. Lines are the tracks after each chord, with bands of one SD.
    """
    chord, middles_s = (
        heard.chord_of_component.values,
        (heard.onset_s + heard.duration_s / 2).values,
    )
    starts_s = heard.onset_s.values[chord]
    with styled():
        figure = Figure(figsize=(8, 5.5), layout="constrained")
        ax = figure.subplots()
        ax.hlines(
            heard.frequency_hz,
            starts_s,
            starts_s + heard.duration_s.values[chord],
            color=GREY,
            lw=2,
        )
        for track in range(heard.sizes["track"]):
            hz, spread = heard.track_hz.values[:, track], np.exp2(heard.track_sd.values[:, track])
            colour, share = COLOURS[track % len(COLOURS)], heard.share.values[:, track]
            ax.plot(middles_s, hz, color=colour, lw=1)
            ax.fill_between(middles_s, hz / spread, hz * spread, color=colour, alpha=0.15, lw=0)
            ax.scatter(
                middles_s[chord],
                heard.heard_hz,
                s=30 * share,
                color=colour,
                alpha=0.8,
                lw=0,
                zorder=3,
            )
        shift = float(heard["shift"][-1])
        ax.set(yscale="log", xlabel="Time (s)", ylabel="Frequency (Hz)")
        ax.set_title(
            f"The last shift is {'up' if shift > 0 else 'down'} ({shift:+.2f} octaves in all)",
            color=INK,
        )
        plain_log_ticks(ax.yaxis)
    return figure
