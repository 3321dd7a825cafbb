"""The general fitter on models whose answers are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import betaln, expit, logsumexp

import forehear
from forehear import Bernoulli, Free
from forehear.fitting.compare import scores
from forehear.fitting.estimate import estimate
from forehear.fitting.fits import Method
from forehear.fitting.folds import with_folds


def coin_with(cells, response=Bernoulli):
    def coin(trials, values):
        return response(values["p"] + trials.x.to_numpy())

    return forehear.model(coin, p=Free(0, 1, cells=cells))


def fitted(model, trials, **method):
    trials = with_folds(trials.assign(listener="a", scored=trials.response.notna()), 10)
    return estimate([model], trials, Method(**method))[model.name, "a"]


def test_a_coin_has_its_beta_posterior():
    trials = pd.DataFrame({"x": 0.0, "response": [1.0] * 30 + [0.0] * 30 + [np.nan] * 5})
    coin = coin_with(50)
    found = fitted(coin, trials)
    assert found.values["p"] == pytest.approx(0.5)
    assert_allclose(found.intervals["p"], stats.beta(31, 31).interval(0.95), atol=0.003)
    assert found.log_evidence == pytest.approx(betaln(31, 31), abs=1e-6)
    assert not found.at_bound
    never = fitted(coin, trials.assign(response=0.0))
    assert (never.at_bound, never.intervals["p"][0]) == (["p"], 0)


@pytest.mark.parametrize("ones", [5100, 5450, 6020, 7330])
def test_a_posterior_narrower_than_a_cell_is_still_found(ones):
    trials = pd.DataFrame({"x": 0.0, "response": 1.0 * (np.arange(10_000) < ones)})
    coin = coin_with(10)
    found, exact = fitted(coin, trials), stats.beta(ones + 1, 10_001 - ones)
    assert found.values["p"] == pytest.approx(exact.mean(), abs=exact.std() / 10)
    assert_allclose(found.intervals["p"], exact.interval(0.95), atol=exact.std() / 2)
    assert found.log_evidence == pytest.approx(betaln(ones + 1, 10_001 - ones), abs=0.02)


class Stubborn(Bernoulli):
    """Tosses a coin once for every four trials, and repeats the answer."""

    def sample_many(self, count, rng):
        return Bernoulli(self.p[::4]).sample_many(count, rng).repeat(4, axis=1)


def test_repeating_an_answer_does_not_narrow_the_interval():
    trials = pd.DataFrame({"x": 0.0, "response": 1.0 * (np.arange(240) < 120)})
    coin = replace(coin_with(50, Stubborn), is_independent=False)
    exact = stats.beta(31, 31).interval(0.95)  # for the 60 tosses
    assert_allclose(fitted(coin, trials).intervals["p"], exact, atol=0.012)


@pytest.fixture(scope="module")
def psychometric():
    rng = np.random.default_rng(0)
    x = rng.normal(size=120)
    trials = pd.DataFrame({"x": x, "response": 1.0 * (rng.random(120) < expit(2 * (x - 0.3)))})

    def curve(trials, values):
        p = expit(values["slope"] * (trials.x.to_numpy() - values["centre"]))
        return Bernoulli(p, lapse=values["lapse"])

    model = forehear.model(
        curve,
        centre=Free(-2, 2, cells=40),
        slope=Free(0.2, 20, cells=30, scale="log"),
        lapse=Free(0, 0.4, cells=8, scale="sqrt"),
    )
    cells = np.meshgrid(*(each.values for each in model.parameters), indexing="ij")
    centre, slope, lapse = (each.reshape(-1, 1) for each in cells)
    p = lapse / 2 + (1 - lapse) * expit(slope * (x - centre))
    prior = np.einsum("a,b,c->abc", *(each.prior for each in model.parameters))
    return model, trials, p, np.log(np.where(trials.response == 1, p, 1 - p)), prior


def test_held_out_predictions_equal_those_of_refitting_each_fold(psychometric):
    model, trials, p, nats, prior = psychometric
    expected, folds = np.empty(120), np.arange(120) % 10
    for fold in range(10):
        weights = prior.ravel() * np.exp(nats[:, folds != fold].sum(axis=1))
        expected[folds == fold] = weights @ p[:, folds == fold] / weights.sum()
    fit = fitted(model, trials)
    assert_allclose(fit.summary["p"], expected, atol=0.003)
    assert_allclose(np.exp(fit.nats), np.where(trials.response, expected, 1 - expected), atol=0.003)


def test_means_peaks_and_maps_equal_plain_sums(psychometric):
    model, trials, _, nats, prior = psychometric
    total = nats.sum(axis=1).reshape(model.shape)
    posterior = prior * np.exp(total) / np.sum(prior * np.exp(total))
    centre, slope, lapse = model.parameters
    found = fitted(model, trials, map=("lapse", "centre"))
    assert found.values["centre"] == pytest.approx(posterior.sum(axis=(1, 2)) @ centre.values)
    assert np.log(found.values["slope"]) == pytest.approx(
        posterior.sum(axis=(0, 2)) @ np.log(slope.values)
    )
    assert found.values["lapse"] == pytest.approx(posterior.sum(axis=(0, 1)) @ lapse.values)
    assert_allclose(found.map, logsumexp(total, axis=1, b=slope.prior[:, None]).T)
    peak = np.unravel_index(total.argmax(), total.shape)
    assert fitted(model, trials, name="likelihood").values["slope"] == slope.values[peak[1]]


def test_the_standard_error_is_that_of_paired_listeners():
    rng = np.random.default_rng(0)
    truth = rng.random(600)
    trials = pd.DataFrame(
        {"listener": np.arange(600) // 50, "response": 1.0 * (rng.random(600) < truth)}
    )
    p = {"flat": np.full(600, 0.5), "true": truth}
    nats = pd.DataFrame({name: Bernoulli(each).log_prob(trials) for name, each in p.items()})
    table = scores(trials.assign(scored=True), nats, p).set_index("model")
    gaps = (
        (np.log(0.5) - np.log(np.where(trials.response, truth, 1 - truth))).reshape(12, 50).mean(1)
    )
    assert list(table.index) == ["true", "flat"]
    assert_allclose(
        table.loc["flat"], [np.log(0.5), 0.5, gaps.mean(), stats.sem(gaps), (gaps > 0).sum()]
    )
