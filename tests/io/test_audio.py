import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_allclose
from scipy import signal

import forehear
from forehear import InputError, Sound

NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, (96_000, 2))


def test_every_public_file_gives_its_rate_channels_length_and_level(data):
    for row in pd.read_csv(data / "audio/expected.csv").itertuples():
        sound = forehear.read_sound(data / "audio" / row.file)
        assert (sound.rate_hz, sound.channels) == (row.rate_hz, row.channels)
        # The FFmpeg of PyAV 19 drops the padding of AAC's last block, which the reference keeps.
        assert 0 <= row.frames_ffmpeg - len(sound.samples) < (1024 if row.codec == "aac" else 1)
        assert 10 * np.log10(np.mean(sound.samples**2)) == pytest.approx(
            row.rms_dbfs_ffmpeg, abs=0.01
        )
        high_pass = signal.butter(2, 20, "high", fs=sound.rate_hz, output="sos")
        audible = signal.sosfilt(high_pass, sound.samples, axis=0)
        level_db = forehear.expect(data / "audio" / row.file, frame_s=0.05).input[:, 0]
        assert 10 * np.log10(np.mean(10 ** (level_db / 10))) == pytest.approx(
            10 * np.log10(np.mean(audible**2)), abs=0.06
        ), row.file


@pytest.mark.parametrize("suffix", ["flac", "mp3", "ogg"])
def test_compressed_files_start_at_the_same_sample(data, suffix):
    wav, other = (forehear.read_sound(data / f"audio/lena.{s}").samples for s in ("wav", suffix))
    assert np.corrcoef(wav[:, 0], other[:, 0])[0, 1] > 0.999


@pytest.mark.parametrize("channels", [1, 2, 3, 8, 16, 64])
def test_any_number_of_channels_comes_back_in_order(tmp_path, channels):
    samples = np.random.default_rng(1).uniform(-1, 1, (9000, channels))
    forehear.write_sound(Sound(samples, 22_050), tmp_path / "a.wav")
    assert_allclose(forehear.read_sound(tmp_path / "a.wav").samples, samples, atol=2e-7)


@pytest.mark.parametrize(
    "suffix", ["wav", "rf64", "w64", "aiff", "au", "caf", "nist", "flac", "ogg", "mp3"]
)
@pytest.mark.parametrize("kept", [0.5, 0.9])
def test_a_truncated_file_is_refused(tmp_path, suffix, kept):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, NOISE, 16_000)
    assert len(forehear.read_sound(path).samples) == len(NOISE)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"a\.{suffix}: .*(truncated|damaged)"):
        forehear.read_sound(path)


def test_a_streamed_wav_of_unknown_length_is_whole(tmp_path):
    soundfile.write(tmp_path / "a.wav", NOISE, 16_000)
    content = bytearray((tmp_path / "a.wav").read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4
    (tmp_path / "a.wav").write_bytes(content)
    assert len(forehear.read_sound(tmp_path / "a.wav").samples) == len(NOISE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"time,pitch\n" * 50, "not a sound file"),
        (None, "No such file"),
    ],
)
def test_what_is_not_sound_is_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.wav: .*{message}"):
        forehear.read_sound(tmp_path / "a.wav")


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("other.wav", NOISE, 16_000)
    (tmp_path / "a.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(InputError, match="not a sound file"):
        forehear.read_sound("a.wav")


def test_a_sound_that_would_clip_is_not_written(tmp_path):
    with pytest.raises(InputError, match=r"would clip; lower it by 6\.0 dB"):
        forehear.write_sound(Sound(4 * NOISE, 16_000), tmp_path / "a.wav")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("samples", "message"),
    [(NOISE.T, r"\(time, channel\); got \(2, 96000\)"), (np.arange(9), "floats with full scale")],
)
def test_samples_in_another_convention_are_refused(samples, message):
    with pytest.raises(InputError, match=message):
        Sound(samples, 16_000)


@pytest.mark.parametrize(
    ("samples", "message"),
    [(np.full(99, np.nan), "not a finite number"), (np.zeros((99, 9)), "FLAC cannot hold 9")],
)
def test_a_sound_that_a_file_cannot_hold_is_not_written(tmp_path, samples, message):
    with pytest.raises(InputError, match=message):
        forehear.write_sound(Sound(samples, 16_000), tmp_path / "a.flac")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on a file's size")
def test_a_write_that_runs_out_of_room_names_the_cause_and_leaves_nothing(tmp_path):
    program = """
import resource, numpy
from forehear import InputError, Sound, write_sound
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
try:
    write_sound(Sound(numpy.zeros(100_000), 8000), "a.wav")
except InputError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-Bc", program], cwd=tmp_path, capture_output=True)
    assert (done.stdout, done.stderr) == (b"a.wav: File too large\n", b"")
    assert not list(tmp_path.iterdir())


def test_a_tag_that_is_not_utf8_is_no_obstacle(tmp_path):
    with soundfile.SoundFile(path := tmp_path / "tagged.wav", "w", 8000, 1) as file:
        file.title = "Etude"
        file.write(np.zeros(800))
    path.write_bytes(path.read_bytes().replace(b"Etude", b"\xc9tude"))
    assert forehear.read_sound(path).samples.shape == (800, 1)


def test_whole_data_are_read_though_the_outer_size_is_too_high(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", NOISE, 16_000)
    content = bytearray(path.read_bytes())
    content[4:8] = (len(content) + 36).to_bytes(4, "little")
    path.write_bytes(content)
    assert len(forehear.read_sound(path).samples) == len(NOISE)


def write_film(path, codec, pieces):
    """Three seconds of picture, and a tone of 0.512 s from each of the starts in ``pieces``."""
    tone = 0.3 * np.sin(np.arange(24_576, dtype=np.float32) / 10)
    with av.open(path, "w") as film:
        picture = film.add_stream("mpeg4", rate=10, width=32, height=32)
        track = film.add_stream(codec, rate=48_000, layout="mono")
        black = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
        for black.pts in range(30):
            film.mux(picture.encode(black))
        for start_s in pieces:
            for first in range(0, len(tone), 1024):
                frame = av.AudioFrame.from_ndarray(tone[None, first : first + 1024], "flt", "mono")
                frame.rate, frame.pts = 48_000, round(48_000 * start_s) + first
                frame.time_base = Fraction(1, 48_000)
                film.mux(track.encode(frame))
        film.mux(picture.encode() + track.encode())


@pytest.mark.parametrize(
    ("name", "codec", "pieces"),
    [
        ("late.mp4", "aac", [0.5]),
        ("late.mov", "pcm_f32le", [1.25]),
        ("gap.mkv", "pcm_f32le", [0, 1.5]),
        ("both.mkv", "pcm_f32le", [0.25, 2]),
    ],
)
def test_a_films_sound_keeps_step_with_its_picture(tmp_path, name, codec, pieces):
    write_film(tmp_path / name, codec, pieces)
    loud = np.flatnonzero(np.abs(forehear.read_sound(tmp_path / name).samples) > 0.15)
    assert_allclose(loud[np.diff(loud, prepend=-999) > 480] / 48_000, pieces, atol=0.002)
