"""What a fit reports of the bias and of the observers, against simulated listeners' known truth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtr

import forehear
from forehear import stimuli
from forehear.contraction import Observer, Prior
from forehear.reports.contraction import plot_curves
from forehear.studies import contraction as study

QUICK = {"folds": 2, "jobs": 1}


def designed(listeners, repeats, distribution="two-octaves"):
    design = stimuli.Contraction(distribution=distribution, repeats=listeners * repeats)
    trials = design.design(rng=0)[["f1_hz", "f2_hz"]].assign(listener=lambda t: t.index // repeats)
    x1, x2 = np.log2(trials.f1_hz), np.log2(trials.f2_hz)
    last = ((x1 + x2) / 2).groupby(trials.listener).shift()
    return trials.assign(delta=x1 - x2, d1=(x1 - last).fillna(0), dinf=x1 - (x1 + x2).mean() / 2)


def answered(trials, z):
    return trials.assign(response=1 * (np.random.default_rng(1).random(len(trials)) < ndtr(z)))


def test_the_bias_in_semitones_is_the_shift_that_would_do_as_much():
    trials = designed(3, 2000)
    slopes = np.array([24, 12, 0])[trials.listener]  # noises of half a semitone and one; a guesser
    trials = answered(trials, slopes * trials.delta - 0.5 * trials.d1)
    table = forehear.fit("contraction", trials, models="linear", **QUICK).semitones
    noise = table.groupby("listener").noise_st.first()
    assert_allclose(noise, [0.5, 1, np.nan], rtol=0.12)
    for listener, noise_st in enumerate([0.5, 1]):
        rows = table[table.listener == str(listener)]
        truth = -0.5 * noise_st * trials.d1[trials.listener == listener].to_numpy()[1:]
        assert np.abs(rows.d1_bias_st - truth).median() < 0.15 * np.median(np.abs(truth))
        assert rows.dinf_bias_st.abs().median() < 0.05 * noise_st


@pytest.mark.parametrize("interaction", [0, 1])
def test_the_surface_departs_from_the_curves_only_if_the_inputs_interact(interaction):
    def bias(t):
        return -0.3 * t.d1 - 0.3 * t.dinf + interaction * t.d1 * t.dinf

    trials = designed(2, 2500)
    trials = answered(trials, 12 * trials.delta + bias(trials))
    result = forehear.fit("contraction", trials, models="linear", surface=True, **QUICK)
    surface = result.surface
    assert (surface.d1 - surface.dinf).abs().max() < 1.2  # the last trial was within the range
    assert (surface.bias - bias(surface) + bias(trials).mean()).abs().median() < 0.08
    assert ((surface.bias - surface.additive).abs().max() > 0.3) == bool(interaction)


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    trials, prior = designed(2, 1500, "bimodal"), Prior.uniform((440, 800), (1228, 2295))
    parts = [
        forehear.simulate("contraction", heard, model=Observer(prior=prior, noise=noise), seed=0)
        for noise, (_, heard) in zip((0.04, 0.1), trials.groupby("listener"), strict=True)
    ]
    trials, folder = pd.concat(parts, ignore_index=True), tmp_path_factory.mktemp("fit")
    options = {"models": "linear", "prior": prior, "maps": True, "surface": True, **QUICK}
    return trials, prior, forehear.fit("contraction", trials, folder, **options), folder


def test_a_map_is_the_likelihood_of_each_groups_responses(observed):
    trials, prior, result, _ = observed
    for n, noise in enumerate((0.04, 0.1)):
        heard, group = trials[trials.listener == n][1:], result.listeners.accuracy_group[n]
        cells = result.maps[result.maps.accuracy_group == group]
        peak = cells.loc[cells.log_likelihood.idxmax()]
        assert peak.total_noise == pytest.approx(noise * np.hypot(1, 0.5), rel=0.12)
        assert peak.first_share == pytest.approx(0.8, abs=0.1)
        for cell in cells.iloc[[100, 250, 345]].itertuples():
            first, second = cell.total_noise * np.sqrt([cell.first_share, 1 - cell.first_share])
            observer = Observer(prior=prior, noise=first, ratio=second / first)
            p = observer.probability(heard.f1_hz, heard.f2_hz)
            nats = np.log(np.where(heard.response, p, 1 - p)).sum()
            assert cell.log_likelihood == pytest.approx(nats, abs=0.2)


def test_the_true_observer_predicts_its_listeners_accuracy(observed):
    trials, _, result, _ = observed
    trials = trials[trials.groupby("listener").cumcount() > 0]
    is_higher, groups = trials.f1_hz > trials.f2_hz, result.listeners.accuracy_group
    table = result.accuracy.set_index("accuracy_group").loc[groups]
    assert_allclose(table.observed, (trials.response == is_higher).groupby(trials.listener).mean())
    expected = trials.p.where(is_higher, 1 - trials.p).groupby(trials.listener).mean()
    assert_allclose(table.predicted, expected, atol=0.02)


def test_every_output_is_drawn_and_reopens(observed):
    result, folder = observed[2:]
    for name in ("semitones", "surface", "accuracy", "maps"):
        assert (folder / f"{name}.png").is_file()
        stored, table = getattr(forehear.load(folder), name), getattr(result, name)
        assert_allclose(stored.select_dtypes("number"), table.select_dtypes("number"), rtol=1e-4)


def drawn_between_the_modes(ax, label):
    lines = [line.get_xydata() for line in ax.lines if line.get_label() == label]
    x = lines[0][np.isfinite(lines[0]).all(axis=1), 0]
    assert x.min() < -1 < 1 < x.max()
    return (np.abs(x) < 0.2).any()


def test_no_curve_is_drawn_where_there_are_no_tones(observed):
    recent, long_term = plot_curves(observed[2].curves).axes
    assert drawn_between_the_modes(recent, "listeners")
    assert not drawn_between_the_modes(long_term, "listeners")
    assert not drawn_between_the_modes(long_term, "observer-fixed")
    assert long_term.get_xlabel() == "First tone relative to the mean of all tones (octaves)"


def test_the_study_draws_only_where_there_are_tones():
    axes = study.run(np.random.default_rng(0)).figure.axes
    assert [drawn_between_the_modes(ax, "Two modes") for ax in axes] == [True, False] * 2
    assert not any("dinf" in ax.get_xlabel() or "d1" in ax.get_xlabel() for ax in axes)


@pytest.fixture(scope="module")
def habits():
    """Two listeners repeat their last response, and two avoid it."""
    trials, weights, rng = designed(4, 500), [0.6, 0.6, -0.6, -0.6], np.random.default_rng(0)
    responses = [0]
    for trial in trials.itertuples():
        z = 12 * trial.delta + weights[trial.listener] * (2 * responses[-1] - 1)
        responses.append(int(rng.random() < ndtr(z)))
    return trials.assign(response=responses[1:]), weights


@pytest.mark.parametrize("pooling", ["partial", "none"])
def test_opposite_habits_are_told_apart_unless_pooled_completely(habits, pooling):
    trials, weights = habits
    options = {"models": "additive,additive-history", "history": True, "pooling": pooling}
    result = forehear.fit("contraction", trials, **options, folds=4, jobs=1)
    each, nats = result.listeners, result.scores.set_index("model").log_likelihood
    assert (np.abs(each.last_response_weight - weights) < 3 * each.last_response_weight_sd).all()
    assert (np.abs(each.last_feedback_weight) < 3 * each.last_feedback_weight_sd).all()
    assert result.history.eval("low < 0 < high").all()
    assert "history" in nats.idxmax()
    assert nats.max() > nats["additive-history"] + 0.04


def test_without_pooling_a_listener_has_their_own_probit_regression(habits):
    trials = habits[0][habits[0].listener == 2]
    options = {"models": "linear", "history": True, "pooling": "none", **QUICK, "folds": 3}
    weights = forehear.fit("contraction", trials, **options).history.weight
    sign = 2.0 * trials.response - 1
    before = {"response": sign.shift(), "feedback": np.sign(trials.delta).shift(), "constant": 1}
    inputs = trials[["delta", "d1", "dinf"]].assign(**before).to_numpy()[1:]
    best = minimize(lambda w: -log_ndtr(sign.to_numpy()[1:] * (inputs @ w)).sum(), np.zeros(6))
    assert_allclose(weights, best.x[3:5], atol=0.02)
