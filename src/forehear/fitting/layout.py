"""Where each free value of a model stands in one vector, and the Gaussian prior over that vector.

A parameter has a value for each *unit* of the columns that it is ``by``. Values that listeners
share come first, and then each listener's own. If a parameter has a ``spread``, its listeners'
values have a prior about their group's mean, which is one more shared value.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats, Ints
from forehear.core.columns import column
from forehear.core.errors import InputError

from .folds import GROUP
from .information import Information
from .parameters import SCALES, Parameter

_PRIOR_SD = 3.0
_MOST_SLOTS = 400


class Layout:
    """The positions of the values of the ``free`` parameters, for these trials.

    ``places`` has, for each parameter, every trial's place in the vector, and ``slots`` its place
    in its listener's block. ``kinds`` has each value's parameter. ``parents`` is (listener, slot):
    the place of the group's mean for each of a listener's own values, or -1.
    """

    def __init__(self, free: Sequence[Parameter], trials: pd.DataFrame) -> None:
        self.free = free
        self.listener_of, self.listeners = pd.factorize(trials.listener)
        self.group_of: Any = np.zeros(len(self.listeners), np.int64)
        self.groups = [""]
        if GROUP in trials:
            groups = trials.groupby("listener", sort=False)[GROUP].first()
            self.group_of = groups.cat.codes.to_numpy(np.int64)
            self.groups = [*groups.cat.categories]
        shared: list[int] = []
        own: list[int] = []
        parents, codes, self.units = [], [], []
        for n, p in enumerate(free):
            if p.whole:
                raise InputError(f"{p.name} is a whole number, so it can be fitted only on a grid")
            code, units = pd.factorize(units_of(trials, [by for by in p.by if by != "listener"]))
            self.units.append(list(units))
            codes.append(code + len(own if "listener" in p.by else shared))
            if "listener" in p.by:
                own += [n] * len(units)
                means = len(shared) + self.group_of[:, None] * len(units) + np.arange(len(units))
                parents.append(means if p.spread else np.full_like(means, -1))
                shared += [n] * (len(units) * len(self.groups) * bool(p.spread))
            else:
                shared += [n] * len(units)
        if (count := len(shared) + len(own)) > _MOST_SLOTS:
            raise InputError(f"{count:,} values are free, over the limit of {_MOST_SLOTS}")
        self.shared = len(shared)
        self.own_kinds = np.array(own, dtype=np.int64)
        self.parents: Ints = np.hstack([np.empty((len(self.listeners), 0), np.int64), *parents])
        self.kinds = np.array(shared + own * len(self.listeners), dtype=np.int64)
        starts = [self.shared if "listener" in p.by else 0 for p in free]
        self.slots = [start + code for start, code in zip(starts, codes, strict=True)]
        offsets = self.listener_of * len(own)
        self.places = [slots + offsets * (slots >= self.shared) for slots in self.slots]
        ends = np.reshape([_ends(p) for p in free], (-1, 6))[self.kinds].T
        self.low, self.high, self.typical_low, self.typical_high, self.centre = ends[:5]
        self.prior_sds = ends[5]
        self.is_child = np.append(np.zeros(self.shared, bool), self.parents.ravel() >= 0)
        self.parent_of = self.parents[self.parents >= 0]
        # The SD between listeners of each of their own slots, which the fit revises.
        self.spreads = np.array([free[n].spread or 1.0 for n in own])

    def natural(self, n: int, scaled: Any) -> Floats:
        """Turn values of parameter number ``n`` from the optimiser's scale to their own."""
        p = self.free[n]
        return np.asarray(SCALES[p.scale][1](scaled * _unit(p)).clip(p.low, p.high))

    def deviations(self, position: Floats) -> tuple[Floats, Floats]:
        """Give each value's distance from the mean of its prior, and the SD of that prior."""
        means, sds = self.centre.copy(), self.prior_sds.copy()
        means[self.is_child] = position[self.parent_of]
        spreads = np.tile(self.spreads, len(self.listeners))
        sds[self.is_child] = spreads[self.is_child[self.shared :]]
        return position - means, sds

    def log_prior(self, position: Floats) -> float:
        deviations, sds = self.deviations(position)
        return -float(np.sum((deviations / sds) ** 2 / 2 + np.log(sds)))

    def with_prior(
        self, position: Floats, gradient: Floats, blocks: Floats
    ) -> tuple[Floats, Information]:
        """Add the prior's gradient and information to the likelihood's."""
        deviations, sds = self.deviations(position)
        pulls = deviations / sds**2
        precisions = sds**-2
        gradient = gradient - pulls + np.bincount(self.parent_of, pulls[self.is_child], len(pulls))
        shared = np.arange(self.shared)
        own = np.arange(self.shared, blocks.shape[1])
        blocks = blocks.copy()
        blocks[0, shared, shared] += precisions[: self.shared]
        blocks[:, own, own] += precisions[self.shared :].reshape(self.parents.shape)
        listener, slot = np.nonzero(self.parents >= 0)
        slot = slot + self.shared
        parent = self.parent_of
        links = precisions[self.is_child]
        blocks[listener, parent, parent] += links
        blocks[listener, parent, slot] -= links
        blocks[listener, slot, parent] -= links
        return gradient, Information(blocks, self.shared)


def units_of(trials: pd.DataFrame, by: Sequence[str]) -> "pd.Series[str]":
    """Label each trial with its values in these columns."""
    labels = pd.Series("", trials.index)
    for n, name in enumerate(by):
        if (values := column(trials, name)).isna().any():
            raise InputError(f"a parameter has a value for each {name}, which a trial lacks")
        labels = labels + ", " * bool(n) + values.astype(str)
    return labels


def labels_of(p: Parameter, trials: pd.DataFrame) -> Any:
    """Name a parameter's value on each trial, as in "slope[quiet]" if a listener has several."""
    if by := [name for name in p.by if name != "listener"]:
        units = units_of(trials, by)
        if units.groupby(trials.listener).nunique().max() > 1:
            return (p.name + "[" + units + "]").to_numpy()
    return np.full(len(trials), p.name, dtype=object)


def _unit(p: Parameter) -> float:
    """Size the optimiser's unit: 1 on the parameter's scale, unless its range is far from that."""
    width = np.ptp(SCALES[p.scale][0]([p.low, p.high]))
    is_natural = p.normal or p.scale in ("log", "logit")
    return 1.0 if is_natural else float(np.clip(1, width / 5, width / 2))


def normal_prior(p: Parameter) -> tuple[float, float]:
    """Give the mean and SD of a parameter's prior, on its scale."""
    mean, sd = _ends(p)[-2:]
    return mean * _unit(p), sd * _unit(p)


def _ends(p: Parameter) -> list[float]:
    """List the ends of the range and of the typical range, and the prior's mean and SD."""
    ends = SCALES[p.scale][0]([p.low, p.high, *(p.typical or (p.low, p.high))]) / _unit(p)
    return [*ends, *(p.normal or (ends[2:].mean(), _PRIOR_SD))]
