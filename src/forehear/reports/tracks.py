"""Tracks and attributions over a sequence of chords."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from forehear.core.results import settings_of

from .style import COLOURS, GREY, INK, plain_log_ticks, styled


def plot_tracks(heard: xr.Dataset) -> Figure:
    """Draw the tracks that a listener formed from a sequence of chords.

    Parameters
    ----------
    heard
        A result of `ShepardListener.listen`.

    Returns
    -------
    matplotlib.figure.Figure
        Bars are the components, and dots are what was heard, in the colours of the tracks that
        share them. Lines are the tracks after each chord, with bands of one SD.

    Examples
    --------
    >>> from forehear.shepard import Scene, ShepardListener
    >>> heard = ShepardListener().listen(Scene([[200, 400], [230, 460]], [0, 0.25], 0.125))
    >>> plot_tracks(heard).axes[0].get_ylabel()
    'Frequency (Hz)'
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
        ax.set(yscale="log", xlabel="Time (s)", ylabel="Frequency (Hz)")
        ax.set_title(_last_shift(heard), color=INK)
        plain_log_ticks(ax.yaxis)
    return figure


def tracks_table(heard: xr.Dataset) -> pd.DataFrame:
    """Make a row for each component, with its chord's shift and its share in each track."""
    chord = heard.chord_of_component.values
    columns = {name: heard[name].values[chord] for name in ("onset_s", "duration_s", "shift")}
    columns |= {name: heard[name].values for name in ("frequency_hz", "heard_hz")}
    shares = {f"track_{n}_share": share for n, share in enumerate(heard.share.values.T, 1)}
    return pd.DataFrame({"chord": chord + 1, **columns, **shares})


def tracks_summary(heard: xr.Dataset) -> str:
    """Count what was heard, and say which way the last chord moved."""
    counts = ", ".join(f"{heard.sizes[name]} {name}s" for name in ("chord", "component", "track"))
    return f"{counts}\n{_last_shift(heard)}"


def listener_of(heard: xr.Dataset) -> dict[str, Any]:
    """Give the record of the listener, as a fit of the task "shepard" saves one."""
    return {"task": "shepard", "model": settings_of(heard)["listener"]}


def _last_shift(heard: xr.Dataset) -> str:
    shift = float(heard["shift"][-1])
    return f"The last shift is {'up' if shift > 0 else 'down'} ({shift:+.2f} octaves in all)"
