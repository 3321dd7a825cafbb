"""A listener in mid-sequence, for live use."""

import numpy as np
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice, check_integer
from forehear.core.steps import as_matrix

from .filtering import Filter, Outputs
from .forecast import Forecast
from .late import LateFilter


class Stream:
    """Hears one value at a time, with the same outputs as `DREX.listen`. See `DREX.stream`."""

    def __init__(self, state: Filter | LateFilter, hazard: float | Floats) -> None:
        self._filter, self._hazard, self._steps = state, hazard, 0

    def step(self, value: ArrayLike) -> Outputs:
        """Hear a number, or one for each feature; NaN is missing. Return that step's outputs."""
        outputs = self.steps(np.reshape(value, (1, -1)))
        return Outputs(*(values[0] for values in vars(outputs).values()))

    def steps(self, values: ArrayLike) -> Outputs:
        """Hear several steps, (time,) or (time, feature). Return their outputs."""
        x, features = as_matrix(values), len(self._filter.families)
        if x.shape[1] != features:
            raise InputError(f"each step needs {features} value(s); got {x.shape[1]}")
        if isinstance(self._hazard, float):
            hazard = np.full(len(x), self._hazard)
        elif len(hazard := self._hazard[self._steps : self._steps + len(x)]) < len(x):
            raise InputError(f"hazard has values for only {len(self._hazard)} steps")
        outputs = self._filter.hear(x, hazard)
        self._steps += len(x)
        return outputs

    @property
    def beliefs(self) -> Floats:
        """The belief that the context is 0, 1, 2, ... heard steps long."""
        return self._filter.beliefs()

    def forecast(self, feature: int | str = 0) -> Forecast:
        """The distribution of the next value of a feature, given by name or by number from 0."""
        names = list(self._filter.families)
        if isinstance(feature, str):
            feature = names.index(check_choice("feature", feature, names))
        return self._filter.forecast(check_integer("feature", feature, 0, len(names) - 1))

    def grid(self, x: Floats, points: int) -> list[Floats]:
        """For each feature of ``x`` (time, feature), values at which to show its density."""
        families = self._filter.families.values()
        return [family.grid(values, points) for family, values in zip(families, x.T, strict=True)]

    def draw(self, rng: np.random.Generator, *, within_sds: float = np.inf) -> list[float]:
        """A value for each feature, from the present predictions. It is not heard."""
        return self._filter.draw(rng, within_sds)
