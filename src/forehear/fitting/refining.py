"""Finer cells where the posterior is, if it is too narrow for the grid.

A grid has each cell's likelihood only at the cell's middle. With many trials the posterior falls
within a cell or two, and then neither its mean nor its interval can be read from that grid.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats, Ints

from .grid import Grid
from .parameters import Parameter
from .posterior import Posterior

_LEAST_SD_CELLS = 0.6  # a posterior that two cells share equally has an SD of half a cell
_NEGLIGIBLE = 1e-3
_SPLIT, _MOST_ROUNDS = 3, 4
_FEW_CELLS = 200_000  # a finer grid may have this many, or as many as the first grid


class Marginals(NamedTuple):
    """``masses`` has the posterior probability of each cell of each parameter of the ``grid``, and
    ``draws`` are cells that stand for the whole posterior, with their weights."""

    grid: Grid
    masses: Sequence[Floats]
    log_evidence: float
    draws: tuple[Ints, Floats]


def refined(trials: pd.DataFrame, coarse: Marginals) -> Marginals:
    """Narrow the ranges and split their cells, until every posterior spans a few cells."""
    grid = coarse.grid
    current, most_cells = coarse, max(math.prod(grid.model.shape), _FEW_CELLS)
    for _ in range(_MOST_ROUNDS):
        pairs = list(zip(current.grid.model.parameters, current.masses, strict=True))
        if not any(_is_too_coarse(*pair) for pair in pairs):
            break
        model = replace(grid.model, parameters=tuple(_narrowed(*pair) for pair in pairs))
        if math.prod(model.shape) > most_cells:
            break
        priors = [p.prior for p in model.parameters]
        posterior = Posterior(
            (finer := grid.narrowed(model, trials)).log_likelihood(trials), priors
        )
        # The narrower ranges hold only a share of the prior.
        parts = zip(model.parameters, grid.model.parameters, strict=True)
        log_share = sum(np.log(part.width / whole.width) for part, whole in parts)
        log_evidence = float(posterior.log_evidence + log_share)
        current = Marginals(finer, posterior.marginals, log_evidence, posterior.draws())
        del posterior  # to make room for the next round's
    return current


def _is_too_coarse(parameter: Parameter, masses: Floats) -> bool:
    if parameter.is_exhaustive:
        return False
    cells = np.arange(len(masses))
    return bool(masses @ (cells - masses @ cells) ** 2 < _LEAST_SD_CELLS**2)


def _narrowed(parameter: Parameter, masses: Floats) -> Parameter:
    """Keep the cells that have any mass, and one more on each side."""
    if parameter.is_fixed:
        return parameter
    below = np.cumsum(masses)
    first, last = np.searchsorted(below, [_NEGLIGIBLE, 1 - _NEGLIGIBLE]).tolist()
    split = _SPLIT if _is_too_coarse(parameter, masses) else 1
    return parameter.part(max(first - 1, 0), min(last + 1, len(masses) - 1), split)
