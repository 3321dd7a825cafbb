"""Choosing trials by their information: against brute force, and on simulated listeners."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, ndtr
from scipy.stats import norm

import forehear
from forehear import Adaptive, Free, InputError, stimuli
from forehear.fitting.adaptive import beliefs
from forehear.fitting.adaptive.storing import load_rule, save_rule
from forehear.fitting.adaptive.tabulating import STRAYS

MELODIES = stimuli.Fractal(repeats=2, tones=12).design(rng=0)
HEARD = {"features": "pitch_st", "ioi": 0.2}
LEVELS = pd.DataFrame({"x": np.linspace(-3, 3, 25)})


def logistic(trials, values):
    return forehear.Bernoulli(expit(values["slope"] * (trials.x.to_numpy() - values["centre"])))


def rating(trials, values):
    return forehear.Ordinal(
        values["slope"] * (trials.x.to_numpy() - values["centre"]), cuts=[-1, 1]
    )


def slider(trials, values):
    mean = values["slope"] * (trials.x.to_numpy() - values["centre"])
    return forehear.Continuous(mean, 1, ends=(-6, 6))


def model_of(predict, cells=12):
    return forehear.model(
        predict, slope=Free(0.5, 4, scale="log", cells=cells), centre=Free(-2, 2, cells=cells)
    )


def answered(session, p, rng, trials=None):
    """Answer as a listener who gives response 1 to each row with the probability ``p``."""
    while len(session.history) != trials and (row := session.next()) is not None:
        session.update(row, rng.random() < p[row])
    return session


@pytest.fixture(scope="module")
def melodies():
    return stimuli.Fractal(repeats=90).design(rng=0)


@pytest.fixture(scope="module")
def change(melodies):
    return Adaptive("change", melodies, features="pitch_st", seed=0)


@pytest.mark.parametrize(
    ("predict", "responses"), [(logistic, [1, 0, 1]), (rating, [3, 1, 2]), (slider, [2.5, -6, 0])]
)
def test_the_information_is_that_of_brute_force(predict, responses):
    session = Adaptive(model := model_of(predict), LEVELS, seed=0)
    for row, response in zip([20, 3, 12], responses, strict=True):
        session.update(row, response)
    cells = [
        {"slope": slope, "centre": centre}
        for slope in model.parameters[0].values
        for centre in model.parameters[1].values
    ]
    rule, each = session.rule, [model.predict(LEVELS, values) for values in cells]
    if predict is slider:
        edges = np.where(rule.outcomes.edges < 6, rule.outcomes.edges, np.inf)
        p = np.diff([norm.cdf(edges, x.mean[:, None]) for x in each], prepend=0, append=1)
    else:
        p = np.array([x.p if predict is rating else np.transpose([1 - x.p, x.p]) for x in each])
    p = (1 - STRAYS) * p + STRAYS / p.shape[-1]
    posterior = np.prod([p[:, row, rule.outcome(row, y)] for row, y in session.history], axis=0)
    posterior /= posterior.sum()
    expected = np.zeros(len(LEVELS))  # the fall in the posterior's entropy, outcome by outcome
    for row, outcome in np.ndindex(p.shape[1:]):
        after = (joint := posterior * p[:, row, outcome]) / joint.sum()
        expected[row] += joint.sum() * (after @ np.log(after) - posterior @ np.log(posterior))
    _, nats = beliefs.predictions(rule.tables[0], np.arange(len(cells)), posterior)
    assert_allclose(nats, expected, atol=2e-4)
    assert expected[session.next()] > expected.max() - 1e-3


def test_the_estimates_are_those_of_fit_and_close_to_the_truth():
    session = Adaptive("psychometric", LEVELS, n_trials=80, seed=0)
    answered(session, ndtr((LEVELS.x - 0.8) / 0.5), np.random.default_rng(0))
    assert session.finished
    assert len(dict(session.history)) < 25  # so levels were repeated
    assert session.estimate()["threshold"] == pytest.approx(0.8, abs=0.25)
    session = answered(
        Adaptive(model_of(logistic), LEVELS, seed=0), expit(LEVELS.x), np.random.default_rng(0), 60
    )
    session.update(session.next(), None)
    fitted = forehear.fit(model_of(logistic), session.trials(), jobs=1).listeners.iloc[0]
    assert (fitted.trials, fitted.missed) == (61, 1)
    for row in session.summary().itertuples():
        ends = fitted[[row.parameter + end for end in ("", "_low", "_high")]]
        assert_allclose([row.estimate, row.low, row.high], ends.astype(float))


def test_chosen_melodies_narrow_each_parameter_more_than_random_ones(change, melodies):
    """The posteriors' SDs are compared, since a few listeners' errors are too noisy.

    The benchmark compares errors, over many listeners and with three times the random trials.
    """
    rng, sds = np.random.default_rng(0), []
    for memory, noise in [(10, 0.5), (15, 2.5), (20, 2), (30, 1), (45, 1.5), (25, 0.2)]:
        p = forehear.simulate("change", melodies, features="pitch_st", memory=memory, noise=noise).p
        chosen, shuffled = answered(change.restarted(memory), p, rng, 50), change.restarted(0)
        assert len(dict(chosen.history)) == 50
        for row in rng.permutation(len(p))[:50]:
            shuffled.update(row, rng.random() < p[row])
        tables = (x.summary().set_index("parameter") for x in (chosen, shuffled))
        sds.append([table.sd[["memory", "noise", "threshold"]] for table in tables])
    adaptive, random = np.log(sds).mean(axis=0)
    assert (adaptive < random).all()


def test_a_stored_rule_makes_the_same_choices_in_threads(change, tmp_path):
    sessions = [
        answered(change.restarted(seed), np.full(900, 0.5), np.random.default_rng(seed), 12)
        for seed in range(4)
    ]
    save_rule(change.rule, tmp_path / "rule.npz")
    rule = load_rule(tmp_path / "rule.npz")
    asked = [(s.history[:n], s.seed) for s in sessions for n in range(12)]
    with ThreadPoolExecutor(8) as threads:
        rows = list(threads.map(lambda pair: rule.next(*pair), asked))
    assert rows == [row for session in sessions for row, _ in session.history]
    assert rule.estimates(sessions[0].history) == change.rule.estimates(sessions[0].history)
    (tmp_path / "rule.npz").write_bytes((tmp_path / "rule.npz").read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        load_rule(tmp_path / "rule.npz")


def test_right_answers_are_balanced_and_hard_to_guess():
    pool = LEVELS.assign(right=np.where(LEVELS.x > 2, "Up", "down"))  # rare, and uninformative
    session, rng = Adaptive(model_of(logistic, 4), pool, balance="right"), np.random.default_rng(0)
    sessions = (answered(session.restarted(seed), expit(pool.x), rng, 100) for seed in range(10))
    ups = np.array([each.trials().right == "Up" for each in sessions])
    assert np.abs(ups.mean(axis=1) - 0.5).max() < 0.08
    assert 0.45 < np.mean(ups[:, 1:] != ups[:, :-1]) < 0.58
    is_behind = (2 * ups - 1).cumsum(axis=1)[:, :-1] < 0
    assert np.mean(ups[:, 1:] == is_behind) < 0.6


def test_a_long_session_does_not_collapse_on_a_few_cells():
    session = Adaptive(model_of(logistic, 200), LEVELS, cells=200, seed=0)
    answered(session, expit(3 * (LEVELS.x - 0.3)), np.random.default_rng(0), 500)
    exact = session.summary()
    tabled = pd.DataFrame(session.rule.estimates(session.history))
    assert (tabled.sd > exact.sd).all()
    errors = np.log(exact.estimate[0] / 3), exact.estimate[1] - 0.3
    assert (np.abs(errors) < 3 * exact.sd).all()
    assert np.abs(session.trials().x.tail(100) - 0.3).max() < 1.5


def test_a_session_ends_at_its_precision_but_not_against_a_bound():
    session = Adaptive(model_of(logistic, 40), LEVELS, precision={"centre": 0.15}, n_trials=150)
    rng = np.random.default_rng(0)
    inside = answered(session.restarted(0), expit(3 * LEVELS.x), rng)
    assert 10 < len(inside.history) < 100
    assert inside.summary().sd[1] == pytest.approx(0.15, abs=0.02)
    outside = answered(session.restarted(0), expit(3 * (LEVELS.x - 2.8)), rng)
    assert len(outside.history) == 150
    assert outside.summary().at_bound[1]


def test_early_lapses_are_overcome():
    session = Adaptive("psychometric", LEVELS, seed=0)
    for _ in range(3):
        session.update(row := session.next(), LEVELS.x[row] < 1)
    answered(session, 0.05 + 0.9 * ndtr((LEVELS.x - 1) / 0.3), np.random.default_rng(0), 80)
    assert session.estimate()["threshold"] == pytest.approx(1, abs=0.25)


def test_models_are_told_apart_where_they_differ():
    def falling_again(trials, values):
        return forehear.Bernoulli(logistic(trials, values).p * np.where(trials.x == 3, 0.5, 1))

    models, rng = [model_of(logistic), model_of(falling_again)], np.random.default_rng(0)
    session = Adaptive(models, LEVELS, certainty=0.99, seed=0)
    assert session.probabilities() == {"logistic": 0.5, "falling_again": 0.5}
    for model in models:
        each = answered(
            session.restarted(0), model.predict(LEVELS, {"slope": 2, "centre": 0}).p, rng
        )
        assert len(each.history) < 30
        assert each.probabilities()[model.name] > 0.98
        assert each.trials().x.mode()[0] == 3


@pytest.mark.parametrize(
    ("task", "design", "options", "repeats"),
    [
        ("shepard", stimuli.Shepard(context_tones=[0, 1], repeats=5), {}, False),
        ("change", stimuli.Fractal(repeats=2, tones=12), {**HEARD, "listener": "ppm"}, False),
        ("precision", stimuli.Precision(), {"sd": 1}, False),
        ("octave", stimuli.Octave(kappas=[0.2, 0.6], repeats=2), {}, True),
        ("two-notes", stimuli.TwoNotes(ears="diotic", harmonics=[3]), {"floor": 0.01}, True),
    ],
)
def test_other_tasks_run(task, design, options, repeats):
    pool = design.design(rng=0)
    session = Adaptive(task, pool, n_trials=8, cells=500, seed=0, **options)
    responses = forehear.simulate(task, pool, seed=0, **options).response
    while (row := session.next()) is not None:
        session.update(row, responses[row])
    assert session.rule.candidates.reuse == repeats
    assert session.trials().response.tolist() == responses[session.trials().pool_row].tolist()
    summary = session.summary()
    assert summary.estimate.between(summary.low, summary.high).all()


def test_fit_finds_no_effect_in_the_chosen_trials_of_people_who_guess():
    pool = LEVELS.assign(condition=range(25))  # so some conditions have a single trial
    session, rng = Adaptive(model_of(logistic), pool, n_trials=40), np.random.default_rng(0)
    for p, is_real in [(np.full(25, 0.5), False), (expit(3 * pool.x), True)]:
        people = (answered(session.restarted(n), p, rng).trials() for n in range(10))
        trials = pd.concat(each.assign(listener=n) for n, each in enumerate(people))
        fits = forehear.fit(model_of(logistic), trials, folds=5, jobs=1)
        assert fits.scores.beats_baseline.any() == is_real


def test_rows_keep_their_numbers_when_some_are_left_out(tmp_path):
    pool = LEVELS.assign(ear=["left", "right"] * 12 + ["left"])
    pool.to_csv(tmp_path / "pool.csv", index=False)
    for source in (pool.set_axis(pool.index[::-1]), tmp_path / "pool.csv"):
        session = Adaptive("psychometric", source, where="ear=right", reuse=False, seed=0)
        answered(session, ndtr(LEVELS.x), np.random.default_rng(0))
        assert sorted(session.trials().pool_row) == list(range(1, 25, 2))
        assert set(session.trials().ear) == {"right"}
        with pytest.raises(InputError, match="was left out"):
            session.update(0, 1)


def previous_stimulus(trials, values):
    return logistic(trials.assign(x=trials.x - trials.x.shift(fill_value=0)), values)


def previous_response(trials, values):
    return logistic(trials.assign(x=trials.x + trials.response.shift(fill_value=0)), values)


def any_response(trials, values):
    return (previous_response if "response" in trials else logistic)(trials, values)


def timed(trials, values):
    return forehear.ReactionTime(values["slope"] * np.exp(trials.x.to_numpy()), spread=0.3)


FIVE = forehear.model(logistic, **dict.fromkeys(["slope", "centre", "a", "b", "c"], Free(0, 1)))
TONES = pd.DataFrame({"f1_hz": [400, 500, 600], "f2_hz": [410, 480, 610]})


@pytest.mark.parametrize(
    ("task", "pool", "options", "cause"),
    [
        (model_of(previous_stimulus), LEVELS, {}, "depend on the trials before"),
        (model_of(previous_response), LEVELS, {}, "depend on the trials before"),
        (model_of(any_response), LEVELS, {}, "depend on the trials before"),
        (
            "change",
            MELODIES,
            {**HEARD, "listener": "memory:learn=1"},
            "depend on the trials before",
        ),
        ("change", MELODIES, {**HEARD, "speeded": True}, "not fitted on a grid"),
        ("shepard", stimuli.ShepardHysteresis(repeats=1).design(rng=0), {}, "the trials before"),
        ("contraction", TONES, {}, "not fitted on a grid"),
        (FIVE, LEVELS, {}, "5 free parameters it has no grid"),
        (model_of(timed), LEVELS, {}, "this model's are ReactionTime"),
        ([model_of(logistic), model_of(rating)], LEVELS, {}, "same kind of response"),
        (model_of(logistic), LEVELS, {"fix": {"slope": 1, "centre": 0}}, "nothing to learn"),
        (model_of(logistic), LEVELS, {"reuse": False, "n_trials": 26}, "25 rows for 26 trials"),
        (model_of(logistic), LEVELS, {"precision": {"center": 1}}, "Did you mean centre"),
        (model_of(logistic), LEVELS, {"precision": 0.1}, "by a parameter's name"),
        (model_of(logistic), LEVELS, {"certainty": 0.9}, "there is only one"),
        (
            model_of(logistic),
            pd.DataFrame({"x": range(37)}),
            {"balance": "x"},
            "at most 36 right answers",
        ),
        (
            model_of(logistic),
            LEVELS.assign(signal=LEVELS.x > 2),
            {"reuse": False, "n_trials": 20},
            "cannot be balanced",
        ),
    ],
)
def test_what_cannot_choose_trials_is_explained(task, pool, options, cause):
    with pytest.raises(InputError, match=cause):
        Adaptive(task, pool, **options)


def test_a_bad_update_is_refused_and_changes_nothing():
    session = Adaptive(model_of(logistic), LEVELS)
    for row, response, cause in [
        (25, 1, "from 0 to 24"),
        (0, "left", "one of 0, 1"),
        (0, [1], "one value"),
    ]:
        with pytest.raises(InputError, match=cause):
            session.update(row, response)
    assert session.history == []
    assert session.next() == replace(session.rule).next([], session.seed)


def test_recover_shows_the_gain(run, tmp_path):
    pd.DataFrame({"x": range(40), "condition": range(40)}).to_csv("pool.csv", index=False)
    status, out, _ = run(
        "recover psychometric pool.csv --adaptive --staircase x --n-trials 30 --listeners 12 "
        "--truth width=4 --grid lapse=2 --folds 2 --jobs 1 -o out"
    )
    assert not status
    assert "30 adaptive  30 staircase  30 random  90 random" in out
    errors = forehear.load("out").gain.set_index(["parameter", "trials", "design"]).rmse
    assert errors["threshold", 30, "adaptive"] < errors["threshold", 30, "random"]
    assert (tmp_path / "out/gain.png").exists()
    assert "is for --adaptive" in run("recover psychometric pool.csv --n-trials 30")[2]
