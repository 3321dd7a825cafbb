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
from scipy.special import ndtri, stdtrit

from forehear.core.arrays import Flags, Floats
from forehear.core.errors import InputError, check_choice, check_integer, check_number, listing
from forehear.core.rng import Seed, generator

__all__ = ["Interval", "Roc", "Score", "bootstrap", "d_prime", "roc", "score"]

_MEASURES = ("hit_rate", "false_alarm_rate", "d_prime", "criterion")
_VALUES_AT_ONCE = 100_000


class Interval(NamedTuple):
    """The ends of a confidence interval.

    Attributes
    ----------
    low, high
        In the unit of the statistic.

    Examples
    --------
    >>> low, high = bootstrap([1, 2, 3, 4], rng=0)
    """

    low: float
    high: float


@dataclass(frozen=True)
class Score:
    """Counts of yes-or-no trials, and the measures of signal detection that follow from them.

    Attributes
    ----------
    hits, misses
        The signal trials that were answered yes, and no.
    false_alarms, correct_rejections
        The other trials that were answered yes, and no.
    missing
        The trials that had no response.

    Examples
    --------
    >>> Score(hits=15, misses=5, false_alarms=4, correct_rejections=16).hit_rate
    0.75
    """

    hits: int
    misses: int
    false_alarms: int
    correct_rejections: int
    missing: int = 0

    @property
    def hit_rate(self) -> float:
        """The share of signal trials that were answered yes."""
        return float(self._measures(self.hits, self.false_alarms)["hit_rate"])

    @property
    def false_alarm_rate(self) -> float:
        """The share of the other trials that were answered yes."""
        return float(self._measures(self.hits, self.false_alarms)["false_alarm_rate"])

    @property
    def d_prime(self) -> float:
        """The sensitivity, z(hits) - z(false alarms). A rate of 0 or 1 moves by half a trial."""
        return float(self._measures(self.hits, self.false_alarms)["d_prime"])

    @property
    def criterion(self) -> float:
        """The bias, in SDs. It is positive for a listener who is reluctant to say yes."""
        return float(self._measures(self.hits, self.false_alarms)["criterion"])

    def interval(
        self,
        measure: str = "d_prime",
        *,
        level: float = 0.95,
        draws: int = 10_000,
        rng: Seed = None,
    ) -> Interval:
        """Find a percentile bootstrap interval, resampling signal trials and the others apart.

        A rate of 0 or 1 is moved by half a trial here too, or its interval would have no width.

        Parameters
        ----------
        measure
            "d_prime", "criterion", "hit_rate" or "false_alarm_rate".
        level
            The share of the draws that the interval holds.
        draws, rng
            How many times to resample, and the seed.

        Returns
        -------
        Interval
            Its ``low`` and ``high`` ends.

        Examples
        --------
        >>> Score(15, 5, 4, 16).interval(rng=0).low > 0
        True
        """
        check_choice("measure", measure, _MEASURES)
        rng, draws = generator(rng), check_integer("draws", draws, 2, 10**7)
        hits, false_alarms = (
            rng.binomial(trials, _inside(count, trials), draws)
            for count, trials in zip((self.hits, self.false_alarms), self._trials, strict=True)
        )
        values = self._measures(hits, false_alarms)[measure]
        tail = (1 - check_number("level", level, 0, 1)) / 2
        return Interval(*np.quantile(values, [tail, 1 - tail]).tolist())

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
    """A receiver operating characteristic.

    Attributes
    ----------
    thresholds : (point,)
        From infinity downward. Evidence at or above a threshold means yes.
    hit_rate, false_alarm_rate : (point,)
        The rates at each threshold.
    missing
        The trials that had no evidence.

    Examples
    --------
    >>> roc([1, 0], [0.9, 0.2]).hit_rate.tolist()
    [0.0, 1.0, 1.0]
    """

    thresholds: Floats
    hit_rate: Floats
    false_alarm_rate: Floats
    missing: int = 0

    @property
    def area(self) -> float:
        """The probability that a signal trial has more evidence than another; ties count half."""
        return float(np.trapezoid(self.hit_rate, self.false_alarm_rate))


def score(signal: ArrayLike, response: ArrayLike) -> Score:
    """Count hits and false alarms, from which d' and the criterion follow.

    Parameters
    ----------
    signal : (trial,)
        1 where the signal was present, and 0 elsewhere.
    response : (trial,)
        1 for yes, 0 for no, and NaN for no response.

    Returns
    -------
    Score
        The counts, with ``d_prime``, ``criterion`` and their intervals.

    References
    ----------
    Green and Swets (1966).

    Examples
    --------
    >>> score([1, 1, 0, 0], [1, 0, 0, 0]).hit_rate
    0.5
    """
    is_signal, answers, missing = _trials(signal, response, "response")
    yes = _yes_or_no("response", answers)
    cells = [is_signal & yes, is_signal & ~yes, ~is_signal & yes, ~is_signal & ~yes]
    hits, misses, false_alarms, rejections = (int(cell.sum()) for cell in cells)
    return Score(hits, misses, false_alarms, rejections, missing)


def d_prime(hit_rate: ArrayLike, false_alarm_rate: ArrayLike, *, limit: float = 0.01) -> Any:
    """Compute the sensitivity z(hit rate) - z(false alarm rate).

    Parameters
    ----------
    hit_rate, false_alarm_rate
        Numbers or arrays from 0 to 1, which are broadcast together.
    limit
        Rates are kept this far from 0 and 1, so that the result is finite.

    Returns
    -------
    float or array
        d', in SDs of the noise.

    References
    ----------
    Green and Swets (1966).

    Examples
    --------
    >>> round(float(d_prime(0.84, 0.5)), 1)
    1.0
    """
    rates = np.array(np.broadcast_arrays(hit_rate, false_alarm_rate), dtype=np.float64)
    if (outside := ~((rates >= 0) & (rates <= 1))).any():
        raise InputError(f"a rate must be from 0 to 1; got {rates[outside][0]:g}")
    z_hit, z_false = ndtri(rates.clip(check_number("limit", limit, 1e-12, 0.5), 1 - limit))
    return z_hit - z_false


def roc(signal: ArrayLike, evidence: ArrayLike) -> Roc:
    """Trace the hit rate against the false alarm rate, as a threshold on the evidence falls.

    Parameters
    ----------
    signal : (trial,)
        1 where the signal was present, and 0 elsewhere.
    evidence : (trial,)
        Any graded sign of the signal, such as a rating. NaN is missing.

    Returns
    -------
    Roc
        The curve, with its ``area``.

    References
    ----------
    Green and Swets (1966).

    Examples
    --------
    >>> roc([1, 1, 0, 0], [0.9, 0.4, 0.5, 0.1]).area
    0.75
    """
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
    """Find a percentile bootstrap interval for a statistic of independent rows.

    Parameters
    ----------
    values : (row, ...)
        Such as each listener's score. Rows are resampled whole.
    statistic
        A function from such an array to one number.
    level
        The share of the draws that the interval holds.
    draws, rng
        How many times to resample, and the seed.

    Returns
    -------
    Interval
        Its ``low`` and ``high`` ends.

    Examples
    --------
    >>> low, high = bootstrap([1.2, 0.8, 1.5, 1.1, 0.9], rng=0)
    >>> low < 1.1 < high
    True
    """
    from scipy import stats  # here, as it is slow to import

    rows = _numbers("values", values)
    if len(rows) < 2 or np.isnan(rows).any():
        raise InputError("an interval needs at least two values, and none may be missing")
    if np.size(statistic(rows)) != 1:
        raise InputError("the statistic must be one number; find an interval for each in turn")

    is_flat = rows.ndim == 1  # otherwise SciPy draws the rows' numbers, so that rows stay whole

    def of_draws(drawn: Any, axis: int) -> Floats:
        samples = (each if is_flat else rows[each] for each in np.atleast_2d(drawn))
        return np.reshape([*map(statistic, samples)], drawn.shape[:-1])

    interval = stats.bootstrap(
        [rows if is_flat else np.arange(len(rows))],
        of_draws,
        n_resamples=check_integer("draws", draws, 2, 10**7),
        batch=1 + _VALUES_AT_ONCE // len(rows),
        confidence_level=check_number("level", level, 0, 1),
        method="percentile",
        random_state=generator(rng),
    ).confidence_interval
    return Interval(float(interval.low), float(interval.high))


def interval_of_mean(values: ArrayLike) -> Interval:
    """Find Student's 95% interval for a mean. For a few people, a bootstrap's is too narrow."""
    x = _numbers("values", values)
    reach = stdtrit(len(x) - 1, 0.975) * x.std(ddof=1) / np.sqrt(len(x))
    return Interval(float(x.mean() - reach), float(x.mean() + reach))


def _trials(signal: ArrayLike, outcome: ArrayLike, name: str) -> tuple[Flags, Floats, int]:
    """Keep the trials that have an outcome, and count those that have none."""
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
