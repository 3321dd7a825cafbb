"""Melodies whose entropy changes halfway (Skerritt-Davis 2020, chapter 3).

``change`` is 1 if it does, and ``change_step`` is then the first tone affected, counted from 0.
A change and its control have the same ``opening``.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated

import numpy as np

from forehear.core.errors import InputError

from ..contours import changing_fractal, markov_walk
from ..paradigm import ToneSequence, Trial, pitches
from ..settings import About, Centre, Ioi, Lowest, Repeats, Step, ToneDuration, Tones

Lengths = Annotated[Sequence[int], About("Tones in a melody.", 4)]
RANGE_SD = 3  # the scale spans this many standard deviations each way


@dataclass(frozen=True, kw_only=True)
class Fractal(ToneSequence):
    """Fractal melodies whose entropy rises, falls or stays (experiment 1).

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli fractal --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), section 3.2.2.

    Examples
    --------
    >>> trials = Fractal(betas=[2]).design(rng=0)
    >>> sorted(set(trials.condition))
    ['control-0', 'control-2', 'decr-2', 'incr-2']
    """

    name = "fractal"

    betas: Annotated[Sequence[float], About("Spectral slopes at low entropy.", 0, 10)] = 1.5, 2, 2.5
    random_beta: Annotated[float, About("The spectral slope at high entropy.", 0, 10)] = 0
    tones: Lengths = (60,)
    levels: Annotated[int, About("Pitches in the scale, which spans ±3 SD.", 2, 10_000)] = 35
    step_st: Step = 0.8
    centre_hz: Centre = 330
    repeats: Repeats = 15
    tone_s: ToneDuration = 0.15
    ioi_s: Ioi = 0.175

    def _check(self) -> None:
        if self.random_beta >= min(self.betas):
            raise InputError(f"each of betas must be above random_beta ({self.random_beta:g})")

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        conditions = [("control", beta, beta) for beta in (self.random_beta, *self.betas)]
        conditions += [("incr", beta, self.random_beta) for beta in self.betas]
        conditions += [("decr", self.random_beta, beta) for beta in self.betas]
        for tones, (direction, before, after) in product(self.tones, conditions):
            x = changing_fractal(tones, before, after, rng).clip(-RANGE_SD, RANGE_SD)
            middle = (self.levels - 1) / 2
            steps = np.rint(middle * (1 + x / RANGE_SD)) - middle
            length = f"-{tones}" if len(self.tones) > 1 else ""
            yield {
                "condition": f"{direction}-{max(before, after):g}{length}",
                "opening": f"beta-{before:g}{length}",
                "direction": direction,
                "beta_before": before,
                "beta_after": after,
                "tones": tones,
                **change_at(tones // 2, before != after),
                **pitches(self.centre_hz, self.step_st * steps),
            }


@dataclass(frozen=True, kw_only=True)
class FractalLength(Fractal):
    """Fractal melodies of three lengths (experiment 2).

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli fractal-length --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), section 3.2.2.

    Examples
    --------
    >>> trials = FractalLength().design(rng=0)
    >>> sorted(set(trials.tones))
    [20, 40, 60]
    """

    name = "fractal-length"

    tones: Lengths = (20, 40, 60)
    repeats: Repeats = 8


@dataclass(frozen=True, kw_only=True)
class Markov(ToneSequence):
    """Markov melodies that glide between small and random steps (experiment 3).

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli markov --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), section 3.2.2.

    Examples
    --------
    >>> trials = Markov(repeats=1).design(rng=0)
    >>> sorted(trials.condition)
    ['decr', 'decr', 'high', 'incr', 'incr', 'low']
    """

    name = "markov"

    slope: Annotated[float, About("How much low entropy favours small steps, k.", 0, 100)] = 0.7
    tones: Tones = 50
    transition: Annotated[int, About("Tones in the middle over which the slope glides.")] = 10
    levels: Annotated[int, About("Pitches in the scale.", 2, 1000)] = 11
    step_st: Step = 1
    lowest_hz: Lowest = 247
    repeats: Annotated[int, About("Trials of each control; each change has twice as many.", 1)] = 25
    tone_s: ToneDuration = 0.125
    ioi_s: Ioi = 0.16

    def _check(self) -> None:
        if self.transition > self.tones - 2:
            raise InputError(f"{self.tones} tones have room for transition <= {self.tones - 2}")

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        k, scale_st = self.slope, self.step_st * np.arange(self.levels)
        slopes = {"incr": (k, 0), "decr": (0, k), "low": (k, k), "high": (0, 0)}
        first = (self.tones - self.transition) // 2
        for condition in ["incr", "incr", "decr", "decr", "low", "high"]:
            ends = [first - 1, first + self.transition]
            slope = np.interp(np.arange(self.tones), ends, slopes[condition])
            walk = markov_walk(slope, scale_st, rng=rng)
            yield {
                "condition": condition,
                "opening": "low" if condition in ("incr", "low") else "high",
                **change_at(first, condition in ("incr", "decr")),
                **pitches(self.lowest_hz, scale_st[walk]),
                "slope": slope,
            }


def change_at(step: int, changes: bool) -> Trial:
    return {"change": int(changes), "change_step": step if changes else np.nan}
