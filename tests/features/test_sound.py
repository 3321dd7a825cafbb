import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import forehear
from forehear import InputError, Sound
from forehear.core.results import settings_of
from forehear.core.units import erb_hz
from forehear.ear import BandPass

RATE_HZ = 22_050


def tone(frequency_hz, duration_s=0.5, rate_hz=RATE_HZ):
    """At -20 dB."""
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    return 0.1 * np.sqrt(2) * np.sin(2 * np.pi * frequency_hz * time_s)


def measure(samples, feature, rate_hz=RATE_HZ, **options):
    """In plain frames, unless a hop is given."""
    result = forehear.expect(Sound(samples, rate_hz), features=feature, frame_s=0.05, **options)
    return result.input.values.squeeze()


@pytest.mark.parametrize("rate_hz", [8000, 44_100, 192_000])
@pytest.mark.parametrize("frequency_hz", [120, 440, 3000])
def test_level_and_centroid_of_a_tone(frequency_hz, rate_hz):
    samples = tone(frequency_hz, rate_hz=rate_hz)
    assert_allclose(measure(samples, "level_db", rate_hz), -20, atol=0.15)
    centroid_hz = measure(samples, "centroid_hz", rate_hz)[1:]
    assert_allclose(centroid_hz, frequency_hz, rtol=0, atol=erb_hz(frequency_hz) / 10)


def test_centroid_and_spread_of_two_tones():
    samples = tone(500) + tone(2500)
    assert_allclose(measure(samples, "centroid_hz")[1:], 1500, rtol=0.03)
    assert_allclose(measure(samples, "spread_hz")[1:], 1000, rtol=0.03)


@pytest.mark.parametrize("feature", ["level_db", "centroid_hz", "spread_hz", "onsets"])
def test_channels_in_antiphase_do_not_cancel(feature):
    assert_allclose(measure(np.c_[tone(440), -tone(440)], feature), measure(tone(440), feature))


@pytest.mark.parametrize(("left", "right", "ild_db"), [(1, 0.1, 20), (0.1, 1, -20), (1, 0, 48)])
def test_ild_is_left_minus_right(left, right, ild_db):
    """A silent ear is at the floor, 45 dB below the mean of both."""
    assert_allclose(measure(np.outer(tone(440), [left, right]), "ild_db"), ild_db, atol=0.02)


@pytest.mark.parametrize("hop_s", [None, 0.05])
@pytest.mark.parametrize("noise", [0, 1e-5])
def test_silence_is_at_the_floor_with_a_neutral_spectrum(hop_s, noise):
    pause = np.random.default_rng(0).normal(0, noise, RATE_HZ)
    samples = np.outer(np.r_[tone(2000, 5), pause], [1, 0.5])
    values = measure(samples, ["level_db", "centroid_hz", "spread_hz", "ild_db"], hop_s=hop_s)
    assert_allclose(values[-5], [values[50, 0] - 45, 700, 500, 0], rtol=0.02, atol=0.01)


def test_overlapping_frames_are_stamped_at_their_centres():
    amplitude = np.random.default_rng(0).uniform(0.3, 1, 100).repeat(160)
    samples = amplitude * tone(1000, 1, 16_000)
    heard = forehear.expect(Sound(samples, 16_000))
    assert_allclose(heard.time_s, np.arange(100) / 100)
    lag_s = np.arange(16_000) / 16_000 - heard.time_s.values[5:-5, None]
    window = np.abs(lag_s) < 0.025
    level_db = 10 * np.log10(window @ samples**2 / window.sum(axis=1))
    assert_allclose(heard.input[5:-5, 0], level_db, atol=0.1)


@pytest.mark.parametrize("cutoff_hz", [None, 3000])
def test_the_band_pass_is_butterworths(cutoff_hz):
    noise = np.random.default_rng(0).normal(size=(5000, 2))
    sections = [signal.butter(2, 20, "high", fs=8000, output="sos")]
    sections += [signal.butter(2, cutoff_hz, fs=8000, output="sos")] if cutoff_hz else []
    band_pass = BandPass(cutoff_hz, rate_hz=8000, channels=2)
    ours = np.concatenate([band_pass(noise[:1234]), band_pass(noise[1234:])])
    assert_allclose(ours, signal.sosfilt(np.vstack(sections), noise, axis=0), atol=1e-10)


@pytest.mark.parametrize("bands", [3, 8, 32])
@pytest.mark.parametrize("frequency_hz", [200, 1000, 5000])
def test_bands_add_up_to_the_level_and_peak_at_a_tone(bands, frequency_hz):
    """Between and at the centres of gammatones an ERB apart, their sum ripples by ±0.5 dB."""
    heard = forehear.expect(Sound(tone(frequency_hz), RATE_HZ), bands=bands)
    levels_db, centres_hz = heard.input.values[25], settings_of(heard)["band_centres_hz"]
    assert 10 * np.log10(np.sum(10 ** (levels_db / 10))) == pytest.approx(-20, abs=0.6)
    assert levels_db.argmax() == np.abs(np.log(erb_hz(centres_hz) / erb_hz(frequency_hz))).argmin()


def test_the_controls_are_the_envelope_and_its_rises_at_two_compressions():
    table = forehear.to_frame(forehear.expect(Sound(np.r_[tone(500) / 10, tone(500)], RATE_HZ)))
    amplitude = 10 ** (table.level_db / 20)
    for name, envelope in {"envelope": amplitude**0.6, "log_envelope": np.log(amplitude)}.items():
        assert_allclose(table[name], envelope)
        assert_allclose(table[f"{name}_onset"][1:], envelope.diff()[1:].clip(0), atol=1e-12)


def test_a_faint_band_that_starts_is_an_onset_only_of_the_cochlear_controls():
    samples = tone(300, 1) + np.r_[np.zeros(RATE_HZ // 2), tone(4000) / 20]
    table = forehear.to_frame(forehear.expect(Sound(samples, RATE_HZ)))
    levels_db = forehear.expect(Sound(samples, RATE_HZ), bands=8).input.values
    assert_allclose(table.cochlear_envelope, (10 ** (0.03 * levels_db)).sum(axis=1))
    assert (
        table.log_envelope_onset[45:55].sum()
        < 0.01
        < 2
        < table.log_cochlear_envelope_onset[45:55].sum()
    )


def test_a_sound_above_the_cutoff_needs_a_higher_one():
    sound = Sound(tone(30_000, rate_hz=96_000), 96_000)
    with pytest.raises(InputError, match=r"outside 20 to 7,000 Hz.*--cutoff"):
        forehear.expect(sound)
    level_db, centroid_hz = forehear.expect(sound, cutoff_hz=40_000).input.values[25]
    assert_allclose([level_db, centroid_hz], [-20, 30_000], rtol=0.02)


def test_chosen_channels_are_heard_alone(run):
    triggers = 0.9 * (np.arange(RATE_HZ // 2) % 4000 < 100)
    forehear.write_sound(Sound(np.c_[triggers, tone(440)], RATE_HZ), "both.wav")
    forehear.write_sound(Sound(tone(440), RATE_HZ), "one.wav")
    for verb in ("expect", "pitch"):
        assert run(f"{verb} --channel 2 both.wav -o -") == run(f"{verb} one.wav -o -")
    assert (
        "(the sound has 2) must be a whole number from 1 to 2"
        in run("expect both.wav --channel 0")[2]
    )


def test_a_hum_below_the_floor_has_no_pitch_and_no_onset():
    faint = 10 ** (-70 / 20) * tone(150)
    values = measure(np.r_[tone(300), np.zeros(RATE_HZ // 2), faint], ["f0_hz", "onsets"])
    assert np.isnan(values[12:, 0]).all()
    assert values[:, 1].sum() == 1


def test_frames_do_not_drift_when_they_hold_no_whole_number_of_samples():
    samples = np.r_[tone(440, 100), 0.1 * tone(440, 0.13)]
    level_db = measure(samples, "level_db")
    assert_allclose(
        level_db, np.r_[[-20] * 2000, [-40] * 3], atol=0.4
    )  # the high-pass rings a little


@pytest.mark.parametrize("gain", [1, 1e-3])
@pytest.mark.parametrize("noise", [0, 0.005])
def test_each_burst_is_one_onset(gain, noise):
    frames, samples = [4, 9, 11, 20, 33], np.random.default_rng(0).normal(0, noise, 2 * RATE_HZ)
    for frame in frames:
        start = round((frame * 0.05 + 0.01) * RATE_HZ)
        samples[start : start + 1103] += np.resize(tone(700), 1103)
    assert_array_equal(
        np.repeat(range(40), measure(gain * samples, "onsets").astype(int))[-5:], frames
    )
    assert measure(gain * samples, "onsets").sum() == 5 + (noise > 0)


def test_a_new_pitch_with_no_gap_is_an_onset():
    samples = np.concatenate([tone(frequency_hz, 0.2) for frequency_hz in (440, 550, 440, 660)])
    assert_array_equal(np.flatnonzero(measure(samples, "onsets")), [0, 4, 8, 12])


def harmonic(pitch_st, harmonics):
    phase = 2 * np.pi * np.cumsum(forehear.semitones_to_hz(pitch_st)) / RATE_HZ
    return 0.1 * sum(np.sin(n * phase) / n for n in range(1, harmonics + 1))


@pytest.mark.parametrize("harmonics", [1, 8])
@pytest.mark.parametrize(("first", "step"), [(48, 1), (60, 1), (84, -1)])
def test_each_note_of_a_gapless_chromatic_scale_is_an_onset(first, step, harmonics):
    pitch_st = (first + step * np.arange(20)).repeat(RATE_HZ // 4)
    assert_array_equal(measure(harmonic(pitch_st, harmonics), "onsets"), [1, 0, 0, 0, 0] * 20)


@pytest.mark.parametrize("harmonics", [1, 8])
@pytest.mark.parametrize("depth_st", [0.2, 1])
def test_vibrato_and_a_dead_stop_are_no_onsets(depth_st, harmonics):
    pitch_st = 57 + depth_st * np.sin(2 * np.pi * 5.5 * np.arange(3 * RATE_HZ) / RATE_HZ)
    assert measure(np.r_[harmonic(pitch_st, harmonics), np.zeros(9999)], "onsets").sum() == 1


def test_a_brief_leap_of_an_octave_that_is_really_played_is_a_note():
    pitch_st = np.repeat([55, 67, 55], [9000, 2600, 9000])
    notes = forehear.expect(Sound(harmonic(pitch_st, 6), RATE_HZ), notes=True)
    assert_allclose(forehear.hz_to_semitones(notes.input[:, 0]), [55, 67, 55], atol=0.1)


def test_a_trackers_octave_slip_is_no_note(data):
    notes = forehear.expect(data / "pitch/singing/vocadito_1.flac", notes=True)
    sung_hz = np.loadtxt(data / "pitch/singing/vocadito_1.csv", delimiter=",", skiprows=1)[:, 1]
    assert sung_hz[sung_hz > 0].min() < notes.input.min() < notes.input.max() < sung_hz.max()


@pytest.mark.parametrize(
    ("samples", "feature", "message"),
    [
        (np.zeros(9000), "level_db", "digital silence throughout"),
        (tone(440, 0.02), "level_db", "shorter than half a frame of 0.05 s"),
        (np.r_[tone(440), np.nan], "level_db", "the sample at 0.500 s is not a finite number"),
        (tone(440), "ild_db", "needs a left and a right channel, but there are 1"),
        (tone(440), "pitch", "a feature of a sound must be one of level_db, centroid_hz"),
    ],
)
def test_refusals(samples, feature, message):
    with pytest.raises(InputError, match=message):
        measure(samples, feature)
