"""Pearson's correlation, as the tables of a fit and of a recovery report it."""

from typing import Any, NamedTuple

import numpy as np

FEWEST_PAIRS = 10


class Correlation(NamedTuple):
    """Pearson's r, the ends of its 95% interval, and its two-sided p."""

    r: float = np.nan
    r_low: float = np.nan
    r_high: float = np.nan
    p: float = np.nan


def correlation(x: Any, y: Any) -> Correlation:
    """Correlate the finite pairs. All is NaN if there are few, or either side is constant."""
    from scipy.stats import pearsonr  # here, as it is slow to import

    pairs = np.column_stack([x, y])
    pairs = pairs[np.isfinite(pairs).all(axis=1)]
    if len(pairs) < FEWEST_PAIRS or np.isclose(pairs, pairs[0], 1e-9, 0).all(axis=0).any():
        return Correlation()
    result = pearsonr(pairs[:, 0], pairs[:, 1])
    return Correlation(
        *map(float, [result.statistic, *result.confidence_interval(), result.pvalue])
    )
