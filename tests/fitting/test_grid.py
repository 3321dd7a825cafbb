"""The general fitter on models whose answers are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import betaln, expit, logsumexp

from forehear.fitting import Grid, Method, Model, Parameter, estimate, log_likelihoods, scores


@dataclass(frozen=True, kw_only=True)
class Formula(Model):
    formula: object

    def grid(self, stimuli):
        return FormulaGrid(self, stimuli)

    def listener(self, values):
        raise NotImplementedError


class FormulaGrid(Grid):
    def __init__(self, model, stimuli):
        super().__init__(model)
        self.x = stimuli.x.to_numpy()

    def probability(self, cells, rows):
        places = np.array(np.unravel_index(cells, self.model.shape))[..., None]
        values = [p.values[place] for p, place in zip(self.model.parameters, places, strict=True)]
        return self.model.formula(self.x[rows], *values)


def fitted(model, trials, **method):
    return estimate(model.grid(trials), np.arange(len(trials)), trials, Method(**method))


def test_a_coin_has_its_beta_posterior():
    trials = pd.DataFrame({"x": 0.0, "response": [1.0] * 30 + [0.0] * 30 + [np.nan] * 5})
    coin = Formula(name="coin", parameters=(Parameter("p", 0, 1, 50),), formula=lambda x, p: p + x)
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
    coin = Formula(name="coin", parameters=(Parameter("p", 0, 1, 10),), formula=lambda x, p: p + x)
    found, exact = fitted(coin, trials), stats.beta(ones + 1, 10_001 - ones)
    assert found.values["p"] == pytest.approx(exact.mean(), abs=exact.std() / 10)
    assert_allclose(found.intervals["p"], exact.interval(0.95), atol=exact.std() / 2)
    assert found.log_evidence == pytest.approx(betaln(ones + 1, 10_001 - ones), abs=0.02)


@dataclass(frozen=True)
class Stubborn:
    """Tosses a coin once for each cluster, and repeats the answer."""

    p: float

    def sample(self, trials, count, rng):
        return (rng.random((count, trials.cluster.nunique())) < self.p)[:, trials.cluster]


def test_repeating_an_answer_does_not_narrow_the_interval(monkeypatch):
    monkeypatch.setattr(Formula, "listener", lambda self, values: Stubborn(**values))
    cluster = np.arange(60).repeat(4)
    trials = pd.DataFrame({"x": 0.0, "cluster": cluster, "response": 1.0 * (cluster < 30)})
    coin = Formula(name="coin", parameters=(Parameter("p", 0, 1, 50),), formula=lambda x, p: p + x)
    exact = stats.beta(31, 31).interval(0.95)  # for the 60 tosses
    assert_allclose(fitted(coin, trials).intervals["p"], exact, atol=0.012)


@pytest.fixture(scope="module")
def psychometric():
    rng = np.random.default_rng(0)
    x = rng.normal(size=120)
    trials = pd.DataFrame({"x": x, "response": 1.0 * (rng.random(120) < expit(2 * (x - 0.3)))})
    parameters = (
        Parameter("centre", -2, 2, 40),
        Parameter("slope", 0.2, 20, 30, "log"),
        Parameter("lapse", 0, 0.4, 8, "sqrt"),
    )

    def formula(x, centre, slope, lapse):
        return lapse / 2 + (1 - lapse) * expit(slope * (x - centre))

    model = Formula(name="curve", parameters=parameters, formula=formula)
    p = model.grid(trials).probability(np.arange(40 * 30 * 8), np.arange(120))
    prior = np.einsum("a,b,c->abc", *(each.prior for each in parameters))
    return model, trials, p, log_likelihoods(p, trials.response == 1), prior


def test_held_out_predictions_equal_those_of_refitting_each_fold(psychometric):
    model, trials, p, nats, prior = psychometric
    expected, folds = np.empty(120), np.arange(120) % 10
    for fold in range(10):
        weights = prior.ravel() * np.exp(nats[:, folds != fold].sum(axis=1))
        expected[folds == fold] = weights @ p[:, folds == fold] / weights.sum()
    assert_allclose(fitted(model, trials).held_out, expected, atol=0.003)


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
    table = scores(trials, {"flat": np.full(600, 0.5), "true": truth}).set_index("model")
    gaps = (
        (np.log(0.5) - np.log(np.where(trials.response, truth, 1 - truth))).reshape(12, 50).mean(1)
    )
    assert list(table.index) == ["true", "flat"]
    assert_allclose(
        table.loc["flat"], [np.log(0.5), 0.5, gaps.mean(), stats.sem(gaps), (gaps > 0).sum()]
    )
