"""A latent as a weighted sum of functions, one for each inducing point.

The weights are whitened, so that their prior is a standard normal.
"""

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import linalg

from forehear.core.arrays import Floats
from forehear.core.errors import InputError

Kernel: TypeAlias = Any  # a stationary one of `forehear.gp.kernels`, over seconds

FINEST_S = 0.002
_LAGS_S = np.geomspace(FINEST_S, 1e4, 2000)
SPACING = 0.8  # time scales, which loses 0.03% of an exponentiated quadratic's variance
_JITTER = 1e-6
_STEP = 1e-5


def between(kernel: Kernel, a_s: Floats, b_s: Floats) -> Floats:
    return np.asarray(kernel(a_s[:, None], b_s[:, None]))


def variance_of(kernel: Kernel) -> float:
    return float(kernel.diag(np.zeros((1, 1)))[0])


def check_kernel(kernel: Kernel) -> None:
    """Refuse a kernel that inducing points cannot follow: one not stationary, or too fast."""
    if not getattr(kernel, "is_stationary", bool)():
        raise InputError(f"a latent needs a stationary kernel of forehear.gp; got {kernel!r}")
    with np.errstate(all="ignore"):
        try:
            at_once, soon = between(kernel, np.array([0, FINEST_S / 2]), np.zeros(1))[:, 0]
        except ValueError:
            raise InputError(f"a latent's kernel takes one input, time; got {kernel!r}") from None
        if not 0 < at_once * np.exp(-0.5) <= soon < np.inf:
            raise InputError(
                f"a latent needs a variance above 0, and a time scale of {FINEST_S:g} s or more; "
                f"got {kernel!r}"
            )


def time_scale_s(kernel: Kernel) -> float:
    """Find the lag at which correlation first falls to exp(-1/2), as at a length scale."""
    values = between(kernel, np.append(0, _LAGS_S), np.zeros(1))[:, 0]
    falling = np.minimum.accumulate(values[1:] / values[0])
    return float(np.interp(-np.exp(-0.5), -falling, _LAGS_S))


def spacing_for(kernel: Kernel) -> float:
    """Choose the spacing of a kernel's inducing points, in seconds."""
    return SPACING * time_scale_s(kernel)


def evenly(spacing_s: float, span_s: float) -> Floats:
    """Space inducing points evenly over a span."""
    return np.linspace(0, span_s, max(int(np.ceil(span_s / spacing_s)), 2) + 1)


class Basis:
    """One latent's functions, for inducing points at these times."""

    def __init__(self, kernel: Kernel, inducing_s: Floats) -> None:
        self.kernel, self.inducing_s = kernel, inducing_s
        self.variance = variance_of(kernel)

    def at(self, times_s: Floats) -> Floats:
        """Evaluate the functions at these times, as (time, function)."""
        return between(self.kernel, times_s, self.inducing_s) @ self._whitening.T

    def unexplained(self, values: Floats) -> Floats:
        """Give the variance that the points leave, where the functions have these values."""
        return np.asarray(self.variance - np.einsum("...m,...m->...", values, values))

    def moved_on(self, steps: int) -> Floats:
        """Give the covariance of the weights of even points, so many places later, with these."""
        z = self.inducing_s
        crossed = between(self.kernel, z + steps * (z[1] - z[0]), z)
        crossed = crossed + _JITTER * self.variance * np.eye(len(z), k=steps)
        return np.asarray(self._whitening @ crossed @ self._whitening.T)

    def gradient(
        self, times_s: Floats, by_values: Floats, by_variance: float
    ) -> tuple[Floats, Floats]:
        """Backpropagate from ``at(times_s)`` and the variance to ``theta`` and the points.

        Rotating the weights is taken to change nothing, as at their optimum. scikit-learn gives no
        derivatives between two sets of points, so the kernel's are by finite differences.
        """
        z, turning = self.inducing_s, self.at(times_s).T @ by_values
        by_zz = -self._whitening.T @ (turning + turning.T) @ self._whitening / 4
        by_cross = by_values @ self._whitening
        points_s, by_both = np.append(times_s, z), np.vstack([by_cross, by_zz])

        def linearised(theta: Floats) -> float:
            kernel = self.kernel.clone_with_theta(theta)
            variance = variance_of(kernel) * (by_variance + _JITTER * by_zz.trace())
            return float(np.vdot(between(kernel, points_s, z), by_both) + variance)

        theta = self.kernel.theta
        by_theta = [
            (linearised(theta + step) - linearised(theta - step)) / (2 * _STEP)
            for step in _STEP * np.eye(len(theta))
        ]
        step_s = _STEP * np.diff(z).mean()
        later, earlier = (between(self.kernel, points_s, z + s) for s in (step_s, -step_s))
        by_z = (np.vstack([by_cross, 2 * by_zz]) * (later - earlier)).sum(axis=0) / (2 * step_s)
        return np.array(by_theta), by_z

    @cached_property
    def _whitening(self) -> Floats:
        z, eye = self.inducing_s, np.eye(len(self.inducing_s))
        factor = linalg.cholesky(between(self.kernel, z, z) + _JITTER * self.variance * eye, True)
        return np.asarray(linalg.solve_triangular(factor, eye, lower=True))
