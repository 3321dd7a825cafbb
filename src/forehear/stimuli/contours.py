"""Random contours whose entropy can be set (Skerritt-Davis 2020, section 3.2.2)."""

import numpy as np
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import check_integer, check_number
from forehear.core.rng import Seed, generator


def fractal(length: int, *, beta: float, rng: Seed = None) -> Floats:
    """Draw a random contour whose power spectrum is 1 / f**beta, with random phases.

    Parameters
    ----------
    length
        The number of values, 2 or more.
    beta
        The spectral slope. At 0 the values are independent, and at 2 they are like a random walk.
    rng
        A seed or a NumPy generator.

    Returns
    -------
    (length,)
        The contour, with a mean of 0 and an SD of 1.

    References
    ----------
    Skerritt-Davis (2020), section 3.2.2.

    Examples
    --------
    >>> contour = fractal(60, beta=2, rng=0)
    >>> len(contour), round(float(contour.std()), 6)
    (60, 1.0)
    """
    cycles = np.arange(1, check_integer("length", length, 2) // 2 + 1)
    phases = np.exp(2j * np.pi * generator(rng).random(len(cycles)))
    x = np.fft.irfft(
        np.r_[0, phases * cycles ** (-check_number("beta", beta, -10, 10) / 2)], length
    )
    return np.asarray(x / x.std())


def changing_fractal(length: int, before: float, after: float, rng: Seed) -> Floats:
    """Join two halves, each standardised alone. With no change, draw one seamless fractal."""
    if before == after:
        return fractal(length, beta=before, rng=rng)
    half = length // 2
    return np.append(
        fractal(half, beta=before, rng=rng), fractal(length - half, beta=after, rng=rng)
    )


def markov_walk(slopes: ArrayLike, positions: ArrayLike, *, rng: Seed = None) -> Ints:
    """Draw a random walk over a scale, which never stays on the same note.

    A step of size d has the weight 1 / (1 + exp(k d)).

    Parameters
    ----------
    slopes : (time,)
        The slope k at each step. At 0 all notes are equally likely; above 0, near ones are
        likelier.
    positions : (note,)
        The notes of the scale, such as in semitones.
    rng
        A seed or a NumPy generator.

    Returns
    -------
    (time,)
        Indices into ``positions``.

    References
    ----------
    Skerritt-Davis (2020), section 3.2.2, which prints -k. That sign would favour leaps.

    Examples
    --------
    >>> walk = markov_walk(np.full(50, 20), np.arange(11), rng=0)
    >>> set(np.abs(np.diff(walk)).tolist())
    {1}
    """
    rng, ks, places = generator(rng), np.asarray(slopes), np.asarray(positions)
    walk = np.empty(len(ks), dtype=np.int64)
    walk[0] = rng.integers(len(places))
    for t in range(1, len(ks)):
        log_weights = -np.logaddexp(0, ks[t] * np.abs(places - places[walk[t - 1]]))
        log_weights[walk[t - 1]] = -np.inf
        walk[t] = np.argmax(log_weights + rng.gumbel(size=len(places)))
    return walk
