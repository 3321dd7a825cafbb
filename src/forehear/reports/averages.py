"""Plain ERPs by one or two factors: their waves, their means in windows, and a scalp map."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forehear.detection import interval_of_mean
from forehear.eeg.averages import MEAN, label
from forehear.eeg.channels import kind_of

from .scalp import draw_scalp, is_mapped
from .style import COLOURS, GREY, styled

_DASHES = ("-", "--", ":", "-.")


def plot_erps(regression: Any) -> Figure:
    """Draw what `regress_eeg` averaged with ``erp_by`` (Skerritt-Davis 2020, figure 3-5a)."""
    erp, windows, info = regression.erp, regression.erp_windows, regression.effects.info
    factors = list(erp.columns[: erp.columns.get_loc("channel")])
    unit, amplitude = kind_of(info).unit, f"amplitude_{kind_of(info).suffix}"
    colours = dict(zip(sorted(erp[factors[-1]].unique()), COLOURS * 4, strict=False))
    spans = list(windows.groupby(["start_s", "end_s"]))
    with styled():
        figure = Figure(figsize=(8.5, 6), layout="constrained")
        top, bottom = figure.subfigures(2, squeeze=False).flat
        ax, axes = top.subplots(), bottom.subplots(1, len(spans) + 1, squeeze=False)[0]
        firsts = sorted(erp[factors[0]].unique())
        for levels, wave in erp[erp.channel == MEAN].groupby(factors):
            dashes = _DASHES[firsts.index(levels[0]) % len(_DASHES) * (len(factors) - 1)]
            name = ", ".join(f"{f} {label(x)}" for f, x in zip(factors, levels, strict=True))
            ax.plot(wave.time_s, wave[amplitude], dashes, color=colours[levels[-1]], label=name)
        ax.axhline(0, color=GREY, lw=0.6)
        ax.set(
            xlabel="Time after the event (s)", ylabel=f"Mean of the channels ({unit})", xmargin=0
        )
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), ncols=1 + len(ax.lines) // 14)
        for panel, ((start_s, end_s), rows) in zip(axes, spans, strict=False):
            ax.axvspan(start_s, end_s, color=GREY, alpha=0.15, lw=0)
            _draw_means(panel, rows[rows.channel == MEAN], factors, amplitude, colours)
            panel.set(title=f"{1000 * start_s:g} to {1000 * end_s:g} ms", ylabel=f"Mean ({unit})")
        if not _draw_contrast(axes[-1], spans[-1][1], factors, amplitude, info):
            axes[-1].set_axis_off()
    return figure


def _draw_means(
    ax: Axes, rows: pd.DataFrame, factors: list[str], amplitude: str, colours: dict[Any, str]
) -> None:
    """Draw each cell's mean as a bar, with its 95% interval over people."""
    firsts, others = sorted(rows[factors[0]].unique()), list(colours) if factors[1:] else []
    width = 0.8 / max(len(others), 1)
    for levels, people in rows.groupby(factors)[amplitude]:
        place = others.index(levels[1]) if others else 0
        x = firsts.index(levels[0]) + width * (place + 0.5) - 0.4
        ax.bar(x, people.mean(), 0.9 * width, color=colours[levels[-1]])
        if len(people) > 1:
            ax.vlines(x, *interval_of_mean(people), color="k", lw=1)
    ax.axhline(0, color=GREY, lw=0.6)
    ax.set_xticks(range(len(firsts)), map(label, firsts))
    ax.set_xlabel(factors[0])


def _draw_contrast(
    ax: Axes, rows: pd.DataFrame, factors: list[str], amplitude: str, info: Any
) -> bool:
    """Map the last factor's last level less its first, at the last level of any other factor."""
    title = f"{1000 * rows.start_s.iloc[0]:g} to {1000 * rows.end_s.iloc[0]:g} ms"
    if len(factors) > 1:
        rows = rows[rows[factors[0]] == (level := rows[factors[0]].max())]
        title += f", at {factors[0]} {label(level)}"
    means = rows.pivot_table(amplitude, "channel", factors[-1]).reindex(info.ch_names)
    contrast = (means.iloc[:, -1] - means.iloc[:, 0]).to_numpy()
    if not is_mapped(info) or means.shape[1] < 2 or np.isnan(contrast).any():
        return False
    what = f"{factors[-1]} {label(means.columns[-1])} less {label(means.columns[0])}"
    draw_scalp(ax, contrast, info, f"{what} ({kind_of(info).unit})")
    ax.set_title(title)
    return True
