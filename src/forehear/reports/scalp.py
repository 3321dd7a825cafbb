"""Maps of a value at each channel, on the scalp."""

import mne
import numpy as np
from matplotlib.axes import Axes

from forehear.core.arrays import Floats
from forehear.eeg.channels import has_positions, kind_of

MOST_NAMED = 6  # channels, which are then too few for a map


def is_mapped(info: mne.Info) -> bool:
    places = {tuple(channel["loc"][:3]) for channel in info["chs"]}
    are_apart = len(places) == info["nchan"] or kind_of(info).name == "grad"  # which come in pairs
    return info["nchan"] > MOST_NAMED and has_positions(info) and are_apart


def draw_scalp(ax: Axes, values: Floats, info: mne.Info, label: str) -> None:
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
