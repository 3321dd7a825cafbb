"""Fitting by damped Fisher scoring, for smooth models with too many parameters for a grid.

A parameter is shared by all trials, or has a value for each *unit*, such as a listener. Units do
not affect one another, so one finite difference gives the derivative for all of them. Each value
has a weak Gaussian prior on its scale, about the middle of its typical range.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from forehear.core.arrays import Flags, Floats, Ints

from .model import log_likelihoods
from .parameters import SCALES, Parameter

Predict = Callable[[Mapping[str, Floats]], Floats]

_PRIOR_SD = 3.0
_NUDGE = 1e-3
_MOST_STEPS = 100
_LONGEST_STEP = 1.5
_SETTLED_NATS = 0.02
_SURE = 1e-4  # below this chance, a trial's information is not trusted


@dataclass(frozen=True)
class Peak:
    """``position`` has every free value on its scale, and ``sds`` their Laplace approximation."""

    position: Floats
    sds: Floats
    log_posterior: float


class Search:
    """``units`` gives, for each parameter that is not shared, every trial's unit."""

    def __init__(
        self,
        predict: Predict,
        parameters: Sequence[Parameter],
        units: Mapping[str, "pd.Series[str]"],
        yes: Flags,
    ) -> None:
        self._predict, self._yes = predict, yes
        self._fixed = {p.name: np.full(len(yes), p.low) for p in parameters if p.is_fixed}
        self._free = [p for p in parameters if not p.is_fixed]
        self._places: list[Ints] = []
        self._labels: list[tuple[Parameter, str]] = []
        for p in self._free:
            codes, names = pd.factorize(units.get(p.name, pd.Series([""] * len(yes))))
            self._places.append(len(self._labels) + codes)
            self._labels += [(p, name) for name in names]
        ends = [
            SCALES[p.scale][0]([p.low, p.high, *(p.typical or (p.low, p.high))])
            for p, _ in self._labels
        ]
        self._low, self._high, *self._typical = np.reshape(ends, (-1, 4)).T
        self._centre = np.mean(self._typical, axis=0)

    def starts(self, count: int) -> list[Floats]:
        """The middle of the typical ranges, and then other places in them."""
        others = np.random.default_rng(0).random((count - 1, len(self._free)))
        shares = [np.full(len(self._free), 0.5), *others]
        kinds = [self._free.index(p) for p, _ in self._labels]
        low, high = self._typical
        return [low + (high - low) * share[kinds] for share in shares]

    def values(self, position: Floats) -> dict[str, Floats]:
        """For each trial."""
        pairs = zip(self._free, self._places, strict=True)
        return self._fixed | {p.name: _natural(p, position[places]) for p, places in pairs}

    def climb(self, start: Floats, used: Flags) -> Peak:
        """To the nearest peak of the posterior, given the responses on the trials ``used``."""
        position, damping, information = start, 1e-3, np.eye(len(start))
        p, height = self._measured(position, used)
        for _ in range(_MOST_STEPS if len(start) else 0):
            gradient, information = self._slopes(position, p, used)
            free = ~np.where(gradient < 0, position <= self._low, position >= self._high)
            own, before = information[np.ix_(free, free)], height
            while height <= before and damping < 1e4:
                step = np.zeros(len(position))
                damped = own + damping * np.diag(own.diagonal())
                step[free] = np.linalg.solve(damped, gradient[free])
                step /= max(np.abs(step).max() / _LONGEST_STEP, 1)
                moved = (position + step).clip(self._low, self._high)
                if (found := self._measured(moved, used))[1] > height:
                    position, (p, height), damping = moved, found, damping / 10
                else:
                    damping = max(10 * damping, 1e-3)
            if height - before < _SETTLED_NATS:
                break
        return Peak(position, np.sqrt(np.linalg.inv(information).diagonal()), height)

    def table(self, peak: Peak) -> pd.DataFrame:
        """A row for each free value, with its 95% interval. A shared one has no ``unit``."""
        spans = (peak.position + np.outer([0, -1.96, 1.96], peak.sds)).clip(self._low, self._high).T
        at_bound = np.minimum(peak.position - self._low, self._high - peak.position) < 0.01
        rows = [
            (p.name, unit, *_natural(p, span), flag)
            for (p, unit), span, flag in zip(self._labels, spans, at_bound, strict=True)
        ]
        return pd.DataFrame(
            rows, columns=["parameter", "unit", "estimate", "low", "high", "at_bound"]
        )

    def _measured(self, position: Floats, used: Flags) -> tuple[Floats, float]:
        p = self._predict(self.values(position))
        prior = np.sum((position - self._centre) ** 2) / 2
        return p, float(log_likelihoods(p, self._yes)[used].sum() - prior / _PRIOR_SD**2)

    def _slopes(self, position: Floats, p: Floats, used: Flags) -> tuple[Floats, Floats]:
        """The gradient of the log posterior, and its expected information."""
        slopes, inward = [], np.where(position + _NUDGE > self._high, -_NUDGE, _NUDGE)
        for places in self._places:
            nudged = position + inward * np.isin(np.arange(len(position)), places)
            slopes.append((self._predict(self.values(nudged)) - p) / inward[places])
        rows = np.tile(np.arange(len(p)), len(slopes))
        jacobian = sparse.csr_array((np.concatenate(slopes), (rows, np.concatenate(self._places))))
        by_p = used * np.where(self._yes, 1, -1) / np.exp(log_likelihoods(p, self._yes))
        weighted = jacobian.multiply((used / np.maximum(p * (1 - p), _SURE))[:, None])
        information = sparse.csr_array(jacobian.T @ weighted).toarray()
        information += np.eye(len(position)) / _PRIOR_SD**2
        return jacobian.T @ by_p - (position - self._centre) / _PRIOR_SD**2, information


def _natural(parameter: Parameter, scaled: Floats) -> Floats:
    return np.asarray(SCALES[parameter.scale][1](scaled).clip(parameter.low, parameter.high))
