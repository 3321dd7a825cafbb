"""A Gaussian with unknown mean and covariance over ``order`` consecutive values.

The prior is ``{"mean": [...], "scatter": [[...]], "count": n}``, with positions running from the
oldest lag to the present value.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, check_number

from . import _gaussian_first_order as first_order
from . import _gaussian_kernels as kernels
from ._base import MOST_COUNT, Prior, Tables, prior_fields
from ._moments import moments
from ._student import StudentFamily, heights

_NOT_A_SCATTER = "the prior's scatter must be symmetric and positive definite"


class Gaussian(StudentFamily):
    default_order = 2
    max_order = 64
    component_shape = (1, 4)

    def __init__(self, prior: object, *, order: int, noise: float) -> None:
        mean, scatter, count = prior_fields(prior, mean=1, scatter=2, count=0)
        if mean.shape != (order,) or scatter.shape != (order, order):
            raise InputError(
                f"at order {order} the prior needs {order} means and a {order} by {order} scatter; "
                f"got {len(mean)} and {' by '.join(map(str, scatter.shape))}"
            )
        n = check_number(f"at order {order}, the prior's count", float(count), order, MOST_COUNT)
        if not (variance := float(scatter[-1, -1])) > 0:
            raise InputError(_NOT_A_SCATTER)
        self.order = order
        self.prior = {"mean": mean.tolist(), "scatter": scatter.tolist(), "count": n}
        self.centre, self.sd = float(mean[-1]), math.sqrt(variance)
        self.prior_stats = _statistics(
            n,
            tuple((each - self.centre) / self.sd for each in self.prior["mean"]),
            tuple(tuple(each / variance for each in row) for row in self.prior["scatter"]),
        )
        self._variance = self._encoded_variance(noise)

    @classmethod
    def estimate_prior(cls, sequences: Sequence[Floats], *, order: int, lagged: bool) -> Prior:
        mean, covariance = moments(sequences, lags=order, lagged=lagged)
        scatter = covariance[[[abs(i - j) for j in range(order)] for i in range(order)]]
        if lagged and (least := np.linalg.eigvalsh(scatter)[0]) <= 1e-12 * covariance[0]:
            scatter += (abs(least) + 1e-3 * covariance[0]) * np.eye(order)
        return {"mean": [mean] * order, "scatter": scatter.tolist(), "count": order}

    def hear(self, series: Floats, plan: Ints, tables: Tables) -> None:
        is_plain = self.order == 1 and self._variance == 0 and not len(tables.components)
        if not (is_plain and first_order.tried(series, plan, self.prior_stats, tables)):
            kernels.hear(series, plan, self.prior_stats, self._variance, *tables)


@lru_cache(maxsize=64)
def _statistics(count: float, mean: tuple[float, ...], scatter: tuple[Any, ...]) -> Floats:
    """Pack an encoded prior. All plain priors of one order are the same once they are encoded."""
    matrix = np.array(scatter)
    with suppress(np.linalg.LinAlgError):
        if np.abs(matrix - matrix.T).max() <= 1e-9 * np.abs(matrix).max():
            root = np.asarray(np.linalg.cholesky(matrix), dtype=np.float64)
            return kernels.statistics(count, heights(np.array([count]))[0], np.array(mean), root)
    raise InputError(_NOT_A_SCATTER)


FAMILY = Gaussian
