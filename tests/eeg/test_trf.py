"""Temporal response functions, and the verdict that rests on them."""

from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from mtrf.model import TRF
from numpy.testing import assert_allclose
from scipy import signal
from scipy.io import loadmat

import forehear
from forehear import Sound, eeg
from forehear.eeg.response_functions import _lagged, _products
from forehear.eeg.ridge import Sums, cross_validated
from forehear.eeg.signals import CONTROLS

RATE_HZ = 128
LAGS_S = np.arange(52) / RATE_HZ


def recording(signals):
    return mne.io.RawArray(1e-6 * signals, mne.create_info(len(signals), RATE_HZ, "eeg"))


def wave(latency_s):
    return np.exp(-0.5 * ((LAGS_S - latency_s) / 0.02) ** 2)


def response(x, kernel):
    y = np.convolve(x - x.mean(), kernel)[: len(x)]
    return y / y.std()


@pytest.mark.parametrize("penalty", [1e-3, 1])
def test_the_functions_are_mtrfpys_at_the_same_penalty(penalty):
    rng = np.random.default_rng(0)
    x = signal.lfilter([1], [1, -0.8], rng.normal(size=(60 * RATE_HZ, 2)), axis=0)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    y = response(x[:, 0], wave(0.1)) + rng.normal(size=(3, len(x)))
    frames = pd.DataFrame(x, columns=["a", "b"]).assign(mne_sample=range(len(x)))
    ours = eeg.trf(
        recording(y), frames, ["a", "b"], controls=(), span_s=(-0.125, 0.375), penalty=penalty
    )
    peer = TRF()
    peer.train([x], [y.T], RATE_HZ, -0.125, 0.375, penalty * 60)
    for name, weights in zip("ab", peer.weights, strict=True):
        assert_allclose(1e6 * ours.effects.evoked(name).data, weights.T, atol=1e-8)


def test_held_out_correlations_are_those_of_refitting_without_each_fold():
    rng = np.random.default_rng(0)
    x = np.dstack([np.ones((20, 30)), rng.normal(2, 1, (20, 30, 4))])
    y = x @ rng.normal(size=(5, 2)) + rng.normal(size=(20, 30, 2))
    is_good = np.c_[np.ones(20, bool), np.arange(20) >= 6]
    sums = Sums.zeros(is_good, 5)
    for n in range(20):
        sums.add(n, x[n].T @ x[n], x[n], y[n])
    r = cross_validated(sums, np.arange(1, 5), [0.3]).r
    for n, channel in np.argwhere(is_good):
        others = is_good[:, channel] & (np.arange(20) // 2 != n // 2)
        design, data = np.vstack(x[others]), y[others, :, channel].ravel()
        ridge = 0.3 * len(data) * np.diag([0, 1, 1, 1, 1])
        weights = np.linalg.solve(design.T @ design + ridge, design.T @ data)
        assert r[n, channel] == pytest.approx(np.corrcoef(x[n] @ weights, y[n, :, channel])[0, 1])
    assert np.isnan(r[~is_good]).all()


@pytest.mark.parametrize("lags", [[0], [2, 3], range(-3, 6)])
@pytest.mark.parametrize("rows", [[7], range(40), [0, 1, 2, 9, 11, 12, 30, 39]])
def test_sums_of_lagged_products_are_exact_across_gaps(lags, rows):
    x, rows = np.random.default_rng(0).normal(size=(40, 3)), np.array(rows)
    design = np.c_[np.ones(len(rows)), _lagged(x, np.array(lags))[rows].reshape(len(rows), -1)]
    assert_allclose(_products(design, rows, len(lags)), design.T @ design, atol=1e-12)


@pytest.fixture(scope="module")
def speech(data):
    """164 s: its frames, and at the EEG's rate its surprisal and an envelope that is not ours."""
    files = sorted(data.glob("pitch/speech/*.flac"))
    samples = np.concatenate([forehear.read_sound(file).samples[:, 0] for file in files])
    frames = forehear.to_frame(forehear.expect(Sound(samples, 16_000)))
    low_pass = signal.butter(2, 20, fs=16_000, output="sos")
    envelope = signal.sosfiltfilt(low_pass, np.abs(signal.hilbert(samples - samples.mean())))[::125]
    bits = np.interp(np.arange(len(envelope)) / RATE_HZ, frames.time_s, frames.joint_surprisal)
    return frames, envelope.clip(0), bits


def onsets(envelope):
    return np.diff(envelope, prepend=envelope[0]).clip(0)


def share_with_a_gain(frames, planted, **options):
    """Of 20 simulated people, each one channel whose pink noise has an SD of 1."""
    people = []
    for seed in range(20):
        white = np.fft.rfft(np.random.default_rng(seed).normal(size=len(planted)))
        noise = np.fft.irfft(white / np.sqrt(np.arange(len(white)).clip(164)), len(planted))
        people.append(8 * (planted + noise / noise.std()))
    raws = [eeg.prepare(recording(each[None])) for each in people]
    p = [
        eeg.trf(raw, frames, "joint_surprisal", **options).gain.to_frame().p.item() for raw in raws
    ]
    return np.mean(np.less(p, 0.05))


@pytest.mark.parametrize("compression", [None, 0.3, 0.6, 1])
def test_eeg_that_follows_only_the_acoustics_shows_no_gain(speech, compression):
    frames, envelope, _ = speech
    followed = onsets(envelope**compression) if compression else envelope
    assert share_with_a_gain(frames, response(followed, wave(0.18) - wave(0.1))) <= 0.05


def test_eeg_that_follows_the_onsets_in_cochlear_bands_shows_no_gain(data):
    """Speech and everyday sounds at five speeds, whose faint bands start at times of their own."""
    sounds = [
        forehear.read_sound(data / "audio" / n) for n in ("lena.wav", "24bit-16kHz-bext-mono.wav")
    ]
    parts = [
        signal.resample_poly(sound.samples[:, 0] / sound.samples.std(), rate_hz, sound.rate_hz)
        for rate_hz in range(12_800, 20_000, 1600)
        for sound in sounds
    ]
    samples = 0.05 * np.concatenate(parts)
    frames = forehear.to_frame(forehear.expect(Sound(samples, 16_000)))
    filters = [
        signal.gammatone(hz, "fir", numtaps=512, fs=16_000) for hz in np.geomspace(150, 6000, 12)
    ]
    bands = [
        signal.resample_poly(np.abs(signal.lfilter(*each, samples)), 1, 125) for each in filters
    ]
    planted = 0.5 * response(sum(onsets(band.clip(0) ** 0.3) for band in bands), wave(0.1))
    raw = recording(8 * (planted + np.random.default_rng(0).normal(size=(16, len(planted)))))
    p = [
        eeg.trf(raw, frames, "joint_surprisal", controls=controls).gain.to_frame().p.item()
        for controls in (CONTROLS[:4], CONTROLS)
    ]
    assert p[0] < 0.05 < p[1]


def test_the_p_of_one_person_is_calibrated_on_noise():
    rng, p = np.random.default_rng(0), []
    x = signal.lfilter([1], [1, -0.9], rng.normal(size=(30 * RATE_HZ, 2)), axis=0)
    frames = pd.DataFrame({"a": x[:, 0], "b": x.sum(axis=1), "mne_sample": range(len(x))})
    for _ in range(200):
        raw = recording(signal.lfilter([1], [1, -0.7], rng.normal(size=(2, len(x)))))
        p.append(
            eeg.trf(raw, frames, "b", controls=["a"], span_s=(0, 0.1)).gain.to_frame().p.item()
        )
    assert np.mean(np.less(p, 0.05)) < 0.08  # 0.05, and two standard errors


def test_without_the_controls_it_would(speech):
    frames, envelope, _ = speech
    assert share_with_a_gain(frames, response(onsets(envelope), wave(0.1)), controls=()) > 0.9


def test_a_response_to_surprisal_of_a_fifth_of_the_noise_is_found(speech):
    frames, envelope, bits = speech
    planted = response(onsets(envelope**0.6), wave(0.18) - wave(0.1)) - response(bits, wave(0.15))
    assert share_with_a_gain(frames, planted / 5) >= 0.85


@pytest.mark.parametrize("options", ["", "--no-controls"])
def test_a_response_100_ms_after_brief_bursts_peaks_there(run, options):
    rng, samples = np.random.default_rng(0), np.zeros(16_000 * 100)
    onsets_s = 0.5 + rng.uniform(0.3, 0.9, 150).cumsum()
    for start in (16_000 * onsets_s).astype(int):
        samples[start : start + 80] = rng.normal(0, 0.15, 80)
    forehear.write_sound(Sound(samples, 16_000), "bursts.wav")
    played = pd.DataFrame({"time_s": [*2 + onsets_s, 102], "one": [1] * 150 + [0]})
    eeg.simulate(played, {"one": (0.1, 20)}, rng=0).pick(["FCz"]).save("a_raw.fif")
    assert run("expect bursts.wav -o frames.csv")[0] == 0
    assert run(f"eeg a_raw.fif --events frames.csv --delay 2 {options} -o out")[0] == 0
    effect = pd.read_csv("out/trf.csv").query("predictor == 'joint_surprisal'")
    assert effect.time_s[effect.beta_uv.idxmax()] == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("rate_hz", [32, 100, 512])
def test_regressors_are_written_at_any_rate_with_no_recording(run, rate_hz):
    Path("results").mkdir()
    for seconds in (2, 3):
        time_s = np.arange(16_000 * seconds) / 16_000
        wobble = 0.1 * (1.5 + np.sin(2 * np.pi * time_s)) * np.sin(6000 * time_s)
        forehear.expect(Sound(wobble, 16_000), f"results/{seconds}s.csv")
    assert run(f"regressors results --rate {rate_hz} -o out")[0] == 0
    table, saved = pd.read_csv("out/3s.csv"), loadmat("out/stim.mat", simplify_cells=True)
    assert_allclose(table.time_s, np.arange(3 * rate_hz) / rate_hz)
    amplitude = 0.1 * (1.5 + np.sin(2 * np.pi * table.time_s)) / np.sqrt(2)
    inner = table.time_s.between(0.05, 2.95)
    assert_allclose(table.envelope[inner], amplitude[inner] ** 0.6, rtol=0.02)
    assert (saved["fs"], list(saved["stimuli"])) == (rate_hz, ["2s", "3s"])
    assert_allclose(saved["stim"][1], table[list(saved["names"])])


def test_notes_become_impulses(run):
    Path("notes.csv").write_text("time_s,joint_surprisal\n0,3\n0.5,\n1,5\n")
    (table,) = forehear.write_regressors("notes.csv", rate_hz=2).values()
    assert table.values.tolist() == [[0, 1, 3], [0.5, 0, 0], [1, 1, 5], [1.5, 0, 0]]


def test_frames_without_their_controls_are_refused(run):
    Path("old.csv").write_text(
        "time_s,level_db_surprisal,joint_surprisal\n0,1,1\n.05,2,2\n.1,1,1\n"
    )
    assert "no acoustic controls; run expect again" in run("regressors old.csv --rate 64 -o out")[2]
