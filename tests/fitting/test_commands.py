"""`forehear fit`, `simulate` and `recover`, from files to files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import stimuli
from forehear.fitting import exhaustive

FIT = "fit change all.csv --feature pitch_st --grid memory=8 noise=4"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Five simulated listeners, who heard the same 30 melodies."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    stimuli.write(stimuli.Fractal(repeats=3, tones=30, rate_hz=8000), folder / "set", seed=0)
    parts = [
        forehear.simulate(
            "change", folder / "set/trials.csv", features="pitch_st", memory=memory, seed=rng
        ).assign(listener=name, rt_s=rng.uniform(3, 5, 30))
        for name, memory in {"a": 10, "A": 14, "../b": 18, "=1+1": 22, "007": 26}.items()
    ]
    (folder / "all.csv").write_text(forehear.io.tables.table_text(pd.concat(parts)))
    return folder


@pytest.fixture(autouse=True)
def files(study, tmp_path):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)


def written(folder):
    return sorted(file.name for file in Path(folder).glob("*.*") if file.is_file())


def test_a_fit_writes_its_tables_figures_and_listeners(run):
    status, out, _ = run(
        f"{FIT} --models D1,D2 D2:noise=0 --map memory threshold --ioi 0.175 -o fit"
    )
    assert (status, "D2:noise=0" in out) == (0, True)
    figures = ["conditions", "maps", "predictions", "reaction_times", "scores"]
    tables = [*figures, "fits", "listeners", "priors", "sensitivity"]
    files = [f"{n}.png" for n in figures] + [f"{n}.csv" for n in tables]
    assert written("fit") == sorted([*files, "report.html", "methods.json"])
    listeners = pd.read_csv("fit/listeners.csv")
    assert list(listeners.listener) == ["a", "A", "../b", "'=1+1", "007"]
    for name in ("memory", "noise", "threshold"):
        assert listeners[name].between(listeners[f"{name}_low"], listeners[f"{name}_high"]).all()
    assert list(pd.read_csv("fit/scores.csv").columns[:3]) == ["model", "log_likelihood", "auc"]
    saved = list(Path("fit/listeners").iterdir())
    assert len({file.name.lower() for file in saved}) == 5
    run(f"{FIT} -o fit")
    assert "maps.png" not in written("fit")


def test_a_saved_listener_serves_simulate_and_expect(run):
    run(f"{FIT} --fix lapse=0 softness=0.05 -o fit")
    saved = json.loads(Path("fit/listeners/007.json").read_text())
    assert (
        run("simulate change set/trials.csv --model fit/listeners/007.json -o out/sim.csv")[0] == 0
    )
    trials = pd.read_csv("out/sim.csv")
    assert all((Path("out") / file).is_file() for file in trials.stimulus)
    for row in (trials.p.idxmin(), trials.p.idxmax()):
        Path("one.txt").write_text(trials.pitch_st[row].replace(" ", "\n"))
        assert run("expect one.txt --model fit/listeners/007.json -o one.csv")[0] == 0
        is_above = (
            pd.read_csv("one.csv").change_probability.iloc[-1] > saved["decision"]["threshold"]
        )
        assert is_above == (trials.p[row] > 0.5)


def test_sound_files_give_what_their_design_gives(run):
    run("simulate change set/trials.csv --feature pitch_st --memory 20 -o design.csv")
    run(
        "simulate change set/trials.csv --feature centroid_hz --frame 0.175 "
        "--memory 20 -o sound.csv"
    )
    assert_allclose(pd.read_csv("sound.csv").p, pd.read_csv("design.csv").p, atol=0.05)
    assert run("fit change sound.csv --feature centroid_hz --frame 0.175 -o fit")[0] == 0
    assert json.loads(Path("fit/listeners/sound.json").read_text())["frame_s"] == 0.175


def test_simulate_keeps_real_responses_and_repeats_with_a_seed(run):
    first, again = (run("simulate change all.csv --feature pitch_st --seed 1")[1] for _ in range(2))
    assert first == again
    assert first.partition("\n")[0].endswith("input_p,input_response,listener,rt_s,p,response")
    assert (
        "all.csv is in the way"
        in run("simulate change set/trials.csv --feature pitch_st -o all.csv")[2]
    )
    assert "is an input" in run("simulate change all.csv --feature pitch_st -o all.csv")[2]


def test_an_interrupted_fit_resumes_with_the_listeners_not_yet_done(run, monkeypatch):
    run(f"{FIT} -o whole")
    fitted, estimate = [], exhaustive.fit_listener

    def interrupted(grid, trials, method):
        fitted.append(trials.listener.iloc[0])
        if len(fitted) == 3:
            raise KeyboardInterrupt
        return estimate(grid, trials, method)

    monkeypatch.setattr(exhaustive, "fit_listener", interrupted)
    assert run(f"{FIT} --jobs 1 -o fit")[0] != 0
    assert run(f"{FIT} --jobs 1 -o fit")[0] == 0
    assert fitted == ["a", "A", "../b", "../b", "=1+1", "007"]
    assert Path("fit/listeners.csv").read_bytes() == Path("whole/listeners.csv").read_bytes()
    table = pd.read_csv("all.csv", dtype=str)
    table.loc[0, "response"] = str(1 - int(table.response[0]))
    table.to_csv("all.csv", index=False)
    run(f"{FIT} --jobs 1 -o fit")
    run(f"{FIT} --jobs 1 --hazard 0.02 -o fit")
    assert fitted[6:] == ["a", "a", "A", "../b", "=1+1", "007"]


def test_other_files_and_other_results_are_kept(run):
    Path("scores.csv").write_text("mine")
    assert "scores.csv is in the way" in run(f"{FIT} -o .")[2]
    run(f"{FIT} -o fit")
    run("simulate change set/trials.csv --feature pitch_st --lapse 1 --seed 0 -o other.csv")
    assert "results of other data" in run("fit change other.csv --feature pitch_st -o fit")[2]
    assert run("fit change other.csv --feature pitch_st -o fit --force")[0] == 0


def test_recover_reports_on_parameters_and_models(run):
    command = "recover change set/trials.csv --feature pitch_st --order 1 2 --listeners 6"
    status, out, _ = run(f"{command} --truth noise=0 lapse=0:0.2 --grid memory=8 noise=4 -o rec")
    assert (status, "D2 is chosen for" in out) == (0, True)
    assert written("rec") == [
        "confusion.csv",
        "confusion.png",
        "parameters.csv",
        "recovery.png",
        "simulated.csv",
    ]
    simulated = pd.read_csv("rec/simulated.csv")
    assert (simulated.true[simulated.parameter == "noise"] == 0).all()


def test_the_confusion_counts_the_model_that_each_simulated_listener_is_given():
    def sided(name, sign):
        def predict(trials, values):
            return forehear.Bernoulli(sign * trials.x.to_numpy() > 0, lapse=values["lapse"])

        return forehear.model(predict, name=name, lapse=forehear.Free(0, 0.2))

    # The twin predicts as "right" does, and a tie goes to the model that was named first.
    models = [sided("left", -1), sided("right", 1), sided("twin", 1)]
    confusion = forehear.recover(models, pd.DataFrame({"x": [-1, 1] * 20}), listeners=6).confusion
    assert confusion.share.tolist() == [1, 0, 0, 0, 1, 0, 0, 1, 0]
    assert_allclose(confusion.low[0], 6 / (6 + 1.96**2), atol=1e-4)  # Wilson's, for 6 of 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--fix memry=3", "a parameter must be one of memory, noise"),
        ("--fix memory=1", "memory must be a whole number of at least 2"),
        ("--fix noise", "--fix takes NAME=VALUE"),
        ("--range noise=2:1", "a low end and a high end"),
        ("--range threshold=0:1", "cannot reach its limits"),
        ("--grid threshold=9000 lapse=900", "over the limit of 60,000,000"),
        ("--models Late_D22_MAX", "with 1 feature(s), a model is named like D1"),
        ("--no-change control-0 contrl-2", "no condition is contrl-2; they are"),
        ("--fix noise=1:2", "for a range, use --range"),
        ("--method best", "method must be one of posterior, likelihood, rates, hinge"),
        ("--map memory hazard", "a map is over two free parameters"),
        ("--rt-from change_step", "give the time between tones with --ioi"),
        ("--feature frequency_hz level_db", "one or two features"),
    ],
)
def test_a_mistake_gives_one_line_and_no_folder(run, arguments, message):
    status, _, err = run(f"{FIT} {arguments} -o fit")
    assert (status, err.count("\n"), Path("fit").exists()) == (1, 1, False)
    assert message in err


def test_recover_gives_no_verdict_without_a_correlation(run):
    command = "recover change set/trials.csv --feature pitch_st --grid memory=8 noise=4"
    assert "listeners must be a whole number from 4" in run(f"{command} --listeners 3")[2]
    run(f"{command} --listeners 4 --truth memory=unlimited -o rec")
    memory = pd.read_csv("rec/parameters.csv").iloc[0]
    assert (memory.verdict, np.isfinite(memory.bias)) == ("not varied", True)


def test_stimulus_files_may_lie_away_from_the_table(run):
    Path("data").mkdir()
    shutil.copy("set/trials.csv", "data")
    command = "simulate change data --frame 0.175 --feature"
    assert (
        "row 2, column stimulus: 'fractal_001.wav' gives no file" in run(f"{command} level_db")[2]
    )
    assert run(f"{command} centroid_hz --stimuli set -o out.csv")[0] == 0
    assert pd.read_csv("out.csv").stimulus[0] == "set/fractal_001.wav"
    assert "with no column pich_st" in run(f"{command} pich_st --stimuli set")[2]


def test_results_stay_out_of_a_folder_of_trials(run):
    Path("data").mkdir()
    shutil.copy("all.csv", "data")
    assert "data is an input" in run("fit change data --feature pitch_st -o data")[2]
    assert written("data") == ["all.csv"]


def test_options_that_name_columns_take_several(run):
    Path("js.csv").write_text("event,x,y-axis\nplay,1 2 4,5 3 6\nkey,,\n")
    options = "--where event=key --row-before x y-axis --feature x y-axis"
    assert run(f"simulate change js.csv {options} --family gaussian lognormal")[0] == 0


@pytest.mark.parametrize("text", ['{"studies": ["mine"]}', "[1]", "{"])
def test_replicate_treats_a_foreign_record_as_any_file_in_the_way(run, text):
    Path("findings.json").write_text(text)
    assert "findings.json is in the way" in run("replicate oddball -o .")[2]
    assert run("replicate oddball -o . --force")[0] == 0
