"""What must hold for any input."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

from forehear import DREX

LISTENERS = {
    "order-1": DREX(order=1, memory=30),
    "order-2": DREX(),
    "order-5-noisy": DREX(order=5, noise=0.3, max_hypotheses=8),
    "lognormal": DREX("lognormal", memory=20, noise=0.05),
    "mixture": DREX("mixture", memory=25),
    "poisson": DREX("poisson", order=3),
}
CONTINUOUS = [name for name in LISTENERS if name != "poisson"]


def melody(seed, steps=80):
    """Whole numbers above zero, which suit every family, with a change and some silences."""
    rng = np.random.default_rng(seed)
    x = 1.0 + rng.poisson(np.where(np.arange(steps) < steps // 2, 6, 18))
    x[rng.choice(steps, 5)] = np.nan
    return x


@pytest.fixture(params=range(3))
def x(request):
    return melody(request.param)


@pytest.mark.parametrize("name", CONTINUOUS)
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e6), (1e-9, 0), (250, 440)])
def test_offset_and_scale_change_only_the_unit(name, scale, offset, x):
    listener = moved = LISTENERS[name]
    if name == "lognormal":
        offset = 0
    else:
        moved = replace(listener, noise=listener.noise * scale)
    before, after = listener.listen(x), moved.listen(scale * x + offset)
    assert_allclose(after.surprisal, before.surprisal + np.log2(scale), atol=1e-8)
    assert_allclose((after.predicted - offset) / scale, before.predicted, atol=1e-8)
    for output in ("change_probability", "belief_change", "final_beliefs"):
        assert_allclose(after[output], before[output], atol=1e-8)


@pytest.mark.parametrize("name", LISTENERS)
def test_beliefs_sum_to_one_and_give_the_expected_context(name, x):
    heard = LISTENERS[name].listen(x, extras=["beliefs", "expected_context"])
    assert heard.beliefs.min() >= 0
    assert_allclose(heard.beliefs.sum("context"), 1, atol=1e-12)
    assert_allclose(heard.beliefs @ heard.context, heard.expected_context, atol=1e-9)
    assert_array_equal(heard.beliefs[-1, ::-1], heard.final_beliefs)


@pytest.mark.parametrize("name", LISTENERS)
@pytest.mark.parametrize("heard", [0, 1, 43])
def test_densities_integrate_to_one_and_give_the_entropy(name, heard):
    x = melody(0)
    stream = LISTENERS[name].with_prior_from([x]).stream()
    for value in x[:heard]:
        stream.step(value)
    forecast = stream.forecast()
    if name == "poisson":
        p = forecast.density(np.arange(300))
        mass, entropy = p.sum(), special.entr(p).sum()
    else:
        u = np.linspace(-30, 30, 60_001)  # stretched to reach far into the tails
        values, slope = 10 + np.sinh(u), np.cosh(u)
        if name == "lognormal":
            u = np.linspace(-7.2, 7.2, 60_001)
            values, slope = np.exp(np.sinh(u)), np.exp(np.sinh(u)) * np.cosh(u)
        p = forecast.density(values)
        mass, entropy = (integrate.simpson(y * slope, x=u) for y in (p, special.entr(p)))
    assert mass == pytest.approx(1, abs=1e-6)
    assert forecast.entropy() == pytest.approx(entropy / np.log(2), abs=0.01)


@pytest.mark.parametrize(
    "listener",
    [
        DREX(order=1),
        DREX(order=3, memory=40, hazard=0.2),
        DREX("mixture", memory=25),
        DREX(order=1, prior={"mean": [10], "scatter": [[9]], "count": 1}, hazard=0.5),
    ],
)
def test_every_step_s_entropy_is_that_of_its_density(listener):
    x = np.r_[melody(1, 60), np.random.default_rng(0).normal(30, 0.3, 90)]
    u = np.linspace(-25, 25, 8001)
    heard = listener.listen(x, extras=["entropy"], grid=30 + np.sinh(u))
    nats = integrate.simpson(special.entr(heard.density.values[:, 0]) * np.cosh(u), x=u)
    assert_allclose(heard.entropy[:, 0], nats / np.log(2), atol=0.01)


@pytest.mark.parametrize(
    "listener",
    [
        *LISTENERS.values(),
        DREX(order=3, first_lags="first"),
        DREX(order=[1, 2], memory=[5, 12], integration="late", operator="max"),
        DREX(integration="early", operator="avg"),
    ],
)
@pytest.mark.parametrize("batch_cells", [300, 10**6])
def test_each_group_is_heard_as_if_alone(listener, batch_cells, monkeypatch):
    monkeypatch.setattr("forehear.drex.listener._WORTH_A_THREAD", batch_cells)
    lengths, extras = [1, 45, 2, 17, 8], ["entropy", "expected_context", "belief_change_kl"]
    x = np.c_[melody(0, 73), melody(1, 73)]
    x[46:48] = np.nan
    groups = np.random.default_rng(0).permutation(np.repeat(np.arange(5), lengths))
    listener = listener.with_prior_from([x])
    together = listener.listen(x, groups=groups, extras=extras)
    for group in range(5):
        alone = listener.listen(x[groups == group], extras=extras)
        for output in alone.drop_vars("final_beliefs"):
            assert_allclose(together[output][groups == group], alone[output], atol=1e-10)
        final = together.final_beliefs.sel(group=group).dropna("hypothesis")
        assert_allclose(final, alone.final_beliefs, atol=1e-12)


@pytest.mark.parametrize("name", CONTINUOUS)
def test_surprisal_is_the_density_at_the_value_heard(name, x):
    heard = LISTENERS[name].listen(x, grid=x)
    assert_allclose(-np.log2(np.diag(heard.density[:, 0])), heard.surprisal[:, 0], atol=1e-9)


@pytest.mark.parametrize("name", LISTENERS)
def test_with_a_given_prior_the_future_never_changes_the_past(name, x):
    listener = LISTENERS[name].with_prior_from([melody(9)])
    whole, opening = listener.listen(x), listener.listen(x[:33])
    for output in opening.drop_vars("final_beliefs"):
        assert_allclose(whole[output][:33], opening[output], atol=1e-11)


@pytest.mark.parametrize("name", LISTENERS)
def test_streaming_equals_batch(name):
    x = np.c_[melody(1, 1500), melody(2, 1500)] if name == "order-2" else melody(1, 1500)
    listener = LISTENERS[name].with_prior_from([x])
    heard, stream = listener.listen(x, extras=["belief_change_kl"]), listener.stream()
    steps = [stream.step(value) for value in x]
    for output in heard.drop_vars(["input", "final_beliefs"]):
        assert_allclose([step[output] for step in steps], heard[output], atol=1e-9)


@pytest.mark.parametrize("name", CONTINUOUS)
def test_an_outlier_of_a_billion_sds_gives_finite_output(name):
    x = 20 + np.random.default_rng(0).normal(size=60)
    listener = LISTENERS[name].with_prior_from([x])
    x[30] = 1e9
    heard = listener.listen(x, extras=DREX.extras)
    assert all(np.isfinite(values).all() for values in heard.values())
    assert heard.joint_surprisal.argmax("time") == 30


def test_a_sample_comes_from_the_models_own_predictions():
    prior = {"mean": [5, 5], "scatter": [[20, 12], [12, 20]], "count": 10}
    listener = DREX(hazard=0.05, memory=40, prior=prior)
    x, stream, ranks = listener.sample(400, rng=0), listener.stream(), []
    for value in x:
        u = np.linspace(-8, 0, 2001)
        below = stream.forecast().density(value + np.sinh(u)) * np.cosh(u)
        ranks.append(integrate.simpson(below, x=u))
        stream.step(value)
    assert stats.kstest(ranks, "uniform").pvalue > 0.05
    assert_array_equal(x, listener.sample(400, rng=np.random.default_rng(0)))


def test_samples_stay_within_each_familys_range():
    prior = [{"mean": [0], "scatter": [[2]], "count": 20}, {"rate": 6, "count": 50}]
    x = DREX(["lognormal", "poisson"], order=[1, 3], prior=prior).sample(300, rng=1)
    assert x[:, 0].min() > 0
    assert_array_equal(x[:, 1], np.abs(np.round(x[:, 1])))
    assert x[:, 1].mean() > 1.5  # a third of the rate, or more: windows are truncated from below


def test_with_prior_states_the_plain_prior():
    prior = DREX(order=2).with_prior([60, -20], variance=[9, 4]).to_dict()["prior"]
    assert prior[1] == {"mean": [-20, -20], "scatter": [[4, 0], [0, 4]], "count": 2}


def test_a_matrix_is_not_taken_for_a_list_of_sequences():
    with pytest.raises(ValueError, match=r"write \[x\] if x is \(time, feature\)"):
        DREX().with_prior_from(np.c_[melody(0), melody(1)])


@pytest.mark.parametrize("seed", range(5))
def test_a_long_sample_stays_in_bounds_under_a_firm_prior(seed):
    prior = {"mean": [65, 65], "scatter": 50 * 36 * np.eye(2), "count": 50}
    assert np.abs(DREX(prior=prior).sample(2000, rng=seed) - 65).max() < 60


@pytest.mark.parametrize("order", [1, 2])
def test_samples_stay_within_four_sds_of_a_default_prior(order):
    listener = DREX(order=order).with_prior(60, variance=9)
    samples = np.array([listener.sample(20, rng=seed) for seed in range(20)])
    assert np.abs(samples - 60).max() < 12
    assert 2 < samples.std() < 5
    assert np.abs(listener.sample(500, rng=0) - 60).max() < 12


@pytest.mark.parametrize("shift", [0, 0.3])
@pytest.mark.parametrize("seed", range(5))
def test_the_default_memory_agrees_with_an_unlimited_one(seed, shift):
    x = np.random.default_rng(seed).normal(size=3000) + shift * (np.arange(3000) > 1500)
    default, unlimited = (each.listen(x, threshold=0.5) for each in (DREX(), DREX(memory=None)))
    assert_allclose(default.joint_surprisal[:1999], unlimited.joint_surprisal[:1999], atol=1e-9)
    assert_allclose(default.change_probability, unlimited.change_probability, atol=0.002)
    assert_allclose(default.joint_surprisal, unlimited.joint_surprisal, atol=0.002)
    assert default.change_detected == unlimited.change_detected
    assert DREX(memory=2000).listen(x, threshold=0.5).change_detected  # the published rule


@pytest.mark.parametrize("capacity", [16, 50, 64])
def test_merging_loses_no_belief_and_is_the_same_live(capacity):
    x = np.random.default_rng(0).normal(size=300)
    x[::17] = np.nan
    listener = DREX(order=1, capacity=capacity).with_prior(0, variance=1)
    heard, stream = listener.listen(x), listener.stream()
    assert_allclose([stream.step(value).joint_surprisal for value in x], heard.joint_surprisal)
    assert_allclose(listener.listen(x, extras=["beliefs"]).beliefs.sum("context"), 1)
    assert DREX.from_dict(listener.to_dict()) == listener


def test_late_final_beliefs_begin_with_the_oldest_hypothesis_though_values_are_missing():
    x = np.c_[melody(0, 12), melody(1, 12)]
    x[3, 0] = x[7, 1] = np.nan
    listener = DREX(integration="late", operator="avg").with_prior_from([x])
    (live := listener.stream()).steps(x)
    assert_allclose(listener.listen(x).final_beliefs, live.beliefs[::-1])
