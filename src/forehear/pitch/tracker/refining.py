"""Sharpening a track from the waveform's phase, where the sound is clean enough to allow it.

The grid gives pitch to some ten cents. The instantaneous frequencies of the harmonics give another
estimate, whose variance follows from the power between them. The two are weighed by precision.
"""

import cmath
import math

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.simd import WIDTH, Lanes, fill, inline, kernel, total, view, where_less

from .spectra import HOP, RATE_HZ, SPAN, Singles

_RATIOS = np.arange(1, WIDTH + 1) / 2  # gaps and harmonics by turns
_HARMONICS = 6  # higher ones are stretched in strings, and smeared in glides
_IS_GAP = (_RATIOS % 1 > 0) & (_RATIOS <= _HARMONICS)
_IS_HARMONIC = (_RATIOS % 1 == 0) & (_RATIOS <= _HARMONICS)
_PROBES = np.array([_RATIOS, _IS_GAP, _IS_HARMONIC])
_SHORTEST_S = 0.03
_GRID_SD = 0.006  # as a share of the fundamental
_LARGEST_SHIFT = 0.035
_CLEAN, _SETTLED = 0.9, 0.001  # the trust and the shift above which a pitch is measured again


def refined(stretch: Singles, f0_hz: Floats) -> Floats:
    """Sharpen the pitch of each of a stretch's frames."""
    out = f0_hz.copy()
    _refine(stretch, _PROBES, np.empty((2, WIDTH)), out)
    return out


@kernel
def _refine(stretch: Singles, probes: Floats, turns: Floats, f0_hz: Floats) -> None:
    """Refine in place. The harmonics leak into each other while the pitch is still off."""
    for t in range(len(f0_hz)):
        shift, trust = _measure(stretch, t, f0_hz[t], probes, turns)
        f0_hz[t] *= 1 + trust * shift
        if trust > _CLEAN and abs(shift) > _SETTLED:
            shift, trust = _measure(stretch, t, f0_hz[t], probes, turns)
            f0_hz[t] *= 1 + trust * shift


@inline
def _measure(
    stretch: Singles, frame: int, hz: float, probes: Floats, turns: Floats
) -> tuple[float, float]:
    """Give the share by which the phases raise a pitch, and their weight against the grid's."""
    ratios, is_gap, is_harmonic = view(probes)[0], view(probes)[1], view(probes)[2]
    # An even number of periods puts the other harmonics and the gaps at zeros of the window.
    periods = max(4, 2 * math.ceil(_SHORTEST_S * hz / 2))
    width, radians = periods * RATE_HZ / hz, 2 * math.pi * hz / RATE_HZ
    if width >= SPAN:
        return 0.0, 0.0
    turn = half = cmath.exp(0.5j * radians)
    for lane in range(WIDTH):
        turns[0, lane], turns[1, lane], turn = turn.real, turn.imag, turn * half
    power, drift = _probe(stretch, frame * HOP + SPAN // 2, width, view(turns)[0], view(turns)[1])
    gap = where_less(ratios * radians, 0.9 * math.pi, is_gap, 0.0)
    rank = where_less(ratios * radians, 0.9 * math.pi, is_harmonic * ratios, 0.0)
    noise, signal = total(power * gap) / total(gap), total(power * rank * rank) + 1e-300
    shift = min(max(total(drift * rank) / signal / radians, -_LARGEST_SHIFT), _LARGEST_SHIFT)
    return shift, signal / (signal + noise / (6 * (periods * _GRID_SD) ** 2))


@inline
def _probe(
    stretch: Singles, middle: int, width: float, cosine: Lanes, sine: Lanes
) -> tuple[Lanes, Lanes]:
    """Sum over the ears the power at each lane's frequency, and that times the offset from it.

    The offset is in radians a sample. The window is symmetrical, so samples are taken in pairs.
    """
    power, drift, rate = fill(0.0), fill(0.0), 2 * math.pi / width
    step = cmath.exp(1j * rate)
    for x in stretch:
        real, imaginary, taper = cosine, 0.0 - sine, step
        a, b, slope_a, slope_b = fill(2.0 * x[middle]), fill(0.0), fill(0.0), fill(0.0)
        for n in range(1, int(width / 2) + 1):
            even, odd = x[middle + n] + x[middle - n], x[middle + n] - x[middle - n]
            level, slope = 1 + taper.real, rate * taper.imag
            a, b = a + level * even * real, b + level * odd * imaginary
            slope_a, slope_b = slope_a + slope * odd * real, slope_b + slope * even * imaginary
            real, imaginary = real * cosine + imaginary * sine, imaginary * cosine - real * sine
            taper *= step
        power, drift = power + a * a + b * b, drift + a * slope_b - b * slope_a
    return power, drift
