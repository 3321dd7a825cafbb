"""Each kind of response is a distribution, its samples follow it, and a fit recovers it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import forehear
from forehear import Categorical, Continuous, Free, InputError, Ordinal, ReactionTime, TimedChoice

MANY = 40_000
TIMES = (np.arange(8000) + 0.5) / 1000


def density(response, /, **columns):
    return np.exp(response.log_prob(pd.DataFrame(columns)))


def test_categories_are_drawn_as_often_as_they_are_said_to_be():
    choice = Categorical(np.tile([6, 3, 1], (MANY, 1)), ["low", "same", "high"], lapse=0.3)
    shares = choice.sample(np.random.default_rng(0)).response.value_counts(normalize=True)
    assert_allclose(shares[choice.labels], [0.52, 0.31, 0.17], atol=0.01)
    given = np.resize(["LOW", "Same", "high"], MANY)
    assert_allclose(density(choice, response=given)[:3], [0.52, 0.31, 0.17])


def test_a_rating_is_a_normal_variable_that_is_cut():
    latent = np.random.default_rng(0).normal(2.2, 0.8, MANY)
    shares = np.bincount(np.digitize(latent, [1.5, 2, 3.5])) / MANY
    rating = Ordinal([2.2], 0.8, cuts=[1.5, 2, 3.5])
    assert_allclose(density(rating, response=[1.0, 2.0, 3.0, 4.0]), shares, atol=0.01)
    assert rating.summary()["mean_response"] == pytest.approx(shares @ [1, 2, 3, 4], abs=0.02)


def test_a_report_on_a_slider_piles_up_at_its_ends():
    report = Continuous(np.full(len(TIMES), 6.5), 1.5, ends=(0, 8), lapse=0.2)
    inside = density(report, response=TIMES) / 1000
    ends = density(report, response=np.resize([0, 8], len(TIMES)))[:2]
    assert inside.sum() + ends.sum() == pytest.approx(1, abs=1e-5)
    drawn = Continuous(np.full(MANY, 6.5), 1.5, ends=(0, 8), lapse=0.2).sample(rng())
    assert np.mean(drawn.response == 8) == pytest.approx(ends[1], abs=0.01)
    assert np.mean(drawn.response < 4) == pytest.approx(inside[:4000].sum(), abs=0.01)
    assert report.summary()["mean_response"][0] == pytest.approx(drawn.response.mean(), abs=0.04)


def rng():
    return np.random.default_rng(0)


def test_a_reaction_time_is_a_shifted_log_normal():
    time = ReactionTime([0.4], 0.3, delay_s=0.15)
    assert_allclose(density(time, rt_s=TIMES), stats.lognorm.pdf(TIMES, 0.3, 0.15, 0.4), atol=1e-12)


def test_a_race_gives_each_answer_and_time_as_often_as_it_says():
    settings = {"spread": 0.5, "delay_s": 0.2, "lapse": 0.1, "longest_s": 3}
    race = TimedChoice([[0.4, 0.6, 1.0]], **settings)
    drawn = TimedChoice(np.tile([0.4, 0.6, 1.0], (MANY, 1)), **settings).sample(rng())
    for answer in range(3):
        below = density(race, response=answer, rt_s=TIMES).cumsum() / 1000
        seen = [np.mean((drawn.response == answer) & (drawn.rt_s < t)) for t in (0.5, 1, 8)]
        assert_allclose(below[[499, 999, -1]], seen, atol=0.008)
        assert race.summary()[f"p_{answer}"] == pytest.approx(below[-1], abs=1e-3)
        assert density(race, response=[answer], rt_s=np.nan) == pytest.approx(below[-1], abs=1e-3)


def choosing(trials, values):
    drive = np.exp(values["gain"] * trials.x.to_numpy())
    weights = np.stack(np.broadcast_arrays(drive, values["noise"], 1 / drive), axis=-1)
    return Categorical(weights, ["up", "same", "down"], lapse=0.02)


def rating(trials, values):
    mean = values["gain"] * trials.x.to_numpy()
    return Ordinal(mean, values["noise"], cuts=[-1.5, -0.5, 0.5, 1.5], lapse=0.02)


def reporting(trials, values):
    mean = values["gain"] * trials.x.to_numpy()
    return Continuous(mean, values["noise"], ends=(-4, 4), lapse=0.02)


def timing(trials, values):
    median_s = 0.4 * np.exp(values["gain"] * trials.x.to_numpy() / 4)
    return ReactionTime(median_s, values["noise"] / 3, delay_s=0.1, lapse=0.02)


def racing(trials, values):
    drive = values["gain"] * trials.x.to_numpy() / 4
    median_s = 0.5 * np.exp(np.stack([drive, -drive], axis=-1))
    return TimedChoice(median_s, values["noise"] / 3, ["down", "up"], lapse=0.02)


DESIGN = pd.DataFrame({"x": np.linspace(-2, 2, 300)})
FREE = {"gain": Free(0.2, 2.5), "noise": Free(0.3, 3, scale="log")}


@pytest.mark.parametrize("predict", [choosing, rating, reporting, timing, racing])
def test_each_kind_is_recovered_and_plotted(predict, tmp_path):
    model, options = forehear.model(predict, **FREE), {"folds": 2, "jobs": 1}
    options["grid"] = {"gain": 20, "noise": 20}
    table = forehear.recover(model, DESIGN, listeners=40, **options).parameters
    assert (table.correlation > 0.85).all()
    assert table.coverage.mean() > 0.85
    trials = forehear.simulate(model, DESIGN, seed=0, gain=1.2, noise=1)
    assert forehear.fit(model, trials, tmp_path, **options).scores.beats_baseline.any()
    assert (tmp_path / "predictions.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Categorical([[1, 2]], "abc"), "2 answers"),
        (lambda: Categorical([[0, 0]]), "not all 0"),
        (lambda: Ordinal([0], cuts=[1, 0]), "must rise"),
        (lambda: Continuous([0], 1, lapse=0.1), "need its ends"),
        (lambda: ReactionTime([0.0], 1), "median_s must be above 0"),
        (lambda: density(Categorical([[1, 2]], "ab"), response=["c"]), "c is none of"),
    ],
)
def test_an_impossible_distribution_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
