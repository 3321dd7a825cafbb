"""One fit of the additive model, beside R's mgcv and pyGAM, and how its time grows.

Usage: python benchmarks/additive.py bimodal.csv, with the data that docs/models/contraction.md credits.
It needs Rscript with mgcv (in Debian, r-cran-mgcv). Everything runs on one thread.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pygam import GAM, l, s
from pygam.links import Link
from scipy.stats import norm
from threadpoolctl import threadpool_limits
from timing import best_times, machine

from forehear.tasks.contraction.covariates import inclusion, with_history
from forehear.tasks.contraction.regressions import fitted
from forehear.workflows.trials import Trials

MGCV = """
library(mgcv, quietly = TRUE)
trials <- read.csv(commandArgs(TRUE)[1]); trials$listener <- factor(trials$listener)
model <- response ~ delta:listener + s(d1, k = 20) + s(dinf, k = 20)
probit <- binomial("probit")
best <- function(rounds, fit) min(replicate(rounds, system.time(fit())[["elapsed"]]))
cat(best(2, function() gam(model, probit, trials, method = "REML")),
    best(7, function() bam(model, probit, trials, discrete = TRUE)))
"""


class Probit(Link):
    def __init__(self):
        super().__init__(name="probit")

    def link(self, mu, dist):
        return norm.ppf(mu)

    def mu(self, lp, dist):
        return norm.cdf(lp).clip(1e-9, 1 - 1e-9)

    def gradient(self, mu, dist):
        return 1 / norm.pdf(norm.ppf(mu))


def in_r(trials):
    with tempfile.TemporaryDirectory() as folder:
        trials.to_csv(table := Path(folder) / "trials.csv")
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        printed = subprocess.check_output(["Rscript", "-e", MGCV, table], env=environment)
    return dict(zip(("mgcv gam", "mgcv bam, discrete"), map(float, printed.split()), strict=True))


def in_pygam(trials):
    slopes = pd.get_dummies(trials.listener).to_numpy() * trials.delta.to_numpy()[:, None]
    terms = sum((l(2 + n, lam=0) for n in range(slopes.shape[1])), s(0) + s(1))
    GAM(terms, distribution="binomial", link=Probit()).fit(
        np.c_[trials.d1, trials.dinf, slopes], trials.response
    )


if __name__ == "__main__":
    print(machine())
    everyone = with_history(Trials.open("contraction", sys.argv[1], {}, "fit").frame, 1)
    included = inclusion(everyone, (60, 90)).query("excluded == ''").listener
    trials = everyone[everyone.listener.isin(included)].dropna(subset="d1")
    with threadpool_limits(1):
        jobs = {
            "forehear": partial(fitted, "additive", trials),
            "pyGAM, untuned": partial(in_pygam, trials),
        }
        times = best_times(jobs, rounds=5) | in_r(trials)
        print(f"\n{len(trials):,} trials")
        for name, seconds in times.items():
            print(f"  {name:20}{seconds:7.3f} s{seconds / times['forehear']:8.1f} x forehear")
        samples = {n: trials.sample(n, replace=True, random_state=0) for n in (10**4, 10**5, 10**6)}
        for n, seconds in best_times(
            {n: partial(fitted, "additive", own) for n, own in samples.items()}, 3
        ).items():
            print(f"  {n:>9,} trials{seconds:7.2f} s{1e6 * seconds / n:6.1f} microseconds each")
