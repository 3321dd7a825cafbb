"""Short-time spectra on a grid of 20 cents, where a harmonic is always the same number of steps up.

Short windows follow glides, and long ones part close harmonics, so there are three. Each frame is
scaled by its own power, which makes the spectra independent of level.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import fft, sparse

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.sound import SoundSource

Singles = NDArray[np.float32]

RATE_HZ, HOP = 12_000, 120
HOP_S = HOP / RATE_HZ
STEPS_PER_OCTAVE = 60
BINS = 486  # from 20 Hz to 5.4 kHz
CHANNELS = 4  # a spectrum for each window, and an envelope

_LOWEST_HZ = 20.0
_WINDOWS = (240, 480, 960)
_ENVELOPE_SD_HZ = 200.0
_FLOOR = 1e-3  # of the mean power in a bin
_SILENCE = 1e-24
_BLOCK_FRAMES = 200
_LARGEST_SAMPLE = 1e12  # its square must fit in single precision


def hz_of(steps: ArrayLike) -> Floats:
    return np.asarray(_LOWEST_HZ * np.exp2(np.divide(steps, STEPS_PER_OCTAVE)))


def steps_of(hz: ArrayLike) -> Floats:
    return np.asarray(STEPS_PER_OCTAVE * np.log2(np.divide(hz, _LOWEST_HZ)))


def spectra(sound: SoundSource) -> Iterator[tuple[Singles, Singles]]:
    """Yield blocks of (channel, frame, bin), with each frame's level in dB (-inf if silent).

    Frame k is centred at k hops. The ears' or microphones' powers are added.
    """
    for frames in frames_of(sound):
        powers = [_power(frames, width) for width in _WINDOWS]
        means = np.array([power.mean(axis=1) for power in powers])
        out = np.empty((CHANNELS, frames.shape[1], BINS), np.float32)
        for channel, power in enumerate(powers):
            out[channel] = (_onto_grid(power.shape[1], 0) @ power.T).T
        out[-1] = (_onto_grid(powers[0].shape[1], _ENVELOPE_SD_HZ) @ powers[0].T).T
        out /= _FLOOR * means[1:].mean(axis=0)[:, None] + _SILENCE
        with np.errstate(divide="ignore"):
            level_db = 10 * np.log10(np.where(means[0] > _SILENCE, means[0], 0))
        yield np.log(out + 1, out=out), level_db


def frames_of(sound: SoundSource) -> Iterator[Singles]:
    """Yield the sound's overlapping frames, in blocks of (ear, frame, time)."""
    width, hops = _WINDOWS[-1], _BLOCK_FRAMES * HOP
    waiting = np.zeros((sound.channels, width // 2), np.float32)
    for block in _resampled(sound):
        waiting = np.concatenate([waiting, block.T], axis=1)
        while waiting.shape[1] >= hops + width:
            yield sliding_window_view(waiting, width, axis=1)[:, :hops:HOP]
            waiting = waiting[:, hops:]
    if waiting.shape[1] > width // 2:
        padded = np.pad(waiting, [(0, 0), (0, width // 2 - 1)])
        yield sliding_window_view(padded, width, axis=1)[:, ::HOP]


def _resampled(sound: SoundSource) -> Iterator[Singles]:
    """Resample, less the first sample, so that an offset neither clicks nor swamps the rest."""
    stream, first = soxr.ResampleStream(sound.rate_hz, RATE_HZ, sound.channels), None
    for block in filter(len, sound.blocks()):
        if not (np.abs(block) < _LARGEST_SAMPLE).all():
            raise InputError(f"every sample must be a number within ±{_LARGEST_SAMPLE:g}")
        first = block[0] if first is None else first
        yield stream.resample_chunk((block - first).astype(np.float32))
    yield stream.resample_chunk(np.zeros((0, sound.channels), np.float32), last=True)


def _power(frames: Singles, width: int) -> Singles:
    """Compute the power, (frame, frequency), of the middle ``width`` samples less their mean."""
    start, window = (frames.shape[-1] - width) // 2, _hann(width)
    middle = frames[..., start : start + width]
    middle = middle - middle[..., width // 2, None]  # so that a constant gives exactly 0
    tapered = (middle - (middle @ window / window.sum())[..., None]) * window
    spectrum = fft.rfft(tapered, 2 ** int(np.log2(width) + 2))
    return np.asarray((spectrum.real**2 + spectrum.imag**2).sum(axis=0))


@cache
def _hann(width: int) -> Singles:
    window = np.sin(np.pi * np.arange(width) / width) ** 2
    return np.asarray(window / np.linalg.norm(window), dtype=np.float32)


@cache
def _onto_grid(frequencies: int, smoothing_hz: float) -> "sparse.csr_array[np.float32]":
    """Build triangular filters as wide as the coarser of the two grids, or with that SD."""
    hz, centres = np.linspace(0, RATE_HZ / 2, frequencies), hz_of(np.arange(BINS))
    widths = np.maximum(np.gradient(centres), max(hz[1], np.sqrt(6) * smoothing_hz))
    weights = np.maximum(1 - np.abs(hz - centres[:, None]) / widths[:, None], 0)
    return sparse.csr_array((weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))
