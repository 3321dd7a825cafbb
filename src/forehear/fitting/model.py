"""What fitting asks of a model. Trials are rows of a DataFrame, and a response is 1 or 0."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError

from .parameters import Adjustments, Parameter
from .posterior import Posterior

LEAST_PROBABILITY = 1e-9  # so that no response is impossible
_MOST_CELLS = 60_000_000  # two arrays of 480 MB on each core
_CHUNK = 4096


class Listener(Protocol):
    """A model with a value for each parameter."""

    def probability(self, trials: pd.DataFrame) -> Floats:
        """Of response 1 on each trial."""

    def to_dict(self) -> dict[str, Any]: ...


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """``losses`` are the criteria, besides likelihood, that its grid can minimise."""

    losses: ClassVar[tuple[str, ...]] = ()

    name: str
    parameters: tuple[Parameter, ...]

    @abstractmethod
    def grid(self, stimuli: pd.DataFrame) -> "Grid":
        """Work out all that the listeners who heard these stimuli have in common."""

    @abstractmethod
    def listener(self, values: Mapping[str, float]) -> Listener: ...

    def for_simulation(self, trials: pd.DataFrame) -> Self:
        """With any typical ranges that depend on what is heard."""
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(parameter.values) for parameter in self.parameters)

    def adjusted(self, adjustments: Adjustments) -> Self:
        return replace(self, parameters=tuple(map(adjustments, self.parameters)))

    def check_size(self) -> None:
        if (cells := np.prod(self.shape, dtype=float)) > _MOST_CELLS:
            raise InputError(
                f"the grid of {self.name} has {cells:,.0f} cells, over the limit of "
                f"{_MOST_CELLS:,}; fix a parameter (--fix) or use fewer cells (--grid)"
            )


class CrossValidation(NamedTuple):
    """``log_likelihood`` is of all the responses, in nats, with the grid's shape.

    ``held_out`` is each trial's probability of response 1 under the posterior given the other
    folds, and ``log_evidences`` has the log evidence of those other folds, for each fold.
    """

    log_likelihood: Floats
    held_out: Floats
    log_evidences: Floats


class Grid(ABC):
    """A model's predictions at every combination of its parameters' values.

    ``cells`` are indices into the flattened grid, and ``rows`` into the stimuli.
    """

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def probability(self, cells: Ints, rows: Ints) -> Floats:
        """(cell, row): of response 1."""

    def log_likelihood(self, rows: Ints, yes: Flags) -> Floats:
        """In nats, with the grid's shape. A model may know a faster way."""
        cells = np.arange(np.prod(self.model.shape))
        parts = np.array_split(cells, len(cells) // _CHUNK + 1)
        sums = [log_likelihoods(self.probability(part, rows), yes).sum(axis=1) for part in parts]
        return np.concatenate(sums).reshape(self.model.shape)

    def cross_validate(self, rows: Ints, responses: Floats, folds: Ints) -> CrossValidation:
        """Predict each fold from the others. A model may know a faster way.

        Folds are numbered from 0, and a response that was missed is NaN.
        """
        answered, yes = ~np.isnan(responses), responses == 1
        log_likelihood = self.log_likelihood(rows[answered], yes[answered])
        priors = [p.prior for p in self.model.parameters]
        held_out, log_evidences = np.empty(len(rows)), np.empty(folds.max() + 1)
        for number in range(len(log_evidences)):
            fold = folds == number
            held = self.log_likelihood(rows[answered & fold], yes[answered & fold])
            others = Posterior(np.subtract(log_likelihood, held, out=held), priors)
            cells, weights = others.draws()
            held_out[fold] = weights @ self.probability(cells, rows[fold])
            log_evidences[number] = others.log_evidence
        return CrossValidation(log_likelihood, held_out, log_evidences)

    def log_likelihood_within(self, model: Model, rows: Ints, trials: pd.DataFrame) -> Floats:
        """The log-likelihood of these trials for the same model with narrower, finer ranges."""
        _, firsts, places = np.unique(rows, return_index=True, return_inverse=True)
        grid = model.grid(trials.iloc[firsts])
        return grid.log_likelihood(places, trials.response.to_numpy() == 1)

    def loss(self, name: str, rows: Ints, trials: pd.DataFrame) -> Floats:
        """One of the model's ``losses``, with length 1 on any axis that it ignores."""
        raise InputError(f"{self.model.name} has no loss {name}")


def log_likelihoods(probability: Floats, yes: Flags) -> Floats:
    kept = probability.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return np.log(np.where(yes, kept, 1 - kept))
