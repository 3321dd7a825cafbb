"""Sparse additive Gaussian-process regression (Adam 2018, section 2.4.2).

kernels       covariance functions
terms         what is added up: smooth functions, slopes and offsets
likelihoods   how observations depend on the sum
inference     the variational posterior, and the hyperparameters
estimators    scikit-learn's interface to them
"""

from . import kernels
from .estimators import AdditiveClassifier, AdditiveRegressor
from .terms import Linear, Offsets, Slopes, Smooth, Term

__all__ = [
    "AdditiveClassifier",
    "AdditiveRegressor",
    "Linear",
    "Offsets",
    "Slopes",
    "Smooth",
    "Term",
    "kernels",
]
