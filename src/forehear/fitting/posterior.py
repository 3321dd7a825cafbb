"""Sums over a grid of log-likelihoods, which may have tens of millions of cells.

The grid is taken as a matrix, so that sums are products with vectors.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.special import logsumexp

from forehear.core.arrays import Floats, Ints

from .responses import Response

DRAWS, CHAINS = 1000, 4  # of a listener's posterior, when they are kept
_QUANTILES = 2000
_MOST_COLUMNS = 200
_GOLDEN = (np.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Draws:
    """Equally likely ``values`` of a listener's free parameters, and their predictions.

    ``predict`` takes the numbers of many draws, and gives (draw, trial) for that listener's trials.
    ``predict_one`` takes one, and gives a `Response` that can be sampled.
    """

    values: dict[str, Floats]
    predict: Callable[[Ints], Response]
    predict_one: Callable[[int], Response]

    def chosen(self, rows: Ints, values: dict[str, Floats]) -> "Draws":
        """Keep the predictions of some of the draws, to stand for these nearby values."""
        return Draws(values, lambda n: self.predict(rows[n]), lambda n: self.predict_one(rows[n]))


class Posterior:
    """The posterior over a grid's cells. To save memory, ``log_likelihood`` is overwritten."""

    def __init__(self, log_likelihood: Floats, priors: Sequence[Floats]) -> None:
        shape, peak = log_likelihood.shape, log_likelihood.max()
        split = next(k for k in range(len(shape) + 1) if np.prod(shape[k:]) <= _MOST_COLUMNS)
        self._shapes = shape[:split], shape[split:]
        self._left, self._right = joint_prior(priors[:split]), joint_prior(priors[split:])
        matrix = log_likelihood.reshape(len(self._left), len(self._right))
        matrix -= peak
        self._likelihood = np.exp(matrix.clip(-300, out=matrix), out=matrix)
        self._by_row = self._left * (self._likelihood @ self._right)
        self.log_evidence = float(peak + np.log(self._by_row.sum()))

    @cached_property
    def marginals(self) -> list[Floats]:
        """For each parameter, the probability of each of its cells."""
        halves = self._by_row, self._right * (self._left @ self._likelihood)
        return [
            np.moveaxis(half.reshape(shape), axis, 0).reshape(length, -1).sum(axis=1) / half.sum()
            for half, shape in zip(halves, self._shapes, strict=True)
            for axis, length in enumerate(shape)
        ]

    def draws(self) -> tuple[Ints, Floats]:
        """Choose cells that stand for the whole posterior, and give the weight of each.

        They are evenly spaced quantiles in place of random ones, so that a fit needs no seed.
        """
        steps, across = np.arange(_QUANTILES) + 0.5, np.cumsum(self._by_row)
        rows = np.searchsorted(across, across[-1] * steps / _QUANTILES)
        along = np.cumsum(self._likelihood[rows] * self._right, axis=1)
        columns = (along < (along[:, -1] * (steps * _GOLDEN % 1))[:, None]).sum(axis=1)
        cells, counts = np.unique(rows * len(self._right) + columns, return_counts=True)
        return cells, counts / _QUANTILES


def likelihood_map(log_likelihood: Floats, priors: Sequence[Floats], axes: Sequence[int]) -> Floats:
    """Map the log-likelihood over two axes, averaged over the prior of all the others."""
    others = joint_prior([prior for axis, prior in enumerate(priors) if axis not in axes])
    slabs = np.moveaxis(log_likelihood, axes, (0, 1))
    return np.array([logsumexp(slab.reshape(len(slab), -1), axis=1, b=others) for slab in slabs])


def joint_prior(priors: Sequence[Floats]) -> Floats:
    """Give the prior probability of each cell of the flattened grid over these parameters."""
    return reduce(lambda a, b: np.outer(a, b).ravel(), priors, np.ones(1))
