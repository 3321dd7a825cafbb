"""Grids for listeners whose answers are found by simulation, with a lapse as the last parameter."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats, Ints
from forehear.fitting import Grid, Listener, Model, Parameter


@dataclass(frozen=True, kw_only=True)
class SimulatedModel(Model):
    """``make`` gives a listener for its ``settings`` and the parameters' values.

    Every cell hears the same noise, so the likelihood is smooth. A guess is a 1 by ``chance``.
    """

    make: Callable[..., Any] = field(repr=False)
    settings: Mapping[str, Any]
    chance: float
    hearings: int

    def listener(self, values: Mapping[str, float]) -> Listener:
        made: Listener = self.make({**self.settings, **values})
        return made

    def grid(self, stimuli: pd.DataFrame) -> Grid:
        names, cells = (
            [p.name for p in self.parameters],
            product(*(p.values for p in self.parameters[:-1])),
        )
        listeners = (
            self.make({**self.settings, **dict(zip(names, (*cell, 0), strict=True))})
            for cell in cells
        )
        sure = [each.probability(stimuli, hearings=self.hearings) for each in listeners]
        return WithLapses(self, np.array(sure), self.chance)


def fixed_by(settings: Mapping[str, Any], parameters: Sequence[Parameter]) -> tuple[Parameter, ...]:
    """Fix each parameter to which the settings give a value, or the fit would ignore that value."""
    return tuple(p.within(settings[p.name]) if p.name in settings else p for p in parameters)


class WithLapses(Grid):
    """``sure`` is (setting of the other parameters, stimulus), with no lapses."""

    def __init__(self, model: Model, sure: Floats, chance: float) -> None:
        super().__init__(model)
        self._sure, self._chance, self._lapses = sure, chance, model.parameters[-1].values

    def probability(self, cells: Ints, rows: Ints) -> Floats:
        setting, lapse = np.divmod(cells, len(self._lapses))
        lapses = self._lapses[lapse, None]
        return np.asarray(lapses * self._chance + (1 - lapses) * self._sure[setting][:, rows])
