"""In Chromium: translation, feedback, progress, and what goes wrong with sound."""

import re

import httpx
import pytest
from experiments.participants import Caller, edit, rightly, wrongly
from playwright.sync_api import expect

from forehear.experiments.description import Description

TRAINING = {"training_trials": 1, "pass_streak": 1, "most_training": 2}
LONG = "Donaudampfschifffahrtsgesellschaftskapitänsmützenträgerin"
_OVERFLOWING = """() => [...document.querySelectorAll("html, main *")].filter((each) => {
  const { left, right } = each.getBoundingClientRect();
  return left < 0 || right > 375 || (each.clientWidth && each.scrollWidth > each.clientWidth + 1);
}).map((each) => each.outerHTML)"""


def test_the_page_arrives_in_its_language_before_any_script_runs(make, served):
    folder = make("change")
    assert '<html lang="en" dir="ltr">' in httpx.get(served(folder), trust_env=False).text
    edit(folder, 'language = "en"', 'language = "he"')
    edit(folder, 'title = "A study of hearing"', "title = 'מחקר <b> \\1'")
    edit(folder, "Loading… This page needs JavaScript and a recent browser.", "טוען…")
    edit(folder, "You will hear melodies.", "תשמעו מנגינות. " * 20)
    page = httpx.get(served(folder), trust_env=False).text
    assert '<html lang="he" dir="rtl">' in page
    assert re.sub("<.*?>", "", page).split() == ["מחקר", "&lt;b&gt;", "\\1", "טוען…"]


def test_keys_are_named_in_any_language_and_long_words_fit_a_phone(custom, served, visit):
    folder = custom({"x": [1]}, choices=[LONG, "b2", "c3", "d4"], prompt=LONG)
    for n, (label, key) in enumerate(
        {LONG: "ß", "b2": "Space", "c3": "ö", "d4": "ArrowUp"}.items(), 1
    ):
        edit(folder, f'"{label}"\nkey = "{n}"', f'"{label}"\nkey = "{key}"')
    edit(folder, 'Space = "Space"', 'space = "Leertaste"')
    for text in ("A study of hearing", "Progress", "I do not agree", "How old are you"):
        edit(folder, text, LONG)
    visitor = visit(folder, viewport={"width": 375, "height": 667})
    page = visitor.page
    page.goto(served(folder))
    page.wait_for_selector("section")
    assert page.evaluate(_OVERFLOWING) == []
    visitor.join()
    visitor.set_volume()
    visitor.next_trial()
    assert page.evaluate(_OVERFLOWING) == []
    assert page.locator("kbd").all_inner_texts() == ["ß", "Leertaste", "Ö", "↑"]


# Notes for how long each feedback is on the screen, in seconds.
_WATCHES_FEEDBACK = """() => {
  window.shown = [];
  let since = null;
  const look = () => {
    const isUp = document.querySelector(".status strong");
    if (isUp) since ??= performance.now();
    else if (since) [shown[shown.length], since] = [(performance.now() - since) / 1000, null];
  };
  // After the current task, since what lasts less than that is never drawn.
  const observer = new MutationObserver(() => setTimeout(look));
  observer.observe(document.body, { childList: true, subtree: true });
}"""


def test_feedback_can_be_read_even_with_no_pause(make, served, visit):
    folder = make("contraction", repeats=3, block_trials=2)
    visitor = visit(folder, hurried=False)
    visitor.arrive(served(folder))
    visitor.page.evaluate(_WATCHES_FEEDBACK)
    visitor.give(*visitor.next_trial())
    expect(visitor.page.locator(".status")).to_have_text("✓ Correct")
    visitor.finish()
    shown_s = visitor.page.evaluate("shown")
    assert len(shown_s) == 3
    assert min(shown_s) > 0.95


def test_progress_grows_with_each_trial_of_screening_and_training(make, served):
    folder = make("contraction", headphone_trials=2, training_trials=2, pass_streak=2)
    caller, shares = Caller(served(folder), folder), [0]
    while "ending" not in caller.state:
        caller.answer(wrongly if len(shares) in (1, 4, 5) else rightly)
        shares.append(caller.state["progress"])
    assert shares == sorted({*shares})
    assert (len(shares), shares[3], shares[7], shares[-1]) == (12, 0.1, 0.2, 1)


def test_the_notes_can_be_replayed_in_training_but_not_in_the_test(make, served, visit):
    folder = make("two-notes", **TRAINING)
    visitor = visit(folder)
    visitor.arrive(served(folder))
    due = visitor.next_trial()
    visitor.press("▸ Note 2")
    heard = visitor.names[visitor.page.evaluate("heard.at(-1)")]
    assert heard == Description.read(folder).phase("test").examples[1]
    visitor.give(*due)
    visitor.next_trial()
    assert (visitor.screens[-1], visitor.page.locator(".examples").count()) == (
        "Practice is over",
        0,
    )


def test_the_id_in_the_last_screen_stays_text(make, served):
    folder = make("contraction", repeats=1)
    edit(
        folder, "You have finished, ", "Bye, {participant}. [Go](https://a.test/?id={participant}) "
    )
    ending = Caller(served(folder), folder, '<i>*"&{participant}*').finish().state["ending"]
    assert "Bye, &lt;i&gt;*&quot;&amp;{participant}*. " in ending
    assert 'href="https://a.test/?id=%3Ci%3E%2A%22%26%7Bparticipant%7D%2A"' in ending


@pytest.mark.parametrize("damaged", ["volume", "trial", "slider"])
def test_a_sound_that_cannot_be_decoded_says_so(make, served, visit, damaged):
    folder = make("precision")
    made = Description.read(folder)
    test, visitor = made.phase("test"), visit(folder)
    trials = [trial["stimulus"] for trial in test.trials]
    for name in {"volume": [made.volume], "trial": trials, "slider": test.question.sounds}[damaged]:
        (folder / "public" / name).write_bytes(b"not a sound")
    visitor.page.add_init_script("navigator.audioSession = { type: 'auto' }")  # as on iOS
    visitor.page.goto(served(folder))
    visitor.join()
    if damaged != "volume":
        visitor.set_volume()
        visitor.press("Continue")
    if damaged == "slider":
        visitor.page.get_by_role("slider").click()
    expect(visitor.page.locator(".trouble")).to_contain_text("could not play one of the sounds")
    assert visitor.page.evaluate("navigator.audioSession.type") == "playback"
