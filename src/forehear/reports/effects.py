"""Regression ERPs and response functions as time courses, scalp maps and a page."""

from collections.abc import Callable, Mapping
from functools import partial
from html import escape

import mne
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forehear.core.arrays import Floats
from forehear.eeg.channels import has_positions, kind_of
from forehear.eeg.effects import Effects

from .style import GREY, INK, ORANGE, styled

_MOST_NAMED = 6
_SIGNIFICANT = 0.05
_MOST_LISTED = 5
_MOST_TICKS = 24

Files = dict[str, str | pd.DataFrame | Callable[[], Figure]]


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
        The map is at the peak of the surest cluster, or else where the effect is largest. Six
        channels or fewer are too few for one.

    Examples
    --------
    >>> found = forehear.regress_eeg("run.fif", "events.csv")  # doctest: +SKIP
    >>> plot_effects(found.effects, found.clusters).savefig("effects.png")  # doctest: +SKIP
    """
    kind, count = kind_of(effects.info), len(effects.predictors)
    is_mapped = _is_mapped(effects.info)
    with styled():
        figure = Figure(figsize=(8.5, 2.4 * count), layout="constrained")
        rows = figure.subplots(count, 2, squeeze=False, width_ratios=[3, is_mapped or 0.01])
        for (ax, scalp), name in zip(rows, effects.predictors, strict=True):
            beta = kind.per_si * effects.evoked(name).data
            if len(beta) <= _MOST_NAMED:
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
                sure = clusters[(clusters.predictor == name) & (clusters.p < _SIGNIFICANT)]
                for _, cluster in sure[::-1].iterrows():
                    ax.axvspan(cluster.start_s, cluster.end_s, color=ORANGE, alpha=0.2, lw=0)
                    peak = np.abs(effects.time_s - cluster.peak_s).argmin()
            scalp.set_axis_off()
            if is_mapped:
                _draw_scalp(scalp, beta[:, peak], effects.info, unit)
                scalp.set_title(f"At {1000 * effects.time_s[peak]:.0f} ms")
    return figure


def plot_gain(by_person: pd.DataFrame, by_channel: pd.DataFrame, info: mne.Info) -> Figure:
    """For each predictor, each person's gain, and the gain at each channel."""
    predictors = by_person.predictor.unique()
    with styled():
        figure = Figure(figsize=(8.5, 2.6 * len(predictors)), layout="constrained")
        rows = figure.subplots(len(predictors), 2, squeeze=False, width_ratios=[2, 1])
        for (ax, scalp), name in zip(rows, predictors, strict=True):
            people, channels = (t[t.predictor == name] for t in (by_person, by_channel))
            _draw_gains(ax, people, people.person)
            ax.set(title=name, ylabel="Gain in held-out r")
            if _is_mapped(info):
                gains = (channels.r_full - channels.r_controls).to_numpy()
                _draw_scalp(scalp, gains, info, "Gain in held-out r")
            else:
                _draw_gains(scalp, channels, channels.channel)
    return figure


def erp_files(facts: Mapping[str, object], effects: Effects, clusters: pd.DataFrame) -> Files:
    """The contents of a folder of regression ERPs, by name."""
    surest = clusters.groupby("predictor", sort=False).head(_MOST_LISTED)
    body = f"""<h2>The surest clusters</h2>
<p>Each p allows for all channels and times of its predictor.
Those under {_SIGNIFICANT} are shaded in the figure.</p>
{_html(surest)}
<img src="rerp.png" width="100%" alt="Each predictor's effect over time, and on the scalp">"""
    return {
        "rerp.csv": effects.to_frame(),
        "rerp.png": partial(plot_effects, effects, clusters),
        "clusters.csv": clusters,
        "rejected.csv": effects.rejections,
        "report.html": _page("Regression ERPs", facts, body, effects.rejections),
    }


def trf_files(
    facts: Mapping[str, object],
    effects: Effects,
    gain: pd.DataFrame,
    gain_by: Mapping[str, pd.DataFrame],
) -> Files:
    """The contents of a folder of temporal response functions, by name."""
    body = f"""<h2>The gain in prediction</h2>
<p>Each r is the correlation of held-out data with its prediction, from the controls alone or from
the controls and the predictor. The p is that of a gain over all channels. In the figure, filled
dots have a p under {_SIGNIFICANT} of their own.</p>
{_html(gain)}
<img src="gain.png" width="100%" alt="The gain for each person, and at each channel">
<h2>The response functions</h2>
<p>Correlated regressors share a response, so a function that is not flat
is no evidence by itself.</p>
<img src="trf.png" width="100%" alt="Each response function, and its map on the scalp">"""
    return {
        "gain.csv": gain,
        **{f"gain_by_{name}.csv": table for name, table in gain_by.items()},
        "gain.png": partial(plot_gain, gain_by["person"], gain_by["channel"], effects.info),
        "trf.csv": effects.to_frame(),
        "trf.png": partial(plot_effects, effects),
        "rejected.csv": effects.rejections,
        "report.html": _page("Temporal response functions", facts, body, effects.rejections),
    }


def _is_mapped(info: mne.Info) -> bool:
    places = {tuple(channel["loc"][:3]) for channel in info["chs"]}
    are_apart = len(places) == info["nchan"] or kind_of(info).name == "grad"  # which come in pairs
    return info["nchan"] > _MOST_NAMED and has_positions(info) and are_apart


def _draw_scalp(ax: Axes, values: Floats, info: mne.Info, label: str) -> None:
    if kind_of(info).name == "grad":  # MNE maps the RMS of each pair, and so needs both
        info = mne.pick_info(info, picks := _paired(info))
        values = values[picks]
    reach = np.abs(values).max() or 1.0
    image, _ = mne.viz.plot_topomap(
        values, info, axes=ax, show=False, cmap="RdBu_r", vlim=(-reach, reach)
    )
    ax.figure.colorbar(image, ax=ax, shrink=0.7, label=label)


def _paired(info: mne.Info) -> list[int]:
    sites = [name[:-1] for name in info.ch_names]
    return [n for n, site in enumerate(sites) if sites.count(site) == 2] or [*range(len(sites))]


def _draw_gains(ax: Axes, table: pd.DataFrame, labels: "pd.Series[str]") -> None:
    faces = np.where(table.p < _SIGNIFICANT, INK, "#FFFFFF")
    ax.axhline(0, color=GREY, lw=0.6)
    ax.scatter(range(len(table)), table.r_full - table.r_controls, c=faces, edgecolors=INK, s=22)
    shown = range(0, len(table), -(-len(table) // _MOST_TICKS))
    ax.set_xticks(shown, [labels.iloc[n][-12:] for n in shown], rotation=45, ha="right")


def _html(table: pd.DataFrame) -> str:
    return table.to_html(index=False, border=0, justify="left", float_format="{:.4g}".format)


def _page(title: str, facts: Mapping[str, object], body: str, rejections: pd.DataFrame) -> str:
    items = "".join(f"<li>{name}: {escape(str(fact))}</li>\n" for name, fact in facts.items())
    worst = rejections.groupby("recording", sort=False).head(_MOST_LISTED)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>{title}</title>
<style>
body {{ font: 15px sans-serif; max-width: 60em; margin: 2em auto }}
td, th {{ padding: .3em }}
</style>
<h1>{title}</h1>
<ul>
{items}</ul>
{body}
<h2>What was rejected</h2>
{_html(worst) if len(worst) else "<p>Nothing was.</p>"}
</html>
"""
