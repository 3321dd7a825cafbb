"""How an observation y depends on the sum f of the terms.

Inference needs three expectations over a Gaussian f: of log p(y | f), of its slope, and of its
curvature, with the sign changed.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.special import expit, gammaln, ndtr

from forehear.core.arrays import Floats
from forehear.core.lapses import with_lapses

_CHUNK = 2048  # rows, so that their nodes stay in the processor's cache
_NARROW = 0.1  # a variance up to which five nodes are as good as twenty


@dataclass(frozen=True)
class Gaussian:
    variance: float
    learned: bool = True

    def start(self, y: Floats) -> Floats:
        return y

    def expected(self, y: Floats, mean: Floats, variance: Floats) -> tuple[float, Floats, Floats]:
        squares = (y - mean) ** 2 + variance
        nats = -np.sum(squares / self.variance + np.log(2 * np.pi * self.variance))
        return float(nats / 2), (y - mean) / self.variance, np.full(len(y), 1 / self.variance)

    def improved(self, y: Floats, mean: Floats, variance: Floats) -> Self:
        best = max(float(np.mean((y - mean) ** 2 + variance)), 1e-8 * float(np.var(y)), 1e-300)
        return type(self)(best) if self.learned else self

    def predicted(self, mean: Floats, variance: Floats) -> Floats:
        return mean


@dataclass(frozen=True)
class Poisson:
    """Counts that are Poisson with the rate exp(f)."""

    def start(self, y: Floats) -> Floats:
        return np.log(y + 0.5)

    def expected(self, y: Floats, mean: Floats, variance: Floats) -> tuple[float, Floats, Floats]:
        rate = self.predicted(mean, variance)
        return float(np.sum(y * mean - rate - gammaln(y + 1))), y - rate, rate

    def predicted(self, mean: Floats, variance: Floats) -> Floats:
        return np.exp(np.minimum(mean + variance / 2, 300))


@dataclass(frozen=True)
class Bernoulli:
    """Yes-or-no answers, of which a share ``lapse`` are guesses. y may be a probability."""

    link: str
    lapse: float = 0.0

    def start(self, y: Floats) -> Floats:
        return np.zeros(len(y))

    def expected(self, y: Floats, mean: Floats, variance: Floats) -> tuple[float, Floats, Floats]:
        nodes, weights = _rule(5 if np.mean(variance) < _NARROW else 20)
        is_binary, out = np.isin(y, (0, 1)).all(), np.empty((3, len(y)))
        for start in range(0, len(y), _CHUNK):
            rows = slice(start, start + _CHUNK)
            f = mean[rows] + np.sqrt(variance[rows]) * nodes[:, None]
            if is_binary:
                out[:, rows] = self._of_answer(2 * y[rows] - 1, f, weights)
            else:
                yes, no = (self._of_answer(np.array(sign), f, weights) for sign in (1.0, -1.0))
                out[:, rows] = y[rows] * yes + (1 - y[rows]) * no
        return float(out[0].sum()), out[1], out[2]

    def predicted(self, mean: Floats, variance: Floats) -> Floats:
        if self.link == "probit":
            p_without_lapse = ndtr(mean / np.sqrt(1 + variance))
        else:
            nodes, weights = _rule(20)
            p_without_lapse = weights @ expit(mean + np.sqrt(variance) * nodes[:, None])
        return with_lapses(p_without_lapse, self.lapse)

    def _of_answer(self, sign: Floats, f: Floats, weights: Floats) -> Floats:
        z = (sign * f).clip(-35, 35)
        if self.link == "probit":
            p_without_lapse, density, bend = ndtr(z), np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi), z
        else:
            p_without_lapse = expit(z)
            density, bend = p_without_lapse * (1 - p_without_lapse), 2 * p_without_lapse - 1
        p = with_lapses(p_without_lapse, self.lapse)
        slope = (1 - self.lapse) * density / p
        return np.array(
            [weights @ np.log(p), sign * (weights @ slope), weights @ (slope * (slope + bend))]
        )


Likelihood = Gaussian | Poisson | Bernoulli


@cache
def _rule(count: int) -> tuple[Floats, Floats]:
    """Give the nodes and weights of Gauss-Hermite quadrature over a standard normal."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return nodes, weights / weights.sum()
