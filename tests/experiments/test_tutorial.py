"""The commands of the tutorial on experiments, on short designs, with simulated participants."""

import re
from pathlib import Path

import pandas as pd
import pytest
from experiments.participants import Caller, rightly

import forehear

PAGE = (Path(__file__).parents[2] / "docs/tutorials/experiments.md").read_text("utf-8")
BRIEF = "--tone-s 0.01 --ramp-s 0 --ioi-s 0.01 --rate-hz 8000 --headphone-trials 1 --jobs 1"
COARSE = "--grid memory=4 noise=3 threshold=6 --folds 2 --jobs 1"
SHORTENED = {
    "experiment": f"{BRIEF} --repeats 1 --tones 20 --training-trials 2 --pass-streak 2",
    "recover": f"{COARSE} --listeners 4",
    "fit": COARSE,
}


def asleep(question, trial):
    return {"chosen": ["no"], "times_s": [1]} if question.kind == "choice" else {"times_s": []}


def take_part(url, folder):
    """They sleep through none, half and all of the test."""
    for n in range(3):
        caller = Caller(url, Path(folder), f"simulated-{n}")
        while "ending" not in caller.state:
            is_asleep = caller.state["phase"] == "test" and caller.state["progress"] < n / 2
            caller.answer(asleep if is_asleep else rightly)


@pytest.mark.usefixtures("make")
def test_the_shell_commands_lead_to_fitted_listeners(run, started):
    commands = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)).splitlines()
    for command in commands:
        program, verb, *words = command.split()
        assert program == "forehear"
        if verb == "serve":
            take_part(started(*words, "--port", 0)[1], words[0])
        else:
            status, _, err = run(" ".join([verb, *words, SHORTENED.get(verb, "")]))
            assert status == 0, err
    listeners = pd.read_csv("fit/listeners.csv", index_col="listener")
    assert list(listeners.index) == ["simulated-0", "simulated-1", "simulated-2"]
    scores = pd.read_csv("n-back_scores.csv", index_col="listener")
    assert list(scores.change_d_prime) == pytest.approx(list(listeners.d_prime))
    assert pd.read_csv("n-back_correlation.csv").spearman_rho[0] > 0


@pytest.mark.usefixtures("make")
def test_the_python_does_too(tmp_path, monkeypatch, served):
    whole = forehear.experiment
    brief = {"repeats": 1, "tones": 12, "rate_hz": 4000, "headphone_trials": 0}
    monkeypatch.setattr(
        forehear, "experiment", lambda *given, **more: whole(*given, **more, **brief)
    )
    monkeypatch.setattr(forehear, "serve", lambda name: Caller(served(name), Path(name)).finish())
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names := {})
    assert list(names["fits"].listeners.trials) == [6]
    assert "model_rt_s" in names["fits"].predictions
