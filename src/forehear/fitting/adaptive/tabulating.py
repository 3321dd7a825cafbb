"""Making the tables of cells from models, and refusing models that have none."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, concerning
from forehear.core.lapses import with_lapses

from ..grid import Grid, TabulatedGrid
from ..model import Model
from ..parameters import Parameter
from ..posterior import joint_prior
from .cells import UNIT_NATS, CellTable
from .outcomes import Outcomes, outcomes_of

_USUAL_NUMBERS, _MOST_NUMBERS = 32_000_000, 250_000_000  # of 4 bytes each, in all the tables
_FEWEST_CELLS, _USUAL_CELLS = 2000, 2**15
_NUMBERS_AT_ONCE = 500_000
_PROBED_CELLS, _PROBED_TRIALS = 256, 50
# The tables expect this share of stray responses, so that one slip never rules out the truth.
STRAYS = 0.005
_IN_ORDER = "its predictions depend on the trials before, so it cannot choose their order"


def on_a_grid(model: Model) -> Model:
    """Give a model as it is for one listener, or refuse it if it cannot choose trials."""
    with concerning(model.name):
        if not model.is_independent or getattr(model, "carries", False):
            raise InputError(_IN_ORDER)
        if not replace(model.alone(), parameters=()).has_grid:
            raise InputError("it is not fitted on a grid, which choosing trials needs")
        for p in model.free:
            if others := set(p.by) - {"listener"}:
                raise InputError(f"{p.name} differs by {min(others)}; run a session for each")
        if not (alone := model.alone().adjusted()).has_grid:
            raise InputError(
                f"with {len(model.free)} free parameters it has no grid, which choosing trials "
                "needs; fix some (--fix), or give each a number of cells (--grid)"
            )
    return alone


def tabulate(
    grids: Sequence[Grid], stimuli: pd.DataFrame, cells: int | None = None
) -> tuple[tuple[CellTable, ...], Outcomes]:
    """Tabulate each grid: whole if it has at most so many ``cells``, and else a sample of it."""
    predictions = []
    for grid in grids:
        with concerning(grid.model.name):
            _check_order(grid, stimuli.head(_PROBED_TRIALS))
            predictions.append(grid.predict(_sample(grid.model, _PROBED_CELLS), stimuli))
    outcomes = outcomes_of(predictions, len(stimuli))
    size = len(grids) * len(stimuli) * len(outcomes)
    cells = cells or min(max(_USUAL_NUMBERS // size, _FEWEST_CELLS), _USUAL_CELLS)
    if size * min(cells, max(math.prod(grid.model.shape) for grid in grids)) > _MOST_NUMBERS:
        raise InputError(
            f"{len(stimuli):,} stimuli in {cells:,} cells would take over 1 GB; use a smaller "
            "pool, fewer models or fewer cells"
        )
    return tuple(_table(grid, stimuli, outcomes, cells) for grid in grids), outcomes


def _table(grid: Grid, stimuli: pd.DataFrame, outcomes: Outcomes, most: int) -> CellTable:
    model = grid.model
    if math.prod(model.shape) <= most:
        prior: Floats = joint_prior([p.prior for p in model.parameters])
        cells = np.arange(len(prior))
    else:
        cells, counts = np.unique(_sample(model, most), return_counts=True)
        prior = counts.astype(np.float64)
        for each, at in zip(model.parameters, np.unravel_index(cells, model.shape), strict=True):
            prior *= (each.prior / _proposal(each))[at]
        prior /= prior.sum()
    surprisal = np.empty((len(stimuli), len(outcomes), len(cells)), np.uint16)
    size = max(_NUMBERS_AT_ONCE // (len(stimuli) * len(outcomes)), 1)
    for start in range(0, len(cells), size):
        part = slice(start, start + size)
        with concerning(model.name):
            p = outcomes.probabilities(grid.predict(cells[part], stimuli), len(stimuli))
            if not np.isfinite(p).all():
                raise InputError("it gave a response the probability nan")
        nats = -np.log(with_lapses(p, np.asarray(STRAYS), 1 / len(outcomes)))
        surprisal.transpose(2, 0, 1)[part] = np.rint(nats / UNIT_NATS)
    return CellTable(model.name, model.parameters, cells, prior, surprisal)


def _sample(model: Model, count: int) -> Ints:
    """Draw cells by a Halton sequence, which leaves smaller gaps than random numbers do."""
    from scipy.stats import qmc  # here, as it is slow to import

    points = qmc.Halton(len(model.parameters) or 1, seed=0).random(count).T
    cells = np.zeros(count, np.int64)
    for p, quantiles in zip(model.parameters, points, strict=False):
        cells = cells * len(p.values) + _proposal(p).cumsum()[:-1].searchsorted(quantiles)
    return cells


def _proposal(p: Parameter) -> Floats:
    """Follow the prior, but keep some of the narrow cells, which are narrow because they matter."""
    weights = np.maximum(p.prior, 0.5 / len(p.prior))
    return np.asarray(weights / weights.sum())


def _check_order(grid: Grid, trials: pd.DataFrame) -> None:
    """Try a model on the trials in another order and with responses, unless it tabulates them."""
    if isinstance(grid, TabulatedGrid):
        return
    model, order = grid.model, np.random.default_rng(0).permutation(len(trials))[1:]
    for cell in _sample(model, 3) if len(order) else ():
        values, numbers = grid.values_at(cell), np.arange(len(trials)) + 1
        try:
            first = model.predict(trials.assign(trial=numbers), values)
        except (AttributeError, KeyError) as error:
            if "response" in str(error):
                raise InputError(_IN_ORDER) from None
            raise
        outcomes = outcomes_of([first], len(trials))
        responses = np.resize(first.sample(np.random.default_rng(0)).response, len(order))
        others = trials.iloc[order].assign(trial=numbers[:-1], response=responses)
        second = model.predict(others, values)
        moved = outcomes if outcomes.edges is None else Outcomes(edges=outcomes.edges[order])
        expected = outcomes.probabilities(first, len(trials))[order]
        if not np.allclose(moved.probabilities(second, len(order)), expected, equal_nan=True):
            raise InputError(_IN_ORDER)
