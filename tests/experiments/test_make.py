import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiments.participants import SHORT, Caller
from numpy.testing import assert_allclose

import forehear
from forehear import InputError, read_sound, stimuli
from forehear.experiments import jspsych
from forehear.experiments.description import Description
from forehear.experiments.procedures import PROCEDURES
from forehear.experiments.server import application


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def samples(folder, name):
    return read_sound(folder / "public" / name).samples


def test_the_test_has_the_trials_and_sounds_of_forehear_stimuli(make, tmp_path):
    folder = make("change", training_trials=2, pass_streak=1, most_training=6)
    paradigm = stimuli.Fractal(**SHORT["change"], rate_hz=16_000)
    written = stimuli.write(paradigm, tmp_path / "set", seed=1)
    training, test = Description.read(folder).phases
    for trial, (_, row) in zip(test.trials, written.iterrows(), strict=True):
        assert trial["pitch_st"] == row.pitch_st.tolist()
        theirs = read_sound(tmp_path / "set" / row.stimulus).samples
        assert_allclose(samples(folder, trial["stimulus"]), theirs, atol=2**-22)
        assert re.fullmatch(r"sounds/[0-9a-f]{20}\.flac", trial["stimulus"])
        assert trial["pitch_st"] not in [each["pitch_st"] for each in training.trials]


def test_every_paradigm_can_be_trained_on_and_has_no_setting_named_like_its_tasks():
    for task in PROCEDURES.values():
        for kind in task.paradigms:
            assert not task.declared().keys() & kind.declared()
            if task.name == "custom":  # which has no training unless it is asked for
                continue
            few = {"ears": ["diotic"], "harmonics": [2]} if task.name == "two-notes" else {}
            _, training, test = task().phases(kind(repeats=1, **few), 0, lambda _: "sound")
            if training.question.kind == "choice":
                right = {name for t in training.trials for name in t["right_choice"].split()}
                assert right == set(test.question.choices)


def test_only_the_right_noise_differs_between_the_ears_and_only_near_600_hz(make):
    folder = make("change", headphone_trials=2, rate_hz=8000)
    for trial in Description.read(folder).phase("headphones").trials:
        sound = samples(folder, trial["stimulus"])
        for n, start in enumerate((0, 11_200, 22_400), 1):
            left, right = np.fft.rfft(np.hanning(8000) * sound[start : start + 8000].T)
            opposed = np.flatnonzero(abs(left - right)[:3500] > 10 * abs(left + right)[:3500])
            if trial["right_choice"] == f"noise{n}":
                assert_allclose(opposed[[0, -1]], [564, 636], atol=3)
            else:
                assert np.array_equal(left, right)


@pytest.mark.parametrize("feature", ["pitch", "location"])
def test_the_slider_goes_from_low_to_high_or_from_left_to_right(make, feature):
    folder = make("precision", feature=feature, tone_s=0.1, ioi_s=0.1)
    slider = Description.read(folder).phase("test").question
    sounds = [samples(folder, slider.sounds[n]) for n in (0, 60, 120)]
    if feature == "pitch":
        for sound, hz in zip(sounds, (247.5, 247.5 * 2**0.5, 495), strict=True):
            lags = np.correlate(sound[:, 0], sound[:, 0], "full")[len(sound) - 1 :]
            assert 20 + lags[20:80].argmax() == pytest.approx(16_000 / hz, abs=0.6)
        assert_allclose(forehear.semitones_to_hz(slider.ends), [247.5, 495])
    else:
        left_db = [20 * np.log10(np.divide(*sound.std(axis=0))) for sound in sounds]
        assert left_db[0] > 3 > abs(left_db[1]) > -3 > left_db[2]
        assert slider.ends == (45, -45)


def test_n_back_alternates_and_takes_turns_at_starting(make):
    test, rng = Description.read(make("n-back", repeats=3)).phase("test"), np.random.default_rng(0)
    for run, backs in ((1, [1, 2] * 3), (2, [2, 1] * 3)):
        order = test.order(rng, run)
        assert [test.trials[n - 1]["n"] for n in order] == backs
        assert sorted(order) == [1, 2, 3, 4, 5, 6]


def test_neither_shuffling_nor_a_break_cuts_a_run_of_hysteresis():
    paradigm = stimuli.ShepardHysteresis(repeats=2)
    test = PROCEDURES["shepard"](block_trials=30).phases(paradigm, 0, lambda _: "sound")[-1]
    order = test.order(np.random.default_rng(0), 1)
    assert [test.trials[n - 1]["position"] for n in order] == [*range(1, 12)] * 6
    assert order != sorted(order)
    assert test.block_trials == 22


def test_making_it_again_keeps_edited_texts_and_responses(make, served):
    folder = make("change")
    texts = folder / "texts.toml"
    texts.write_text(texts.read_text("utf-8").replace("A study of", "Étude:"), "utf-8")
    with pytest.raises(InputError, match=r"a different experiment; .* --force"):
        make("change", seed=2)
    make("change", seed=2, force=True)
    assert "Étude:" in texts.read_text("utf-8")
    assert len(list(folder.glob("public/sounds/*"))) == 5
    with pytest.raises(InputError, match="these texts are for 'change', not 'contraction'"):
        make("contraction", force=True)

    Caller(served(folder), folder).finish()
    before = snapshot(folder)
    for other in ({"seed": 3}, {"seed": 2, "level_db": -30}, {"seed": 2, "pause_s": 1}):
        with pytest.raises(InputError, match=r"holds 1 run\(s\) of an experiment with other"):
            make("change", force=True, **other)
    next(folder.glob("public/sounds/*")).unlink()
    make("change", seed=None)
    assert snapshot(folder) == before


def test_responses_are_not_served_with_another_design(make, served):
    first, second = make("change", "first"), make("change", "second", seed=2)
    Caller(served(first), first).finish()
    shutil.copy(first / "responses.sqlite", second)
    with pytest.raises(InputError, match="other sounds or another procedure"):
        application(second)
    tables = [forehear.responses(each).trials.drop(columns="stimulus") for each in (first, second)]
    pd.testing.assert_frame_equal(*tables)


def test_texts_that_were_not_edited_follow_the_task_and_other_files_need_force(make, tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "design.csv").write_text("mine")
    with pytest.raises(InputError, match=r"design\.csv is in the way"):
        make("change")
    assert snapshot(tmp_path) == {tmp_path / "study" / "design.csv": b"mine"}
    make("change", force=True)
    assert "Which tone" in (make("contraction", force=True) / "texts.toml").read_text("utf-8")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('agree = "I', "agree = I", r"texts\.toml: this is not valid TOML: .*line 2\d"),
        ("completion_url", "completion", r"each name in \[links\] must be one of id_parameter"),
        ('completion_url = ""', 'completion_url = "javascript:x"', "must start with https://"),
        ('key = "y"', "key = 1", r"choices\.yes\.key must be text, in quotes"),
        ('key = "y"', 'key = "N"', "two choices have the key 'n'"),
        ('key = "y"', 'key = "KeyN"', "two choices have the key 'n'"),
        *(
            (
                'key = "y"',
                f'key = "{key}"',
                rf"reports the key '{key}' of choices\.yes; .*ArrowLeft",
            )
            for key in ("Left", "Leertaste", "↓", "⏎", "左", "Control", "Digit1", "y ", "Esc")
        ),
        ("{trials}", "{trails}", r"pages\.test has .* \{trails\}; it may have \{trials\}, "),
        ("{trials}", "{{trials}}", r"unknown placeholder \{\{trials\}\}"),
        ("{percent}", "{ percent }", r"words\.accuracy has the unknown placeholder"),
        ("hear a change?", "hear {n}?", r"task\.prompt has .* \{n\}; nothing is filled in there"),
        ("You have finished, ", "Bye, {id}", r"pages\.finished has .* may have \{participant\}"),
        ('Space = "Space"', 'Spacebar = "x"', r"each name in \[keys\] .* Did you mean Space"),
        ('Space = "Space"', "Space = 1", r"\[keys\] must be a section of lines such as"),
        ("How old are you", "{größe}", r"questions\.age has the unknown"),
        ('completion_url = ""', 'completion_url = "https://a.test/{id}"', r"have \{participant\}"),
        ("music_years =", '"=x" =', "write each question as name"),
    ],
)
def test_a_mistake_in_the_texts_is_named(make, old, new, message):
    texts = make("change") / "texts.toml"
    texts.write_text(texts.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=message):
        application(texts.parent)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("hum -o study", "the task must be one of change, contraction, shepard"),
        ("change -o study --paradigm octave", "the paradigm of change must be one of fractal"),
        ("shepard -o study --feedback", "has no right answers"),
        ("octave -o study --no-flankers", "needs the flankers"),
        ("change -o study --training-trials 50", "use most_training >= 50"),
        ("change -o study --block-trials 0", "block_trials must be a whole number from 1"),
        ("change -o study --seed -1", "the seed must be a whole number"),
        ("two-notes -o study --notes-hz 200 300", "from 3 to 9 notes"),
        ("contraction -o study --rate-hz 4000 --ranges-hz 3000 3100", "Nyquist"),
    ],
)
def test_a_mistake_gives_one_line_and_no_folder(run, arguments, message):
    status, _, err = run(f"experiment {arguments}")
    assert (status, err.count("\n"), Path("study").exists()) == (1, 1, False)
    assert message in err


def test_the_options_are_those_of_the_task_and_the_chosen_paradigm(make, run):
    assert "two-notes" in run("experiment")[1]
    assert "--transition" in run("experiment change --paradigm=markov -h")[1]
    options = "--repeats 1 --tones 12 --speeded --training-trials 0 --headphone-trials 0"
    status, _, err = run(f"experiment -o change --paradigm markov change {options}")
    made = Description.read(Path("change"))
    assert (status, made.paradigm, made.phases[0].question.kind) == (0, "markov", "speeded")
    assert "6 trial(s)" in err
    settings = {"speeded": True, "training_trials": 0, "headphone_trials": 0, "seed": made.seed}
    forehear.experiment("change", "same", paradigm=stimuli.Markov(repeats=1, tones=12), **settings)
    assert Description.read(Path("same")) == made


def test_trouble_with_npm_is_explained(monkeypatch):
    fetch = jspsych.script.__wrapped__
    monkeypatch.setattr(shutil, "which", lambda _: None)
    with pytest.raises(InputError, match=r"npm is needed .* install Node\.js"):
        fetch()
    monkeypatch.setattr(shutil, "which", lambda _: "npm")
    failed = subprocess.CompletedProcess([], 1, b"", b"npm error code ENOTFOUND\nmore")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: failed)
    with pytest.raises(InputError, match=r"could not fetch jspsych@8.* ENOTFOUND\)"):
        fetch()

    def other_package(command, cwd, **_):
        Path(cwd, "jspsych.tgz").write_bytes(b"something else")
        return failed

    monkeypatch.setattr(subprocess, "run", other_package)
    with pytest.raises(InputError, match="what npm fetched is not jspsych"):
        fetch()
