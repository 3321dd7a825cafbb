"""What GPFA infers: latents and rates over time."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forehear.core.errors import check_choice
from forehear.gpfa import Spikes

from .style import BLUE, GREY, INK, styled

_MOST_LATENTS, _MOST_TRIALS, _RATES = 6, 30, 3


def plot_latents(result: xr.Dataset, spikes: Spikes, *, trial: Any = None) -> Figure:
    """The strongest latents, and the spikes and rates of one ``trial``, by default the first.

    Behind that trial's latents, with their 95% bands, are those of some others.
    """
    labels = list(map(str, spikes.trials))
    shown = labels.index(check_choice("trial", labels[0] if trial is None else str(trial), labels))
    own, others = (
        spikes.among(result.neuron.values.tolist()).of_trials([shown]),
        labels[:_MOST_TRIALS],
    )
    one, *behind = (
        result.isel(step=result.trial.astype(str) == n) for n in [labels[shown], *others]
    )
    count = min(result.sizes["dimension"], _MOST_LATENTS)
    varied = np.argsort(-result.rate_hz.std("step").values)[:_RATES]
    with styled():
        figure = Figure(figsize=(9.5, 6.5), layout="constrained")
        left, right = figure.subfigures(1, 2, squeeze=False)[0]
        latents = left.subplots(count, sharex=True, sharey=True, squeeze=False)[:, 0]
        for k, ax in enumerate(latents):
            for other in behind:
                ax.plot(other.time_s, other.latent[:, k], color=GREY, lw=0.5, alpha=0.5)
            _banded(ax, one, k, "latent", "latent_low", "latent_high")
            ax.set(ylabel=f"Latent {k + 1}\n(log rate)")
        latents[0].set_title(f"Trial {labels[shown]}, with others in grey")
        raster, *rates = right.subplots(1 + len(varied), sharex=True)
        times_s = own.start_s + own.time_s
        raster.plot(times_s, own.neuron + 1, "|", color=INK, ms=2, mew=0.6)
        raster.set(title="Its spikes, and the rates that vary most", ylabel="Neurons, in order")
        raster.locator_params(axis="y", integer=True)
        for n, ax in zip(varied, rates, strict=True):
            _banded(ax, one, n, "rate_hz", "rate_low_hz", "rate_high_hz")
            ax.plot(times_s[own.neuron == n], np.zeros(np.sum(own.neuron == n)), "|", color=INK)
            ax.set(ylabel=f"Neuron {own.neurons[n]}\n(spikes/s)")
        for ax in (latents[-1], rates[-1]):
            ax.set(xlabel="Time (s)", xlim=own.start_s + np.array([0, own.durations_s[0]]))
    return figure


def _banded(ax: Axes, trial: xr.Dataset, column: int, *names: str) -> None:
    mean, low, high = (trial[name].values[:, column] for name in names)
    ax.fill_between(trial.time_s, low, high, color=BLUE, alpha=0.25, lw=0, zorder=2)
    ax.plot(trial.time_s, mean, color=BLUE, lw=1.3, zorder=3)
