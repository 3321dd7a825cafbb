"""In Chromium: who gets which run, and what is recorded of their link and their consent."""

import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from experiments.participants import edit, rows
from playwright.sync_api import expect

import forehear
from forehear.experiments.description import Description


def expect_heading(page, text):
    expect(page.locator("h1")).to_have_text(text)


def test_with_no_id_each_person_at_a_computer_gets_their_own_consent_and_run(make, served, visit):
    folder = make("contraction")
    visitor, url = visit(folder), served(folder)
    visitor.arrive(url, age="21")
    visitor.give(*visitor.next_trial())
    visitor.next_trial()  # and they walk away

    visitor.page.reload()
    expect_heading(visitor.page, "A study of hearing")
    visitor.join(age="22")
    visitor.set_volume()
    visitor.finish()

    visitor.page = visitor.context.new_page()
    visitor.page.goto(url)
    visitor.press("I do not agree")
    expect_heading(visitor.page, "Thank you anyway")
    visitor.arrive(url, age="23")

    runs = forehear.responses(folder, all_runs=True).runs
    assert (list(runs.answer_age), list(runs.test_trials)) == (["21", "22", "23"], [1, 4, 0])
    assert runs.participant.is_unique


def test_with_no_id_a_person_can_still_go_back_to_their_own_run(make, served, visit):
    folder = make("contraction")
    visitor = visit(folder)
    visitor.page.goto(served(folder))
    expect_heading(visitor.page, "A study of hearing")
    expect(visitor.page.get_by_text("That was me")).to_have_count(0)
    visitor.join()
    visitor.set_volume()
    visitor.give(*visitor.next_trial())
    visitor.next_trial()
    visitor.page.reload()
    visitor.press("That was me")
    visitor.come_back()
    visitor.finish()
    visitor.page.reload()  # as for a completion code that was not noted down
    visitor.press("That was me")
    expect_heading(visitor.page, "Thank you")
    assert list(forehear.responses(folder).runs.status) == ["finished"]


def test_the_usual_ids_are_recognised_and_every_parameter_is_kept(make, served, visit, run):
    links = {
        "PROLIFIC_PID=5f1&STUDY_ID=007&SESSION_ID=%3D1%2B1": "5f1",
        "assignmentId=3&workerId=A2": "A2",
        "participantId=C3": "C3",
        "PROLIFIC_PID=5f4&participant=P4": "P4",
        "id=ours&PROLIFIC_PID={{%PROLIFIC_PID%}}&a=1&a=%C3%BC%1B&my_trials": "anonymous",
    }
    folder = make("contraction")
    edit(folder, 'age = "How old are you, in years?"\nmusic_years', "#")
    visitor, url = visit(folder), served(folder)
    for query in links:
        visitor.page.goto(f"{url}?{query}")
        visitor.press("I agree")
        expect_heading(visitor.page, "Set the volume")
    visitor.set_volume()
    visitor.finish()

    run("responses study -o trials.csv")
    runs = pd.read_csv("trials_runs.csv", dtype=str)
    assert [name.partition("-")[0] for name in runs.participant] == list(links.values())
    assert runs.filter(like="link_").iloc[0].dropna().to_dict() == {
        "link_PROLIFIC_PID": "5f1",
        "link_STUDY_ID": "007",
        "link_SESSION_ID": "'=1+1",
    }
    assert (runs.link_PROLIFIC_PID[3], runs.link_id[4], runs.link_a[4]) == ("5f4", "ours", "1 ü")
    assert runs.filter(like="answer_").empty
    assert "link_" not in run("responses study")[1]


@pytest.mark.parametrize("text", ["Taking part is up to you.", "How old are you"])
def test_texts_that_change_after_they_are_read_are_shown_again(make, served, visit, text):
    folder = make("contraction")
    visitor, url = visit(folder), served(folder)
    visitor.page.goto(f"{url}?participant=P1")
    visitor.press("I agree")
    edit(folder, text, "Something new")
    restarted = served(folder)

    def forward(route):
        route.fulfill(response=route.fetch(url=route.request.url.replace(url, restarted)))

    visitor.page.route("**/api/**", forward)
    visitor.press("Continue")
    expect(visitor.page.get_by_text("has changed since you opened it")).to_be_visible()
    assert rows(folder, "SELECT * FROM runs") == []

    visitor.page.reload()
    visitor.join()
    expect_heading(visitor.page, "Set the volume")
    agreed = tomllib.loads((folder / "texts.toml").read_text("utf-8"))["consent"]["text"]
    assert rows(folder, "SELECT consent FROM runs") == [(agreed,)]


def test_a_deleted_run_is_not_told_that_its_answers_are_saved(make, served, visit):
    folder = make("contraction")
    visitor = visit(folder)
    visitor.arrive(f"{served(folder)}?participant=P1")
    due = visitor.next_trial()
    rows(folder, "DELETE FROM runs")
    visitor.give(*due)
    expect(visitor.page.locator(".trouble")).to_contain_text("answers have been removed")
    visitor.page.reload()
    expect_heading(visitor.page, "A study of hearing")


def test_a_folder_of_format_1_is_served_with_todays_scripts_and_words(
    tmp_path, make, served, visit
):
    """The sample has no public folder, so it gets another's sound, and an outdated script."""
    folder = shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "old")
    shutil.copytree(make("change") / "public", folder / "public")
    (folder / "public" / "main.js").write_text("document.write('outdated')")
    description = Description.read(folder)
    (folder / "texts.toml").write_text(description.first_texts, "utf-8")
    stand_in = next(folder.glob("public/sounds/*")).read_bytes()
    for sound in description.sounds:
        (folder / "public" / sound).write_bytes(stand_in)
    before = forehear.responses(folder, all_runs=True).trials

    visitor = visit(folder)
    visitor.page.goto(f"{served(folder)}?lab=A")
    visitor.join()
    visitor.set_volume()
    visitor.page.reload()
    expect(visitor.page.get_by_text("That was me")).to_be_visible()
    after = forehear.responses(folder, all_runs=True)
    assert list(after.runs.link_lab.fillna("")) == ["", "", "A"]
    pd.testing.assert_frame_equal(after.trials, before)
