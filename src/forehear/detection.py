"""Signal detection: how well do responses, or graded evidence, tell signal trials from others?

``signal`` and ``response`` hold 1 or 0 (or booleans) for each trial. A trial whose response or
evidence is missing (NaN) is left out, and counted.

>>> round(score([1, 1, 1, 1, 0, 0, 0, 0], [1, 1, 1, 0, 1, 0, 0, 0]).d_prime, 2)
1.35
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from forehear.core.arrays import Flags, Floats
from forehear.core.errors import InputError, check_choice, check_integer, check_number, listing
from forehear.core.rng import Seed, generator

__all__ = ["Interval", "Roc", "Score", "bootstrap", "d_prime", "roc", "score"]

_MEASURES = ("hit_rate", "false_alarm_rate", "d_prime", "criterion")


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Score:
    """Counts of trials. For d' and the criterion, a rate of 0 or 1 is moved by half a trial."""

    hits: int
    misses: int
    false_alarms: int
    correct_rejections: int
    missing: int = 0

    @property
    def hit_rate(self) -> float:
        return float(self._measures(self.hits, self.false_alarms)["hit_rate"])

    @property
    def false_alarm_rate(self) -> float:
        return float(self._measures(self.hits, self.false_alarms)["false_alarm_rate"])

    @property
    def d_prime(self) -> float:
        return float(self._measures(self.hits, self.false_alarms)["d_prime"])

    @property
    def criterion(self) -> float:
        """Positive for a listener who is reluctant to say yes."""
        return float(self._measures(self.hits, self.false_alarms)["criterion"])

    def interval(
        self,
        measure: str = "d_prime",
        *,
        level: float = 0.95,
        draws: int = 10_000,
        rng: Seed = None,
    ) -> Interval:
        """A percentile bootstrap interval, with signal trials and the others resampled apart.

        A rate of 0 or 1 is moved by half a trial here too, or its interval would have no width.
        """
        check_choice("measure", measure, _MEASURES)
        chance, draws = generator(rng), check_integer("draws", draws, 2, 10**7)
        hits, false_alarms = (
            chance.binomial(trials, _inside(count, trials), draws)
            for count, trials in zip((self.hits, self.false_alarms), self._trials, strict=True)
        )
        return _percentiles(self._measures(hits, false_alarms)[measure], level)

    @property
    def _trials(self) -> tuple[int, int]:
        return self.hits + self.misses, self.false_alarms + self.correct_rejections

    def _measures(self, hits: Any, false_alarms: Any) -> dict[str, Any]:
        signals, others = self._trials
        z_hit, z_false = ndtri(_inside(hits, signals)), ndtri(_inside(false_alarms, others))
        rates = hits / signals, false_alarms / others
        # Half a trial is a larger share of the rarer kind, so moving a rate of 0 or 1 can part
        # equal rates, or swap them. That is no evidence of sensitivity.
        agrees = np.sign(z_hit - z_false) == np.sign(rates[0] - rates[1])
        values = *rates, (z_hit - z_false) * agrees + 0, -(z_hit + z_false) / 2
        return dict(zip(_MEASURES, values, strict=True))


@dataclass(frozen=True)
class Roc:
    """The rates when evidence at or above each threshold means yes, from infinity downward."""

    thresholds: Floats
    hit_rate: Floats
    false_alarm_rate: Floats
    missing: int = 0

    @property
    def area(self) -> float:
        """The chance that a signal trial has more evidence than another; a tie counts half."""
        return float(np.trapezoid(self.hit_rate, self.false_alarm_rate))


def score(signal: ArrayLike, response: ArrayLike) -> Score:
    is_signal, answers, missing = _trials(signal, response, "response")
    yes = _yes_or_no("response", answers)
    cells = [is_signal & yes, is_signal & ~yes, ~is_signal & yes, ~is_signal & ~yes]
    hits, misses, false_alarms, rejections = (int(cell.sum()) for cell in cells)
    return Score(hits, misses, false_alarms, rejections, missing)


def d_prime(hit_rate: ArrayLike, false_alarm_rate: ArrayLike, *, limit: float = 0.01) -> Any:
    """z(hits) - z(false alarms), for numbers or arrays. Rates are kept ``limit`` from 0 and 1."""
    rates = np.array(np.broadcast_arrays(hit_rate, false_alarm_rate), dtype=np.float64)
    if (outside := ~((rates >= 0) & (rates <= 1))).any():
        raise InputError(f"a rate must be from 0 to 1; got {rates[outside][0]:g}")
    z_hit, z_false = ndtri(rates.clip(check_number("limit", limit, 1e-12, 0.5), 1 - limit))
    return z_hit - z_false


def roc(signal: ArrayLike, evidence: ArrayLike) -> Roc:
    is_signal, values, missing = _trials(signal, evidence, "evidence")
    thresholds = np.unique(values)[::-1]
    hit_rate, false_alarm_rate = (
        np.r_[0, 1 - np.searchsorted(np.sort(kind), thresholds) / len(kind)]
        for kind in (values[is_signal], values[~is_signal])
    )
    return Roc(np.r_[np.inf, thresholds], hit_rate, false_alarm_rate, missing)


def bootstrap(
    values: ArrayLike,
    statistic: Callable[[Floats], Any] = np.mean,
    *,
    level: float = 0.95,
    draws: int = 2000,
    rng: Seed = None,
) -> Interval:
    """A percentile interval for a statistic of independent rows, such as listeners' scores."""
    rows, chance = _numbers("values", values), generator(rng)
    if len(rows) < 2 or np.isnan(rows).any():
        raise InputError("an interval needs at least two values, and none may be missing")
    count = check_integer("draws", draws, 2, 10**7)
    resampled = (rows[chance.integers(len(rows), size=len(rows))] for _ in range(count))
    if np.size(statistic(rows)) != 1:
        raise InputError("the statistic must be one number; find an interval for each in turn")
    return _percentiles([statistic(sample) for sample in resampled], level)


def _trials(signal: ArrayLike, outcome: ArrayLike, name: str) -> tuple[Flags, Floats, int]:
    """The trials that have an outcome, and how many have none."""
    is_signal, values = _yes_or_no("signal", _numbers("signal", signal)), _numbers(name, outcome)
    if is_signal.ndim != 1 or is_signal.shape != values.shape:
        raise InputError(
            f"signal and {name} need a value per trial; got {is_signal.shape} and {values.shape}"
        )
    present = ~np.isnan(values)
    if is_signal[present].all() or not is_signal[present].any():
        raise InputError(f"both signal trials and others are needed, each with its {name}")
    return is_signal[present], values[present], int((~present).sum())


def _numbers(name: str, values: ArrayLike) -> Floats:
    try:
        return np.array(values, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}") from None


def _yes_or_no(name: str, values: Floats) -> Flags:
    if not np.isin(values, (0, 1)).all():
        raise InputError(
            f"{name} must be 1 or 0; got {listing(f'{v:g}' for v in np.unique(values))}"
        )
    return np.asarray(values == 1)


def _inside(count: Any, trials: int) -> Any:
    return np.clip(count, 0.5, trials - 0.5) / trials


def _percentiles(values: ArrayLike, level: float) -> Interval:
    tail = (1 - check_number("level", level, 0, 1)) / 2
    return Interval(*np.quantile(np.asarray(values), [tail, 1 - tail]).tolist())
