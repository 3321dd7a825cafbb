"""The task psychometric beside psignifit: agreement and coverage, on simulated listeners.

Each listener answers 40 trials at each of 8 levels. In the overdispersed group, the rate at each
level is drawn from a beta distribution, so that responses vary three times as much as they should.
"""

import warnings

import numpy as np
import pandas as pd
import psignifit
from scipy.special import ndtr

import forehear

LEVELS, REPEATS, LISTENERS = np.linspace(-3, 3, 8), 40, 50


def simulated(count, dispersion, rng):
    truth = pd.DataFrame(
        {"threshold": rng.uniform(-0.7, 0.7, count), "width": rng.uniform(2, 4.5, count)}
    )
    z = (LEVELS - truth[["threshold"]].to_numpy()) * 3.2897 / truth[["width"]].to_numpy()
    p = 0.01 + 0.98 * ndtr(z)
    if dispersion > 1:
        strength = (REPEATS - 1) / (dispersion - 1) - 1
        p = rng.beta(strength * p, strength * (1 - p))
    trials = pd.DataFrame({"listener": np.arange(count).repeat(len(LEVELS) * REPEATS)})
    trials["x"] = np.tile(LEVELS.repeat(REPEATS), count)
    return trials.assign(response=1 * (rng.random(len(trials)) < p.ravel().repeat(REPEATS))), truth


def by_psignifit(trials):
    rows = []
    for _, heard in trials.groupby("listener"):
        counts = heard.groupby("x").response.agg(["sum", "size"]).reset_index().to_numpy()
        result = psignifit.psignifit(counts, experiment_type="equal asymptote")
        rows.append({})
        for name in ("threshold", "width"):
            low, high = result.confidence_intervals[name]["0.95"]
            estimate = result.parameter_estimate[name]
            rows[-1] |= {name: estimate, f"{name}_low": low, f"{name}_high": high}
    return pd.DataFrame(rows)


def within(values, fits, name):
    return values[name].between(fits[f"{name}_low"], fits[f"{name}_high"]).mean()


warnings.simplefilter("ignore")
rng = np.random.default_rng(0)
trials, truth = simulated(LISTENERS, 1, rng)
ours, theirs = forehear.fit("psychometric", trials).listeners, by_psignifit(trials)
for name in truth:
    print(
        f"{name}: ours within their interval {within(ours, theirs, name):.0%}, "
        f"theirs within ours {within(theirs, ours, name):.0%}; RMS error "
        + " and ".join(
            f"{np.sqrt(np.mean((x[name] - truth[name]) ** 2)):.3f}" for x in (ours, theirs)
        )
    )
for dispersion in (1, 3):
    trials, truth = simulated(400, dispersion, rng)
    ours = forehear.fit("psychometric", trials, folds=2).listeners
    coverage = ", ".join(f"{name} {within(truth, ours, name):.1%}" for name in truth)
    print(f"dispersion {dispersion}: our intervals cover {coverage}")
