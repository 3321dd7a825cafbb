"""The distribution of a press and its time, in speeded detection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats, Ints
from forehear.core.settings import About, Lapse
from forehear.core.simd import padded
from forehear.fitting.responses import Bernoulli

from . import hazards
from .baseline import UsualPresses
from .decision import Decision, on_decision_scale

_STRAY = 2e-4  # the share of trials that have a press at any time, and that which have none
_USUAL_INTERVAL_S = 0.05  # at which the threshold is stated


class Timeline(NamedTuple):
    """The trials' ``onsets_s`` end to end, where each trial ``starts``, and each one's times.

    A reaction time counts from ``zero_s``, and a press counts until ``deadline_s``.
    """

    onsets_s: Floats
    starts: Ints
    interval_s: Floats
    zero_s: Floats
    deadline_s: Floats

    @classmethod
    def of(cls, trials: pd.DataFrame) -> Self:
        starts = np.append(0, trials.onsets_s.map(len).cumsum())
        times = (
            trials[name].to_numpy(np.float64, copy=True) for name in ("ioi_s", *cls._fields[3:])
        )
        return cls(np.concatenate(list(trials.onsets_s)).astype(np.float64), starts, *times)


@dataclass(frozen=True)
class SpeededDecision(Decision):
    """A hazard of deciding at each tone, and then a delay. The defaults are those of people."""

    softness: Annotated[float, About("Of the threshold; 0 is hard.", 0)] = 0.27
    lapse: Lapse = 0.0025
    spread: Annotated[float, About("Speeded: the threshold's SD between trials.", 0)] = 0.59
    tempo: Annotated[float, About("Speeded: its rise with the log of the tones' interval.")] = -0.23
    urgency: Annotated[float, About("Speeded: its fall over a whole trial.")] = 0.88
    patience: Annotated[float, About("Speeded: its further fall, until --late.")] = 2.46
    guess_rate: Annotated[float, About("Speeded: guesses in a second.", 0, 100)] = 0.0005
    delay_s: Annotated[
        float, About("Speeded: the median time from decision to press.", 1e-3, 100, unit="s")
    ] = 0.37
    delay_spread: Annotated[float, About("Speeded: the SD of its logarithm.", 1e-3, 5)] = 0.194

    def press(
        self, courses: Sequence[Floats], signal: str, trials: pd.DataFrame, late: float
    ) -> "Press":
        """Predict each trial's press, from the course of the signal through it."""
        values = vars(self) | {"threshold": self.threshold_for(courses, signal)}
        values["threshold"] = on_decision_scale(values["threshold"], signal)
        course = on_decision_scale(np.concatenate(courses), signal)
        return Press(course, Timeline.of(trials), values, late=late)


class Press(Bernoulli):
    """Whether a listener presses on each trial, and when.

    ``signal`` has the trials end to end. ``values`` has each setting of a `SpeededDecision`, for
    all trials or for each. The signal and the threshold are on the scale of the decision.
    """

    baseline_description = (
        "each listener's usual rate and time of pressing in each part of the design, given "
        "whatever the table said of whether and when a trial changed, but none of the tones"
    )

    columns = ("response", "rt_s")

    def __init__(
        self, signal: Floats, timeline: Timeline, values: Mapping[str, Any], *, late: float
    ) -> None:
        each = {
            k: np.full(len(timeline.zero_s), values[k], np.float64)
            for k in SpeededDecision.declared()
        }
        each["threshold"] += each["tempo"] * np.log(timeline.interval_s / _USUAL_INTERVAL_S)
        each["guess"] = np.minimum(each["guess_rate"] * timeline.interval_s, 1)
        each["softness"] = np.maximum(each["softness"], np.maximum(each["spread"] / 40, 1e-12))
        hazard = hazards.Hazard._make(each[name] for name in hazards.Hazard._fields)
        decisions, quadrature = np.zeros(padded(len(signal))), (hazards.NODES, hazards.WEIGHTS)
        hazards.decide(signal, timeline.starts, late, hazard, *quadrature, decisions)
        self.decisions, self._timeline = decisions[: len(signal)], timeline
        self._delay = each["delay_s"], each["delay_spread"]

    @cached_property
    def p(self) -> Floats:  # type: ignore[override]
        """The probability of a press before the deadline."""
        return self._delayed(np.full(len(self._timeline.zero_s), np.nan))

    def log_prob(self, observed: pd.DataFrame) -> Floats:
        return np.log(self.statistic(observed))

    def statistic(self, observed: pd.DataFrame) -> Floats:
        """Have the density differentiated, and not its logarithm.

        The density's curvature averages to 0, so a forward difference is then without bias. That
        of the logarithm would stall the fit along its ridges.
        """
        is_pressed = observed.response.to_numpy() == 1
        p = self._delayed(np.where(is_pressed, observed.rt_s.to_numpy(np.float64), np.nan))
        return np.where(is_pressed, p, 1 - p)

    def fisher(self, observed: pd.DataFrame) -> tuple[Floats, Floats]:
        score = 1 / self.statistic(observed)
        return score, score**2

    def sample(self, rng: np.random.Generator) -> pd.DataFrame:
        time, (median_s, spread) = self._timeline, self._delay
        before = np.append(0, self.decisions.cumsum())
        steps = (
            np.searchsorted(before, before[time.starts[:-1]] + rng.random(len(spread)), "right") - 1
        )
        decided_s = np.where(
            steps < time.starts[1:], time.onsets_s.take(steps, mode="clip"), np.inf
        )
        press_s = decided_s + median_s * np.exp(spread * rng.standard_normal(len(spread)))
        stray = rng.random(len(spread)) / _STRAY
        press_s = np.select([stray < 1, stray < 2], [stray * time.deadline_s, np.inf], press_s)
        is_pressed = press_s <= time.deadline_s
        rt_s = np.where(is_pressed, press_s - time.zero_s, np.nan)
        return pd.DataFrame({"response": is_pressed.astype(np.int64), "rt_s": rt_s})

    def mean_rt_s(self, earliest_s: Floats) -> Floats:
        """Give the mean reaction time, if the decision comes no sooner than ``earliest_s``."""
        time, (median_s, spread) = self._timeline, self._delay
        is_early = time.onsets_s < np.repeat(earliest_s, np.diff(time.starts)) - 1e-9
        weights = np.where(is_early, 0, self.decisions) + 1e-300
        sums = [np.add.reduceat(weights * x, time.starts[:-1]) for x in (time.onsets_s, 1)]
        return np.asarray(sums[0] / sums[1] + median_s * np.exp(spread**2 / 2) - time.zero_s)

    @classmethod
    def baseline(cls, trials: pd.DataFrame) -> Bernoulli:
        """Predict each listener's usual rates and times, knowing whether and when trials change."""
        return UsualPresses(trials)

    def _delayed(self, rt_s: Floats) -> Floats:
        """Give the density of each reaction time, or where that is NaN, the probability of any."""
        time, is_timed, out = self._timeline, ~np.isnan(rt_s), np.empty(len(rt_s))
        times_s = np.where(is_timed, rt_s + time.zero_s, time.deadline_s)
        hazards.delayed(
            self.decisions, time.onsets_s, time.starts, *self._delay, times_s, is_timed, out
        )
        return (1 - 2 * _STRAY) * out + _STRAY / np.where(is_timed, time.deadline_s, 1)
