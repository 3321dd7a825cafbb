"""The tuned filter against answers that share no code with it."""

import itertools

import mpmath
import numpy as np
import plain_drex
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from forehear import DREX

MIXTURE = {"max_components": 3, "threshold": 0.05}


def sequence(family, steps, rng):
    x = rng.normal(size=steps) + 3 * (np.arange(steps) > steps // 2)
    return {"lognormal": np.exp(x), "poisson": np.floor(np.abs(x))}.get(family, x)


@pytest.mark.parametrize(
    "listener",
    [
        DREX(order=1),
        DREX(order=3, noise=0.4),
        DREX("lognormal"),
        DREX("mixture", mixture=MIXTURE),
        DREX("poisson", order=2),
    ],
    ids=lambda listener: f"{listener.family}-{listener.order}",
)
def test_the_recursion_sums_over_every_way_to_cut_a_sequence(listener):
    rng = np.random.default_rng(0)
    x, hazard = sequence(listener.family, 8, rng)[:, None], rng.uniform(0.05, 0.5, 8)
    model = listener.with_prior_from([x]).to_dict() | {"hazard": hazard, "memory": None}

    within = {}  # the log likelihood of steps start to t, heard as one context
    for start in range(8):
        thetas, total = model["prior"], 0
        for t in range(start, 8):
            (log_p,), _, thetas = plain_drex.hear(model, thetas, x, t)
            within[start, t] = total = total + log_p
    by_last_start = np.full(9, -np.inf)
    for cuts in itertools.product([False, True], repeat=8):
        starts = [0, *(t + 1 for t in range(8) if cuts[t])]
        score = np.log(np.where(cuts, hazard, 1 - hazard)).sum()
        score += sum(within[a, b - 1] for a, b in itertools.pairwise([*starts, 8]) if a < b)
        by_last_start[starts[-1]] = np.logaddexp(by_last_start[starts[-1]], score)

    heard, evidence = DREX.from_dict(model).listen(x), logsumexp(by_last_start)
    assert_allclose(heard.joint_surprisal.sum(), -evidence / np.log(2), rtol=0, atol=1e-9)
    assert_allclose(heard.final_beliefs, np.exp(by_last_start - evidence), rtol=0, atol=1e-9)


def assert_plain(listener, x):
    listener = listener.with_prior_from([x])
    heard = listener.listen(x, extras=["expected_context"])
    for name, expected in plain_drex.listen(listener.to_dict(), x).items():
        assert_allclose(heard[name], expected, rtol=0, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("seed", range(16))
def test_random_settings_with_gaps(seed):
    rng = np.random.default_rng(seed)
    families = list(rng.choice(list(plain_drex.FAMILIES), size=rng.integers(1, 3)))
    x = np.stack([sequence(family, 40, rng) for family in families], axis=1)
    x[rng.random(x.shape) < 0.15] = np.nan
    listener = DREX(
        families,
        order=[1 if family == "mixture" else rng.integers(1, 5) for family in families],
        hazard=rng.choice([0, 0.01, 0.2, 1], size=40, p=[0.1, 0.6, 0.25, 0.05]),
        memory=[None, 2, 16, 17][seed % 4],
        max_hypotheses=[None, None, 2, 6][seed // 4],
        noise=list(rng.choice([0, 0.3], size=len(families))),
        mixture=MIXTURE if "mixture" in families else None,
    )
    assert_plain(listener, x)


def test_order_one_across_blocks_with_and_without_gaps():
    x = sequence("gaussian", 700, np.random.default_rng(1))
    x[[300, 301, 520]] = np.nan
    assert_plain(DREX(order=1, memory=19), x)


def test_pruned_hypotheses_are_swept_away_without_trace():
    x = sequence("gaussian", 180, np.random.default_rng(2))
    assert_plain(DREX(order=1, memory=None, max_hypotheses=5), x)


def test_an_outlier_of_a_billion_sds_costs_no_precision():
    x = np.random.default_rng(3).normal(size=30)
    listener = DREX(order=2, hazard=0).with_prior_from([x])
    x[10] = 1e9
    with mpmath.workdps(60):
        prior = listener.prior[0]
        m, s, n = mpmath.matrix(prior["mean"]), mpmath.matrix(prior["scatter"]), mpmath.mpf(2)
        exact = []
        for t in range(len(x)):
            d = mpmath.matrix([x[t - 1] - m[0] if t else 0, x[t] - m[1]])
            slope = s[0, 1] / s[0, 0]
            spread = (s[1, 1] - slope * s[0, 1]) * (1 + 1 / n + d[0] ** 2 / s[0, 0])
            height = 1 / mpmath.beta(n / 2, 0.5) / mpmath.sqrt(spread)
            p = height * (1 + (d[1] - slope * d[0]) ** 2 / spread) ** (-(n + 1) / 2)
            exact.append(float(-mpmath.log(p, 2)))
            m, s, n = m + d / (n + 1), s + n / (n + 1) * d * d.T, n + 1
    assert_allclose(listener.listen(x).joint_surprisal, exact, rtol=1e-9)
