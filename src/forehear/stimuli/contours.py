"""Random contours whose entropy can be set (Skerritt-Davis 2020, section 3.2.2)."""

import numpy as np
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import check_integer, check_number
from forehear.core.rng import Seed, generator


def fractal(length: int, *, beta: float, rng: Seed = None) -> Floats:
    """A sequence with a power spectrum of 1 / f**beta and random phases; mean 0 and SD 1."""
    cycles = np.arange(1, check_integer("length", length, 2) // 2 + 1)
    phases = np.exp(2j * np.pi * generator(rng).random(len(cycles)))
    x = np.fft.irfft(
        np.r_[0, phases * cycles ** (-check_number("beta", beta, -10, 10) / 2)], length
    )
    return np.asarray(x / x.std())


def changing_fractal(length: int, before: float, after: float, rng: Seed) -> Floats:
    """Two halves, each standardised alone. With no change it is one fractal, and has no seam."""
    if before == after:
        return fractal(length, beta=before, rng=rng)
    half = length // 2
    return np.append(
        fractal(half, beta=before, rng=rng), fractal(length - half, beta=after, rng=rng)
    )


def markov_walk(slopes: ArrayLike, positions: ArrayLike, *, rng: Seed = None) -> Ints:
    """Indices into ``positions``, one for each slope k, never the same twice running.

    A step of size d has weight 1 / (1 + exp(k d)). The thesis prints -k, which would favour leaps.
    """
    chance, ks, places = generator(rng), np.asarray(slopes), np.asarray(positions)
    walk = np.empty(len(ks), dtype=np.int64)
    walk[0] = chance.integers(len(places))
    for t in range(1, len(ks)):
        log_weights = -np.logaddexp(0, ks[t] * np.abs(places - places[walk[t - 1]]))
        log_weights[walk[t - 1]] = -np.inf
        walk[t] = np.argmax(log_weights + chance.gumbel(size=len(places)))
    return walk
