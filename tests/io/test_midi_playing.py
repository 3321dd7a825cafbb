"""MIDI files as sequencers, notation programs and keyboards write them."""

import struct
from pathlib import Path

import mido
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scores import meta, note, write_score

from forehear import InputError
from forehear.features.extracting import extract
from forehear.features.reading import Reading
from forehear.io.midi import read_score

CASES = Path(__file__).parent / "cases"
SCALE = [60, 62, 64, 65, 67]


def send(tick, kind, **fields):
    return [(tick, mido.Message(kind, **fields))]


def controls(tick, *pairs):
    return [e for c, v in pairs for e in send(tick, "control_change", control=c, value=v)]


def bend(tick, share, channel=0):
    return send(tick, "pitchwheel", pitch=int(8192 * share), channel=channel)


def chunk(kind, data):
    return kind + struct.pack(">L", len(data)) + data


def midi(*tracks, count=None):
    header = chunk(b"MThd", struct.pack(">HHH", 1, count or len(tracks), 500))
    return header + b"".join(chunk(b"MTrk", bytes.fromhex(track)) for track in tracks)


def heard(path, feature="midi_pitch", **options):
    return extract(path, Reading(features=feature, **options)).values[feature]


@pytest.fixture
def notes(tmp_path):
    return lambda *tracks: read_score(write_score(tmp_path / "a.mid", *tracks)).notes


@pytest.mark.parametrize("name", ["alien_chunk", "cc_255"])
def test_what_has_no_bearing_on_the_notes_is_passed_over(name):
    assert_array_equal(heard(CASES / f"{name}.mid"), SCALE)


C, D = "00 903c50 64 803c40", "00 903e50 64 803e40"


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(midi(f"{C} 00 f7 02 f301 {D}"), id="escape"),
        pytest.param(midi(f"{C} 00 f0 03 43ff01 00 f7 02 80f7 {D}"), id="divided sysex"),
        pytest.param(midi("00 903c50 64 3c00 00 f0 02 7ef7 00 3e50 64 3e00"), id="running status"),
        pytest.param(b"RIFF\0\0\0\0RMIDdata\0\0\0\0" + midi(C + D) + b"LIST\4\0\0\0", id="RIFF"),
        pytest.param(midi(C, "64" + D[2:], count=1), id="too few tracks counted"),
    ],
)
def test_other_ways_to_write_two_notes(tmp_path, data):
    (tmp_path / "a.mid").write_bytes(data)
    notes = read_score(tmp_path / "a.mid").notes
    assert_allclose(notes[["onset_s", "duration_s", "midi_pitch"]], [[0, 0.1, 60], [0.1, 0.1, 62]])


def test_a_pitch_out_of_range_is_not_guessed(tmp_path):
    (tmp_path / "a.mid").write_bytes(midi("00 90ff50"))
    with pytest.raises(InputError, match="malformed"):
        read_score(tmp_path / "a.mid")


def test_a_note_of_no_length_displaces_no_other():
    assert_array_equal(heard(CASES / "grace_zero.mid"), [60, 62, 60])
    assert_array_equal(heard(CASES / "grace_zero.mid", chords="all"), [60, 64, 62, 60])


@pytest.mark.parametrize(("rule", "pitch"), [("top", 64), ("bottom", 59)])
@pytest.mark.parametrize("end", [500, 501, 499], ids=["none", "a tick", "released first"])
def test_grace_notes_of_other_programs(tmp_path, rule, pitch, end):
    strike, release = note(500, max(end, 500), pitch)
    grace = [release, strike] if end < 500 else [strike, release]
    path = write_score(tmp_path / "a.mid", [note(0, 500, 60), grace, note(500, 900, 62)])
    assert_array_equal(heard(path, chords=rule), [60, 62])


def test_notes_that_all_have_no_length_are_kept(tmp_path):
    path = write_score(tmp_path / "a.mid", [note(100 * p, 100 * p, p) for p in SCALE])
    assert_array_equal(heard(path), SCALE)


def test_a_lost_release_does_not_lengthen_later_notes():
    assert_allclose(heard(CASES / "lost_note_off.mid", "duration_s"), [np.nan] + [0.25] * 7)


@pytest.mark.parametrize("control", [120, 123])
def test_all_notes_off_ends_the_notes_of_its_channel(notes, control):
    track = [note(0, None, 60), note(0, 900, 64), note(0, 900, 67, channel=1)]
    found = notes([*track, controls(300, (control, 0)), note(300, 400, 60)])
    assert_allclose(found.duration_s, [0.3, 0.3, 0.9, 0.1])


def test_all_notes_off_at_the_end_does_not_stand_for_a_lost_release(notes):
    found = notes([note(0, None, 60), note(500, 600, 60), controls(9000, (123, 0))])
    assert_allclose(found.duration_s, [np.nan, 0.1])


def test_pitch_bend():
    assert_array_equal(heard(CASES / "pitch_bend.mid"), [60, 62, 64, 65.5, 67, 64])
    assert_array_equal(heard(CASES / "pitch_bend.mid", "interval_st")[1:], [2, 2, 1.5, 1.5, -3])


@pytest.mark.parametrize(
    ("events", "pitch"),
    [
        pytest.param([controls(0, (101, 0), (100, 0), (6, 12)), bend(0, 0.5)], 66, id="range"),
        pytest.param(
            [controls(0, (101, 0), (100, 0), (6, 1), (38, 50)), bend(0, -1)], 58.5, id="cents"
        ),
        pytest.param(
            [controls(0, (101, 0), (100, 0), (99, 1), (98, 8), (6, 64)), bend(0, 0.5)],
            61,
            id="another parameter",
        ),
        pytest.param([bend(0, 0.5), controls(50, (121, 0))], 60, id="reset"),
        pytest.param([bend(0, 0.5, channel=1)], 60, id="another channel"),
        pytest.param([bend(90, -1), bend(130, -0.5), bend(160, 0.25)], 60.5, id="scoop"),
        pytest.param([bend(0, 0.25), bend(550, -1)], 60.5, id="fall"),
        pytest.param([bend(600, 0.5)], 60, id="for the next note"),
        pytest.param([meta(0, "midi_port", port=1), bend(0, 0.5)], 60, id="another port"),
    ],
)
def test_a_note_has_the_bend_that_it_is_held_at(notes, events, pitch):
    assert notes([note(100, 600, 60)], events).midi_pitch.tolist() == [pitch]


def test_the_pedal_does_not_count_and_is_mentioned():
    steps = extract(CASES / "sustain.mid", Reading(features="duration_s"))
    assert_allclose(steps.values["duration_s"], [0.125] * 3)
    assert steps.notices == [
        "the sustain pedal prolongs 3 note(s), but duration_s ends with the key"
    ]
    assert extract(CASES / "sustain.mid", Reading()).notices == []


@pytest.mark.parametrize("typed", ["Flûte", "FLU\N{COMBINING CIRCUMFLEX ACCENT}TE"])
def test_a_track_named_in_utf8(typed):
    assert_array_equal(heard(CASES / "utf8_track_name.mid", track=typed), SCALE)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
@pytest.mark.parametrize("name", ["Flûte", "Voix aiguë", "Baß", "Trompète", "Mão", "Violon à"])
def test_short_names_are_not_garbled(tmp_path, name, encoding):
    text = name.encode(encoding)
    (tmp_path / "a.mid").write_bytes(midi(f"00 ff03 {len(text):02x} {text.hex()} {C}"))
    assert read_score(tmp_path / "a.mid").track_names == [name]
