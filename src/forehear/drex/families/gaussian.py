"""A Gaussian with unknown mean and covariance over ``order`` consecutive values.

The prior is ``{"mean": [...], "scatter": [[...]], "count": n}``, with positions running from the
oldest lag to the present value.
"""

from collections.abc import Sequence

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, check_number
from forehear.core.simd import WIDTH, allocate

from . import _gaussian_first_order as first_order
from . import _gaussian_kernels as kernels
from ._base import MOST_COUNT, Family, Prior, prior_fields
from ._moments import moments
from ._student import StudentMixture, heights


class Gaussian(Family):
    default_order = 2
    max_order = 64

    def __init__(self, prior: object, *, order: int, noise: float) -> None:
        mean, scatter, count = prior_fields(prior, mean=1, scatter=2, count=0)
        if mean.shape != (order,) or scatter.shape != (order, order):
            raise InputError(
                f"at order {order} the prior needs {order} means and a {order} by {order} scatter; "
                f"got {len(mean)} and {' by '.join(map(str, scatter.shape))}"
            )
        n = check_number(f"at order {order}, the prior's count", float(count), order, MOST_COUNT)
        root = _cholesky(scatter)
        self.order = order
        self.prior = {"mean": mean.tolist(), "scatter": scatter.tolist(), "count": n}
        self.centre, self.sd = float(mean[-1]), float(np.sqrt(scatter[-1, -1]))
        self._variance = self._encoded_variance(noise)
        self.prior_stats = kernels.statistics(
            n, heights(np.array([n]))[0], (mean - self.centre) / self.sd, root / self.sd
        )

    @classmethod
    def estimate_prior(cls, sequences: Sequence[Floats], *, order: int, lagged: bool) -> Prior:
        mean, covariance = moments(sequences, lags=order, lagged=lagged)
        scatter = covariance[np.abs(np.subtract.outer(range(order), range(order)))]
        least = np.linalg.eigvalsh(scatter)[0]
        if least <= 1e-12 * covariance[0]:
            scatter += (abs(least) + 1e-3 * covariance[0]) * np.eye(order)
        return {"mean": [mean] * order, "scatter": scatter.tolist(), "count": order}

    def hear(
        self, series: Floats, plan: Ints, tiles: Floats, log_density: Floats, location: Floats
    ) -> None:
        if self.order == 1 and self._variance == 0 and first_order.applies(series, plan, tiles):
            first_order.hear(series, plan, tiles, self.prior_stats, log_density, location)
        else:
            work = allocate(self.order + 2 * len(tiles), WIDTH)
            kernels.hear(
                series, plan, tiles, self.prior_stats, self._variance, work, log_density, location
            )

    def predict(self, tiles: Floats, lags: Floats, beliefs: Floats) -> StudentMixture:
        locations, spreads = allocate(2, len(beliefs))
        work = allocate(self.order, WIDTH)
        kernels.predict(np.append(lags, np.nan), tiles, self._variance, work, locations, spreads)
        return StudentMixture(beliefs, locations, spreads, tiles[:, kernels.COUNT].flatten())


def _cholesky(scatter: Floats) -> Floats:
    try:
        if np.abs(scatter - scatter.T).max() <= 1e-9 * np.abs(scatter).max():
            return np.asarray(np.linalg.cholesky(scatter), dtype=np.float64)
    except np.linalg.LinAlgError:
        pass
    raise InputError("the prior's scatter must be symmetric and positive definite")


FAMILY = Gaussian
