"""What GPFA infers: latents and rates over time."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forehear.core.errors import check_choice
from forehear.core.results import settings_of
from forehear.gpfa import Spikes

from .style import BLUE, GREY, INK, styled

VERDICT = "shares_activity"  # its name in model.json
_MOST_LATENTS, _MOST_TRIALS, _RATES = 6, 30, 3


def plot_latents(result: xr.Dataset, spikes: Spikes | None = None, *, trial: Any = None) -> Figure:
    """Draw the strongest latents of one trial, beside its spikes and the rates that vary most.

    Parameters
    ----------
    result
        What `GPFA.infer` gives.
    spikes
        The spike trains that it was inferred from. Without them, only the rates are drawn.
    trial
        The label of the trial to show. By default, it is the first.

    Returns
    -------
    matplotlib.figure.Figure
        The trial's latents and rates have 95% bands. Behind the latents are those of other trials.

    Examples
    --------
    >>> from forehear import GPFA
    >>> from forehear.gp.kernels import ExponentiatedQuadratic
    >>> model = GPFA([[1], [-1]], [3, 3], [ExponentiatedQuadratic(0.2)])
    >>> spikes, _ = model.simulate([1, 1], rng=0)
    >>> plot_latents(model.infer(spikes), spikes).axes[0].get_xlabel()
    'Time (s)'
    """
    trial_of_step = result.trial.values.astype(str)
    labels = list(dict.fromkeys(trial_of_step.tolist()))
    label = check_choice("trial", labels[0] if trial is None else str(trial), labels)
    one, *behind = (result.isel(step=trial_of_step == n) for n in [label, *labels[:_MOST_TRIALS]])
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
        latents[0].set_title(f"Trial {label}, with others in grey")
        panels = right.subplots(bool(spikes) + len(varied), sharex=True, squeeze=False)[:, 0]
        rates = panels[-len(varied) :]
        panels[0].set_title("The rates that vary most")
        for n, ax in zip(varied, rates, strict=True):
            _banded(ax, one, n, "rate_hz", "rate_low_hz", "rate_high_hz")
            ax.set(ylabel=f"Neuron {result.neuron.values[n]}\n(spikes/s)")
        for ax in (latents[-1], rates[-1]):
            ax.set(xlabel="Time (s)", xmargin=0)
        if spikes:
            shown = list(map(str, spikes.trials)).index(label)
            fired = spikes.among(result.neuron.values.tolist()).of_trials([shown])
            times_s = fired.start_s + fired.time_s
            panels[0].plot(times_s, fired.neuron + 1, "|", color=INK, ms=2, mew=0.6)
            panels[0].set(
                title="Its spikes, and the rates that vary most", ylabel="Neurons, in order"
            )
            panels[0].locator_params(axis="y", integer=True)
            for n, ax in zip(varied, rates, strict=True):
                ax.plot(at_s := times_s[fired.neuron == n], 0 * at_s, "|", color=INK)
            for ax in (latents[-1], rates[-1]):
                ax.set_xlim(fired.start_s, fired.start_s + fired.durations_s[0])
    return figure


def plot_analysis(analysis: Any) -> Figure:
    """Draw the latents of `fit_gpfa`, with a warning if they may be only noise."""
    figure = plot_latents(analysis.result, analysis.spikes)
    if not analysis.shares_activity:
        figure.suptitle("No shared activity was found, so these latents may be only noise")
    return figure


def files(analysis: Any, files: dict[str, Any]) -> dict[str, Any]:
    """Add the latents, the rates, the model and the figure to the ``files`` of `fit_gpfa`."""
    return files | {
        "latents.csv": latents_table(analysis.result),
        "rates.csv": _wide(analysis.result.rate_hz, "neuron", "_hz"),
        "model.json": model_with_verdict(analysis),
        "latents.png": partial(plot_analysis, analysis),
    }


def latents_table(result: xr.Dataset) -> pd.DataFrame:
    """Make a row for each trial and time, with a column for each latent."""
    return _wide(result.latent, "latent")


def latents_summary(result: xr.Dataset) -> str:
    """Count the latents, neurons and trials, and give the time scales."""
    counts = f"{result.sizes['neuron']} neurons in {len(set(result.trial.values))} trials"
    return f"{result.sizes['dimension']} latent(s) of {counts}\n{time_scales(result)}"


def time_scales(result: xr.Dataset) -> str:
    """Say in a sentence how fast the latents change."""
    scales = (f"{1000 * s:.0f}" for s in sorted(result.time_scale_s.values))
    return f"The latents mix processes with time scales of {', '.join(scales)} ms."


def model_of(result: xr.Dataset) -> dict[str, Any]:
    """Give the record of the model that inferred these latents."""
    return {"model": settings_of(result)["model"]}


def model_with_verdict(analysis: Any) -> dict[str, Any]:
    """Give the record of a fitted model, which says whether the neurons shared any activity."""
    return model_of(analysis.result) | {VERDICT: analysis.shares_activity}


def _wide(values: xr.DataArray, prefix: str, suffix: str = "") -> pd.DataFrame:
    names = [f"{prefix}_{label}{suffix}" for label in values[values.dims[1]].values]
    where = pd.DataFrame({"trial": values.trial.values, "time_s": values.time_s.values})
    return where.join(pd.DataFrame(values.values.astype(np.float32), columns=names))


def _banded(ax: Axes, trial: xr.Dataset, column: int, *names: str) -> None:
    mean, low, high = (trial[name].values[:, column] for name in names)
    ax.fill_between(trial.time_s, low, high, color=BLUE, alpha=0.25, lw=0, zorder=2)
    ax.plot(trial.time_s, mean, color=BLUE, lw=1.3, zorder=3)
