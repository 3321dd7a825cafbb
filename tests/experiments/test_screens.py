"""In Chromium: no screen is skipped or lost, and what the texts may hold works."""

import pytest
from experiments.participants import edit
from playwright.sync_api import expect

import forehear
from forehear.experiments import keys

TRAINING = {"training_trials": 1, "pass_streak": 1, "most_training": 2}


def expect_to_stay(page, heading):
    page.wait_for_timeout(200)
    expect(page.locator("h1")).to_have_text(heading, timeout=1)


def test_enter_goes_from_question_to_question(make, served, visit):
    folder = make("contraction")
    visitor = visit(folder)
    visitor.page.goto(served(folder))
    visitor.press("I agree")
    expect(visitor.page.get_by_role("button", name="Continue")).to_be_enabled()
    visitor.page.click("[name=age]")
    for answer in ("30", "4"):
        visitor.page.keyboard.type(answer)
        for _ in range(3):  # it is held, and so repeats
            visitor.page.keyboard.down("Enter")
        visitor.page.keyboard.up("Enter")
        expect_to_stay(visitor.page, "About you")
    visitor.key("Enter")
    expect(visitor.page.locator("h1")).to_have_text("Set the volume")
    (run,) = forehear.responses(folder).runs.itertuples()
    assert (run.answer_age, run.answer_music_years) == ("30", "4")


# The second half of a double click, wherever the screen that follows has put its buttons.
_CLICKS_EACH_NEW_SCREEN = """() => new MutationObserver((changes) => {
  for (const node of changes.flatMap((change) => [...change.addedNodes])) {
    const click = () => node.querySelector(".row:not(.examples) > button")?.click();
    if (node.tagName === "SECTION") setTimeout(click, 300);
  }
}).observe(document.body, { childList: true, subtree: true })"""


def test_a_double_click_skips_no_screen(make, served, visit):
    folder = make("contraction")
    visitor = visit(folder, hurried=False)
    page = visitor.page
    page.goto(served(folder))
    page.wait_for_selector("section")
    page.evaluate(_CLICKS_EACH_NEW_SCREEN)
    visitor.press("I agree")
    page.wait_for_timeout(400)
    expect_to_stay(page, "About you")
    visitor.press("Continue")
    expect(page.locator("h1")).to_have_text("Set the volume")
    page.wait_for_timeout(500)
    assert page.evaluate("heard") == []  # before the volume could have been turned down
    visitor.set_volume()
    expect(page.locator("h1")).to_have_text("Which tone is higher?")
    page.wait_for_timeout(400)
    expect_to_stay(page, "Which tone is higher?")


@pytest.mark.parametrize(
    ("first", "second", "onward"),
    [
        ("Space", "2", ["Enter"]),
        ("Enter", "2", ["Space"]),
        ("Space", "Enter", ["Shift+Tab", "Tab", "Enter"]),
    ],
)
def test_an_answer_key_does_not_end_a_break(make, served, visit, first, second, onward):
    folder = make("contraction", block_trials=1)
    for name, old, new in (("first", 1, first), ("second", 2, second)):
        table = f'[choices.{name}]\nlabel = "{name.title()}"\nkey = '
        edit(folder, f'{table}"{old}"', f'{table}"{new}"')
    visitor = visit(folder)
    page = visitor.page
    visitor.arrive(served(folder))
    expect(page.locator("h1")).to_have_text("Which tone is higher?")
    visitor.press("Continue")
    page.wait_for_selector(".answer:enabled")
    visitor.key(first)
    expect(page.get_by_role("button", name="Continue")).to_be_focused()
    for key in (first, second):
        visitor.key(key)
    expect_to_stay(page, "Take a break")
    for key in onward:
        visitor.key(key)
    expect(page.locator("h1")).to_have_text("Which tone was higher?")


def test_a_late_press_in_n_back_does_not_start_the_next_sequence(make, served, visit):
    folder = make("n-back")
    visitor = visit(folder)
    visitor.arrive(served(folder))
    visitor.next_trial()
    expect(start := visitor.page.get_by_role("button", name="Start")).to_be_focused()
    visitor.key("Space")
    visitor.page.wait_for_timeout(200)
    assert start.count() == 1


def test_a_reload_loses_neither_the_end_of_practice_nor_a_break(make, served, visit):
    folder = make("contraction", block_trials=2, **TRAINING)
    visitor = visit(folder)
    visitor.arrive(f"{served(folder)}?participant=P1")

    def screens_after_a_reload():
        visitor.page.reload()
        visitor.come_back()
        visitor.screens.clear()
        visitor.give(*visitor.next_trial())
        return visitor.screens

    visitor.give(*visitor.next_trial())
    assert visitor.screens == ["Which tone is higher?"]
    expect(visitor.page.locator("h1")).to_have_text("Practice is over")
    assert screens_after_a_reload() == ["Which tone is higher?", "Practice is over"]
    assert screens_after_a_reload() == ["Which tone is higher?"]
    assert screens_after_a_reload() == ["Which tone is higher?", "Take a break"]


def test_the_instructions_count_the_test_and_may_have_other_braces(make, served, visit):
    folder = make("contraction", block_trials=3, **TRAINING)
    edit(folder, "# Which tone is higher?", "# {trials} trials in {blocks} blocks")
    edit(folder, "You will practise first", "Before the {trials}: {a,b}@c.test &#123;d&#125;")
    visitor = visit(folder)
    visitor.arrive(served(folder))
    expect(visitor.page.locator("h1")).to_have_text("4 trials in 2 blocks")
    expect(visitor.page.get_by_text("Before the 4: {a,b}@c.test {d}")).to_be_visible()


def test_every_key_name_that_is_accepted_presses_its_button(make, served, visit):
    folder = make("contraction")
    page = visit(folder).page
    page.goto(served(folder))
    accepted = [*keys.NAMES, "arrowleft", " ", "y", "7", "/"]
    page.evaluate(
        """async (keys) => {
          const { keyedButton } = await import("./dom.js");
          window.pressed = new Set();
          for (const key of keys) keyedButton({ key }, () => pressed.add(key), {}).disabled = false;
        }""",
        accepted,
    )
    for key in (*keys.NAMES, "Digit7"):
        page.keyboard.press(key)
    assert set(page.evaluate("[...pressed]")) == set(accepted)
