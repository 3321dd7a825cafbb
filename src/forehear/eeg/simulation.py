"""Simulated EEG, with effects that are known."""

from collections.abc import Mapping

import mne
import numpy as np
import pandas as pd

from forehear.core.columns import numbers
from forehear.core.errors import InputError, check_number
from forehear.core.rng import Seed, generator

_WIDTH_S = 0.02
_SPREAD_M, _NOISE_SPREAD_M = 0.07, 0.04
_MOST_SAMPLES = 2_000_000  # in each channel: a gigabyte in all


def simulate(
    events: pd.DataFrame,
    effects: Mapping[str, tuple[float, float]],
    *,
    noise_uv: float = 8.0,
    rate_hz: float = 128,
    rng: Seed = None,
) -> mne.io.RawArray:
    """Simulate EEG in which some columns of a table of events have known effects.

    Parameters
    ----------
    events
        A row for each event, with its ``time_s``.
    effects
        For some columns, a latency in seconds and a size at FCz in µV per unit. Each adds a
        Gaussian wave with an SD of 20 ms.
    noise_uv
        The SD of the noise, in µV. It is pink, from 1 to 30 Hz, and smooth in space.
    rate_hz
        The sample rate.
    rng
        The seed of the noise.

    Returns
    -------
    mne.io.RawArray
        64 channels in BioSemi's layout, until two seconds after the last event.

    Examples
    --------
    >>> events = pd.DataFrame({"time_s": [1, 2], "surprisal": [3, 9]})
    >>> simulate(events, {"surprisal": (0.12, -1)}, rng=0).get_data().shape
    (64, 512)
    """
    montage = mne.channels.make_standard_montage("biosemi64")
    places = np.array(list(montage.get_positions()["ch_pos"].values()))
    apart = np.linalg.norm(places[:, None] - places, axis=-1)
    onsets_s = numbers(events, "time_s", complete=True)
    longest_s = _MOST_SAMPLES / check_number("rate_hz", rate_hz, 64, 4096)
    if not len(onsets_s) or onsets_s.min() < 0 or onsets_s.max() > longest_s:
        raise InputError(f"at {rate_hz:g} Hz, give events with a time_s from 0 to {longest_s:,.0f}")
    count = round((onsets_s.max() + 2) * rate_hz)
    hz = np.fft.rfftfreq(count, 1 / rate_hz)

    white = np.fft.rfft(generator(rng).standard_normal((len(places), count)))
    noise = np.fft.irfft(white * ((hz >= 1) & (hz <= 30)) / np.sqrt(hz.clip(1)), count)
    noise = np.exp(-apart / _NOISE_SPREAD_M) @ noise
    data = check_number("noise_uv", noise_uv, 0) * noise / noise.std(axis=1, keepdims=True)

    scalp = np.exp(-0.5 * (apart[montage.ch_names.index("FCz")] / _SPREAD_M) ** 2)
    wave = np.zeros(count)
    reach = np.arange(-round(0.1 * rate_hz), round(0.1 * rate_hz) + 1)
    for name, (latency_s, size_uv) in effects.items():
        peaks_s = onsets_s[:, None] + check_number("a latency", latency_s, 0, 1.5)
        samples = np.rint(peaks_s * rate_hz).astype(int) + reach
        amplitudes = check_number("a size", size_uv, -1e6, 1e6) * np.nan_to_num(
            numbers(events, name)
        )
        shapes = np.exp(-0.5 * ((samples / rate_hz - peaks_s) / _WIDTH_S) ** 2)
        np.add.at(wave, samples.clip(0), amplitudes[:, None] * shapes * (samples >= 0))
    info = mne.create_info(montage.ch_names, rate_hz, "eeg").set_montage(montage)
    return mne.io.RawArray(1e-6 * (data + np.outer(scalp, wave)), info, verbose="error")
