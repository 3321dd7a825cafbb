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
        """Yield the sound from its start, in consecutive (time, channel) pieces."""


@dataclass(frozen=True, eq=False)
class Sound:
    """A sound in memory: its samples and their rate.

    Parameters
    ----------
    samples : (time,) or (time, channel)
        Floats with full scale at 1, which are kept as (time, channel). Channel 0 is the left ear.
    rate_hz
        The sampling rate, a whole number.

    Examples
    --------
    >>> tone = Sound(0.1 * np.sin(2 * np.pi * 440 * np.arange(8000) / 16_000), 16_000)
    >>> tone.duration_s, tone.channels
    (0.5, 1)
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
        """The number of channels."""
        return int(self.samples.shape[1])

    @property
    def duration_s(self) -> float:
        """The length of the sound, in seconds."""
        return len(self.samples) / self.rate_hz

    def blocks(self) -> Iterator[Floats]:
        """Go through the sound from its start, a piece at a time.

        Yields
        ------
        (time, channel)
            Consecutive pieces of the samples.
        """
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
