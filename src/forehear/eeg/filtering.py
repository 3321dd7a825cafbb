"""From a recording as it was stored to one that is ready to analyse, with little memory."""

import logging

import mne
import numpy as np
from scipy import fft

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_number

from .channels import good_channels, kind_named, name_of
from .stretches import Stretches, find_stretches

_log = logging.getLogger(__name__)
# A high-pass of 1 Hz rings: it gives each peak a lobe of the other sign before and after it.
DEFAULT_BAND_HZ = (0.1, 30.0)
_SAMPLES_AT_ONCE = 12_000_000


def prepare(
    raw: mne.io.BaseRaw,
    *,
    band_hz: tuple[float, float] | None = DEFAULT_BAND_HZ,
    channel_type: str | None = None,
    enough_hz: float = 256,
) -> mne.io.RawArray:
    """Filter a recording's good channels, apply its projectors, and thin its samples.

    Each unbroken stretch is filtered on its own, less its mean, so that no jump or gap spreads.

    Parameters
    ----------
    raw
        The recording, which need not be loaded and is not changed.
    band_hz
        The edges of MNE's default zero-phase filter, or None for a recording that is filtered.
    channel_type
        "eeg", "mag", "grad" or "meg". By default it is the first of those that there is.
    enough_hz
        Every nth sample is kept, while the rate stays above this and three times the low-pass.

    Returns
    -------
    mne.io.RawArray
        With annotations for the breaks and the gaps, and no others. Its times are those of ``raw``.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 1e-5, (2, 10_240))
    >>> raw = mne.io.RawArray(noise, mne.create_info(2, 1024, "eeg"), verbose=False)
    >>> prepare(raw).info["sfreq"]
    256.0
    """
    kind, rate_hz = kind_named(channel_type, raw.info), raw.info["sfreq"]
    stretches = find_stretches(raw, names := good_channels(raw.info, kind))
    _report(raw, stretches)
    names = [name for name in names if name not in stretches.dead]
    projector, sources = _projector(raw.info, names, stretches.dead)
    hz, gains, low_pass_hz = _response(band_hz, raw.info)
    step = thinning(rate_hz, low_pass_hz, enough_hz)
    skip = -raw.first_samp % step  # so that cropping does not move the thinned samples
    data = np.empty((len(sources), len(range(skip, raw.n_times, step))))
    for first in range(0, len(sources), count := max(_SAMPLES_AT_ONCE // raw.n_times, 1)):
        group = raw.get_data(sources[first : first + count], verbose="error")
        _filter(group, stretches, hz / rate_hz, gains)
        data[first : first + count] = group[:, skip::step]
        del group
    if projector is not None:
        for part in np.array_split(data, 1 + data.size // _SAMPLES_AT_ONCE, axis=1):
            part[: len(names)] = projector @ part
    info = thinned_info(raw.info, names, step)
    info["description"] = name_of(raw)
    first_samp = (raw.first_samp + skip) // step
    ready = mne.io.RawArray(data[: len(names)], info, first_samp, verbose="error")
    ready.del_proj([n for n, each in enumerate(ready.info["projs"]) if not each["active"]])
    starts, stops = (-(-(edges - skip) // step) for edges in stretches[:2])
    gaps = np.array([np.append(0, stops), np.append(starts, ready.n_times)]) * step / rate_hz
    labels = np.where(gaps[1] > gaps[0], "BAD_gap", "EDGE boundary")
    return ready.set_annotations(
        mne.Annotations(gaps[0], gaps[1] - gaps[0], labels), verbose="error"
    )


def thinning(rate_hz: float, low_pass_hz: float, enough_hz: float) -> int:
    """Filtered data at a high rate lose nothing if only one in so many samples is kept."""
    return max(int(rate_hz // max(enough_hz, 3 * low_pass_hz)), 1)


def thinned_info(info: mne.Info, channels: list[str], step: int) -> mne.Info:
    info = mne.pick_info(info, [info.ch_names.index(name) for name in channels], verbose="error")
    evoked = mne.EvokedArray(np.zeros((len(channels), 2 * step)), info, verbose="error")
    return evoked.decimate(step, verbose="error").info


def _report(raw: mne.io.BaseRaw, stretches: Stretches) -> None:
    if not len(stretches.starts):
        raise InputError("all of the recording is flat, marked as bad, or not numbers")
    if stretches.dead:
        _log.warning(
            "%s: left out %s, for having no signal", name_of(raw), ", ".join(stretches.dead)
        )
    if seconds := stretches.missing / raw.info["sfreq"]:
        _log.warning("%s: left out %.3g s that are flat or not numbers", name_of(raw), seconds)


def _projector(
    info: mne.Info, names: list[str], dead: list[str]
) -> tuple[Floats | None, list[str]]:
    """Give the matrix that projects these channels, and list its inputs, with these first."""
    waiting = [projector for projector in info["projs"] if not projector["active"]]
    if not waiting:
        return None, names
    mixed = {name for projector in waiting for name in projector["data"]["col_names"]}
    others = mixed - {*names, *info["bads"], *dead}
    sources = names + [name for name in info.ch_names if name in others]
    with mne.use_log_level("error"):
        picked = mne.pick_info(info, [info.ch_names.index(name) for name in sources])
        matrix = mne.io.RawArray(np.eye(len(sources)), picked).apply_proj().get_data()
    return matrix[: len(names)], sources


def _response(band_hz: tuple[float, float] | None, info: mne.Info) -> tuple[Floats, Floats, float]:
    """Give frequencies, the filter's gain at each, and the highest frequency that is left."""
    if band_hz is None:
        return np.zeros(1), np.ones(1), info["lowpass"]
    rate_hz, highest_hz = info["sfreq"], np.nextafter(info["sfreq"] / 2, 0)
    low_hz = check_number("the band's low edge", band_hz[0], 0, highest_hz)
    high_hz = check_number("the band's high edge", band_hz[1], low_hz + 0.1, highest_hz)
    taps = mne.filter.create_filter(None, rate_hz, low_hz or None, high_hz, verbose="error")
    size = fft.next_fast_len(max(16 * len(taps), 4096), real=True)
    gains = np.abs(fft.rfft(taps, size))
    return fft.rfftfreq(size, 1 / rate_hz), gains, min(high_hz, info["lowpass"])


def _filter(data: Floats, stretches: Stretches, cycles: Floats, gains: Floats) -> None:
    """Filter in place, by the gains at so many ``cycles`` a sample. Gaps become 0.

    The cosine transform mirrors a stretch at its ends, and costs no more for a short stretch than
    its length, though the filter may last half a minute.
    """
    for start, stop in zip(stretches.starts, stretches.stops, strict=True):
        length, size = stop - start, fft.next_fast_len(stop - start, real=True)
        gain = np.interp(np.arange(size) / (2 * size), cycles, gains)
        for rows in np.array_split(data[:, start:stop], min(len(data), 1 + length // 50_000)):
            rows -= rows.mean(axis=1, keepdims=True)
            mirrored = np.pad(rows, [(0, 0), (0, size - length)], "symmetric")
            rows[:] = fft.idct(fft.dct(mirrored) * gain)[:, :length]
    for start, stop in zip([0, *stretches.stops], [*stretches.starts, None], strict=True):
        data[:, start:stop] = 0
