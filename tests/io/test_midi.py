import mido
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scores import meta, note, write_score

from forehear import InputError
from forehear.io.midi import read_score


def test_every_public_file_gives_its_notes(data):
    notes = pd.read_csv(data / "midi/expected_notes.csv")
    for name in pd.read_csv(data / "midi/expected_files.csv").file:
        got, expected = read_score(data / "midi" / name).notes, notes[notes.file == name]
        if name.endswith("type-2.mid"):  # its second track follows the first
            expected = expected.assign(onset_s=expected.onset_s + 4.5 * expected.track)
        order = ["track", "channel", "midi_pitch", "onset_s"]
        got, expected = got.sort_values(order), expected.sort_values(order)
        for column in [*order, "velocity"]:
            assert_allclose(got[column].astype(float), expected[column], atol=1e-3, err_msg=name)


def test_tempo_counts_on_any_track(tmp_path):
    melody = [note(0, 500, 60), note(1000, 1500, 62), note(2000, 2500, 64)]
    path = write_score(tmp_path / "a.mid", melody, [meta(1000, "set_tempo", tempo=250_000)])
    notes = read_score(path).notes
    assert_allclose(notes[["onset_s", "duration_s"]], [[0, 0.5], [1, 0.25], [1.5, 0.25]])


def test_smpte_time_ignores_tempo(tmp_path):
    track = [meta(0, "set_tempo", tempo=250_000), note(1500, 2000, 60)]
    path = write_score(tmp_path / "a.mid", track, division=-25 * 256 + 40)
    assert_allclose(read_score(path).notes.onset_s, [1.5])


@pytest.mark.parametrize(("kind", "content"), [(0x59, [12, 7]), (0x4B, [1])])
def test_odd_meta_events_cost_neither_notes_nor_time(tmp_path, kind, content):
    track = [[(400, mido.UnknownMetaMessage(kind, content))], note(1000, 1100, 60)]
    assert_allclose(read_score(write_score(tmp_path / "a.mid", track)).notes.onset_s, [1])


def test_overlapping_and_endless_notes_all_have_onsets(tmp_path):
    track = [note(0, 300, 60), note(200, 600, 60), note(700, None, 64)]
    notes = read_score(write_score(tmp_path / "a.mid", track)).notes
    assert_array_equal(notes.midi_pitch, [60, 60, 64])
    assert_allclose(notes.duration_s, [0.3, 0.4, float("nan")])


def test_no_cut_goes_unnoticed(tmp_path):
    path = write_score(tmp_path / "a.mid", [note(0, 300, 60)], [note(0, 300, 64)])
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"truncated|not a standard MIDI file"):
            read_score(path)
