"""Synthesised scenes of the kinds in Skerritt-Davis (2020), figures 2-2 and 2-3."""

from collections.abc import Sequence

import numpy as np

from forehear import Sound, semitones_to_hz

RATE_HZ = 16_000
SECTIONS_S = (0, 3, 6, 9, 12)
BARKS_S, WHISTLE_S = (3, 5, 6.5, 8), 10
TURNS_S = (0, 3.5, 6, 9.5, 12)
ROLL_S = (0, 4, 8, 12)
ARPEGGIO_NOTES = 64

_TIME_S = np.arange(12 * RATE_HZ) / RATE_HZ


def bee(rng: np.random.Generator) -> Sound:
    """Pan a buzz smoothly from ear to ear, over a faint hiss."""
    ild_db = 7 * np.sin(2 * np.pi * _TIME_S / 7) + 3 * np.sin(2 * np.pi * _TIME_S / 3.1)
    buzz = _harmonics(220 + 8 * _wander(rng, 3), 1 / np.arange(1, 13))
    ears = buzz[:, None] * 10 ** (np.outer(ild_db, [1, -1]) / 40)
    return _sound(ears + rng.normal(0, 0.1, ears.shape))


def arpeggios(rng: np.random.Generator) -> np.ndarray:
    """Give the MIDI pitches of broken chords that move a little, and then of running scales."""
    chords = np.array([48, 52, 55, 60, 64, 55, 60, 64]) + rng.integers(-1, 2, (8, 1))
    degrees = np.abs(np.arange(32) % 14 - 7)
    return np.append(chords, np.array([67, 69, 71, 72, 74, 76, 77, 79])[degrees])


def two_voices(rng: np.random.Generator) -> np.ndarray:
    """Give the MIDI pitches of a line that leaps between a low voice and a high one."""
    low, high = rng.choice([48, 50, 52], 120), rng.choice([67, 69, 71, 72], 120)
    return np.where(rng.random(120) < 0.6, low, high)


def ensemble(rng: np.random.Generator, timbres: Sequence[tuple[float, float]]) -> Sound:
    """Play a tune on another instrument in each section.

    An instrument is the centre of its spectrum in hertz, and that spectrum's width in octaves.
    """
    f0_hz = semitones_to_hz(rng.choice([45, 47, 48, 50, 52], 96)).repeat(RATE_HZ // 8)
    centre_hz, octaves = np.transpose(timbres)[:, np.digitize(_TIME_S, SECTIONS_S) - 1]
    centre_hz = centre_hz * 2 ** (0.06 * _wander(rng, 20))
    weights = (np.exp(-0.5 * (np.log2(n * f0_hz / centre_hz) / octaves) ** 2) for n in range(1, 36))
    return _sound(_harmonics(f0_hz, list(weights)))


def barks(rng: np.random.Generator) -> Sound:
    """Put four equal barks and a whistle into the noise of a street."""
    street = rng.normal(0, 0.05, len(_TIME_S)) * np.exp(0.15 * _wander(rng, 20))
    voice = _harmonics(450 + 60 * _wander(rng, 20), 1 / np.arange(1, 9))
    dog = voice * sum(_burst(start_s, 0.15) for start_s in BARKS_S)
    return _sound(street + dog + np.sin(2 * np.pi * 2400 * _TIME_S) * _burst(WHISTLE_S, 0.3))


def conversation(rng: np.random.Generator) -> Sound:
    """Let a voice with syllables take turns with the steadier, louder laughter of a group."""
    voice = _harmonics(120 * 2 ** (0.2 * _wander(rng, 3)), 1 / np.arange(1, 16))
    syllables = 0.2 * np.exp(0.8 * _wander(rng, 12))
    laughter = rng.normal(0, 0.8, len(_TIME_S)) * np.exp(0.15 * _wander(rng, 12))
    return _sound(np.where(np.digitize(_TIME_S, TURNS_S) % 2, voice * syllables, laughter))


def drum_line(rng: np.random.Generator) -> Sound:
    """Beat a snare 4 times a second, then roll it 12 times a second, and then beat it again."""
    rates = zip(ROLL_S, ROLL_S[1:], (4, 12, 4), strict=False)
    hits_s = np.hstack([np.arange(start, end, 1 / rate) for start, end, rate in rates])
    since_s = _TIME_S - hits_s[np.digitize(_TIME_S, hits_s) - 1]
    return _sound(rng.normal(size=len(_TIME_S)) * (np.exp(-since_s / 0.012) + 0.003))


def _harmonics(f0_hz: np.ndarray, weights: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    phase = 2 * np.pi * f0_hz.cumsum() / RATE_HZ
    return np.asarray(sum(weight * np.sin(n * phase) for n, weight in enumerate(weights, 1)))


def _wander(rng: np.random.Generator, per_s: int) -> np.ndarray:
    """Join standard normal values, so many a second, by straight lines."""
    return np.asarray(np.interp(per_s * _TIME_S, range(13 * per_s), rng.normal(size=13 * per_s)))


def _burst(start_s: float, duration_s: float) -> np.ndarray:
    return np.asarray(np.sin(np.pi * ((_TIME_S - start_s) / duration_s).clip(0, 1)))


def _sound(wave: np.ndarray) -> Sound:
    return Sound(0.5 * wave / np.abs(wave).max(), RATE_HZ)
