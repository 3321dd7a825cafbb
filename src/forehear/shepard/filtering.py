"""Mean-field filtering of tracks: attribute a chord's components, and then update the tracks."""

import math

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import inline, kernel

from .scenes import TONE_S

# Rows of `tracks`, which has a column for each. An ended track has an infinite variance.
MEAN, VARIANCE, _WIDTH, _EVIDENCE, _IDLE_S, _SCALE, _PENALTY = range(7)
TRACK_ROWS = 7
SETTINGS = (
    *("sigma_sens", "duration_exponent", "sigma_track", "gamma"),
    *("memory_noise", "birth", "lifetime_s", "infers_width"),
)

_NEGLIGIBLE_NATS = 25.0
_WIDTH_PRIOR_TONES = 2.0
_LEAST_WIDTH = 1e-4  # a variance
_HEARD_SHARE = 0.2  # of a component, which keeps a track alive


@kernel
def run(
    octaves: Floats,
    starts: Ints,
    durations_s: Floats,
    onsets_s: Floats,
    circle: float,
    settings: Floats,
    seed: int,
    heard: Floats,
    shares: Floats,
    tracks: Floats,
    history: Floats,
    shifts: Floats,
) -> None:
    """Hear one scene, once for each row of ``shifts``, which gets the shift onto each later chord.

    Chord c has the components from ``starts[c]`` on. The last sample leaves each component as it
    was ``heard``, its ``shares`` (component, track) and, unless it is empty, the ``history``.
    """
    sigma_sens, exponent, sigma_track, gamma = settings[:4]
    memory_noise, birth, lifetime_s, infers_width = settings[4:]
    np.random.seed(seed)  # noqa: NPY002 (Numba's generator, of which each thread has one)
    for sample in range(len(shifts)):
        count = 0
        for c in range(len(durations_s)):
            if c:
                elapsed_s = onsets_s[c] - onsets_s[c - 1]
                for i in range(count):
                    tracks[VARIANCE, i] += gamma**2 * elapsed_s
                    tracks[_IDLE_S, i] += elapsed_s
                    if tracks[_IDLE_S, i] > lifetime_s:
                        tracks[VARIANCE, i] = math.inf
                    if memory_noise:
                        tracks[MEAN, i] += memory_noise * math.sqrt(elapsed_s) * np.random.normal()  # noqa: NPY002
            noise = sigma_sens * (TONE_S / durations_s[c]) ** exponent
            old, first, stop, sensory = count, starts[c], starts[c + 1], noise**2
            for i in range(old):
                scale = 0.5 / (tracks[_WIDTH, i] + sensory)
                tracks[_SCALE, i] = scale
                log_width = math.log(old * math.sqrt(math.pi / scale))
                tracks[_PENALTY, i] = tracks[VARIANCE, i] * scale + log_width
            for j in range(first, stop):
                heard[j] = octaves[j] + noise * np.random.normal()  # noqa: NPY002
                if not _attribute(heard[j], tracks, old, circle, birth, shares[j]):
                    tracks[MEAN, count] = heard[j]
                    tracks[VARIANCE, count] = sigma_track**2 + sensory
                    tracks[_WIDTH, count] = sigma_track**2
                    tracks[_EVIDENCE, count] = _WIDTH_PRIOR_TONES
                    tracks[_IDLE_S, count], shares[j, count] = 0.0, 1.0
                    count += 1
            for i in range(old):
                _update(tracks, i, heard, shares, first, stop, circle, sensory, infers_width)
            if len(durations_s) - 1 - c < shifts.shape[1]:
                shifts[sample, c - len(durations_s)] = _shift(
                    heard, shares, starts[c - 1], first, stop, old, circle
                )
            for i in range(count if len(history) else 0):
                history[c, MEAN, i], history[c, VARIANCE, i] = tracks[MEAN, i], tracks[VARIANCE, i]


@inline
def _apart(distance: float, circle: float) -> float:
    return distance - circle * np.rint(distance * (1 / circle)) if circle else distance


@inline
def _attribute(
    component: float, tracks: Floats, count: int, circle: float, birth: float, shares: Floats
) -> bool:
    """Share a component among the tracks, unless a new one explains it better than all of them."""
    best, total = -math.inf, 0.0
    for i in range(count):
        away = _apart(component - tracks[MEAN, i], circle)
        shares[i] = -(away**2) * tracks[_SCALE, i] - tracks[_PENALTY, i]
        best = max(best, shares[i])
    for i in range(count):
        shares[i] = math.exp(shares[i] - best) if shares[i] > best - _NEGLIGIBLE_NATS else 0.0
        total += shares[i]
    is_old = total > 0 and (birth == 0 or total * math.exp(best) >= birth)
    scale = 1 / total if is_old else 0.0
    for i in range(len(shares)):
        shares[i] = shares[i] * scale if i < count else 0.0
    return is_old


@inline
def _update(
    tracks: Floats,
    i: int,
    heard: Floats,
    shares: Floats,
    first: int,
    stop: int,
    circle: float,
    sensory: float,
    infers_width: float,
) -> None:
    """Update a track as in Adam (2018), appendix B. The main text has a mean for this sum."""
    mass, deviation, squares = 0.0, 0.0, 0.0
    for j in range(first, stop):
        share = shares[j, i]
        if share > 0:
            away = _apart(heard[j] - tracks[MEAN, i], circle)
            mass += share
            deviation += share * away
            squares += share * away * away
    if mass:
        precision = 2 * tracks[_SCALE, i]
        tracks[VARIANCE, i] = 1 / (1 / tracks[VARIANCE, i] + mass * precision)
        tracks[MEAN, i] += tracks[VARIANCE, i] * deviation * precision
        if infers_width:
            tracks[_EVIDENCE, i] += mass
            excess = squares - mass * (sensory + tracks[_WIDTH, i])
            tracks[_WIDTH, i] = max(tracks[_WIDTH, i] + excess / tracks[_EVIDENCE, i], _LEAST_WIDTH)
    if mass > _HEARD_SHARE:
        tracks[_IDLE_S, i] = 0.0


@inline
def _shift(
    heard: Floats, shares: Floats, before: int, first: int, stop: int, count: int, circle: float
) -> float:
    """Sum the steps between two chords, each weighted by the probability of a shared track."""
    total = 0.0
    for i in range(count):
        for a in range(before, first):
            for b in range(first, stop if shares[a, i] else first):
                total += shares[a, i] * shares[b, i] * _apart(heard[b] - heard[a], circle)
    return total
