import subprocess
import sys
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest

import forehear
from forehear import eeg


@pytest.fixture
def recordings(run):
    rng = np.random.default_rng(0)
    events = pd.DataFrame({"Onset (s)": 2 + np.arange(200) / 8.6, "<b>": rng.normal(size=200)})
    events.to_csv("events.csv", sep=";", decimal=",", index=False)
    for n in range(8):
        raw = eeg.simulate(events.set_axis(["time_s", "x"], axis=1), {"x": (0.2, 12)}, rng=rng)
        raw.save(f"{n}_raw.fif")
    return sorted(Path().glob("*.fif"))


def test_a_group_is_reported_and_no_other_file_is_lost(run, recordings):
    command = (
        "eeg --events events.csv --predictor <b> --group --span 0 0.4 --reject 200 --bad Oz -o out"
    )
    status, printed, _ = run(command, *recordings)
    assert (status, "<b>:\n  positive" in printed) == (0, True)
    table = pd.read_csv("out/rerp.csv")
    assert list(table.columns) == ["predictor", "channel", "time_s", "beta_uv", "t"]
    assert "Oz" not in set(table.channel)
    own = table.query("predictor == '<b>' and channel == 'FCz'").set_index("time_s").beta_uv
    planted = 12 * np.exp(-0.5 * ((np.arange(-2560, 2560) / 128 - 0.2) / 0.02) ** 2)
    filtered = mne.filter.filter_data(planted, 128, 0.1, 30)
    assert (own.idxmax(), own.max()) == pytest.approx((0.2, filtered.max()), rel=0.07)
    assert "<b>" not in Path("out/report.html").read_text("utf-8")
    Path("out/rerp.csv").write_text("mine")
    assert "was edited since" in run(command, *recordings)[2]
    assert Path("out/rerp.csv").read_text() == "mine"


def test_refusals_name_the_cause(run, recordings):
    Path("text.edf").write_text("not a recording")
    pd.DataFrame({"time_s": [1, 2], "x": [1, 2], "run": [0, 1]}).to_csv("runs.csv", index=False)
    for arguments, message in [
        ("text.edf --events events.csv --predictor <b>", "text.edf: MNE cannot read"),
        ("0_raw.fif --events events.csv --predictor y", "events.csv: "),
        ("0_raw.fif 1_raw.fif --events runs.csv --predictor x", "from 1; it has 0, 1"),
        ("0_raw.fif --events events.csv --predictor <b> --triggers all", "200 events, but 0"),
        ("0_raw.fif --events events.csv --predictor <b> --reject 1", "all 200 epochs"),
    ]:
        status, _, error = run(f"eeg {arguments}")
        assert (status, message in error) == (1, True), error


def test_without_the_extra_it_says_what_to_install():
    code = "import sys; sys.modules['mne'] = None; from forehear.cli import main; main()"
    for arguments in ("eeg a.fif --events a.csv --predictor x", "replicate neural-surprisal"):
        done = subprocess.run([sys.executable, "-c", code, *arguments.split()], capture_output=True)
        assert done.stderr.startswith(b"error: ")
        assert b'pip install "forehear[eeg]"' in done.stderr


def test_real_recordings_follow_surprisal_and_not_shuffled_surprisal(run, data):
    files = sorted(data.glob("eeg/*_raw.fif"))
    tones = data / "eeg/muse_oddball_events.csv"
    assert run("expect --feature frequency_hz --by run -o events.csv", tones)[0] == 0
    assert run("eeg --events events.csv --predictor joint_surprisal -o out", *files)[0] == 0
    table = pd.read_csv("out/rerp.csv").query("predictor == 'joint_surprisal'")
    for channel in ("TP9", "TP10"):
        own = table[table.channel == channel].set_index("time_s")
        assert own.beta_uv.idxmax() == pytest.approx(0.39, abs=0.015)
        assert own.t[own.beta_uv.idxmax()] > 2
    # The peak is the surest positive cluster. The trough after it is surer, but p is near 0.05.
    clusters = pd.read_csv("out/clusters.csv")
    peak = clusters.query("mass > 0").iloc[0]
    assert peak.start_s < 0.39 < peak.end_s
    trough = clusters.iloc[0]
    assert trough.channels == "TP9 TP10"
    assert trough.mass < 0
    assert trough.start_s < 0.48 < trough.end_s

    events = pd.read_csv("events.csv")
    shuffled = np.random.default_rng(0).permutation(events.joint_surprisal)
    events.assign(shuffled=shuffled).to_csv("shuffled.csv", index=False)
    by_chance = forehear.regress_eeg(files, "shuffled.csv", "shuffled").clusters.p.min()
    assert by_chance > max(0.05, trough.p)
