"""A mixture of Student's t distributions: the prediction of every continuous family."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import entr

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

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(8)
_NEGLIGIBLE = 1e-13  # of the mass, when integrating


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
        return float(self.locations[k] + self._scales[k] * rng.standard_t(self.dofs[k]))

    def density(self, z: Floats, negligible: float) -> Floats:
        reach = self._reach(negligible)
        first = np.searchsorted(z, self.locations - reach)
        last = np.searchsorted(z, self.locations + reach)
        values, density = np.zeros((2, padded(len(z))))
        values[: len(z)] = z
        components = np.stack([self.weights, self.locations, self.spreads, self.dofs], axis=1)
        _add_densities(components, heights(self.dofs), first, last, values, density)
        return density[: len(z)]

    def entropy(self) -> float:
        """Integrate the entropy in bits, on Gauss-Legendre panels that widen from each peak."""
        edges = self._panel_edges()
        middles, halves = (edges[1:] + edges[:-1])[:, None] / 2, np.diff(edges)[:, None] / 2
        density = self.density((middles + halves * _NODES).ravel(), _NEGLIGIBLE)
        return float(np.sum(entr(density) * (halves * _NODE_WEIGHTS).ravel()) / np.log(2))

    @cached_property
    def _scales(self) -> Floats:
        return np.sqrt(self.spreads / self.dofs)

    def _reach(self, negligible: float) -> Floats:
        """Find how far out each component has more than ``negligible`` mass left."""
        if negligible == 0:
            return np.where(self.weights > 0, np.inf, 0.0)
        excess = np.log(np.maximum(self.weights / negligible, 1))
        growth: Floats = np.expm1(np.minimum(2 * excess / self.dofs, 200))
        return np.sqrt(self.spreads * growth)

    def _panel_edges(self) -> Floats:
        # Snapped to multiples of powers of two, the edges of similar components coincide.
        reach = self._reach(_NEGLIGIBLE)
        scales, locations = self._scales[reach > 0], self.locations[reach > 0]
        steps = np.exp2(np.floor(np.log2(scales)))
        peaks = np.unique(np.round(locations / steps) * steps + 1j * steps)[:, None, None]
        doublings = np.ceil(np.log2(reach.max() / steps.min()))
        widths = peaks.imag * np.exp2(np.arange(doublings + 1))[:, None]
        return np.unique((np.round(peaks.real / widths) + np.arange(-4, 5)) * widths)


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
