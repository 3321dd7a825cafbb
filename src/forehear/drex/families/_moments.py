"""Means and autocovariances of exposure material, from which priors are made."""

import math
from collections.abc import Sequence

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError

HOW_TO_GIVE_A_PRIOR = (
    "take it from other material (--prior-from FILE, or with_prior_from in Python), "
    "or state it (--model FILE.json, or prior= in Python)"
)


def moments(sequences: Sequence[Floats], *, lags: int, lagged: bool) -> tuple[float, Floats]:
    """Estimate the mean, and the autocovariance at ``lags`` lags from 0.

    Unless ``lagged``, all values are pooled and taken as uncorrelated: such a prior knows the
    input's range but not its patterns.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        if lagged:
            mean = float(np.mean([np.nanmean(x) for x in sequences]))
            each = [_autocovariance(x, lags) for x in sequences]
            covariance = np.average(each, axis=0, weights=[len(x) for x in sequences])
        else:
            values = np.concatenate(sequences)
            values = values[~np.isnan(values)]
            mean, covariance = float(values.sum()) / len(values), np.zeros(lags)
            covariance[0] = np.square(values - mean).sum() / len(values)
    if not math.isfinite(covariance[0]):
        raise InputError("its values are too large for a variance to be computed; rescale them")
    if math.sqrt(covariance[0]) <= 1e-12 * abs(mean):  # any variance left is rounding error
        raise InputError(
            "it is constant, so it has no variance to give a prior; "
            f"leave it out, {HOW_TO_GIVE_A_PRIOR}"
        )
    return mean, covariance


def _autocovariance(x: Floats, lags: int) -> Floats:
    deviation, covariance = x - np.nanmean(x), np.zeros(lags)
    for lag in range(min(lags, len(x))):
        products = deviation[lag:] * deviation[: len(x) - lag]
        if not np.isnan(products).all():
            covariance[lag] = np.nanmean(products)
    return covariance
