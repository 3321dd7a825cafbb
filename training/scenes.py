"""Simulated sounds with known pitch: voices and instruments, in rooms and in noise.

These are the tracker's prior. No recording goes into them.
"""

import numpy as np
from scipy import signal
from scipy.ndimage import gaussian_filter1d
from voices import SECONDS, TIME_S, log_uniform, unit, voice

from forehear.pitch.tracker.spectra import HOP, RATE_HZ

HZ = np.fft.rfftfreq(len(TIME_S), 1 / RATE_HZ) + 1e-3
TOP_HZ = 0.47 * RATE_HZ


def gate(start_s, stop_s, rise_s, fall_s):
    opening = np.minimum((TIME_S - start_s) / rise_s, (stop_s - TIME_S) / fall_s) + 0.5
    return np.sin(np.pi / 2 * opening.clip(0, 1)) ** 2


def noise(rng, response):
    return unit(np.fft.irfft(np.fft.rfft(rng.normal(size=len(TIME_S))) * response))


def resonance(centre_hz, width_hz):
    return 1 / (1 - (HZ / centre_hz) ** 2 + 1j * HZ * width_hz / centre_hz**2)


def instrument(rng):
    """Simulate notes of any timbre, down to a pure tone or a missing fundamental, and give f0."""
    base_hz = log_uniform(rng, 50, 1600) if rng.random() < 0.75 else log_uniform(rng, 27, 3800)
    ranks = np.arange(1, 41)
    gains_db = rng.normal(0, rng.uniform(0, 9), 40) - rng.uniform(-1, 16) * np.log2(ranks)
    gains_db[: rng.choice([1, 2, 3, 5], p=[0.6, 0.2, 0.15, 0.05])] -= rng.choice(
        [0, 0, 0, 10, 20, 90]
    )
    gains_db[1::2] -= rng.choice([0, 0, 0, 0, 10, 40])
    strongest = gains_db.argmax()
    if rng.random() < 0.1:
        gains_db = -200.0 * (ranks > 1)
    elif rng.random() < 0.2:
        gains_db[max(strongest, gains_db[:6].argmax()) + rng.integers(4, 8) :] = -200
    stretch = np.sqrt(1 + rng.choice([0, log_uniform(rng, 1e-5, 1e-3)]) * (ranks**2 - 1))
    vibrato = rng.choice([0, rng.uniform(0, 1)]) * np.sin(2 * np.pi * rng.uniform(4, 7) * TIME_S)
    decay = rng.choice([0, log_uniform(rng, 1, 8)], p=[0.4, 0.6])
    x, f0_hz, start_s = np.zeros(len(TIME_S)), np.zeros(len(TIME_S)), rng.uniform(-0.2, 0.2)
    thump = noise(rng, resonance(log_uniform(rng, 60, 2000), 300))
    while start_s < SECONDS:
        stop_s = start_s + log_uniform(rng, 0.08, 1.5)
        hz = np.clip(base_hz * 2 ** ((rng.normal(0, 3) + vibrato) / 12), 26, 4000)
        opening = gate(
            start_s, stop_s, log_uniform(rng, 0.002, 0.04), log_uniform(rng, 0.004, 0.04)
        )
        on, age_s = opening > 0, np.maximum(TIME_S - start_s, 0)
        rank = np.flatnonzero(
            (ranks * stretch * hz.max() < TOP_HZ) & (gains_db > gains_db.max() - 70)
        )
        if len(rank) < 2 or np.gcd.reduce(ranks[rank]) > 1:
            rank, gains = np.array([0]), np.ones(1)
        else:
            gains = (
                unit(10 ** ((gains_db[rank] + rng.normal(0, 2, len(rank))) / 20)) / len(rank) ** 0.5
            )
        phases = np.outer(np.cumsum(hz[on]) / RATE_HZ, (ranks * stretch)[rank])
        phases += rng.random(len(rank)) * (rng.random() < 0.7)
        phases -= np.floor(phases)
        fading = np.exp(-decay * np.outer(age_s[on], ranks[rank] ** 0.5), dtype=np.float32)
        note = (np.cos(2 * np.pi * phases, dtype=np.float32) * fading) @ gains
        note += (
            thump[on] * log_uniform(rng, 0.003, 0.8) * np.exp(-age_s[on] / rng.uniform(0.005, 0.06))
        )
        x[on] += note * opening[on] * log_uniform(rng, 0.3, 1)
        sounding = (start_s <= TIME_S) & (stop_s > TIME_S)
        f0_hz[sounding] = hz[sounding]
        start_s = stop_s + rng.choice([0, rng.uniform(0, 0.25)])
    return x, f0_hz


def background(rng, talkers):
    kind = rng.choice(["white", "sloped", "lumpy", "babble"], p=[0.27, 0.3, 0.16, 0.27])
    if kind == "babble":
        chosen = rng.choice(len(talkers), rng.integers(4, 11), replace=False)
        return sum(np.roll(talkers[n], rng.integers(len(TIME_S))) for n in chosen)
    shape = np.maximum(HZ, log_uniform(rng, 10, 200)) ** -(
        rng.uniform(0.2, 1.2) * (kind != "white")
    )
    if kind == "lumpy":
        shape *= (
            10
            ** (0.4 * unit(gaussian_filter1d(rng.normal(size=40), 1.5)))[
                (39 * (HZ / HZ[-1]) ** 0.5).astype(int)
            ]
        )
    return noise(rng, shape)


def in_room(rng, x):
    """Add reverberation, which lasts from 0.05 to 0.7 s and is weaker than the direct sound."""
    tail = rng.normal(size=6000) * np.exp(-TIME_S[:6000] / log_uniform(rng, 0.007, 0.1))
    tail[: rng.integers(12, 120)] = 0
    tail *= log_uniform(rng, 0.06, 0.6) / np.linalg.norm(tail)
    return x + signal.fftconvolve(x, tail)[: len(x)]


def scene(rng, talkers):
    """Simulate a scene. Give its samples, and f0 at each frame, which is 0 where there is none."""
    x, f0_hz = voice(rng) if rng.random() < 0.67 else instrument(rng)
    x = unit(in_room(rng, x) if rng.random() < 0.65 else x)
    if rng.random() < 0.04:  # noise alone, which may stop dead
        x, f0_hz = (
            unit(background(rng, talkers)) * gate(*np.sort(rng.uniform(0, SECONDS, 2)), 0.01, 0.01),
            0 * f0_hz,
        )
    if rng.random() < 0.9:
        snr_db = rng.uniform(-6, 14) if rng.random() < 0.65 else rng.uniform(14, 50)
        x = x + unit(background(rng, talkers)) * 10 ** (-snr_db / 20)
    if rng.random() < 0.3:
        low_hz, high_hz = log_uniform(rng, 30, 350), rng.uniform(3000, 6000)
        band = signal.butter(
            rng.integers(1, 5), [low_hz, min(high_hz, TOP_HZ)], "band", fs=RATE_HZ, output="sos"
        )
        x = signal.sosfiltfilt(band, x) if f0_hz[f0_hz > 0].min(initial=1e9) > low_hz / 2.5 else x
    if rng.random() < 0.04:
        x = x.clip(-x.std(), x.std())
    return x, f0_hz[::HOP]
