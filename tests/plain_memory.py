"""The memory listener and PPM, written slowly and straight from their equations."""

import numpy as np
from scipy.stats import norm


def memory(x, onsets_s, pools, s, interval_s, counts=0):
    """Give each tone's joint surprisal and P(regular), and the last belief, for (time, feature).

    ``interval_s`` is the mean interval at each tone.
    """
    lags, shifts = np.arange(1, s.longest_period + 1), np.arange(-7, 8)
    random, belief, left, bits, regular = 1.0, 0.0 * lags, np.ones(len(x)), [], []
    for t, tone in enumerate(x):
        sigma, heard = s.noise * (interval_s[t] / 0.05) ** -0.5, ~np.isnan(tone)
        b = np.array([norm.pdf(v, pool, sigma).mean() for v, pool in zip(tone, pools, strict=True)])
        evidence = np.zeros(len(lags) + 15)
        for j in lags[:t]:
            trace = s.strength * np.exp((onsets_s[t - j] - onsets_s[t]) / s.decay_s) * left[t - j]
            evidence[j + 7] = trace * (np.nanprod(norm.pdf(tone, x[t - j], sigma) / b) - 1)
        sds = s.blur * (lags * interval_s[t] / 0.5) ** 0.25 + 1e-9
        blur = np.exp(-0.5 * (shifts / sds[:, None]) ** 2)
        ratio = 1 + (blur * evidence[lags[:, None] + 7 + shifts]).sum(axis=1) / blur.sum(axis=1)
        usual = np.exp(-lags * interval_s[t] / s.decay_s)
        entry = s.hazard * (usual / usual.sum() + counts) / (1 + np.sum(counts)) * (lags <= t)
        after = ((1 - s.leave) * belief + entry * random) * ratio
        random = random * (1 - entry.sum()) + s.leave * belief.sum()
        total = random + after.sum()
        random, belief = random / total, after / total
        bits.append(-np.log2(b[heard].prod() * total) if heard.any() else np.nan)
        regular.append(1 - random)
        for k in range(t):
            if not np.isnan(squares := (tone - x[k]) ** 2).all():
                left[k] *= 1 - s.overwrite * np.exp(-np.nansum(squares) / 2 / s.overwrite_width**2)
    return np.array(bits), np.array(regular), belief


def ppm(x, onsets_s, size, s):
    """Give each symbol's surprisal, by looking at every earlier n-gram. Noise is at its mean."""

    def weight(j, n, t):
        pushing = j + max(0, s.buffer_items - n + 1)
        left_s = min(onsets_s[pushing] if pushing < t else np.inf, onsets_s[j - n + 1] + s.buffer_s)
        if (out_s := onsets_s[t] - left_s) < 0:
            return s.buffer_weight
        if out_s < s.short_s:
            return s.short_weight * (s.long_weight / s.short_weight) ** (out_s / s.short_s)
        fading = 0.5 ** ((out_s - s.short_s) / s.half_life_s)
        return s.asymptote + (s.long_weight - s.asymptote) * fading

    bits, noise = [], s.noise * np.sqrt(2 / np.pi)
    for t in range(len(x)):
        p = np.full(size, 1 / (size + 1))
        for n in range(min(s.order, t) + 1):
            if s.within_buffer and onsets_s[t] - onsets_s[t - n] >= s.buffer_s:
                continue
            weights = np.zeros(size)
            for j in range(n, t):
                is_short = not s.within_buffer or onsets_s[j] - onsets_s[j - n] < s.buffer_s
                if is_short and list(x[j - n : j]) == list(x[t - n : t]):
                    weights[x[j]] += weight(j, n + 1, t)
            if count := weights.sum():
                p = (count * (weights + noise) / (count + size * noise) + p) / (count + 1)
        bits.append(-np.log2(p[x[t]] / p.sum()))
    return np.array(bits)
