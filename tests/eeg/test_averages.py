"""Plain ERPs by step and entropy, on simulated recordings whose effects are known."""

from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ttest_1samp, ttest_rel

import forehear
from forehear import eeg, stimuli
from forehear.eeg.averages import erp_tables

CHANNELS = ["Fz", "FCz", "F3", "F4", "Cz", "Pz", "Oz", "T7", "T8"]
BY = ["step_st=1,4", "slope=0,0.7"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Only a large step in a melody of low entropy evokes anything."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    tones = stimuli.by_tone(stimuli.Markov(repeats=2).design(rng=0))
    tones["time_s"] = 1 + 0.4 * np.arange(len(tones))
    steps = tones.groupby("trial").pitch_st.diff().abs().round()
    planted = tones.assign(step_st=steps, rare=1.0 * ((steps == 4) & (tones.slope == 0.7)))
    for n in range(4):
        raw = eeg.simulate(
            planted, {"rare": (0.22, 20)}, noise_uv=2, rate_hz=100 + 28 * (n % 2), rng=rng
        )
        raw.pick(CHANNELS).save(folder / f"{n}_raw.fif")
    tones[["time_s", "trial", "frequency_hz", "slope"]].to_csv(folder / "events.csv", index=False)
    return folder, planted


@pytest.fixture(scope="module")
def result(study):
    options = {"features": "frequency_hz", "span_s": (0, 0.1), "group": True, "band_hz": None}
    with chdir(study[0]):
        files = sorted(Path().glob("*.fif"))
        return forehear.regress_eeg(files, "events.csv", output="out", erp_by=BY, **options)


def test_the_planted_wave_is_in_its_cell_alone(study, result):
    waves = result.erp.query("channel == 'FCz'").set_index(["step_st", "slope", "time_s"])
    peaks = waves.amplitude_uv.xs(0.22, level="time_s")
    assert_allclose(peaks[[(1, 0), (1, 0.7), (4, 0), (4, 0.7)]], [0, 0, 0, 20], atol=1.2)
    counts = study[1].groupby(["step_st", "slope"]).size()
    assert waves.events.xs(0.22, level="time_s").tolist() == (4 * counts[peaks.index]).tolist()
    assert result.facts["Channels of the plain ERPs"] == "Fz, FCz, F3, F4"


def test_the_anovas_are_the_paired_t_tests_of_their_contrasts(result):
    late = result.erp_windows.query("start_s == 0.17 and channel == 'mean'")
    cells = late.pivot_table("amplitude_uv", "person", ["step_st", "slope"]).to_numpy()
    p = result.tests_of_mean.query("start_s == 0.17").set_index("effect").p
    contrasts = {"step_st": [1, 1, -1, -1], "slope": [1, -1, 1, -1]}
    for effect, weights in (contrasts | {"step_st by slope": [1, -1, -1, 1]}).items():
        assert p[effect] == pytest.approx(ttest_1samp(cells @ weights, 0).pvalue)
    assert p["slope at step_st 4"] == pytest.approx(ttest_rel(*cells.T[2:]).pvalue)
    assert p["slope at step_st 4"] < 0.001


def test_with_no_effect_the_tests_keep_their_rate():
    rng, names = np.random.default_rng(0), ["a", "b", "channel", "time_s"]
    index = pd.MultiIndex.from_product(
        [[1, 2], [1, 2, 3], [*map(str, range(60))], [0.1]], names=names
    )
    people = {
        str(n): index.to_frame(index=False).assign(events=9, amplitude_uv=rng.normal(n, 1, 360))
        for n in range(8)
    }
    tests = erp_tables(people, ["a", "b"], [(0.09, 0.11)], ["0"])["erp_tests"]
    assert 0.015 < (tests.p < 0.05).mean() < 0.085


def test_the_folder_has_them_and_gives_them_back(study, result):
    loaded = forehear.load(folder := study[0] / "out")
    assert "erp.png" in (folder / "report.html").read_text("utf-8")
    assert (folder / "erp.png").exists()
    for name in ("erp", "erp_windows", "erp_tests"):
        pd.testing.assert_frame_equal(
            getattr(loaded, name), getattr(result, name), check_dtype=False
        )


def test_the_command_takes_one_factor_and_names_each_mistake(run, study):
    start = (
        f"eeg {study[0]}/0_raw.fif --events {study[0]}/events.csv --predictor slope --span 0 0.1"
    )
    chosen = "--erp-by step_st=1,4 --erp-window 0.2 0.24 --erp-channel Cz -o out"
    assert run(f"{start} {chosen}")[0] == 0
    means = pd.read_csv("out/erp_windows.csv").pivot_table("amplitude_uv", "step_st", "channel")
    assert_allclose(means["mean"], means.Cz)
    for words, message in [
        ("--erp-by step_st=40", "no row is left after step_st=40"),
        ("--erp-by entropy", "entropy"),
        ("--erp-by a b c", "one or two different columns"),
        ("--erp-by slope --erp-window 0.2", "a start and an end"),
        ("--erp-by slope --erp-channel Xz", "no recording has Xz"),
        ("--erp-by slope --method trf", "is for separate events"),
        ("--erp-channel Cz", "are for --erp-by"),
    ]:
        status, _, error = run(f"{start} {words}")
        assert (status, message in error) == (1, True), error
