"""Responses that are numbers: continuous reports, reaction times, and choices with their times."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr

from forehear.core.arrays import Floats
from forehear.core.columns import numbers
from forehear.core.errors import InputError
from forehear.core.lapses import with_lapses

from .choices import picked, positions
from .responses import Response

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


class Continuous(Response):
    """A number on each trial, in the column ``response``, with normal noise about its mean.

    Parameters
    ----------
    mean, sd : (..., trial)
        In the unit of the response.
    ends
        The lowest and highest response that can be given, as on a slider. A response at an end
        stands for any value beyond it.
    lapse
        The share of trials on which the response is anywhere between the ends, which it needs.

    Examples
    --------
    >>> report = Continuous([60.0], sd=2, ends=(48, 72), lapse=0.1)
    >>> report.log_prob(pd.DataFrame({"response": [50.0]})).round(2).tolist()
    [-5.48]
    """

    def __init__(
        self,
        mean: ArrayLike,
        sd: ArrayLike,
        *,
        ends: tuple[float, float] = (-np.inf, np.inf),
        lapse: ArrayLike = 0.0,
    ) -> None:
        self.mean = np.asarray(mean)
        self.sd = _positive("sd", sd)
        self.lapse = np.asarray(lapse)
        self.low, self.high = ends
        if self.lapse.any() and not np.isfinite(self.high - self.low):
            raise InputError("lapses of a continuous response need its ends")

    def log_prob(self, observed: pd.DataFrame) -> Floats:
        y = numbers(observed, "response")
        z = (y.clip(self.low, self.high) - self.mean) / self.sd
        nats = _log_normal(z) - np.log(self.sd)
        at_end = (y <= self.low) | (y >= self.high)
        nats[..., at_end] = log_ndtr(np.where(y <= self.low, z, -z)[..., at_end])
        return _with_guesses(nats, self.lapse, np.where(at_end, 0, 1 / (self.high - self.low)))

    def sample(self, rng: np.random.Generator) -> pd.DataFrame:
        y = np.atleast_1d(rng.normal(self.mean, self.sd)).clip(self.low, self.high)
        if self.lapse.any():
            is_guess = rng.random(len(y)) < self.lapse
            y = np.where(is_guess, rng.uniform(self.low, self.high, len(y)), y)
        return pd.DataFrame({"response": y})

    def summary(self) -> Mapping[str, Floats]:
        values = np.clip(self.mean[..., None] + self.sd[..., None] * _NODES, self.low, self.high)
        middle = (self.low + self.high) / 2 if self.lapse.any() else 0
        mean = values @ _WEIGHTS / _WEIGHTS.sum()
        return {"mean_response": with_lapses(mean, self.lapse, middle)}


class ReactionTime(Response):
    """A time on each trial, in the column ``rt_s``: a fixed delay, and then a log-normal wait.

    Parameters
    ----------
    median_s : (..., trial)
        The median of the wait.
    spread : (..., trial)
        The SD of its logarithm.
    delay_s
        The time that is not spent deciding.
    lapse, longest_s
        The share of trials whose time is anywhere from 0 to ``longest_s``.

    Examples
    --------
    >>> ReactionTime([0.3, 0.6], spread=0.25, delay_s=0.2).summary()["median_rt_s"].tolist()
    [0.5, 0.8]
    """

    columns = ("rt_s",)

    def __init__(
        self,
        median_s: ArrayLike,
        spread: ArrayLike,
        *,
        delay_s: ArrayLike = 0.0,
        lapse: ArrayLike = 0.0,
        longest_s: float = 5.0,
    ) -> None:
        only = np.asarray(median_s)[..., None]
        self._race = TimedChoice(only, spread, delay_s=delay_s, lapse=lapse, longest_s=longest_s)

    def log_prob(self, observed: pd.DataFrame) -> Floats:
        return self._race.log_prob(observed.assign(response=0))

    def sample(self, rng: np.random.Generator) -> pd.DataFrame:
        return self._race.sample(rng)[["rt_s"]]

    def summary(self) -> Mapping[str, Floats]:
        return {"median_rt_s": self._race.delay_s + self._race.median_s[..., 0]}


class TimedChoice(Response):
    """An answer in the column ``response``, with its time in ``rt_s``: a log-normal race.

    Each answer is reached after a log-normal wait, and the first to be reached is given. So one
    set of parameters says both which answer comes, and when.

    Parameters
    ----------
    median_s : (..., trial, answer)
        The median wait for each answer.
    spread : (..., trial)
        The SD of the logarithm of a wait.
    labels
        How the table spells each answer. By default they are 0, 1, 2 and so on.
    delay_s
        The time that is not spent deciding.
    lapse, longest_s
        The share of trials with a random answer, at any time from 0 to ``longest_s``.

    References
    ----------
    Rouder, Province, Morey, Gomez and Heathcote (2015), Psychometrika 80, 491-513.

    Examples
    --------
    >>> race = TimedChoice([[0.4, 0.8]], spread=0.5, labels=["up", "down"])
    >>> race.summary()["p_up"].round(2).tolist()
    [0.84]
    """

    columns = ("response", "rt_s")

    def __init__(
        self,
        median_s: ArrayLike,
        spread: ArrayLike,
        labels: Sequence[Any] | None = None,
        *,
        delay_s: ArrayLike = 0.0,
        lapse: ArrayLike = 0.0,
        longest_s: float = 5.0,
    ) -> None:
        self.median_s = np.atleast_2d(_positive("median_s", median_s))
        self.spread = _positive("spread", spread)
        self.labels = list(labels or range(self.median_s.shape[-1]))
        self.delay_s = np.asarray(delay_s)
        self.lapse = np.asarray(lapse)
        self.longest_s = longest_s
        if len(self.labels) != self.median_s.shape[-1]:
            raise InputError(f"median_s needs {len(self.labels)} answers on its last axis")

    def log_prob(self, observed: pd.DataFrame) -> Floats:
        rt_s = numbers(observed, "rt_s")
        given = positions(observed["response"], self.labels)
        log_wait = np.log(np.maximum(rt_s - self.delay_s, 1e-30))
        z = (log_wait[..., None] - np.log(self.median_s)) / self.spread[..., None]
        nats = _log_normal(picked(z, given)) - log_wait - np.log(self.spread)
        if len(self.labels) > 1:  # the others have not been reached yet
            waiting = log_ndtr(-z)
            nats += waiting.sum(axis=-1) - picked(waiting, given)
        density = (rt_s <= self.longest_s) / self.longest_s / len(self.labels)
        nats = _with_guesses(nats, self.lapse, density)
        if (untimed := np.isnan(rt_s)).any():  # then the answer alone counts
            nats = np.where(untimed, np.log(picked(self._p()[0], given)), nats)
        return np.asarray(nats)

    def sample(self, rng: np.random.Generator) -> pd.DataFrame:
        waits = rng.lognormal(np.log(self.median_s), self.spread[..., None])
        is_guess = rng.random(len(waits)) < self.lapse
        guesses = rng.integers(len(self.labels), size=len(waits))
        guess_times_s = rng.uniform(0, self.longest_s, len(waits))
        answers = np.where(is_guess, guesses, waits.argmin(axis=1))
        rt_s = np.where(is_guess, guess_times_s, self.delay_s + waits.min(axis=1))
        return pd.DataFrame({"response": pd.Series(self.labels).to_numpy()[answers], "rt_s": rt_s})

    def summary(self) -> Mapping[str, Floats]:
        p, log_wait = self._p()
        answers = {f"p_{label}": p[..., n] for n, label in enumerate(self.labels)}
        return answers | {"median_rt_s": self.delay_s + np.exp(log_wait)}

    def _p(self) -> tuple[Floats, Floats]:
        """Give each answer's probability, and the mean log wait, which is near the log median."""
        places = np.log(self.median_s) / self.spread[..., None]
        leads = places[..., None, :] - places[..., None]
        is_self = np.eye(len(self.labels), dtype=bool)
        p = np.zeros(places.shape)
        mean = np.zeros(places.shape[:-1])
        for node, weight in zip(_NODES, _WEIGHTS / _WEIGHTS.sum(), strict=True):
            wins = weight * np.where(is_self, 1, ndtr(leads - node)).prod(axis=-1)
            p += wins
            mean += (wins * (places + node)).sum(axis=-1)
        total = p.sum(axis=-1, keepdims=True)
        p = with_lapses(p / total, self.lapse[..., None], 1 / len(self.labels))
        return p, mean / total[..., 0] * self.spread


def _positive(name: str, values: ArrayLike) -> Floats:
    if not (array := np.asarray(values, dtype=np.float64)).min() > 0:
        raise InputError(f"{name} must be above 0; the model gave {array.min():g}")
    return array


def _log_normal(z: Floats) -> Floats:
    return np.asarray(-(z**2 + np.log(2 * np.pi)) / 2)


def _with_guesses(nats: Floats, lapse: Floats, density: Floats) -> Floats:
    """Mix log densities with that of a guess. Where one would underflow alone, it is kept."""
    if not lapse.any():
        return nats
    mixed = with_lapses(np.exp(nats), lapse, density)
    return np.where(mixed > 1e-300, np.log(np.maximum(mixed, 1e-300)), nats)
