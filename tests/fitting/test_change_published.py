"""d' by condition and the comparison by hinge loss, against counts and the plain filter."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from scipy.stats import norm, ttest_1samp, ttest_rel

import forehear
from forehear import DREX, stimuli

QUICK = {"features": "pitch_st", "folds": 2, "grid": {"memory": 4, "noise": 2}, "jobs": 1}
MELODIES = stimuli.Fractal(betas=[2, 2.5], repeats=8, tones=40).design(rng=0)


@pytest.fixture(scope="module")
def trials():
    people = pd.concat(MELODIES.assign(listener=name, age=name < "c") for name in "abcd")
    return forehear.simulate("change", people, features="pitch_st", lapse=0.1, seed=0)


@pytest.fixture(scope="module")
def by_rates(trials):
    return forehear.fit("change", trials, models="all", method="rates", **QUICK)


def controls_of(fits):
    return dict(zip(fits.conditions.condition, fits.conditions.controls, strict=True))


def test_each_change_is_scored_against_the_control_that_opens_as_it_does(trials, by_rates):
    pairs = {"decr-2": "control-0", "decr-2.5": "control-0", "incr-2": "control-2"}
    assert controls_of(by_rates) == pairs | {"incr-2.5": "control-2.5"}
    for column, source, name in [("response", trials, ""), ("p", by_rates.predictions, "model_")]:
        z = source.pivot_table(column, "listener", "condition").clip(1 / 16, 15 / 16).map(norm.ppf)
        d_primes = by_rates.sensitivity.pivot_table(f"{name}d_prime", "listener", "condition")
        for change, control in pairs.items():
            assert_allclose(d_primes[change], z[change] - z[control], atol=1e-9)
    observed = by_rates.sensitivity.pivot_table("d_prime", "listener", "condition")
    means = by_rates.conditions.set_index("condition")
    assert_allclose(means.d_prime, by_rates.sensitivity.groupby("condition").d_prime.mean())
    assert_allclose(means.low, ttest_1samp(observed, 0).confidence_interval().low)


def test_a_condition_with_one_trial_has_no_d_prime(trials):
    lone = trials[trials.listener == "a"]
    lone = lone[(lone.condition != "incr-2") | ~lone.duplicated("condition")]
    assert set(controls_of(forehear.fit("change", lone, **QUICK))) == {
        "decr-2",
        "decr-2.5",
        "incr-2.5",
    }


def test_other_columns_may_match_the_controls_and_groups_are_kept_apart(trials, by_rates, caplog):
    bare = trials.drop(columns="opening")
    matched = forehear.fit("change", bare, match="beta_before", by="age", **QUICK)
    assert controls_of(matched) == controls_of(by_rates)
    assert matched.conditions.listeners.tolist() == [2] * 8
    one = trials[trials.listener == "a"]
    pooled = forehear.fit("change", one.drop(columns="opening"), **QUICK)
    assert set(pooled.sensitivity.control_trials) == {24}
    some = forehear.fit("change", one[one.condition != "control-0"], **QUICK)
    assert list(controls_of(some)) == ["incr-2", "incr-2.5"]
    assert "no control matches decr-2, decr-2.5" in caplog.text


def test_a_condition_that_has_controls_of_its_kind_is_scored_against_those(trials):
    one = trials[trials.listener == "a"].drop(columns="opening")
    fits = forehear.fit("change", one.assign(condition=np.where(one.trial % 2, "x", "y")), **QUICK)
    assert controls_of(fits) == {"x": "x", "y": "y"}


def test_guessing_gives_intervals_about_0():
    people = pd.concat(MELODIES.assign(listener=n) for n in range(12))
    guesses = people.assign(response=np.random.default_rng(0).integers(2, size=len(people)))
    conditions = forehear.fit("change", guesses, **QUICK).conditions
    assert conditions.eval("low < 0 < high").sum() >= 3


def test_models_that_were_fitted_by_rates_are_compared_by_hinge_loss(trials, by_rates):
    row, theirs = by_rates.fits.iloc[1], trials[trials.listener == "a"]
    listener = DREX(order=int(row.model[1]), memory=round(row.memory), noise=row.noise)
    final = [each.change_probability[-1] for each in listener.listen_all(theirs.pitch_st)]
    margins = logit(np.clip(final, 1e-9, 1 - 1e-9)) - logit(row.threshold)
    losses = by_rates.hinge.pivot_table("hinge_loss", "listener", "model")
    expected = np.maximum(0, 1 - (2 * theirs.response - 1) * margins).mean()
    assert losses[row.model]["a"] == pytest.approx(expected, rel=1e-4)
    scores = by_rates.scores.set_index("model")
    assert scores.hinge_loss["D2"] == pytest.approx(losses.D2.mean())
    assert scores.hinge_loss["D2"] < scores.hinge_loss["D1"]
    assert scores.hinge_p["D1"] == pytest.approx(ttest_rel(losses.D1, losses.D2).pvalue)


def test_the_tables_are_written_drawn_and_reopened(by_rates, tmp_path):
    forehear.save(by_rates, tmp_path / "fit")
    assert {"conditions.png", "hinge.png"} <= {
        file.name for file in Path(tmp_path, "fit").iterdir()
    }
    loaded = forehear.load(tmp_path / "fit")
    for name in ("sensitivity", "conditions", "hinge"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(by_rates, name))
