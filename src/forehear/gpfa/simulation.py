"""Spikes drawn from the model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_number

from .basis import Kernel, between, time_scale_s
from .spikes import Spikes, divided

_STEPS_PER_SCALE = 20
_MOST_RATES, _MOST_SPIKES = 50_000_000, 50_000_000
_MOST_SCALES = 20_000  # in one trial, whose path is drawn around a far longer circle


def draw(
    loadings: Floats,
    offsets: Floats,
    kernels: Sequence[Kernel],
    neurons: Sequence[Any],
    durations_s: ArrayLike,
    rng: np.random.Generator,
) -> tuple[Spikes, xr.DataArray]:
    """Draw spikes and latents, holding the latents for a twentieth of the shortest time scale."""
    lengths_s = np.array([check_number("a duration", s, 1e-3) for s in np.ravel(durations_s)])
    step_s = min(map(time_scale_s, kernels)) / _STEPS_PER_SCALE
    if not 0 < lengths_s.sum() / step_s * len(neurons) <= _MOST_RATES:
        raise InputError(f"simulate from one trial to {_MOST_RATES * step_s / len(neurons):.0f} s")
    if lengths_s.max() > (longest_s := _MOST_SCALES * _STEPS_PER_SCALE * step_s):
        raise InputError(f"a simulated trial may last {longest_s:.0f} s; use several shorter ones")
    trial, from_s, to_s = divided(lengths_s, step_s)
    each_s = np.split((from_s + to_s) / 2, np.flatnonzero(np.diff(trial)) + 1)
    x = np.hstack([[_path(kernel, times_s, rng) for kernel in kernels] for times_s in each_s]).T
    expected = np.exp(x @ loadings.T + offsets) * (to_s - from_s)[:, None]
    if expected.sum() > _MOST_SPIKES:
        raise InputError(f"that is over {_MOST_SPIKES:,} spikes; the offsets are logs of rates")
    counts = rng.poisson(expected)
    step, neuron = (index.repeat(counts[counts > 0]) for index in counts.nonzero())
    time_s = rng.uniform(from_s[step], to_s[step])
    order = np.lexsort((time_s, trial[step]))
    labels = pd.RangeIndex(1, len(lengths_s) + 1), pd.Index(neurons)
    spikes = Spikes(trial[step][order], neuron[order], time_s[order], lengths_s, *labels)
    where = {"trial": ("step", trial + 1), "time_s": ("step", (from_s + to_s) / 2)}
    return spikes, xr.DataArray(x, where, ("step", "kernel"), "process")


def _path(kernel: Kernel, times_s: Floats, rng: np.random.Generator) -> Floats:
    """Draw one latent's path, by circulant embedding.

    A periodic covariance would not meet itself around the circle, so it is tapered, which changes
    it by under 0.5% within the trial.
    """
    scale_s = time_scale_s(kernel)
    lags_s = np.arange(0, 50 * max(times_s[-1], scale_s), scale_s / _STEPS_PER_SCALE)
    taper = np.exp(-10 * (lags_s / lags_s[-1]) ** 2)
    spectrum = np.fft.hfft(taper * between(kernel, lags_s, np.zeros(1))[:, 0]).clip(0)
    noise = rng.standard_normal(len(spectrum)) + 1j * rng.standard_normal(len(spectrum))
    path = np.fft.fft(np.sqrt(spectrum / len(spectrum)) * noise).real[: len(lags_s)]
    return np.asarray(np.interp(times_s, lags_s, path))
