"""Sparse additive regression, against exact regression, quadrature and simulation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logsumexp, ndtr
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from forehear import InputError
from forehear.gp import AdditiveClassifier, AdditiveRegressor, Linear, Offsets, Slopes, Smooth
from forehear.gp import kernels as k

RNG = np.random.default_rng(0)
X = RNG.uniform(-3, 3, (40, 2))
Y = np.sin(2 * X[:, 0]) + 0.3 * X[:, 1] ** 2 + RNG.normal(0, 0.3, 40)
NEW = RNG.uniform(-3.5, 3.5, (25, 2))
KERNELS = [
    k.Constant(2) * k.ExponentiatedQuadratic(0.7),
    k.Laplacian(1.5) + k.Linear(0.5),
    k.Periodic(1, 3.1) * k.Laplacian(4),
    k.Cosine(3) + k.Constant(0.5) + k.Noise(0.1),
    k.Harmonic(6, [0.2, 1, 0.1]) * k.ExponentiatedQuadratic(3),
]


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_inducing_points_at_the_data_give_exact_regression(kernel):
    ours = AdditiveRegressor(
        [Smooth(0, kernel, inducing="data")], noise=0.09, constant=False, learn=False
    ).fit(X, Y)
    exact = GaussianProcessRegressor(kernel, alpha=0.09, optimizer=None).fit(X[:, :1], Y)
    assert_allclose(ours.latent(NEW), exact.predict(NEW[:, :1], return_std=True), atol=2e-4)
    assert ours.bound_ == pytest.approx(exact.log_marginal_likelihood_value_, abs=1e-4)


def test_a_sum_of_terms_is_exact_too_and_fewer_points_bound_it():
    a, b = KERNELS[0], k.ExponentiatedQuadratic(2)
    covariance = a(X[:, :1]) + b(X[:, 1:]) + 0.09 * np.eye(40)
    bounds = []
    for inducing in (6, 20, "data"):
        terms = [Smooth(0, a, inducing=inducing), Smooth(1, b, inducing=inducing)]
        ours = AdditiveRegressor(terms, noise=0.09, constant=False, learn=False).fit(X, Y)
        bounds.append(ours.bound_)
    second = b(NEW[:, 1:], X[:, 1:]) @ np.linalg.solve(covariance, Y)
    assert_allclose(ours.curve("1", NEW[:, 1], centred=False)["mean"], second, atol=1e-5)
    assert_allclose(bounds[1:], stats.multivariate_normal(cov=covariance).logpdf(Y), atol=0.05)
    assert bounds[0] < bounds[2] - 10


@pytest.mark.parametrize("kernel", [KERNELS[0], k.Constant() * k.Cosine(3.3)], ids=str)
def test_learning_reaches_the_exact_optimum(kernel):
    y = Y - 0.3 * X[:, 1] ** 2
    ours = AdditiveRegressor([Smooth(0, kernel, inducing="data")], constant=False).fit(X, y)
    exact = GaussianProcessRegressor(kernel + k.Noise(0.1)).fit(X[:, :1], y)
    assert ours.bound_ == pytest.approx(exact.log_marginal_likelihood_value_, abs=0.03)
    assert_allclose(
        [*ours.kernels_["0"].theta, np.log(ours.noise_)], exact.kernel_.theta, atol=0.15
    )


@pytest.mark.parametrize(
    ("model", "chance"),
    [
        (AdditiveClassifier(), lambda y, f: stats.bernoulli.logpmf(y, ndtr(f))),
        (
            AdditiveClassifier(link="logit", lapse=0.1),
            lambda y, f: stats.bernoulli.logpmf(y, 0.05 + 0.9 * expit(f)),
        ),
        (
            AdditiveClassifier(lapse=0.1),
            lambda y, f: stats.bernoulli.logpmf(y, 0.05 + 0.9 * ndtr(f)),
        ),
        (AdditiveRegressor(likelihood="poisson"), lambda y, f: stats.poisson.logpmf(y, np.exp(f))),
    ],
)
def test_other_likelihoods_agree_with_quadrature(model, chance):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(300, 1))
    y, slopes = (rng.random(300) < ndtr(0.6 * x[:, 0])).astype(int), np.linspace(-1, 3, 4001)
    model.set_params(terms=[Linear(0)], constant=False).fit(x, y)
    prior = stats.norm(0, np.sqrt(model.kernels_["linear 0"].noise_level))
    nats = chance(y[:, None], x * slopes).sum(axis=0) + prior.logpdf(slopes)
    weights, found = np.exp(nats - logsumexp(nats)), model.curve("linear 0").iloc[0]
    assert found["mean"] == pytest.approx(weights @ slopes, abs=0.01)
    assert found.sd == pytest.approx(np.sqrt(np.cov(slopes, aweights=weights)), rel=0.03)
    assert -0.01 < logsumexp(nats) + np.log(0.001) - model.bound_ < 0.05


def test_bands_cover_simulated_curves_and_the_factorised_ones_do_not():
    rng, at, covered = (
        np.random.default_rng(0),
        np.linspace(-2, 2, 30),
        {"joint": [], "factorised": []},
    )
    grid = np.linspace(-3, 3, 200)
    root = np.linalg.cholesky(0.3 * k.ExponentiatedQuadratic(1)(grid[:, None]) + 1e-9 * np.eye(200))
    for _ in range(60):
        x = (rng.uniform(-2, 2, (2000, 1)) + rng.uniform(-0.6, 0.6, (2000, 2))).T
        curves = (root @ rng.normal(size=(200, 2))).T
        values = [np.interp(own, grid, curve) for own, curve in zip(x, curves, strict=True)]
        y, truth = (
            rng.random(2000) < ndtr(sum(values)),
            np.interp(at, grid, curves[0]) - values[0].mean(),
        )
        for posterior, found in covered.items():
            band = AdditiveClassifier(posterior=posterior).fit(x.T, y).curve("0", at)
            found.append(np.mean((band.low < truth) & (truth < band.high)))
    assert 0.9 < np.mean(covered["joint"]) < 0.98
    assert np.mean(covered["factorised"]) < 0.8


@pytest.fixture(scope="module")
def grouped():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.uniform(-1, 1, (6000, 3)), columns=["a", "b", "c"]).assign(
        who=rng.choice(list("pqrstuvw"), 6000)
    )
    effects = pd.DataFrame(rng.normal(size=(8, 2)), list("pqrstuvw"), ["offset", "slope"])
    own = effects.loc[data.who].to_numpy()
    y = (
        1000
        + own[:, 0]
        + own[:, 1] * data.c
        + np.sin(3 * data.a * data.b)
        + data.c * np.cos(3 * data.a)
    )
    return data, y + rng.normal(0, 0.1, 6000), effects


def test_groups_interactions_and_products_are_recovered(grouped):
    data, y, effects = grouped
    terms = [Offsets("who"), Slopes("c", "who"), Smooth(("a", "b")), Smooth("a", times="c")]
    model = AdditiveRegressor(terms).fit(data, y)
    assert model.noise_ == pytest.approx(0.01, rel=0.1)
    for name, truth in (("offset by who", effects.offset), ("c by who", effects.slope)):
        assert np.ptp(model.curve(name).set_index("who")["mean"] - truth) < 0.05
    assert_allclose(
        model.curve("a,b", [[0.5, 0.5], [-0.5, 0.8]])["mean"], np.sin([0.75, -1.2]), atol=0.04
    )
    assert (
        model.latent(data.head().assign(who="new"))[1].min()
        > 10 * model.latent(data.head())[1].max()
    )
    additive = AdditiveRegressor([*terms[:2], Smooth("a"), Smooth("b"), terms[3]])
    assert (
        cross_val_score(additive, data, y, cv=2).max()
        < 0.9
        < cross_val_score(model, data, y, cv=2).min()
    )


def test_a_missing_input_takes_its_term_out():
    model = AdditiveRegressor().fit(np.where(np.arange(40)[:, None] == [3, 9], np.nan, X), Y)
    assert model.predict([[np.nan, 1]]) == pytest.approx(
        model.latent([[0, 1]], ["1", "constant"])[0]
    )


@pytest.mark.parametrize("model", [AdditiveRegressor(), AdditiveClassifier()], ids=str)
def test_scikit_learns_conventions(model):
    check_estimator(model, on_skip=None)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AdditiveRegressor([Smooth("z")]), "no column z; the columns are a, b, c, who"),
        (AdditiveRegressor(), "who must hold numbers"),
        (AdditiveRegressor([Smooth("a"), Smooth("a")]), "no two alike"),
        (AdditiveRegressor([Smooth("a", inducing="data")]), "4,000 knots"),
        (AdditiveRegressor([Smooth(["a", "b"], inducing=4000)]), "4,000 knots"),
        (AdditiveRegressor([Smooth("a", inducing=0)]), "inducing must be"),
        (AdditiveRegressor(["a"]), "terms is a list of Smooth"),
        (AdditiveRegressor([Smooth("a")], likelihood="probit"), "from 0 to 1"),
    ],
)
def test_refusals(grouped, model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*grouped[:2])


@pytest.mark.parametrize(
    ("options", "message"), [({"level": 1}, "level must be"), ({"at": [np.nan]}, "finite inputs")]
)
def test_a_curve_that_would_not_be_finite_is_refused(options, message):
    x = pd.DataFrame({"a": np.linspace(0, 1, 30)})
    model = AdditiveRegressor(noise=0.01).fit(x, np.sin(5 * x.a))
    with pytest.raises(InputError, match=message):
        model.curve("a", **options)


def test_a_weak_effect_is_not_reported_as_a_sure_nothing():
    covered = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame({"x": rng.uniform(-1, 1, 600)})
        y = 0.08 * data.x + rng.normal(size=600) > 0
        curve = AdditiveClassifier([Smooth("x")]).fit(data, y).curve("x", at=[-1, 1])
        covered += list((curve.low < 0.08 * curve.x) & (0.08 * curve.x < curve.high))
    assert np.mean(covered) > 0.85
