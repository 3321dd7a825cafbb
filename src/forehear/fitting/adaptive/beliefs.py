"""The posterior over a table's cells, and the information that each stimulus would add to it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from forehear.core.arrays import Floats, Ints

from ..parameters import Parameter
from .cells import UNIT_NATS, CellTable
from .rules import Estimate

# The fewest cells, in effect, that a posterior may rest on: of a whole grid, and of a sample.
_FEWEST_OF_ALL, _FEWEST_OF_SAMPLE = 1.5, 20
_COOLING, _MOST_COOLINGS = 0.8, 40


class Belief(NamedTuple):
    """The posterior ``weights`` of a table's cells, and the log evidence for its model."""

    weights: Floats
    log_evidence: float


def belief(table: CellTable, log_likelihood: Floats) -> Belief:
    """Weigh the cells, but never so sharply that only a few are left.

    In a long session the posterior gets narrower than the gaps between the cells. The likelihood is
    then raised to a power below 1, so the SD does not vanish and trials still have information.
    """
    nats = log_likelihood - (peak := log_likelihood.max())
    weights = table.prior * np.exp(nats.clip(-50))
    log_evidence = float(peak + np.log(weights.sum()))
    is_whole = len(table.cells) == math.prod(table.shape)
    fewest = min(_FEWEST_OF_ALL if is_whole else _FEWEST_OF_SAMPLE, len(table.cells) / 4)
    for n in range(1, _MOST_COOLINGS):
        if weights.sum() ** 2 >= fewest * (weights @ weights):
            break
        weights = table.prior * np.exp((nats * _COOLING**n).clip(-50))
    return Belief(weights / weights.sum(), log_evidence)


def thinned(weights: Floats, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Choose at most so many cells to stand for the posterior, and give the weight of each."""
    if len(weights) <= count:
        return np.arange(len(weights)), weights
    below = weights.cumsum()
    quantiles = (np.arange(count) + rng.random(count)) / count
    cells, counts = np.unique(below[:-1].searchsorted(quantiles), return_counts=True)
    return cells, counts / count


def predictions(table: CellTable, cells: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Give the predicted outcomes (stimulus, outcome), and each stimulus's information in nats.

    The mutual information of outcome and cell is H(w @ p) - w @ H(p), where H is the entropy.
    """
    log_p = table.by_cell[cells].reshape(len(cells), -1) * np.float32(-UNIT_NATS)
    p, w, shape = np.exp(log_p), weights.astype(np.float32), table.by_cell.shape[1:]
    predicted = (w @ p).reshape(shape).astype(np.float64)
    minus_entropy = (w @ np.multiply(p, log_p, out=log_p)).reshape(shape)
    return predicted, (entr(predicted) + minus_entropy).sum(axis=1)


def information_about_model(predicted: Floats, probabilities: Floats) -> Floats:
    """Give each stimulus's, in nats, from the models' ``predicted`` (model, stimulus, outcome)."""
    mixed = np.tensordot(probabilities, predicted, 1)
    return np.asarray(entr(mixed).sum(axis=-1) - probabilities @ entr(predicted).sum(axis=-1))


def estimates_of(
    model: str, parameters: Sequence[Parameter], marginals: Sequence[Floats]
) -> Iterator[Estimate]:
    """Summarise each free parameter, from the posterior probability of each of its cells."""
    for p, masses in zip(parameters, marginals, strict=True):
        if not p.is_fixed:
            mean, low, high = p.summary(masses)
            yield Estimate(
                model, p.name, mean, p.sd(masses), low, high, p.scale == "log", p.is_pressed(masses)
            )
