"""Cross-validated ridge regression, from the sums of products in each stretch of the data.

Those sums are all that a fit or a correlation needs. So the data are read once, and one
reduction to tridiagonal form for each fold serves every penalty and channel.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.linalg import blas, lapack, solve_banded
from threadpoolctl import threadpool_limits

from forehear.core.arrays import Flags, Floats, Ints

from .recordings import alike_channels

PENALTIES = np.logspace(-4, 3, 15)  # relative to a regressor's variance
_FOLDS = 10
_BLOCK = 32  # LAPACK is fast only with room to work on so many columns at once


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

    def add(self, stretch: int, xx: Floats, x: Floats, y: Floats) -> None:
        self.xx[stretch] += xx
        self.xy[stretch] += x.T @ y
        self.yy[stretch] += np.einsum("tc,tc->c", y, y)

    def of(self, stretches: Flags, unknowns: Ints, channels: Flags) -> "Sums":
        if stretches.all() and np.array_equal(unknowns, np.arange(self.xx.shape[1])):
            xx = self.xx  # which is large
        else:
            xx = self.xx[np.ix_(stretches, unknowns, unknowns)]
        return Sums(
            xx,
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
            ridge = _Ridge(xx - sum(part.xx[n] for n in held), xy - part.xy[held].sum(axis=0))
            solutions[fold] = ridge.weights(penalties)
            for n in held:
                scores = _correlations(part.xx[n], part.xy[n], part.yy[n], solutions[fold])
                r[:, np.flatnonzero(stretches)[n], alike] = scores
        solved.append((alike, _Ridge(xx, xy), solutions))
    totals = np.nansum(r, axis=2).round(10)  # so that a tie goes to the first penalty
    chosen = [totals[:, folds != fold].sum(axis=1).argmax() for fold in folds]
    best = int(totals.sum(axis=1).argmax())
    weights = np.full((folds[-1] + 1, len(unknowns) - 1, channels), np.nan)
    for alike, whole, solutions in solved:
        without = np.array([each[best] for each in solutions.values()])
        spread = (len(without) - 1) * (without.mean(axis=0) - without)
        weights[np.ix_(np.array([*solutions]), np.arange(len(unknowns) - 1), alike)] = (
            whole.weights([penalties[best]]) + spread
        )
    return Fit(r[chosen, np.arange(count)], weights, float(penalties[best]))


class _Ridge:
    """Turn the unknowns so that their covariance is tridiagonal, as it stays under any penalty.

    That takes a quarter of the time of making it diagonal.
    """

    def __init__(self, xx: Floats, xy: Floats) -> None:
        covariance, cross = _about_the_means(xx, xy)
        padded = np.pad(covariance, (1, 0)).T  # LAPACK's reflections leave out the first row
        packed, diagonal, beside, self._scales, _ = lapack.dsytrd(
            padded, lower=1, lwork=_BLOCK * len(padded), overwrite_a=1
        )
        self._reflections, self._samples = np.asfortranarray(packed[1:, :-1]), xx[0, 0]
        self._bands = np.array([beside, diagonal[1:], np.roll(beside, -1)])
        self._cross = self._turned(cross, "T")

    def weights(self, penalties: Sequence[float] | Floats) -> Floats:
        """Solve for (penalty, unknown, channel)."""
        ridge = self._samples * np.array([[0], [1], [0]])
        solved = [solve_banded((1, 1), self._bands + p * ridge, self._cross) for p in penalties]
        return self._turned(np.hstack(solved), "N").T.reshape(len(solved), -1, len(self._cross)).mT

    def _turned(self, columns: Floats, transpose: Literal["N", "T"]) -> Floats:
        room = _BLOCK * (columns.shape[1] + 2 * _BLOCK + 2)
        turned, *_ = lapack.dormqr("L", transpose, self._reflections, self._scales, columns, room)
        return np.asarray(turned)


def _about_the_means(xx: Floats, xy: Floats) -> tuple[Floats, Floats]:
    means = xx[1:, :1] / xx[0, 0]
    return xx[1:, 1:] - means * xx[0, 1:], xy[1:] - means * xy[0]


def _correlations(xx: Floats, xy: Floats, yy: Floats, weights: Floats) -> Floats:
    """Between the data and each of the (penalty, unknown, channel) ``weights``' predictions."""
    covariance, cross = _about_the_means(xx, xy)
    columns = weights.mT.reshape(-1, len(covariance)).T
    # The covariance is symmetric, so one triangle gives w'Cw in half the time.
    np.fill_diagonal(covariance, covariance.diagonal() / 2)
    halves = np.einsum("uk,uk->k", columns, blas.dtrmm(1.0, covariance.T, columns))
    predicted = 2 * halves.reshape(len(weights), -1)
    product = predicted * (yy - xy[0] ** 2 / xx[0, 0])
    shared = np.einsum("puc,uc->pc", weights, cross)
    return np.asarray(shared / np.sqrt(np.where(product > 0, product, np.inf)))
