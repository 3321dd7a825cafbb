"""Every neuron's expected rate at many times, in blocks small enough to stay in the cache."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from forehear.core.arrays import Floats, Ints

_BLOCK_ENTRIES, _FEWEST_ROWS = 50_000, 16
HIGHEST_LOG_RATE = 20.0  # far above any neuron's, so that a wild step does not overflow


class Marginals(NamedTuple):
    """The latents' mean (..., latent) and covariance (..., latent, latent) at some times."""

    mean: Floats
    covariance: Floats

    def terms(self) -> Floats:
        """Give a row for each time, in which the log of any neuron's expected rate is linear."""
        count = self.mean.shape[-1]
        mean, covariance = self.mean.reshape(-1, count), self.covariance.reshape(-1, count**2)
        return np.hstack([np.ones((len(mean), 1)), mean, covariance])


class Expected(NamedTuple):
    """The expected spikes of all neurons at each time, and two derivatives by the latents there."""

    spikes: Floats
    slope: Floats
    curvature: Floats


class Population:
    """Neurons whose log expected rates are ``offsets + c @ mean + c @ covariance @ c / 2``."""

    def __init__(self, loadings: Floats, offsets: Floats) -> None:
        self.loadings = loadings
        products = (loadings[:, :, None] * loadings[:, None]).reshape(len(loadings), -1)
        self._weights = np.vstack([offsets, loadings.T, products.T / 2])
        self._powers = np.column_stack([np.ones(len(offsets)), loadings, products])

    def log_rates_of(self, neuron: Ints, latents: Marginals) -> Floats:
        """Give the log expected rate of one neuron for each time."""
        return np.asarray(np.vecdot(latents.terms(), self._weights.T[neuron]))

    def expected(self, latents: Marginals, exposure_s: Floats) -> Expected:
        """Sum over the neurons, for times that each stand for ``exposure_s``."""
        sums = np.empty((exposure_s.size, len(self._weights)))
        for rows, rates in self._rates(latents.terms()):
            np.matmul(rates, self._powers, out=sums[rows])
        sums *= exposure_s.reshape(-1, 1)
        spikes, slope, curvature = np.split(sums, [1, 1 + self.loadings.shape[1]], axis=1)
        return Expected(
            spikes.reshape(exposure_s.shape),
            slope.reshape(latents.mean.shape),
            curvature.reshape(latents.covariance.shape),
        )

    def gradient(self, latents: Marginals, exposure_s: Floats) -> tuple[Floats, Floats]:
        """Differentiate the expected spikes by the loadings and by the offsets."""
        terms, count = latents.terms(), self.loadings.shape[1]
        exposed, sums = terms * exposure_s.reshape(-1, 1), np.zeros_like(self._weights)
        for rows, rates in self._rates(terms):
            sums += exposed[rows].T @ rates
        spread = sums[1 + count :].reshape(count, count, -1)
        return sums[1 : 1 + count].T + np.einsum("kln,nl->nk", spread, self.loadings), sums[0]

    def _rates(self, terms: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield some rows and their rates (row, neuron), which the next block overwrites."""
        step = max(_BLOCK_ENTRIES // len(self.loadings), _FEWEST_ROWS)
        space = np.empty((step, len(self.loadings)))
        for first in range(0, len(terms), step):
            rows = slice(first, first + step)
            rates = np.matmul(terms[rows], self._weights, out=space[: len(terms) - first])
            if rates.max() > HIGHEST_LOG_RATE:
                np.minimum(rates, HIGHEST_LOG_RATE, out=rates)
            yield rows, np.exp(rates, out=rates)
