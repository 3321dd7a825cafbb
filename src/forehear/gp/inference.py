"""Sparse variational inference for a sum of terms.

The inducing values are whitened into weights w ~ N(0, I), and the posterior is a Gaussian over all
terms' weights. It is held as the prior times *sites*: a quadratic in the values at the knots, which
stands for the data. Two steps take turns, and both raise the bound on the evidence:

1. A natural-gradient step on the sites, which is one pass over the data.
2. A scoring step on the kernels' hyperparameters, with the sites held, which needs no data.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import kernel

from .likelihoods import Gaussian, Likelihood
from .terms import Basis

_JITTER = 1e-9
_MOST_ROUNDS = 200
_SETTLED_NATS = 0.01
_LONGEST_STEP = 1.0  # in the log of a hyperparameter
_HALVINGS = 12


@dataclass(frozen=True)
class Sites:
    """The data's log-likelihood, as shift' g - g' precision g / 2 - load' r / 2.

    g is what the weights give at the knots, and r is the prior variance that they leave out there.
    """

    precision: Floats
    shift: Floats
    load: Floats

    def toward(self, other: "Sites", step: float) -> "Sites":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Sites(*(a + step * (b - a) for a, b in pairs))


class Prior:
    """One term's prior, for the log hyperparameters ``theta``."""

    def __init__(self, basis: Basis, theta: Floats, *, learned: bool) -> None:
        self.theta, chosen = theta, basis.inducing
        if learned and len(theta):
            basis.tune(theta)
            covariance, self.slopes = basis.kernel(basis.knots, eval_gradient=True)
        else:
            covariance = basis.kernel(basis.knots)
            self.slopes = np.empty((len(basis.knots),) * 2 + (0,))
        at_inducing = covariance[np.ix_(chosen, chosen)]
        root = np.linalg.cholesky(
            at_inducing + _JITTER * at_inducing.diagonal().mean() * np.eye(len(at_inducing))
        )
        eye = np.eye(len(root))
        self.whitener = linalg.solve_triangular(root, eye, lower=True, check_finite=False).T
        self.features = covariance[:, chosen] @ self.whitener
        self.residual = np.maximum(covariance.diagonal() - np.sum(self.features**2, axis=1), 0)


class Posterior:
    """The Gaussian posterior over the weights. ``evidence`` is the bound under the sites."""

    def __init__(self, priors: Sequence[Prior], sites: Sites, *, factorised: bool) -> None:
        self.priors, self.sites, self._factorised = priors, sites, factorised
        self.knots = consecutive([len(prior.features) for prior in priors])
        self.weights = consecutive([prior.features.shape[1] for prior in priors])
        self.residual = np.concatenate([prior.residual for prior in priors])
        self._weighed, shift = self._to_weights(sites.precision).T, self._to_weights(sites.shift)
        precision = np.eye(len(shift)) + self._to_weights(self._weighed)
        self._joint, log_det = _inverse(precision)
        self.mean, self.covariance = self._joint @ shift, self._joint
        if factorised:
            blocks = linalg.block_diag(*(precision[w, w] for w in self.weights))
            self.covariance, log_det = _inverse(blocks)
        self.evidence = (shift @ self.mean - log_det - sites.load @ self.residual) / 2
        mean_square = np.trace(self.covariance) + self.mean @ self.mean
        self.divergence = (mean_square - len(shift) + log_det) / 2

    def to_knots(self, by_weight: Floats) -> Floats:
        """Multiply by the features. Each term has a block of them, and the rest are 0."""
        pairs = zip(self.priors, self.weights, strict=True)
        return np.concatenate([prior.features @ by_weight[w] for prior, w in pairs])

    def _to_weights(self, by_knot: Floats) -> Floats:
        """Multiply by the transpose of the features."""
        pairs = zip(self.priors, self.knots, strict=True)
        return np.concatenate([prior.features.T @ by_knot[k] for prior, k in pairs])

    def scoring(self, bases: Sequence[Basis]) -> tuple[Floats, Floats]:
        """Compute the gradient of ``evidence`` in the hyperparameters, and their information."""
        sites, gradients, shifts = self.sites, [], []
        misfit = sites.shift - self._weighed @ self.mean
        for basis, prior, k, w in zip(bases, self.priors, self.knots, self.weights, strict=True):
            if not prior.slopes.size:
                continue
            block = w if self._factorised else slice(None)
            explained = (
                self._weighed[k, block] @ self.covariance[block, block] @ self._weighed[k, block].T
            )
            by_covariance = (
                np.outer(misfit[k], misfit[k])
                - sites.precision[k, k]
                + explained
                + np.diag(sites.load[k])
            )
            # The knots' regression on the inducing values.
            reach = prior.whitener @ prior.features.T
            for slope in prior.slopes.transpose(2, 0, 1):
                across = slope[:, basis.inducing]
                half = (across - reach.T @ across[basis.inducing] / 2) @ reach
                by_residual = sites.load[k] @ slope.diagonal() / 2
                gradients.append(np.sum(by_covariance * half) - by_residual)
                shifts.append(np.zeros(len(misfit)))
                shifts[-1][k] = (half + half.T) @ misfit[k]
        moved = np.array(shifts)
        seen = moved @ self._weighed
        information = (moved @ sites.precision @ moved.T - seen @ self._joint @ seen.T) / 2
        return np.array(gradients), information


@dataclass(frozen=True)
class Solution:
    posterior: Posterior
    likelihood: Likelihood
    bound: float
    rounds: int


def solve(
    bases: Sequence[Basis], y: Floats, likelihood: Likelihood, *, factorised: bool, learn: bool
) -> Solution:
    """Maximise the bound. The bases' kernels are left at the learned hyperparameters."""
    data, limits = _Data(bases, y), np.vstack([np.reshape(b.kernel.bounds, (-1, 2)) for b in bases])
    priors = [Prior(basis, basis.kernel.theta, learned=learn) for basis in bases]
    target = data.sites(likelihood, likelihood.start(y), np.zeros(len(y)))[1]
    current, bound, rounds = Posterior(priors, target, factorised=factorised), -np.inf, 0
    while rounds < _MOST_ROUNDS:
        rounds, before = rounds + 1, bound
        for halving in range(_HALVINGS):
            stepped = current.sites.toward(target, 0.5**halving)
            try:
                tried = Posterior(current.priors, stepped, factorised=factorised)
                if learn and len(limits) and not halving:
                    tried = _learned(tried, bases, limits, factorised)
            except np.linalg.LinAlgError:  # lapses can make the curvature negative
                continue
            mean, variance = data.marginals(tried)
            better = likelihood
            if isinstance(likelihood, Gaussian):
                better = likelihood.improved(y, mean, variance)
            nats, sites = data.sites(better, mean, variance)
            if nats - tried.divergence > bound - _SETTLED_NATS:
                current, target, likelihood, bound = tried, sites, better, nats - tried.divergence
                break
        if bound - before < _SETTLED_NATS:
            break
    else:
        warnings.warn(
            f"the bound was still rising after {rounds} rounds", ConvergenceWarning, stacklevel=3
        )
    for basis, prior in zip(bases, current.priors, strict=True):
        basis.tune(prior.theta)
    return Solution(current, likelihood, float(bound), rounds)


def _learned(
    start: Posterior, bases: Sequence[Basis], limits: Floats, factorised: bool
) -> Posterior:
    gradient, information = start.scoring(bases)
    theta = np.concatenate([prior.theta for prior in start.priors])
    free = ~np.where(gradient < 0, theta <= limits[:, 0] + 1e-9, theta >= limits[:, 1] - 1e-9)
    # The damping keeps a hyperparameter that hardly matters from taking up the whole step.
    damped = information + np.diag(1e-3 + np.abs(gradient) / (2 * _LONGEST_STEP))
    step = np.zeros(len(theta))
    step[free] = np.linalg.solve(damped[np.ix_(free, free)], gradient[free])
    step /= max(np.abs(step).max() / _LONGEST_STEP, 1)
    for halving in range(_HALVINGS):
        if abs(gradient @ step) * 0.5**halving < _SETTLED_NATS / 10:
            break
        moved = (theta + 0.5**halving * step).clip(*limits.T)
        parts = (moved[span] for span in consecutive([len(prior.theta) for prior in start.priors]))
        priors = [
            Prior(basis, part, learned=True) if len(part) else prior
            for basis, part, prior in zip(bases, parts, start.priors, strict=True)
        ]
        tried = Posterior(priors, start.sites, factorised=factorised)
        if tried.evidence > start.evidence:
            return tried
    return start


class _Data:
    """The rows, as every term's taps side by side."""

    def __init__(self, bases: Sequence[Basis], y: Floats) -> None:
        knots = consecutive([len(basis.knots) for basis in bases])
        self._places = np.hstack(
            [b.places + span.start for b, span in zip(bases, knots, strict=True)]
        )
        self._weights = np.hstack([basis.weights for basis in bases])
        # A row's residual variance is interpolated between its knots, as its value is.
        self._shares = np.hstack([b.weights * b.weights.sum(axis=1, keepdims=True) for b in bases])
        self._y, self._size = y, knots[-1].stop

    def marginals(self, posterior: Posterior) -> tuple[Floats, Floats]:
        mean, variance = np.empty((2, len(self._y)))
        at_knots = (
            posterior.to_knots(posterior.mean),
            posterior.to_knots(posterior.to_knots(posterior.covariance).T),
            posterior.residual,
        )
        _gather(self._places, self._weights, self._shares, *at_knots, mean, variance)
        return mean, variance

    def sites(self, likelihood: Likelihood, mean: Floats, variance: Floats) -> tuple[float, Sites]:
        """Give the expected log-likelihood, and the sites that match its slope and curvature."""
        nats, slope, curvature = likelihood.expected(self._y, mean, variance)
        half, (shift, load) = np.zeros((self._size, self._size)), np.zeros((2, self._size))
        row_shift = slope + curvature * mean
        _scatter(self._places, self._weights, self._shares, row_shift, curvature, half, shift, load)
        return nats, Sites(half + half.T, shift, load)


@kernel
def _gather(
    places: Ints,
    weights: Floats,
    shares: Floats,
    means: Floats,
    covariance: Floats,
    residual: Floats,
    mean: Floats,
    variance: Floats,
) -> None:
    for row in range(len(places)):
        total, spread = 0.0, 0.0
        for a in range(places.shape[1]):
            knot, weight = places[row, a], weights[row, a]
            along = weight * covariance[knot, knot] / 2
            for b in range(a):
                along += weights[row, b] * covariance[knot, places[row, b]]
            total += weight * means[knot]
            spread += 2 * weight * along + shares[row, a] * residual[knot]
        mean[row], variance[row] = total, max(spread, 0.0)


@kernel
def _scatter(
    places: Ints,
    weights: Floats,
    shares: Floats,
    row_shift: Floats,
    curvature: Floats,
    half: Floats,
    shift: Floats,
    load: Floats,
) -> None:
    for row in range(len(places)):
        for a in range(places.shape[1]):
            knot, weight = places[row, a], weights[row, a]
            shift[knot] += weight * row_shift[row]
            load[knot] += shares[row, a] * curvature[row]
            half[knot, knot] += curvature[row] * weight * weight / 2
            for b in range(a):
                half[knot, places[row, b]] += curvature[row] * weight * weights[row, b]


def _inverse(precision: Floats) -> tuple[Floats, float]:
    """Give the inverse of a precision matrix, and the log of the precision's determinant."""
    root = np.linalg.cholesky(precision)
    inverse_root = linalg.lapack.dtrtri(root.T)[0]
    return np.asarray(inverse_root @ inverse_root.T), 2 * float(np.log(root.diagonal()).sum())


def consecutive(lengths: Sequence[int]) -> list[slice]:
    """Give the slices of blocks of these lengths, laid end to end."""
    return [slice(*ends) for ends in pairwise(np.cumsum([0, *lengths]).tolist())]
