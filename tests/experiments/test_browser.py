"""Headless Chromium, with a simulated participant at the keyboard or the touch screen."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from experiments.participants import edit, rightly, wrongly
from numpy.testing import assert_allclose
from playwright.sync_api import expect

import forehear
from forehear.experiments.description import Description

TRAINING = {"training_trials": 1, "pass_streak": 1, "most_training": 2}
# Choices are seeded by the key that the page draws.
SAME_KEY = "crypto.getRandomValues = (bytes) => bytes.fill(1)"


@pytest.mark.parametrize(
    ("task", "settings", "touch"),
    [
        ("change", {"speeded": True, "ioi_s": 0.03}, False),
        ("contraction", {}, True),
        ("shepard", {}, False),
        ("octave", {}, False),
        ("two-notes", {}, True),
        ("n-back", {}, False),
        ("precision", {"feature": "location"}, False),
    ],
)
def test_each_task_stores_what_was_answered_to_what_was_heard(
    make, served, visit, task, settings, touch
):
    folder = make(task, **TRAINING, **settings)
    visitor, url = visit(folder, touch=touch), served(folder)
    if task in ("change", "n-back"):
        visitor.time_presses(rightly)
    visitor.arrive(f"{url}?participant=P1")
    visitor.finish()

    trials = forehear.responses(folder).trials
    assert visitor.screens[-1] == "Thank you"
    assert visitor.errors == []
    assert all(request.startswith(url) for request in visitor.requests)
    assert set(trials.listener) == {"P1"}
    assert set(trials.device.dropna()) == {"touch" if touch else "key"}
    played = [visitor.names[digest] for digest in visitor.page.evaluate("heard")]
    stimuli = [path.partition("public/")[2] for path in trials.stimulus.unique()]
    assert [name for name in played if name in stimuli] == stimuli
    if task in ("shepard", "octave"):
        assert list(trials.response) == list(trials.design_trial % 2)
    elif task == "precision":
        assert trials.error.abs().max() <= 0.375  # half a step of the slider
    else:
        assert trials.correct.all()
    if task == "change":  # the presses were stamped 10 ms after the change, on the audio clock
        assert_allclose(trials.rt_s, trials.change_s + 0.01, atol=1e-4)


def test_the_whole_procedure_from_consent_to_the_recruiting_site(make, served, visit):
    folder = make("change", headphone_trials=1, block_trials=2, **TRAINING)
    edit(folder, "# A study of hearing", "# Ours <b>alone</b>\n\n![](http://127.0.0.1:9/logo.png)")
    edit(folder, 'id_parameter = "participant"', 'id_parameter = "PID"')
    edit(folder, 'completion_url = ""', 'completion_url = "http://127.0.0.1:9/?id={participant}"')
    visitor, url = visit(folder, hurried=False), served(folder)
    page = visitor.page
    page.route("http://127.0.0.1:9/**", lambda route: route.fulfill(body="done"))

    page.goto(url)
    expect(page.locator("h1")).to_have_text("Ours <b>alone</b>")
    expect(page.get_by_text("needs JavaScript")).to_have_count(0)
    visitor.press("I do not agree")
    expect(page.get_by_text("Nothing has been stored")).to_be_visible()
    assert "Content Security Policy" in visitor.errors[0]  # so the logo was never asked for
    with closing(sqlite3.connect(folder / "responses.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM runs").fetchone() == (0,)

    visitor.arrive(f"{url}?PID=<i>%26P1", age="=1+1")
    visitor.give(*visitor.next_trial())
    visitor.give(*visitor.next_trial(), wrongly)
    visitor.give(*visitor.next_trial())
    assert len(heard := page.evaluate("heard.slice(-3)")) == 3
    assert heard[0] == heard[1] != heard[2]  # the mistake was played again
    for _ in range(2):
        visitor.give(*visitor.next_trial())
    expect(page.get_by_text("100% of your answers were correct")).to_be_visible()
    assert page.get_attribute("#jspsych-progressbar-inner", "style") == "width: 60%;"
    visitor.finish()
    assert visitor.screens == [
        *("Headphone check", "Did the melody change?", "Practice is over"),
        *("Take a break", "Thank you"),
    ]
    page.get_by_role("link", name="Finish").click()
    page.wait_for_url("http://127.0.0.1:9/?id=%3Ci%3E%26P1")

    found = forehear.responses(folder)
    (run,) = found.runs.itertuples()
    assert (run.listener, run.answer_age) == ("<i>&P1", "=1+1")
    assert (run.headphones_trials, run.training_trials, run.test_trials) == (1, 2, 4)
    assert list(found.trials.pause_s.isna()) == [True, False, True, False]


def test_reloads_and_lost_connections_lose_and_double_nothing(make, served, visit):
    folder = make("contraction", repeats=6)
    visitor, url = visit(folder), f"{served(folder)}?participant=P1"
    page, storing = visitor.page, "**/api/run/trials/*"

    def come_back():
        page.reload()
        page.unroute(storing)
        visitor.come_back()

    visitor.arrive(url)
    unanswered = visitor.next_trial()
    come_back()
    assert visitor.next_trial() == unanswered
    # The answer arrives, but the reply is lost.
    page.route(storing, lambda route: (route.fetch(), route.abort()), times=1)
    visitor.give(*unanswered)

    due = visitor.next_trial()
    visitor.context.set_offline(True)
    visitor.give(*due)
    expect(page.get_by_text("No connection")).to_be_visible()
    visitor.context.set_offline(False)

    # The answer does not arrive, and the page is closed.
    due = visitor.next_trial()
    page.route(storing, lambda route: route.abort())
    with page.expect_request(storing):
        visitor.give(*due)
    come_back()

    # A second window gets ahead of the first.
    stale, visitor.page = visitor.next_trial(), visitor.context.new_page()
    visitor.page.goto(url)
    visitor.press("Continue")
    visitor.set_volume()
    visitor.finish()
    page.keyboard.press("2" if stale[1]["first_higher"] else "1")
    expect(page.get_by_text("gone on in another window")).to_be_visible()

    trials = forehear.responses(folder).trials
    assert list(trials.design_trial) == visitor.answered
    assert sorted(visitor.answered) == [1, 2, 3, 4, 5, 6]
    assert trials.correct.all()
    assert trials.hearings[0] == 2


def test_a_tap_counts_once_and_wakes_a_sleeping_phones_sound(make, served, visit):
    folder = make("n-back", backs=[1], tones=4, ioi_s=0.35)
    visitor = visit(folder, touch=True)
    visitor.arrive(served(folder))
    visitor.next_trial()
    asleep = "playing.context.currentTime > playing.onset + 0.15 && playing.context.suspend()"
    visitor.page.wait_for_function(f"() => {asleep}.then(() => true)", polling=5)
    visitor.page.tap(".answer")
    visitor.finish()
    with closing(sqlite3.connect(folder / "responses.sqlite")) as database:
        query = "SELECT json_array_length(answer, '$.times_s'), json_extract(answer, '$.device')"
        assert database.execute(f"{query} FROM trials").fetchall() == [(1, "touch")]


def test_a_model_listener_is_recovered_from_adaptive_trials(make, served, visit, run):
    brief = {"tone_s": 0.001, "ramp_s": 0, "ioi_s": 0.001, "rate_hz": 8000, "tones": [40]}
    chosen = {"adaptive": True, "n_trials": 40, "cells": 4000, "feedback": False}
    folder = make("change", repeats=15, betas=[1.5, 2, 2.5], **chosen, **brief)
    truth = {"memory": 12, "noise": 1.0, "threshold": 0.4}
    design = folder / "design.csv"
    says = forehear.simulate("change", design, features="pitch_st", seed=1, **truth).response

    visitor = visit(folder)
    visitor.context.add_init_script(SAME_KEY)
    visitor.arrive(f"{served(folder)}?participant=simulated")
    visitor.finish(lambda _, trial: {"chosen": ["yes" if says[trial["trial"] - 1] else "no"]})
    assert visitor.screens == ["Did the melody change?", "Take a break", "Thank you"]
    assert visitor.errors == []

    assert run("responses study -o trials.csv")[0] == 0
    trials = pd.read_csv("trials.csv")
    assert list(trials.design_trial) == visitor.answered
    assert np.array_equal(trials.response, says[trials.design_trial - 1])
    assert run("fit change trials.csv --feature pitch_st -o fit --folds 2 --jobs 1")[0] == 0
    fitted = pd.read_csv("fit/listeners.csv").iloc[0]
    assert fitted.listener == "simulated"
    for name, value in truth.items():
        assert fitted[f"{name}_low"] <= value <= fitted[f"{name}_high"]
    assert fitted.memory_high < 2 * fitted.memory_low  # of a prior from 4 to 41


def test_a_chosen_sound_is_fetched_within_the_pause_and_a_reload_keeps_it(make, served, visit):
    folder = make("contraction", staircase="difference_percent", repeats=20, n_trials=4)
    visitor = visit(folder)
    page, held = visitor.page, []
    visitor.arrive(f"{served(folder)}?participant=P1")
    visitor.give(*visitor.next_trial())
    due = visitor.next_trial()
    page.reload()
    visitor.come_back()
    assert visitor.next_trial() == due
    visitor.give(*due)

    due = visitor.next_trial()
    page.route("**/sounds/*", lambda route: held.append(route))
    visitor.give(*due, wrongly)
    page.wait_for_selector(".trial .status:text('Loading sounds')")
    (route,) = held
    route.continue_()
    visitor.finish()

    trials, test = forehear.responses(folder).trials, Description.read(folder).phase("test")
    assert list(trials.design_trial) == visitor.answered
    assert list(trials.hearings) == [1, 2, 1, 1]
    assert list(trials.pause_s.isna()) == [True, True, False, False]  # so no screen came between
    fetched = {t["trial"] for t in test.trials if any(t["stimulus"] in r for r in visitor.requests)}
    assert fetched == {*visitor.answered}
