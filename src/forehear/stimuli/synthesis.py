"""The parts that sounds are made of.

A *wave* is an array (time,) or (time, ear). Sources have an RMS of 1 until they are ramped and
given a level. They are sums of sinusoids below the Nyquist limit, so nothing aliases.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_number
from forehear.core.sound import Sound

_MOST_SAMPLES = 200_000_000  # in one sound: 1.6 GB


def band_limit_hz(rate_hz: int) -> float:
    """Give the frequency where open-ended spectra stop, with room for ramps to spread them."""
    return min(0.45 * rate_hz, 20_000.0)


def check_below_nyquist(frequency_hz: float, rate_hz: int, *, what: str, remedy: str) -> None:
    if frequency_hz >= rate_hz / 2:
        raise InputError(
            f"{what} ({frequency_hz:g} Hz) is not below the Nyquist limit ({rate_hz / 2:g} Hz); "
            f"{remedy}, or use a rate above {np.ceil(2 * frequency_hz):.0f} Hz"
        )


def partials(
    frequencies_hz: ArrayLike, weights: ArrayLike = -1j, *, duration_s: float, rate_hz: int
) -> Floats:
    """Add up sinusoids. A complex weight gives one's amplitude and phase; -1j is a sine."""
    hz, weight = np.broadcast_arrays(np.atleast_1d(frequencies_hz), np.asarray(weights))
    check_below_nyquist(hz.max(), rate_hz, what="a tone", remedy="lower it")
    if not (power := np.sum(np.abs(weight) ** 2) / 2) > 0:
        raise InputError("a sound would have no energy: all its partials are filtered out")
    # exp(iw(a + b)) = exp(iwa) exp(iwb), so one matrix product replaces nearly all the sines.
    count, turn = round(duration_s * rate_hz), 2j * np.pi * hz / rate_hz
    side = int(np.sqrt(count)) + 1
    within = np.vander(np.exp(turn), side, increasing=True)
    blocks = np.vander(np.exp(side * turn), side, increasing=True).T * weight / np.sqrt(power)
    wave: Floats = (blocks @ within).real.ravel()[:count]
    return wave


def harmonics_hz(f0_hz: float, rate_hz: int) -> Floats:
    return f0_hz * np.arange(1.0, max(band_limit_hz(rate_hz) // f0_hz, 1) + 1)


def random_phases(count: int, rng: np.random.Generator) -> NDArray[np.complex128]:
    return np.asarray(np.exp(2j * np.pi * rng.random(count)))


def filtered_complex(f0_hz: float, centre_hz: float, *, duration_s: float, rate_hz: int) -> Floats:
    """Pass all harmonics through fourth-order Butterworth high- and low-passes at a centre."""
    hz = harmonics_hz(f0_hz, rate_hz)
    s = 1j * hz / centre_hz
    butterworth = (s**2 + 2 * np.sin(np.pi / 8) * s + 1) * (s**2 + 2 * np.cos(np.pi / 8) * s + 1)
    return partials(hz, -1j * s**4 / butterworth**2, duration_s=duration_s, rate_hz=rate_hz)


def noise(
    rng: np.random.Generator,
    gain: Callable[[Floats], NDArray[Any]] = np.ones_like,
    *,
    duration_s: float,
    rate_hz: int,
) -> Floats:
    """Draw Gaussian noise up to the band limit, filtered by ``gain``, a function of frequency."""
    count = round(duration_s * rate_hz)
    hz = np.fft.rfftfreq(count, 1 / rate_hz).astype(np.float64)
    in_band = (hz > 0) & (hz <= band_limit_hz(rate_hz))
    wave = np.fft.irfft(np.fft.rfft(rng.standard_normal(count)) * gain(hz) * in_band, count)
    return np.asarray(wave / wave.std())


def ramped(wave: Floats, ramp_s: float, rate_hz: int) -> Floats:
    """Apply squared-cosine ramps, each at most half as long as the wave."""
    count = min(round(ramp_s * rate_hz), len(wave) // 2)
    envelope = np.ones(len(wave))
    envelope[:count] = np.sin(np.pi / 2 * np.arange(count) / max(count, 1)) ** 2
    return (wave.T * envelope * envelope[::-1]).T


def mixed(
    onsets_s: ArrayLike,
    wave_at: Callable[[int], Floats],
    *,
    rate_hz: int,
    duration_s: float = 0.0,
) -> Floats:
    """Mix waves, made one at a time, from the samples nearest their onsets. The last ends last."""
    starts = np.rint(np.multiply(onsets_s, rate_hz)).astype(np.int64)
    last = wave_at(len(starts) - 1)
    length = max(starts[-1] + len(last), round(duration_s * rate_hz))
    if length * last[0].size > _MOST_SAMPLES:
        raise InputError(
            f"a trial would last {length / rate_hz:.0f} s, but the limit at this rate is "
            f"{_MOST_SAMPLES / last[0].size / rate_hz:.0f} s; use more trials with fewer tones"
        )
    mix = np.zeros((length, *last.shape[1:]))
    for i, start in enumerate(starts):
        wave = last if i == len(starts) - 1 else wave_at(i)
        mix[start : start + len(wave)] += wave
    return mix


def melody(
    frequencies_hz: ArrayLike,
    *,
    tone_s: float = 0.15,
    ioi_s: float | None = None,
    ramp_s: float = 0.01,
    level_db: float = -20.0,
    rate_hz: int = 44_100,
) -> Sound:
    """Synthesise a melody of pure tones.

    Parameters
    ----------
    frequencies_hz : (tone,)
        The frequency of each tone.
    tone_s
        The duration of a tone, ramps included.
    ioi_s
        The time from one onset to the next. By default, the tones are end to end.
    ramp_s
        The duration of each onset and offset ramp.
    level_db
        The RMS level of a tone, relative to full scale.
    rate_hz
        The sampling rate.

    Returns
    -------
    Sound
        The melody, in one channel.

    Examples
    --------
    >>> melody([440, 494, 523], tone_s=0.2, ioi_s=0.5).duration_s
    1.5
    """
    hz = np.asarray(frequencies_hz, dtype=np.float64)
    if hz.ndim != 1 or not hz.size or not (hz > 0).all():
        raise InputError("a melody is a list of one or more positive frequencies")
    check_number("tone_s", tone_s, 0.001, 60)
    ioi_s = check_number("ioi_s", tone_s if ioi_s is None else ioi_s, 0.001)

    def tone(i: int) -> Floats:
        return ramped(partials(hz[i], duration_s=tone_s, rate_hz=rate_hz), ramp_s, rate_hz)

    wave = mixed(ioi_s * np.arange(len(hz)), tone, rate_hz=rate_hz, duration_s=ioi_s * len(hz))
    return Sound(10 ** (level_db / 20) * wave, rate_hz)
