"""A sound in memory."""

from dataclasses import dataclass

from .arrays import Floats


@dataclass(frozen=True, eq=False)
class Sound:
    """``samples`` is (time, channel), with full scale at 1. Channel 0 is the left ear."""

    samples: Floats
    rate_hz: int

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz
