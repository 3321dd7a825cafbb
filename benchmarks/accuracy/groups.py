"""Do a population's intervals mean what they say? Many studies of simulated people are fitted.

Each study has two groups of 12 who do not differ, with 50 trials each of a yes-or-no task.
Thresholds are normal, widths log-normal, and lapses uniform up to 6%. In the design "paired", 12
people take two conditions. Give the number of studies as an argument (200).
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import ndtr

import forehear

SIZE, LEVELS = 12, np.linspace(-3, 3, 10).repeat(5)
TRUTH = pd.DataFrame({"mean": [0.2, 3.0], "sd": [0.4, 0.3]}, ["threshold", "width"])


def study(rng, *, paired):
    normals = rng.standard_normal((2, 2, SIZE))
    if paired:  # three quarters of the variance is the person's
        normals = 0.5 * normals + 0.75**0.5 * rng.standard_normal((2, 1, SIZE))
    threshold, log_width = normals.reshape(2, -1) * TRUTH[["sd"]].to_numpy()
    people = pd.DataFrame({"threshold": 0.2 + threshold, "width": 3 * np.exp(log_width)})
    people["listener"] = np.arange(2 * SIZE) % (SIZE if paired else 2 * SIZE)
    people["group"], people["lapse"] = np.repeat(["a", "b"], SIZE), rng.uniform(0, 0.06, 2 * SIZE)
    trials = people.merge(pd.DataFrame({"x": LEVELS}), how="cross")
    p = ndtr((trials.x - trials.threshold) * 3.2897 / trials.width)
    is_yes = rng.random(len(trials)) < trials.lapse / 2 + (1 - trials.lapse) * p
    return trials[["listener", "group", "x"]].assign(response=1 * is_yes), people


def measured(rng, *, paired, method):
    (trials, people), options = study(rng, paired=paired), {"folds": 2, "jobs": 1, "method": method}
    fits = forehear.fit("psychometric", trials, compare="group", **options)
    alone = forehear.fit("psychometric", trials, by="group", **options).listeners
    people = people.astype({"listener": str}).merge(alone[["listener", "group"]], how="right")
    rows = {}
    for name, truth in TRUTH.iterrows():
        groups = fits.population[fits.population.parameter == name]
        scale = np.log if name == "width" else np.asarray
        errors = [scale(x[name]) - scale(people[name]) for x in (alone, fits.listeners)]
        ends = fits.listeners[f"{name}_low"], fits.listeners[f"{name}_high"]
        rows[name] = {
            **{
                f"{what} covered": np.mean(
                    (groups[f"{what}_low"] < truth[what]) & (truth[what] < groups[f"{what}_high"])
                )
                for what in ("mean", "sd")
            },
            "listener covered": people[name].between(*ends).mean(),
            "null declared": fits.comparison.set_index("parameter").differs[name],
            "MSE alone": np.mean(errors[0] ** 2),
            "MSE pooled": np.mean(errors[1] ** 2),
        }
    return pd.DataFrame(rows).T.astype(float)


studies = int(sys.argv[1]) if sys.argv[1:] else 200
for paired, method in [(False, "posterior"), (True, "posterior"), (False, "laplace")]:
    rng = np.random.default_rng(0)
    tables = [measured(rng, paired=paired, method=method) for _ in range(studies)]
    print(f"{studies} studies, {'paired' if paired else 'two groups'}, {method}:")
    print((sum(tables) / studies).round(3).to_string(), flush=True)
