"""First guesses at the loadings and time scales, from how the neurons' counts covary.

A slow latent stands out in wide bins, and a fast one only in narrow bins. So each in turn is the
direction and width with most information per second, among the directions that are left. If all
stand clear of the noise, as with many neurons, they are then unmixed by their time scales.
"""

from functools import partial

import numpy as np
from scipy import linalg, sparse

from forehear.core.arrays import Floats

from .basis import FINEST_S
from .spikes import Spikes

_FAINTEST = 0.05
_CLEAR = 3  # times the noise floor
_BLOCK, _MOST_DIRECTIONS = 8, 64


def first_guess(spikes: Spikes, latents: int) -> tuple[Floats, Floats]:
    """Guess the loadings, and each latent's time scale in seconds."""
    rates_hz = spikes.mean_rates_hz()
    widest_s = np.median(spikes.durations_s) / 2
    narrowest_s = min(max(2 * FINEST_S, 1 / rates_hz.sum()), widest_s)
    widths_s = widest_s / 2 ** np.arange(1 + int(np.log2(widest_s / narrowest_s)))
    spaces, shared, floors = zip(*(_shared(spikes, rates_hz, w) for w in widths_s), strict=True)
    taken, chosen, variances = np.zeros((1, len(rates_hz))), [], []
    for _ in range(latents):
        values, directions = zip(*map(partial(_strongest, taken), spaces, shared), strict=True)
        excess = (np.array(values) - floors).clip(0)
        best = np.argmax((excess - np.log1p(excess)) / widths_s)  # the widest, if there is none
        taken = np.vstack([taken, directions[best]])
        chosen.append(best)
        variances.append(max(excess[best], _FAINTEST) / widths_s[best])
    scales_s, patterns = widths_s[chosen], taken[1:].T * np.sqrt(variances)

    finest = max(chosen)
    along = [taken[1:] @ space for space in spaces[: finest + 1]]
    covariances = np.array([a @ each @ a.T for a, each in zip(along, shared, strict=False)])
    if np.linalg.eigvalsh(covariances[-1]).min() > _CLEAR * floors[finest]:
        mixing, scales_s = _unmixed(covariances, widths_s[: finest + 1])
        patterns = taken[1:].T @ mixing
    # Log-normal rates with a variance of v in the log have one of exp(v) - 1 about their mean.
    relative = patterns / np.sqrt(rates_hz[:, None])
    return np.sign(relative) * np.sqrt(np.log1p(relative**2)).clip(max=1), scales_s


def _unmixed(covariances: Floats, widths_s: Floats) -> tuple[Floats, Floats]:
    """Separate latents by how their covariances fade in wider bins. Give the mixing and scales.

    A latent keeps its variance per second until a bin is about four time scales wide. So its sum
    over widths that double, relative to the narrowest, counts the octaves up to there.
    """
    per_second = covariances / widths_s[:, None, None]
    octaves, filters = linalg.eigh(per_second.sum(axis=0), per_second[-1])
    scales_s = widths_s[-1] * 2 ** (octaves - 0.5) / 4
    return per_second[-1] @ filters, scales_s.clip(widths_s[-1], widths_s[0])


def _strongest(taken: Floats, space: Floats, covariance: Floats) -> tuple[float, Floats]:
    """Find the greatest variance in a space and its direction, at right angles to those taken."""
    left = linalg.null_space(taken @ space)
    values, vectors = linalg.eigh(left.T @ covariance @ left, subset_by_index=[len(left.T) - 1] * 2)
    return values[0], space @ (left @ vectors[:, 0])


def _shared(spikes: Spikes, rates_hz: Floats, width_s: float) -> tuple[Floats, Floats, float]:
    """Give some directions, the covariance along them in units of Poisson noise, and its floor.

    The covariance of all pairs would cost the square of the neurons. So it is only applied to a few
    vectors again and again, which soon span its leading eigenvectors (the block Lanczos method).
    """
    whole, place = (spikes.durations_s / width_s + 1e-9).astype(int), spikes.time_s // width_s
    inside, bins = place < whole[spikes.trial], whole.sum()
    row = ((whole.cumsum() - whole)[spikes.trial] + place.astype(int))[inside]
    sizes = 1 / np.sqrt(rates_hz * width_s)[spikes.neuron[inside]]
    counts = sparse.csr_array((sizes, (row, spikes.neuron[inside])), (bins, len(rates_hz)))
    means: Floats = counts.mean(axis=0)
    # A neuron's bursts and pauses are not shared, so its variance is taken off the diagonal.
    variances = (counts**2).mean(axis=0) - means**2
    neurons = len(rates_hz)
    space, images = np.empty((neurons, 0)), np.empty((neurons, 0))
    block = np.cos(np.outer(np.arange(neurons) ** 2, np.arange(_BLOCK)))  # any that are unrelated
    while len(space.T) < min(neurons, _MOST_DIRECTIONS):
        new = linalg.qr(np.hstack([space, block]), mode="economic")[0][:, len(space.T) :]
        block = counts.T @ (counts @ new) / bins - np.outer(means, means @ new)
        block -= variances[:, None] * new
        space, images = np.hstack([space, new]), np.hstack([images, block])
    # The floor is the greatest eigenvalue of noise alone, by Marchenko and Pastur's law.
    return space, space.T @ images, 2 * np.sqrt(neurons / bins) + neurons / bins
