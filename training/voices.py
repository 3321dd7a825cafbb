"""Simulated speech and song: glottal pulses through moving formants, with consonants and pauses.

Much of a tracker's error lies where voicing starts and stops, so those moments get most care.
Pitch tends to start high after a consonant, to sag when the mouth closes, and to fall into creak.
The true pitch is that of each cycle, jitter included, as a laryngograph would give it.
"""

import numba
import numpy as np
from scipy.ndimage import gaussian_filter1d

from forehear.pitch.tracker.spectra import RATE_HZ

SECONDS = 1.6
TIME_S = np.arange(int(SECONDS * RATE_HZ)) / RATE_HZ
TICK = 12  # the voice's controls are set this many samples apart, which is each millisecond
TICKS_S = TIME_S[::TICK]

# For each kind of sound: its shortest and longest time, and how likely each kind is to follow.
KINDS = {
    "vowel": (0.035, 0.18, [0.1, 0.2, 0.18, 0.23, 0.23, 0.06]),
    "nasal": (0.04, 0.1, [0.6, 0.04, 0.1, 0.1, 0.08, 0.08]),
    "buzz": (0.03, 0.08, [0.75, 0.1, 0, 0.07, 0.03, 0.05]),  # as in b, v or z
    "hiss": (0.05, 0.14, [0.65, 0.1, 0, 0, 0.15, 0.1]),
    "stop": (0.05, 0.14, [0.7, 0.1, 0, 0.1, 0, 0.1]),
    "pause": (0.04, 0.4, [0.4, 0.15, 0.15, 0.15, 0.15, 0]),
}
VOICED = ("vowel", "nasal", "buzz")
FORMANTS_HZ = np.array([(280, 800), (850, 2300), (2300, 3000), (3200, 3900), (4200, 4700)])


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def unit(x):
    return x / (np.sqrt(np.mean(x**2)) + 1e-20)


def wander(rng, low_s, high_s):
    """Draw a smooth curve through standard normal points at random times, at each tick."""
    knots_s = np.cumsum(rng.uniform(low_s, high_s, int(SECONDS / low_s) + 3)) - high_s
    place = np.interp(TICKS_S, knots_s, np.arange(len(knots_s)))
    eased = place - 0.7 * np.sin(2 * np.pi * place) / (2 * np.pi)
    return np.interp(eased, np.arange(len(knots_s)), rng.normal(size=len(knots_s)))


def near(moment_s, reach_s):
    return np.exp(-np.abs(TICKS_S - moment_s) / reach_s)


def during(start_s, stop_s):
    return (start_s <= TICKS_S) & (stop_s > TICKS_S)


def phones(rng, pace):
    """Draw a string of sounds, each as its kind, start and stop."""
    string, kind, start_s = [], "pause", rng.uniform(-0.4, 0)
    while start_s < SECONDS:
        shortest_s, longest_s, following = KINDS[kind]
        length_s = log_uniform(rng, shortest_s, longest_s) * (pace if kind == "vowel" else 1)
        string.append((kind, start_s, start_s + length_s))
        kind, start_s = rng.choice(list(KINDS), p=following), start_s + length_s
    return string


def runs(string):
    """List the starts and stops of the voiced stretches."""
    voiced = [False, *(kind in VOICED for kind, _, _ in string), False]
    edges_s = np.array([start_s for _, start_s, _ in string] + [string[-1][2]])
    return edges_s[np.flatnonzero(np.diff(voiced))].reshape(-1, 2)


def tune(rng, string, *, sung):
    """Draw the intended pitch, in semitones from the voice's middle."""
    if not sung:
        semitones = rng.uniform(0.7, 3.3) * wander(rng, 0.08, 0.4) - rng.uniform(0, 3) * TICKS_S
        return semitones + 1 + rng.uniform(0, 0.4) * wander(rng, 0.02, 0.06)
    starts_s = [start_s for kind, start_s, _ in string if kind == "vowel"]
    notes = rng.normal(0, 2.5, len(starts_s) + 1).round()[np.searchsorted(starts_s, TICKS_S)]
    vibrato = rng.uniform(0, 0.7) * np.sin(2 * np.pi * rng.uniform(4.5, 7) * TICKS_S)
    drift = rng.uniform(0, 0.3) * wander(rng, 0.05, 0.2)
    return gaussian_filter1d(notes, rng.uniform(8, 35)) + vibrato + drift


def larynx(rng, string, *, sung):
    """Draw the pitch in semitones, its jitter, the pulses' strength, and the folds' contact.

    The last is the rate at which the folds touch over the rate at which they swing, or 0 if they do
    not touch. When the swing is small they touch late in the cycle, so the first period between
    touches is short and the last is long.
    """
    semitones = tune(rng, string, sung=sung)
    jitter = np.full(len(TICKS_S), log_uniform(rng, 0.003, 0.018))
    strength, contact = np.zeros((2, len(TICKS_S)))
    unrest = rng.uniform(0, 0.6) if sung else rng.uniform(0.6, 1.3)
    for kind, start_s, stop_s in string:
        if kind == "buzz":  # the pitch sags as the mouth's pressure builds, and then rebounds
            closed = during(start_s, stop_s)
            sag = closed * np.abs((TICKS_S - start_s) / (stop_s - start_s)) ** rng.uniform(0.3, 1)
            rebound = (stop_s <= TICKS_S) * near(stop_s, rng.uniform(0.005, 0.02))
            change = rng.normal(0.4, 0.8) * rebound - rng.exponential(1.1) * sag
            semitones += unrest * gaussian_filter1d(change, 4)
            jitter += unrest * rng.exponential(0.012) * near(stop_s, 0.01)
    for start_s, stop_s in runs(string):
        around = during(start_s - 0.025, stop_s + 0.025)
        first = near(start_s, log_uniform(rng, 0.005, 0.025)) ** (start_s < TICKS_S) * around
        last = near(stop_s, log_uniform(rng, 0.004, 0.02)) ** (stop_s > TICKS_S) * around
        rise = rng.normal(-1, 1.5) if sung or rng.random() < 0.15 else rng.gamma(2, 0.8) - 0.3
        fall = rng.gamma(1.5, 1.2) - 0.6
        semitones += unrest * (rise * first - fall * last)
        jitter += unrest * (rng.exponential(0.018) * first + rng.exponential(0.02) * last)
        if rng.random() < 0.07 * unrest:  # creak
            creak = near(stop_s, rng.uniform(0.015, 0.06)) ** (stop_s > TICKS_S) * around
            semitones -= rng.uniform(2, 10) * creak
            jitter += rng.uniform(0.02, 0.12) * creak
        # The folds may swing faintly before they first touch, and after they last do.
        attack_s, decay_s = log_uniform(rng, 0.004, 0.05), log_uniform(rng, 0.01, 0.08)
        opening = np.minimum((TICKS_S - start_s) / attack_s, (stop_s - TICKS_S) / decay_s)
        swing = (opening + rng.uniform(0.1, 0.35)).clip(0, 1)
        strength = np.maximum(strength, swing)
        start_s, stop_s = start_s - rng.uniform(0, 0.003), stop_s + rng.uniform(0, 0.008)
        late = rng.exponential(0.5) * near(start_s, 0.01) - rng.exponential(1) * near(stop_s, 0.012)
        contact = np.where(during(start_s, stop_s), 2 ** (late * (not sung) / 12), contact)
    return semitones, jitter, strength, contact


def mouth(rng, string):
    """Draw the formants and their widths, the voice's gain, and the noise of the consonants."""
    size, targets = rng.uniform(0.9, 1.2), np.zeros((len(TICKS_S), 11))
    noise = np.zeros(len(TIME_S))
    for kind, start_s, stop_s in string:
        centres_hz, widths_hz = rng.uniform(*FORMANTS_HZ.T), rng.uniform(70, 280, 5)
        widths_hz[0], gain_db = rng.uniform(50, 160), rng.normal(0, 3)
        if kind in ("nasal", "buzz"):
            centres_hz[0] = rng.uniform(220, 380) if kind == "nasal" else rng.uniform(150, 280)
            widths_hz[1:] *= 2
            gain_db -= rng.uniform(0, 8) if kind == "nasal" else rng.uniform(5, 22)
        elif kind != "vowel":
            centres_hz[0], gain_db = rng.uniform(200, 600), gain_db - rng.uniform(0, 8)
        targets[start_s <= TICKS_S] = *(size * centres_hz), *widths_hz, gain_db
        if kind == "hiss" or (kind == "buzz" and rng.random() < 0.5):
            height = log_uniform(rng, 0.02, 0.5) * (1 if kind == "hiss" else 0.4)
            add_noise(
                rng, noise, start_s - 0.015, stop_s + 0.015, height, lambda u: 4 * u * (1 - u)
            )
        elif kind in ("stop", "buzz"):
            burst_s = stop_s - (log_uniform(rng, 0.01, 0.06) if kind == "stop" else 0.005)
            height = log_uniform(rng, 0.03, 0.8)
            add_noise(rng, noise, burst_s, stop_s + 0.01, height, lambda u: 0.1**u * (1 - u**4))
    controls = gaussian_filter1d(targets, rng.uniform(4, 14), axis=0)
    return controls[:, :5], controls[:, 5:10], 10 ** (controls[:, 10] / 20), noise


def add_noise(rng, x, start_s, stop_s, height, envelope):
    span = slice(*np.searchsorted(TIME_S, [start_s, stop_s]))
    if (length := span.stop - span.start) > 1:
        hz, centre_hz = np.fft.rfftfreq(4096, 1 / RATE_HZ), log_uniform(rng, 400, 7000)
        shape = 1 / (1 - (hz / centre_hz) ** 2 + 1j * hz / centre_hz * rng.uniform(0.1, 1))
        shape *= hz ** rng.uniform(0, 1)
        hiss = unit(np.fft.irfft(shape * np.fft.rfft(rng.normal(size=4096))))[:length]
        x[span] += height * hiss * envelope((TIME_S[span] - start_s) / (stop_s - start_s))


@numba.njit
def pulses(rng, f0_hz, jitter, strength, shimmer):
    """Place a pulse at each cycle's exact end. Give them, and each cycle's middle and pitch."""
    x, cycles, moment = np.zeros(len(f0_hz) * TICK + 16), [], rng.random() * 100
    taps = np.arange(-8, 8)
    while moment < (len(f0_hz) - 1) * TICK:
        tick, whole = int(moment / TICK), int(moment)
        height = strength[tick] * np.exp((shimmer + 2 * jitter[tick]) * rng.normal())
        away = taps - (moment - whole)
        x[whole : whole + 16] += height * np.sinc(away) * np.cos(np.pi * away / 18) ** 2
        middle = min(int((moment + RATE_HZ / f0_hz[tick] / 2) / TICK), len(f0_hz) - 1)
        period = RATE_HZ / f0_hz[middle] * np.exp(jitter[middle] * rng.normal())
        cycles.append(((moment + period / 2) / RATE_HZ, RATE_HZ / period))
        moment += period
    return x[8:-8], np.array(cycles)


@numba.njit
def resonate(x, centres_hz, widths_hz):
    """Pass a sound through resonators in series. They change at each tick, and pass 0 Hz whole."""
    y, states = x.copy(), np.zeros((centres_hz.shape[1], 2))
    for tick in range(len(centres_hz)):
        for k, state in enumerate(states):
            radius = np.exp(-np.pi * widths_hz[tick, k] / RATE_HZ)
            b, c = 2 * radius * np.cos(2 * np.pi * centres_hz[tick, k] / RATE_HZ), -(radius**2)
            for n in range(tick * TICK, (tick + 1) * TICK):
                y[n] = (1 - b - c) * y[n] + b * state[0] + c * state[1]
                state[0], state[1] = y[n], state[0]
    return y


def talker(rng):
    """Simulate one of the voices in babble, which speak and do not sing."""
    return unit(utterance(rng, log_uniform(rng, 85, 280), sung=False)[0])


def voice(rng):
    """Simulate anyone, speaking or singing."""
    base_hz = log_uniform(rng, 80, 320) if rng.random() < 0.85 else log_uniform(rng, 55, 700)
    return utterance(rng, base_hz, sung=rng.random() < (0.12 if base_hz < 320 else 0.6))


def utterance(rng, base_hz, *, sung):
    """Give a voice's samples, and f0 at each, which is 0 where there is none."""
    string = phones(rng, pace=rng.uniform(2, 6) if sung else rng.uniform(0.8, 1.4))
    semitones, jitter, strength, contact = larynx(rng, string, sung=sung)
    centres_hz, widths_hz, gain, noise = mouth(rng, string)
    gain *= 10 ** (rng.uniform(0, 4) * wander(rng, 0.08, 0.4) / 20)
    f0_hz = np.maximum(base_hz * 2 ** (semitones / 12), 35)
    source, cycles = pulses(rng, f0_hz, jitter, strength * gain, rng.uniform(0.02, 0.1))
    breath = np.repeat(np.sqrt(strength) * gain, TICK) * rng.normal(size=len(TIME_S))
    source += log_uniform(rng, 0.02, 0.35) * np.sqrt(base_hz / RATE_HZ) * breath
    # Two real poles shape each pulse. Where the folds close softly, they are low, and the wave is
    # nearly a sinusoid.
    softness = (0.05 + 0.95 * strength) ** rng.uniform(0, 1)
    glottis_hz = 2 * base_hz * log_uniform(rng, 0.5, 3) * softness
    corner_hz = 2 * log_uniform(rng, 800, 10_000) * softness**2
    flow = resonate(
        source,
        np.c_[0 * softness, 0 * softness, centres_hz],
        np.c_[glottis_hz, 2 * corner_hz, widths_hz],
    )
    x = np.diff(flow, prepend=0)
    x = x / (x.std() + 1e-20) * np.sqrt(contact.mean()) + noise
    return x, np.interp(TIME_S, *cycles.T) * np.repeat(contact, TICK)
