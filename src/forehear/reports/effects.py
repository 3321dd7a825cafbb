"""Regression ERPs as time courses, scalp maps and a page."""

from collections.abc import Mapping
from html import escape

import mne
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from forehear.eeg.channels import has_positions, kind_of
from forehear.eeg.effects import Effects

from .style import GREY, INK, ORANGE, styled

_MOST_NAMED = 6
_SIGNIFICANT = 0.05
_MOST_LISTED = 5


def plot_effects(effects: Effects, clusters: pd.DataFrame | None = None) -> Figure:
    """Each predictor's channels, with any ``clusters`` of p < 0.05 shaded, and a scalp map.

    The map is at the peak of the surest such cluster, or else where the effect is largest. Six
    channels or fewer are too few for one.
    """
    kind, count = kind_of(effects.info), len(effects.predictors)
    is_mapped = len(effects.info.ch_names) > _MOST_NAMED and has_positions(effects.info)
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
            unit = kind.unit if name == "intercept" else f"{kind.unit} per unit"
            ax.set(title=name, xlabel="Time from the event (s)", ylabel=unit, xmargin=0)
            peak = np.abs(beta).max(axis=0).argmax()
            if clusters is not None:
                sure = clusters[(clusters.predictor == name) & (clusters.p < _SIGNIFICANT)]
                for _, cluster in sure[::-1].iterrows():
                    ax.axvspan(cluster.start_s, cluster.end_s, color=ORANGE, alpha=0.2, lw=0)
                    peak = np.abs(effects.time_s - cluster.peak_s).argmin()
            scalp.set_axis_off()
            if is_mapped:
                image, _ = mne.viz.plot_topomap(beta[:, peak], effects.info, axes=scalp, show=False)
                figure.colorbar(image, ax=scalp, shrink=0.7, label=unit)
                scalp.set_title(f"At {1000 * effects.time_s[peak]:.0f} ms")
    return figure


def report_page(facts: Mapping[str, object], clusters: pd.DataFrame, image: str) -> str:
    items = "".join(f"<li>{name}: {escape(str(fact))}</li>\n" for name, fact in facts.items())
    surest = clusters.groupby("predictor", sort=False).head(_MOST_LISTED)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Regression ERPs</title>
<style>
body {{ font: 15px sans-serif; max-width: 60em; margin: 2em auto }}
td, th {{ padding: .3em }}
</style>
<h1>Regression ERPs</h1>
<ul>
{items}</ul>
<img src="{image}" width="100%" alt="Each predictor's effect over time, and on the scalp">
<h2>The surest clusters</h2>
<p>Each p allows for all channels and times of its predictor.
Those under {_SIGNIFICANT} are shaded.</p>
{surest.to_html(index=False, border=0, justify="left", float_format="{:.3f}".format)}
</html>
"""
