"""Grids for listeners whose answers are found by simulation, with a lapse as the last parameter."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import make_interp_spline

from forehear.core.arrays import Floats, Ints
from forehear.fitting import Grid, Listener, Model, Parameter
from forehear.fitting.parameters import SCALES

_FEW_REPEATS, _MOST_TIMES = 3, 40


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
        return _SimulatedGrid(self, np.array(sure), self.chance)


def hearings_for(trials: pd.DataFrame, least: int) -> int:
    """How often to simulate each stimulus: more, the more often listeners heard it.

    Otherwise the simulation's error would rival the responses', and intervals would be too narrow.
    """
    repeats = trials.groupby(["listener", "stimulus_key"]).size().mean()
    return int(least * np.clip(repeats // _FEW_REPEATS, 1, _MOST_TIMES))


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


class _SimulatedGrid(WithLapses):
    def log_likelihood_within(self, model: Model, rows: Ints, trials: pd.DataFrame) -> Floats:
        """Simulating is slow, but its results vary smoothly, so they are interpolated."""
        sure = self._sure.reshape(*self.model.shape[:-1], -1)
        pairs = zip(self.model.parameters[:-1], model.parameters[:-1], strict=True)
        for axis, (coarse, fine) in enumerate(pairs):
            if not coarse.is_fixed:
                known, wanted = (SCALES[p.scale][0](p.values) for p in (coarse, fine))
                sure = make_interp_spline(known, sure, k=min(3, len(known) - 1), axis=axis)(wanted)
        finer = WithLapses(model, sure.reshape(-1, sure.shape[-1]).clip(0, 1), self._chance)
        return finer.log_likelihood(rows, trials.response.to_numpy() == 1)
