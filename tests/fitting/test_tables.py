"""Tables of trials as labs have them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import forehear
from forehear import InputError, stimuli
from forehear.io.tables import table_text
from forehear.tasks.tables import TableOptions, open_tables
from forehear.workflows.trials import Trials


@pytest.fixture
def read(tmp_path):
    def read(text, name="trials.csv", **options):
        (tmp_path / name).write_text(text, "utf-8")
        return Trials.open("change", tmp_path / name, {"features": "x", **options}, "fit").frame

    return read


@pytest.mark.parametrize(
    "text",
    [
        "listener,x,response\n007,1.5 -2 NaN,1\n007,3 4,0\n007,5 6,\n",
        "Listener;X;Response\n007;1,5 -2 NaN;YES\n;;\n007;3  4 ;no\n007;5 6;n/a\n",
        "Study 2\n\nparticipant\tx\tresponse\n"
        "007\t[1.5,-2,null]\t1.0\n007\t[3, 4]\t0.0\n007\t5;6\tNone\n",
        "subject,x,response\n007,,\n007,\"1.5, -2, nan\",['y']\n007,3 4,['n']\n007,5 6,[]\n",
        "listener;x;response\n007;[np.float64(1.5), np.int64(-2), nan];1\n"
        "007;['3', '4'];0\n007;c(5,6);\n",
        'listener,x,response\n007,"1.5,-2,NaN",TRUE\n007,3 4,FALSE\n007,5 6,NA\n',
    ],
)
def test_spellings_give_the_same_trials(read, text):
    trials = read(text)
    assert list(trials.listener) == ["007"] * 3
    assert_array_equal(trials.response, [1, 0, np.nan])
    assert_array_equal(np.concatenate(list(trials.sequence))[:, 0], [1.5, -2, np.nan, 3, 4, 5, 6])


def test_a_file_for_each_listener(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "trials.csv").write_text("x,response\n1 2,1\n3 5,0\n")
    trials = Trials.open(
        "change", [tmp_path / "a", tmp_path / "b"], {"features": "x"}, "recover"
    ).frame
    assert list(trials.listener) == ["a/trials.csv"] * 2 + ["b/trials.csv"] * 2
    assert list(trials.trial) == [1, 2, 1, 2]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("1 2,1\n1 3,2\n1 4,2", {}, r"row 3, column response: '2' .* codes are 2 \(2\), 1 \(1\)"),
        ("1 2,1\n1 3,0", {"yes": "0"}, "'1' is not a known response"),
        ("1 2,1\n1 3,0", {"yes": "a", "no": "A"}, "code a is given two meanings"),
        ("1 2,1\n1 two,0", {}, "row 3, column x: 'two' is not a number"),
        ("1 2,1\n,0", {}, "row 3: the trial has no value to hear"),
        ("1,1\n2,0", {}, "needs its whole sequence in one cell"),
        ("1 2,1\n1 3,0", {"where": "response=5"}, "no row is left .* holds 1, 0"),
        ("1 2,1\n1 3,0", {"columns": {"answer": "response"}}, "must be one of listener, response"),
        (
            "1 2,1\n1 3,0",
            {"columns": {"response": "key"}},
            "no column key; the columns are x, response",
        ),
        ("1 2,\n1 3,1", {}, "no listener has two or more responses"),
    ],
)
def test_refusals(read, rows, options, message):
    with pytest.raises(InputError, match=message):
        read(f"x,response\n{rows}\n", **options)


@pytest.mark.parametrize(
    ("file", "column", "where", "yes", "no", "listener", "counts"),
    [
        ("jspsych_pitch_s10", "key_press", "event=response", 38, 40, "10", (240, 114)),
        ("jspsych_pitch_s11", "key_press", "event=response", 38, 40, "11", (240, 101)),
        ("psychopy_coder_pitch_s10", "response", "event=trial", "+", "-", "10", (240, 135)),
        ("psychopy_coder_pitch_s11", "response", "event=trial", "+", "-", "11", (240, 128)),
        ("psychopy_builder_pitch", "key_resp_2.keys", "sound1!=", "m", "z", "1", (6, 2)),
        (
            "psychopy_online_rhythm",
            "main_key_resp_audSD.keys",
            "response!=",
            1,
            [2, 3],
            "1",
            (42, 11),
        ),
    ],
)
def test_real_exports(data, file, column, where, yes, no, listener, counts):
    options = TableOptions(columns={"response": column}, where=where, yes=yes, no=no)
    (sheet,) = open_tables(data / f"experiments/{file}.csv", options, [])
    assert (len(sheet), sheet.responses().sum()) == counts
    assert {name.lstrip("0") for name in sheet.listeners()} == {listener}


def test_jspsych_names_the_sound_on_the_row_before(data):
    options = TableOptions(where="event=response", row_before="stimulus")
    (sheet,) = open_tables(data / "experiments/jspsych_pitch_s10.csv", options, [])
    assert all(file.suffix == ".wav" for file in sheet.files("stimulus"))
    assert pd.Series(sheet.numbers("rt")).median() == pytest.approx(748.2, abs=0.05)


def test_a_selection_may_exclude_a_whole_file(tmp_path, caplog):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"listener,x\n{name},1 2\n")
    read = Trials.open("change", tmp_path, {"features": "x", "where": "listener!=a"}, "recover")
    assert list(read.frame.listener) == ["b"]
    assert "listener!=a leaves no row of a" in caplog.text
    with pytest.raises(InputError, match=r"no row is left .* holds a, b"):
        Trials.open("change", tmp_path, {"features": "x", "where": "listener=c"}, "recover")


def test_a_file_may_hold_only_changes(tmp_path):
    for name in ("same", "shift"):
        (tmp_path / f"{name}.csv").write_text(f"condition,x\n{name},1 2\n")
    trials = Trials.open(
        "change", tmp_path, {"features": "x", "no_change": "same"}, "recover"
    ).frame
    assert list(trials.signal) == [0, 1]


def test_a_key_that_is_pressed_only_for_yes(read, caplog):
    text = "x,response\n1 2,y\n1 3,None\n1 4,Y\n"
    assert list(read(text, yes=["y", "Y"], no="none").response) == [1, 0, 1]
    with pytest.raises(InputError, match="if no response means no, use --no none"):
        read(text, yes="y")
    read(text)
    assert "only one kind of response, so little to fit, from trials" in caplog.text


def test_a_listener_in_several_tables_is_noted(tmp_path, caplog):
    for name in ("run.csv", "run (copy).csv"):
        (tmp_path / name).write_text("participant,x,response\n001,1 2,1\n001,1 3,0\n")
    Trials.open("change", tmp_path, {"features": "x"}, "fit")
    assert "several tables for listener 001" in caplog.text


def test_reaction_times_in_lists_and_with_codes_for_missed(read):
    rows = "1 2;y;[0.5, 0.9]\n1 3;n;[0.7]\n1 4;[];[]\n1 5;timeout;timeout\n"
    trials = read(f"x;response;rt_s\n{rows}", missed="timeout")
    assert_array_equal(trials.rt_s, [0.5, 0.7, np.nan, np.nan])


def test_milliseconds_are_not_taken_for_seconds(read, tmp_path):
    text = "x,response,rt_s,soa\n1 2,1,850,175\n1 3,0,920,175\n"
    with pytest.raises(InputError, match="give --rt-unit ms"):
        read(text)
    assert list(read(text, rt_unit="ms").rt_s) == [0.85, 0.92]
    for ioi in (175, "soa"):
        with pytest.raises(InputError, match="--ioi is over 10 s"):
            read(text, rt_unit="s", ioi=ioi)
    assert (
        len(Trials.open("change", tmp_path, {"features": "x"}, "recover").frame) == 2
    )  # as simulate does


def two_people(column, values=(111, 222)):
    rows = [f"{value},1 {n},{n % 2}" for value in values for n in range(12)]
    return "\n".join([f"{column},x,response", *rows])


@pytest.mark.parametrize(
    "column", ["Participant Private ID", "PROLIFIC_PID", "subject_nr", "SubjID", "participant.code"]
)
def test_other_programs_names_for_the_listener(read, column):
    assert list(read(two_people(column)).listener.unique()) == ["111", "222"]


def test_an_empty_column_of_listeners_gives_way_to_the_next(read):
    text = "participant,PROLIFIC_PID,x,response\n,a,1 2,1\n,a,1 3,0\n,b,1 2,1\n,b,1 3,0\n"
    assert list(read(text).listener) == list("aabb")


def test_people_are_not_merged_silently(read, caplog):
    text = two_people("Participant Completion Code")
    with pytest.raises(InputError, match=r"Completion Code changes .* --column listener=NAME"):
        read(text)
    assert set(read(text, columns={"listener": ""}).listener) == {"trials"}
    read(two_people("block"))
    assert "one listener" not in caplog.text
    read(two_people("VP"))
    assert "taken as one listener; if VP tells listeners apart" in caplog.text


@pytest.mark.parametrize(
    ("task", "paradigm", "heard", "options"),
    [
        ("change", stimuli.Fractal(repeats=6, tones=12), {"features": "pitch_st"}, {}),
        ("contraction", stimuli.Contraction(repeats=60), {}, {"models": "linear"}),
    ],
)
def test_predictions_join_with_the_input(tmp_path, task, paradigm, heard, options):
    design = paradigm.design(rng=0)
    numbered = design.assign(block=1 + design.index // 20, trial=design.index % 20)
    tables = {}
    for seed, name in enumerate("ab"):
        table = forehear.simulate(task, numbered.assign(listener=name), seed=seed, **heard)
        tables[str(tmp_path / f"{name}.csv")] = table[::-1].set_axis(range(2, len(table) + 2))
        (tmp_path / f"{name}.csv").write_text(table_text(table[::-1]))
    given = pd.concat(tables, names=["file", "row"]).reset_index()
    found = forehear.fit(task, tmp_path, where="block!=1", folds=2, **heard, **options).predictions
    for keys in (["listener", "block", "trial"], ["file", "row"]):
        joined = found.merge(given, on=keys, validate="one_to_one")
        assert len(joined) == len(found) >= 76
        assert_array_equal(joined.response_x, joined.response_y)


def test_files_that_lose_as_many_rows_share_one_note(tmp_path, caplog):
    for name, screens in {"a": 1, "b": 1, "c": 1, "d": 2, "e": 0}.items():
        text = "screen,x,response\n" + "welcome,,\n" * screens + ",1 2,1\n,3 4,0\n"
        (tmp_path / f"{name}.csv").write_text(text, "utf-8")
    assert len(Trials.open("change", tmp_path, {"features": "x"}, "fit").frame) == 10
    assert caplog.messages == [
        "left out 1 row(s) that are not trials from each of 3 tables",
        f"left out 2 row(s) that are not trials from {tmp_path / 'd.csv'}",
    ]
