"""Sharpening a track from the waveform's phase, where the sound is clean enough to allow it.

The grid gives pitch to some ten cents. The instantaneous frequencies of the harmonics give another
estimate, whose variance follows from the power between them. The two are weighed by precision.
"""

import math

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.simd import WIDTH, fill, kernel, view
from forehear.core.sound import SoundSource

from .spectra import RATE_HZ, frames_of

_RATIOS = np.arange(1, WIDTH + 1) / 2  # gaps and harmonics by turns
_HARMONICS = 6  # higher ones are stretched in strings, and smeared in glides
_SHORTEST_S = 0.03
_GRID_SD = 0.006  # as a share of the fundamental
_LARGEST_SHIFT = 0.035


def refined(sound: SoundSource, f0_hz: Floats) -> Floats:
    parts, done = [], 0
    for frames in frames_of(sound):
        block_hz = f0_hz[done : done + frames.shape[1]]
        parts.append(_refined(np.asarray(frames, np.float64, "C"), block_hz))
        done += frames.shape[1]
    return np.concatenate(parts)


def _refined(frames: Floats, f0_hz: Floats) -> Floats:
    # An even number of periods puts the other harmonics and the gaps at zeros of the window.
    periods = np.maximum(4, 2 * np.ceil(_SHORTEST_S * f0_hz / 2))
    widths, turns = periods * RATE_HZ / f0_hz, 2 * np.pi * np.outer(f0_hz, _RATIOS) / RATE_HZ
    power, drift = np.zeros((2, len(f0_hz), WIDTH))
    _probe(frames, widths, np.cos(turns), np.sin(turns), power, drift)
    heard = (turns < 0.9 * np.pi) & (_RATIOS <= _HARMONICS)
    harmonic, gap = heard & (_RATIOS % 1 == 0), heard & (_RATIOS % 1 > 0)
    noise = np.sum(power * gap, axis=1) / gap.sum(axis=1)
    signal = np.sum(power * harmonic * _RATIOS**2, axis=1) + 1e-300
    shift = np.sum(drift * harmonic * _RATIOS, axis=1) / signal / turns[:, 1]
    trust = signal / (signal + noise / (6 * (periods * _GRID_SD) ** 2))
    return np.asarray(f0_hz * (1 + trust * shift.clip(-_LARGEST_SHIFT, _LARGEST_SHIFT)))


@kernel
def _probe(
    frames: Floats, widths: Floats, cosines: Floats, sines: Floats, power: Floats, drift: Floats
) -> None:
    """Sum over the ears the power at each lane's frequency, and that times the offset from it.

    The offset is in radians a sample. A window that is too long for its frame is left at 0.
    """
    middle = frames.shape[2] // 2
    for t, width in enumerate(widths):
        reach, cosine, sine = int(width / 2), view(cosines, t)[0], view(sines, t)[0]
        for ear in range(len(frames) if reach < middle else 0):
            real, imaginary = fill(1.0), fill(0.0)
            a, b, slope_a, slope_b = fill(0.0), fill(0.0), fill(0.0), fill(0.0)
            step = complex(math.cos(2 * math.pi / width), math.sin(2 * math.pi / width))
            taper = step**-reach
            for n in range(-reach, reach + 1):
                x = frames[ear, t, middle + n]
                level, slope = x * (1 + taper.real), x * taper.imag * (2 * math.pi / width)
                a, b = a + level * real, b + level * imaginary
                slope_a, slope_b = slope_a + slope * real, slope_b + slope * imaginary
                real, imaginary = real * cosine + imaginary * sine, imaginary * cosine - real * sine
                taper *= step
            view(power, t)[0] += a * a + b * b
            view(drift, t)[0] += a * slope_b - b * slope_a
