"""The default answer for a recording follows what a listener would hear, and nothing else."""

import numpy as np
import pytest
from harmless import RECORDINGS, correlations
from numpy.testing import assert_allclose, assert_array_equal

import forehear
from forehear import DREX, InputError, Sound, stimuli
from forehear.core.results import settings_of

RATE_HZ = 16_000
FEATURES = [None, "bands"]


def syllables(seconds=3, seed=0):
    rng = np.random.default_rng(seed)
    gains = (10 ** rng.uniform(-2.5, -1, 8 * seconds)).repeat(RATE_HZ // 8)
    return Sound(gains * rng.normal(size=len(gains)), RATE_HZ)


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("name", RECORDINGS)
def test_changes_that_nobody_would_notice_leave_the_surprisal(data, name, features):
    found = correlations(forehear.read_sound(data / name), features=features)
    assert min(found.values()) >= 0.98, found


@pytest.mark.parametrize("features", FEATURES)
def test_the_trumpets_codec_noise_is_no_surprise(data, features):
    heard = forehear.expect(data / "audio/solo-trumpet.ogg", features=features)
    bits, is_over = heard.joint_surprisal, heard.time_s > 4
    assert bits[is_over].max() < bits[~is_over].median()


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("background", [0, 0.001, 0.02])
@pytest.mark.parametrize("length_s", [0.01, 0.5])
@pytest.mark.parametrize("kind", ["noise", "tone"])
def test_surprisal_peaks_at_a_sudden_sound_wherever_it_falls(features, background, length_s, kind):
    rng, count = np.random.default_rng(0), round(length_s * RATE_HZ)
    sudden = rng.normal(0, 0.2, count) if kind == "noise" else 0.3 * np.sin(0.4 * np.arange(count))
    for onset_s in 2 + np.arange(0, 0.05, 0.007):
        samples, start = rng.normal(0, background, 3 * RATE_HZ), round(onset_s * RATE_HZ)
        samples[start : start + count] += sudden
        heard = forehear.expect(Sound(samples, RATE_HZ), features=features)
        near = heard.isel(time=slice(150, 240))  # its end is a surprise too
        assert abs(near.time_s[near.joint_surprisal.argmax("time")] - onset_s) <= 0.015


def reference_db(heard):
    return settings_of(heard)["frames"]["reference_db"]


@pytest.mark.parametrize("louder_db", [20, 40])
def test_a_bang_leaves_the_surprisal_of_what_came_before(louder_db):
    sound = syllables(20)
    calm, samples = forehear.expect(sound), sound.samples[:, 0].copy()
    slam = np.random.default_rng(1).normal(size=RATE_HZ) * np.logspace(0, -6, RATE_HZ)
    samples[-RATE_HZ:] += slam * 10 ** ((reference_db(calm) + louder_db) / 20)
    heard = forehear.expect(Sound(samples, RATE_HZ))
    assert reference_db(heard) == pytest.approx(reference_db(calm), abs=1)
    assert_allclose(heard.joint_surprisal[20:1890], calm.joint_surprisal[20:1890], atol=0.1)


@pytest.mark.parametrize("background", [0, 1e-5, 1e-4, 1e-3])
@pytest.mark.parametrize("count", [1, 4])
def test_a_few_clicks_are_the_sound_and_no_bang(background, count):
    samples = np.random.default_rng(0).normal(0, background, 5 * RATE_HZ)
    samples[RATE_HZ * np.arange(1, count + 1) + 40] += 1
    heard = forehear.expect(Sound(samples, RATE_HZ))
    assert reference_db(heard) == pytest.approx(float(heard.input[:, 0].max()), abs=1)


def interleaved(listener, x):
    """The mean surprisal of the five steps that contain each row, but for two rows at each end."""
    bits = np.empty(len(x))
    for phase in range(5):
        bits[phase::5] = listener.listen(x[phase::5]).joint_surprisal
    return np.convolve(bits, np.ones(5) / 5, "valid")


def test_a_row_is_the_mean_over_five_listeners_who_take_steps_of_50_ms():
    heard = forehear.expect(syllables())
    x = np.c_[heard.input[:, 0], forehear.hz_to_semitones(heard.input[:, 1])]
    listener = DREX.from_dict(settings_of(heard)["model"])
    assert_allclose(heard.joint_surprisal[2:-2], interleaved(listener, x))


def test_the_hop_only_chooses_the_rows():
    default = forehear.expect(syllables()).joint_surprisal
    for hop_s in (0.02, 0.05):
        heard = forehear.expect(syllables(), hop_s=hop_s)
        assert_allclose(np.diff(heard.time_s), hop_s)
        assert_allclose(heard.joint_surprisal, default[:: round(100 * hop_s)])
    finer = forehear.expect(syllables(), hop_s=0.005).joint_surprisal
    assert np.corrcoef(finer[::2], default)[0, 1] > 0.99
    assert forehear.expect(syllables(), hop_s=1 / 128).sizes["time"] == 3 * 128
    with pytest.raises(InputError, match=r"share no useful divisor; try a hop of 0\.01 s"):
        forehear.expect(syllables(), hop_s=0.0123)


def test_bands_have_beliefs_of_their_own():
    heard = forehear.expect(syllables(), bands=4)
    prior = settings_of(heard)["model"]["prior"][2]
    alone = interleaved(DREX(prior=prior, noise=0.5, first_lags="first"), heard.input.values[:, 2])
    assert_allclose(heard.surprisal[2:-2, 2], alone)
    assert_allclose(heard.joint_surprisal, heard.surprisal.sum("feature"))


@pytest.mark.parametrize("options", [{}, {"frame_s": 0.1}, {"features": ["bands", "onsets"]}])
def test_a_steady_tone_is_ordinary_input(options):
    tone = Sound(0.1 * np.sin(0.2 * np.arange(2 * RATE_HZ)), RATE_HZ)
    bits = forehear.expect(tone, **options).joint_surprisal
    assert bits[-1] < bits[len(bits) // 2] < bits[0]


def test_a_stated_level_makes_the_run_causal_and_keeps_differences_between_files():
    sound = syllables().samples
    whole, opening, softer = (
        forehear.expect(Sound(samples, RATE_HZ), full_scale_db=90)
        for samples in (sound, sound[:RATE_HZ], sound / 100)
    )
    assert_allclose(whole.surprisal[:95], opening.surprisal[:95])
    assert settings_of(softer)["model"] == settings_of(whole)["model"]
    assert softer.input[:, 0].min() == pytest.approx(20 - 90, abs=0.1)  # the floor, at 20 dB SPL


@pytest.mark.parametrize("options", [{}, {"bands": 8}, {"frame_s": 0.05}])
def test_a_change_is_heard_when_there_is_one_and_not_otherwise(options):
    steady = np.random.default_rng(0).normal(0, 0.01, 20 * RATE_HZ)
    assert not forehear.expect(Sound(steady, RATE_HZ), threshold=0.5, **options).change_detected
    steady[10 * RATE_HZ :] *= 10
    table = forehear.to_frame(forehear.expect(Sound(steady, RATE_HZ), threshold=0.5, **options))
    (heard_s,) = table.time_s[table.changepoint == 1]
    assert 9.95 < heard_s < 10.2


@pytest.mark.parametrize("options", [{}, {"features": "level_db"}, {"frame_s": 0.05}])
@pytest.mark.parametrize("step_db", [6, -6])
def test_a_small_step_in_level_is_a_change(options, step_db):
    noise = np.random.default_rng(0).normal(0, 0.01, 12 * RATE_HZ)
    noise[6 * RATE_HZ :] *= 10 ** (step_db / 20)
    heard = forehear.expect(Sound(noise, RATE_HZ), threshold=0.5, **options)
    assert heard.change_detected
    assert 5.95 < heard.time_s[int(heard.changepoint)] < 7.5


def test_unchanging_melodies_raise_fewer_false_alarms_than_at_order_one():
    melodies = stimuli.Fractal(repeats=1, rate_hz=RATE_HZ)
    trials = melodies.design(rng=0).query("change == 0")
    sounds = [melodies.render(trial) for _, trial in trials.iterrows()]
    default, second, first = (
        sum(bool(forehear.expect(x, threshold=0.5, **options).change_detected) for x in sounds)
        for options in ({}, {"order": 2}, {"order": 1})
    )
    assert default <= second < first


def test_the_summary_lists_different_moments_and_the_priors_origin():
    text = forehear.summary(forehear.expect(syllables()))
    times_s = [float(line.split()[0]) for line in text.splitlines()[-5:]]
    assert np.diff(sorted(times_s)).min() > 0.1
    assert "Prior: fixed for frames of sound" in text


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bands": 3, "features": ["f0_hz", "bands"], "hop_s": 0.02},
        {"bands": 3, "integration": "product", "cutoff_hz": 4000},
        {"features": ["onsets", "spread_hz"], "order": 3, "scale": "linear"},
        {"frame_s": 0.125, "family": "mixture"},
    ],
)
def test_a_result_is_saved_drawn_and_given_again_by_its_listener(tmp_path, options):
    paths = [tmp_path / f"a.{suffix}" for suffix in ("json", "nc", "png", "csv", "tsv", "mat")]
    heard = forehear.expect(syllables(), *paths, **options)
    assert forehear.load(paths[1]).identical(heard)
    assert_array_equal(forehear.expect(syllables(), model=paths[0]).surprisal, heard.surprisal)


def test_a_sounds_result_does_not_depend_on_its_batch(tmp_path):
    for seed in (0, 1):
        forehear.write_sound(
            Sound(syllables(2, seed).samples / 10**seed, RATE_HZ), tmp_path / f"{seed}.wav"
        )
    for outcome in forehear.expect_all(tmp_path):
        assert outcome.result.identical(forehear.expect(outcome.source))
    pooled = forehear.expect_all(tmp_path, prior_from=tmp_path, bands=3)
    assert settings_of(pooled[0].result)["model"] == settings_of(pooled[1].result)["model"]


def test_a_saved_fixed_prior_follows_each_sounds_reference_level(tmp_path):
    loud = forehear.expect(syllables(), tmp_path / "a.json", features=["level_db", "bands"])
    soft = forehear.expect(Sound(syllables().samples / 100, RATE_HZ), model=tmp_path / "a.json")
    assert_allclose(soft.surprisal, loud.surprisal, atol=1e-6)


def test_a_slope_is_no_surprising_moment():
    tone = Sound(0.1 * np.sin(0.2 * np.arange(2 * RATE_HZ)), RATE_HZ)
    assert len(forehear.summary(forehear.expect(tone)).split("moments:")[1].splitlines()) == 3
