"""Responses that are not independent, such as those within a run of Shepard pairs.

Their model's `Bernoulli` draws them together. The likelihood is still a product over trials, so it
overstates what the responses say. Intervals are widened by the design effect: an estimate's
variance, over what it would be with independence.
"""

from collections.abc import Mapping
from typing import cast

import numpy as np
import pandas as pd
from scipy.special import logit

from forehear.core.arrays import Floats, Ints

from .grid import Grid
from .responses import LEAST_PROBABILITY, Bernoulli

_SAMPLES = 1000


def design_effects(
    grid: Grid, draws: tuple[Ints, Floats], values: Mapping[str, float], trials: pd.DataFrame
) -> Floats:
    """Find each parameter's design effect, for a simulated listener with the estimated ``values``.

    ``draws`` are cells that stand for the posterior, and their weights.
    """
    effects = np.ones(len(grid.model.parameters))
    if grid.model.is_independent:
        return effects
    response = cast(Bernoulli, grid.model.predict(trials, values))
    responses, (cells, weights) = response.sample_many(_SAMPLES, np.random.default_rng(0)), draws
    p = grid.predict(cells, trials).summary()["p"].clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    log_odds = logit(p) * trials.scored.to_numpy()
    for n, place in enumerate(np.unravel_index(cells, grid.model.shape)):
        # A response moves the posterior mean by the parameter's covariance with its log odds.
        influence = (weights * (place - weights @ place)) @ log_odds
        if np.ptp(place) and (independent := influence**2 @ responses.var(axis=0)) > 0:
            effects[n] = max(np.var(responses @ influence) / independent, effects[n])
    return effects
