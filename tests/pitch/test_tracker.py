from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, signal

import forehear
from forehear import InputError, Sound, track_pitch
from forehear.pitch.tracker import chain, evidence, spectra, track

RATE_HZ = 16_000


def sung(f0_hz, rate_hz=RATE_HZ, harmonics=range(1, 9)):
    """``f0_hz`` has a value for each sample, or 0 for a rest."""
    phase = 2 * np.pi * np.cumsum(f0_hz) / rate_hz
    x = sum(np.sin(h * phase) / h for h in harmonics if h * f0_hz.max() < rate_hz / 2)
    return 0.2 * x * signal.fftconvolve(f0_hz > 0, np.hanning(161) / 80, "same").round(9)


def glide(rate_hz=RATE_HZ):
    return np.geomspace(110, 440, 2 * rate_hz)


def cents(a, b):
    return 1200 * np.log2(np.asarray(a) / b)


@pytest.mark.parametrize("harmonics", [[1], range(1, 9), range(2, 7), [1, 3, 5, 7]])
@pytest.mark.parametrize("f0_hz", [55, 123, 260, 700, 1500])
def test_steady_tones_of_many_timbres(f0_hz, harmonics):
    found = track_pitch(sung(np.full(RATE_HZ, float(f0_hz)), harmonics=harmonics), RATE_HZ)
    steady = found.isel(time=slice(10, -10))
    assert np.abs(cents(steady.f0_hz, f0_hz)).max() < 1
    assert steady.voicing.min() > 0.9
    assert ((steady.f0_low_hz < f0_hz) & (f0_hz < steady.f0_high_hz)).all()


@pytest.mark.parametrize("rate_hz", [8000, 22_050, 96_000])
@pytest.mark.parametrize("causal", [False, True])
def test_a_glide_at_any_rate_is_followed_on_time(rate_hz, causal):
    found = track_pitch(sung(glide(rate_hz), rate_hz), rate_hz, causal=causal)
    assert_allclose(found.time_s, np.arange(200) / 100)
    assert np.abs(cents(found.f0_hz, 110 * 2**found.time_s.values)[5:-5]).max() < 15


@pytest.mark.parametrize(
    "changed",
    [
        lambda x: 1e-6 * x,
        lambda x: x + 0.7,
        lambda x: np.c_[x, -x],
        lambda x: (3e4 * x).astype(np.int16),
    ],
)
def test_level_offset_and_antiphase_change_nothing(changed):
    x = sung(glide())
    plain, other = track_pitch(x, RATE_HZ), track_pitch(changed(x), RATE_HZ)
    assert np.abs(cents(other.f0_hz, plain.f0_hz)).max() < 1
    assert_allclose(other.voicing, plain.voicing, atol=0.01)


def test_clipping_keeps_the_pitch():
    found = track_pitch(sung(glide()).clip(-0.02, 0.02), RATE_HZ)
    assert np.abs(cents(found.f0_hz, 110 * 2**found.time_s.values)[5:-5]).max() < 25


@pytest.mark.parametrize("x", [np.zeros(9000), np.full(9000, 0.3), np.zeros(10)])
def test_silence_is_unvoiced_and_finite(x):
    found = track_pitch(x, 44_100)
    assert (found.voicing == 0).all()
    assert found.f0_hz.to_series().between(50, 1600).all()


@pytest.mark.parametrize("pole", [0, 0.9, 0.99])
def test_noise_is_unvoiced(pole):
    x = signal.lfilter([1], [1, -pole], np.random.default_rng(0).standard_normal(5 * RATE_HZ))
    assert (track_pitch(x, RATE_HZ).voicing > 0.5).mean() < 0.03


def test_causal_tracking_looks_no_further_than_its_windows():
    x = sung(glide()) + 0.1 * np.random.default_rng(0).standard_normal(2 * RATE_HZ)
    other = np.r_[x[:RATE_HZ], 100 * x[::-1]]
    a, b = (track_pitch(each, RATE_HZ, causal=True).isel(time=slice(92)) for each in (x, other))
    assert_allclose(a.f0_hz, b.f0_hz, rtol=1e-4)
    assert_allclose(a.voicing, b.voicing, atol=1e-3)


@pytest.mark.parametrize("causal", [False, True])
def test_the_chain_equals_a_sum_over_all_paths(causal):
    model = chain.Chain(1, 0, drift=1.5, step=2.5, waver=0.4, jump=0.05, switch=0.2, settle=0.1)
    scores, apart = np.random.default_rng(0).normal(size=(4, 3)), linalg.toeplitz(range(3))
    decays = np.exp(-np.arcsinh(1 / np.array([1.5, 2.5, 0.4])))
    moves = linalg.block_diag(*(0.95 * (1 - d) / (1 + d) * d**apart + 0.05 / 3 for d in decays))
    motion = moves @ np.kron([[0.7, 0.2, 0.1], [0.2, 0.7, 0.1], [0.01, 0.01, 0.98]], np.eye(3))
    first = np.repeat([1, 1, 10], 3) @ motion
    held = 0.3 + 0.7 * np.exp(scores)
    ratios, expected = np.c_[np.ones((4, 3)), np.exp(scores), held], np.zeros((4, 3, 3))
    for frame in range(4):
        heard = frame + 1 if causal else 4
        paths = np.array(list(product(range(9), repeat=heard)))
        weights = first[paths[:, 0]] * motion[paths[:, :-1], paths[:, 1:]].prod(axis=1)
        weights *= ratios[range(heard), paths].prod(axis=1)
        expected[frame].flat = np.bincount(paths[:, frame], weights) / weights.sum()
    resting = expected[:, 2] * 0.3 / held
    expected[:, 0] += resting
    expected[:, 1] += (expected[:, 2] - resting) @ [[7, 1, 0], [1, 6, 1], [0, 1, 7]] / 8
    beliefs = np.concatenate(list(model.beliefs(iter([scores[:1], scores[1:]]), causal=causal)))
    assert_allclose(beliefs, expected[:, :2])


@pytest.mark.parametrize("width", spectra.WINDOWS)
def test_the_power_equals_a_spectrogram(width):
    x = np.random.default_rng(0).normal(3, 1, (2, 20 * spectra.HOP)).astype(np.float32)
    power, _ = spectra._power(x.reshape(2, -1, spectra.HOP).swapaxes(1, 2).copy(), width)
    window, spare = signal.get_window("hann", width), (spectra.SPAN - width) // 2
    *_, expected = signal.spectrogram(
        x[:, spare : x.shape[1] - spare],
        window=window,
        noverlap=width - spectra.HOP,
        nfft=2 * len(power) - 2,
        detrend=lambda frames: frames - np.average(frames, -1, window, keepdims=True),
        return_onesided=False,
    )
    assert_allclose(power, expected.sum(axis=0)[: len(power)], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("pairs", "frames"), [(range(9, 14), 1), (range(200, 231), 23)])
def test_the_network_equals_its_sums_written_out(pairs, frames):
    rng, heard = np.random.default_rng(0), evidence.PAST + frames + evidence.AHEAD
    inputs = evidence.planes(rng.gamma(2, 1, (3, spectra.BINS, heard)), -rng.random(heard), pairs)
    x, layers = inputs.astype(float), evidence._layers()
    for n, (taps, weights, bias) in enumerate(layers):
        rows = x.shape[1] - taps[:, 1].max() if n else len(pairs) + 2 * evidence.MARGIN
        columns = x.shape[2] - taps[:, 2].max()
        tapped = [x[plane, row : row + rows, at : at + columns] for plane, row, at in taps]
        sums = np.tensordot(weights, tapped, 1) + bias[:, None, None]
        x = np.maximum(sums, 0)
    expected = sums[:2].T.reshape(frames, 2 * len(pairs))
    assert_allclose(evidence._scores(inputs, len(pairs)), expected, atol=1e-3)


@pytest.mark.parametrize("length", [1, 120, 121, 23_999, 24_001, 24_479, 24_480, 24_481])
def test_every_hop_that_starts_in_the_sound_has_a_frame(length):
    x = np.random.default_rng(0).standard_normal(length)
    assert_allclose(track_pitch(x, 12_000, 100, 120).time_s, np.arange(0, length, 120) / 12_000)


def test_working_in_pieces_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    x = sung(np.repeat(rng.choice([0, 150, 200, 330.0], 100), 4000)) + rng.normal(0, 0.1, 400_000)
    pieces, thinned = (track(Sound(x, RATE_HZ), posterior=True, thinned_to=n) for n in (None, 300))
    monkeypatch.setattr(spectra, "_BLOCK_FRAMES", 10**6)
    assert_allclose(pieces.posterior, track_pitch(x, RATE_HZ, posterior=True).posterior, atol=1e-6)
    assert_allclose(pieces.posterior.sum("candidate_hz"), pieces.voicing, atol=1e-5)
    assert thinned.sizes["posterior_s"] < 1300
    assert_array_equal(
        thinned.posterior, pieces.posterior[np.rint(100 * thinned.posterior_s.values).astype(int)]
    )


@pytest.mark.parametrize(
    ("x", "limits", "message"),
    [
        (np.zeros(0), {}, "too short"),
        (np.array([0, np.nan]), {}, "must be a number"),
        (np.zeros((2, 100)), {}, r"\(time, channel\)"),
        (np.zeros(100), {"fmin": 500, "fmax": 100}, "above fmin"),
        (np.zeros(100), {"fmax": 9000}, "from 25 to 4000"),
    ],
)
def test_refusals(x, limits, message):
    with pytest.raises(InputError, match=message):
        track_pitch(x, RATE_HZ, **limits)


def test_real_singing(data):
    x, rate_hz = soundfile.read(data / "pitch/singing/vocadito_1.flac")
    reference, found = pd.read_csv(data / "pitch/singing/vocadito_1.csv"), track_pitch(x, rate_hz)
    voiced = reference[reference.f0_hz > 0]
    f0_hz, low, high = (
        np.interp(voiced.time_s, found.time_s, found[f"f0{n}_hz"]) for n in ("", "_low", "_high")
    )
    assert np.mean(np.abs(cents(f0_hz, voiced.f0_hz)) < 50) > 0.97
    assert voiced.f0_hz.between(low, high).mean() > 0.93
    voice = forehear.read_sound(data / "audio/voice-note.wav")
    assert track(voice).f0_hz.median() == pytest.approx(215, rel=0.01)


MELODY = [60, 62, 63, 63, 0, 63, 72, 71, 0, 0, 55]


def melody():
    """Legato, with vibrato of half a semitone, and 0.3 s to each entry."""
    pitch_st = np.repeat(MELODY, 4800)
    vibrato = 0.5 * np.sin(2 * np.pi * 5.5 * np.arange(len(pitch_st)) / RATE_HZ)
    return Sound(sung(forehear.semitones_to_hz(pitch_st + vibrato) * (pitch_st > 0)), RATE_HZ)


def test_expect_hears_pitch_by_frame_and_leaves_rests_missing():
    heard = forehear.expect(melody(), features=["f0_hz", "level_db"], frame_s=0.3)
    assert_allclose(np.nan_to_num(forehear.hz_to_semitones(heard.input[:, 0])), MELODY, atol=0.25)


def test_a_sung_melody_goes_to_surprisal_note_by_note(run):
    forehear.write_sound(melody(), "song.wav")
    assert run("expect song.wav --notes -o song.csv -o song.png -o song.json")[0] == 0
    notes = pd.read_csv("song.csv")
    assert_allclose(forehear.hz_to_semitones(notes.f0_hz), [60, 62, 63, 63, 72, 71, 55], atol=0.25)
    assert_allclose(notes.time_s, [0, 0.3, 0.6, 1.5, 1.8, 2.1, 3], atol=0.08)
    assert notes.f0_hz_surprisal.idxmax() in (4, 6)
    run("expect song.wav --model song.json -o again.csv")
    assert Path("again.csv").read_bytes() == Path("song.csv").read_bytes()


def test_repeated_notes_are_parted_by_their_onsets():
    time_s = np.arange(4000) / RATE_HZ
    plucks = sung(np.full(16_000, 220.0)) * np.tile(np.exp(-8 * time_s), 4)
    heard = forehear.expect(
        Sound(plucks, RATE_HZ),
        notes=True,
        prior={"mean": [57], "scatter": [[4]], "count": 1},
        order=1,
    )
    assert_allclose(heard.time_s, [0, 0.25, 0.5, 0.75], atol=0.03)


def test_the_command_tracks_one_sound_or_many(run):
    Path("in").mkdir()
    for name in "ab":
        forehear.write_sound(Sound(sung(glide()), RATE_HZ), f"in/{name}.wav")
    assert "median 2" in run("pitch in/a.wav")[1]
    assert run("pitch in/a.wav --fmax 500 -o a.csv -o a.png -o a.nc -o a.mat")[0] == 0
    table = pd.read_csv("a.csv")
    assert list(table.columns) == ["time_s", "f0_hz", "voicing", "f0_low_hz", "f0_high_hz"]
    assert_allclose(table.f0_hz, track_pitch(sung(glide()), RATE_HZ, 50, 500).f0_hz, rtol=1e-4)
    Path("in/bad.wav").write_text("no")
    assert "2 done, 0 skipped as up to date, 1 failed" in run("pitch in -o out")[2]
    assert "0 done, 2 skipped" in run("pitch in -o out")[2]
    assert "2 done" in run("pitch in -o out --causal")[2]
    assert "is an input" in run("pitch a.csv -o a.csv")[2]


def test_causal_tracking_lets_go_of_a_held_note_at_once():
    pitch_st = np.array([60, 62, 58, 59, 66, 62, 61, 65])
    x = sung(forehear.semitones_to_hz(pitch_st).repeat(8000))
    heard = forehear.hz_to_semitones(track_pitch(x, RATE_HZ, causal=True).f0_hz.values)
    assert_allclose(heard.reshape(8, 50)[:, 2], pitch_st, atol=0.5)


def test_short_rests_between_repeated_notes_are_unvoiced():
    x = sung(np.tile([220.0] * 9 + [0], 4).repeat(640))  # rests of 40 ms
    x += np.random.default_rng(0).normal(0, 0.003, len(x))
    voicing = track_pitch(x, RATE_HZ).voicing.values.reshape(4, 40)
    assert voicing[:, 38].max() < 0.5 < voicing[:, 2:34].min()


def test_a_fast_run_keeps_its_notes():
    pitch_st = np.array([60, 62, 64, 65, 67, 69, 71, 72])
    x = sung(forehear.semitones_to_hz(pitch_st).repeat(1920))  # 120 ms each
    heard = forehear.expect(Sound(x, RATE_HZ), notes=True)
    assert_allclose(forehear.hz_to_semitones(heard.input[:, 0]), pitch_st, atol=0.1)
