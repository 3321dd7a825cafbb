"""A baseline for speeded detection, which is told whether and when each trial changed.

It hears no tones. Its rates and times are those of the other folds, shrunk level by level: from
the group's in a cell of the design, to the listener's, to that listener's in a block of that cell.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from forehear.core.arrays import Flags, Floats, Ints
from forehear.fitting.responses import Bernoulli

_MOST_KINDS = 12  # of tempo or of length; with more, they are not cells of a design
_BROAD = 0.02  # the share of presses that may come at any time
_DEGREES = 8  # of freedom, of the log times
_ROUNDS = 5
_BEYOND_S = 0.3  # after the deadline; false alarms are timed backwards from there
# How many trials' worth of trust is put in the level above, at each of the four levels.
_FOR_RATES, _FOR_MEANS, _FOR_VARIANCES = (1, 1, 2, 100), (0.01, 2, 10, 15), (2, 10, 30, 30)


class UsualPresses(Bernoulli):
    """Each trial's prediction from the folds that it is not in."""

    columns = ("response", "rt_s")

    def __init__(self, trials: pd.DataFrame) -> None:
        self._trials, self._changes = trials, changes(trials)
        sort, cell = self._changes.astype(np.int64), cells(trials)
        person = _crossed(trials.listener, sort)
        levels = [sort, cell, person, _crossed(person, cell, trials.get("block", 0))]
        is_error = trials.response.to_numpy() != self._changes
        log_times = self._log_times(trials.rt_s.to_numpy() + trials.zero_s.to_numpy())
        errors, self._mean, variance = np.empty((3, len(trials)))
        for fold in trials.fold.unique():
            is_held = (trials.fold == fold).to_numpy()
            is_known = trials.scored.to_numpy() & ~is_held
            is_timed = is_known & np.isfinite(log_times)
            errors[is_held] = _rates(is_error, is_known, levels)[is_held]
            mean, spread = _moments(np.nan_to_num(log_times), is_timed, levels)
            self._mean[is_held], variance[is_held] = mean[is_held], spread[is_held]
        self._scale = np.sqrt(variance)
        super().__init__(np.where(self._changes, 1 - errors, errors))

    def log_prob(self, observed: pd.DataFrame) -> Floats:
        from scipy.stats import t  # here, as it is slow to import

        deadline_s = self._trials.deadline_s.to_numpy()
        log_times = self._log_times(observed.rt_s.to_numpy() + self._trials.zero_s.to_numpy())
        ends = [self._log_times(end_s) for end_s in (0 * deadline_s, deadline_s)]
        first, last = np.nan_to_num(stdtr(_DEGREES, (np.array(ends) - self._mean) / self._scale))
        usual = t.pdf(log_times, _DEGREES, self._mean, self._scale) / np.exp(log_times)
        density = (1 - _BROAD) * np.nan_to_num(usual / abs(last - first)) + _BROAD / deadline_s
        is_timed = (observed.response == 1) & observed.rt_s.notna()
        return np.where(is_timed, np.log(self.p * density), super().log_prob(observed))

    def _log_times(self, press_s: Floats) -> Floats:
        """Time presses from the change, or with none, back from the end. NaN is too early."""
        since_s = press_s - self._trials.change_s.fillna(0).to_numpy()
        until_s = self._trials.deadline_s.to_numpy() + _BEYOND_S - press_s
        times_s = np.where(self._changes, since_s, until_s)
        return np.asarray(np.log(np.where(times_s > 0, times_s, np.nan)))


def changes(trials: pd.DataFrame) -> Flags:
    """Say which trials change. An experiment's table has ``change`` 0 after an early press, so
    where the times of the changes are known, those tell."""
    is_timed = trials.change_s.notna().to_numpy()
    if "signal" not in trials:
        return is_timed
    return np.asarray((trials.signal == 1) | (is_timed & (trials.get("early", 0) == 1)))


def cells(trials: pd.DataFrame) -> Ints:
    """Number the cells of the design: by condition, and by tempo and length if those are few."""
    factors = [trials.ioi_s.round(4), trials.onsets_s.map(len)]
    few = [factor for factor in factors if factor.nunique() <= _MOST_KINDS]
    if len(np.unique(_crossed(0 * trials.zero_s, *factors))) <= 2 * _MOST_KINDS:
        few = factors
    return _crossed(changes(trials), trials.get("condition", 0), *few)


def _crossed(*factors: Any) -> Ints:
    table = pd.DataFrame({n: np.asarray(x) if np.ndim(x) else x for n, x in enumerate(factors)})
    return np.asarray(table.groupby(list(table.columns), dropna=False).ngroup(), np.int64)


def _sums(values: Any, is_known: Flags, level: Ints) -> Floats:
    """Sum the known values in each trial's group."""
    return np.asarray(np.bincount(level, np.where(is_known, values, 0))[level])


def _rates(is_error: Flags, is_known: Flags, levels: Sequence[Ints]) -> Floats:
    rate = np.full(len(is_error), 0.5)
    for n, (level, trust) in enumerate(zip(levels, _FOR_RATES, strict=True)):
        errors, count = _sums(1.0 * is_error, is_known, level), _sums(1, is_known, level)
        if n == 2:  # a listener's errors are a multiple of the group's, in every cell
            rate = np.minimum(
                rate * (errors + trust) / (_sums(rate, is_known, level) + trust), 0.99
            )
        else:
            rate = (errors + trust * rate) / (count + trust)
    return rate


def _moments(x: Floats, is_known: Flags, levels: Sequence[Ints]) -> tuple[Floats, Floats]:
    """Fit Student's t by reweighting, so that a few wild times do not widen it: its location, and
    the square of its scale."""
    weights = np.ones(len(x))
    for _ in range(_ROUNDS):
        mean, variance = np.zeros(len(x)), np.full(len(x), 0.1)
        for level, trust in zip(levels, _FOR_MEANS, strict=True):
            errors = _sums(weights * (x - mean), is_known, level)
            mean = mean + errors / (_sums(weights, is_known, level) + trust)
        for level, trust in zip(levels, _FOR_VARIANCES, strict=True):
            squares = _sums(weights * (x - mean) ** 2 / variance, is_known, level)
            variance = variance * (squares + trust) / (_sums(1, is_known, level) + trust)
        weights = (_DEGREES + 1) / (_DEGREES + (x - mean) ** 2 / variance)
    return mean, variance
