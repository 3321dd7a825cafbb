"""Several listeners in one run of ``expect``."""

from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import stimuli


@pytest.fixture(autouse=True)
def tune(run):
    table = pd.DataFrame({"time_s": range(6), "midi_pitch": [60, 62, 64, 62, 60, 73]})
    table.to_csv("a.csv", index=False)


def test_each_hears_as_it_would_alone_with_the_options_that_it_has(run):
    forehear.save(forehear.DREX(memory=3), "mine.json")
    words = "drex drex:hazard=0.2 melody mine.json --hazard 0.1 --threshold 0.5"
    assert run(f"expect --listener {words} a.csv -o out.csv -o out.png")[::2] == (0, "")
    table = pd.read_csv("out.csv")
    alone = {
        "drex": {"hazard": 0.1},
        "drex:hazard=0.2": {"hazard": 0.2},
        "melody": {"listener": "melody"},
        "mine": {"model": "mine.json", "hazard": 0.1},
    }
    for name, options in alone.items():
        expected = forehear.expect("a.csv", **options).joint_surprisal
        assert_allclose(table[f"{name}_joint_surprisal"], expected, rtol=1e-5)
    assert "drex_changepoint" in table


def test_the_summary_has_each_in_turn_and_warns_against_comparing_bits(run):
    out = run("expect a.csv --listener drex melody")[1]
    assert out.index("[drex] a.csv") < out.index("[melody] a.csv") < out.index("different things")
    assert "different things" not in run("expect a.csv --listener drex drex:order=1")[1]


def test_a_lone_file_stands_for_a_name_in_python_too_and_in_capitals(run):
    Path("MINE.JSON").write_text('{"kind": "ppm", "model": {"order": 1}}')
    expected = forehear.expect("a.csv", model="MINE.JSON")
    assert forehear.expect("a.csv", listener="MINE.JSON").identical(expected)
    assert run("expect --listener MINE.JSON a.csv") == run("expect --model MINE.JSON a.csv")
    status, _, error = run("expect a.csv --listener MINE.JSON -o MINE.JSON --force")
    assert (status, "input" in error) == (1, True), error


@pytest.mark.parametrize("option", ["--model", "--listener"])
def test_a_saved_kind_that_is_no_name_is_refused(run, option):
    Path("mine.json").write_text('{"kind": 5, "model": {}}')
    status, _, error = run(f"expect a.csv {option} mine.json")
    assert (status, "the listener must be" in error) == (1, True), error


def test_no_listener_is_lost_to_a_name_that_another_is_given():
    forehear.save(forehear.DREX(memory=3), "drex1.json")
    assert len(forehear.expect("a.csv", listener=["drex", "drex", "drex1.json"])) == 3


def test_frames_and_notes_have_rows_of_their_own():
    sound = stimuli.melody([262, 330, 392], tone_s=0.3)
    both = forehear.expect(sound, listener=["drex", "melody"])
    table = forehear.to_frame(both)
    assert table.time_s.is_monotonic_increasing
    for name, result in both.items():
        assert_allclose(table[f"{name}_joint_surprisal"].dropna(), result.joint_surprisal)


def test_a_batch_is_redone_only_for_other_listeners(run):
    assert "1 done" in run("expect a.csv --listener drex ppm -o out/")[2]
    assert "1 skipped" in run("expect a.csv --listener drex ppm -o out/")[2]
    assert "1 done" in run("expect a.csv --listener drex memory -o out/")[2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("drex ppm --order 1", "say whose it is, as in drex:order=VALUE"),
        ("drex ppm -o out.nc", "for the others, run each listener alone"),
        ("drex ppm --model a.json", "name a saved one's file"),
        ("a.json --model b.json", "both saved listeners; give only one"),
        ("drex nobody", "the listener must be"),
    ],
)
def test_what_is_unclear_is_refused(run, words, message):
    status, _, error = run(f"expect a.csv --listener {words}")
    assert (status, message in error, Path("out.nc").exists()) == (1, True, False), error
