"""Measurements of rendered sound, made without the product's help."""

import numpy as np
from scipy import signal


def level_db(x):
    return 10 * np.log10(np.mean(np.square(x), axis=0))


def piece(sound, start_s, duration_s, channel=0):
    start = round(start_s * sound.rate_hz)
    return sound.samples[start : start + round(duration_s * sound.rate_hz), channel]


def peaks(x, rate_hz, within_db=40):
    """The spectral peaks: their frequencies, and the RMS levels of their sinusoids."""
    window, size = signal.get_window(("kaiser", 14), len(x)), 32 * len(x)
    db = 20 * np.log10(np.abs(np.fft.rfft(x * window, size)) * np.sqrt(2) / window.sum() + 1e-30)
    found, _ = signal.find_peaks(db, height=db.max() - within_db)
    a, b, c = db[found - 1], db[found], db[found + 1]
    return (found + (a - c) / (2 * (a - 2 * b + c))) * rate_hz / size, b


def bursts(sound):
    """When each stretch of sound starts, and how long it lasts."""
    sounding = np.flatnonzero(sound.samples.any(axis=1))
    runs = np.split(sounding, 1 + np.flatnonzero(np.diff(sounding) > 20))
    starts, ends = (np.array([run[end] for run in runs]) / sound.rate_hz for end in (0, -1))
    return starts, ends - starts


def right_ear_lag(ears, oversampling=1):
    left, right = signal.resample(ears, oversampling * len(ears)).T
    lags = signal.correlation_lags(len(right), len(left))
    return lags[signal.correlate(right, left).argmax()] / oversampling


def left_minus_right_db(ears):
    return -np.diff(level_db(ears))[0]
