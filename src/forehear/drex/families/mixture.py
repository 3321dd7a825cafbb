"""A mixture of Gaussians that gains a component when no existing one explains a value.

The prior is ``{"means": [...], "variances": [...], "counts": [...]}``, an entry per component.
"""

import math
from collections.abc import Sequence

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, check_number
from forehear.core.simd import (
    Lanes,
    View,
    exp2,
    fill,
    inline,
    kernel,
    largest,
    log2_ratio,
    maximum,
    student_height,
    student_log2_density,
    view,
    where_less,
)
from forehear.drex.recursion import LANES_IN_USE, NEVER, NEW_SLOT

from ._base import DOF, LOCATION, MOST_COUNT, SHARE, SPREAD, Prior, Tables, prior_fields
from ._moments import moments
from ._student import StudentFamily
from ._tiles import start_hypothesis

# The default threshold, times the prior's SD. Two equal, narrow modes lie 1 SD from the mean, where
# the prior's component has a density of 0.16, so each starts a component. A new component has 0.32
# at its centre, so it takes the rest of its mode. The default lies between the two.
_THRESHOLD_SDS = 0.25

# The statistics: the number of components in use, then these three for each component. One that
# is not yet in use has a count of 0, and the variance that it will start with.
_IN_USE, _MEAN, _VARIANCE, _COUNT = range(4)


class Mixture(StudentFamily):
    default_order = 1
    max_order = 1

    def __init__(
        self,
        prior: object,
        *,
        order: int,
        noise: float,
        max_components: int,
        threshold: float | None,
    ) -> None:
        means, variances, counts = prior_fields(prior, means=1, variances=1, counts=1)
        if not len(means) == len(variances) == len(counts) > 0:
            raise InputError("the prior needs as many means as variances and counts, at least one")
        if len(means) > max_components:
            raise InputError(
                f"the prior has {len(means)} components; set max_components to at least that"
            )
        if variances.min() <= 0:
            raise InputError(f"the prior's variances must be above 0; got {variances.min():g}")
        for count in counts:
            check_number("each of the prior's counts", count, 1 / MOST_COUNT, MOST_COUNT)
        self.order, self.component_shape = order, (max_components, 4)
        self.prior = {
            "means": means.tolist(),
            "variances": variances.tolist(),
            "counts": counts.tolist(),
        }
        self.centre = float(np.average(means, weights=counts))
        self.sd = math.sqrt(np.average(variances + (means - self.centre) ** 2, weights=counts))
        self._variance = self._encoded_variance(noise)
        threshold = _THRESHOLD_SDS if threshold is None else threshold * self.sd
        self._log_threshold = math.log2(threshold) if threshold > 0 else NEVER
        components = np.tile([0, variances[0] / self.sd**2, 0], (max_components, 1))
        components[: len(means)] = np.c_[self.encode(means), variances / self.sd**2, counts]
        self.prior_stats = np.append(len(means), components)

    @classmethod
    def estimate_prior(cls, sequences: Sequence[Floats], *, order: int, lagged: bool) -> Prior:
        mean, variance = moments(sequences, lags=1, lagged=lagged)
        return {"means": [mean], "variances": variance.tolist(), "counts": [1.0]}

    def hear(self, series: Floats, plan: Ints, tables: Tables) -> None:
        _hear(series, plan, self.prior_stats, self._variance, self._log_threshold, *tables)


@kernel
def _hear(
    series: Floats,
    plan: Ints,
    prior_stats: Floats,
    noise_variance: float,
    log_threshold: float,
    tiles: Floats,
    work: Floats,
    log_density: Floats,
    location: Floats,
    students: Floats,
) -> None:
    room, share = len(prior_stats) // 3, view(work)
    for t in range(len(plan)):
        x = series[t]
        for i in range(plan[t, LANES_IN_USE]):
            stats = view(tiles, i)
            components = int(largest(stats[_IN_USE]))
            count, moment = fill(0.0), fill(0.0)
            for k in range(components):
                count += stats[3 * k + _COUNT]
                moment += stats[3 * k + _COUNT] * stats[3 * k + _MEAN]
            view(location, t)[i] = moment / count
            for k in range(room if len(students) else 0):
                student, dof = students[t, k], stats[3 * k + _COUNT]
                view(student, LOCATION)[i], view(student, DOF)[i] = stats[3 * k + _MEAN], dof
                view(student, SPREAD)[i] = dof * (stats[3 * k + _VARIANCE] + noise_variance)
                view(student, SHARE)[i] = dof / count
            if math.isnan(x):
                view(log_density, t)[i] = 0.0
                continue
            best, mass = _share_out(stats, components, x, noise_variance, share)
            view(log_density, t)[i] = best + log2_ratio(mass, count)
            has_room = where_less(stats[_IN_USE], room, 1.0, 0.0)
            grows = where_less(best, log_threshold, has_room, 0.0)
            _learn(stats, components, x, noise_variance, share, (1.0 - grows) / mass)
            if largest(grows) > 0:
                _grow(stats, min(components + 1, room), x, grows)
        start_hypothesis(tiles, plan[t, NEW_SLOT], prior_stats)


@inline
def _share_out(
    stats: View, components: int, x: float, noise_variance: float, share: View
) -> tuple[Lanes, Lanes]:
    """Set each share to count * density / 2^best. Return the best log density and their sum."""
    best, mass = fill(NEVER), fill(0.0)
    for k in range(components):
        count = stats[3 * k + _COUNT]
        dof = where_less(0.0, count, count, 1.0)
        spread = dof * (stats[3 * k + _VARIANCE] + noise_variance)
        fit = student_log2_density(x - stats[3 * k + _MEAN], spread, dof, student_height(dof))
        share[k] = where_less(0.0, count, fit, NEVER)
        best = maximum(best, share[k])
    for k in range(components):
        share[k] = stats[3 * k + _COUNT] * exp2(share[k] - best)
        mass += share[k]
    return best, mass


@inline
def _learn(
    stats: View, components: int, x: float, noise_variance: float, share: View, per_mass: Lanes
) -> None:
    for k in range(components):
        responsibility, error = share[k] * per_mass, x - stats[3 * k + _MEAN]
        count = stats[3 * k + _COUNT] + responsibility
        gain = responsibility / where_less(0.0, count, count, 1.0)
        keep = 1.0 - gain
        stats[3 * k + _MEAN] += gain * error
        stats[3 * k + _VARIANCE] = keep * stats[3 * k + _VARIANCE] + gain * (
            keep * error * error + noise_variance
        )
        stats[3 * k + _COUNT] = count


@inline
def _grow(stats: View, components: int, x: float, grows: Lanes) -> None:
    """In the lanes where ``grows`` is 1, start the first unused component at ``x``."""
    stats[_IN_USE] += grows
    for k in range(components):
        starts = where_less(0.0, stats[3 * k + _COUNT], 0.0, grows)
        stats[3 * k + _MEAN] += starts * x
        stats[3 * k + _COUNT] += starts
        grows -= starts


FAMILY = Mixture
