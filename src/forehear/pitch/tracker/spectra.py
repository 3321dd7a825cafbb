"""Short-time spectra on a grid of 20 cents, where a harmonic is always the same number of steps up.

Short windows follow glides, and long ones part close harmonics, so there are three. Each frame is
scaled by its power, which makes the spectra independent of level.
"""

from collections.abc import Iterator
from functools import cache
from typing import TypeAlias

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError
from forehear.core.simd import kernel
from forehear.core.sound import SoundSource

Singles: TypeAlias = NDArray[np.float32]

RATE_HZ, HOP = 12_000, 120
HOP_S = HOP / RATE_HZ
STEPS_PER_OCTAVE = 60
BINS = 486  # from 20 Hz to 5.4 kHz
WINDOWS = (240, 480, 960)
SPAN = WINDOWS[-1]

_LOWEST_HZ = 20.0
_PADDING = 1.6  # a transform's length over its window's
_FLOOR = 1e-3  # of the mean power in a bin
_SILENCE = 1e-24
_BLOCK_FRAMES = 200
_LARGEST_SAMPLE = 1e12  # its square must fit in single precision


def hz_of(steps: ArrayLike) -> Floats:
    return np.asarray(_LOWEST_HZ * np.exp2(np.divide(steps, STEPS_PER_OCTAVE)))


def steps_of(hz: ArrayLike) -> Floats:
    return np.asarray(STEPS_PER_OCTAVE * np.log2(np.divide(hz, _LOWEST_HZ)))


def stretches(sound: SoundSource) -> Iterator[Singles]:
    """Yield the sound in overlapping stretches, (ear, time), each with a block of whole frames.

    A stretch's frame k is the `SPAN` samples from k hops on. The sound's first frame is centred on
    its first sample. Of several blocks, even the last has at least four frames.
    """
    hops = _BLOCK_FRAMES * HOP
    margin = waiting = np.zeros((sound.channels, SPAN // 2), np.float32)
    for block in _resampled(sound):
        waiting = np.concatenate([waiting, block.T], axis=1)
        while waiting.shape[1] >= hops + SPAN:
            yield waiting[:, : hops + SPAN - HOP].copy()
            waiting = waiting[:, hops:]
    if waiting.shape[1] > SPAN // 2:
        whole = (waiting.shape[1] + SPAN // 2 - 1) // HOP * HOP
        yield np.concatenate([waiting, margin], axis=1)[:, :whole].copy()


def _resampled(sound: SoundSource) -> Iterator[Singles]:
    """Resample, less the first sample, so that an offset neither clicks nor swamps the rest."""
    stream, first = soxr.ResampleStream(sound.rate_hz, RATE_HZ, sound.channels), None
    for block in filter(len, sound.blocks()):
        if not -_LARGEST_SAMPLE < block.min() <= block.max() < _LARGEST_SAMPLE:
            raise InputError(f"every sample must be a number within ±{_LARGEST_SAMPLE:g}")
        first = block[0] if first is None else first
        yield stream.resample_chunk((block - first).astype(np.float32))
    yield stream.resample_chunk(np.zeros((0, sound.channels), np.float32), last=True)


def spectra(stretch: Singles) -> tuple[Singles, Singles]:
    """Compute a stretch's spectra, (window, bin, frame), and its levels in dB (-inf if silent).

    The ears' or microphones' powers are added.
    """
    # Frames run along the last axis throughout, so that the loops over them are vectorised.
    hops = np.ascontiguousarray(stretch.reshape(len(stretch), -1, HOP).swapaxes(1, 2))
    powers, (short, middle, long) = zip(*(_power(hops, width) for width in WINDOWS), strict=True)
    scale = 1 / (_FLOOR * (middle + long) / 2 + _SILENCE)
    out = np.ones((len(WINDOWS), BINS, len(scale)), np.float32)  # 1 is the logarithm's floor
    for power, spectrum in zip(powers, out, strict=True):
        _onto_grid(power, *_triangles(len(power)), scale, spectrum)
    level_db = 10 * np.log10(short, where=short > _SILENCE, out=np.full_like(short, -np.inf))
    return np.log(out, out=out), level_db


def _power(hops: Singles, width: int) -> tuple[Singles, Singles]:
    """Compute the power, (frequency, frame), in each frame's middle, and its mean over frequency.

    ``hops`` is the sound as (ear, time within a hop, hop), and the middle has ``width`` samples.
    """
    frames, size = hops.shape[2] - SPAN // HOP + 1, round(_PADDING * width)
    tapered = np.zeros((size, frames), np.float32)
    power, mean = np.zeros((size // 2 + 1, frames), np.float32), np.zeros(frames, np.float32)
    for ear in hops:
        _taper(ear, _hann(width), np.zeros(frames, np.float32), tapered)
        _add_power(fft.rfft(tapered, axis=0).view(np.float32), power, mean)
    mean /= len(power)
    return power, mean


@cache
def _hann(width: int) -> Singles:
    window = np.sin(np.pi * np.arange(width) / width) ** 2
    return np.asarray(window / np.linalg.norm(window), dtype=np.float32)


@kernel
def _taper(hops: Singles, window: Singles, offsets: Singles, out: Singles) -> None:
    """Window each frame, less its weighted mean. ``offsets`` are zeros in which to sum that."""
    start, middles = (SPAN - len(window)) // 2, hops[0, SPAN // 2 // HOP :]
    area = np.float32(0)
    for n, weight in enumerate(window):
        samples, row = hops[(start + n) % HOP, (start + n) // HOP :], out[n]
        area += weight
        for t in range(len(row)):
            row[t] = weight * (samples[t] - middles[t])  # so that a constant gives exactly 0
            offsets[t] += row[t]
    for n, weight in enumerate(window):
        row, share = out[n], weight / area
        for t in range(len(row)):
            row[t] -= share * offsets[t]


@kernel
def _add_power(parts: Singles, power: Singles, total: Singles) -> None:
    """Add the power of a spectrum whose real and imaginary ``parts`` alternate."""
    for k in range(len(power)):
        for t in range(len(total)):
            square = parts[k, 2 * t] * parts[k, 2 * t] + parts[k, 2 * t + 1] * parts[k, 2 * t + 1]
            power[k, t] += square
            total[t] += square


@cache
def _triangles(frequencies: int) -> tuple[Ints, Ints, Singles]:
    """List the filters' weights, each with its bin and its frequency.

    A filter reaches two bins each way, as the network reads every other bin, or else to the next
    frequency.
    """
    hz, centres = np.linspace(0, RATE_HZ / 2, frequencies), hz_of(np.arange(BINS))
    widths = np.maximum(2 * np.gradient(centres), hz[1])
    weights = np.maximum(1 - np.abs(hz - centres[:, None]) / widths[:, None], 0)
    weights /= weights.sum(axis=1, keepdims=True)
    bins, sources = np.argwhere(weights).T.copy()
    return bins, sources, weights[bins, sources].astype(np.float32)


@kernel
def _onto_grid(
    power: Singles, bins: Ints, sources: Ints, weights: Singles, scale: Singles, out: Singles
) -> None:
    """Filter the power, scale each frame, and add it to ``out``."""
    for n, weight in enumerate(weights):
        row, source = out[bins[n]], power[sources[n]]
        for t in range(len(scale)):
            row[t] += weight * scale[t] * source[t]
