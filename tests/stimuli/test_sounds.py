"""The rendered sound itself is measured."""

import numpy as np
import pytest
from measuring import bursts, left_minus_right_db, level_db, peaks, piece
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import forehear
from forehear import stimuli
from forehear.stimuli.synthesis import filtered_complex, partials

RATE_HZ = 44_100


def first_trial(paradigm):
    trial = paradigm.design(rng=0).iloc[0]
    return trial, paradigm.render(trial)


@pytest.mark.parametrize("name", stimuli.PARADIGMS)
def test_every_sound_is_ramped_unclipped_free_of_aliases_and_settled_by_its_row(name):
    smaller = {"roving": {"trains": 2}, "shepard-gap": {"gaps_s": 2}, "n-back": {"ioi_s": 0.2}}
    paradigm = stimuli.PARADIGMS[name](repeats=1, **smaller.get(name, {}))
    trial, sound = first_trial(paradigm)
    assert_array_equal(paradigm.render(trial).samples, sound.samples)
    peak = np.abs(sound.samples).max()
    assert 0.03 < peak < 0.89
    assert np.abs(sound.samples[[0, 1, -2, -1]]).max() < peak / 1000
    hz, power = signal.welch(sound.samples[: 5 * RATE_HZ, 0], RATE_HZ, ("kaiser", 14), 2048)
    assert power[hz > 21_000].sum() < 1e-8 * power.sum()


def test_partials_equal_a_plain_sum_of_sinusoids():
    hz, weights = np.array([100.3, 2000, 15_001.7]), np.array([1, 0.5j, -0.2 + 0.1j])
    time_s = np.arange(12_345)[:, None] / RATE_HZ
    plain = (np.abs(weights) * np.cos(2 * np.pi * hz * time_s + np.angle(weights))).sum(axis=1)
    wave = partials(hz, weights, duration_s=12_345 / RATE_HZ, rate_hz=RATE_HZ)
    assert_allclose(wave, plain / np.sqrt(1.3 / 2), atol=1e-10)


def test_a_melody_has_its_timing_frequencies_level_and_ramps():
    trial, sound = first_trial(stimuli.Fractal(level_db=-30))
    starts_s, durations_s = bursts(sound)
    assert sound.duration_s == 10.5
    assert_allclose(starts_s, 0.175 * np.arange(60), atol=2 / RATE_HZ)
    assert_allclose(durations_s, 0.15, atol=4 / RATE_HZ)
    heard = np.array([peaks(piece(sound, start + 0.01, 0.13), RATE_HZ) for start in starts_s])
    assert_allclose(heard[:, 0, 0], trial.frequency_hz, atol=0.01)
    assert_allclose(heard[:, 1, 0], -30, atol=0.01)
    envelope = np.abs(signal.hilbert(stimuli.melody([5000], level_db=-3.0103).samples[:, 0]))
    assert_allclose(envelope[:441], np.sin(np.pi / 2 * np.arange(441) / 441) ** 2, atol=0.001)


@pytest.mark.parametrize("beta", [0, 1.5, 2.5])
def test_the_pitches_that_sound_have_the_fractal_slope(beta):
    paradigm = stimuli.Fractal(tones=255, levels=1001, step_st=0.02, repeats=1, rate_hz=8000)
    design = paradigm.design(rng=0)
    sound = paradigm.render(design[design.condition == f"control-{beta}"].iloc[0])
    hz = [peaks(piece(sound, start + 0.01, 0.13), 8000)[0][0] for start in bursts(sound)[0]]
    power = np.abs(np.fft.rfft(np.log(hz))[1:]) ** 2
    slope = np.polyfit(np.log(np.arange(1, 128)), np.log(power), 1)[0]
    assert slope == pytest.approx(-beta, abs=0.05)


def test_a_complex_tone_is_harmonics_through_the_two_butterworth_filters():
    wave = filtered_complex(210, 1200, duration_s=0.5, rate_hz=RATE_HZ)
    hz, db = peaks(wave, RATE_HZ, within_db=100)
    assert_allclose(hz, 210 * np.arange(1, 95), atol=0.01)
    filters = [signal.butter(4, 1200, kind, analog=True) for kind in ("low", "high")]
    gain_db = sum(20 * np.log10(np.abs(signal.freqs(*f, hz)[1])) for f in filters)
    assert_allclose(db - db[0], gain_db - gain_db[0], atol=0.02)
    assert level_db(wave) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(
    ("paradigm", "expected_hz", "powers"),
    [
        (stimuli.MissingFundamental(), [750, 1000, 1250, 1500, 1750], [1] * 5),
        (stimuli.MissingFundamental(phase="random"), [750, 1000, 1250, 1500, 1750], [1] * 5),
        (stimuli.AMTone(), [1720, 1920, 2120], [1, 1, 1]),
        (stimuli.AMTone(depth=1), [1720, 1920, 2120], [1, 4, 1]),
    ],
)
def test_complexes_hold_their_partials_and_nothing_else(paradigm, expected_hz, powers):
    hz, db = peaks(piece(first_trial(paradigm)[1], 0.01, 0.48), RATE_HZ, within_db=100)
    assert_allclose(hz, expected_hz, atol=0.01)
    assert_allclose(db, -26 + 10 * np.log10(powers / np.sum(powers)), atol=0.01)


@pytest.mark.parametrize("iterations", [1, 4])
def test_rippled_noise_correlates_with_itself_one_period_later(iterations):
    paradigm = stimuli.RippledNoise(iterations=iterations, tone_s=4, rate_hz=48_000)
    x = first_trial(paradigm)[1].samples[:, 0]
    correlation = signal.correlate(x, x)[len(x) - 1 :][:1000] / (x @ x)
    assert 20 + correlation[20:].argmax() == 192
    assert correlation[192] == pytest.approx(iterations / (iterations + 1), abs=0.01)
    assert level_db(x) == pytest.approx(-26, abs=0.1)


def test_an_octave_mixture_lies_between_equal_flankers():
    _, sound = first_trial(stimuli.Octave(kappas=0.4, brightnesses="dark"))
    assert_allclose(bursts(sound), [[0, 0.35, 0.7], [0.25] * 3], atol=1e-4)
    assert_array_equal(piece(sound, 0, 0.25), piece(sound, 0.7, 0.25))
    hz, db = peaks(piece(sound, 0.36, 0.23), RATE_HZ, within_db=60)
    assert_allclose(hz, 250 * np.arange(1, len(hz) + 1), atol=0.01)
    kernel = np.exp(-((np.arange(-500, 501) / RATE_HZ / 0.2e-3) ** 2) / 2)
    amplitudes = np.abs(signal.freqz(kernel, worN=hz, fs=RATE_HZ)[1]) * np.resize(
        [0.6, 1.4], len(hz)
    )
    assert_allclose(db - db[0], 20 * np.log10(amplitudes / amplitudes[0]), atol=0.02)
    flanker_hz = peaks(piece(sound, 0.01, 0.23), RATE_HZ, within_db=60)[0]
    assert_allclose(flanker_hz[:3], 250 * np.sqrt(2) * np.array([2, 3, 4]), atol=0.01)


def test_alternating_clicks_have_heights_one_and_kappa():
    paradigm = stimuli.Octave(kind="clicks", kappas=0.4, flankers=False, rate_hz=48_000)
    period = piece(first_trial(paradigm)[1], 0.1, 0.004)
    assert (period[96] - period[48]) / (period[0] - period[48]) == pytest.approx(0.4, abs=0.001)


@pytest.mark.parametrize("spacing", [0.5, 1, 2])
def test_shepard_tones_have_their_spacing_envelope_and_timing(spacing):
    settings = {"context_tones": 2, "context_s": 0.04, "gaps_s": 2, "tone_s": 1}
    trial, sound = first_trial(stimuli.Shepard(spacings_oct=spacing, **settings))
    starts_s, durations_s = bursts(sound)
    assert_allclose(starts_s, [0, 0.165, 2.205, 3.33], atol=1e-4)
    assert_allclose(durations_s, [0.04, 0.04, 1, 1], atol=1e-4)
    for start_s, base_hz in zip(starts_s[2:], (trial.t1_hz, trial.t2_hz), strict=True):
        hz, db = peaks(piece(sound, start_s + 0.01, 0.98), RATE_HZ, within_db=60)
        assert_allclose(np.diff(np.log2(hz)), spacing, atol=1e-4)
        assert np.abs(hz - base_hz).min() < 0.01
        envelope_db = 20 * np.log10(np.exp(-(np.log2(hz / 960) ** 2) / 2))
        assert np.ptp(db - envelope_db) < 0.02


def test_two_tones_are_850_ms_apart():
    trial, sound = first_trial(stimuli.Contraction())
    assert_allclose(bursts(sound), [[0, 0.97], [0.12, 0.12]], atol=1e-4)
    heard = [peaks(piece(sound, start_s, 0.1), RATE_HZ)[0][0] for start_s in (0.01, 0.98)]
    assert_allclose(heard, [trial.f1_hz, trial.f2_hz], atol=0.01)


@pytest.mark.parametrize(
    ("ears", "left", "right"),
    [
        ("diotic", [600, 800, 900, 1200], [600, 800, 900, 1200]),
        ("by-note", [600, 800], [900, 1200]),
        ("parallel", [600, 900], [800, 1200]),
        ("crossed", [600, 1200], [800, 900]),
    ],
)
def test_two_notes_reach_the_ears_of_their_condition(ears, left, right):
    paradigm = stimuli.TwoNotes(ears=ears, notes_hz=[200, 300], harmonics=3, masked=False)
    _, sound = first_trial(paradigm)
    assert_allclose(bursts(sound), [[0.05], [0.6]], atol=1e-4)
    for channel, expected_hz in enumerate((left, right)):
        hz, db = peaks(piece(sound, 0.06, 0.58, channel), RATE_HZ)
        assert_allclose(hz, expected_hz, atol=0.01)
        assert_allclose(db, -26, atol=0.01)


def test_the_masker_is_20_db_below_a_partial_in_every_auditory_filter():
    _, sound = first_trial(stimuli.TwoNotes(ears="diotic", margin_s=20, rate_hz=16_000))
    hz, density = signal.welch(piece(sound, 0, 20), 16_000, nperseg=4096)
    for centre_hz in (400, 1000, 3300):
        inside = np.abs(hz - centre_hz) < 24.7 * (4.37 * centre_hz / 1000 + 1) / 2
        assert 10 * np.log10(density[inside].sum() * hz[1]) == pytest.approx(-46, abs=0.5)


def test_located_bursts_are_on_their_side():
    trial, sound = first_trial(stimuli.NBack(feature="location", ioi_s=0.2))
    ilds = [left_minus_right_db(piece(sound, 0.2 * i, 0.11, slice(None))) for i in range(30)]
    assert np.corrcoef(ilds, trial.azimuth_deg)[0, 1] > 0.99


def heard_back(paradigm, features):
    design = paradigm.design(rng=0)
    results = [
        forehear.expect(paradigm.render(trial), features=features, frame_s=0.1).input[:60]
        for _, trial in design.iterrows()
    ]
    return design, np.concatenate(results).T


def test_expect_recovers_the_level_and_brightness_of_a_melody():
    design, (db, centroid_hz) = heard_back(stimuli.TP(repeats=1), ["level_db", "centroid_hz"])
    # Two squared-cosine ramps of 20 ms leave three quarters of a 100 ms tone's energy.
    assert_allclose(db, -26 + 10 * np.log10(0.75), atol=0.05)
    error_st = 12 * np.log2(centroid_hz / np.concatenate(list(design.timbre_hz)))
    assert np.abs(error_st).max() < 2
    assert error_st.std() < 0.4


def test_expect_recovers_the_side_of_a_melody():
    design, (ild_db,) = heard_back(stimuli.SP(repeats=1), ["ild_db"])
    azimuth_deg = np.concatenate(list(design.azimuth_deg))
    assert (np.sign(ild_db) == np.sign(azimuth_deg))[np.abs(azimuth_deg) > 1].all()
    assert np.corrcoef(ild_db, azimuth_deg)[0, 1] > 0.98
