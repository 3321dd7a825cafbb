"""The evidence for a prior on sounds, given only the auditory nerve's response.

The rectifier makes the likelihood of a sound far from Gaussian. Every method here replaces it by a
Gaussian *stand-in*, under which any prior's evidence takes one Cholesky factorisation. They differ
in where the stand-in is fitted:

variational   over the posterior under a pitchless prior, once for all candidates; not a bound
bound         over each candidate's posterior, which gives a lower bound
laplace       at each candidate's mode
annealed      as for the bound, and then corrected by annealed importance sampling with HMC
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, optimize
from scipy.special import logsumexp

from forehear.core.arrays import Floats
from forehear.ear.nerve import Nerve, Transduction

METHODS = ("variational", "bound", "laplace", "annealed")

_STEPS = (1.0, 0.6, 0.6, 0.6, 0.6)  # of natural gradient
_PAIRS = 16  # of antithetic samples, the same at every step
_JITTER = 1e-6  # precision, for parts of the sound that the ear misses altogether
_CHAINS, _TEMPERATURES, _LEAPS, _LEAP = 32, 100, 5, 0.25


@dataclass(frozen=True)
class StandIn:
    """A Gaussian stand-in for log p(response | x): constant + shift' x - x' precision x / 2."""

    precision: Floats
    shift: Floats
    constant: float = 0.0

    def __call__(self, sounds: Floats) -> Floats:
        terms = sounds * (self.shift - sounds @ self.precision / 2)
        return np.asarray(self.constant + terms.sum(axis=1))

    def log_evidence(self, covariance: Floats) -> float:
        """Compute the evidence for a stationary prior, given the first row of its covariance."""
        noise, seen, scale = self._as_observation
        total = linalg.toeplitz(covariance) + noise
        # The transpose is in LAPACK's order, so it is factorised with no copy.
        root, _ = linalg.cho_factor(total.T, overwrite_a=True, check_finite=False)
        white = linalg.solve_triangular(root, seen, trans="T", check_finite=False)
        return float(scale - white @ white / 2 - np.log(root.diagonal()).sum())

    def posterior(self, covariance: Floats) -> tuple[Floats, Floats]:
        """Give the posterior mean, and the matrix that turns normal rows into deviations."""
        precision = linalg.inv(linalg.toeplitz(covariance)) + self.precision
        root = np.linalg.cholesky(precision)
        spread = linalg.solve_triangular(root, np.eye(len(root)), lower=True)
        return spread.T @ (spread @ self.shift), spread

    @cached_property
    def _as_observation(self) -> tuple[Floats, Floats, float]:
        """The stand-in as a noisy observation: the noise's covariance, the value, a log scale."""
        noise = linalg.inv(self.precision)
        seen = noise @ self.shift
        scale = self.constant + (self.shift @ seen - np.linalg.slogdet(self.precision)[1]) / 2
        return noise, seen, scale


class Response:
    """What a nerve made of a sound. The listener knows the variance of its noise."""

    def __init__(self, x: Floats, nerve: Nerve, rate_hz: int, rng: np.random.Generator) -> None:
        self._ear, self._rng = Transduction(nerve, len(x), rate_hz), rng
        clean = self._ear.respond(x[None])[0][0]
        self.variance = float(np.mean(clean**2) * 10 ** (-nerve.snr_db / 10))
        self.activity = clean + np.sqrt(self.variance) * rng.standard_normal(clean.shape)
        half = rng.standard_normal((_PAIRS, len(x)))
        self._normals = np.vstack([half, -half])

    def log_likelihood(self, sounds: Floats) -> tuple[Floats, Floats, Floats]:
        """Give each sound's log-likelihood, its gradient, and the rectifier's slopes."""
        expected, slopes = self._ear.respond(sounds)
        errors = self.activity - expected
        volume = self.activity.size * np.log(2 * np.pi * self.variance)
        nats = np.sum(errors**2, axis=(1, 2)) / self.variance + volume
        return -nats / 2, self._ear.pull_back(errors, slopes) / self.variance, slopes

    def fitted(self, covariance: Floats, start: StandIn | None = None) -> StandIn:
        """Fit the stand-in that gives the best Gaussian posterior under this prior."""
        size = len(covariance)
        current = start or StandIn(np.zeros((size, size)), np.zeros(size))
        for step in _STEPS:
            local = self._around(self._draws(current, covariance))
            current = StandIn(
                current.precision + step * (local.precision - current.precision),
                current.shift + step * (local.shift - current.shift),
            )
        return self._levelled(current, self._draws(current, covariance))

    def log_evidence(self, covariance: Floats, method: str, pitchless: StandIn) -> float:
        """Approximate the evidence for a prior, in nats.

        The slower methods start from the ``pitchless`` fit; from nothing, they find poor optima.
        """
        if method == "variational":
            return pitchless.log_evidence(covariance)
        if method == "laplace":
            mode = self._mode(covariance, pitchless)
            return self._levelled(self._around(mode), mode).log_evidence(covariance)
        stand_in = self.fitted(covariance, pitchless)
        correction = self._annealed(covariance, stand_in) if method == "annealed" else 0
        return stand_in.log_evidence(covariance) + correction

    def _draws(self, stand_in: StandIn, covariance: Floats) -> Floats:
        mean, spread = stand_in.posterior(covariance)
        return mean + self._normals @ spread

    def _around(self, sounds: Floats) -> StandIn:
        """Expand around these sounds by Gauss-Newton, as the Hessian is not positive definite."""
        _, gradients, slopes = self.log_likelihood(sounds)
        precision = self._ear.curvature(slopes) / self.variance + _JITTER * np.eye(sounds.shape[1])
        return StandIn(precision, gradients.mean(axis=0) + precision @ sounds.mean(axis=0))

    def _levelled(self, stand_in: StandIn, sounds: Floats) -> StandIn:
        """Set a stand-in's constant, so that it is right on average over these sounds."""
        gap = np.mean(self.log_likelihood(sounds)[0] - stand_in(sounds))
        return StandIn(stand_in.precision, stand_in.shift, stand_in.constant + float(gap))

    def _misfit(
        self, z: Floats, stand_in: StandIn, mean: Floats, spread: Floats
    ) -> tuple[Floats, Floats]:
        """Give the log-likelihood less the stand-in, and its gradient in z.

        z is standard normal under the stand-in's posterior, where the true one is nearly round.
        """
        sounds = mean + z @ spread
        nats, gradients, _ = self.log_likelihood(sounds)
        by_sounds = gradients - stand_in.shift + sounds @ stand_in.precision
        return nats - stand_in(sounds), by_sounds @ spread.T

    def _mode(self, covariance: Floats, start: StandIn) -> Floats:
        mean, spread = start.posterior(covariance)

        def cost(z: Floats) -> tuple[float, Floats]:
            misfit, gradient = self._misfit(z[None], start, mean, spread)
            return float(z @ z / 2 - misfit[0]), z - gradient[0]

        best = optimize.minimize(cost, np.zeros(len(mean)), jac=True, method="L-BFGS-B").x
        return mean + best[None] @ spread

    def _annealed(self, covariance: Floats, stand_in: StandIn) -> float:
        """Estimate the log ratio of the true evidence to the stand-in's, by annealing."""
        frame, rng = stand_in.posterior(covariance), self._rng
        z = rng.standard_normal((_CHAINS, len(covariance)))
        log_weights = np.zeros(_CHAINS)
        misfit, gradient = self._misfit(z, stand_in, *frame)
        for heat in np.arange(1, _TEMPERATURES + 1) / _TEMPERATURES:
            log_weights += misfit / _TEMPERATURES
            momentum = rng.standard_normal(z.shape)
            leap = _LEAP * rng.uniform(0.3, 1, (_CHAINS, 1))
            energy = np.sum(z**2 + momentum**2, axis=1) / 2 - heat * misfit
            new_z, new_misfit, new_gradient = z, misfit, gradient
            for _ in range(_LEAPS):
                momentum = momentum + leap / 2 * (heat * new_gradient - new_z)
                new_z = new_z + leap * momentum
                new_misfit, new_gradient = self._misfit(new_z, stand_in, *frame)
                momentum = momentum + leap / 2 * (heat * new_gradient - new_z)
            new_energy = np.sum(new_z**2 + momentum**2, axis=1) / 2 - heat * new_misfit
            taken = rng.exponential(size=_CHAINS) > new_energy - energy
            z[taken] = new_z[taken]
            misfit[taken] = new_misfit[taken]
            gradient[taken] = new_gradient[taken]
        return float(logsumexp(log_weights) - np.log(_CHAINS))
