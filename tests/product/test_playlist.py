from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import InputError, eeg

TIMES_S = np.arange(40) / 4


@pytest.fixture
def results(run):
    rng = np.random.default_rng(0)
    for name in ("a/x", "b/x"):
        Path("results", name).parent.mkdir(parents=True)
        table = pd.DataFrame({"time_s": TIMES_S, "bits": rng.normal(size=40)})
        table.to_csv(f"results/{name}.csv", index=False)
    return pd.DataFrame({"stimulus": ["C:\\sounds\\b\\x.wav", "a/x.wav"], "time_s": [2.0, 20.0]})


def test_times_or_triggers_put_each_sounds_steps_at_its_start(run, results):
    steps = pd.concat(pd.read_csv(f"results/{name}/x.csv") for name in "ba")
    steps["time_s"] += np.repeat([2, 20], 40)
    raw = eeg.simulate(steps, {"bits": (0.1, 10)}, rng=0).pick(["FCz"])
    raw.annotations.append([2, 20], 0, "sound")
    raw.save("a_raw.fif")
    results.set_axis(["Sound File", "Began"], axis=1).to_csv("timed.csv", index=False)
    results[["stimulus"]].to_csv("untimed.csv", index=False)
    steps.to_csv("steps.csv", index=False)
    for name, options in {
        "steps": "",
        "timed": "--results results --column stimulus=sound_file time_s=began",
        "untimed": "--results results --triggers sound",
    }.items():
        command = (
            f"eeg a_raw.fif --events {name}.csv --predictor bits --regressors impulse -o {name}"
        )
        assert run(f"{command} {options}")[0] == 0
        signals = pd.read_csv(f"{name}/regressors/run-1.csv")
        assert len(signals) == raw.n_times
        assert_allclose(signals.query("onset == 1")[["time_s", "bits"]], steps)
        pd.testing.assert_frame_equal(
            pd.read_csv(f"{name}/rerp.csv"), pd.read_csv("steps/rerp.csv")
        )


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["c/x.wav"], "no table for the stimulus 'c/x.wav', only for a/x, b/x"),
        (["x.wav"], "give more of its path"),
        (["a/x.wav", "a/x.ogg"], "both match"),
    ],
)
def test_a_stimulus_needs_one_table_of_its_own(results, names, message):
    with pytest.raises(InputError, match=message):
        forehear.played(pd.DataFrame({"stimulus": names}), "results", "bits")


def test_any_clear_spelling_is_found_and_silence_is_no_event(results):
    Path("results/a/gaps.csv").write_text("time_s,joint_surprisal\n0,3\n1,\n2,5\n")
    playlist = pd.DataFrame({"stimulus": ["Gaps.flac", "in/a/gaps.flac"], "time_s": [10, 20]})
    events = forehear.played(playlist, "results", "joint_surprisal")
    assert list(events.time_s) == [10, 12, 20, 22]
