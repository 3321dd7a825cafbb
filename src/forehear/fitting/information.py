"""An information matrix in which listeners touch one another only through shared values.

Eliminating each listener's block (the Schur complement) makes every operation linear in the number
of listeners. A vector has the shared values first, and then each listener's own in turn.
"""

from functools import cached_property
from typing import Self

import numpy as np

from forehear.core.arrays import Flags, Floats


class Information:
    """``blocks`` is (listener, slot, slot), with the ``shared`` slots first. They add up."""

    def __init__(self, blocks: Floats, shared: int) -> None:
        self.blocks, self._count = blocks, shared

    def damped(self, is_free: Flags, damping: float) -> Self:
        """Enlarge the diagonal by a share, and cut loose any values that are not free."""
        shared, own = self._split(is_free)
        kept = np.hstack([np.tile(shared, (len(own), 1)), own])
        blocks = self.blocks * kept[:, :, None] * kept[:, None]
        slots = np.arange(kept.shape[1])
        blocks[:, slots, slots] = np.where(kept, blocks[:, slots, slots] * (1 + damping), 1)
        return type(self)(blocks, self._count)

    def solve(self, vector: Floats) -> Floats:
        shared, own = self._split(vector)
        solved = self.shared_covariance @ (shared - np.einsum("jds,jd->s", self.gain, own))
        rest = np.einsum("jde,je->jd", self.conditional, own) - self.gain @ solved
        return np.append(solved, rest)

    def variances(self) -> Floats:
        """Give the diagonal of the inverse."""
        through_shared = ((self.gain @ self.shared_covariance) * self.gain).sum(axis=2)
        own = self.conditional.diagonal(axis1=1, axis2=2) + through_shared
        return np.append(self.shared_covariance.diagonal(), own)

    def log_determinant(self) -> float:
        of_listeners = np.linalg.slogdet(self.conditional)[1].sum()
        return -float(of_listeners + np.linalg.slogdet(self.shared_covariance)[1])

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw (count, value) from the normal distribution of which this is the precision."""
        normals = rng.standard_normal((count, self._count))
        shared = normals @ np.linalg.cholesky(self.shared_covariance).T
        normals = rng.standard_normal((count, *self.conditional.shape[:2]))
        own = np.einsum("jde,nje->njd", np.linalg.cholesky(self.conditional), normals)
        own -= np.einsum("jds,ns->njd", self.gain, shared)
        return np.hstack([shared, own.reshape(count, -1)])

    @cached_property
    def conditional(self) -> Floats:
        """Each listener's covariance, given the shared values: (listener, slot, slot)."""
        return np.asarray(np.linalg.inv(self.blocks[:, self._count :, self._count :]))

    @cached_property
    def gain(self) -> Floats:
        """How far each listener's values fall as the shared ones rise: (listener, slot, shared)."""
        return np.asarray(self.conditional @ self.blocks[:, self._count :, : self._count])

    @cached_property
    def shared_covariance(self) -> Floats:
        n = self._count
        schur = (self.blocks[:, :n, :n] - self.blocks[:, :n, n:] @ self.gain).sum(axis=0)
        return np.asarray(np.linalg.inv((schur + schur.T) / 2))

    def _split(self, vector: Floats | Flags) -> tuple[Floats, Floats]:
        own = vector[self._count :].reshape(len(self.blocks), self.blocks.shape[1] - self._count)
        return vector[: self._count], own  # type: ignore[return-value]
