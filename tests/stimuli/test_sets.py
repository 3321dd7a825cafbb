"""`forehear stimuli`, and the sets that it writes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from forehear import stimuli

SMALL = "stimuli sp --repeats 1 --tones 8 --conditions incr-low low-low"


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).glob("[!.]*")}


def test_the_files_hold_the_design_and_its_sounds(run):
    assert run(f"{SMALL} -o set --seed 3")[0] == 0
    paradigm = stimuli.SP(repeats=1, tones=8, conditions=["incr-low", "low-low"])
    table, design = pd.read_csv("set/trials.csv"), paradigm.design(rng=3)
    assert list(table.columns[:3]) == ["trial", "condition", "stimulus"]
    for row, trial in design.iterrows():
        for name in ("f0_hz", "pitch_st", "azimuth_deg"):
            assert_array_equal(np.array(table[name][row].split(), float), trial[name])
            assert not table[name][row].startswith(("-", "'"))
        samples, _ = soundfile.read(f"set/{table.stimulus[row]}")
        assert_allclose(samples, paradigm.render(trial).samples, atol=2**-22)


def test_a_seed_settles_the_set_and_one_is_recorded_if_none_is_given(run):
    run(f"{SMALL} -o first")
    record = json.loads(Path("first/settings.json").read_text())
    run(f"{SMALL} -o again --jobs 1 --seed {record['seed']}")
    stimuli.write(stimuli.SP(**record["settings"]), "recorded", seed=record["seed"])
    run(f"{SMALL} -o other --seed {record['seed'] + 1}")
    assert contents("first") == contents("again") == contents("recorded") != contents("other")


def test_a_loud_set_is_lowered_by_one_gain(run):
    status, _, err = run("stimuli octave --kind clicks --repeats 1 --level-db -6 -o set --seed 0")
    gain_db = json.loads(Path("set/settings.json").read_text())["gain_db"]
    assert (status, f"lowered the whole set by {-gain_db} dB" in err) == (0, True)
    sounds = np.array([soundfile.read(path)[0] for path in Path("set").glob("*.wav")])
    assert -1.11 < 20 * np.log10(np.abs(sounds).max()) <= -1
    target = sounds[:, round(0.37 * 44_100) :][:, : round(0.2 * 44_100)]
    assert_allclose(10 * np.log10(np.mean(target**2, axis=1)), -6 + gain_db, atol=0.01)


@pytest.mark.parametrize("change", ["--seed 2", "--seed 1 --level-db -40"])
def test_another_set_is_replaced_only_by_force(run, change):
    run(f"{SMALL} -o set --seed 1")
    before = contents("set")
    assert run(f"{SMALL} -o set --seed 1")[0] == 0
    status, _, err = run(f"{SMALL} -o set {change}")
    assert (status, "use --force" in err, contents("set")) == (1, True, before)
    assert run(f"{SMALL} -o set {change} --force")[0] == 0
    assert contents("set") != before


def test_lists_take_negative_numbers_and_switches_can_be_turned_off(run):
    run("stimuli oddball --deviants-st -2 3 -0.5 --tones 10 -o odd")
    assert set(pd.read_csv("odd/trials.csv").deviant_st) == {-2, 3, -0.5}
    run("stimuli -o bare octave --no-flankers --kappas 0 --repeats 1")
    assert soundfile.info("bare/octave_001.wav").duration == 0.25


def test_alone_it_lists_the_paradigms_and_each_has_help(run):
    status, out, _ = run("stimuli")
    assert status == 0
    for name in stimuli.PARADIGMS:
        assert f"\n  {name} " in out
        assert run(f"stimuli {name} --help")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("odball", "the paradigm must be one of fractal"),
        ("gaussian-context --rate-hz 8000", "Nyquist limit (4000 Hz); lower the range, or use"),
        ("sp --hrtf absent.sofa", "absent.sofa: No such file"),
        ("oddball --seed -1", "the seed must be a whole number"),
        ("oddball --tones 50000", "a trial would last 25000 s"),
    ],
)
def test_a_refusal_leaves_nothing_behind(run, arguments, message):
    status, _, err = run(f"stimuli {arguments} -o set")
    assert (status, message in err, Path("set").exists()) == (1, True, False)


def test_a_folder_may_have_a_paradigms_name(run):
    run("stimuli -o markov am-tone")
    assert Path("markov/am-tone_001.wav").is_file()
    assert "got 'odball'" in run("stimuli odball -o oddball")[2]


def test_sounds_left_from_a_larger_set_are_noted(run):
    assert "note" not in run("stimuli am-tone --repeats 2 -o set")[2]
    assert "no trial in this set: am-tone_002.wav" in run("stimuli am-tone -o set --force")[2]
