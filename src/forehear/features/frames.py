"""The part of a sound that reaches the listener, cut into frames a block at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError
from forehear.core.simd import kernel, padded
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
_ROW_LENGTH = 128  # samples of each channel that are summed side by side, as vectors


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
            yield from map(band_pass, self._centred(np.float64))
            return
        stream = soxr.ResampleStream(self._sound.rate_hz, self.rate_hz, self.channels)
        for block in self._centred(np.float32):
            yield band_pass(stream.resample_chunk(block))
        yield band_pass(stream.resample_chunk(np.zeros((0, self.channels), np.float32), last=True))

    def _centred(self, dtype: type) -> Iterator[NDArray[Any]]:
        """Less the offset that the sound opens with, which the filters would hear as a click."""
        rate_hz, length, offsets, self.energy = self._sound.rate_hz, 0, None, 0.0
        for block in filter(len, self._sound.blocks()):
            if offsets is None:
                _check_finite(opening := block[: round(_OPENING_S * rate_hz)], 0, rate_hz)
                offsets = np.tile(np.median(opening, axis=0), _ROW_LENGTH)
            centred: NDArray[Any] = np.empty(block.shape, dtype)
            moments = np.zeros((2, len(offsets)))
            _centre(block.ravel(), offsets, centred.ravel(), *moments)
            if not moments[1].max() < _LARGEST_SAMPLE:
                _check_finite(block, length, rate_hz)
            sums, squares = moments.reshape(2, _ROW_LENGTH, -1).sum(axis=1)
            self.energy += np.mean(squares - sums**2 / len(block)) / rate_hz
            length += len(block)
            yield centred


def _check_finite(block: Floats, start: int, rate_hz: int) -> None:
    if not -_LARGEST_SAMPLE < block.min() <= block.max() < _LARGEST_SAMPLE:
        sample = start + np.argwhere(~(np.abs(block) < _LARGEST_SAMPLE))[0, 0]
        raise InputError(f"the sample at {sample / rate_hz:.3f} s is not a finite number")


@kernel
def _centre(
    samples: Floats, offsets: Floats, centred: NDArray[Any], sums: Floats, squares: Floats
) -> None:
    """Subtract the ``offsets`` from each row of that length, and add up what is left."""
    for start in range(0, len(samples), len(offsets)):
        row, out = samples[start : start + len(offsets)], centred[start:]
        for i in range(len(row)):
            out[i] = x = row[i] - offsets[i]
            sums[i] += x
            squares[i] += x * x


class Frames:
    """Consecutive frames of a sound, which gather sums over its `pieces` into means.

    Frame ``k`` starts at the sample nearest to ``k * frame_s``, so frames do not drift. What is
    left at the end is a frame if it is at least half as long as one.
    """

    def __init__(self, frame_s: float, *, rate_hz: int, columns: int) -> None:
        self._length, self._start, self._stop = frame_s * rate_hz, 0, 0
        self._unfinished = np.zeros((1, columns))

    def edges(self, start: int, stop: int) -> Ints:
        """List the samples at which frames begin, from ``start`` to ``stop`` inclusive."""
        numbers = np.arange(start // self._length, stop / self._length + 1)
        edges = np.floor(numbers * self._length + 0.5).astype(np.int64)
        return edges[(start <= edges) & (edges <= stop)]

    def finished(self, edges: Ints, sums: Floats) -> Floats:
        """Add the next (piece, column) sums, and give the means in the frames that they finish."""
        bounds = self.edges(self._start, edges[-1])
        rows = np.concatenate([self._unfinished, sums, np.zeros_like(self._unfinished)])
        totals = np.add.reduceat(rows, np.searchsorted(edges, bounds) + (bounds > self._start))
        self._unfinished, self._start, self._stop = totals[-1:], bounds[-1], edges[-1]
        return np.asarray(totals[:-1] / np.diff(bounds)[:, None])

    def last(self) -> Floats:
        """Give the mean of what is left at the end of the sound, as one row or none."""
        left = self._stop - self._start
        return self._unfinished / left if left >= self._length / 2 else self._unfinished[:0]


def pieces(sound: SoundSource, framings: Sequence[Frames]) -> Iterator[tuple[Floats, Ints]]:
    """Yield (time, channel) samples, and the edges at which any of the ``framings`` cuts them.

    The edges count from the start of the sound. They do not depend on where its blocks end.
    """
    start, rest = 0, np.empty((0, sound.channels))
    for block in sound.blocks():
        rest = np.concatenate([rest, block])
        edges = np.unique(np.hstack([each.edges(start, start + len(rest)) for each in framings]))
        if len(edges) > 1:
            yield rest[: edges[-1] - start], edges
            rest, start = rest[edges[-1] - start :], int(edges[-1])
    if len(rest):
        yield rest, np.array([start, start + len(rest)])
