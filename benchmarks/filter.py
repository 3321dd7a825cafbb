"""The D-REX filter beside other changepoint filters, and how its cost grows."""

import tracemalloc
from functools import partial

import changepoint
import fast_bocpd
import numpy as np
from timing import best_times, machine

from forehear import DREX

STEPS, MEMORY, HAZARD = 50_000, 200, 0.01
RNG = np.random.default_rng(0)
LONG = RNG.normal(size=10 * STEPS) + np.repeat(RNG.normal(0, 2, 10 * STEPS // 100), 100)
X = LONG[:STEPS]


def ours(x=X, **settings):
    return partial(DREX(**{"order": 1, "memory": MEMORY, "hazard": HAZARD} | settings).listen, x)


def in_c():
    model = fast_bocpd.GaussianNIG(mu0=0, kappa0=1, alpha0=0.5, beta0=0.5)
    hazard = fast_bocpd.ConstantHazard(1 / HAZARD)
    fast_bocpd.BOCPD(model, hazard, max_run_length=MEMORY).batch_update(X)


def in_rust(x):
    detector = changepoint.Bocpd(prior=changepoint.NormalGamma(), lam=1 / HAZARD)
    for value in x:
        detector.step(value)


def against_peers():
    print(f"\n{STEPS:,} steps, memory {MEMORY}, default outputs, one thread")
    jobs = {"fast-bocpd": in_c} | {f"order {order}": ours(order=order) for order in (1, 2, 6, 11)}
    jobs |= {
        "order 2 with noise": ours(order=2, noise=0.3),
        "order 11 with noise": ours(order=11, noise=0.3),
        "lognormal, order 2": ours(np.exp(X), family="lognormal", order=2),
        "mixture": ours(family="mixture"),
        "poisson": ours(np.floor(np.abs(X)), family="poisson"),
    }
    times = best_times(jobs, rounds=9)
    for name, seconds in times.items():
        speed, cost = times["fast-bocpd"] / seconds, seconds / times["order 1"]
        print(f"  {name:22}{1e3 * seconds:7.0f} ms{speed:7.1f} x fast-bocpd{cost:7.1f} x order 1")

    print("\n5,000 steps, unlimited memory (changepoint has no limit to set)")
    x = X[:5000]
    times = best_times({"changepoint": partial(in_rust, x), "order 1": ours(x, memory=None)}, 5)
    for name, seconds in times.items():
        print(
            f"  {name:22}{1e3 * seconds:7.0f} ms{times['changepoint'] / seconds:7.1f} x changepoint"
        )


def peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth():
    print(f"\nOrder 2, from {STEPS:,} steps to ten times as many")
    for name, limit in {
        "memory 200": {},
        "pruned to 50": {"memory": None, "max_hypotheses": 50},
    }.items():
        short, long = ours(order=2, **limit), ours(LONG, order=2, **limit)
        times = best_times({"short": short, "long": long}, rounds=3)
        print(
            f"  {name:22}time x {times['long'] / times['short']:.1f}, "
            f"peak memory x {peak_bytes(long) / peak_bytes(short):.1f}"
        )


def threads():
    listen_all = partial(DREX(memory=MEMORY).listen_all, np.split(LONG, 10))
    times = best_times({jobs: partial(listen_all, jobs=jobs) for jobs in (1, 2)}, rounds=5)
    print(f"\nTen sequences: two threads are {times[1] / times[2]:.2f} times as fast as one")


if __name__ == "__main__":
    print(machine())
    against_peers()
    growth()
    threads()
