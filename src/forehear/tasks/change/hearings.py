"""A listener's signal through the same trials, for an optimiser's many settings.

Hearing takes most of a fit's time. So with few free settings, the signal is interpolated between
knots that all the folds share. With more, its derivatives are kept while the settings move little.
"""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.steps import rows_by_group
from forehear.fitting.model import Values
from forehear.fitting.parameters import SCALES, Parameter
from forehear.io.digests import digest

from .decision import on_decision_scale
from .models import ChangeModel
from .signals import SingleRuns
from .stimuli import course, steps_of

_KNOTS = 17  # across a setting's range
_MOST_INTERPOLATED = 2  # settings
# Distances on a setting's scale: within which the signal is linear, and derivatives stay good.
_NUDGE, _NEAR, _STALE = 1e-4, 2e-3, 0.3


class Hearings:
    """Gives the signal on its decision scale, with the trials end to end.

    A setting has one value, or one for each trial, which is the same throughout a person's.
    ``runs`` keeps the signals that other folds will need.
    """

    def __init__(
        self,
        model: ChangeModel,
        settings: Sequence[Parameter],
        trials: pd.DataFrame,
        runs: SingleRuns,
    ) -> None:
        self._model, self._settings, self._runs = model, settings, runs
        self._free = [p for p in settings if not p.is_fixed]
        self._key = digest(trials.timed_key.tolist(), trials.listener.tolist())
        people = rows_by_group(trials.listener, len(trials)).values()
        self._firsts = [rows[0] for rows in people]
        self._steps = [steps_of(trials.iloc[rows]) for rows in people]
        self._person = np.repeat(pd.factorize(trials.listener)[0], trials.sequence.map(len))
        is_sorted = (np.diff(self._person) >= 0).all()
        self._places = slice(None) if is_sorted else self._person.argsort(kind="stable").argsort()
        # Where the latest signal was heard, and where the slopes were taken: (setting, person).
        self._heard_at = self._sloped_at = np.full((len(self._free), len(people)), np.inf)
        self._signal, self._slopes = np.empty(0), list[Floats]()

    def exact(self, values: Values) -> Floats:
        """Hear the trials."""
        return self._heard(self._position(values)) if self._free else self._kept(())

    def quick(self, values: Values) -> Floats:
        """Give nearly the same signal, in much less time over many calls."""
        position = self._position(values)
        if len(self._free) <= _MOST_INTERPOLATED and not np.ptp(position, axis=1).any():
            return self._interpolated(position[:, 0])
        moves = position - self._heard_at
        if np.abs(moves).max() > _NEAR:
            self._heard_at, self._signal = position, self._heard(position)
            return self._signal
        if moves.any() and np.abs(self._heard_at - self._sloped_at).max() > _STALE:
            self._sloped_at, self._slopes = self._heard_at, [*map(self._slope, range(len(moves)))]
        signal = self._signal
        for n in np.flatnonzero(moves.any(axis=1)):
            signal = signal + self._slopes[n] * moves[n].take(
                self._person if np.ptp(moves[n]) > 1e-12 else 0
            )
        return signal

    def _position(self, values: Values) -> Floats:
        each = [
            SCALES[p.scale][0](np.take(values[p.name], self._firsts, mode="clip"))
            for p in self._free
        ]
        return np.reshape(each, (len(self._free), len(self._firsts)))

    def _slope(self, n: int) -> Floats:
        p, nudged = self._free[n], self._heard_at.copy()
        nudge = -_NUDGE if nudged[n].max() + _NUDGE > SCALES[p.scale][0](p.high) else _NUDGE
        nudged[n] += nudge
        return (self._heard(nudged) - self._signal) / nudge

    def _interpolated(self, position: Floats) -> Floats:
        corners = product(*map(_between_knots, self._free, position))
        signals = (
            np.prod([weight for _, weight in corner])
            * self._kept(tuple(knot for knot, _ in corner))
            for corner in corners
        )
        return np.asarray(sum(signals))

    def _kept(self, position: tuple[float, ...]) -> Floats:
        for_all = np.outer(position, np.ones(len(self._steps)))
        return self._runs.get(repr((self._key, position)), partial(self._heard, for_all))

    def _heard(self, position: Floats) -> Floats:
        fixed, signal, parts = {p.name: p.low for p in self._settings}, self._model.signal, []
        for steps, scaled in zip(self._steps, position.T, strict=True):
            pairs = zip(self._free, scaled, strict=True)
            free = {p.name: float(np.clip(SCALES[p.scale][1](x), *p.limits)) for p, x in pairs}
            parts.append(course(self._model.listener(fixed | free), signal, steps))
        return on_decision_scale(np.concatenate(parts)[self._places], signal)


def _between_knots(p: Parameter, scaled: float) -> list[tuple[float, float]]:
    """Give the knots on either side of a value on its scale, each with its weight."""
    low, high = SCALES[p.scale][0]([p.low, p.high])
    knots = np.linspace(low, high, _KNOTS).tolist()
    place = float(np.interp(scaled, knots, range(_KNOTS)))
    first = min(int(place), _KNOTS - 2)
    return [(knots[first], first + 1 - place), (knots[first + 1], place - first)]
