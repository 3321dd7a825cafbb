"""Regression ERPs and response functions as time courses and scalp maps."""

from functools import partial
from typing import Any

import mne
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forehear.core.results import result_attributes, settings_of
from forehear.eeg.channels import kind_of
from forehear.eeg.effects import Effects

from .averages import plot_erps
from .scalp import MOST_NAMED, draw_scalp, is_mapped
from .style import GREY, INK, ORANGE, styled

_SIGNIFICANT = 0.05
_MOST_TICKS = 24


def plot_effects(effects: Effects, clusters: pd.DataFrame | None = None) -> Figure:
    """Draw each predictor's effect over time at every channel, and its map on the scalp.

    Parameters
    ----------
    effects
        Regression ERPs or response functions, of one person or a group.
    clusters
        From `Effects.clusters`. Those of p < 0.05 are shaded.

    Returns
    -------
    matplotlib.figure.Figure
        The map is at the peak of the cluster with the lowest p, or else where the effect is
        largest. Six channels or fewer are too few for one.

    Examples
    --------
    >>> info = mne.create_info(["Cz"], 100, "eeg")
    >>> effects = Effects(np.ones((8, 1, 1, 2)), ["surprisal"], np.array([0, 0.01]), info, 80)
    >>> plot_effects(effects).axes[0].get_ylabel()
    'µV per unit'
    """
    kind, count = kind_of(effects.info), len(effects.predictors)
    has_map = is_mapped(effects.info)
    with styled():
        figure = Figure(figsize=(8.5, 2.4 * count), layout="constrained")
        rows = figure.subplots(count, 2, squeeze=False, width_ratios=[3, has_map or 0.01])
        for (ax, scalp), name in zip(rows, effects.predictors, strict=True):
            beta = kind.per_si * effects.evoked(name).data
            if len(beta) <= MOST_NAMED:
                ax.plot(effects.time_s, beta.T, lw=1.1, label=effects.info.ch_names)
                ax.legend(ncols=len(beta), loc="lower right", bbox_to_anchor=(1, 0.97))
            else:
                ax.plot(effects.time_s, beta.T, lw=0.5, color=INK, alpha=0.4)
            ax.axhline(0, color=GREY, lw=0.6)
            unit = kind.unit if name == "intercept" else f"{kind.unit} per {effects.per}"
            ax.set(
                title=name, xlabel="Time after the event or the sound (s)", ylabel=unit, xmargin=0
            )
            peak = np.abs(beta).max(axis=0).argmax()
            if clusters is not None:
                significant = clusters[(clusters.predictor == name) & (clusters.p < _SIGNIFICANT)]
                for _, cluster in significant[::-1].iterrows():
                    ax.axvspan(cluster.start_s, cluster.end_s, color=ORANGE, alpha=0.2, lw=0)
                    peak = np.abs(effects.time_s - cluster.peak_s).argmin()
            scalp.set_axis_off()
            if has_map:
                draw_scalp(scalp, beta[:, peak], effects.info, unit)
                scalp.set_title(f"At {1000 * effects.time_s[peak]:.0f} ms")
    return figure


def plot_gain(by_person: pd.DataFrame, by_channel: pd.DataFrame, info: mne.Info) -> Figure:
    """Draw, for each predictor, each person's gain and the gain at each channel."""
    predictors = by_person.predictor.unique()
    with styled():
        figure = Figure(figsize=(8.5, 2.6 * len(predictors)), layout="constrained")
        rows = figure.subplots(len(predictors), 2, squeeze=False, width_ratios=[2, 1])
        for (ax, scalp), name in zip(rows, predictors, strict=True):
            people, channels = (t[t.predictor == name] for t in (by_person, by_channel))
            _draw_gains(ax, people, people.person)
            ax.set(title=name, ylabel="Gain in held-out r")
            if is_mapped(info):
                gains = (channels.r_full - channels.r_controls).to_numpy()
                draw_scalp(scalp, gains, info, "Gain in held-out r")
            else:
                _draw_gains(scalp, channels, channels.channel)
    return figure


def plot_regression(regression: Any) -> Figure:
    """Draw the effects that `regress_eeg` estimated, with any significant clusters."""
    return plot_effects(
        regression.effects, regression.clusters if len(regression.clusters) else None
    )


def plot_trf(trf: Any) -> Figure:
    """Draw one person's response functions."""
    return plot_effects(trf.effects)


def plot_channel_gains(gain: Any) -> Figure:
    """Draw each predictor's gain at each channel. Filled dots have a p under 0.05."""
    tables = gain.to_frame(by_channel=True).groupby("predictor", sort=False)
    figure = Figure(figsize=(8.5, 2.6 * len(tables)), layout="constrained")
    for (ax,), (name, table) in zip(
        figure.subplots(len(tables), squeeze=False), tables, strict=True
    ):
        _draw_gains(ax, table, table.channel)
        ax.set(title=name, ylabel="Gain in held-out r")
    return figure


def files(regression: Any, files: dict[str, Any]) -> dict[str, Any]:
    """Add the effects and the figures to the ``files`` of `regress_eeg`."""
    effects, gain_by = regression.effects, regression.gain_by
    name = "trf" if gain_by else "rerp"
    if gain_by:
        files |= {f"gain_by_{by}.csv": table for by, table in gain_by.items()}
        files["gain.png"] = partial(plot_gain, gain_by["person"], gain_by["channel"], effects.info)
    else:
        files["clusters.csv"] = regression.clusters  # even if there are none
    if len(regression.erp):
        files["erp.png"] = partial(plot_erps, regression)
    return files | {
        f"{name}.csv": effects.to_frame(),
        f"{name}.png": partial(plot_regression, regression),
        "rejected.csv": effects.rejections,
    }


def as_dataset(effects: Effects) -> xr.Dataset:
    """Put all of the effects in a dataset, from which `from_dataset` rebuilds them."""
    coords = {"predictor": list(effects.predictors), "channel": effects.info.ch_names}
    variables = {"estimates": (("unit", *coords, "time_s"), effects.estimates)}
    variables |= {} if effects.t is None else {"t": ((*coords, "time_s"), effects.t)}
    settings = {"events": effects.events, "per": effects.per, "info": effects.info.to_json_dict()}
    settings["rejections"] = effects.rejections.to_dict("list")
    attributes = result_attributes("effects", settings)
    return xr.Dataset(variables, coords | {"time_s": effects.time_s}, attributes)


def from_dataset(stored: xr.Dataset) -> Effects:
    """Rebuild the effects that `as_dataset` stored."""
    fields = settings_of(stored)
    fields |= {
        "info": mne.Info.from_json_dict(fields["info"]),
        "t": stored.t.values if "t" in stored else None,
    }
    fields["rejections"] = pd.DataFrame(fields["rejections"])
    return Effects(
        stored.estimates.values, stored.predictor.values.tolist(), stored.time_s.values, **fields
    )


def _draw_gains(ax: Axes, table: pd.DataFrame, labels: "pd.Series[str]") -> None:
    faces = np.where(table.p < _SIGNIFICANT, INK, "#FFFFFF")
    ax.axhline(0, color=GREY, lw=0.6)
    ax.scatter(range(len(table)), table.r_full - table.r_controls, c=faces, edgecolors=INK, s=22)
    shown = range(0, len(table), -(-len(table) // _MOST_TICKS))
    ax.set_xticks(shown, [labels.iloc[n][-12:] for n in shown], rotation=45, ha="right")
