"""Observers' probabilities, against drawing percepts and finding their medians on a dense grid."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from forehear import InputError, stimuli
from forehear.contraction import Observer, Prior

GRID = np.arange(5, 15, 0.002) + 0.001
TRIALS = stimuli.Contraction(distribution="bimodal", repeats=40).design(rng=0)
X1, X2 = np.log2(TRIALS.f1_hz.to_numpy()), np.log2(TRIALS.f2_hz.to_numpy())


def monte_carlo(density, x1, x2, noises, assumed=None, shift=0.0):
    rng, medians = np.random.default_rng(0), []
    for x, noise, sd in zip((x1 + shift, x2), noises, assumed or noises, strict=True):
        percepts = x + noise * np.linspace(-6, 6, 121)
        below = np.cumsum(density * np.exp(-(((GRID - percepts[:, None]) / sd) ** 2) / 2), axis=1)
        table = [np.interp(row[-1] / 2, row, GRID) for row in below]
        medians.append(np.interp(x + noise * rng.standard_normal(200_000), percepts, table))
    return np.mean(medians[0] > medians[1])


@pytest.mark.parametrize(
    "prior",
    [
        Prior.uniform((440, 2295)),
        Prior.uniform((440, 800), (1228, 2295)),
        Prior.gaussian(1000, 0.4),
        Prior(boxes=[(1, 8.5, 9.5)], bells=[(2, 10.5, 0.2), (1, 11, 0.1)]),
        Prior.of(np.random.default_rng(0).normal(10, 0.6, 500), "empirical"),
    ],
)
def test_fixed_priors(prior):
    density = sum(w * stats.uniform.pdf(GRID, low, high - low) for w, low, high in prior.boxes)
    density += sum(w * stats.norm.pdf(GRID, mean, sd) for w, mean, sd in prior.bells)
    p = Observer(prior=prior, noise=0.15).probability(TRIALS.f1_hz[:8], TRIALS.f2_hz[:8])
    assert_allclose(
        p, [monte_carlo(density, X1[t], X2[t], (0.15, 0.075)) for t in range(8)], atol=0.006
    )


def test_a_gaussian_prior_has_its_closed_form():
    hz, pulls = np.geomspace(400, 2500, 9), 0.16 / (0.16 + np.array([0.04, 0.01]))
    expected = np.log2(hz / 1000) * (pulls[0] - pulls[1]) / np.hypot(*pulls * [0.2, 0.1])
    assert_allclose(
        Observer(prior=Prior.gaussian(1000, 0.4), noise=0.2).bias(hz), expected, atol=1e-6
    )


@pytest.mark.parametrize(
    "observer",
    [
        Observer(noise=0.15, width=0.15, eta=2, persistence=0.05),
        Observer(noise=0.05, ratio=0.1, width=0.4, eta=30, persistence=0),
        Observer(width=0.2, recent_width=0.4, floor=0.5, kappa=3, gamma=2, offset=0.2, lapse=0.1),
    ],
)
def test_learned_priors(observer):
    o, p = observer, observer.probability(TRIALS.f1_hz, TRIALS.f2_hz)
    noises = o.noise * np.array([1, o.ratio])
    assumed = noises * o.kappa * (np.hypot(*noises) / 0.12) ** (o.gamma - 1)
    for t in (1, 4, 6, 7, 20, 39):
        lags, middles = t - np.arange(t), (X1 + X2) / 2
        weights = o.persistence + (1 - o.persistence) * np.exp(-lags / o.eta)
        widths = np.where(lags <= 5, o.recent_width or o.width, o.width)
        density = stats.norm.pdf(GRID[:, None], middles[:t], widths) @ weights / weights.sum()
        density += (o.floor + 1e-9) * stats.norm.pdf(GRID, middles[t], 3)
        sure = monte_carlo(
            density, X1[t], X2[t], noises, list(assumed), o.offset * np.hypot(*noises)
        )
        assert p[t] == pytest.approx(o.lapse / 2 + (1 - o.lapse) * sure, abs=0.005)


def test_learning_starts_afresh_with_each_run_and_attracts_toward_the_last_trial():
    whole = Observer().probability(TRIALS.f1_hz, TRIALS.f2_hz, runs=TRIALS.index // 20)
    assert_allclose(
        whole[20:], Observer().probability(TRIALS.f1_hz[20:], TRIALS.f2_hz[20:]), atol=1e-6
    )
    below, same, above = Observer().bias([700, 1000, 1000 / 0.7], before_hz=[1000])
    assert below > 0.1
    assert_allclose([same, above], [0, -below], atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Observer(width=0.01), "width must be a number from 0.08"),
        (lambda: Observer().probability([0], [440]), "a frequency from 1"),
        (lambda: Prior.uniform((2000, 500)), "positive weight and width"),
        (lambda: Observer.from_dict({"memory": 3}), "each setting of a model"),
        (lambda: Observer.from_dict({"prior": "uniform"}), "prior must be a Prior"),
        (lambda: Observer.from_dict({"prior": {"bell": [[1, 9, 1]]}}), "each part of a prior"),
        (lambda: Observer().probability([400, 500, 600], 440, runs=[1, 2]), "one for each trial"),
        (lambda: Prior.uniform(500, 2000), "a pair of frequencies"),
        (lambda: Prior.of([9, 10], "gauss"), "a kind of prior must be one of"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_overlapping_boxes_have_the_median_of_their_sum():
    boxes, percepts = [(1, 8.5, 10), (2, 9.5, 10.2), (1, 11, 11.5)], np.linspace(8, 12, 17)
    density = sum(w * stats.uniform.pdf(GRID, low, high - low) for w, low, high in boxes)
    below = np.cumsum(density * stats.norm.pdf(GRID, percepts[:, None], 0.2), axis=1)
    expected = [np.interp(row[-1] / 2, row, GRID + 0.001) for row in below]
    assert_allclose(Prior(boxes=boxes).medians(percepts, 0.2), expected, atol=2e-4)
