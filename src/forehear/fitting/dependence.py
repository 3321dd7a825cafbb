"""Responses that are not independent, such as those within a run of Shepard pairs.

Such trials have a column ``cluster``, and their listener draws a cluster's responses together.
The likelihood is still a product over trials, so it overstates what the responses say. Intervals
are widened by the design effect: an estimate's variance, over what it would be with independence.
"""

from collections.abc import Mapping
from typing import Protocol, cast

import numpy as np
import pandas as pd
from scipy.special import logit

from forehear.core.arrays import Flags, Floats, Ints

from .model import LEAST_PROBABILITY, Grid, Listener

_SAMPLES = 1000


class _Clustered(Protocol):
    def sample(self, trials: pd.DataFrame, count: int, rng: np.random.Generator) -> Flags:
        """(count, trial): so many sets of responses."""


def draw_responses(
    listener: Listener, trials: pd.DataFrame, p: Floats, rng: np.random.Generator
) -> Flags:
    """Draw a simulated listener's responses, whose probabilities of being 1 are ``p``."""
    if "cluster" in trials:
        return np.asarray(cast(_Clustered, listener).sample(trials, 1, rng)[0])
    return rng.random(len(trials)) < p


def design_effects(
    grid: Grid,
    draws: tuple[Ints, Floats],
    values: Mapping[str, float],
    rows: Ints,
    trials: pd.DataFrame,
) -> Floats:
    """Each parameter's design effect, for a simulated listener with the estimated ``values``.

    ``draws`` are cells that stand for the posterior, and their weights.
    """
    effects = np.ones(len(grid.model.parameters))
    if "cluster" not in trials:
        return effects
    listener = cast(_Clustered, grid.model.listener(values))
    responses = listener.sample(trials, _SAMPLES, np.random.default_rng(0))
    cells, weights = draws
    p = grid.probability(cells, rows).clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    log_odds = logit(p) * trials.response.notna().to_numpy()
    for n, place in enumerate(np.unravel_index(cells, grid.model.shape)):
        # A response moves the posterior mean by the parameter's covariance with its log odds.
        influence = (weights * (place - weights @ place)) @ log_odds
        if np.ptp(place) and (independent := influence**2 @ responses.var(axis=0)) > 0:
            effects[n] = max(np.var(responses @ influence) / independent, 1)
    return effects
