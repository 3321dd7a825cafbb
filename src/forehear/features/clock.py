"""When a sound is measured, which measurements a listener steps through, and which are reported."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError

DEFAULT_FRAME_S, DEFAULT_HOP_S = 0.05, 0.01
_FEWEST_PHASES = 5
_SHORTEST_TICK_S = 0.0005
_MOST_PHASES = 1000


@dataclass(frozen=True)
class Clock:
    """A sound is measured every ``tick_s``, and every ``stride``-th measurement is reported.

    A listener's step is a frame, which lasts for ``phases`` ticks. With one phase the frames are
    plain: they do not overlap, and are stamped at their start. With more, a frame is centred on
    every tick, and each phase has a listener of its own. So the result does not depend on where the
    steps happen to fall, and no listener learns the frames' overlap.

    Frames have sharp edges. A tapered window would let a sound that breaks a silence be heard long
    before its onset, since a tiny share of its power is already far above the floor.
    """

    tick_s: float
    phases: int = 1
    stride: int = 1

    @classmethod
    def of(cls, frame_s: float | None, hop_s: float | None) -> Self:
        """A frame alone asks for plain frames."""
        if frame_s and not hop_s:
            return cls(frame_s)
        step, hop = (
            Fraction(seconds).limit_denominator(100_000)
            for seconds in (frame_s or DEFAULT_FRAME_S, hop_s or DEFAULT_HOP_S)
        )
        divisions = (hop / step).denominator
        phases = divisions * math.ceil(_FEWEST_PHASES / divisions)
        if (tick := step / phases) < _SHORTEST_TICK_S or phases > _MOST_PHASES:
            raise InputError(
                f"a hop of {float(hop):g} s and a frame of {float(step):g} s share no useful "
                f"divisor; try a hop of {float(step / _FEWEST_PHASES):g} s, or a multiple of that"
            )
        return cls(float(tick), phases, int(hop / tick))

    @property
    def step_s(self) -> float:
        return round(self.tick_s * self.phases, 12)

    @property
    def hop_s(self) -> float:
        return round(self.tick_s * self.stride, 12)

    @property
    def reported(self) -> slice:
        return slice(None, None, self.stride)

    def times_s(self, count: int) -> Floats:
        return np.round(np.arange(count) * self.tick_s, 9)

    def spans_s(self, count: int) -> tuple[Floats, Floats]:
        """The start and the end of the step that each measurement stands for."""
        starts_s = self.times_s(count) - (self.step_s / 2 if self.phases > 1 else 0)
        return starts_s, starts_s + self.step_s

    def spread_over_frames(self, power: Floats) -> None:
        """Replace the mean power between each tick and the next, (tick, column), by its frame's."""
        if self.phases > 1:
            self._average(power, late=0.5)

    def over_phases(self, values: Floats) -> Floats:
        """For each tick, the mean of the values of all frames that contain it, (tick, ...)."""
        means = values.copy()
        self._average(means.reshape(len(values), -1), late=0)
        means[np.isnan(values)] = np.nan
        return means

    def _average(self, values: Floats, late: float) -> None:
        """Replace each value by the mean of what is present within a step about its tick.

        Rows lie ``late`` ticks after theirs. A recording may start or end in mid-sound, so nothing
        is assumed beyond its ends.
        """
        reach = self.phases // 2 + 1
        distances = np.abs(np.arange(reach, -reach - 1, -1) + late)
        weights = np.clip(self.phases / 2 + 0.5 - distances, 0, 1)
        whole = np.convolve(np.ones(len(values)), weights)[reach:-reach]
        for column in values.T:
            present, counts = column.copy(), whole
            if not np.isfinite(present).all():
                counts = np.convolve(~np.isnan(present), weights)[reach:-reach].clip(1e-9)
                present = np.nan_to_num(present)
            column[:] = np.convolve(present, weights)[reach:-reach] / counts
