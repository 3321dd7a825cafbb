"""Simulated EEG, with effects that are known."""

from collections.abc import Mapping

import mne
import numpy as np
import pandas as pd

from forehear.core.errors import check_number
from forehear.core.rng import Seed, generator

from .events import values

_WIDTH_S = 0.02
_SPREAD_M, _NOISE_SPREAD_M = 0.07, 0.04


def simulate(
    events: pd.DataFrame,
    effects: Mapping[str, tuple[float, float]],
    *,
    noise_uv: float = 8.0,
    rate_hz: float = 128,
    rng: Seed = None,
) -> mne.io.RawArray:
    """64 channels in BioSemi's layout, until two seconds after the last event's ``time_s``.

    ``effects`` gives some columns a latency in seconds, and a size at FCz in µV per unit. Each adds
    a Gaussian wave with an SD of 20 ms. The noise is pink, from 1 to 30 Hz, and smooth in space.
    """
    montage = mne.channels.make_standard_montage("biosemi64")
    places = np.array(list(montage.get_positions()["ch_pos"].values()))
    apart = np.linalg.norm(places[:, None] - places, axis=-1)
    onsets_s = values(events, "time_s", complete=True)
    count = round((onsets_s.max() + 2) * check_number("rate_hz", rate_hz, 64, 4096))
    hz = np.fft.rfftfreq(count, 1 / rate_hz)

    white = np.fft.rfft(generator(rng).standard_normal((len(places), count)))
    noise = np.fft.irfft(white * ((hz >= 1) & (hz <= 30)) / np.sqrt(hz.clip(1)), count)
    noise = np.exp(-apart / _NOISE_SPREAD_M) @ noise
    data = noise_uv * noise / noise.std(axis=1, keepdims=True)

    scalp = np.exp(-0.5 * (apart[montage.ch_names.index("FCz")] / _SPREAD_M) ** 2)
    wave, reach = np.zeros(count), np.arange(-round(0.1 * rate_hz), round(0.1 * rate_hz) + 1)
    for name, (latency_s, size_uv) in effects.items():
        peaks_s = onsets_s[:, None] + check_number("a latency", latency_s, 0, 1.5)
        samples = np.rint(peaks_s * rate_hz).astype(int) + reach
        heights = size_uv * np.nan_to_num(values(events, name))[:, None]
        shapes = np.exp(-0.5 * ((samples / rate_hz - peaks_s) / _WIDTH_S) ** 2)
        np.add.at(wave, samples, heights * shapes)
    info = mne.create_info(montage.ch_names, rate_hz, "eeg").set_montage(montage)
    return mne.io.RawArray(1e-6 * (data + np.outer(scalp, wave)), info, verbose="error")
