"""A sound in memory, and what it has in common with one that is read from a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .arrays import Floats
from .errors import InputError, check_integer

BLOCK_SAMPLES = 2**17  # over all channels


class SoundSource(Protocol):
    @property
    def rate_hz(self) -> int: ...

    @property
    def channels(self) -> int: ...

    def blocks(self) -> Iterator[Floats]:
        """The sound from its start, in consecutive (time, channel) pieces."""


@dataclass(frozen=True, eq=False)
class Sound:
    """``samples`` is (time,) or (time, channel), with full scale at 1. Channel 0 is the left ear.

    It is kept as (time, channel).
    """

    samples: Floats
    rate_hz: int

    def __post_init__(self) -> None:
        samples = np.asarray(self.samples)
        if samples.dtype.kind != "f":
            raise InputError(f"samples must be floats with full scale at 1; got {samples.dtype}")
        if samples.ndim == 1:
            samples = samples[:, None]
        if samples.ndim != 2 or 0 < len(samples) < samples.shape[1] or samples.shape[1] == 0:
            raise InputError(f"samples must be (time,) or (time, channel); got {samples.shape}")
        rate_hz = check_integer("rate_hz", self.rate_hz, 1)
        vars(self).update(samples=np.asarray(samples, dtype=np.float64), rate_hz=rate_hz)

    @property
    def channels(self) -> int:
        return int(self.samples.shape[1])

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz

    def blocks(self) -> Iterator[Floats]:
        yield from np.array_split(self.samples, 1 + self.samples.size // BLOCK_SAMPLES)


class ChosenChannels:
    """Some of a sound's channels, by their numbers from 1, in the order given."""

    def __init__(self, sound: SoundSource, numbers: Sequence[int]) -> None:
        name = f"a channel (the sound has {sound.channels})"
        self._columns = [check_integer(name, n, 1, sound.channels) - 1 for n in numbers]
        if len(set(self._columns)) < len(numbers):
            raise InputError("a channel is chosen twice")
        self._sound, self.rate_hz, self.channels = sound, sound.rate_hz, len(numbers)

    def blocks(self) -> Iterator[Floats]:
        return (block[:, self._columns] for block in self._sound.blocks())
