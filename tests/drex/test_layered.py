"""The layered listener against plain loops over D-REX, and in each verb that takes a listener."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import DREX, InputError, LayeredListener, Steps, eeg
from forehear.core.listener import chosen_listener
from forehear.drex.summaries import spread_moments

X = np.random.default_rng(0).normal(60, 3, 50)
PRIOR = DREX().with_prior(60, variance=9).prior


def test_the_prior_of_a_spread_is_that_of_independent_draws():
    spreads = np.cbrt(np.random.default_rng(0).normal(size=(100_000, 4)).var(axis=1, ddof=1))
    assert_allclose(spread_moments(4), [spreads.mean(), spreads.var()], atol=0.002)


def test_the_first_layer_is_drex():
    layered, plain = LayeredListener(memory=9).listen(X), DREX(memory=9).listen(X)
    assert_allclose(layered.layer1_surprisal, plain.joint_surprisal)
    assert_allclose(layered.joint_surprisal, plain.joint_surprisal)
    assert_allclose(layered.layer1_change_probability, plain.change_probability)


@pytest.mark.parametrize("layer", [2, 3])
def test_a_slower_layer_is_drex_on_blocks_that_end_at_each_step(layer):
    heard = LayeredListener(span=3, noise=0.6, prior=PRIOR).listen(X)
    below, length = 3 ** (layer - 2), 3 ** (layer - 1)
    spread, variance = spread_moments(3)
    plain = DREX(noise=[0.6 / length**0.5, 0.03], integration="late").with_prior(
        [60, spread], variance=[9 / length, variance]
    )
    last = []
    for end in range(len(X) - length + 1, len(X) + 1):
        means = X[end % length : end].reshape(-1, 3, below).mean(axis=2)
        spreads = np.cbrt(means.var(axis=1, ddof=1) / (9 / below))
        blocks = plain.listen(np.column_stack([means.mean(axis=1), spreads]))
        assert_allclose(heard[f"layer{layer}_surprisal"][end - 1], blocks.joint_surprisal[-1])
        last.append(blocks.change_probability[-1])
    assert_allclose(heard[f"layer{layer}_change_probability"][-1], np.mean(last))
    assert heard[f"layer{layer}_surprisal"].isnull().sum() == length - 1


def test_no_layer_hears_the_future_or_another_group():
    listener = LayeredListener(span=2, prior=PRIOR)
    mixed = listener.listen(Steps(X, groups=np.arange(50) % 2))
    alone = listener.listen(X[1:30:2])
    for name in alone:
        assert_allclose(mixed[name][1:30:2], alone[name], atol=1e-9, err_msg=name)


def test_independent_values_are_seldom_heard_to_change():
    x = np.random.default_rng(0).normal(size=(60, 200))
    heard = LayeredListener().listen(Steps(x.ravel(), groups=np.arange(60).repeat(200)))
    assert (heard.change_probability[199::200] > 0.5).mean() < 0.25


def test_silences_and_a_steady_stretch_leave_the_outputs_finite():
    x = np.r_[X, np.full(20, np.nan), np.full(40, 60.0)]
    heard = LayeredListener().listen(np.column_stack([x, x[::-1]]))
    assert np.isfinite(heard.layer3_surprisal[15:]).all()
    assert heard.change_probability.to_series().between(0, 1).all()


def test_an_input_that_is_too_short_for_a_layer_is_noted(caplog):
    heard = LayeredListener().listen(X[:10])
    assert "no sequence lasts for 16 steps" in caplog.text
    assert (heard.layer3_change_probability == 0).all()
    assert "Layer 3, over 16 step(s): nothing heard" in forehear.summary(heard)


def test_settings_may_follow_any_listeners_name():
    assert chosen_listener("layered:span=8", {}) == (LayeredListener, {"model": {"span": 8}})
    with pytest.raises(InputError, match="a setting of layered must be one of layers"):
        chosen_listener("layered:spam=8", {})
    with pytest.raises(InputError, match="span must be"):
        forehear.expect(pd.DataFrame({"x": X}), listener="layered:span=1")


def test_expect_hears_a_sound_in_layers_and_the_listener_can_be_saved(run):
    forehear.write_sound(forehear.stimuli.melody(forehear.semitones_to_hz(X[:8])), "in.wav")
    assert run("expect in.wav --listener layered --layers 2 -o a.csv -o a.json -o a.png")[0] == 0
    assert run("expect in.wav --model a.json -o b.csv")[0] == 0
    first, again = pd.read_csv("a.csv"), pd.read_csv("b.csv")
    assert first.layer2_surprisal[20:].notna().all()
    assert "layer3_surprisal" not in first
    assert_allclose(first, again)


def test_a_fit_finds_the_layer_that_decided():
    rng = np.random.default_rng(0)
    design = pd.DataFrame({"x": list(rng.normal(size=(80, 24)))})
    slow = "layered:layers=2:memory=20:signal=layer2_surprisal"
    trials = forehear.simulate("change", design, features="x", listener=slow, softness=0.1, seed=0)
    both = [slow, slow.replace("layer2", "layer1")]
    scores = forehear.fit("change", trials, features="x", listener=both, folds=3).scores
    assert ["layer2" in name for name in scores.model[scores.beats_baseline]] == [True]


def test_a_layers_surprisal_is_a_regressor_of_eeg(run):
    x = np.random.default_rng(0).normal(size=400)
    bits = LayeredListener().listen(x).layer2_surprisal
    events = pd.DataFrame({"time_s": 1 + np.arange(400) / 4, "x": x})
    planted = events.assign(bits=(bits - bits.mean()).values)
    eeg.simulate(planted, {"bits": (0.125, 3)}, noise_uv=1, rng=0).pick(["FCz"]).save("a_raw.fif")
    events.to_csv("events.csv", index=False)
    options = {"features": "x", "listener": "layered", "span_s": (0, 0.2), "band_hz": None}
    names = ["layer1_surprisal", "layer2_surprisal"]
    effects = forehear.regress_eeg("a_raw.fif", "events.csv", names, **options).effects
    assert_allclose([1e6 * effects.evoked(name).data[0, 16] for name in names], [0, 3], atol=0.2)
