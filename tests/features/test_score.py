import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scores import meta, note, write_score

from forehear import InputError
from forehear.features.extracting import extract
from forehear.features.reading import Reading
from forehear.features.score import FEATURES

TUNE = [meta(0, "track_name", name="Flute"), note(10, 600, 72), note(500, 1100, 76)]
BASS = [meta(0, "track_name", name="Cello"), note(0, 500, 48), note(500, 1000, 43)]
DRUMS = [note(250, 260, 36, channel=9), note(750, 760, 38, channel=9)]


@pytest.fixture
def steps(tmp_path):
    return lambda *tracks, **options: extract(
        write_score(tmp_path / "a.mid", *tracks), Reading(**options)
    )


def test_every_feature(steps):
    heard = steps([note(0, 400, 60), note(500, 750, 64), note(1500, None, 57)], features=FEATURES)
    assert_allclose(heard.time_s, [0, 0.5, 1.5])
    expected = [[60, np.nan, np.nan, 0.4, 80], [64, 4, 0.5, 0.25, 80], [57, -7, 1, np.nan, 80]]
    assert_allclose(heard.matrix, expected)
    assert heard.notices == ["1 note(s) never end, so their duration_s is missing"]


@pytest.mark.parametrize(
    ("options", "pitches"),
    [
        ({}, [72, 76]),
        ({"chords": "bottom"}, [48, 43]),
        ({"chords": "all"}, [48, 72, 43, 76]),
        ({"track": "cello"}, [48, 43]),
        ({"track": 1}, [48, 43]),
        ({"track": ["0", "2"]}, [72, 76]),
    ],
)
def test_chords_and_tracks(steps, options, pitches):
    assert_array_equal(steps(TUNE, BASS, DRUMS, **options).values["midi_pitch"], pitches)


def test_what_is_left_out_is_counted(steps):
    drums, chords = steps(TUNE, BASS, DRUMS).notices
    assert "left out 2 drum notes" in drums
    assert "kept the top note of each chord and left out 2 of 4 notes" in chords


def test_a_fast_legato_run_loses_nothing(steps):
    run = [note(25 * n, 25 * n + 35, 60 + n) for n in range(12)]
    assert_array_equal(steps(run).values["midi_pitch"], range(60, 72))


def test_drums_have_a_rhythm_but_no_pitch(steps):
    assert_allclose(steps(DRUMS, features="ioi_s").values["ioi_s"], [np.nan, 0.5])
    with pytest.raises(InputError, match="all drums, which have no pitch; try --feature ioi_s"):
        steps(DRUMS)


def test_a_steady_beat_is_exactly_steady(steps):
    heard = steps([note(333 * n, 333 * n + 100, 60) for n in range(500)], features="ioi_s")
    assert set(heard.values["ioi_s"][1:]) == {0.333}


def test_an_unknown_track_lists_the_known(steps):
    with pytest.raises(InputError, match=r"no track Oboe .* are 0 \(Flute\), 1 \(Cello\), 2$"):
        steps(TUNE, BASS, DRUMS, track="Oboe")


def test_no_notes(steps):
    with pytest.raises(InputError, match="the file has no notes"):
        steps([meta(0, "track_name", name="Tacet")])
