"""The listeners as their definitions read, a trial at a time, with no code of the product's."""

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


def network_shift(places, onsets_s, durations_s, ring=1.0, decay_s=2.0, facilitation=2.0):
    """The network's percept of the last chord, by dense matrices. ``places`` are in octaves."""
    x = np.arange(round(100 * ring)) * ring / round(100 * ring)
    d = wrapped(x[:, None] - x, ring)
    opposite, fall = np.isclose(abs(d), ring / 2), np.exp(-abs(d) / 0.3)
    kernels = np.exp(-((d / 0.02) ** 2)), np.exp(-((d / 0.08) ** 2))
    kernels += fall * ((d < 1e-9) | opposite), fall * ((d > -1e-9) | opposite)
    w_ee, w_ei, w_up, w_down = (w / w.sum(axis=1, keepdims=True) for w in kernels)

    def s(h, theta, k):
        at_rest = 1 / (1 + np.exp(theta / k))
        return (1 / (1 + np.exp((theta - h) / k)) - at_rest) / (1 - at_rest)

    starts = np.rint(1000 * np.asarray(onsets_s))
    stops = starts + np.rint(1000 * np.asarray(durations_s))
    bumps = [np.exp(-((wrapped(x[:, None] - p, ring) / 0.1) ** 2)).sum(axis=1) for p in places]
    (u, v, i, f), up, down = np.zeros((4, len(x))), 0, 0
    for ms in range(int(stops[-1])):
        drive, g = ((starts <= ms) & (ms < stops)) @ np.array(bumps), (1 + facilitation * f) * i
        u, v, i, f = (
            u + (s(0.7 * w_ee @ u - 1.5 * w_up @ g + 0.6 * drive, 0.5, 0.1) - u) / 20,
            v + (s(0.7 * w_ee @ v - 1.5 * w_down @ g + 0.6 * drive, 0.5, 0.1) - v) / 20,
            i + (s(2 * w_ei @ (u + v) + 0.2 * drive, 0.3, 0.2) - i) / 30,
            f + (i * (1 - f) / 0.1 - f / decay_s) / 1000,
        )
        if ms >= starts[-1]:
            up, down = up + u.sum(), down + v.sum()
    return (up - down) / (abs(up) + abs(down))
