"""A mixture of Student's t distributions: the prediction of every continuous family."""

from dataclasses import dataclass

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import (
    WIDTH,
    exp2,
    kernel,
    padded,
    student_height,
    student_log2_density,
    view,
)

from ._base import DOF, LOCATION, SHARE, SPREAD, Family
from ._entropy import entropies


@dataclass(frozen=True)
class StudentMixture:
    """A mixture of Student's t. Each of ``spreads`` is its dof times its squared scale."""

    weights: Floats
    locations: Floats
    spreads: Floats
    dofs: Floats

    def location(self) -> float:
        return float(self.weights @ self.locations)

    def sample(self, rng: np.random.Generator) -> float:
        k = rng.choice(len(self.weights), p=self.weights / self.weights.sum())
        scale = np.sqrt(self.spreads[k] / self.dofs[k])
        return float(self.locations[k] + scale * rng.standard_t(self.dofs[k]))

    def density(self, z: Floats, negligible: float) -> Floats:
        reach = self._reach(negligible)
        first = np.searchsorted(z, self.locations - reach)
        last = np.searchsorted(z, self.locations + reach)
        values, density = np.zeros((2, padded(len(z))))
        values[: len(z)] = z
        components = np.stack([self.weights, self.locations, self.spreads, self.dofs], axis=1)
        _add_densities(components, heights(self.dofs), first, last, values, density)
        return density[: len(z)]

    def _reach(self, negligible: float) -> Floats:
        """Find how far out each component has more than ``negligible`` mass left."""
        if negligible == 0:
            return np.where(self.weights > 0, np.inf, 0.0)
        excess = np.log(np.maximum(self.weights / negligible, 1))
        growth: Floats = np.expm1(np.minimum(2 * excess / self.dofs, 200))
        return np.sqrt(self.spreads * growth)


class StudentFamily(Family):
    """A family whose hypotheses predict with components that are Student's t."""

    def predict(self, components: Floats, beliefs: Floats, lags: Floats) -> StudentMixture:
        weights = beliefs * components[:, SHARE]
        parameters = (components[:, row][weights > 0] for row in (LOCATION, SPREAD, DOF))
        return StudentMixture(weights[weights > 0], *parameters)

    def entropies(self, components: Floats, beliefs: Floats) -> Floats:
        return entropies(components, beliefs)


def heights(dofs: Floats) -> Floats:
    """Apply `student_height` to each element."""
    values = np.ones(padded(len(dofs)))
    values[: len(dofs)] = dofs
    _to_heights(values)
    return values[: len(dofs)]


@kernel
def _to_heights(values: Floats) -> None:
    lanes = view(values)
    for i in range(len(values) // WIDTH):
        lanes[i] = student_height(lanes[i])


@kernel
def _add_densities(
    components: Floats, height: Floats, first: Ints, last: Ints, values: Floats, density: Floats
) -> None:
    z, mixture = view(values), view(density)
    for k in range(len(components)):
        weight, location, spread, dof = components[k]
        if first[k] < last[k]:
            for i in range(first[k] // WIDTH, (last[k] + WIDTH - 1) // WIDTH):
                log_density = student_log2_density(z[i] - location, spread, dof, height[k])
                mixture[i] += weight * exp2(log_density)
