"""Recordings as labs store them. In the cases, a unit of x adds -4 µV at 125 ms, 100 times."""

from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import forehear
from forehear import InputError, eeg

CASES = Path(__file__).parent / "cases"
SPAN_S = (-0.1, 0.4)


@pytest.mark.parametrize(
    ("recording", "events", "options", "used", "note"),
    [
        ("eeglab_boundary.set", "events.csv", "", 81, "rejected 19 of 100 epochs, for a break"),
        ("edf_with_ecg.edf", "events.csv", "", 100, "left out ECG EKG"),
        ("held_triggers.bdf", "events.csv", "--triggers 1 2", 100, ""),
        ("biosemi_high_byte.bdf", "events.csv", "--triggers all", 100, ""),
        ("biosemi_high_byte.bdf", "events.csv", "--triggers 1", 100, ""),
        ("trigger_ramp.bdf", "events.csv", "--triggers all", 100, ""),
        ("trigger_ramp.bdf", "events.csv", "--triggers 3", 100, ""),
        ("bv.vhdr", "events.csv", "--triggers 1", 100, ""),
        ("bv.vhdr", "events.csv", "--triggers S1", 100, ""),
        ("eeglab_v73.set", "events.csv", "", 100, ""),
        ("plain.bdf", "events.csv", "", 100, ""),
        ("plain.bdf", "bids_na_onset_events.tsv", "", 100, "left out 1 row(s) with no time"),
        ("plain.bdf", "bids_mixed_events.tsv", "", 100, "left out 50 row(s) of response"),
        ("plain.bdf", "bids_mixed_events.tsv", "--where trial_type=tone", 100, ""),
    ],
)
def test_each_case_gives_its_one_negative_peak(run, recording, events, options, used, note):
    command = f"eeg --predictor x --span -0.1 0.4 {options} -o out --events"
    status, out, err = run(command, CASES / events, CASES / recording)
    assert (status, out.split()[0], note in err) == (0, str(used), True), err
    effect = pd.read_csv("out/rerp.csv").query("predictor == 'x'")
    assert effect.channel.nunique() == 3
    at_cz = effect[effect.channel.str.contains("Cz")].set_index("time_s").beta_uv
    assert_allclose(at_cz[[0.125, 0.25]], [-4, 0], atol=0.25)
    (mass,) = pd.read_csv("out/clusters.csv").query("p < 0.05").mass
    assert mass < 0


@pytest.mark.parametrize(
    ("values", "codes", "samples"),
    [
        ([0, 1, 0, 2, 0, 0], ["1", "2"], [1, 3]),
        ([0, 2, 3, 3, 1, 0, 0], ["3"], [1]),
        ([1, 1, 1, 3, 3, 1, 1, 1], ["1", "3", "1"], [0, 3, 5]),
        ([0, 1, 1, 3, 2, 2], ["1", "2"], [1, 3]),
        ([128] * 8 + [129, 129] + [128] * 4, ["1"], [8]),
        ([0, -32767, -32767, 0, 0], ["32769"], [1]),
    ],
)
def test_triggers_are_decoded_as_the_port_meant_them(values, codes, samples):
    found = eeg.find_triggers(mne.io.RawArray([values], mne.create_info(1, 100, "stim")))
    assert (list(found.code), list(found.mne_sample)) == (codes, samples)


@pytest.fixture
def events():
    rng = np.random.default_rng(0)
    samples = 256 + rng.integers(70, 90, 300).cumsum()
    return pd.DataFrame({"time_s": samples / 128, "x": rng.normal(size=300)})


def simulated(events, seed=0):
    return eeg.simulate(events, {"x": (0.125, -4)}, noise_uv=2, rng=seed).pick(["FCz", "Cz", "Oz"])


def slope_uv(raws, events, channel="FCz"):
    found = eeg.rerp([eeg.prepare(raw) for raw in raws], events, "x", span_s=SPAN_S)
    return 1e6 * found.evoked("x").get_data([channel], tmin=0.125)[0, 0]


@pytest.mark.parametrize("rate_hz", [128, 1024])
def test_an_unbroken_recording_is_filtered_as_by_mne(rate_hz):
    noise = np.random.default_rng(0).normal(3e-3, 1e-5, (2, 120 * rate_hz))
    raw = mne.io.RawArray(noise - noise.mean(axis=1)[:, None], mne.create_info(2, rate_hz, "eeg"))
    ours = eeg.prepare(mne.io.RawArray(noise, raw.info))
    theirs = raw.filter(0.1, 30).get_data()[:, :: round(rate_hz / ours.info["sfreq"])]
    middle = slice(theirs.shape[1] // 4, -theirs.shape[1] // 4)
    assert_allclose(
        ours.get_data()[:, middle], theirs[:, middle], atol=5e-8
    )  # its stop band, at -53 dB


def test_preparing_applies_a_projector(events):
    waiting = simulated(events).set_eeg_reference(projection=True)
    applied = simulated(events).set_eeg_reference()
    assert_allclose(eeg.prepare(waiting).get_data(), eeg.prepare(applied).get_data(), atol=1e-15)


@pytest.mark.parametrize(("fill", "is_marked"), [(0, False), (np.nan, True), (np.nan, False)])
def test_a_stretch_without_signal_is_left_out(events, fill, is_marked, caplog):
    raw = simulated(events).apply_function(lambda x: x + 1e-3)
    raw[:, 50 * 128 : 140 * 128] = fill
    if is_marked:
        raw.annotations.append(50, 90, "BAD_lost")
    assert slope_uv([raw], events) == pytest.approx(-4, abs=0.4)
    assert ("left out 90 s" in caplog.text) != is_marked


def test_a_new_segment_is_a_break(run, events):
    raw = simulated(events)
    breaks_s = events.time_s[10::10] + 0.25
    offsets = np.random.default_rng(0).normal(0, 6e-5, len(breaks_s) + 1)
    raw.apply_function(lambda x: x + offsets[np.searchsorted(breaks_s, raw.times, "right")])
    raw.export("a.vhdr", verbose="error")
    with Path("a.vmrk").open("a") as markers:
        for n, time_s in enumerate([0, *breaks_s], 1):
            markers.write(f"Mk{n}=New Segment,,{round(128 * time_s) + 1},1,0\n")
    events.to_csv("events.csv", index=False)
    found = forehear.regress_eeg("a.vhdr", "events.csv", "x", span_s=SPAN_S)
    assert found.effects.events == 300 - len(breaks_s)
    assert found.effects.evoked("x").get_data("FCz").min() == pytest.approx(-4e-6, abs=4e-7)


def test_a_noisy_channel_is_left_out_of_its_own_recording_only(run, events):
    events.to_csv("events.csv", index=False)
    simulated(events).save("a_raw.fif")
    noise = np.random.default_rng(0).normal(0, 2.4e-5, simulated(events).n_times)
    simulated(events, 1).apply_function(lambda x: x + 2 * noise, picks="FCz").save("b_raw.fif")
    _, out, err = run("eeg a_raw.fif b_raw.fif --events events.csv --predictor x -o both")
    assert "600 events were used" in out
    assert "b_raw.fif: left out the channel FCz, which spans over 100 µV in 300 of 300" in err
    assert pd.read_csv("both/rejected.csv").values.tolist() == [
        ["b_raw.fif", "FCz", 300, 300, True]
    ]
    run("eeg a_raw.fif --events events.csv --predictor x -o one")
    both, one = (pd.read_csv(f"{name}/rerp.csv").set_index("channel") for name in ("both", "one"))
    assert_allclose(both.beta_uv["FCz"], one.beta_uv["FCz"], atol=1e-9)
    assert not np.allclose(both.beta_uv["Cz"], one.beta_uv["Cz"], atol=1e-3)


def test_a_channel_that_is_dead_in_one_recording_does_not_halve_its_slope(events):
    dead = simulated(events, 1).apply_function(lambda x: 0 * x, picks="FCz")
    assert slope_uv([simulated(events), dead], events) == pytest.approx(-4, abs=0.4)


def test_blinks_cost_epochs_and_no_channel(events, caplog):
    raw = eeg.simulate(events, {}, noise_uv=2, rng=0).pick(["Fp1", "Fp2", "Fz", "Cz", "Pz", "Oz"])
    for sample in (128 * events.time_s[::4]).astype(int):
        raw[:2, sample : sample + 5] = 3e-4
    found = eeg.rerp(raw, events, "x", span_s=SPAN_S)
    assert (found.events, len(found.info.ch_names)) == (225, 6)
    assert "rejected 75 of 300 epochs, for Fp1 (75), Fp2 (75)" in caplog.text


def test_a_group_estimates_each_channel_from_those_who_have_it():
    data, info = np.random.default_rng(0).normal(1, 1, (7, 2, 9)), mne.create_info(2, 100, "eeg")
    people = [mne.EvokedArray(each, info) for each in data]
    people[0].info["bads"] = ["0"]
    table = eeg.group(people).to_frame().set_index("channel")
    assert_allclose(table.t["0"], stats.ttest_1samp(data[1:, 0], 0).statistic)
    assert_allclose(table.t["1"], stats.ttest_1samp(data[:, 1], 0).statistic)
    assert eeg.group(people).clusters("evoked").p[0] < 0.05


def test_five_people_are_said_to_be_too_few(caplog):
    data, info = np.random.default_rng(0).normal(9, 1, (5, 1, 9)), mne.create_info(1, 100, "eeg")
    clusters = eeg.group([mne.EvokedArray(each, info) for each in data]).clusters("evoked")
    assert_array_equal(clusters.p, [1 / 16])
    assert "with 5 people no cluster can have a p under 0.062" in caplog.text


def test_meg_is_chosen_in_a_file_that_also_has_eeg(run, events):
    raw = simulated(events).apply_function(lambda x: 1e-8 * x, picks="FCz")
    raw.set_channel_types({"FCz": "mag"}, on_unit_change="ignore").save("a_raw.fif")
    events.to_csv("events.csv", index=False)
    assert run("eeg a_raw.fif --events events.csv --predictor x --channel-type meg -o out")[0] == 0
    effect = pd.read_csv("out/rerp.csv").query("predictor == 'x'")
    assert effect.beta_ft.min() == pytest.approx(-40, abs=4)
    with pytest.raises(InputError, match="has no grad channels, only mag, eeg"):
        forehear.regress_eeg("a_raw.fif", "events.csv", "x", channel_type="grad")
