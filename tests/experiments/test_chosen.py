"""Adaptive and staircase experiments, as the server runs them and as they are exported."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiments.participants import Caller, by_level, rightly, rows
from scipy.special import expit

import forehear
from forehear import InputError
from forehear.experiments.description import Description
from forehear.experiments.questions import Answer
from forehear.experiments.selector import Selector
from forehear.experiments.store import Store
from forehear.workflows.trials import Trials

SAMPLES = Path(__file__).parent / "format-2"
SIDES = {"level_db": np.repeat(range(0, 24, 2), 2), "right_answer": ["left", "right"] * 12}
ADAPTIVE = {"adaptive": True, "x": "level_db", "guess": 0.5, "cells": 2000}
KEY = "1" * 32  # which seeds a run's choices
WHERE = "--trials mine.csv -o study --headphone-trials 0 --jobs 1"


def store_of(folder):
    description = Description.read(folder)
    selector = Selector.read(folder, description.phase("test").chosen)
    return Store(folder / "responses.sqlite", description, selector), selector


def joined(store, key="a"):
    return store.join(key, key, consent="", answers={}, link={})


@pytest.mark.parametrize(
    ("task", "settings", "options", "parameter"),
    [
        ("change", {"repeats": 3}, {"features": "pitch_st"}, "memory"),
        ("contraction", {}, None, "threshold"),
        ("shepard", {"repeats": 2, "grid": {"sigma_sens": 3}}, {}, "sigma_sens"),
        ("octave", {"models": "coupled", "brightnesses": ["dark"]}, {}, "bias"),
        ("two-notes", {}, {}, "probability"),
        ("precision", {"repeats": 3}, {}, "sd"),
    ],
)
def test_each_task_with_a_model_runs_and_fit_reads_it(
    make, served, run, task, settings, options, parameter
):
    folder = make(task, adaptive=True, n_trials=4, cells=200, **settings)
    caller = Caller(served(folder), folder, "simulated").finish()
    assert run("responses study -o trials.csv")[0] == 0
    trials = pd.read_csv("trials.csv")
    assert list(trials.design_trial) == [number for number, _ in caller.acknowledged]
    assert list(trials.trial) == [1, 2, 3, 4]
    assert set(trials.chosen_by) == {"adaptive"}
    assert np.isfinite(pd.read_csv("trials_scores.csv")[parameter]).all()
    assert len(Trials.open(task, "trials.csv", options or {}, "fit").frame) == 4


def test_a_staircase_is_the_one_worked_out_by_hand(custom, served, run):
    custom(SIDES, "unused")
    command = f"experiment custom {WHERE} --staircase level_db --steps 8 2 --reversals 4"
    assert "at most 500 trial(s), chosen from 24" in run(command)[2]
    folder = Path("study")
    assert "It has at most {trials}" in (folder / "texts.toml").read_text("utf-8")
    caller, progress = Caller(served(folder), folder), []
    while "ending" not in caller.state:
        caller.answer(by_level(lambda level_db: level_db > 9))
        progress.append(caller.state["progress"])
    assert (np.diff([0, *progress]) > 0.01).all()
    assert progress[-1] == 1

    assert "--column response=correct" in run("responses study -o trials.csv")[2]
    trials, (scores,) = pd.read_csv("trials.csv"), pd.read_csv("trials_scores.csv").itertuples()
    assert list(trials.level_db) == [22, 22, 14, 14, 6, 14, 14, 12, 12, 10, 10, 8, 10, 10]
    assert list(trials.trial[trials.reversal == 1]) == [5, 7, 12, 14]
    assert (scores.threshold, scores.reversals, scores.reached_goal) == (9, 4, 1)
    options = "--x level_db --guess 0.5 --column response=correct --folds 2 --jobs 1"
    said = run(f"fit psychometric trials.csv {options}")[1]
    assert "No model beats the baseline. That is common" in said
    assert "threshold_low" in said


def test_a_session_stops_at_its_precision_and_has_the_estimates_of_one_in_python(custom, served):
    folder = custom(SIDES, **ADAPTIVE | {"cells": None}, precision={"threshold": 1.5})
    rng = np.random.default_rng(0)
    listener = by_level(lambda level_db: rng.random() < 0.5 + 0.5 * expit(2 * (level_db - 11)))
    Caller(served(folder), folder, key=KEY).finish(listener)
    found = forehear.responses(folder)
    (scores,) = found.scores.itertuples()
    assert scores.reached_goal == 1
    assert scores.threshold_sd <= 1.5

    options = {"x": "level_db", "guess": 0.5, "precision": {"threshold": 1.5}}
    session = forehear.Adaptive("psychometric", folder / "design.csv", **options)
    for trial in found.trials.itertuples():
        assert not session.finished
        session.update(trial.design_trial - 1, trial.correct)
    assert session.finished
    assert scores.threshold == pytest.approx(session.estimate()["threshold"], abs=0.3)


def test_right_answers_are_balanced_and_the_page_is_told_only_the_next_sound(custom, served):
    """Left alone, the rule would take only the answer left, as the others are all too easy."""
    table = {"level_db": [*range(10), 60, 60], "right_answer": ["left"] * 10 + ["right"] * 2}
    folder = custom(table, **ADAPTIVE, n_trials=60, block_trials=25)
    caller = Caller(served(folder), folder, key=KEY)
    assert caller.client.get("api/experiment").json()["phases"]["test"]["trials"] == 60
    assert caller.client.get("rule.npz").status_code == 404
    while "ending" not in caller.state:
        told = {"step", "progress", "phase", "block", "place", "accuracy", "sounds", "cue"}
        assert ({*caller.state}, len(caller.state["sounds"]), caller.state["cue"]) == (told, 1, {})
        assert caller.answer(by_level(lambda level_db: level_db > 4)) is None
    trials = forehear.responses(folder).trials
    assert 21 <= (trials.right_answer == "left").sum() <= 39
    assert list(trials.block.value_counts(sort=False)) == [25, 25, 10]


def test_a_new_server_gives_the_same_next_trial_after_screening_and_training(custom, served):
    folder = custom(SIDES, **ADAPTIVE, n_trials=5, training_trials=2, headphone_trials=1)
    caller = Caller(served(folder), folder)
    for _ in range(5):
        caller.answer()
    caller.client.base_url = served(folder)
    assert caller.client.get("api/run").json() == caller.state
    caller.finish()
    runs = forehear.responses(folder).runs
    assert runs.filter(like="_trials").iloc[0].tolist() == [1, 2, 5]
    assert "chosen_by" not in forehear.responses(folder, phase="training").trials


def test_an_answer_sent_twice_at_once_is_stored_once_and_neither_choice_holds_up_the_other(
    custom, monkeypatch
):
    folder = custom(SIDES, **ADAPTIVE)
    store, _ = store_of(folder)
    joined(store)
    both_choosing, differing = threading.Barrier(2, timeout=30), iter([[3], [4]])

    def upcoming(*_):
        both_choosing.wait()
        return next(differing)

    monkeypatch.setattr(Selector, "upcoming", upcoming)
    answer = Answer(chosen=["left"], times_s=[1])
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: store.record("a", 0, answer)[1], range(2))
    assert first == second == store.find("a")
    assert (first.steps, len(first.orders["test"])) == (1, 2)


def test_a_model_of_ones_own_follows_a_slider(custom, served):
    def loudness(trials, values):
        return forehear.Continuous(values["slope"] * trials.level_db.to_numpy(), 2)

    model = forehear.model(loudness, slope=forehear.Free(0, 5))
    options = {"answer": "slider", "adaptive": True, "model": model, "n_trials": 6}
    folder = custom({"level_db": range(0, 20, 2)}, **options)
    rate = lambda _, trial: {"position": 3 * trial["level_db"], "times_s": [1]}  # noqa: E731
    Caller(served(folder), folder, key=KEY).finish(rate)
    assert forehear.responses(folder).scores.slope.item() == pytest.approx(3, abs=0.2)
    assert Description.read(folder).procedure["adaptive"]["model"] == "loudness"


def test_a_named_tasks_model_listens_to_the_files(make, run):
    melodies = forehear.stimuli.Fractal(repeats=1, betas=[2.5], tones=[8], rate_hz=8000)
    forehear.stimuli.write(melodies, "melodies", seed=1, jobs=1)
    model = "--adaptive --model change --feature centroid_hz --fix noise=0 --range memory=3:9"
    where = WHERE.replace("mine.csv", "melodies/trials.csv")
    assert run(f"experiment custom {where} {model} --cells 100 --n-trials 2")[0] == 0
    rule = store_of(Path("study"))[1].rule
    assert rule.parameter_names == ["memory", "softness", "lapse", "threshold"]
    assert list(rule.candidates.answers) == list(
        pd.read_csv("study/design.csv").change.factorize()[0]
    )


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({}, {"n_trials": 5}, "n_trials is for chosen trials"),
        ({}, {"adaptive": True}, "name the stimulus with --x"),
        ({}, {"adaptive": {"x": "level_db"}}, "adaptive is True or False"),
        ({}, ADAPTIVE | {"staircase": "level_db"}, "give only one"),
        ({}, ADAPTIVE | {"guess": None}, "give --guess to follow right answers"),
        ({"x": [-2, 2, -1, 1]}, {"adaptive": True}, "name the other button with --yes"),
        ({}, ADAPTIVE | {"precision": {"threshold": 99}}, "no trial would be run"),
        ({}, ADAPTIVE | {"precision": {"slope": 1}}, "a parameter for precision"),
        ({}, ADAPTIVE | {"reuse": False, "n_trials": 5}, "4 rows for 5 trials"),
        ({"order": range(4)}, ADAPTIVE, "a fixed order"),
        ({"block": [1, 1, 2, 2]}, ADAPTIVE, "fixed blocks; give --column order= block="),
        ({"reversal": range(4)}, ADAPTIVE, "writes a column reversal"),
        ({"right_answer": [""] * 4}, ADAPTIVE | {"follow": "correct"}, "no right answers"),
        ({"right_answer": [""] * 4}, ADAPTIVE | {"answer": "rating"}, "by the response 2"),
        ({"target": range(4)}, {"adaptive": True, "model": "precision"}, "needs a slider"),
        ({"x": [-2, 2, -1, 1]}, {"staircase": "x"}, "right answer follows from the level"),
        ({}, {"staircase": "level"}, "no column level;"),
        ({}, {"staircase": "level_db", "guess": 0.5}, "each setting must be"),
    ],
)
def test_what_could_not_run_well_is_refused_before_anything_is_written(
    custom, tmp_path, columns, settings, message
):
    table = {"level_db": [1, 1, 2, 2], "right_answer": ["left", "right"] * 2}
    with pytest.raises(InputError, match=message):
        custom(table | columns, **settings)
    assert not (tmp_path / "study" / "public").exists()


def test_a_task_without_a_grid_is_refused(make):
    with pytest.raises(InputError, match="n-back has no model to choose trials"):
        make("n-back", adaptive=True)
    with pytest.raises(InputError, match="not fitted on a grid"):
        make("change", adaptive=True, speeded=True)


def test_the_rule_belongs_to_its_experiment(custom, served, tmp_path, caplog):
    folder = custom(SIDES, **ADAPTIVE, n_trials=3)
    Caller(served(folder), folder).finish()
    before = forehear.responses(folder).trials
    with pytest.raises(InputError, match="holds 1 run"):
        custom(SIDES, **ADAPTIVE, n_trials=3, fix={"lapse": 0}, force=True)

    (folder / "rule.npz").unlink()
    with pytest.raises(InputError, match=r"rule\.npz is missing"):
        served(folder)
    alone = forehear.responses(folder)
    pd.testing.assert_frame_equal(alone.trials, before)
    assert alone.scores.empty
    assert "there are no estimates" in caplog.text
    custom(SIDES, **ADAPTIVE, n_trials=3)
    assert len(forehear.responses(folder).scores) == 1

    (folder / "responses.sqlite").unlink()
    assert not (custom(SIDES, force=True) / "rule.npz").exists()


def test_d_prime_of_chosen_trials_is_not_correlated(make, served, run):
    for task, name, settings in [
        ("n-back", "memory", {}),
        ("change", "study", {"adaptive": True, "cells": 100}),
    ]:
        folder = make(task, name, **settings)
        Caller(served(folder), folder, "simulated").finish()
    assert run("responses study -o trials.csv")[0] == 0
    for source in ("study", "trials.csv"):
        assert "cannot be compared" in run(f"responses memory --change {source}")[2]


@pytest.mark.parametrize("name", ["adaptive", "staircase"])
def test_format_2_can_be_read_and_resumed(tmp_path, monkeypatch, name):
    """Each sample has two simulated participants, of whom the second stopped in the test."""
    monkeypatch.chdir(shutil.copytree(SAMPLES / name, tmp_path / "study"))
    forehear.responses(".", "now.csv", all_runs=True)
    for table in ("", "_scores"):
        then = pd.read_csv(f"trials{table}.csv")
        pd.testing.assert_frame_equal(pd.read_csv(f"now{table}.csv")[then.columns], then)
    store, _ = store_of(Path())
    assert store.identity == Description.read(Path()).identity

    run = store.find(key := "2" * 32)
    ((orders,),) = rows(Path(), "SELECT orders FROM runs WHERE run = 2")
    assert run.rest_of_block()[0]["trial"] == json.loads(orders)["test"][3]
    while run.status == "unfinished":
        answer = Answer(**rightly(run.phase.question, run.rest_of_block()[0]))
        _, run = store.record(key, run.steps, answer)
    assert list(forehear.responses(".").scores.trials) == [8, 8]
