"""The melody listener as the manual defines it, written slowly and with no shared code."""

from functools import cache
from math import floor, log, log2

import numpy as np
from scipy.special import expit, softmax

INTERVALS = np.arange(-19, 20)
RATIOS = np.array([1 / 12, 1 / 8, 1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 1, 1.5, 2, 3, 4, 6, 8, 12])
KEYS = [(mode, tonic) for mode in range(2) for tonic in range(12)]


def step_of(interval):
    return np.sign(interval) * sum(
        abs(interval) >= n for n in (1, 3, 5, 7, 8, 10, 12, 13, 15, 17, 19)
    )


def running_means(values, longest):
    means = [0.0]
    for t, value in enumerate(values):
        means.append(means[-1] + (value - means[-1]) / min(t + 1, longest))
    return means[1:]


def rounded(value, middle):
    return int(np.clip(floor(value + 0.500001) + middle, 0, 2 * middle))


def run_length(agrees, j, t):
    return next(n for n in range(j + 2) if n > j or not agrees(j - n, t - n))


def faded(agrees, j, t):
    return sum(0.8**n * agrees(j - n, t - n) for n in range(j + 1))


def ppm(p, votes):
    """Blend in ``votes``, which pair a length of match with a candidate."""
    for order in range(1, 7):
        counts = np.array([sum(n >= order and i == c for n, i in votes) for c in range(len(p))])
        if counts.any():
            escape = 2 + np.count_nonzero(counts)
            p = (counts + escape * p) / (counts.sum() + escape)
    return p


def agreements(x, lengths):
    """Make the tests of whether two notes agree in pitch, interval, step and length."""
    into = [None, *np.diff(x).clip(-19, 19)]
    return map(
        cache,
        (
            lambda j, t: x[j] == x[t],
            lambda j, t: j > 0 and into[j] == into[t],
            lambda j, t: j > 0 and step_of(into[j]) == step_of(into[t]),
            lambda j, t: lengths is not None and j >= 0 and abs(lengths[j] - lengths[t]) < 0.25,
        ),
    )


def features(x, lengths, t, by_key, memory):
    """Give (feature, candidate) after note ``t``."""
    pitch, interval, step, rhythm = agreements(x, lengths)
    earlier, heard = range(max(t - memory, 0), t), list(x[max(t - memory, 0) : t + 1])
    after = np.diff(x).clip(-19, 19)
    matches = {
        j: (
            run_length(pitch, j, t),
            run_length(interval, j, t),
            run_length(step, j, t),
            run_length(lambda a, b: pitch(a, b) and rhythm(a, b), j, t),
            faded(pitch, j, t) + faded(rhythm, j, t) / 2,
            faded(step, j, t) + faded(rhythm, j, t) / 2,
            run_length(rhythm, j, t),
        )
        for j in earlier
    }
    of_pitch = ppm(by_key, [(matches[j][0], x[j + 1] - x[t] + 19) for j in earlier])
    of_interval = ppm(by_key, [(matches[j][1], after[j] + 19) for j in earlier])
    rows, mean = [], running_means(x, 32)[t]
    for n, i in enumerate(INTERVALS):
        c = x[t] + i
        by_pitch = [j for j in earlier if x[j + 1] == c]
        by_interval = [j for j in earlier if after[j] == i]
        by_step = [j for j in earlier if step_of(after[j]) == step_of(i)]
        voters = by_pitch, by_interval, by_step, by_pitch, by_pitch, by_step, by_pitch
        best = [max((matches[j][k] for j in js), default=0) for k, js in enumerate(voters)]
        z = (c - mean) / 6
        rows.append(
            [
                *(z / 2, log(1 + z * z)),
                *(log(1 + max(c - max(heard), 0)) / 2, log(1 + max(min(heard) - c, 0)) / 2),
                log(1 + heard.count(c)) / 2,
                sum(0.8**lag for lag, one in enumerate(heard[::-1]) if one == c) ** 0.5,
                *(c not in heard, all((c - one) % 12 for one in heard)),
                *(c == x[0], t > 0 and c == x[t - 1], log(by_key[n]) / 3),
                *(log(of_pitch[n] / by_key[n]) / 2, log(of_interval[n] / by_key[n]) / 2),
                *np.log1p(best[:4]),
                *(best[4] / 4, best[5] / 4, log(1 + best[6])),
                log(1 + sum(x[j] == x[t] for j in by_pitch)),
            ]
        )
    return np.array(rows, float).T


def pitches(weights, tables, x, times=None, *, probe=False, memory=512):
    """Give the distribution of each note after the first, and the keys after each of them."""
    lengths = None if times is None else np.log2(np.diff(times))
    model, nets = weights.keys, weights.networks
    states, last = np.zeros((3, 64)), np.zeros(21)

    def degrees(pitch):
        return np.array([12 * mode + (pitch - tonic) % 12 for mode, tonic in KEYS])

    keys, distributions, beliefs = model.first[degrees(x[0])], [], []
    for t in range(len(x) - 1):
        a, b = 9, 7
        if lengths is not None:
            a = rounded(2 * (lengths[t] - running_means(lengths, 16)[t]), 4)
            b = rounded(lengths[t] - lengths[t - 1], 3) if t else 3
        keys = keys * model.lengths[degrees(x[t]), a]
        keys = 0.99 * keys / keys.sum() + 0.01 / 24
        q = keys[np.argsort(degrees(x[t]))]
        by_key, into = q @ model.moves, 39 if t == 0 else np.clip(x[t] - x[t - 1], -19, 19) + 19
        f, tau = features(x, lengths, t, by_key, memory), log(1 + t) / 3
        reached = np.array([degrees(x[t] + i) for i in INTERVALS])
        strengths = tables["feature"] + tables["feature_by_length"][a]
        strengths = strengths + tau * tables["feature_by_maturity"]
        rows = tables["interval"] + tables["interval_by_previous"][into]
        rows = rows + tables["interval_by_length"][a] + q @ tables["interval_by_degree"]
        scores = [rows[:39] + tables["degree_by_length"][a][reached] @ keys + strengths[:21] @ f]
        summary = [*2 * q, *last, *f[13:20].max(axis=1), f[0, 19], tau, t == 0]
        for n in range(3):
            e = nets.interval[n, into] + nets.length[n, a] + nets.ratio[n, b]
            e = e + summary @ nets.context[n]
            given = (e @ nets.gates[n] + nets.gates_bias[n]).reshape(3, 64)
            held = (states[n] @ nets.recurrent[n] + nets.recurrent_bias[n]).reshape(3, 64)
            reset, update = expit(given[:2] + held[:2])
            states[n] = (1 - update) * np.tanh(given[2] + reset * held[2]) + update * states[n]
            u = np.append(states[n], e) @ nets.hidden[n]
            u = u + nets.coming[n, 8 if probe and t == len(x) - 2 else 9]
            u = u / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (u + 0.044715 * u**3)))
            out = u @ nets.output[n] + nets.output_bias[n]
            scores.append(out[:39] + out[39:63][reached] @ keys + out[63:] @ f)
        mixed, p = 2 / 9 * softmax(scores, axis=1).sum(axis=0) + by_key / 9, np.zeros(128)
        is_inside = (x[t] + INTERVALS >= 0) & (x[t] + INTERVALS < 128)
        p[x[t] + INTERVALS[is_inside]] = mixed[is_inside] / mixed[is_inside].sum()
        distributions.append(0.9995 * p + 0.0005 / 128)
        leap = x[t + 1] - x[t]
        last = f[:, np.clip(leap, -19, 19) + 19]
        keys = keys * (model.moves[degrees(x[t]), leap + 19] if abs(leap) < 20 else 1)
        beliefs.append(keys := keys / keys.sum())
    return np.array(distributions), np.array(beliefs)


def onsets(tables, x, times):
    """Give the distribution over ratios for each note after the second."""
    lengths, distributions = np.log2(np.diff(times)), []
    _, interval, step, same_length = agreements(x, lengths)

    def nearest(log_ratio):
        return np.abs(np.log2(RATIOS) - round(log_ratio * 64) / 64).argmin()

    def rhythm(j, t):
        return same_length(j - 1, t - 1)

    classes = [15, 15, *map(nearest, np.diff(lengths))]
    for t in range(1, len(x) - 1):
        now, mean = lengths[t - 1], running_means(lengths, 16)[t - 1]
        votes = [nearest(lengths[j] - now) for j in range(t)]
        tune = [faded(rhythm, j, t) + faded(step, j, t) / 2 for j in range(t)]
        counts = np.bincount(votes, minlength=15)
        shares = np.bincount(votes, np.power(tune, 6) / 64, 15) + 1 / 15
        runs = [(run_length(rhythm, j, t), votes[j]) for j in range(t)]
        blended, rows = ppm((counts + 1 / 15) / (t + 1), runs), []
        for c, ratio in enumerate(RATIOS):
            z, voters = now + log2(ratio) - mean, [j for j in range(t) if votes[j] == c]
            rows.append(
                [
                    *(z / 2, log(1 + z * z), log(1 + counts[c]) / 2),
                    *(log(1 + sum(0.8 ** (t - 1 - j) for j in voters)), not voters),
                    log(1 + max((runs[j][0] for j in voters), default=0)),
                    log(1 + max((run_length(interval, j, t) for j in voters), default=0)),
                    max((faded(rhythm, j, t) for j in voters), default=0) / 4,
                    max((tune[j] for j in voters), default=0) / 4,
                    *(log(blended[c]) / 3, log(shares[c] / shares.sum()) / 3),
                    log(1 + sum(classes[j : j + 2] == [classes[t], c] for j in range(t))),
                ]
            )
        a, into = rounded(2 * (now - mean), 4), np.clip(x[t] - x[t - 1], -19, 19) + 19
        strengths = tables["feature"] + tables["feature_by_length"][a]
        strengths = strengths + log(1 + t) / 3 * tables["feature_by_maturity"]
        score = tables["ratio"] + tables["ratio_by_previous"][classes[t]]
        score = score + tables["ratio_by_previous_two"][16 * classes[t - 1] + classes[t]]
        score = score + tables["ratio_by_length"][a] + tables["ratio_by_interval"][into]
        distributions.append(
            0.9995 * softmax(score[:15] + np.array(rows) @ strengths) + 0.0005 / 15
        )
    return np.array(distributions)
