"""A listener from outside the package, with a clock, goes through every verb."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from outsiders import FadingCounts
from scipy.io import loadmat

import forehear
from forehear import InputError, Steps
from forehear.io.tables import table_text

TONES = pd.DataFrame({"time_s": [0, 1, 3, 4], "midi_pitch": [60, 60, 60, 67]})
HEARD = {"features": "midi_pitch", "ioi": "ioi_s"}


def test_its_numbers_follow_the_times_of_the_table():
    heard = forehear.expect(TONES, listener=FadingCounts(half_life_s=1, smoothing=1))
    held = np.array([0, 1 / 2, 3 / 8, 11 / 16])
    assert_allclose(heard.tones_held, held)
    assert_allclose(heard.joint_surprisal, np.log2((held + 128) / (held * [1, 1, 1, 0] + 1)))
    settings = json.loads(heard.attrs["settings"])
    assert (settings["kind"], settings["surprisal_of"]) == ("fading-counts", "probability")


def test_it_is_written_in_every_format_and_its_file_gives_it_again(run):
    TONES.to_csv("tones.csv", index=False)
    outputs = " ".join(
        f"-o out.{end}" for end in ["csv", "tsv", "nc", "mat", "json", "png", "pdf", "svg"]
    )
    assert run(f"expect tones.csv --listener fading-counts --half-life-s 1 {outputs}")[0] == 0
    table = forehear.to_frame(forehear.expect(TONES, listener="fading-counts", half_life_s=1))
    columns = "time_s midi_pitch midi_pitch_surprisal midi_pitch_predicted joint_surprisal"
    assert list(table) == [*columns.split(), "tones_held"]
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), table, check_dtype=False)
    pd.testing.assert_frame_equal(forehear.to_frame(forehear.load("out.nc")), table)
    assert_allclose(pd.read_csv("out.tsv", sep="\t").tones_held, table.tones_held)
    assert_allclose(loadmat("out.mat")["tones_held"].ravel(), table.tones_held)
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")
    assert run("expect tones.csv --model out.json -o -")[1] == Path("out.csv").read_text()
    assert "kind fading-counts, half_life_s 1," in run("expect tones.csv --model out.json")[1]


def test_its_help_has_its_own_options_and_none_that_it_would_refuse(run):
    text = run("expect --listener fading-counts --help")[1]
    assert ("--half-life-s" in text, "--smoothing" in text) == (True, True)
    assert not [name for name in ("--hazard", "--threshold", "--extra ") if name in text]
    assert "--half-life-s" in run("fit change --listener fading-counts --help")[1]


def test_it_hears_overlapping_frames_of_sound():
    sound = forehear.stimuli.melody([220] * 8 + [440] * 2, tone_s=0.1)
    heard = forehear.expect(sound, listener=FadingCounts, features="centroid_hz")
    later = heard.isel(time=heard.time_s.values > 0.3)
    assert later.time_s[later.joint_surprisal.argmax("time")] == pytest.approx(0.8, abs=0.06)
    assert np.nanmedian(heard.predicted) == pytest.approx(220)


def test_a_batch_skips_its_work_only_if_the_listener_states_a_version(tmp_path, monkeypatch):
    files = [tmp_path / f"{n}.csv" for n in range(60)]  # enough to start other processes
    for n, file in enumerate(files):
        TONES.assign(time_s=TONES.time_s * (n + 1)).to_csv(file, index=False)

    def skipped(inputs):
        outcomes = forehear.expect_all(inputs, tmp_path / "out", listener=FadingCounts(), jobs=2)
        assert not any(outcome.error for outcome in outcomes)
        return [outcome.skipped for outcome in outcomes]

    assert not any(skipped(files))
    assert pd.read_csv(tmp_path / "out/1.csv").tones_held[1] == 0.5
    assert not any(skipped(files[:2]))
    monkeypatch.setattr(FadingCounts, "version", "1")
    assert (any(skipped(files[:2])), all(skipped(files[:2]))) == (False, True)


@pytest.fixture(scope="module")
def design():
    """Does the last tone stand out? It was heard before, but for a shorter or a longer time."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(120):
        times, gap = rng.integers(1, 6), rng.integers(0, 12)
        pitches = [60] * times + [64] * gap + [60]
        rows.append({"midi_pitch": np.array(pitches), "ioi_s": rng.choice([0.1, 0.4, 1.6])})
    return pd.DataFrame(rows)


@dataclass(frozen=True)
class LastTone(FadingCounts):
    """The same listener, who decides on the last tone alone."""

    kind = "last-tone"
    signal = "last_surprisal"

    def hear(self, steps):
        heard = super().hear(steps)
        last = np.append(np.zeros(len(steps) - 1), heard["surprisal"][-1])
        return heard | {"last_surprisal": last}


def test_it_is_simulated_and_fitted_and_its_saved_file_simulates_it_again(design, run):
    truth = {"half_life_s": 1.0, "threshold": 3.0, "softness": 0.3}
    many = pd.concat([design] * 4)
    trials = forehear.simulate("change", many, listener=LastTone, seed=0, **HEARD, **truth)
    first = design.iloc[0]
    steps = Steps(first.midi_pitch, time_s=first.ioi_s * np.arange(len(first.midi_pitch)))
    bits = LastTone(half_life_s=1).listen(steps).joint_surprisal[-1].item()
    assert trials.p[0] == pytest.approx(1 / (1 + np.exp((3 - bits) / 0.3)))

    Path("trials.csv").write_text(table_text(trials))
    options = "--feature midi_pitch --ioi ioi_s"
    assert run(f"fit change trials.csv {options} --listener last-tone -o fit")[0] == 0
    fitted = pd.read_csv("fit/listeners.csv").iloc[0]
    assert (fitted.model, fitted.beats_baseline) == ("last-tone", True)
    for name, value in truth.items():
        assert fitted[f"{name}_low"] < value < fitted[f"{name}_high"]
    assert fitted.half_life_s_high < 2 * fitted.half_life_s_low
    again = forehear.simulate("change", many, model="fit/listeners/trials.json", ioi="ioi_s")
    assert np.abs(again.p - trials.p).mean() < 0.03


def test_it_is_recovered(design):
    options = {"listener": LastTone(), "listeners": 10, "grid": {"half_life_s": 16}}
    table = forehear.recover("change", design, **HEARD, **options).parameters.set_index("parameter")
    assert table.correlation["half_life_s"] > 0.8
    assert table.coverage["half_life_s"] >= 0.8


def test_it_is_compared_with_drex_on_the_same_trials(design):
    trials = forehear.simulate("change", design, listener=LastTone, seed=0, **HEARD)
    models, cells = [LastTone(), forehear.DREX(order=1)], {"memory": 4, "noise": 2}
    scores = forehear.fit("change", trials, models=models, grid=cells, **HEARD).scores
    assert (scores.model[0], {*scores.model}) == ("last-tone", {"last-tone", "D1", "baseline"})


def test_its_surprisal_is_found_in_eeg(run):
    rng = np.random.default_rng(0)
    events = pd.DataFrame({"time_s": 2 + rng.uniform(0.2, 0.9, 500).cumsum().round(2)})
    events["midi_pitch"] = rng.choice([60, 64, 67], 500, p=[0.7, 0.2, 0.1])
    heard = forehear.to_frame(forehear.expect(events, listener=FadingCounts))
    raw = forehear.eeg.simulate(heard, {"joint_surprisal": (0.15, -2)}, rng=0)
    raw.pick(["Cz", "Fz"]).save("in_raw.fif")
    events.to_csv("events.csv", index=False)
    heard.to_csv("heard.csv", index=False)
    assert run("eeg in_raw.fif --events heard.csv -o before")[0] == 0
    command = "eeg in_raw.fif --events events.csv --feature midi_pitch --listener fading-counts"
    assert run(f"{command} -o within")[0] == 0
    before, within = (pd.read_csv(f"{name}/rerp.csv") for name in ("before", "within"))
    pd.testing.assert_frame_equal(before, within, rtol=1e-5)
    effect = within[within.predictor == "joint_surprisal"]
    assert effect.time_s[effect.beta_uv.idxmin()] == pytest.approx(0.15, abs=0.02)


@dataclass(frozen=True)
class Careless(forehear.Listener):
    kind = "careless"

    mistake: str = "shape"

    def hear(self, steps):
        outputs = {"shape": {"surprisal": [1.0]}, "infinite": {"surprisal": [1, np.inf, 1, 1]}}
        return outputs.get(self.mistake, {})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"listener": "fading-count"}, "Did you mean fading-counts"),
        ({"listener": FadingCounts, "halflife_s": 1}, "Did you mean half_life_s"),
        ({"listener": FadingCounts, "half_life_s": 0}, "half_life_s must be a number of at least"),
        ({"listener": FadingCounts, "threshold": 0.5}, "change probability, which this listener"),
        ({"listener": FadingCounts, "extras": "beliefs"}, "has no extras"),
        ({"listener": FadingCounts, "prior_from": TONES}, "does not learn from other material"),
        ({"listener": FadingCounts, "model": forehear.DREX()}, "of the kind drex, not fading"),
        ({"model": forehear.ShepardListener()}, "does not listen to sequences"),
        ({"listener": Careless()}, r"gave surprisal the shape \(1,\), not \(4, 1\)"),
        ({"listener": Careless("infinite")}, "step number 2 impossible"),
        ({"listener": Careless("none")}, "one of them named surprisal"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        forehear.expect(TONES, **options)


def test_without_times_it_is_refused(design):
    with pytest.raises(InputError, match="needs the time of each step"):
        forehear.expect(TONES[["midi_pitch"]], listener=FadingCounts)
    with pytest.raises(InputError, match=r"needs the time of each step.*--ioi"):
        forehear.simulate("change", design, features="midi_pitch", listener=FadingCounts)


def test_a_listener_cannot_take_one_of_our_names_or_forget_its_decorator():
    with pytest.raises(InputError, match="forehear has a listener named drex"):
        type("Mine", (forehear.Listener,), {"kind": "drex"})

    class Undecorated(FadingCounts):
        rate: float = 1.0

    with pytest.raises(TypeError, match=r"needs @dataclass\(frozen=True\)"):
        Undecorated()


def test_a_listener_may_take_a_column_of_labels(monkeypatch, tmp_path):
    syllables = TONES.assign(syllable=["ba", "=ti", None, "ba"])
    with pytest.raises(InputError, match="'ba' is not a number"):
        forehear.expect(syllables, features="syllable", listener=FadingCounts)
    monkeypatch.setattr(FadingCounts, "takes_categories", True)
    files = tmp_path / "a.nc", tmp_path / "a.png"
    forehear.expect(syllables, *files, features="syllable", listener=FadingCounts)
    table = forehear.to_frame(heard := forehear.load(files[0])).astype(object).fillna("")
    assert table.syllable.tolist() == ["ba", "=ti", "", "ba"]
    assert table.syllable_predicted.tolist() == ["", "ba", "=ti", "=ti"]
    assert "=ti (ba)" in forehear.summary(heard)
