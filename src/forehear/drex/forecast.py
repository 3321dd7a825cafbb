"""The predictive distribution of one feature's next value, in the feature's unit."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats
from forehear.core.errors import InputError

from .families import Family, Prediction

_MOST_DRAWS = 100


@dataclass(frozen=True)
class Forecast:
    """The distribution p(x[t] | x[:t]), noise included. A Poisson x is the window's count.

    It has no variance while a young hypothesis has weight, so it is summarised by its location
    and its entropy.
    """

    _family: Family
    _components: Floats
    _beliefs: Floats
    _lags: Floats = field(default_factory=lambda: np.empty(0))

    @cached_property
    def _encoded(self) -> Prediction:
        return self._family.predict(self._components, self._beliefs, self._lags)

    def density(self, values: ArrayLike, *, negligible: float = 0.0) -> Floats:
        """Evaluate the density at each value; for the Poisson family, the probability.

        For speed, hypotheses' tails that hold less than ``negligible`` mass may be left out.
        """
        x = np.asarray(values, dtype=np.float64)
        possible = self._family.in_range(x)
        ascending, position = np.unique(x[possible], return_inverse=True)
        encoded = self._encoded.density(self._family.encode(ascending), negligible)
        density = np.where(np.isnan(x), np.nan, 0.0)
        density[possible] = (encoded / np.exp2(self._family.log2_unit(ascending)))[position]
        return density

    def location(self) -> float:
        """Give the predicted value, which is the hypotheses' locations weighted by belief."""
        return float(self._family.decode(np.array(self._encoded.location())))

    def entropy(self) -> float:
        """Give the entropy to within 0.01 bit. It depends on the unit, and can be negative."""
        bits = self._family.entropies(self._components[None], self._beliefs[None])
        return float(self._family.in_its_unit(bits[0], np.array(self.location())))

    def sample(self, rng: np.random.Generator, within_sds: float = np.inf) -> float:
        """Draw a value, and again while it is further from the prior than ``within_sds``."""
        low, high = self._family.encoded_range(within_sds)
        for _ in range(_MOST_DRAWS):
            if low <= (z := self._encoded.sample(rng)) <= high:
                break
        value = float(self._family.decode(np.clip(np.array(z), low, high)))
        if value and not 1e-300 < abs(value) < 1e300:
            raise InputError("a value was drawn beyond the range of a double")
        return value
