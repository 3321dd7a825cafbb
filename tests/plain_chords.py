"""The two listeners as their definitions read, a trial at a time, with no code of the product's."""

import numpy as np


def wrapped(distance, circle):
    return (distance + circle / 2) % circle - circle / 2 if circle else distance


def tracked(chords, variances, circle):
    """The last shift, and the tracks. ``chords`` are percepts, in octaves."""
    means, spreads = chords[0], np.full(len(chords[0]), variances[0])
    shares = np.eye(len(means))
    for before, chord, variance in zip(chords, chords[1:], variances[1:], strict=False):
        away = wrapped(chord[:, None] - means, circle)
        logs, earlier = -(away**2 + spreads) / (2 * variance), shares
        shares = np.exp(logs - logs.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        spreads = 1 / (1 / spreads + shares.sum(axis=0) / variance)
        means = means + spreads * (shares * away).sum(axis=0) / variance
        steps = wrapped(chord - before[:, None], circle)
    return np.sum(earlier @ shares.T * steps), means, spreads


def hears_up(scene, rng, sigma_sens=0.15, sigma_track=0.16):
    noises = sigma_sens * np.sqrt(0.125 / scene.durations_s)
    chords = [rng.normal(np.log2(hz), sd) for hz, sd in zip(scene.chords, noises, strict=True)]
    return tracked(chords, sigma_track**2 + noises**2, scene.circle)[0] > 0


def coding_sd(hz):
    return hz * np.minimum(0.01 * np.exp(0.25 * np.log2(hz / 2000) ** 2), 0.2)


def tone(hz):
    """The cost, fundamental and lowest number of the best successive harmonics."""
    hz = np.sort(hz)
    numbers, weights = np.arange(1, 16)[:, None] + np.arange(len(hz)), coding_sd(hz) ** -2
    f0_hz = numbers @ (weights * hz) / (numbers**2 @ weights)
    costs = (hz - numbers * f0_hz[:, None]) ** 2 @ weights
    return costs.min(), f0_hz[costs.argmin()], 1 + costs.argmin()


def names_both(f01_hz, f02_hz, m, n, rng):
    """Case B."""
    hz = np.array([m * f01_hz, (m + 1) * f01_hz, n * f02_hz, (n + 1) * f02_hz])
    x, notes = rng.normal(hz, coding_sd(hz)), np.array([200, 225, 250, 267, 300])
    readings = [[tone(x[[0, a]]), tone(x[[b, c]])] for a, b, c in ((1, 2, 3), (2, 1, 3), (3, 1, 2))]
    heard = np.sort([f0_hz for _, f0_hz, _ in min(readings, key=lambda r: r[0][0] + r[1][0])])
    pairs = notes[np.transpose(np.triu_indices(5, 1))]
    return (pairs[(np.log(pairs / heard) ** 2).sum(axis=1).argmin()] == (f01_hz, f02_hz)).all()
