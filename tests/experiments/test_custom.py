"""Experiments made from a researcher's table of sound files, or from their paradigm."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from experiments.participants import Caller, rightly, rows
from numpy.testing import assert_allclose
from scipy.special import ndtr

import forehear
from forehear import Free, InputError, read_sound, stimuli
from forehear.experiments.description import Description
from forehear.experiments.procedures import PROCEDURES
from forehear.experiments.questions import Answer, Press
from forehear.experiments.recordings import SoundFiles


def choosing(name):
    return lambda _, trial: {"chosen": [name(trial) if callable(name) else name], "times_s": [1]}


def tone(rate_hz, amplitude, seconds=0.2):
    times_s = np.arange(round(seconds * rate_hz)) / rate_hz
    return amplitude * np.sin(np.pi * times_s / seconds) * np.sin(2 * np.pi * 500 * times_s)


def level_db(sound):
    """The level in each ear, to both of which a mono sound goes."""
    return 10 * np.log10(np.broadcast_to(np.mean(sound.samples**2, axis=0), 2))


def test_relative_levels_survive_rates_channels_formats_and_overload(custom, tmp_path):
    files = {
        "quiet.wav": (tone(44_100, 0.001), 44_100, "PCM_24"),
        "over.wav": (tone(48_000, 3), 48_000, "FLOAT"),
        "odd rate.aiff": (tone(24_414, 0.5), 24_414, "PCM_16"),
        "high.wav": (tone(192_000, 0.2), 192_000, "PCM_32"),
        "ears.flac": (np.outer(tone(8000, 0.9), [1, 0.1]), 8000, "PCM_16"),
        "lossy.mp3": (tone(22_050, 0.3), 22_050),
    }
    for name, arguments in files.items():
        soundfile.write(tmp_path / name, *arguments)
    folder = custom({"stimulus": [*files, "over.wav"]}, headphone_trials=1)
    made = Description.read(folder)
    trials = made.phase("test").trials
    for trial in trials:
        before = forehear.Sound(*soundfile.read(tmp_path / trial["source_file"]))
        after = read_sound(folder / "public" / trial["stimulus"])
        assert_allclose(level_db(after), level_db(before) + made.gain_db, atol=0.01)
        assert after.duration_s == pytest.approx(0.2, abs=1e-4)
    assert made.gain_db == pytest.approx(-1 - 20 * np.log10(3), abs=0.11)
    assert trials[1]["stimulus"] == trials[-1]["stimulus"]
    loudest = read_sound(folder / "public" / trials[1]["stimulus"])
    assert np.array_equal(read_sound(folder / "public" / made.volume).samples, loudest.samples)
    noise = read_sound(folder / "public" / made.phases[0].examples[0])
    assert -20 < (level_db(noise) - level_db(loudest)).max() < -5


def test_nothing_clips_between_the_samples_when_a_browser_resamples(custom, tmp_path):
    wave = 1.2 * np.hanning(4410) * np.sin(np.pi / 2 * np.arange(4410) + np.pi / 4)
    assert abs(wave).max() < 0.86
    soundfile.write(tmp_path / "a.wav", wave, 44_100)
    folder = custom({"stimulus": ["a.wav"]})
    for file in folder.glob("public/sounds/*"):
        assert 0.85 < abs(soxr.resample(read_sound(file).samples, 44_100, 48_000)).max() < 0.9


def test_a_long_sound_sets_the_volume_by_its_loudest_part(custom, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.append(tone(8000, 0.01, 9), tone(8000, 0.5, 1)), 8000)
    soundfile.write(tmp_path / "b.wav", tone(8000, 0.1), 8000)
    for name, volume, seconds, peak in (
        ("one", None, 4, 0.5),
        ("two", tmp_path / "b.wav", 0.2, 0.1),
    ):
        folder = custom({"stimulus": ["a.wav"]}, name, volume=volume)
        sample = read_sound(folder / "public" / Description.read(folder).volume)
        assert_allclose([sample.duration_s, sample.samples.max()], [seconds, peak], rtol=0.01)


def test_every_file_that_cannot_be_played_is_reported(custom, tmp_path):
    soundfile.write(tmp_path / "good.wav", tone(8000, 0.1), 8000)
    soundfile.write(tmp_path / "six.wav", np.zeros((80, 6)), 8000)
    soundfile.write(tmp_path / "nan.wav", np.full(80, np.nan), 8000, "FLOAT")
    soundfile.write(tmp_path / "none.wav", np.zeros(0), 8000)
    (tmp_path / "text.wav").write_text("not a sound")
    (tmp_path / "cut.wav").write_bytes((tmp_path / "good.wav").read_bytes()[:900])
    names = "good gone six nan none text cut gone"
    with pytest.raises(InputError, match=r"mine\.csv: 6 of 7 sound file") as refusal:
        custom({"stimulus": [f"{name}.wav" for name in names.split()]})
    causes = (
        "No such file",
        "6 channels",
        "not a finite",
        "no sound",
        "not a sound file",
        "truncated",
    )
    lines = str(refusal.value).splitlines()[1:]
    for row, (line, name, cause) in enumerate(
        zip(lines, names.split()[1:-1], causes, strict=True), 3
    ):
        assert re.search(rf"row {row}: .*{name}\.wav: .*{cause}", line)
    assert not (tmp_path / "study").exists()


def test_other_columns_come_through_unharmed(custom, served, tmp_path, caplog):
    (tmp_path / "sounds").mkdir()
    for n in range(2):
        soundfile.write(tmp_path / f"sounds/{n}.flac", tone(8000, 0.1 + n / 10), 8000)
    mine = {
        "id": ["007", "1e3"],
        "version": ["1.1", "1.10"],
        "note": ["=1+1", 'a, "b"\nc'],
        "word": ["NA", "größe"],
        "tiny": [1.234567890123e-12, -0.5],
        "notes_hz": ["440 220", "sounds/1.flac"],
    }
    clashing = {"trial": [7, 8], "Response": ["x", "y"], "listener": ["me", "me"]}
    files = {"stimulus": ["sounds/0.flac", "sounds\\1.flac"], "table_trial": [0, 1]}
    folder = custom(mine | clashing | files | {"order": [1, 2]})
    assert "table_table_trial, table_Response, table_listener" in caplog.text
    Caller(served(folder), folder, "P1").finish(choosing("yes"))
    trials = forehear.responses(folder, tmp_path / "out/trials.csv").trials
    assert trials[list(mine)].to_dict("list") == mine
    assert trials.source_file.tolist() == files["stimulus"]
    names = ["trial", "response", "listener", "table_table_trial", "table_Response", "table_trial"]
    assert trials[names].iloc[1].tolist() == [2, 1, "P1", 8, "y", 1]
    written = pd.read_csv(tmp_path / "out/trials.csv", dtype=str, keep_default_na=False)
    assert written.loc[0, ["id", "note", "word"]].tolist() == ["007", "'=1+1", "NA"]
    assert all((tmp_path / "out" / path).is_file() for path in written.stimulus)


def test_a_dataframe_keeps_its_types(custom, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.wav", tone(8000, 0.1), 8000)
    cells = {"code": "12", "count": 2**60, "flag": True, "gap": np.nan, "tones": np.arange(2.0)}
    table = pd.DataFrame([{"stimulus": Path("a.wav"), **cells}], index=["first"])
    design = forehear.experiment("custom", "study", trials=table, headphone_trials=0)
    assert design[list(cells)].iloc[0].tolist() == ["12", 2**60, True, None, [0, 1]]


def test_blocks_of_unequal_sizes_training_and_scores(custom, served):
    table = {
        "Block": ["quiet", "", "noise", "quiet", "noise", "noise", "", "noise"],
        "Training": ["", "yes", "no", "0", "", "", "TRUE", ""],
        "corrAns": ["UP", "up", "down", "", "up", "down", "down", "up"],
        "row": range(8),
    }
    folder = custom(table, choices=["up", "down"], feedback=True)
    url, orders = served(folder), set()
    for n in range(8):
        caller, states, told = Caller(url, folder, f"P{n}"), [], {}
        while "ending" not in caller.state:
            states.append(caller.state)
            row = caller.due[1]["row"]
            told[row] = caller.answer(choosing("up"))
        orders.add(tuple(told))
        assert [{*list(told)[a:b]} for a, b in ((0, 2), (2, 4))] == [{1, 6}, {0, 3}]
    assert len(orders) > 1
    assert (told[3], told[2]) == (None, {"right": False, "choices": ["down"]})
    assert [(s["block"], s["place"], len(s["sounds"])) for s in states[2:]] == [
        *((0, 0, 2), (0, 1, 1), (1, 0, 4), (1, 1, 3), (1, 2, 2), (1, 3, 1))
    ]
    assert states[4]["accuracy"] == 1  # the trial with no right answer does not count
    assert (np.diff([state["progress"] for state in [*states, caller.state]]) > 0).all()
    answered = forehear.responses(folder)
    assert answered.trials.block[:6].tolist() == ["quiet"] * 2 + ["noise"] * 4
    assert answered.scores.iloc[0].tolist() == ["P0", 5, 0.6]
    assert forehear.responses(folder, phase="training").trials.block.unique().tolist() == [1]


def test_a_fixed_order_within_numbered_blocks(custom, served):
    table = {"block": [10, 2, 10, 2, 2], "order": [2, 3, 1, 1, 2], "row": range(5)}
    folder = custom(table, repeats=2)
    Caller(served(folder), folder).finish()
    trials = forehear.responses(folder).trials
    assert trials.row.tolist() == [3, 4, 1] * 2 + [2, 0] * 2
    assert trials.block.tolist() == [2] * 6 + [10] * 4


def test_training_goes_round_until_it_is_passed_or_failed(custom, served):
    table = {"training": [1, 1, 0], "right_answer": ["a", "b", ""]}
    folder = custom(table, pass_streak=3, most_training=5)
    url = served(folder)
    Caller(url, folder).finish()
    Caller(url, folder).finish(choosing(lambda trial: "ab"[trial["right_answer"] == "a"]))
    runs = forehear.responses(folder).runs
    assert list(zip(runs.status, runs.training_trials, strict=True)) == [
        *(("finished", 3), ("screened out", 5))
    ]


def test_practice_without_right_answers_promises_no_feedback(custom, served):
    folder = custom({"x": range(3)}, answer="rating", training_trials=2)
    assert "You will practise first.\n" in (folder / "texts.toml").read_text("utf-8")
    caller = Caller(served(folder), folder)
    assert (caller.state["phase"], caller.answer()) == ("training", None)
    assert len(caller.finish().acknowledged) == 5


@pytest.mark.parametrize(
    ("settings", "responses"),
    [
        ({}, {"yes": 1, "no": 0}),
        ({"choices": ["No", "Yes"]}, {"No": 0, "Yes": 1}),
        ({"choices": ["0", "1"]}, {"0": 0, "1": 1}),
        ({"choices": [1, 2]}, {"1": 1, "2": 0}),
        ({"choices": ["a bit up", 'the "other"']}, {"a bit up": 1, 'the "other"': 0}),
        ({"choices": ["same", "other"], "yes": "Other"}, {"same": 0, "other": 1}),
        ({"choices": ["ba", "da", "ga"]}, {"ba": "ba", "da": "da", "ga": "ga"}),
        ({"answer": "rating", "ends": (-1, 1)}, {"-1": -1, "0": 0, "1": 1}),
    ],
)
def test_what_each_button_is_in_the_table(custom, served, settings, responses):
    folder = custom({"order": range(len(responses))}, **settings)
    Caller(served(folder), folder).finish(choosing(lambda trial: [*responses][trial["order"]]))
    trials = forehear.responses(folder).trials
    assert dict(zip(trials.choice, trials.response, strict=True)) == responses


def test_a_press_before_the_change_is_wrong():
    def marks(trial):
        answers = (Answer(times_s=times_s) for times_s in ([], [0.5], [1.5]))
        return [Press(window_s=1).is_right(trial, answer) for answer in answers]

    assert marks({"right_answer": 1, "change_s": 1}) == [False, False, True]
    assert marks({"right_answer": 1}) == [False, True, True]
    assert marks({"right_answer": 0, "change_s": None}) == [True, False, False]
    assert marks({}) == [None] * 3


def test_the_page_learns_no_file_name_right_answer_or_other_cell(custom, served):
    table = {"right_answer": [12.345, 67.891], "note": "secret", "change_s": 4.321}
    folder = custom(table, answer="slider", feedback=True, tolerance=1)
    caller = Caller(served(folder), folder)
    seen = [caller.client.get(path).text for path in ("", "api/experiment", "api/run")]
    rights = [caller.answer(lambda *_: {"position": 12, "times_s": [1]}) for _ in range(2)]
    assert sorted(rights, key=str) == [{"right": False}, {"right": True}]
    seen += [f"{path} {path.read_bytes()}" for path in folder.glob("public/sounds/*")]
    assert not re.search(r"secret-|\"secret|12\.345|67\.891|4\.321|mine\.csv", "".join(seen))
    for path in ("design.csv", "experiment.json"):
        assert caller.client.get(path).status_code == 404


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"right_answer": ["up", "dwon"]}, {"choices": ["up", "down"]}, "row 3, .*not one of up"),
        ({"right_answer": ["up", "up"]}, {}, "name the buttons with --choices"),
        ({"right_answer": ["up", "down", "up."]}, {}, r"the right answers are down, up, up\."),
        ({"right_answer": [5, 101]}, {"answer": "slider"}, "from 0 to 100"),
        ({"right_answer": ["go", ""]}, {"answer": "press"}, r"is not yes \(a press\) or no"),
        ({"order": [1, 1]}, {}, "row 3, .* an earlier trial; .* --column order="),
        ({"order": ["1", ""]}, {}, "must be a number"),
        ({"block": ["a", ""]}, {}, "row 3, column block: the empty cell"),
        ({"training": [1, 1]}, {}, "there is no test"),
        ({"training": [1, 2]}, {}, "is not 1 or 0"),
        ({"training": [1, 0]}, {"pass_streak": 1}, "that all have a right_answer"),
        ({"training": [1, 0]}, {"training_trials": 1}, "marks its training trials"),
        ({"stimulus": ["", "a.wav"], "x": 1}, {}, "names no sound file"),
        ({"stimulus": ["a.wav"]}, {}, "use --stimuli DIR"),
        ({"x": [1]}, {"feedback": True}, "feedback needs right answers"),
        ({"x": [1]}, {"choices": ["left", "right", "none"]}, "taken for a missing response"),
        ({"x": [1]}, {"choices": ["a", "A"]}, "buttons that differ"),
        ({"x": [1]}, {"yes": "up"}, "yes must be one of yes, no"),
        ({"x": [1]}, {"ends": (1, 5)}, "ends is for --answer rating or slider"),
        ({"x": [1]}, {"answer": "rating", "ends": (0, 100)}, "use --answer slider"),
        ({"x": [1]}, {"answer": "slider", "ends": (5, 1)}, "a lower number and then a higher"),
        ({"x": [1]}, {"prompt": "Is it {x}?"}, r"unknown placeholder \{x\}"),
        ({"x": range(11)}, {"repeats": 10_000}, "limited to 100,000 trials"),
        ({"x": [1]}, {"trials": None}, "give the trials with --trials"),
        ({"x": [1]}, {"paradigm": "oddball"}, "in place of a paradigm"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(custom, tmp_path, columns, settings, message):
    with pytest.raises(InputError, match=message):
        custom(columns, **settings)
    assert not (tmp_path / "study").exists()


def test_the_table_is_never_replaced_or_served(custom, tmp_path):
    folder = custom({"x": [1]})
    for name, message in (("design.csv", "input"), ("public/mine.csv", "participants can fetch")):
        (folder / name).write_text(text := "stimulus\nsecret-0.wav\n")
        with pytest.raises(InputError, match=message):
            custom({"x": [1]}, trials=folder / name, stimuli=tmp_path, force=True)
        assert (folder / name).read_text() == text


def test_a_table_from_a_spreadsheet_gives_the_same_experiment(custom, tmp_path):
    clean = custom({"gap_s": [0.5, 1.25], "right_answer": ["yes", "no"]})
    saved = "My trials\n\ngap_s;Key;File;order\n0,5;Y;secret-0.wav;\n\n1,25;0;secret-1.wav;\n"
    (tmp_path / "saved.csv").write_text(saved, "utf-8-sig")
    named = {"stimulus": "File", "right_answer": "Key", "order": ""}
    settings = {"trials": tmp_path / "saved.csv", "columns": named, "choices": ["yes", "no"]}
    designs = [pd.read_csv(each / "design.csv") for each in (clean, custom({}, "b", **settings))]
    pd.testing.assert_frame_equal(designs[0], designs[1][designs[0].columns])


def test_responses_go_straight_into_fit(make, served, run):
    brief = "--tone-s 0.05 --ioi-s 0.05 --rate-hz 8000 --tones 20 --betas 2.5"
    assert run(f"stimuli fractal -o set --seed 1 --repeats 2 {brief} --jobs 1")[0] == 0
    table = pd.read_csv("set/trials.csv")[["stimulus", "change"]].assign(x=range(8))
    table.assign(right_answer=table.change).to_csv("set/mine.csv", index=False)
    coarse = "--feature f0_hz --grid memory=3 noise=3 threshold=4 --jobs 1"
    for answer, how, fitting in (
        ("choice", rightly, f"change {coarse}"),
        ("press", lambda _, t: {"times_s": [0.9] * t["change"]}, f"change --speeded {coarse}"),
        (
            "slider",
            lambda _, t: {"position": t["x"] ** 2, "times_s": [1]},
            "ratings --feature f0_hz",
        ),
    ):
        making = f"--trials set/mine.csv --answer {answer} --repeats 3 --headphone-trials 0"
        assert run(f"experiment custom {making} -o {answer} --jobs 1")[0] == 0
        Caller(served(answer), Path(answer), "P1").finish(how)
        assert run(f"responses {answer} -o out/{answer}.csv")[0] == 0
        task, options = fitting.split(" ", 1)
        status, _, err = run(f"fit {task} out/{answer}.csv {options} --folds 2 -o fit-{answer}")
        assert status == 0, err
        listeners = pd.read_csv(f"fit-{answer}/listeners.csv")
        assert listeners[["listener", "trials"]].iloc[0].tolist() == ["P1", 24]


def test_a_users_model_is_fitted_to_three_buttons(custom, served):
    def predict(trials, values):
        low, high = (ndtr(edge - trials.x.to_numpy()) for edge in (-values["gap"], values["gap"]))
        return forehear.Categorical(np.stack([low, high - low, 1 - high], -1), labels=names)

    names, rng = ["down", "same", "up"], np.random.default_rng(0)
    folder = custom({"x": np.linspace(-2, 2, 40)}, choices=names)
    heard = rng.normal(size=41)
    says = choosing(lambda t: names[np.digitize(t["x"] + heard[t["trial"]], [-0.8, 0.8])])
    Caller(served(folder), folder).finish(says)
    model = forehear.model(predict, gap=Free(0.05, 3))
    (fitted,) = forehear.fit(model, forehear.responses(folder).trials).listeners.itertuples()

    # The same posterior by brute force, from the answers as they were given.
    design, gaps = Description.read(folder).phase("test").trials, np.linspace(0.05, 3, 300)
    edges = np.outer(gaps, [-np.inf, -1, 1, np.inf])
    posterior = np.ones(len(gaps))
    for trial in design:
        said = names.index(says(None, trial)["chosen"][0])
        posterior *= np.diff(ndtr(edges - trial["x"]))[:, said]
    ends = np.interp([0.025, 0.975], posterior.cumsum() / posterior.sum(), gaps)
    assert_allclose([fitted.gap_low, fitted.gap_high], ends, atol=0.03)


@dataclass(frozen=True, kw_only=True)
class Steps(stimuli.Paradigm):
    """A user's paradigm, which has no name and derives from none of ours."""

    ioi_s: float = 0.1
    columns: tuple = ("change", "change_step", "first_higher")

    def _trials(self, rng):
        for step_hz in (0, 50):
            cells = {"change": int(step_hz > 0), "change_step": 1 if step_hz else None}
            cells |= {"first_higher": 0, "right_answer": "yes" if step_hz else "no"}
            cells |= {"right_choice": "up" if step_hz else "down", "n": 1}
            cells |= {"is_target": np.array([False, not step_hz])}
            yield {"condition": "step", "second_hz": 500 + step_hz} | {
                name: cells[name] for name in self.columns
            }

    def _wave(self, trial):
        return np.concatenate([self._tone(500), self._tone(trial["second_hz"])])


@pytest.mark.parametrize(
    ("task", "columns"),
    [
        ("custom", ("right_answer",)),
        ("change", ("change", "change_step")),
        ("contraction", ("first_higher",)),
        ("shepard", ("right_choice",)),
        ("n-back", ("n", "is_target")),
    ],
)
def test_a_users_paradigm_runs_in_any_task_whose_columns_it_has(
    make, served, tmp_path, task, columns
):
    paradigm, folder = Steps(columns=columns, rate_hz=8000), tmp_path / "study"
    training = {"training_trials": 2, "pass_streak": 2, "most_training": 4, "headphone_trials": 1}
    forehear.experiment(task, folder, paradigm=paradigm, repeats=2, jobs=1, **training)
    Caller(served(folder), folder).finish()
    trials = forehear.responses(folder).trials
    assert (trials.design_trial.nunique(), trials.correct.all()) == (4, True)
    for _, trial in trials.iterrows():
        heard = read_sound(trial.stimulus).samples
        assert_allclose(heard, paradigm.render(trial).samples, atol=2**-22)


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("change", "Steps needs the column change, the column change_step; the task custom"),
        ("two-notes", "the setting notes_hz"),
        ("octave", "right_choice must hold one of high, low; or skip training"),
        ("precision", "or a subclass of it"),
    ],
)
def test_what_a_users_paradigm_lacks_is_named(make, tmp_path, task, message):
    with pytest.raises(InputError, match=message):
        forehear.experiment(task, tmp_path / "study", paradigm=Steps(columns=()))


def test_a_users_paradigm_cannot_overwrite_the_responses(make, tmp_path):
    class Answered(Steps):
        def _trials(self, rng):
            return (trial | {"response": 1} for trial in super()._trials(rng))

    with pytest.raises(InputError, match="responses writes response; rename"):
        forehear.experiment("change", tmp_path / "study", paradigm=Answered())


def test_custom_takes_each_of_our_paradigms():
    few = {"two-notes": {"ears": ["diotic"], "harmonics": [2]}}
    for kind in {*PROCEDURES["custom"].paradigms} - {SoundFiles}:
        paradigm = kind(repeats=1, **few.get(kind.name, {}))
        (test,) = PROCEDURES["custom"](headphone_trials=0).phases(paradigm, 0, lambda _: "sound")
        design = paradigm.design(rng=0)
        assert [trial["condition"] for trial in test.trials] == design.condition.tolist()
        assert (test.shuffled, {*test.trials[0]}) == (kind.shuffled, {*design, "stimulus"})


def test_a_description_of_format_1_keeps_its_identity():
    text = (Path(__file__).parent / "format-1" / "experiment.json").read_text("utf-8")
    description = Description.parse(text)
    assert json.loads(description.model_dump_json()) == json.loads(text)
    stored = rows(Path(__file__).parent / "format-1", "SELECT identity FROM experiment")
    assert stored == [(description.identity,)]
