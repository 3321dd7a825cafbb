"""Files of format 1, which every later version must open whole. They are never made again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.io import loadmat

import forehear
from forehear import stimuli

STORED = Path(__file__).parent / "format-1"


def record(name):
    return json.loads((STORED / f"{name}.json").read_text("utf-8"))


def test_a_result_opens_and_its_listener_gives_it_again(tmp_path):
    stored = forehear.load(STORED / "expect.nc")
    again = forehear.expect(STORED / "tones.csv", model=STORED / "expect.json", threshold=0.5)
    pd.testing.assert_frame_equal(forehear.to_frame(stored), forehear.to_frame(again))
    assert_allclose(loadmat(STORED / "expect.mat")["surprisal"], again.surprisal)
    forehear.save(stored, tmp_path / "figure.png")


def test_a_track_opens(tmp_path):
    forehear.save(forehear.load(STORED / "track.nc"), tmp_path / "track.csv")
    assert pd.read_csv(tmp_path / "track.csv").shape == (50, 5)


@pytest.mark.parametrize(
    ("task", "paradigm"),
    [
        ("change", stimuli.Fractal(repeats=1, tones=[20])),
        ("contraction", stimuli.Contraction(repeats=10)),
        ("octave", stimuli.Octave(repeats=1)),
        ("shepard", stimuli.Shepard(repeats=1)),
        ("two-notes", stimuli.TwoNotes(ears="diotic", harmonics=[2])),
    ],
)
def test_a_fitted_listener_answers_as_it_did(task, paradigm):
    trials = paradigm.design(rng=0)[:4]
    p = forehear.simulate(task, trials, model=STORED / f"{task}.json").p
    assert_allclose(p, pd.read_csv(STORED / "answers.csv")[task], atol=1e-3)


def test_a_gpfa_model_gives_its_result_again():
    again = forehear.fit_gpfa(STORED / "spikes.csv", model=STORED / "gpfa.json").result
    assert_allclose(again.latent, forehear.load(STORED / "gpfa.nc").latent, atol=0.01)


def test_a_sets_settings_make_its_paradigm():
    saved = record("settings")
    assert stimuli.PARADIGMS[saved["paradigm"]](**saved["settings"]) == stimuli.AMTone()


def test_findings_are_added_to(tmp_path):
    shutil.copy(STORED / "findings.json", tmp_path)
    forehear.replicate("pattern", tmp_path)
    assert list(pd.read_csv(tmp_path / "summary.csv").study) == ["oddball", "pattern"]


def test_a_later_format_is_refused(tmp_path):
    (later := tmp_path / "later.json").write_text(
        json.dumps(record("gpfa") | {"format_version": 9})
    )
    with pytest.raises(forehear.InputError, match="upgrade forehear"):
        forehear.fit_gpfa(STORED / "spikes.csv", model=later)
