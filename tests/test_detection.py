import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from forehear import InputError, detection


def test_a_score_counts_trials_and_leaves_out_missed_responses():
    score = detection.score([1] * 5 + [0] * 5, [1, 1, 1, 0, np.nan, 1, 0, 0, 0, 0])
    assert score == detection.Score(3, 1, 1, 4, missing=1)
    z_hit, z_false = stats.norm.ppf([0.75, 0.2])
    measures = score.hit_rate, score.false_alarm_rate, score.d_prime, score.criterion
    assert_allclose(measures, [0.75, 0.2, z_hit - z_false, -(z_hit + z_false) / 2])


def test_perfect_rates_give_a_finite_d_prime_and_an_interval_with_width():
    score = detection.Score(20, 0, 0, 20)
    assert (score.hit_rate, score.d_prime) == (1, pytest.approx(2 * stats.norm.ppf(0.975)))
    assert score.interval(rng=0).low < score.d_prime
    assert_allclose(detection.d_prime([1, 0.5], 0), np.array([2, 1]) * stats.norm.ppf(0.99))


def test_the_roc_agrees_with_counting_and_with_mann_and_whitney():
    rng = np.random.default_rng(0)
    signal = rng.random(200) < 0.4
    evidence = np.round(rng.normal(signal), 1)  # with ties
    roc = detection.roc(signal, evidence)
    yes = evidence[:, None] >= roc.thresholds
    assert_allclose(
        [roc.hit_rate, roc.false_alarm_rate], [yes[signal].mean(0), yes[~signal].mean(0)]
    )
    wins = stats.mannwhitneyu(evidence[signal], evidence[~signal]).statistic
    assert roc.area == pytest.approx(wins / signal.sum() / (~signal).sum())


def test_intervals_cover_the_true_d_prime():
    rng, signal = np.random.default_rng(0), np.repeat([1, 0], 75)
    scores = [detection.score(signal, rng.normal(1.5 * signal) > 0.6) for _ in range(400)]
    low, high = np.transpose([score.interval(draws=1000, rng=rng) for score in scores])
    assert 0.92 < np.mean((low < 1.5) & (high > 1.5)) < 0.98


def test_the_bootstrap_agrees_with_the_standard_error_and_keeps_rows_whole():
    x = np.random.default_rng(0).normal(size=400)
    expected = stats.norm.interval(0.95, x.mean(), x.std() / 20)
    assert_allclose(detection.bootstrap(x, draws=5000, rng=1), expected, atol=0.005)
    pairs = np.c_[x, x + 3]
    assert_allclose(detection.bootstrap(pairs, lambda rows: np.diff(rows).mean(), rng=1), 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: detection.score([1, 0], [1, 2]), "response must be 1 or 0; got 1, 2"),
        (lambda: detection.score([1, 0], ["y", "n"]), "response must be numbers"),
        (lambda: detection.score([1, 0], [1]), "a value per trial"),
        (lambda: detection.roc([1, 1, 0], [1, 2, np.nan]), "both signal trials and others"),
        (lambda: detection.d_prime(75, 20), "from 0 to 1; got 75"),
        (lambda: detection.bootstrap([1.0]), "at least two values"),
        (lambda: detection.bootstrap([[1, 2], [3, 5]], lambda x: x.mean(axis=0)), "one number"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()
