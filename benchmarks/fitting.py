"""The thesis's full search, beside running the compiled filter once for each setting."""

import resource
import sys
import time

import numpy as np
import pandas as pd
from timing import machine

import forehear
from forehear import DREX, stimuli

LISTENERS, SAMPLE = 18, 200
FEATURES = ["pitch_st", "azimuth_deg"]
RNG = np.random.default_rng(0)
MELODIES = stimuli.NSP().design(rng=RNG)


def simulated(n):
    noise = RNG.uniform(0, 0.4) * np.array([3, 15])
    settings = {"memory": RNG.integers(15, 60, 2), "noise": noise, "seed": RNG}
    return forehear.simulate("change", MELODIES.assign(listener=n), features=FEATURES, **settings)


def seconds_per_setting(models):
    """On one thread, for random settings: trial by trial, and with no cost of restarting."""
    tones = stimuli.by_tone(MELODIES)
    x, times = tones[FEATURES].to_numpy(), []
    for name in RNG.choice(models, SAMPLE):
        stage, orders, operator = name.lower().split("_")
        listener = DREX(
            order=[int(orders[1]), int(orders[2])],
            memory=int(np.exp(RNG.uniform(np.log(4), np.log(61)))),
            noise=RNG.uniform(0, 1, 2) * [3, 15],
            integration=stage,
            operator=operator,
            weight=0.3 if operator == "wavg" else None,
        ).with_prior_from([x])
        start = time.perf_counter()
        listener.listen(x, groups=tones.trial, jobs=1)
        middle = time.perf_counter()
        listener.stream().steps(x)
        times.append((middle - start, time.perf_counter() - middle))
    return np.median(times, axis=0)


if __name__ == "__main__":
    print(machine())
    trials = pd.concat(map(simulated, range(LISTENERS)))
    forehear.fit("change", trials[trials.listener == 0], features=FEATURES)  # compile
    start, cpu_start = time.perf_counter(), time.process_time()
    found = forehear.fit("change", trials, features=FEATURES, models="all")
    seconds, cpu_s = time.perf_counter() - start, time.process_time() - cpu_start
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )

    # Softness and lapse are searched too, but the thesis had neither, so they are not counted.
    counted = found.priors[~found.priors.parameter.isin(["softness", "lapse"])]
    settings = counted.groupby("model").cells.prod()
    print(f"\n{len(settings)} variants of {settings.min():,} to {settings.max():,} settings,")
    print(f"{len(MELODIES)} melodies and {LISTENERS} listeners, with ten folds")
    print(f"  fit: {seconds:.0f} s, {cpu_s:.0f} s of CPU, {peak_mb:.0f} MB at most")
    ways = "trial by trial", "as one long sequence"
    for way, each_s in zip(ways, seconds_per_setting(settings.index), strict=True):
        total_s = each_s * settings.sum()
        print(
            f"  the filter, {way}: {1e3 * each_s:.1f} ms a setting, {total_s / 3600:.0f} h in all, "
            f"{total_s / cpu_s:,.0f} x the fit's CPU time"
        )
