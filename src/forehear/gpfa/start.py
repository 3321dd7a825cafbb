"""First guesses at the loadings and time scales, from how the neurons' counts covary.

A slow latent stands out in wide bins, and a fast one only in narrow bins. So each in turn is the
direction and width with most information per second, among the directions that are left.
"""

import numpy as np
from scipy import linalg, sparse

from forehear.core.arrays import Floats

from .basis import FINEST_S
from .spikes import Spikes

_FAINTEST = 0.05


def first_guess(spikes: Spikes, latents: int) -> tuple[Floats, Floats]:
    """Guess the loadings, and each latent's time scale in seconds."""
    rates_hz = spikes.mean_rates_hz()
    widest_s = np.median(spikes.durations_s) / 2
    narrowest_s = min(max(2 * FINEST_S, 1 / rates_hz.sum()), widest_s)
    widths_s = widest_s / 2 ** np.arange(1 + int(np.log2(widest_s / narrowest_s)))
    shared, floors = zip(*(_shared(spikes, rates_hz, width_s) for width_s in widths_s), strict=True)
    left, loadings, scales_s = np.eye(len(rates_hz)), [], []
    for _ in range(latents):
        top = [len(left.T) - 1] * 2
        eigenpairs = [linalg.eigh(left.T @ each @ left, subset_by_index=top) for each in shared]
        excess = (np.array([values[0] for values, _ in eigenpairs]) - floors).clip(0)
        best = np.argmax((excess - np.log1p(excess)) / widths_s)  # the widest, if there is none
        direction = left @ eigenpairs[best][1][:, 0]
        # Log-normal rates with a variance of v in the log have one of exp(v) - 1 about their mean.
        relative = direction * np.sqrt(max(excess[best], _FAINTEST) / (rates_hz * widths_s[best]))
        loadings.append(np.sign(relative) * np.sqrt(np.log1p(relative**2)).clip(max=1))
        scales_s.append(widths_s[best])
        left = left @ linalg.null_space(eigenpairs[best][1].T)
    return np.transpose(loadings), np.array(scales_s)


def _shared(spikes: Spikes, rates_hz: Floats, width_s: float) -> tuple[Floats, float]:
    """Give the covariance between neurons in units of Poisson noise, and its noise floor."""
    whole, place = (spikes.durations_s / width_s + 1e-9).astype(int), spikes.time_s // width_s
    inside, bins = place < whole[spikes.trial], whole.sum()
    row = ((whole.cumsum() - whole)[spikes.trial] + place.astype(int))[inside]
    sizes = 1 / np.sqrt(rates_hz * width_s)[spikes.neuron[inside]]
    counts = sparse.csr_array((sizes, (row, spikes.neuron[inside])), (bins, len(rates_hz)))
    means: Floats = counts.mean(axis=0)
    covariance = (counts.T @ counts).toarray() / bins - np.outer(means, means)
    np.fill_diagonal(covariance, 0)  # a neuron's own bursts and pauses are not shared
    return covariance, 2 * np.sqrt(len(rates_hz) / bins)
