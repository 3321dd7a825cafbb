"""The part of a sound that reaches the listener, cut into frames a block at a time."""

from collections.abc import Iterator

import numpy as np
import soxr

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError
from forehear.core.simd import padded
from forehear.core.sound import SoundSource
from forehear.core.units import erb_hz, erb_spaced
from forehear.ear import BandPass, Gammatones

# Any recording at 16 kHz or more holds all of this, so its sample rate does not matter.
DEFAULT_CUTOFF_HZ = 7000.0
_LOWEST_BAND_HZ, _HIGHEST_AUDIBLE_HZ = 60.0, 16_000.0
_CUTOFF_OVER_RATE = 7 / 16
_ERBS_PER_NEPER = 9.265
_LOWEST_RATE_HZ = 1000
_LARGEST_SAMPLE = 1e30  # floating-point files may exceed full scale
_OPENING_S = 0.05


class Audible:
    """A sound without what lies below 20 Hz or above ``cutoff_hz``.

    With no cutoff it keeps its own rate, and is heard as high as that and the ear allow.
    ``energy`` is that of all the sound that `blocks` has read, about its mean, in seconds at full
    scale.
    """

    def __init__(self, sound: SoundSource, cutoff_hz: float | None) -> None:
        if sound.rate_hz < _LOWEST_RATE_HZ:
            raise InputError(
                f"the sample rate must be {_LOWEST_RATE_HZ} Hz or more; got {sound.rate_hz}"
            )
        self._sound, self._cutoff_hz = sound, cutoff_hz
        self.channels, self.energy = sound.channels, 0.0
        self.rate_hz = round(cutoff_hz / _CUTOFF_OVER_RATE) if cutoff_hz else sound.rate_hz
        top_hz = cutoff_hz or min(_CUTOFF_OVER_RATE * sound.rate_hz, _HIGHEST_AUDIBLE_HZ)
        erbs = _ERBS_PER_NEPER * np.log(erb_hz(top_hz) / erb_hz(_LOWEST_BAND_HZ))
        self.centres_hz = erb_spaced(_LOWEST_BAND_HZ, top_hz, padded(max(int(erbs) + 2, 32)))
        self.bands_per_erb = float((len(self.centres_hz) - 1) / erbs)

    def cochlea(self) -> Gammatones:
        return Gammatones(self.centres_hz, rate_hz=self.rate_hz, channels=self.channels)

    def blocks(self) -> Iterator[Floats]:
        band_pass = BandPass(self._cutoff_hz, rate_hz=self.rate_hz, channels=self.channels)
        if self.rate_hz == self._sound.rate_hz:
            yield from map(band_pass, self._centred())
            return
        stream = soxr.ResampleStream(self._sound.rate_hz, self.rate_hz, self.channels)
        for block in self._centred():
            yield band_pass(stream.resample_chunk(block.astype(np.float32, order="C")))
        yield band_pass(stream.resample_chunk(np.zeros((0, self.channels), np.float32), last=True))

    def _centred(self) -> Iterator[Floats]:
        """Less the offset that the sound opens with, which the filters would hear as a click."""
        rate_hz, length, offset, self.energy = self._sound.rate_hz, 0, None, 0.0
        for block in filter(len, self._sound.blocks()):
            if not -_LARGEST_SAMPLE < block.min() <= block.max() < _LARGEST_SAMPLE:
                sample = length + np.argwhere(~(np.abs(block) < _LARGEST_SAMPLE))[0, 0]
                raise InputError(f"the sample at {sample / rate_hz:.3f} s is not a finite number")
            if offset is None:
                offset = np.median(block[: round(_OPENING_S * rate_hz)], axis=0)
            # By channel, since NumPy is slow to broadcast along a short last axis.
            centred = np.subtract(block.T, offset[:, None], order="C")
            squares = np.einsum("ct,ct->c", centred, centred)
            self.energy += np.mean(squares - centred.sum(axis=1) ** 2 / len(block)) / rate_hz
            length += len(block)
            yield centred.T


def frames(sound: SoundSource, frame_s: float) -> Iterator[tuple[Floats, Ints]]:
    """Yield (time, channel) samples, and the edges that cut them into whole frames.

    Frame ``k`` starts at the sample nearest to ``k * frame_s``, so frames do not drift. What is
    left at the end is a frame if it is at least half as long as one.
    """
    hop, done, start = frame_s * sound.rate_hz, 0, 0
    rest = np.empty((0, sound.channels))
    for block in sound.blocks():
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
