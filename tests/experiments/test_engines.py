"""One whole experiment in Firefox, and one in WebKit, which is Safari's engine."""

import shutil

import pytest
from experiments import engines
from experiments.conftest import needs
from experiments.engines import eventually
from experiments.participants import EARS, HURRY, NEXT, sounds_by_digest, trials_by_sound

import forehear

PROGRAMS = {
    "firefox": shutil.which("pulseaudio")
    and (shutil.which("firefox-esr") or shutil.which("firefox")),
    "webkit": shutil.which("xvfb-run") and shutil.which("WebKitWebDriver"),
}


def click(browser, selector):
    middle = f"""const button = document.querySelector("{selector}");
        if (!button) return null;
        button.scrollIntoView();
        const box = button.getBoundingClientRect();
        return {{ x: Math.round(box.x + box.width / 2), y: Math.round(box.y + box.height / 2) }};"""
    move = {"type": "pointerMove", **eventually(lambda: browser.evaluate(middle))}
    press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
    browser.act([{"type": "pointer", "id": "mouse", "actions": [move, *press]}])


def type_key(browser, key):
    strokes = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
    browser.act([{"type": "key", "id": "keyboard", "actions": strokes}])


@pytest.mark.parametrize("engine", PROGRAMS)
def test_a_whole_experiment_stores_what_was_answered(npm, custom, served, tmp_path_factory, engine):
    needs(f"{engine}, or a program that .ci/run installs with it,", PROGRAMS[engine])
    table = {"right_answer": ["a", "b"] * 2, "training": [1, 0, 0, 0], "block": [1, 1, 1, 2]}
    folder = custom(table, headphone_trials=1, feedback=True)
    names, trials, screens = sounds_by_digest(folder), trials_by_sound(folder), []
    home = tmp_path_factory.mktemp("h")  # brief, since the path of a socket has a limit
    with getattr(engines, engine)(PROGRAMS[engine], home) as browser:
        browser.go(f"{served(folder)}?participant=P1")
        browser.evaluate(EARS + HURRY)
        for control in (".primary", "form .primary", ".row > :not(.primary)", ".primary"):
            click(browser, f"section {control}:enabled")
        while (due := eventually(lambda: browser.evaluate(f"return ({NEXT})()"))) != "end":
            if due == "screen":
                screens.append(browser.evaluate("return document.querySelector('h1').textContent"))
                click(browser, ".primary:enabled")
            else:
                trial = trials[names[due]][1]
                type_key(browser, trial.get("right_answer") or trial["right_choice"][-1])

    assert screens == ["Headphone check", "Listen and answer", "Practice is over", "Take a break"]
    stored = forehear.responses(folder).trials
    assert stored[["listener", "correct", "device"]].to_numpy().tolist() == [["P1", 1, "key"]] * 3
    assert (stored.rt_s > 0.009).all()  # after the sound, by the audio clock
