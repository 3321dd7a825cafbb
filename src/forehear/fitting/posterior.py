"""Sums over a grid of log-likelihoods, which may have tens of millions of cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import logsumexp

from forehear.core.arrays import Floats, Ints

_DRAWS = 2000
_MOST_COLUMNS = 1000
_GOLDEN = (np.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Posterior:
    """``draws`` are cells spread in proportion to the prior times the root of the likelihood.

    That is wider than the posterior, so by reweighting, it can stand for the posterior given any
    large part of the same trials.
    """

    marginals: list[Floats]
    log_evidence: float
    draws: Ints


def posterior(log_likelihood: Floats, priors: Sequence[Floats]) -> Posterior:
    """The grid is taken as a matrix, so that sums are products with vectors. It is overwritten."""
    shape, peak = log_likelihood.shape, log_likelihood.max()
    split = next(k for k in range(len(shape) + 1) if np.prod(shape[k:]) <= _MOST_COLUMNS)
    left, right = (_outer(part) for part in (priors[:split], priors[split:]))
    root = log_likelihood.reshape(len(left), len(right))
    root -= peak
    root *= 0.5
    np.exp(root.clip(-300, out=root), out=root)

    # Evenly spaced quantiles in place of random ones, so that a fit needs no seed.
    across = np.cumsum(left * (root @ right))
    rows = np.searchsorted(across, across[-1] * (np.arange(_DRAWS) + 0.5) / _DRAWS)
    along = np.cumsum(root[rows] * right, axis=1)
    marks = along[:, -1] * ((np.arange(_DRAWS) + 0.5) * _GOLDEN % 1)
    draws = rows * len(right) + (along < marks[:, None]).sum(axis=1)

    likelihood = np.square(root, out=root)
    halves = left * (likelihood @ right), right * (left @ likelihood)
    evidence = halves[0].sum()
    marginals = [
        np.moveaxis(half.reshape(part), axis, 0).reshape(length, -1).sum(axis=1) / evidence
        for half, part in zip(halves, (shape[:split], shape[split:]), strict=True)
        for axis, length in enumerate(part)
    ]
    return Posterior(marginals, float(peak + np.log(evidence)), draws)


def likelihood_map(log_likelihood: Floats, priors: Sequence[Floats], axes: Sequence[int]) -> Floats:
    """Over two axes, with the likelihood averaged over the prior of all the others."""
    others = _outer([prior for axis, prior in enumerate(priors) if axis not in axes])
    slabs = np.moveaxis(log_likelihood, axes, (0, 1))
    return np.array([logsumexp(slab.reshape(len(slab), -1), axis=1, b=others) for slab in slabs])


def _outer(priors: Sequence[Floats]) -> Floats:
    return reduce(lambda a, b: np.outer(a, b).ravel(), priors, np.ones(1))
