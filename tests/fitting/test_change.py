"""The task ``change``: its fast search against the plain filter, and what it recovers."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit, logsumexp, softmax

import forehear
from forehear import DREX, stimuli
from forehear.fitting.grid import Grid
from forehear.fitting.parameters import Adjustments
from forehear.tasks.change.variants import variants_named
from forehear.workflows.trials import Trials

RNG = np.random.default_rng(0)
VARIANTS = [variant.name for variant in variants_named("all", 2)]


def ragged(length):
    x = RNG.normal(size=(length, 2)).cumsum(axis=0) * [1, 5]
    x[length // 2 :] += RNG.normal(0, 4, 2)
    x[RNG.random(x.shape) < 0.1] = np.nan
    return {"a": x[:, 0], "b": x[:, 1], "response": RNG.integers(2), "condition": length % 3}


RAGGED = pd.DataFrame([ragged(length) for length in RNG.integers(4, 22, 19)])


def small_grid(features, name, **options):
    read = Trials.open("change", RAGGED, {"features": features, **options}, "fit")
    cells = dict.fromkeys(["memory", "noise", "hazard", "softness", "lapse"], 2) | {"threshold": 3}
    cells |= {"weight": 3} if "wAVG" in name else {}
    (model,) = read.task.chosen(read.frame, [name], Adjustments(grid=cells), "fit")
    return model, model.grid(read.frame), read.frame


def assert_search_equals_filter(model, grid, trials, samples):
    names = [p.name for p in model.parameters]
    settings = list(product(*(p.values for p in model.parameters)))
    cells = np.random.default_rng(1).choice(len(settings), samples, replace=False)
    values = [dict(zip(names, settings[cell], strict=True)) for cell in cells]
    plain = np.array([model.predict(trials, each).p for each in values])
    assert_allclose(grid.predict(cells, trials).p, plain, atol=1e-6)
    yes = trials.response.to_numpy() == 1
    expected = np.log(np.where(yes, plain, 1 - plain)).sum(axis=1)
    assert_allclose(grid.log_likelihood(trials).ravel()[cells], expected, atol=1e-5)


def test_there_are_32_variants_of_at_least_95000_settings():
    read = Trials.open(
        "change",
        stimuli.NSP(repeats=1).design(rng=0),
        {"features": ["pitch_st", "azimuth_deg"]},
        "recover",
    )
    models = read.task.chosen(
        read.frame, ["all"], Adjustments(fix={"softness": 1, "lapse": 0}), "fit"
    )
    assert len({model.name for model in models}) == 32
    assert min(np.prod(model.shape) for model in models) >= 95_000


@pytest.mark.parametrize("name", [*VARIANTS, "Product_D21"])
def test_the_search_equals_the_filter_for_two_features(name):
    assert_search_equals_filter(*small_grid(["a", "b"], name), samples=6)


@pytest.mark.parametrize("signal", ["change_probability", "belief_change", "belief_change_kl"])
@pytest.mark.parametrize(
    ("features", "name"),
    [("a", "D1"), ("b", "D3"), (["a", "b"], "Early_D22_AVG"), (["a", "b"], "Late_D12_wAVG")],
)
def test_the_search_equals_the_filter_for_each_signal_and_hazard(features, name, signal):
    assert_search_equals_filter(*small_grid(features, name, signal=signal, fit_hazard=True), 24)


@pytest.mark.parametrize("lapse", [0, 0.1, 1])
def test_the_likelihood_of_many_trials_does_not_underflow(lapse):
    read = Trials.open("change", RAGGED, {"features": "a"}, "recover")
    changes = Adjustments(fix={"lapse": lapse, "softness": 0.05}, grid={"memory": 3, "noise": 2})
    grid = read.task.chosen(read.frame, [], changes, "fit")[0].grid(read.frame)
    rows, yes = RNG.integers(19, size=1501), RNG.random(1501) < 0.5
    trials = read.frame.iloc[rows].assign(response=1.0 * yes, scored=True)
    assert_allclose(grid.log_likelihood(trials), Grid.log_likelihood(grid, trials), rtol=1e-7)


@pytest.mark.parametrize(
    ("count", "folds", "fix"),
    [
        (1, 1, {}),
        (12, 12, {}),
        (95, 10, {}),
        (3001, 3, {}),
        (1501, 2, {"lapse": 0, "softness": 0.05}),
    ],
)
def test_one_pass_equals_refitting_each_fold(count, folds, fix):
    read = Trials.open("change", RAGGED, {"features": "a"}, "recover")
    cells = {"memory": 3, "noise": 2, "softness": 2, "lapse": 3, "threshold": 19}
    (model,) = read.task.chosen(read.frame, [], Adjustments(fix=fix, grid=cells), "fit")
    grid, rng = model.grid(read.frame), np.random.default_rng(0)
    rows, fold_of = rng.integers(19, size=count), np.arange(count) % folds
    responses = rng.choice([0, 1, np.nan], count, p=[0.4, 0.5, 0.1])
    if folds == 10:
        responses[fold_of == 4] = np.nan
    trials = read.frame.iloc[rows].assign(response=responses, fold=fold_of)
    log_likelihood, held_out, log_evidences = grid.cross_validate(
        trials.assign(scored=responses >= 0)
    )

    p = grid.predict(np.arange(np.prod(model.shape)), trials).p
    nats = np.log(np.where(responses == 1, p, 1 - p)) * ~np.isnan(responses)
    log_prior = np.log([*product(*(each.prior for each in model.parameters))]).sum(axis=1)
    assert_allclose(log_likelihood.ravel(), nats.sum(axis=1), rtol=1e-7)
    for fold in range(folds):
        joint, held = log_prior + nats[:, fold_of != fold].sum(axis=1), fold_of == fold
        assert_allclose(held_out.summary["p"][held], softmax(joint) @ p[:, held], atol=1e-7)
        assert log_evidences[fold] == pytest.approx(logsumexp(joint), rel=1e-7, abs=1e-9)


@pytest.mark.parametrize("split", [1, 3])
def test_a_finer_part_of_the_grid_equals_a_new_grid(split):
    read = Trials.open("change", RAGGED, {"features": ["a", "b"]}, "fit")
    trials = read.frame
    (model,) = read.task.chosen(
        trials, ["Early_D22_wAVG"], Adjustments(grid={"threshold": 4}), "fit"
    )
    splits = [split] * (len(model.parameters) - 3) + [3] * 3
    parts = [
        p if p.is_fixed else p.part(1, 2, n) for p, n in zip(model.parameters, splits, strict=True)
    ]
    finer = replace(model, parameters=tuple(parts))
    expected = finer.grid(trials).log_likelihood(trials)
    assert_allclose(model.grid(trials).narrowed(finer, trials).log_likelihood(trials), expected)


def test_the_published_losses_follow_their_definitions():
    model, grid, trials = small_grid("a", "D2")
    memory, noise, *_, threshold = model.parameters
    rates, hinge = (grid.loss(name, trials) for name in ("rates", "hinge"))
    listener = DREX(memory=memory.values[1], noise=noise.values[0], prior=model.base.prior)
    final = np.array([listener.listen(x).change_probability[-1] for x in trials.sequence])
    errors = ((final >= threshold.values[1]) - trials.response).groupby(trials.condition).mean()
    margins = (2 * trials.response - 1) * (logit(final) - logit(threshold.values[1]))
    assert rates[1, 0, 0, 0, 0, 1] == pytest.approx(np.mean(errors**2))
    assert hinge[1, 0, 0, 0, 0, 1] == pytest.approx(np.maximum(0, 1 - margins).mean())


def test_a_simulated_response_has_the_stated_probability():
    melodies = stimuli.Fractal(repeats=100).design(rng=0)
    settings = {"memory": 30, "noise": 1, "threshold": 0.4, "softness": 0.7, "lapse": 0.1}
    table = forehear.simulate("change", melodies, features="pitch_st", seed=0, **settings)
    heard = DREX(memory=30, noise=1).listen_all(melodies.pitch_st)
    final = np.array([each.change_probability[-1] for each in heard])
    assert_allclose(table.p, 0.05 + 0.9 * expit((logit(final) - logit(0.4)) / 0.7), atol=1e-6)
    assert_allclose(*table.groupby(table.p > 0.5)[["p", "response"]].mean().T.values, atol=0.04)


def test_150_trials_recover_memory_noise_and_threshold():
    found = forehear.recover(
        "change", stimuli.Fractal().design(rng=0), features="pitch_st", listeners=200
    )
    table = found.parameters.set_index("parameter").loc[["memory", "noise", "threshold"]]
    assert (table.correlation >= [0.95, 0.85, 0.75]).all()
    assert table.coverage.between(0.9, 0.99).all()
    assert table.verdict["memory"] == table.verdict["noise"] == "identified"


def test_a_poor_design_is_found_wanting():
    melodies = stimuli.Fractal(tones=6, repeats=1).design(rng=0)
    found = forehear.recover("change", melodies, features="pitch_st", order=[1, 2], listeners=30)
    assert "identified" not in set(found.parameters.verdict)
    assert found.confusion.query("model == chosen").share.mean() < 0.7


@pytest.mark.parametrize("method", ["likelihood", "rates", "hinge"])
def test_other_methods_find_a_sharp_listener(method):
    melodies = stimuli.Fractal(repeats=30).design(rng=0)
    trials = forehear.simulate(
        "change", melodies, features="pitch_st", memory=25, softness=0.1, lapse=0, seed=0
    )
    found = forehear.fit(
        "change", trials, features="pitch_st", method=method, fix={"noise": 0}, folds=3
    )
    assert found.listeners.memory[0] == pytest.approx(25, abs=5)
    assert found.scores.auc[0] > 0.9
    assert "memory_low" not in found.listeners


def test_on_real_trials_the_changepoint_has_the_known_lag(data):
    options = {
        "features": "tones_hz",
        "where": ["cycle_length=10", "condition=rand,randreg", "listener=1,2"],
        "columns": {"response": "outcome"},
        "yes": ["hit", "too_early", "false_alarm"],
        "no": ["miss", "correct_rejection"],
        **{"no_change": "rand", "ioi": "tone_ms", "rt_from": "transition_tone", "order": 11},
        "fix": {"memory": np.inf, "noise": 0.5, "threshold": 0.5},
    }
    found = forehear.fit("change", data / "change_detection/harrison2020_trials.csv", **options)
    trials = found.predictions
    assert trials.changepoint[trials.signal == 1].notna().mean() > 0.98
    assert trials.changepoint[trials.signal == 0].notna().mean() < 0.04
    assert (trials.model_rt_s / trials.ioi_s - 10).median() == pytest.approx(10, abs=1.01)
    assert found.saved["1"]["model"]["memory"] is None


@pytest.mark.parametrize("name", ["Late_D22_MAX", "Late_D22_MIN", "Early_D22_AVG"])
def test_simulated_thresholds_lie_among_the_variants_own_signals(name):
    melodies, features = stimuli.NSP(repeats=8).design(rng=0), ["pitch_st", "azimuth_deg"]
    options = {"features": features, "fix": {"memory": 34, "noise": 0.5}, "listeners": 8}
    found = forehear.recover("change", melodies, models=name, **options).simulated
    stage, _, operator = name.lower().split("_")
    listener = {"integration": stage, "operator": operator, "memory": 34, "noise": 0.5}
    threshold = found.true[found.parameter == "threshold"].median()
    trials = forehear.simulate(
        "change", melodies, features=features, threshold=threshold, **listener
    )
    assert 0.25 < trials.p.mean() < 0.75


def test_a_features_own_parameter_overrides_its_kind():
    read = Trials.open("change", RAGGED, {"features": ["a", "b"]}, "recover")
    changes = Adjustments(fix={"noise_a": 0, "noise": 1}, grid={"memory_b": 3, "memory": 2})
    (model,) = read.task.chosen(read.frame, [], changes, "fit")
    assert model.shape[:2] == (2, 3)
    assert [p.low for p in model.parameters[2:4]] == [0, 1]


def test_simulate_takes_a_model_as_people_write_it():
    expected = forehear.simulate("change", RAGGED, features="a", memory=5).p
    found = forehear.simulate("change", RAGGED, features="a", model=DREX(memory=5))
    assert_allclose(found.p, expected)
    saved = {"features": "pitch", "model": {"memory": 5}}
    renamed = RAGGED.rename(columns={"a": "pitch"})
    assert_allclose(forehear.simulate("change", renamed, features="pitch", model=saved).p, expected)
    for decision in ({"treshold": 0.9}, 0.9):
        with pytest.raises(forehear.InputError, match="a decision holds signal, threshold"):
            forehear.simulate("change", renamed, model=saved | {"decision": decision})
