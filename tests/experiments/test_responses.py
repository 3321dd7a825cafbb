import shutil
import sqlite3
from contextlib import closing
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiments.participants import Caller, rightly, wrongly
from numpy.testing import assert_allclose
from scipy.stats import norm, spearmanr

import forehear
from forehear import InputError, goldstein
from forehear.experiments.description import Description
from forehear.experiments.scores import correlation
from forehear.experiments.store import Store
from forehear.workflows.trials import Trials

SAMPLE = Path(__file__).parent / "format-1"


@pytest.mark.parametrize(
    ("task", "settings", "options"),
    [
        ("change", {"paradigm": "fractal-length", "speeded": True}, {"features": "pitch_st"}),
        ("contraction", {}, {}),
        ("shepard", {}, {}),
        ("octave", {}, {}),
        ("two-notes", {}, {}),
    ],
)
def test_fit_reads_the_table_as_it_reads_the_design(make, served, run, task, settings, options):
    folder = make(task, **settings)
    caller = Caller(served(folder), folder, "007").finish()
    assert run("responses study -o out/trials.csv")[0] == 0
    heard = Trials.open(task, "out/trials.csv", options, "fit").frame
    designed = Trials.open(task, "study/design.csv", options, "recover").frame
    order = [n - 1 for n, _ in caller.acknowledged]
    assert list(heard.stimulus_key) == list(designed.stimulus_key[order])
    assert set(heard.listener) == {"007"}
    table = pd.read_csv("out/trials.csv")
    assert all(Path("out", path).is_file() for path in table.stimulus)
    if task == "contraction":
        assert list(heard.response) == list(table.f1_hz > table.f2_hz)
    elif task == "change":
        assert list(heard.response) == list(table.direction != "control")
    else:
        assert list(heard.response) == list((table.design_trial % 2) | (task == "two-notes"))


def test_a_press_before_the_change_is_a_false_alarm(make, served):
    folder = make("change", speeded=True)
    early = {"incr": [0.039], "decr": [0.041], "control": []}
    Caller(served(folder), folder).finish(lambda _, trial: {"times_s": early[trial["direction"]]})
    found = forehear.responses(folder)
    trials = found.trials.set_index("direction")[["response", "early", "change", "correct"]]
    assert trials.loc["incr"].tolist() == [1, 1, 0, 0]
    assert trials.loc["decr"].tolist() == [1, 0, 1, 1]
    assert_allclose(found.scores[["hit_rate", "false_alarm_rate"]], [[1, 1 / 3]])


def test_n_back_is_scored_sound_by_sound(make, served):
    folder = make("n-back", backs=[2], tones=12, ioi_s=0.5)
    caller = Caller(served(folder), folder)
    _, trial = caller.due
    is_target = np.array(trial["is_target"])
    (hit, other_hit, _), false = np.flatnonzero(is_target), np.flatnonzero(~is_target)[-1]
    presses = [hit / 2 + 0.3, hit / 2 + 0.2, other_hit / 2 + 0.49, false / 2 + 0.1, 0.1]
    caller.answer(lambda *_: {"times_s": sorted(presses)})
    found = forehear.responses(folder)
    assert found.trials.rt_s.dropna().to_dict() == {0: 0.1, hit: 0.2, other_hit: 0.49, false: 0.1}
    assert found.trials.pitch_st.tolist() == trial["pitch_st"]
    assert found.scores.d_prime[0] == pytest.approx(norm.ppf(2 / 3) - norm.ppf(1 / 7))


@pytest.mark.parametrize("presses", ["never", "always", "once, wrongly"])
def test_a_d_prime_never_has_a_sign_that_the_presses_do_not(make, served, presses):
    folder = make("n-back", repeats=2, tones=20)

    def how(question, trial):
        steps = {"never": [], "always": range(20)}.get(presses)
        if steps is None:
            steps = (
                np.flatnonzero(~np.array(trial["is_target"]))[-1:] if trial["trial"] == 1 else []
            )
        return {"times_s": [(step + 0.5) * question.ioi_s for step in steps]}

    Caller(served(folder), folder).finish(how)
    scores = forehear.responses(folder).scores
    assert scores.hit_rate[0] <= scores.false_alarm_rate[0]
    assert scores.d_prime[0] == 0


def test_someone_who_never_presses_is_not_above_chance(make, served):
    change, memory = make("change", "change", repeats=2), make("n-back", "memory", tones=20)
    urls = served(change), served(memory)
    for n, found in enumerate((0, 1, 2, 20)):
        caller = Caller(urls[0], change, f"P{n}")
        caller.answer(wrongly if n % 2 else rightly)
        caller.finish()
        Caller(urls[1], memory, f"P{n}").finish(
            lambda *due, found=found: {"times_s": rightly(*due)["times_s"][:found]}
        )
    related = forehear.responses(memory, change=change).correlation
    assert dict(zip(related.included, related.listeners, strict=True)) == {
        "all": 4,
        "above chance": 3,
    }


def test_those_who_failed_and_went_on_are_named(make, served, run):
    rules = {"headphone_trials": 1, "training_trials": 1, "pass_streak": 1, "most_training": 2}
    folder = make("contraction", screening=False, **rules)
    url = served(folder)
    for name, failed in {"Good": "", "Speakers": "headphones", "Lost": "training"}.items():
        caller = Caller(url, folder, name)
        while "ending" not in caller.state:
            caller.answer(wrongly if caller.state["phase"] == failed else rightly)
    Caller(url, folder, "Starting").answer(wrongly)

    _, out, err = run("responses study")
    assert [line.split()[-1] for line in out.splitlines()[:4]] == [
        "failed",
        "4",
        "headphones",
        "training",
    ]
    for said in (err, run("responses study --all-runs -o trials.csv")[2]):
        assert "failed the headphone check, but kept: Speakers\n" in said
        assert "failed training, but kept: Lost\n" in said
    assert list(pd.read_csv("trials_runs.csv").failed.fillna("")) == [
        "",
        "headphones",
        "training",
        "",
    ]


def test_answers_to_two_notes_can_be_analysed_like_the_models(make, served, run):
    """The low note is always found. With a high harmonic, the other note is always mistaken."""
    notes_hz = [300, 200, 266.6667]
    folder = make("two-notes", notes_hz=notes_hz, harmonics=[3, 9])

    def how(question, trial):
        low, high = trial["right_choice"].split()
        (other,) = set(question.choices) - {low, high}
        return {"chosen": [high if trial["n"] == 3 else other, low], "times_s": [1, 2]}

    Caller(served(folder), folder).finish(how)
    run("responses study -o trials.csv")
    for trials in (forehear.responses(folder).trials, pd.read_csv("trials.csv")):
        high_hz = trials.f02_hz.where(trials.n == 3, sum(notes_hz) - trials.f01_hz - trials.f02_hz)
        assert_allclose(
            trials[["answer1_hz", "answer2_hz"]], np.sort(np.c_[trials.f01_hz, high_hz])
        )
        both = goldstein.analysis.scores(trials)
        assert both.to_numpy().tolist() == [[3, 3, 3, 1], [3, 9, 6, 0.5], [9, 9, 3, 0]]
        accuracy = goldstein.analysis.independence(trials, notes=3)
        assert accuracy.one[3] > accuracy.one[9]
        assert len(goldstein.analysis.distance(trials)) == 12


def off_by(positions):
    def how(question, trial):
        best = rightly(question, trial)
        return best | {"position": best["position"] + positions * (-1) ** (best["position"] > 60)}

    return how


def test_memory_scores_are_correlated_with_change_detection(make, served, run):
    change, memory = make("change", "change", repeats=2), make("precision", "memory")
    urls = served(change), served(memory)
    for mistakes in range(5):
        caller, left = Caller(urls[0], change, f"P{mistakes}"), mistakes
        while "ending" not in caller.state:
            is_missed = bool(left and caller.due[1]["change"])
            caller.answer(wrongly if is_missed else rightly)
            left -= is_missed
        Caller(urls[1], memory, f"P{mistakes}").finish(off_by(10 * mistakes))
    Caller(urls[1], memory).finish()

    status, out, err = run("responses memory --change change -o memory.csv")
    scores, related = pd.read_csv("memory_scores.csv"), pd.read_csv("memory_correlation.csv")
    assert_allclose(scores.rms_error, [0, 1, 2, 3, 4, 0], atol=0.05)
    hits = norm.ppf([7 / 8, 3 / 4, 2 / 4, 1 / 4, 1 / 8])
    assert_allclose(scores.change_d_prime, [*(hits - norm.ppf(1 / 8)), np.nan], atol=1e-12)
    assert_allclose(
        related[["listeners", "spearman_rho", "p"]], [[5, -1, 2 / 120], [4, -1, 2 / 24]]
    )
    assert (status, "spearman_rho" in out) == (0, True)
    assert "in only one of the two experiments: anonymous-" in err

    run("responses change -o change.csv")
    from_table = forehear.responses(memory, change="change.csv").correlation
    pd.testing.assert_frame_equal(from_table, related)
    assert "change.csv is an input" in run("responses memory --change change.csv -o change.csv")[2]
    assert "--change is for n-back and precision" in run("responses change --change change")[2]
    run("responses memory -o memory.csv")
    assert not Path("memory_correlation.csv").exists()  # it would be stale


def test_the_correlation_agrees_with_a_count_of_all_orders_when_there_are_ties():
    x, y = [1, 2, 2, 3, 5, 4], [0.5, 0.1, 1.5, 1.5, 2, 3]
    (found, _) = correlation(pd.DataFrame({"d_prime": x, "change_d_prime": y}), "d_prime").iloc
    rho = spearmanr(x, y).statistic
    ranks = [pd.Series(each).rank().to_numpy() for each in (x, y)]
    others = [abs(np.corrcoef(order, ranks[1])[0, 1]) for order in permutations(ranks[0])]
    assert found.spearman_rho == pytest.approx(rho)
    assert found.p == pytest.approx(np.mean(np.array(others) >= rho - 1e-9))
    with pytest.raises(InputError, match="needs 3 listeners"):
        correlation(pd.DataFrame({"d_prime": x[:2], "change_d_prime": y[:2]}), "d_prime")


def test_each_participants_first_finished_run_counts_unless_all_are_asked_for(make, served, run):
    folder = make("change")
    assert "no one has taken part yet" in run("responses study")[2]
    url = served(folder)
    Caller(url, folder, "A").answer()
    assert "--all-runs takes unfinished runs too" in run("responses study -o trials.csv")[2]
    for name in "AAB":
        Caller(url, folder, name).finish()
    _, out, err = run("responses study")
    assert "left out runs: 1 unfinished, 1 repeated" in err
    assert out.split("\n")[1].split() == ["1", "A", "unfinished", "1"]
    for all_runs, names in ((False, "-|A|-|B"), (True, "A (run 1)|A|A (run 3)|B")):
        found = forehear.responses(folder, all_runs=all_runs)
        assert "|".join(found.runs.listener.fillna("-")) == names
        assert list(found.trials.listener.unique()) == list(found.runs.listener.dropna())


def test_what_participants_write_stays_text(make, served, run):
    folder, name = make("change"), "=1+1\"'); DROP TABLE runs; --\x1b[2J"
    Caller(served(folder), folder, name, age="@SUM(A1)\r\n=2", unasked="x").finish()
    assert "\x1b" not in run("responses study")[1]
    run("responses study -o trials.csv")
    runs, kept = pd.read_csv("trials_runs.csv"), name.replace("\x1b", " ")
    assert runs.loc[0, ["participant", "answer_age"]].tolist() == [f"'{kept}", "'@SUM(A1) =2"]
    assert "answer_unasked" not in runs
    assert set(pd.read_csv("trials.csv").listener) == {f"'{kept}"}
    trials = Trials.open("change", "trials.csv", {"features": "pitch_st"}, "fit").frame
    assert set(trials.listener) == {kept}


def test_only_an_earlier_export_is_replaced(make, served, run):
    folder = make("change")
    Caller(served(folder), folder).finish()
    Path("mine_runs.csv").write_text("mine")
    for arguments, message in {
        "-o mine.csv": "mine_runs.csv is in the way",
        "-o study/design.csv --force": "is an input",
        "-o study/public/trials.csv": "participants can fetch what is there",
        "-o trials.xlsx": "written as .csv or .tsv",
        "--phase training": "phase must be one of test",
    }.items():
        assert message in run(f"responses study {arguments}")[2]
    assert (Path("mine_runs.csv").read_text(), Path("mine.csv").exists()) == ("mine", False)
    for arguments in ("-o mine.csv --force", "-o mine.csv", "-o t.tsv", "-o t.tsv"):
        assert run(f"responses study {arguments}")[0] == 0
    assert "cannot be used as a database" in run("responses mine.csv")[2]


def test_format_1_can_be_read_and_resumed(tmp_path, monkeypatch):
    """The sample has two simulated participants, of whom the second stopped in the test."""
    monkeypatch.chdir(shutil.copytree(SAMPLE, tmp_path / "study"))
    forehear.responses(".", "now.csv", all_runs=True)
    then = pd.read_csv("trials.csv")
    pd.testing.assert_frame_equal(pd.read_csv("now.csv")[then.columns], then)
    assert len(forehear.responses(".", phase="training").trials) == 1

    run = Store(Path("responses.sqlite"), Description.read(Path())).find("2" * 32)
    assert (run.participant, run.phase.name, run.steps) == ("simulated-2", "test", 4)

    with closing(sqlite3.connect("responses.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match=r"its format is version 99.*upgrade forehear"):
        forehear.responses(".")
    Path("experiment.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="upgrade forehear"):
        Description.read(Path())
    Path("experiment.json").write_text('{"format_version": 1}')
    with pytest.raises(InputError, match="or it is damaged"):
        Description.read(Path())
