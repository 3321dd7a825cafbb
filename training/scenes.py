"""Simulated sounds with known pitch: voices and instruments, in rooms and in noise.

These are the tracker's prior. No recording goes into them.
"""

import numpy as np
from scipy import signal
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d

from forehear.pitch.tracker.spectra import HOP, RATE_HZ

SECONDS = 1.6
TIME_S = np.arange(int(SECONDS * RATE_HZ)) / RATE_HZ
HZ = np.fft.rfftfreq(2 * len(TIME_S), 1 / RATE_HZ) + 1e-3
TOP_HZ = 0.47 * RATE_HZ


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def wander(rng, low_s, high_s):
    """Draw a smooth curve through standard normal points at random times."""
    knots_s = np.cumsum(rng.uniform(low_s, high_s, int(SECONDS / low_s) + 3)) - high_s
    return PchipInterpolator(knots_s, rng.normal(size=len(knots_s)))(TIME_S)


def gate(start_s, stop_s, rise_s, fall_s):
    opening = np.minimum((TIME_S - start_s) / rise_s, (stop_s - TIME_S) / fall_s) + 0.5
    return np.sin(np.pi / 2 * opening.clip(0, 1)) ** 2


def filtered(x, response):
    return np.fft.irfft(np.fft.rfft(x, 2 * len(x)) * response)[: len(x)]


def resonance(centre_hz, width_hz):
    return 1 / (1 - (HZ / centre_hz) ** 2 + 1j * HZ * width_hz / centre_hz**2)


def unit(x):
    return x / (np.sqrt(np.mean(x**2)) + 1e-20)


def voice(rng):
    """Simulate glottal pulses through formants, with consonants and pauses, and give f0 (or 0)."""
    base_hz = log_uniform(rng, 75, 330) if rng.random() < 0.85 else log_uniform(rng, 50, 700)
    semitones = rng.uniform(0.5, 3.5) * wander(rng, 0.07, 0.35)
    semitones += rng.uniform(0, 0.5) * wander(rng, 0.02, 0.06)
    sounds, start_s, was_voiced, voiced = (
        [],
        rng.uniform(-0.1, 0.2),
        False,
        np.zeros(len(TIME_S), bool),
    )
    while start_s < SECONDS:
        kind = rng.choice(["vowel", "murmur", "hiss", "pause"], p=[0.5, 0.2, 0.17, 0.13])
        stop_s = start_s + log_uniform(rng, 0.04, 0.22 if kind != "murmur" else 0.1)
        is_voiced = kind in ("vowel", "murmur")
        if is_voiced != was_voiced:  # pitch tends to start high, and to drop at the end
            semitones += rng.normal(0.6 if is_voiced else -1, 1.6) * np.exp(
                -np.abs(TIME_S - start_s) / rng.uniform(0.01, 0.04)
            )
        voiced |= is_voiced & (start_s <= TIME_S) & (stop_s > TIME_S)
        sounds.append(
            (kind, gate(start_s, stop_s, rng.uniform(0.005, 0.04), rng.uniform(0.01, 0.06)))
        )
        start_s, was_voiced = stop_s, is_voiced
    f0_hz = base_hz * 2 ** (semitones / 12)
    jitter = log_uniform(rng, 0.001, 0.012) * wander(rng, 0.004, 0.01)
    cycles = np.cumsum(f0_hz * (1 + jitter)) / RATE_HZ
    pulses = np.diff(np.floor(cycles), prepend=0) > 0
    source = np.zeros(len(TIME_S) + 32)
    for n in np.flatnonzero(pulses):  # each at its exact moment, and of its own height
        late = cycles[n] % 1 / (f0_hz[n] / RATE_HZ)
        source[n : n + 32] += (
            np.sinc(np.arange(-16, 16) + late) * np.hanning(32) * rng.normal(1, 0.06)
        )
    source = unit(source[16:-16] - source.mean()) + log_uniform(rng, 0.02, 0.4) * rng.normal(
        size=len(TIME_S)
    )
    source *= 10 ** (rng.uniform(0, 4) * wander(rng, 0.05, 0.2) / 20)
    glottis = 1j * HZ / (1 + 1j * HZ / (base_hz * log_uniform(rng, 0.6, 3))) ** 2
    glottis /= 1 + 1j * HZ / log_uniform(rng, 800, 10_000)
    tract, x = rng.uniform(0.9, 1.2), np.zeros(len(TIME_S))
    for kind, opening in sounds:
        if kind == "hiss" or (kind == "murmur" and rng.random() < 0.3):
            centre_hz = log_uniform(rng, 500, 6000)
            shape = HZ * resonance(centre_hz, centre_hz * rng.uniform(0.15, 1))
            x += (
                unit(filtered(rng.normal(size=len(x)), shape))
                * opening
                * log_uniform(rng, 0.02, 0.4)
            )
        if kind in ("vowel", "murmur"):
            first_hz = rng.uniform(280, 800) if kind == "vowel" else rng.uniform(150, 300)
            response = glottis * resonance(tract * first_hz, rng.uniform(50, 150))
            for low_hz, high_hz in ((850, 2300), (2300, 3000), (3200, 3900), (4200, 5000)):
                response *= resonance(tract * rng.uniform(low_hz, high_hz), rng.uniform(80, 300))
            gain = log_uniform(rng, 0.35, 1.3) if kind == "vowel" else log_uniform(rng, 0.06, 0.6)
            x += gain * filtered(source * opening, response) / filtered(source, response).std()
    return x, f0_hz * voiced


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
    decay = rng.choice([0, log_uniform(rng, 0.5, 7)])
    x, f0_hz, start_s = np.zeros(len(TIME_S)), np.zeros(len(TIME_S)), rng.uniform(-0.2, 0.2)
    while start_s < SECONDS:
        stop_s = start_s + log_uniform(rng, 0.08, 1.2)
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
        phases = (phases + rng.random(len(rank)) * (rng.random() < 0.7)) % 1
        fading = np.exp(-decay * np.outer(age_s[on], ranks[rank] ** 0.5), dtype=np.float32)
        note = (np.cos(2 * np.pi * phases, dtype=np.float32) * fading) @ gains
        thump = unit(filtered(rng.normal(size=len(x)), resonance(log_uniform(rng, 60, 2000), 300)))
        note += (
            thump[on] * log_uniform(rng, 0.003, 0.8) * np.exp(-age_s[on] / rng.uniform(0.005, 0.06))
        )
        x[on] += note * opening[on] * log_uniform(rng, 0.3, 1)
        sounding = (start_s <= TIME_S) & (stop_s > TIME_S)
        f0_hz[sounding] = hz[sounding]
        start_s = stop_s + rng.choice([0, rng.uniform(0, 0.25)])
    return x, f0_hz


def background(rng, talkers):
    kind = rng.choice(["white", "sloped", "lumpy", "babble"], p=[0.3, 0.3, 0.2, 0.2])
    if kind == "babble":
        chosen = rng.choice(len(talkers), rng.integers(5, 12), replace=False)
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
    return filtered(rng.normal(size=len(TIME_S)), shape)


def scene(rng, talkers):
    """Simulate a scene. Give its samples, and f0 at each frame, which is 0 where there is none."""
    x, f0_hz = voice(rng) if rng.random() < 0.7 else instrument(rng)
    if rng.random() < 0.25:
        tail = rng.normal(size=4000) * np.exp(-TIME_S[:4000] / rng.uniform(0.01, 0.06))
        x = x + signal.fftconvolve(x, tail / np.linalg.norm(tail))[: len(x)] * log_uniform(
            rng, 0.05, 0.4
        )
    x = unit(x)
    if rng.random() < 0.04:  # noise alone, which may stop dead
        x, f0_hz = (
            unit(background(rng, talkers)) * gate(*np.sort(rng.uniform(0, SECONDS, 2)), 0.01, 0.01),
            0 * f0_hz,
        )
    if rng.random() < 0.9:
        snr_db = rng.uniform(-6, 14) if rng.random() < 0.6 else rng.uniform(14, 50)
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
