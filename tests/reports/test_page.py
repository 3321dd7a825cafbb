"""The page that plays, as a file: what it holds, and who can write it."""

import json
import re
import zlib
from base64 import b64decode
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mido import Message, MidiFile, MidiTrack
from numpy.testing import assert_allclose
from scipy.signal import correlate

import forehear
from forehear import InputError, Sound, stimuli
from forehear.reports.html import player

pytestmark = pytest.mark.usefixtures("run")  # for its empty folder
TUNE = [60, 62, 64, 62, 60, 73]


def held(html, name):
    return re.search(rf'<script id="{name}"[^>]*>(.*?)</script>', html, re.S)[1]


def sound_in(html):
    Path("heard.webm").write_bytes(b64decode(held(html, "audio")))
    return forehear.read_sound("heard.webm")


def values_in(packed, dtype="<f4"):
    by_byte = np.frombuffer(zlib.decompress(b64decode(packed["bytes"])), np.uint8)
    return by_byte.reshape(np.dtype(dtype).itemsize, -1).T.copy().view(dtype).ravel()


def pitch_at(sound, time_s):
    piece = sound.samples[round(time_s * sound.rate_hz) :][: sound.rate_hz // 10, 0]
    spectrum = abs(np.fft.rfft(piece * np.hanning(len(piece)), sound.rate_hz))
    return round(69 + 12 * np.log2(spectrum.argmax() / 440))


def write_score(path):
    notes = [
        Message(kind, note=note, time=time)
        for note in TUNE
        for kind, time in (("note_on", 0), ("note_off", 480))
    ]
    MidiFile(tracks=[MidiTrack(notes)]).save(path)


@pytest.mark.parametrize("scale", [0.1, 3000])
def test_the_page_plays_the_sound_in_time_and_never_clips_it(scale):
    wave = np.convolve(np.random.default_rng(0).normal(size=48_000), np.hanning(30) / 10, "same")
    forehear.expect(Sound(scale * wave[:, None] * [1, 0.1], 48_000), "a.html")
    left, right = sound_in(Path("a.html").read_text("utf-8")).samples.T
    assert abs(correlate(left, wave).argmax() - (len(wave) - 1)) < 48  # a millisecond
    assert_allclose(left.std(), min(scale, 1 / abs(wave).max()) * wave.std(), rtol=0.1)
    assert_allclose(right.std(), left.std() / 10, rtol=0.2)


def test_the_same_input_gives_the_same_page_by_any_route(run):
    forehear.write_sound(stimuli.melody([220, 330, 440]), "a.wav")
    assert run("expect a.wav -o a.html -o a.nc")[0] == 0
    assert run("expect a.wav -o out/ --format html")[0] == 0
    forehear.save(result := forehear.expect("a.wav"), "b.html")
    forehear.save(forehear.play(forehear.load("a.nc"), sound="a.wav"), "c.html")
    assert len({Path(f"{name}.html").read_bytes() for name in ("a", "b", "c", "out/a")}) == 1
    Path("a.html").write_text("mine")
    assert "--force" in run("expect a.wav -o a.html")[2]
    with pytest.raises(InputError, match="does not hold its sound; give it"):
        forehear.play(forehear.load("a.nc"))
    with pytest.raises(InputError, match=r"it lasts 0\.1 s, but the result runs to 0\.4"):
        forehear.play(result, sound=stimuli.melody([220], tone_s=0.1))
    forehear.write_sound(stimuli.melody([220] * 4), "a.wav")
    with pytest.raises(InputError, match=r"a\.wav has changed or moved since it was heard"):
        forehear.play(result)


@pytest.mark.parametrize("feature", ["midi_pitch", "ioi_s"])
def test_a_score_is_played_at_its_pitches_whatever_is_heard(feature):
    write_score("a.mid")
    sound = sound_in(forehear.play(forehear.expect("a.mid", features=feature)).html)
    assert [pitch_at(sound, 0.5 * n + 0.05) for n in range(6)] == TUNE


def test_a_table_is_played_group_after_group_with_its_own_timing():
    hz = 440 * 2 ** ((np.array(TUNE) - 69) / 12)
    table = pd.DataFrame({"trial": [1, 2] * 3, "time_s": [5, 5, 5.4, 5.4, 5.8, 5.8], "f_hz": hz})
    sound = sound_in(forehear.play(forehear.expect(table, features="f_hz", by="trial")).html)
    onsets_s = [0, 0.4, 0.8, 1.8, 2.2, 2.6]
    assert [pitch_at(sound, time_s + 0.02) for time_s in onsets_s] == TUNE[::2] + TUNE[1::2]


def test_steps_without_pitch_are_played_as_tones_and_the_page_says_so():
    html = forehear.play(forehear.DREX().listen([0.1, 0.2, np.nan, 0.3])).html
    assert [pitch_at(sound_in(html), time_s) for time_s in (0.02, 0.27, 0.77)] == [57, 69, 81]
    assert "tones that rise and fall with x" in html


def test_a_page_names_no_folder():
    (table := Path("private.csv").resolve()).write_text("time_s,x\n0,60\n1,NaN\n2,63\n3,61\n")
    page = forehear.play(forehear.expect(table, features="x", prior_from=[table])).html
    assert "prior from private.csv: 1 of 4 values" in page
    assert table.parent.name not in page


def test_a_long_result_is_thinned_with_its_peak(monkeypatch):
    monkeypatch.setattr(player, "_MOST_VALUES", 500)
    x = np.random.default_rng(0).normal(size=2000)
    x[1234] = 30
    result = forehear.DREX(memory=10).listen(forehear.Steps(x, time_s=np.arange(2000) / 1000))
    (section,) = json.loads(held(forehear.play(result).html, "data"))["sections"]
    rows = np.rint(values_in(section["steps"], "<f8").cumsum() / 1000).astype(int)
    assert 1234 in rows
    assert len(rows) < 120
    bits = values_in(section["charts"][2]["traces"][0]["values"])
    assert_allclose(bits, result.joint_surprisal[rows], rtol=2e-5)


@dataclass(frozen=True)
class Bare(forehear.Listener):
    kind = "bare"

    def hear(self, steps):
        return {"surprisal": np.ones(len(steps)), "boredom": np.arange(len(steps))}


@pytest.mark.parametrize("listener", ["layered", "melody", "memory", "ppm", Bare])
def test_every_listener_has_a_page(listener):
    write_score("a.mid")
    result = forehear.expect("a.mid", "a.html", listener=listener)
    html = Path("a.html").read_text("utf-8")
    assert f"{result.joint_surprisal.max().item():.2f} bits" in html
    assert listener is not Bare or "<b>boredom</b>" in html


def test_what_has_no_page_is_refused(run):
    forehear.write_sound(stimuli.melody([220]), "a.wav")
    assert "extension must be one of" in run("pitch a.wav --at 0.1 -o a.html")[2]
    write_score("a.mid")
    with pytest.raises(InputError, match="must all be of the same input"):
        forehear.play(forehear.expect("a.wav"), forehear.expect("a.mid"))
    with pytest.raises(InputError, match="not a result of table"):
        forehear.play(pd.DataFrame())
