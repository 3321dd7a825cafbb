"""Rapid pure tones, random or in a repeating cycle (Skerritt-Davis 2020, section 2.4)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from forehear.core.arrays import Ints
from forehear.core.errors import InputError

from ..paradigm import ToneSequence, Trial, pitches
from ..settings import About, Ioi, Lowest, Ramp, Repeats, Step, ToneDuration
from .melodies import change_at

_KINDS = ("rand", "reg", "rand-reg", "reg-rand")

Kinds = Annotated[Sequence[str], About("What comes first, and what after.", choices=_KINDS)]
Cycles = Annotated[Sequence[int], About("Tones in a cycle, all different.", 1, 1000)]
Part = Annotated[int, About("Tones on this side of the change; a control has both parts.", 1)]


@dataclass(frozen=True, kw_only=True)
class RandReg(ToneSequence):
    """Random tones that become a cycle, the reverse, and controls.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli rand-reg --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), section 2.4.

    Examples
    --------
    >>> trials = RandReg().design(rng=0)
    >>> sorted(set(trials.condition))
    ['rand', 'rand-reg', 'reg', 'reg-rand']
    """

    name = "rand-reg"

    kinds: Kinds = _KINDS
    cycle_tones: Cycles = (10,)
    tones_before: Part = 50
    tones_after: Part = 60
    levels: Annotated[int, About("Pitches in the pool.", 2, 1000)] = 20
    step_st: Step = 2
    lowest_hz: Lowest = 222
    repeats: Repeats = 25
    tone_s: ToneDuration = 0.05
    ramp_s: Ramp = 0.005
    ioi_s: Ioi = 0.05

    def _check(self) -> None:
        if max(self.cycle_tones) > self.levels:
            raise InputError(
                f"a cycle of {max(self.cycle_tones)} different tones needs as many levels; "
                f"raise levels, or use cycle_tones <= {self.levels}"
            )

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        for kind in self.kinds:
            for cycle in [0] if kind == "rand" else self.cycle_tones:
                yield {
                    "condition": f"{kind}-{cycle}" if cycle and self.cycle_tones[1:] else kind,
                    "opening": "rand" if kind.startswith("rand") else f"reg-{cycle}",
                    "cycle_tones": cycle or np.nan,
                    **change_at(self.tones_before, "-" in kind),
                    **pitches(self.lowest_hz, self.step_st * self._levels(kind, cycle, rng)),
                }

    def _levels(self, kind: str, cycle: int, rng: np.random.Generator) -> Ints:
        change, count = self.tones_before, self.tones_before + self.tones_after
        random = rng.integers(self.levels, size=count)
        if kind == "rand":
            return random
        regular = np.resize(rng.choice(self.levels, cycle, replace=False), count)
        # The first random tone must break the cycle, or the change would come later than stated.
        random[change] = (regular[change] + rng.integers(1, self.levels)) % self.levels
        is_before = np.arange(count) < change
        return np.where(
            np.where(is_before, kind != "rand-reg", kind != "reg-rand"), regular, random
        )


@dataclass(frozen=True, kw_only=True)
class PatternLength(RandReg):
    """Cycles of several lengths, and random tones.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli pattern-length --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), section 2.4.

    Examples
    --------
    >>> trials = PatternLength().design(rng=0)
    >>> sorted(set(trials.condition))
    ['rand', 'reg-10', 'reg-15', 'reg-5']
    """

    name = "pattern-length"

    kinds: Kinds = "reg", "rand"
    cycle_tones: Cycles = 5, 10, 15
    tones_before: Part = 40
    tones_after: Part = 40
