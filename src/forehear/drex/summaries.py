"""What a slower layer hears: the mean and the spread of some steps of the layer below.

Sequences are laid end to end, and ``position`` counts each one's steps from 0. Every window ends
at the step that it is stored at, so nothing depends on later steps.
"""

import numpy as np
from scipy.special import poch

from forehear.core.arrays import Floats, Ints


def summarised(x: Floats, position: Ints, *, span: int, stride: int) -> tuple[Floats, Floats]:
    """Give the mean and the variance of the last ``span`` values that lie ``stride`` steps apart.

    Each is (time, feature), and NaN until the window is full. Missing values are left out, and a
    variance needs two.
    """
    rows = np.flatnonzero(position >= span * stride - 1)
    count, total, squares = np.zeros((3, len(rows), x.shape[1]))
    lags = stride * np.arange(span)
    for lag in lags:
        count += ~np.isnan(x[rows - lag])
        total += np.nan_to_num(x[rows - lag])
    mean, variance = np.full((2, *x.shape), np.nan)
    mean[rows] = total / np.where(count > 0, count, np.nan)
    for lag in lags:
        squares += np.nan_to_num(x[rows - lag] - mean[rows]) ** 2
    variance[rows] = squares / np.where(count > 1, count - 1, np.nan)
    return mean, variance


def spread_moments(span: int) -> tuple[float, float]:
    """Give the mean and variance of the spread of ``span`` draws from a standard normal.

    A spread is the cube root of a variance, which makes it nearly normal. A logarithm would have a
    long lower tail, whose values D-REX would take for changes.
    """
    half = (span - 1) / 2
    first, second = (float(poch(half, power) / half**power) for power in (1 / 3, 2 / 3))
    return first, second - first**2


def recent_mean(x: Floats, position: Ints, length: int) -> Floats:
    """Average the last ``length`` values. Those before a sequence's start count as 0."""
    sums, ends = np.append(0, x.cumsum()), 1 + np.arange(len(x))
    return np.asarray((sums[ends] - sums[ends - np.minimum(position + 1, length)]) / length)
