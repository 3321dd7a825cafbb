"""Fisher scoring and the Laplace approximation, against answers that are known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import ndtr

import forehear
from forehear import Bernoulli, Free

RNG = np.random.default_rng(0)
WIDE = Free(-20, 20)


def test_probit_regression_equals_statsmodels_with_a_slope_shared_and_one_for_each_listener():
    trials = pd.DataFrame({"listener": np.repeat(list("abc"), 1000), "x": RNG.normal(size=3000)})
    offsets = trials.listener.map({"a": -0.5, "b": 0.0, "c": 0.8})
    trials["response"] = 1.0 * (RNG.random(3000) < ndtr(1.2 * trials.x + offsets))

    def probit(trials, values):
        return Bernoulli(ndtr(values["slope"] * trials.x.to_numpy() + values["offset"]))

    model = forehear.model(probit, slope=Free(-20, 20, by=None), offset=WIDE)
    fits = forehear.fit(model, trials, folds=2)
    design = pd.get_dummies(trials.listener, dtype=float).assign(x=trials.x)
    family = sm.families.Binomial(sm.families.links.Probit())
    peer, ours = sm.GLM(trials.response, design, family).fit(), fits.listeners
    assert_allclose([*ours.offset, ours.slope[0]], peer.params, atol=0.005)
    assert_allclose([*ours.offset_high, ours.slope_high[0]], peer.conf_int()[1], atol=0.005)
    is_held = fits.predictions.fold == 1
    others = sm.GLM(trials.response[~is_held], design[~is_held], family).fit()
    assert_allclose(fits.predictions.p[is_held], others.predict(design[is_held]), atol=0.003)


class Normal(forehear.Response):
    def __init__(self, mean, sd):
        self.mean, self.sd = mean, sd

    def log_prob(self, observed):
        return stats.norm.logpdf(observed.response.to_numpy(), self.mean, self.sd)

    def sample(self, rng):
        return pd.DataFrame({"response": rng.normal(self.mean, self.sd)})


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
def test_a_normal_mean_and_sd_have_their_closed_forms_in_any_unit(unit):
    y = unit * np.random.default_rng(1).normal(3, 0.5, 2000)
    free = {"mean": Free(0, 10 * unit), "sd": Free(0.01 * unit, 10 * unit, scale="log")}
    model = forehear.model(lambda trials, values: Normal(**values), **free)
    fit = forehear.fit(model, pd.DataFrame({"response": y}), method="laplace", folds=2).listeners
    error = y.std() / np.sqrt(len(y))
    assert fit["mean"].item() == pytest.approx(y.mean(), abs=error / 4)
    assert fit.sd.item() == pytest.approx(y.std(), rel=0.004)
    assert (fit.mean_high - fit.mean_low).item() == pytest.approx(2 * 1.96 * error, rel=0.03)


def test_the_evidence_is_that_of_a_normal_prior():
    y = np.random.default_rng(2).normal(0.7, 1, 500)
    model = forehear.model(lambda trials, values: Normal(values["mean"], 1), mean=Free(-2, 2))
    fit = forehear.fit(model, pd.DataFrame({"response": y}), method="laplace", folds=2).listeners
    exact = stats.multivariate_normal(cov=np.eye(500) + 3**2).logpdf(y)
    assert fit.log_evidence.item() == pytest.approx(exact, abs=0.1)
