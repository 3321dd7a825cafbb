"""Whole studies: BIDS folders, tables of recordings, and tones that need no glue."""

from pathlib import Path

import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import DREX, eeg

CHANNELS = ["FCz", "Cz", "Oz"]
TONES = "--where trial_type=standard,deviant --span -0.1 0.4"


def oddball(seed):
    """A run in which each bit of surprisal adds -3 µV at 125 ms, and its events."""
    rng = np.random.default_rng(seed)
    is_deviant = rng.random(120) < 0.2
    tones = pd.DataFrame(
        {
            "onset": (256 + rng.integers(64, 80, 120).cumsum()) / 128,
            "trial_type": np.where(is_deviant, "deviant", "standard"),
        }
    )
    bits = DREX().listen(forehear.hz_to_semitones(np.where(is_deviant, 600, 500))).joint_surprisal
    heard = pd.DataFrame({"time_s": tones.onset, "bits": bits})
    raw = eeg.simulate(heard, {"bits": (0.125, -3)}, noise_uv=3, rng=rng).pick(CHANNELS)
    start = pd.DataFrame({"onset": [1.0], "trial_type": ["start"]})
    return raw, pd.concat([start, tones], ignore_index=True)


@pytest.fixture(scope="module")
def bids(tmp_path_factory):
    """Six people by two sessions. In the very first, FCz is upside down and marked as bad."""
    root = tmp_path_factory.mktemp("oddball")
    for person, session in np.ndindex(6, 2):
        raw, events = oddball(2 * person + session)
        if person == session == 0:
            raw.apply_function(lambda x: -x, picks="FCz").info["bads"] = ["FCz"]
        raw.set_annotations(mne.Annotations(events.onset, 0, events.trial_type))
        path = mne_bids.BIDSPath(
            f"{person + 1}", "ab"[session], "oddball", root=root, datatype="eeg"
        )
        mne_bids.write_raw_bids(
            raw, path, format="BrainVision", allow_preload=True, verbose="error"
        )
    return root


def at_the_peak(folder, predictor):
    table = pd.read_csv(f"{folder}/rerp.csv").set_index(["predictor", "channel", "time_s"])
    return table.beta_uv[predictor, "FCz", 0.125]


HEARD = "--map trial_type:frequency_hz standard=500 deviant=600 --feature frequency_hz"


def test_a_tone_study_goes_from_bids_to_a_group_effect_in_one_command(run, bids):
    status, out, err = run(f"eeg {bids} --task oddball {TONES} {HEARD} -o out")
    assert (status, out.splitlines()[0]) == (0, "1,440 events were used, from 6 people."), err
    assert "joint_surprisal:\n  negative" in out
    assert at_the_peak("out", "joint_surprisal") == pytest.approx(-3, abs=0.2)


def test_people_and_sessions_are_chosen_and_a_bad_channel_is_bad_in_one_recording(run, bids):
    assert run(f"eeg {bids} --subject 1 {TONES} {HEARD} -o both")[1].startswith(
        "240 events were used."
    )
    assert at_the_peak("both", "joint_surprisal") == pytest.approx(-3, abs=0.4)
    run(f"eeg {bids} --subject sub-1 --session a {TONES} {HEARD} -o a")
    assert set(pd.read_csv("a/rerp.csv").channel) == {"Cz", "Oz"}


def test_text_is_a_contrast_with_its_commonest_category(run, bids):
    _, out, err = run(f"eeg {bids} --predictor trial_type --span -0.1 0.4 -o text")
    assert "trial_type: deviant - standard:\n  negative" in out
    assert "left out the few events whose trial_type is start" in err
    run(f"eeg {bids} {TONES} --map trial_type:odd standard=0 deviant=1 --predictor odd -o number")
    contrast = at_the_peak("text", "trial_type: deviant - standard")
    assert contrast == pytest.approx(at_the_peak("number", "odd"))


def test_workers_give_the_same_result_and_pass_their_notes_on(run, bids):
    options = f"{TONES} {HEARD} --reject 25 --subject 1 2 3"
    alone, shared = (run(f"eeg {bids} {options} --jobs {jobs}") for jobs in (1, 2))
    assert "rejected" in alone[2]
    assert alone == shared


def test_a_table_of_recordings_or_their_names_say_whose_they_are(run):
    rows = []
    for person, number in np.ndindex(2, 2):
        raw, events = oddball(2 * person + number)
        stem = f"sub-{person}_run-{number}"
        raw.set_annotations(mne.Annotations(events.onset, 0, events.trial_type))
        Path("lab").mkdir(exist_ok=True)
        raw.save(f"lab/{stem}_raw.fif")
        events.to_csv(f"lab/{stem}.csv", index=False)
        rows.append((f"{stem}_raw.fif", f"00{person}", f"{stem}.csv", "Oz"))
    columns = ["Recording", "Participant", "Events", "Bad"]
    pd.DataFrame(rows, columns=columns).to_csv("lab/list.csv", sep=";", index=False)
    assert (
        "480 events were used, from 2 people" in run(f"eeg lab/list.csv {TONES} {HEARD} -o list")[1]
    )
    by_triggers = HEARD.replace("trial_type", "code") + " --triggers standard deviant --bad Oz"
    files = sorted(Path("lab").glob("*.fif"))
    assert "from 2 people" in run(f"eeg --group {by_triggers} --span -0.1 0.4 -o named", *files)[1]
    listed, named = (pd.read_csv(f"{name}/rerp.csv") for name in ("list", "named"))
    assert_allclose(listed.beta_uv, named.beta_uv)


def write_run(raw, events, **entities):
    raw.set_annotations(mne.Annotations(events.onset, 0, events.trial_type))
    path = mne_bids.BIDSPath(task="oddball", root="study", datatype="eeg", **entities)
    return mne_bids.write_raw_bids(
        raw, path, format="BrainVision", allow_preload=True, verbose="error"
    )


def test_a_processed_copy_is_no_second_run_and_a_files_own_bad_marks_hold(run):
    original = write_run(*oddball(0), subject="1")
    write_run(*oddball(0), subject="1", processing="clean")
    with original.fpath.with_suffix(".vmrk").open("a") as markers:
        markers.write(f"Mk999=Bad Interval,Userdefined,1,{30 * 128},0\n")
    later = (oddball(0)[1].onset > 30.1).sum()
    assert run(f"eeg study {TONES} {HEARD}")[1].startswith(f"{later} events")
    assert run(f"eeg study {TONES} {HEARD} --processing clean")[1].startswith("120 events")


def test_runs_may_differ_in_rate_and_people_in_their_channels_names(run):
    write_run(*oddball(0), subject="1", run=1)
    raw, events = oddball(1)
    write_run(raw.resample(1000), events, subject="1", run=2)
    raw, events = oddball(2)
    write_run(raw.drop_channels("Oz").rename_channels({"FCz": "FCZ"}), events, subject="2")
    assert run(f"eeg study {TONES} {HEARD} --bad Oz -o out")[1].startswith("360 events")
    assert set(pd.read_csv("out/rerp.csv").channel) == {"FCz", "Cz"}
    assert at_the_peak("out", "joint_surprisal") == pytest.approx(-3, abs=0.4)
    assert "no recording has O1" in run(f"eeg study {TONES} {HEARD} --bad O1")[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--task rest", "it has no task rest, only oddball"),
        ("--subject 9", "it has no subject 9, only 1, 2"),
        (HEARD, "'start' has no value in --map"),
        ("--map standard=1", "--map starts with COLUMN:NEW"),
        ("--where trial_type=tone", "no row is left after trial_type=tone"),
        ("--predictor pitch", "events.tsv: there is no column pitch"),
        ("--predictor trial_type --control value", "a regression ERP has no controls"),
    ],
)
def test_refusals(run, bids, options, message):
    status, _, error = run(f"eeg {bids} {options}")
    assert (status, message in error) == (1, True), error


@pytest.mark.parametrize("size", [-60, 0])
def test_a_simulated_study_of_sounds_gives_its_planted_effect_and_no_other(run, size):
    """The tutorial, with under a third of its sounds and three times its effect."""
    assert run("stimuli fractal -o sounds/ --repeats 1 --seed 1")[0] == 0
    sounds = " ".join(f"sounds/fractal_00{n}.wav" for n in (1, 2, 3))
    assert run(f"simulate eeg {sounds} --effect 0.15 {size} --seed 1 -o study")[0] == 0
    assert run("expect study/stimuli -o results")[0] == 0
    status, out, err = run(
        "eeg study --task listening --results results --regressors impulse -o out"
    )
    assert (status, "from 8 people" in out) == (0, True), err
    gain = pd.read_csv("out/gain.csv")
    assert list(gain.columns) == ["predictor", "r_controls", "r_full", "p"]
    assert (gain.p.item() < 0.05) == bool(size)
    assert len(pd.read_csv("out/gain_by_person_and_channel.csv")) == 8 * 64
    signals = pd.read_csv("out/regressors/run-16.csv")
    assert_allclose(signals.playing == 1, signals.envelope > 0)
    if size:
        effect = pd.read_csv("out/trf.csv").query("predictor == 'joint_surprisal'")
        assert effect.time_s[effect.beta_uv.idxmin()] == pytest.approx(0.15, abs=0.01)


def test_a_simulated_study_replaces_its_own_files_and_no_real_study(run, bids):
    forehear.write_sound(forehear.stimuli.melody([300, 400, 350]), "a.wav")
    assert "is in the way" in run(f"simulate eeg a.wav -o {bids}")[2]
    for people in (2, 1):
        assert run(f"simulate eeg a.wav --people {people} --runs 1 -o study")[0] == 0
    assert len([*Path("study").rglob("*.vhdr")]) == 1
