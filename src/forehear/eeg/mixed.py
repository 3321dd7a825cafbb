"""A linear mixed model with an intercept and slopes for each listener, by REML.

With no effect, the slopes' variance is often 0. The optimiser of statsmodels then stops at wrong
values, so the criterion is minimised here over a Cholesky factor, which is smooth through 0.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import optimize, stats

from forehear.core.arrays import Floats
from forehear.core.columns import names_in
from forehear.core.errors import InputError, check_choice

from .responses import complete


def mixed_effects(
    table: pd.DataFrame, predictors: str | Sequence[str], *, by: str = "listener"
) -> pd.DataFrame:
    """Estimate each predictor's mean slope, with a random intercept and slopes for listeners.

    Parameters
    ----------
    table
        A row for each event, with its ``amplitude``, as `amplitudes` gives.
    predictors
        The columns to regress on.
    by
        The column that tells three or more listeners apart.

    Returns
    -------
    pandas.DataFrame
        A row for each predictor, with its ``slope``, ``standard_error``, ``t`` and ``p``. The test
        has one degree of freedom fewer than there are listeners.

    References
    ----------
    Skerritt-Davis (2020), section 3.3.3.

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
    >>> table = pd.DataFrame({"listener": np.arange(200) % 5, "x": x, "amplitude": 2 * x + noise})
    >>> round(float(mixed_effects(table, "x").slope["x"]))
    2
    """
    names = names_in(predictors)
    table = table.dropna(subset=check_choice("by", by, list(table.columns))).reset_index(drop=True)
    known = complete(table, names)
    who, sds = table[by][known.index], known.std()
    if who.nunique() < 3 or not (sds > 0).all():
        raise InputError(f"mixed effects need three or more of {by}, and predictors that vary")
    scaled = (known - known.mean()) / sds
    if np.linalg.matrix_rank(scaled, rtol=1e-5) <= len(names):
        raise InputError(f"one of {', '.join(names)} and amplitude follows from the others")
    columns = (np.column_stack([np.ones(len(rows)), rows]) for _, rows in scaled.groupby(who))
    slopes, errors = _fitted(np.array([rows.T @ rows for rows in columns]), len(known))
    units, t = sds["amplitude"] / sds[names], slopes[1:] / errors[1:]
    findings = {
        "slope": slopes[1:] * units,
        "standard_error": errors[1:] * units,
        "t": t,
        "p": 2 * stats.t.sf(np.abs(t), who.nunique() - 1),
    }
    return pd.DataFrame(findings).rename_axis("predictor")


def _fitted(products: Floats, count: int) -> tuple[Floats, Floats]:
    """Estimate the means and their errors, from each listener's products of [design, amplitude]."""
    size = products.shape[1] - 1
    lower = np.tril_indices(size)

    def solved(entries: Floats) -> tuple[float, Floats, Floats]:
        factor = np.zeros((size, size))  # of the listeners' covariance, over the residual variance
        factor[lower] = entries
        shared = factor.T @ products[:, :size]
        inner = np.eye(size) + shared[..., :size] @ factor
        whitened = (products - shared.mT @ np.linalg.solve(inner, shared)).sum(axis=0)
        precision, score = whitened[:size, :size], whitened[:size, size]
        means = np.linalg.solve(precision, score)
        variance = (whitened[size, size] - means @ score) / (count - size)
        volume = np.linalg.slogdet(inner)[1].sum() + np.linalg.slogdet(precision)[1]
        errors = np.sqrt(variance * np.linalg.inv(precision).diagonal())
        return volume + (count - size) * np.log(variance), means, errors

    def criterion(entries: Floats) -> float:
        return solved(entries)[0]

    best = optimize.minimize(criterion, 0.3 * np.eye(size)[lower], jac="3-point")
    return solved(best.x)[1:]
