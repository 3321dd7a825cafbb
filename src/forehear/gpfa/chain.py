"""A trial as a Markov chain of short segments, so that its cost grows only as its length does.

Each latent has one even grid of inducing points through the trial. A segment holds those within it
and a few on each side, which for a slow latent reach over many segments. Any two neighbouring
segments have the kernel's exact covariance, and more distant ones are linked only through those
between them. So the precision of all the weights is block tridiagonal.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack

from forehear.core.arrays import Floats
from forehear.gp.inference import consecutive

from .basis import Basis, Kernel, spacing_for

_NEW_WEIGHTS = 36  # in a segment; fewer would be mostly overlap, and more cost their cube
_FEWEST_NEW = 8  # of the fastest latent's
_MARGIN, _FEWEST_POINTS = 3, 14  # a latent's points on each side of a segment, and in all
# Neighbouring segments share points, so without a little noise their precision would be infinite.
_INNOVATION = 1e-6


class Chain:
    """The prior over ``count`` segments of ``length_s``, each with a copy of the bases.

    ``starts_s`` (segment, latent) is the time in the trial from which each copy's points count.
    """

    def __init__(self, bases: Sequence[Basis], length_s: float, starts_s: Floats) -> None:
        self.bases, self.length_s, self.starts_s = bases, length_s, starts_s
        self.blocks = consecutive([len(basis.inducing_s) for basis in bases])
        self.count, self.size = len(starts_s), self.blocks[-1].stop
        self._tables: dict[int, list[Floats]] = {}

    @classmethod
    def whole(cls, bases: Sequence[Basis], span_s: float) -> Self:
        """Make a single segment, whose prior is exact."""
        return cls(bases, span_s, np.zeros((1, len(bases))))

    @classmethod
    def over(cls, kernels: Sequence[Kernel], span_s: float) -> Self:
        """Cover a span with segments of the length that is quickest to solve."""
        spacings_s = np.array([spacing_for(kernel) for kernel in kernels])
        length_s = segment_s(spacings_s)
        from_s = length_s * np.arange(max(np.ceil(span_s / length_s), 1))
        starts_s = np.floor(from_s[:, None] / spacings_s + 1e-6) * spacings_s
        bases = []
        for kernel, spacing_s in zip(kernels, spacings_s, strict=True):
            # The segments begin on the fastest latent's points, but between those of the others.
            inside = int(np.ceil(length_s / spacing_s - 1e-6)) + 1 + (spacing_s > spacings_s.min())
            margin = max(_MARGIN, (_FEWEST_POINTS - inside + 1) // 2)
            bases.append(Basis(kernel, spacing_s * np.arange(-margin, inside + margin)))
        return cls(bases, length_s, starts_s)

    def tables(self, cells: int) -> list[Floats]:
        """Tabulate each basis across a segment in so many steps, as (segment, time, weight)."""
        if cells not in self._tables:
            times_s, tables = np.linspace(0, self.length_s, cells + 1), []
            leads_s = self.length_s * np.arange(self.count) - self.starts_s.T
            for basis, lead_s in zip(self.bases, leads_s.round(9), strict=True):
                distinct_s = lead_s if lead_s.any() else lead_s[:1]  # one table may serve all
                table = basis.at((distinct_s[:, None] + times_s).ravel())
                tables.append(table.reshape(len(distinct_s), cells + 1, -1))
            self._tables[cells] = tables
        return self._tables[cells]

    def solved(self, information: Floats, shift: Floats) -> tuple[Floats, Floats, Floats]:
        """Combine the prior with a Gaussian likelihood, in a pass forward and one back.

        ``information`` (segment, trial, weight, weight) is added to the prior's precision, and is
        overwritten. ``shift`` (segment, trial, weight) is the precision times the mean. Give each
        segment's mean and covariance, and its part in the log ratio of the two determinants.
        """
        diagonal, below, log_prior = self._precision
        inverses = np.add(information, diagonal[:, None], out=information)
        coupling, shift = np.empty_like(inverses[1:]), shift[..., None].copy()
        for s in range(self.count):  # the block Cholesky factorisation
            if s:
                np.matmul(below[s - 1], inverses[s - 1].mT, out=coupling[s - 1])
                inverses[s] -= coupling[s - 1] @ coupling[s - 1].mT
            _invert_factors(inverses[s])
        log_ratio = -2 * np.log(np.einsum("srii->sri", inverses)).sum(axis=2) - log_prior[:, None]
        gain, covariance = coupling @ inverses[:-1], inverses.mT @ inverses
        for s in range(1, self.count):
            shift[s] -= gain[s - 1] @ shift[s - 1]
        mean = covariance @ shift
        for s in reversed(range(self.count - 1)):  # Takahashi's recursion
            mean[s] -= gain[s].mT @ mean[s + 1]
            covariance[s] += gain[s].mT @ covariance[s + 1] @ gain[s]
        return mean[..., 0], covariance, log_ratio

    @cached_property
    def _precision(self) -> tuple[Floats, Floats, Floats]:
        """The prior's blocks on and below the diagonal, and each segment's log determinant."""
        diagonal = np.tile(np.eye(self.size), (self.count, 1, 1))
        below, log_determinant = np.zeros_like(diagonal[1:]), np.zeros(self.count)
        advances_s = np.diff(self.starts_s, axis=0).T
        for basis, block, each_s in zip(self.bases, self.blocks, advances_s, strict=True):
            steps = np.rint(each_s / np.diff(basis.inducing_s).mean()).astype(int)
            for step in np.unique(steps):
                before, eye = np.flatnonzero(steps == step), np.eye(len(basis.inducing_s))
                transition = np.sqrt(1 - _INNOVATION) * basis.moved_on(step)
                precision = np.linalg.inv(eye - transition @ transition.T)
                precision = (precision + precision.T) / 2
                diagonal[before, block, block] += transition.T @ precision @ transition
                diagonal[before + 1, block, block] += precision - eye
                below[before, block, block] = -precision @ transition
                log_determinant[before + 1] += np.linalg.slogdet(precision)[1]
        return diagonal, below, log_determinant


def segment_s(spacings_s: Floats) -> float:
    """Choose a segment's length, as a whole number of the fastest latent's spacings."""
    finest_s = spacings_s.min()
    return float(finest_s * max(round(_NEW_WEIGHTS / (finest_s / spacings_s).sum()), _FEWEST_NEW))


def _invert_factors(matrices: Floats) -> None:
    """Replace each matrix by the inverse of its lower Cholesky factor."""
    for matrix in matrices:
        if lapack.dpotrf(matrix.T, lower=False, overwrite_a=True)[1]:
            raise np.linalg.LinAlgError("a precision is not positive definite")
        lapack.dtrtri(matrix.T, lower=False, overwrite_c=True)
