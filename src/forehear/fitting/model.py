"""What fitting asks of a model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, ClassVar, Self, TypeAlias

import pandas as pd

from forehear.core.errors import InputError
from forehear.core.methods import Described

from .grid import Grid
from .parameters import Adjustments, Parameter
from .responses import Response

Values: TypeAlias = Mapping[str, Any]

_MOST_CELLS = 60_000_000  # two arrays of 480 MB on each core


@dataclass(frozen=True, kw_only=True)
class Model(Described, ABC):
    """A distribution of what a person does on each trial, for any values of some parameters.

    `forehear.model` makes one from a plain function, which is enough for most purposes. A subclass
    defines `predict`, and may offer a faster `grid`.

    Parameters
    ----------
    name
        What tables call it.
    parameters
        Each one's range and prior.
    starts
        From how many places the Laplace approximation seeks the peak of the posterior.
    is_independent
        Whether a listener's responses are independent, given the parameters and the trials before.

    Attributes
    ----------
    description, references
        For a report's methods: a phrase that completes "The model was", and the full reference of
        each work that it cites.

    Examples
    --------
    >>> import forehear
    >>> def coin(trials, values):
    ...     return forehear.Bernoulli(values["p"])
    >>> forehear.model(coin, p=forehear.Free(0, 1))
    <Model coin(p)>
    """

    # A column, if the trials have it, that is the same wherever the stimulus is.
    key: ClassVar[str] = "stimulus_key"
    # Criteria besides likelihood that its grid can minimise.
    losses: ClassVar[tuple[str, ...]] = ()
    # In nats a trial, if its parameters trade off along ridges. A fit ends at so small a step, and
    # even with 0, a joint fit stops once its predictions settle.
    negligible_gain: ClassVar[float | None] = None
    # The cells of a parameter that states none, when 1, 2, 3, or more are free.
    usual_cells: ClassVar[tuple[int, ...]] = (200, 60, 28, 14)

    name: str
    parameters: tuple[Parameter, ...] = ()
    starts: int = 3
    is_independent: bool = True

    @abstractmethod
    def predict(self, trials: pd.DataFrame, values: Values) -> Response:
        """Give the distribution of each trial's response, with a value for each parameter.

        Parameters
        ----------
        trials
            A row for each trial, as the task read it.
        values
            By each parameter's name, a number or an array that broadcasts against the trials.

        Returns
        -------
        Response
            The distributions, with the trials on the last axis.
        """

    def grid(self, trials: pd.DataFrame) -> Grid:
        """Work out all that the listeners who heard these trials' stimuli have in common.

        Parameters
        ----------
        trials
            A row for each trial, as the task read it.

        Returns
        -------
        Grid
            What computes a listener's likelihood in every cell. By default, it calls `predict`.
        """
        return Grid(self)

    def predictor(self, trials: pd.DataFrame) -> Callable[[Values], Response]:
        """Give `predict` for an optimiser's many calls. It may be a quicker approximation.

        Parameters
        ----------
        trials
            A row for each trial, as the task read it.

        Returns
        -------
        callable
            A function from the parameters' values to a `Response` for these trials.
        """
        return partial(self.predict, trials)

    def blind_to(self, trials: pd.DataFrame, fold: int) -> pd.DataFrame:
        """Give the trials to fit when a fold is held out.

        Parameters
        ----------
        trials
            A row for each trial, with its ``fold`` and whether it is ``scored``.
        fold
            The number of the fold that is held out.

        Returns
        -------
        pandas.DataFrame
            The same trials, with that fold's no longer ``scored``.
        """
        return trials.assign(scored=trials.scored & (trials.fold != fold))

    def refitted(self, trials: pd.DataFrame, fold: int) -> Response | None:
        """Predict a fold from the other folds, if the model has no parameters and fits itself.

        Parameters
        ----------
        trials
            A row for each trial, with its ``fold`` and whether it is ``scored``.
        fold
            The number of the fold that is held out.

        Returns
        -------
        Response or None
            A prediction for every trial, or None if the parameters are to be fitted as usual.
        """
        return None

    def saved(self, values: Values) -> dict[str, Any]:
        """Give the record of a fitted listener, from which its task can simulate that listener.

        Parameters
        ----------
        values
            A value for each parameter, by name.

        Returns
        -------
        dict
            What can be written as JSON. By default, that is the model's name and the values.
        """
        return {"name": self.name.partition(":")[0], "model": dict(values)}

    def stated_settings(self) -> Mapping[str, Any]:
        """Give the settings that are neither parameters nor defaults, for a report's methods.

        Returns
        -------
        dict
            Their values by name. By default there are none.
        """
        return {}

    def cache_key(self) -> str | None:
        """Give a text that changes with the model's predictions, or None if none is known.

        Returns
        -------
        str or None
            The key under which finished fits are reused. With None, every fit is made afresh.
        """
        return repr(self) if type(self).__module__.startswith("forehear.") else None

    def overdispersion(self, trials: pd.DataFrame, values: Values) -> float:
        """Estimate how many times more the responses vary than the model says, on a grid.

        Parameters
        ----------
        trials
            One listener's trials with their responses, or in a population, everyone's.
        values
            The fitted parameters by name. In a population, each has a value for every trial.

        Returns
        -------
        float
            The ratio of the variances. By default it is 1, which leaves the posterior as it is.
        """
        return 1.0

    def together(self) -> Self:
        """Give the model with its listeners' parameters pooled, for the Laplace approximation.

        Returns
        -------
        Model
            A copy in which each parameter that is by listener has a ``spread``.
        """
        pooled = (
            replace(p, spread=p.spread or 1.0 * ("listener" in p.by)) for p in self.parameters
        )
        return replace(self, parameters=tuple(pooled))

    def for_simulation(self, trials: pd.DataFrame) -> Self:
        """Give the model with any typical ranges that depend on what is heard.

        Parameters
        ----------
        trials
            The design that will be simulated.

        Returns
        -------
        Model
            By default, this model unchanged.
        """
        return self

    def alone(self) -> Self:
        """Give the model with one value of every parameter for each listener.

        Returns
        -------
        Model
            A copy in which nothing is shared or pooled between listeners.
        """
        return replace(
            self, parameters=tuple(replace(p, by=("listener",), spread=0) for p in self.parameters)
        )

    @property
    def free(self) -> list[Parameter]:
        """The parameters that are not fixed."""
        return [parameter for parameter in self.parameters if not parameter.is_fixed]

    @property
    def is_pooled(self) -> bool:
        """Whether all the listeners are fitted together."""
        return any(parameter.is_pooled for parameter in self.parameters)

    @property
    def has_grid(self) -> bool:
        """Whether it is fitted on a grid, and not by the Laplace approximation."""
        is_few = len(self.free) <= len(self.usual_cells) or any(p.whole for p in self.free)
        is_stated = all(p.cells for p in self.free)
        return all(p.by == ("listener",) and not p.spread for p in self.free) and (
            is_few or is_stated
        )

    @property
    def methods(self) -> tuple[str, ...]:
        """The methods by which it can be fitted."""
        return ("posterior", "likelihood", *self.losses) if self.has_grid else ("posterior",)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of its grid."""
        return tuple(len(parameter.values) for parameter in self.parameters)

    def adjusted(self, *adjustments: Adjustments) -> Self:
        """Apply a user's changes to the parameters, in order, and settle the size of any grid.

        Parameters
        ----------
        *adjustments
            Fixed values, ranges, numbers of cells and true values, by each parameter's name.

        Returns
        -------
        Model
            A copy with those parameters.
        """
        changed = (reduce(lambda p, adjust: adjust(p), adjustments, p) for p in self.parameters)
        model = replace(self, parameters=tuple(changed))
        if not model.has_grid:
            return model
        cells = self.usual_cells[min(len(model.free), len(self.usual_cells)) - 1]
        sized = (replace(p, cells=p.cells or cells) for p in model.parameters)
        model = replace(model, parameters=tuple(sized))
        if (count := math.prod(model.shape)) > _MOST_CELLS:
            raise InputError(
                f"the grid of {self.name} has {count:,} cells, over the limit of "
                f"{_MOST_CELLS:,}; fix a parameter (--fix) or use fewer cells (--grid)"
            )
        return model
