"""In Chromium: each way of answering a custom experiment."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from scipy.special import ndtr

import forehear


def test_a_simulated_listener_is_recovered_through_the_browser(custom, served, visit, run):
    steps = np.linspace(-3, 3, 80)
    says_higher = np.random.default_rng(0).random(80) < ndtr((steps - 1) / 0.5)
    table = {"step_st": steps, "block": [1] * 30 + [2] * 50}
    folder = custom(table, choices=["lower", "higher"], yes="higher")
    visitor, url = visit(folder), served(folder)
    visitor.arrive(f"{url}?participant=simulated")
    while due := visitor.next_trial():
        visitor.key("2" if says_higher[due[1]["trial"] - 1] else "1")
    assert visitor.screens == ["Listen and answer", "Take a break", "Thank you"]
    assert visitor.errors == []
    assert not any("secret" in request for request in visitor.requests)

    assert run("responses study -o trials.csv")[0] == 0
    assert np.array_equal(pd.read_csv("trials.csv").sort_values("step_st").response, says_higher)
    assert run("fit psychometric trials.csv --x step_st -o fit --folds 2 --jobs 1")[0] == 0
    fitted = pd.read_csv("fit/listeners.csv").iloc[0]
    assert 0.3 < fitted.threshold_low < 1 < fitted.threshold_high < 1.7
    assert fitted.width_low < 0.5 * 3.29 < fitted.width_high


def test_a_rating_by_key_and_by_touch(custom, served, visit):
    folder = custom({"order": [1, 2]}, answer="rating", ends=(0, 10), labels=("dull", "bright"))
    visitor = visit(folder, touch=True)
    visitor.arrive(served(folder))
    visitor.next_trial()
    expect(visitor.page.locator(".ends span")).to_have_text(["dull", "bright"])
    visitor.key("0")
    visitor.next_trial()
    visitor.press("10")
    assert visitor.next_trial() is None
    trials = forehear.responses(folder).trials
    assert trials[["response", "device"]].to_numpy().tolist() == [[0, "key"], [10, "touch"]]


def test_a_slider_shows_its_focus_and_must_be_touched_before_it_is_confirmed(custom, served, visit):
    folder = custom({"order": [1, 2]}, answer="slider", ends=(-1, 1))
    visitor = visit(folder)
    page, slider = visitor.page, visitor.page.get_by_role("slider")
    visitor.arrive(served(folder))
    visitor.next_trial()
    expect(slider).to_be_focused()
    expect(slider).to_have_css("outline-style", "solid")
    slider.click(button="right")
    page.wait_for_timeout(50)
    expect(page.locator(".answer")).to_be_disabled()
    for key in ("End", "ArrowLeft", "Enter"):
        visitor.key(key)
    visitor.next_trial()
    slider.click()
    visitor.press("Confirm")
    assert visitor.next_trial() is None
    assert forehear.responses(folder).trials.response.tolist() == [0.98, 0]


@pytest.mark.parametrize(("button", "pressed"), [("left", 1), ("right", 0)])
def test_a_press_counts_after_a_brief_sound_unless_it_is_a_right_click(
    custom, served, visit, button, pressed
):
    folder = custom({"right_answer": ["yes"]}, answer="press", window_s=2.5)
    visitor = visit(folder)
    visitor.arrive(served(folder))
    visitor.next_trial()
    visitor.page.wait_for_function("() => playing.context.currentTime > playing.onset + 0.2")
    visitor.page.click(".answer", button=button)
    assert visitor.next_trial() is None
    (trial,) = forehear.responses(folder).trials.itertuples()
    assert (trial.response, trial.correct) == (pressed, pressed)
    assert 0.05 < trial.rt_s < 2.51 if pressed else trial.rt_s is None
