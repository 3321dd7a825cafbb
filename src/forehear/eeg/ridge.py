"""Cross-validated ridge regression, from the sums of products in each stretch of the data.

Those sums are all that a fit or a correlation needs. So the data are read once, and one
eigendecomposition for each fold serves every penalty and channel.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from threadpoolctl import threadpool_limits

from forehear.core.arrays import Flags, Floats, Ints

from .recordings import alike_channels

PENALTIES = np.logspace(-4, 3, 15)  # relative to a regressor's variance
_FOLDS = 10


@dataclass(frozen=True)
class Sums:
    """For each stretch, X'X (unknown, unknown), X'Y (unknown, channel) and Y'Y's diagonal.

    The first unknown is the intercept. ``is_good`` is (stretch, channel).
    """

    xx: Floats
    xy: Floats
    yy: Floats
    is_good: Flags

    @classmethod
    def zeros(cls, is_good: Flags, unknowns: int) -> Self:
        stretches, channels = is_good.shape
        xx, xy = (np.zeros((stretches, unknowns, width)) for width in (unknowns, channels))
        return cls(xx, xy, np.zeros(is_good.shape), is_good)

    def add(self, stretch: int, x: Floats, y: Floats) -> None:
        self.xx[stretch] += x.T @ x
        self.xy[stretch] += x.T @ y
        self.yy[stretch] += np.einsum("tc,tc->c", y, y)

    def of(self, stretches: Flags, unknowns: Ints, channels: Flags) -> "Sums":
        return Sums(
            self.xx[np.ix_(stretches, unknowns, unknowns)],
            self.xy[np.ix_(stretches, unknowns, channels)],
            self.yy[np.ix_(stretches, channels)],
            self.is_good[np.ix_(stretches, channels)],
        )


class Fit(NamedTuple):
    """``r`` is the held-out correlation, (stretch, channel), and is NaN where a channel is bad.

    ``weights`` is (fold, unknown, channel), without the intercept. Their mean is the fit to all
    the data at this ``penalty``, and their standard error is the jackknife's.
    """

    r: Floats
    weights: Floats
    penalty: float


@threadpool_limits.wrap(limits=1)  # type: ignore[untyped-decorator]  # the matrices are small
def cross_validated(sums: Sums, unknowns: Ints, penalties: Sequence[float] | Floats) -> Fit:
    """Fit these unknowns and the intercept. A fold's penalty is the best one in the other folds."""
    unknowns, (count, channels) = np.append(0, unknowns), sums.is_good.shape
    folds = np.arange(count) * min(_FOLDS, count) // count
    r = np.full((len(penalties), count, channels), np.nan)
    solved = []
    for stretches, alike in alike_channels(sums.is_good):
        part, part_folds = sums.of(stretches, unknowns, alike), folds[stretches]
        if len(set(part_folds)) < 2:
            continue
        xx, xy = part.xx.sum(axis=0), part.xy.sum(axis=0)
        solutions = {}
        for fold in np.unique(part_folds):
            held = np.flatnonzero(part_folds == fold)
            ridge = _Ridge(xx - part.xx[held].sum(axis=0), xy - part.xy[held].sum(axis=0))
            solutions[fold] = np.array([ridge.weights(penalty) for penalty in penalties])
            for n in held:
                scores = _correlations(part.xx[n], part.xy[n], part.yy[n], solutions[fold])
                r[:, np.flatnonzero(stretches)[n], alike] = scores
        solved.append((alike, _Ridge(xx, xy), solutions))
    totals = np.nansum(r, axis=2)
    chosen = [totals[:, folds != fold].sum(axis=1).argmax() for fold in folds]
    best = int(totals.sum(axis=1).argmax())
    weights = np.full((folds[-1] + 1, len(unknowns) - 1, channels), np.nan)
    for alike, whole, solutions in solved:
        without = np.array([each[best] for each in solutions.values()])
        spread = (len(without) - 1) * (without.mean(axis=0) - without)
        weights[np.ix_(np.array([*solutions]), np.arange(len(unknowns) - 1), alike)] = (
            whole.weights(penalties[best]) + spread
        )
    return Fit(r[chosen, np.arange(count)], weights, float(penalties[best]))


class _Ridge:
    def __init__(self, xx: Floats, xy: Floats) -> None:
        covariance, cross = _about_the_means(xx, xy)
        self._variances, self._axes = np.linalg.eigh(covariance / xx[0, 0])
        self._cross = self._axes.T @ cross / xx[0, 0]

    def weights(self, penalty: float) -> Floats:
        return np.asarray(self._axes @ (self._cross / (self._variances + penalty)[:, None]))


def _about_the_means(xx: Floats, xy: Floats) -> tuple[Floats, Floats]:
    means = xx[1:, :1] / xx[0, 0]
    return xx[1:, 1:] - means * xx[0, 1:], xy[1:] - means * xy[0]


def _correlations(xx: Floats, xy: Floats, yy: Floats, weights: Floats) -> Floats:
    """Between the data and each of the (penalty, unknown, channel) ``weights``' predictions."""
    covariance, cross = _about_the_means(xx, xy)
    predicted = np.einsum("puc,puc->pc", weights, covariance @ weights)
    product = predicted * (yy - xy[0] ** 2 / xx[0, 0])
    shared = np.einsum("puc,uc->pc", weights, cross)
    return np.asarray(shared / np.sqrt(np.where(product > 0, product, np.inf)))
