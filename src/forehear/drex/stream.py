"""A listener in mid-sequence, for live use."""

import numpy as np
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice, check_integer
from forehear.core.steps import as_matrix

from .filtering import Filter
from .forecast import Forecast
from .late import LateFilter
from .outputs import Outputs

_NUMBERS = float, int


class Stream:
    """A D-REX listener in mid-sequence, who hears one value at a time.

    Make one with `DREX.stream`. Its outputs are the same as those of `DREX.listen`.

    Parameters
    ----------
    state
        The filter that holds the hypotheses and beliefs.
    hazard : float or (time,)
        The prior probability of a change after each step.

    References
    ----------
    Skerritt-Davis (2020), section 2.2.2.

    Examples
    --------
    >>> from forehear import DREX
    >>> live = DREX(order=1).with_prior(60, variance=9).stream()
    >>> bits = [live.step(pitch).joint_surprisal for pitch in (60, 61, 60, 75)]
    >>> int(np.argmax(bits))
    3
    """

    def __init__(self, state: Filter | LateFilter, hazard: float | Floats) -> None:
        self._filter, self._steps = state, 0
        self._hazard, self._varies = np.array(hazard, ndmin=1), not isinstance(hazard, float)
        self._one_number = np.empty((1, 1))

    def step(self, value: ArrayLike) -> Outputs:
        """Hear one step.

        Parameters
        ----------
        value : float or (feature,)
            What is heard. NaN is missing.

        Returns
        -------
        Outputs
            That step's ``surprisal`` in bits, ``predicted``, ``change_probability`` and the rest.
        """
        if isinstance(value, _NUMBERS):  # converting it would take longer than hearing it
            (x := self._one_number)[0, 0] = value
        else:
            x = as_matrix(np.reshape(value, (1, -1)))
        return Outputs(self._hear(x)[:, 0])

    def steps(self, values: ArrayLike) -> Outputs:
        """Hear several steps in turn.

        Parameters
        ----------
        values : (time,) or (time, feature)
            What is heard. NaN is missing.

        Returns
        -------
        Outputs
            The outputs of `step`, each with time as its first axis.
        """
        return Outputs(self._hear(as_matrix(values)))

    def _hear(self, x: Floats) -> Floats:
        (steps, features), hazard = x.shape, self._hazard
        if features != (needed := len(self._filter.families)):
            raise InputError(f"each step needs {needed} value(s); got {features}")
        if self._varies and len(hazard := hazard[self._steps : self._steps + steps]) < steps:
            raise InputError(f"hazard has values for only {len(self._hazard)} steps")
        table = self._filter.hear(x, hazard)
        self._steps += steps
        return table

    @property
    def beliefs(self) -> Floats:
        """The belief that the context is 0, 1, 2, ... heard steps long."""
        return self._filter.beliefs()

    def forecast(self, feature: int | str = 0) -> Forecast:
        """Give the predictive distribution of one feature's next value.

        Parameters
        ----------
        feature
            The feature's name, or its number from 0.

        Returns
        -------
        Forecast
            The distribution, which has a ``density``, a ``location`` and an ``entropy``.
        """
        names = list(self._filter.families)
        if isinstance(feature, str):
            feature = names.index(check_choice("feature", feature, names))
        return self._filter.forecast(check_integer("feature", feature, 0, len(names) - 1))

    def grid(self, x: Floats, points: int) -> list[Floats]:
        """Choose the values at which to show each feature's predictive density.

        Parameters
        ----------
        x : (time, feature)
            The input that the grids should span.
        points
            The greatest number of values in a grid.

        Returns
        -------
        list of (value,)
            Ascending values for each feature.
        """
        families = self._filter.families.values()
        return [family.grid(values, points) for family, values in zip(families, x.T, strict=True)]

    def draw(self, rng: np.random.Generator, *, within_sds: float = np.inf) -> list[float]:
        """Draw the next step from the present predictions, without hearing it.

        Parameters
        ----------
        rng
            A NumPy generator.
        within_sds
            A value further than this many of the prior's SDs from its mean is drawn again.

        Returns
        -------
        list of float
            A value for each feature.
        """
        return self._filter.draw(rng, within_sds)
