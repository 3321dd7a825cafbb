"""Cutting a sound into frames, a block at a time, and measuring them through a cochlea."""

from collections.abc import Iterator

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError
from forehear.core.sound import SoundSource
from forehear.core.units import erb_spaced
from forehear.ear import Gammatones

_BANDS_HZ = erb_spaced(50, 16_000, 48)
_HIGHEST_BAND = 0.45  # of the sample rate
_LOWEST_RATE_HZ = 1000
_LARGEST_SAMPLE = 1e30  # floating-point files may exceed full scale


def cochlea_for(sound: SoundSource) -> Gammatones:
    centres_hz = _BANDS_HZ[_BANDS_HZ / sound.rate_hz <= _HIGHEST_BAND]
    return Gammatones(centres_hz, rate_hz=sound.rate_hz, channels=sound.channels)


def frames(sound: SoundSource, frame_s: float) -> Iterator[tuple[Floats, Ints]]:
    """Yield (time, channel) samples, and the edges that cut them into whole frames.

    Frame ``k`` starts at the sample nearest to ``k * frame_s``, so frames do not drift. What is
    left at the end is a frame if it is at least half as long as one.
    """
    if sound.rate_hz < _LOWEST_RATE_HZ:
        raise InputError(
            f"the sample rate must be {_LOWEST_RATE_HZ} Hz or more; got {sound.rate_hz}"
        )
    hop, done, start = frame_s * sound.rate_hz, 0, 0
    rest = np.empty((0, sound.channels))
    for block in sound.blocks():
        if not (is_usable := np.abs(block) < _LARGEST_SAMPLE).all():
            sample = start + len(rest) + np.argwhere(~is_usable)[0, 0]
            raise InputError(f"the sample at {sample / sound.rate_hz:.3f} s is not a finite number")
        rest = np.concatenate([rest, block])
        numbers = np.arange(done, (start + len(rest)) / hop + 1)
        edges = np.floor(numbers * hop + 0.5).astype(np.int64) - start
        edges = edges[edges <= len(rest)]
        if len(edges) > 1:
            yield rest[: edges[-1]], edges
            rest = rest[edges[-1] :]
            done = done + len(edges) - 1
            start = start + int(edges[-1])
    if len(rest) >= hop / 2:
        yield rest, np.array([0, len(rest)])
