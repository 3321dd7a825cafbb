"""Fitting listeners to responses. Nothing here knows any model or task.

parameters   a parameter's range, prior and grid
model        what fitting asks of a model
estimate     one listener's estimates and held-out predictions
posterior    sums over the grid
refining     finer cells, where the posterior is too narrow for the grid
dependence   drawing responses that are not independent, and widening intervals for them
scoring      climbing to the peak, where there are too many parameters for a grid
compare      models' scores on the same held-out trials, and the baseline
"""

from .compare import BASELINE, baseline, scores
from .estimate import Fit, Method, estimate
from .model import Grid, Listener, Model, log_likelihoods
from .parameters import Adjustments, Parameter

__all__ = [
    "BASELINE",
    "Adjustments",
    "Fit",
    "Grid",
    "Listener",
    "Method",
    "Model",
    "Parameter",
    "baseline",
    "estimate",
    "log_likelihoods",
    "scores",
]
