import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from forehear import InputError, Sound
from forehear.core.units import erb_hz
from forehear.features import Reading, extract

RATE_HZ = 22_050


def tone(frequency_hz, duration_s=0.5, rate_hz=RATE_HZ):
    """At -20 dB."""
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    return 0.1 * np.sqrt(2) * np.sin(2 * np.pi * frequency_hz * time_s)


def measure(samples, feature, rate_hz=RATE_HZ, **options):
    return extract(Sound(samples, rate_hz), Reading(feature, **options)).values[feature]


@pytest.mark.parametrize("rate_hz", [8000, 44_100, 192_000])
@pytest.mark.parametrize("frequency_hz", [120, 440, 3000])
def test_level_and_centroid_of_a_tone(frequency_hz, rate_hz):
    samples = tone(frequency_hz, rate_hz=rate_hz)
    assert_allclose(measure(samples, "level_db", rate_hz), -20, atol=0.01)
    centroid_hz = measure(samples, "centroid_hz", rate_hz)[1:]
    assert_allclose(centroid_hz, frequency_hz, rtol=0, atol=erb_hz(frequency_hz) / 10)


def test_centroid_and_spread_of_two_tones():
    samples = tone(500) + tone(2500)
    assert_allclose(measure(samples, "centroid_hz")[1:], 1500, rtol=0.03)
    assert_allclose(measure(samples, "spread_hz")[1:], 1000, rtol=0.03)


@pytest.mark.parametrize("feature", ["level_db", "centroid_hz", "spread_hz", "onsets"])
def test_channels_in_antiphase_do_not_cancel(feature):
    assert_allclose(measure(np.c_[tone(440), -tone(440)], feature), measure(tone(440), feature))


@pytest.mark.parametrize(("left", "right", "ild_db"), [(1, 0.1, 20), (0.1, 1, -20), (1, 0, 60)])
def test_ild_is_left_minus_right(left, right, ild_db):
    assert_allclose(measure(np.outer(tone(440), [left, right]), "ild_db"), ild_db)


@pytest.mark.parametrize("feature", ["level_db", "centroid_hz", "spread_hz", "ild_db"])
def test_digital_silence_is_missing(feature):
    samples = np.outer(np.r_[tone(440, 0.2), np.zeros(RATE_HZ // 5), tone(440, 0.2)], [1, 0.5])
    assert_array_equal(np.isnan(measure(samples, feature)), np.repeat([False, True, False], 4))


def test_frames_do_not_drift_when_they_hold_no_whole_number_of_samples():
    samples = np.r_[tone(440, 100), 0.1 * tone(440, 0.13)]
    level_db = measure(samples, "level_db")
    assert_allclose(level_db, np.r_[[-20] * 2000, [-40] * 3], atol=0.1)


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
