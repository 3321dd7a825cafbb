"""A model's predictions at every combination of its parameters' values."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError

from .folds import HeldOut, held_out, log_probs, observed_in, own_generator
from .posterior import DRAWS, Draws, Posterior
from .responses import Bernoulli, Response

if TYPE_CHECKING:
    from .model import Model

_NUMBERS_AT_ONCE = 500_000  # cells times trials, few enough to stay in the processor's cache
_MOST_HELD = 60_000_000  # cells times folds
_MOST_MIXED = 5_000_000  # cells times trials, in the predictions of some folds


class CrossValidation(NamedTuple):
    """``log_likelihood`` is of all the responses, in nats, with the grid's shape.

    ``held_out`` predicts each trial by the posterior given the other folds, and ``log_evidences``
    has the log evidence of those other folds, for each fold.
    """

    log_likelihood: Floats
    held_out: HeldOut
    log_evidences: Floats


class Grid:
    """Scores one listener's trials at any ``cells``, which are indices into the flattened grid.

    This one calls the model's `predict`. A subclass may know a faster way to do any of its work.
    """

    def __init__(self, model: "Model") -> None:
        self.model = model
        self._broadcasts: bool | None = None

    def predict(self, cells: Ints, trials: pd.DataFrame) -> Response:
        """Give the distribution of responses, with the shape (cell, trial)."""
        if self._broadcasts is None:
            self._broadcasts = self._check_broadcasting(trials)
        return (self._together if self._broadcasts else self._one_by_one)(cells, trials)

    def log_likelihood(self, trials: pd.DataFrame) -> Floats:
        """Sum the scored responses' log probabilities, in nats, with the grid's shape."""
        return self.sums(trials, trials.scored.to_numpy()[None]).reshape(self.model.shape)

    def cross_validate(self, trials: pd.DataFrame) -> CrossValidation:
        """Predict each fold from the others."""
        *others, whole = self.posteriors_without_each_fold(trials)
        cells, weights, log_evidences = zip(*others, strict=True)
        return CrossValidation(whole, self.mixed(trials, cells, weights), np.array(log_evidences))

    def posteriors_without_each_fold(self, trials: pd.DataFrame) -> Iterator[Any]:
        """Yield for each fold the cells, weights and log evidence of the posterior given the other
        folds. Last, yield the log-likelihood of all the responses."""
        folds, priors = trials.fold.to_numpy(), [p.prior for p in self.model.parameters]
        others = (folds != np.arange(folds.max() + 1)[:, None]) & trials.scored.to_numpy()
        subsets = np.vstack([others, trials.scored])
        at_once = max(_MOST_HELD // math.prod(self.model.shape), 1)
        for start in range(0, len(subsets), at_once):
            for n, sums in enumerate(self.sums(trials, subsets[start : start + at_once]), start):
                if n == len(others):
                    yield sums.reshape(self.model.shape)
                else:
                    posterior = Posterior(sums.reshape(self.model.shape), priors)
                    yield *posterior.draws(), posterior.log_evidence

    def draws(self, cells: Ints, weights: Floats, trials: pd.DataFrame) -> Draws:
        """Turn weighted cells into equally likely draws, each at some place within its cell."""
        rng = own_generator(trials)
        picks = np.searchsorted(weights.cumsum(), (np.arange(DRAWS) + 0.5) / DRAWS)
        chosen = rng.permutation(cells[picks])
        pairs = zip(
            self.model.parameters, np.unravel_index(chosen, self.model.shape or 1), strict=False
        )
        return Draws(
            {p.name: p.within_cells(places, rng) for p, places in pairs if not p.is_fixed},
            partial(self._at_draws, chosen, trials),
            partial(self._at_one_draw, chosen, trials),
        )

    def _at_draws(self, cells: Ints, trials: pd.DataFrame, rows: Ints) -> Response:
        return self.predict(cells[rows], trials)

    def _at_one_draw(self, cells: Ints, trials: pd.DataFrame, row: int) -> Response:
        return self.model.predict(trials, self.values_at(cells[row]))

    def mixed(
        self, trials: pd.DataFrame, cells: Sequence[Ints], weights: Sequence[Floats]
    ) -> HeldOut:
        """Predict each fold's trials by a mixture of that fold's ``cells``."""
        union = np.unique(np.concatenate(cells))
        by_fold = np.zeros((len(union), len(cells)))
        for fold, (chosen, weight) in enumerate(zip(cells, weights, strict=True)):
            by_fold[np.searchsorted(union, chosen), fold] = weight
        folds, count = trials.fold.to_numpy(), -(-len(union) * len(trials) // _MOST_MIXED)
        parts = [
            held_out(self.predict(union[rows], trials), trials, by_fold[rows][:, folds])
            for rows in np.array_split(np.arange(len(union)), min(count, len(union)))
        ]
        nats, summaries, shuffled = zip(*parts, strict=True)
        return HeldOut(
            np.logaddexp.reduce(nats),
            {name: np.sum([each[name] for each in summaries], axis=0) for name in summaries[0]},
            None if shuffled[0] is None else np.logaddexp.reduce(shuffled),
        )

    def narrowed(self, model: "Model", trials: pd.DataFrame) -> "Grid":
        """Give the grid of the same model with narrower, finer ranges."""
        return model.grid(trials)

    def loss(self, name: str, trials: pd.DataFrame) -> Floats:
        """Compute one of the model's ``losses``, with length 1 on any axis that it ignores."""
        raise InputError(f"{self.model.name} has no loss {name}")

    def values_at(self, cell: int) -> dict[str, float]:
        """Give each parameter's value at a cell."""
        pairs = zip(self.model.parameters, np.unravel_index(cell, self.model.shape), strict=True)
        return {parameter.name: parameter.plain(parameter.values[n]) for parameter, n in pairs}

    def sums(self, trials: pd.DataFrame, subsets: Any) -> Floats:
        """Give the log-likelihood (subset, cell) of each subset (subset, trial) of the trials."""
        if type(self).log_likelihood is not Grid.log_likelihood:  # a subclass knows a faster way
            return np.array([self.log_likelihood(trials.assign(scored=x)).ravel() for x in subsets])
        trials, subsets = self.collapsed(trials, subsets)
        count, size = math.prod(self.model.shape), max(_NUMBERS_AT_ONCE // len(trials), 1)
        sums, subsets, observed = np.empty((len(subsets), count)), 1.0 * subsets, None
        for start in range(0, count, size):
            cells = np.arange(start, min(start + size, count))
            response = self.predict(cells, trials)
            observed = observed_in(trials, response.columns) if observed is None else observed
            sums[:, cells] = subsets @ np.atleast_2d(log_probs(response, observed)).T
        return sums

    def collapsed(self, trials: pd.DataFrame, subsets: Any) -> tuple[pd.DataFrame, Any]:
        """Merge any trials that must score alike, and count how many of each every subset has."""
        return trials, subsets

    def _together(self, cells: Ints, trials: pd.DataFrame) -> Response:
        values: dict[str, Any] = self.values_at(0)
        places = np.unravel_index(cells, self.model.shape or 1)
        for p, place in zip(self.model.parameters, places, strict=False):
            if not p.is_fixed:
                values[p.name] = p.values[place, None].astype(np.int64 if p.whole else np.float64)
        return self.model.predict(trials, values)

    def _one_by_one(self, cells: Ints, trials: pd.DataFrame) -> Response:
        return Stacked([self.model.predict(trials, self.values_at(cell)) for cell in cells])

    def _check_broadcasting(self, trials: pd.DataFrame) -> bool:
        """Test whether many cells at once give what each does alone.

        A loop over trials fails on columns of values, and a mean of them is silently wrong.
        """
        cells = np.random.default_rng(0).integers(math.prod(self.model.shape), size=5)
        alone = self._one_by_one(cells, trials)
        if set(alone.columns) <= set(trials):
            observed = observed_in(trials, alone.columns)
        else:  # trials that are yet to be presented
            observed = alone.sample(np.random.default_rng(0))
            observed = observed.iloc[np.arange(len(trials)) % len(observed)]
        expected = log_probs(alone, observed)
        try:
            together = log_probs(self._together(cells, trials), observed)
            return np.allclose(np.broadcast_to(together, expected.shape), expected, 1e-9, 1e-12)
        except Exception:  # the same code has just worked on plain numbers
            return False


class Stacked(Response):
    """The predictions for several settings, each of which was made alone."""

    def __init__(self, responses: Sequence[Response]) -> None:
        self.responses = responses
        vars(self).update(columns=responses[0].columns, has_baseline=responses[0].has_baseline)

    def log_prob(self, observed: pd.DataFrame) -> Floats:
        return np.array([response.log_prob(observed) for response in self.responses])

    def sample(self, rng: np.random.Generator) -> pd.DataFrame:
        return self.responses[int(rng.integers(len(self.responses)))].sample(rng)

    def summary(self) -> Mapping[str, Floats]:
        each = [response.summary() for response in self.responses]
        return {name: np.array([np.atleast_1d(one[name]) for one in each]) for name in each[0]}


class TabulatedGrid(Grid):
    """A grid that holds something for each distinct stimulus, as its model's ``key`` tells them."""

    def __init__(self, model: "Model", stimuli: pd.DataFrame) -> None:
        super().__init__(model)
        self.stimuli, self._keys = stimuli, pd.Index(stimuli[model.key])

    def collapsed(self, trials: pd.DataFrame, subsets: Any) -> tuple[pd.DataFrame, Any]:
        if self.predict(np.zeros(1, np.int64), trials.head(1)).columns != ("response",):
            return trials, subsets
        kinds = pd.factorize(trials.response.where(trials.scored), use_na_sentinel=False)[0]
        _, firsts, places = np.unique(
            kinds * len(self.stimuli) + self.rows(trials), return_index=True, return_inverse=True
        )
        return trials.iloc[firsts], np.array([np.bincount(places, x, len(firsts)) for x in subsets])

    def _at_one_draw(self, cells: Ints, trials: pd.DataFrame, row: int) -> Response:
        response = self.predict(cells[[row]], trials)
        if type(response) is Bernoulli and self.model.is_independent:
            return Bernoulli(response.p[0])
        return super()._at_one_draw(cells, trials, row)

    def rows(self, trials: pd.DataFrame) -> Ints:
        """Find each trial's place among the stimuli."""
        return np.asarray(self._keys.get_indexer(pd.Index(trials[self.model.key])))


def distinct(trials: pd.DataFrame, key: str = "stimulus_key") -> pd.DataFrame:
    """Take one trial of each stimulus, in an order that does not depend on the trials'."""
    return trials.drop_duplicates(key).sort_values(key)
