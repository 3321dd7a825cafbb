"""The hierarchical observer, against a plain version of its equations and on real listeners."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import forehear
from forehear import stimuli
from forehear.contraction import HierarchicalObserver

OPTIONS = {"models": "observer-hierarchical", "folds": 3, "jobs": 1}
NOISES = np.geomspace(0.03, 0.15, 10)


def plain(o, x1, x2, responses):
    """Every earlier trial is a component of its own here, with no bins."""
    m, mean, variance = (x1 + x2) / 2, 0, o.drift_sd**2
    believed = (o.believed_noise * (o.noise / np.exp(-2.7)) ** o.belief_exponent) ** 2
    for t, response in enumerate(responses):
        recent = m[:t][::-1][:5]
        gaps = np.r_[recent, m[:t]] - x1[t]
        weights = np.r_[o.decay ** np.arange(len(recent)), [o.long_weight / (t + 10)] * t]
        spreads = believed + np.r_[[o.lag_width**2] * len(recent), [o.long_width**2 + 0.0067] * t]
        shares = weights * np.exp(-(gaps**2) / 2 / spreads) / np.sqrt(spreads)
        bias = believed / o.noise * (shares @ (gaps / spreads)) / (shares.sum() + o.flat_weight)
        bias += o.criterion + o.biases["1000"] * np.exp(-(m[t] ** 2) / 0.18)
        if t:
            bias += o.feedback * np.sign(x1 - x2)[t - 1]
            bias += o.repetition * np.nan_to_num(2 * responses[t - 1] - 1)
        noise = o.noise * ((t + 10) / 150) ** o.fatigue * np.exp(o.tilt * m[t])
        kept = np.exp(-1 / o.drift_trials)
        mean, variance = kept * mean, kept**2 * variance + (1 - kept**2) * o.drift_sd**2
        drifts = np.linspace(-6, 6, 801) * np.sqrt(variance) + mean
        prior, evidence = norm.pdf(drifts, mean, np.sqrt(variance)), (x1[t] - x2[t]) / noise
        alert, drowsy = (norm.cdf(bias + drifts + evidence / k) for k in (1, o.dilution))
        p = 0.01 + 0.98 * ((1 - o.inattention) * alert + o.inattention * drowsy)
        yield np.average(p, weights=prior)
        if not np.isnan(response):
            posterior = prior * (p if response else 1 - p)
            mean = np.average(drifts, weights=posterior)
            variance = np.average((drifts - mean) ** 2, weights=posterior)


def test_it_agrees_with_sums_over_every_trial_and_every_drift():
    rng = np.random.default_rng(0)
    x1 = rng.uniform(-1, 1, 80)
    x2, responses = x1 + rng.normal(0, 0.08, 80), rng.choice([0, 1, np.nan], 80)
    leanings = {"criterion": 0.1, "feedback": 0.2, "repetition": -0.3, "biases": {"1000": 0.4}}
    observer = HierarchicalObserver(noise=0.1, fatigue=-0.2, tilt=0.3, drift_sd=0.6, **leanings)
    p = observer.probability(1000 * 2**x1, 1000 * 2**x2, responses=responses)
    assert_allclose(p, list(plain(observer, x1, x2, responses)), atol=0.002)


@pytest.fixture(scope="module")
def group():
    return pd.concat(
        forehear.simulate(
            "contraction",
            stimuli.Contraction(repeats=300).design(rng=n).assign(listener=n, group=n % 2),
            model=HierarchicalObserver(noise=noise, repetition=0.4 * (n % 2)),
            seed=n,
        )
        for n, noise in enumerate(NOISES)
    )


def test_noise_and_a_difference_in_habit_are_recovered(group, tmp_path):
    found = forehear.fit("contraction", group, tmp_path, compare="group", **OPTIONS)
    noise = found.observers.query("parameter == 'noise'")
    assert ((noise.low < NOISES) & (noise.high > NOISES)).sum() >= 9
    assert noise.estimate[5:].min() > noise.estimate[:5].max()
    row = found.comparison.set_index("parameter").loc["repetition"]
    assert 0 < row.low < 0.4 < row.high
    again = forehear.simulate("contraction", group, model=tmp_path / "listeners/0.json", seed=0)
    assert np.corrcoef(again.p[:300], group.p[:300])[0, 1] > 0.95


def test_a_fold_is_predicted_without_its_own_responses(group):
    group = group[group.listener < 3].reset_index(drop=True)
    before = forehear.fit("contraction", group, **OPTIONS).predictions
    is_held = before.fold == 1
    flipped = group.assign(
        response=group.response ^ (group.groupby("listener").cumcount() % 3 == 0)
    )
    after = forehear.fit("contraction", flipped, **OPTIONS).predictions
    assert ((after.response != before.response) == is_held).all()
    assert_allclose(*(x["observer-hierarchical"][is_held] for x in (before, after)), atol=1e-9)


@pytest.mark.parametrize(("name", "least"), [("two_octaves", -0.450), ("bimodal", -0.406)])
def test_it_predicts_real_listeners_best(data, name, least):
    options = OPTIONS | {"folds": 10, "accuracy": (60, 90)}
    found = forehear.fit("contraction", data / f"contraction/{name}.csv", **options)
    assert found.scores.log_likelihood[0] >= least
