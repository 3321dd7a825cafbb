"""Psychometric functions, against psignifit and on files as labs' programs wrote them."""

import numpy as np
import pandas as pd
import psignifit
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtr
from scipy.stats import binom

import forehear
from forehear import InputError

LEVELS = pd.DataFrame({"x": np.linspace(0.5, 6, 8).repeat(40)})
TRUTH = {"threshold": 2.5, "width": 3.0, "lapse": 0.02}
EXPORTS = {
    "jspsych_pitch_s10.csv": "--where event=response --x pitch_shift --column response=key_press "
    "--yes 38 --no 40",
    "psychopy_coder_pitch_s11.csv": "--where event=trial --x shift shift_size --yes + --no -",
    "psychopy_builder_pitch.csv": "--x sound2 --minus sound1 --column response=key_resp_2.keys "
    "--yes m --no z",
}


def assert_agrees_with_psignifit(ours, trials, **options):
    counts = trials.groupby("x").response.agg(["sum", "size"]).reset_index().to_numpy()
    theirs = psignifit.psignifit(counts, **{"experiment_type": "equal asymptote", **options})
    for name in ("threshold", "width"):
        low, high = theirs.confidence_intervals[name]["0.95"]
        assert low < ours[name] < high
        assert ours[f"{name}_low"] < theirs.parameter_estimate[name] < ours[f"{name}_high"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"guess": 0.5}, {"experiment_type": "2AFC", "sigmoid": "logistic"}),
        ({"guess": "1/3"}, {"experiment_type": "3AFC", "sigmoid": "gumbel"}),
    ],
)
def test_simulated_listeners_agree_with_psignifit(ours, theirs):
    options = {**ours, "sigmoid": theirs.get("sigmoid", "normal")}
    trials = forehear.simulate("psychometric", LEVELS, seed=0, **options, **TRUTH)
    fits = forehear.fit("psychometric", trials, **options)
    assert_agrees_with_psignifit(fits.listeners.iloc[0], trials, **theirs)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", EXPORTS)
def test_real_exports_are_fitted_with_options_only(name, data, run):
    status, _, error = run(f"fit psychometric {EXPORTS[name]} -o fit", data / "experiments" / name)
    assert status == 0, error
    ours, trials = pd.read_csv("fit/listeners.csv").iloc[0], pd.read_csv("fit/predictions.csv")
    if name.startswith("jspsych"):  # two levels, so the function must pass through both rates
        rates = trials.groupby("x").response.mean()
        fitted = ndtr((rates.index - ours.threshold) * 3.2897 / ours.width)
        assert_allclose(fitted, rates, atol=0.03)
    else:
        assert_agrees_with_psignifit(ours, trials)


@pytest.mark.parametrize("falling", [False, True])
@pytest.mark.parametrize("sigmoid", ["normal", "logistic", "gumbel", "weibull", "log-normal"])
def test_threshold_and_width_mean_the_same_for_every_sigmoid(sigmoid, falling):
    x = pd.DataFrame({"x": np.linspace(0.01, 12, 3000)})
    options = {"sigmoid": sigmoid, "falling": falling, "threshold": 4, "width": 3, "lapse": 0}
    p = forehear.simulate("psychometric", x, **options).p
    low, middle, high = np.interp([0.05, 0.5, 0.95], 1 - p if falling else p, x.x)
    assert (middle, high - low) == pytest.approx((4, 3), abs=1e-3)


def test_conditions_are_fitted_apart():
    parts = [
        forehear.simulate("psychometric", LEVELS, seed=n, **TRUTH | {"threshold": threshold})
        for n, threshold in enumerate([2, 4])
    ]
    trials = pd.concat(part.assign(ear=ear) for part, ear in zip(parts, "LR", strict=True))
    listeners = forehear.fit("psychometric", trials, by="ear").listeners
    assert listeners.ear.tolist() == ["L", "R"]
    alone = forehear.fit("psychometric", parts[1]).listeners
    assert listeners.threshold[1] == pytest.approx(alone.threshold[0])
    assert_allclose(listeners.threshold, [2, 4], atol=0.3)


def test_a_steep_function_is_found_among_levels_that_span_far_more():
    x = pd.DataFrame({"x": np.geomspace(0.01, 100, 9).repeat(100)})
    trials = forehear.simulate("psychometric", x, guess=0.5, threshold=0.1, width=0.2, seed=0)
    row = forehear.fit("psychometric", trials, guess=0.5, fix={"lapse": 0.01}).listeners
    right = trials.groupby("x").response.sum()
    thresholds, widths = np.meshgrid(np.linspace(-1, 1, 1000), np.geomspace(0.011, 5, 200))
    z = (right.index.to_numpy() - thresholds[..., None]) * 3.2897 / widths[..., None]
    weights = binom.pmf(right, 100, 0.5 + 0.495 * ndtr(z)).prod(axis=-1)
    means = [np.average(x, weights=weights) for x in (thresholds, np.log(widths))]
    assert_allclose([row.threshold[0], row.width[0]], [means[0], np.exp(means[1])], rtol=0.05)
    parts = [
        forehear.simulate(
            "psychometric",
            pd.DataFrame({"x": hz * (1 + np.linspace(-0.006, 0.006, 7).repeat(30)), "hz": hz}),
            threshold=hz,
            width=0.006 * hz,
            seed=hz,
        )
        for hz in (500, 4000)
    ]
    together = forehear.fit("psychometric", pd.concat(parts), by="hz").listeners
    apart = pd.concat(forehear.fit("psychometric", part).listeners for part in parts)
    assert_allclose(together.width, apart.width, rtol=0.1)


def test_a_listener_who_never_lapses_is_not_at_a_bound():
    x = pd.DataFrame({"x": np.linspace(-3, 3, 7).repeat(50)})
    trials = forehear.simulate("psychometric", x, threshold=0, width=3, seed=0)
    row = forehear.fit("psychometric", trials.drop(columns="p")).listeners.iloc[0]
    assert (row.lapse_low, row.at_bound) == (0, "")


def test_intervals_widen_when_a_listener_wanders():
    rng, x = np.random.default_rng(0), np.tile(np.linspace(-2, 2, 6).repeat(40), 3)
    widths = {}
    for wander in (0, 0.7):
        p = ndtr(x + wander * rng.standard_normal((30, 18)).repeat(40, axis=1))
        trials = pd.DataFrame({"listener": np.arange(30).repeat(len(x)), "x": np.tile(x, 30)})
        trials["block"] = trials.index // 240
        trials["response"] = 1 * (rng.random(p.size) < p.ravel())
        fits = forehear.fit("psychometric", trials, folds=2, jobs=1).listeners
        assert np.mean((fits.threshold_low < 0) & (fits.threshold_high > 0)) > 0.85
        widths[wander] = np.median(fits.threshold_high - fits.threshold_low)
    assert widths[0.7] > 2 * widths[0]
    pooled = forehear.fit("psychometric", trials, population=True, folds=2, jobs=1).population
    assert pooled.sd_low[0] < 0.05  # the wandering is not taken for differences between people


def test_responses_that_ignore_the_stimulus_are_not_said_to_follow_it():
    rng = np.random.default_rng(0)
    trials = pd.concat(LEVELS.assign(listener=n) for n in range(20))
    fits = forehear.fit("psychometric", trials.assign(response=rng.integers(2, size=len(trials))))
    assert not fits.scores.beats_baseline.any()
    assert fits.listeners.beats_baseline.sum() <= 1


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda t: t.rename(columns={"x": "level"}), {}, "name the stimulus with --x"),
        (lambda t: t.assign(x=1), {}, "1 on every trial"),
        (lambda t: t.assign(response=1 - t.response), {}, "give --falling"),
        (lambda t: t.assign(x=t.x - 3), {"sigmoid": "weibull"}, "0 or more"),
        (lambda t: t, {"guess": 2}, "guess"),
    ],
)
def test_what_cannot_be_fitted_is_explained(change, options, cause):
    trials = forehear.simulate("psychometric", LEVELS, seed=0, **TRUTH)
    with pytest.raises(InputError, match=cause):
        forehear.fit("psychometric", change(trials), **options)
