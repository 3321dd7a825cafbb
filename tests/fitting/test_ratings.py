"""Ratings and reaction times to a last tone, and sounds that are reproduced from memory."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import InputError, stimuli

HEARD = {"features": "pitch_st", "folds": 4, "jobs": 1}


@pytest.fixture(scope="module")
def melodies():
    """Each has its last tone's surprisal, as `expect` gives it to the same listener."""
    rng = np.random.default_rng(1)  # the responses draw from seed 0
    tones = rng.normal(0, rng.uniform(0.5, 4, (200, 1)), (200, 12)).round(2)
    tones[:, -1] = rng.normal(0, 3, 200).round(2)
    listener = forehear.DREX().with_prior_from(list(tones))
    return pd.DataFrame(
        {
            "pitch_st": [" ".join(map(str, row)) for row in tones],
            "bits": [float(listener.listen(row).joint_surprisal[-1]) for row in tones],
            "length": rng.normal(10, 2, 200),
            "hand": rng.choice(["left", "right"], 200),
        }
    )


def test_the_predictors_are_those_of_the_listener(melodies):
    trials = melodies.assign(response=np.random.default_rng(0).integers(1, 8, 200))
    fits = forehear.fit("ratings", trials, **HEARD)
    assert np.corrcoef(fits.predictions.surprisal, melodies.bits)[0, 1] > 0.97
    assert not fits.scores.beats_baseline.any()


def test_continuous_ratings_agree_with_least_squares(melodies):
    noise = np.random.default_rng(0).normal(0, 4, 200)
    rated = 30 + 2 * melodies.bits + melodies.length + 5 * (melodies.hand == "right") + noise
    trials = melodies.assign(response=rated)
    fits = forehear.fit("ratings", trials, covariates=["length", "hand"], ends=(0, 200), **HEARD)
    assert fits.scores.model.tolist() == ["drex", "covariates", "baseline"]
    x = fits.predictions[["surprisal", "entropy"]].assign(length=trials.length)
    x = x.assign(hand_right=1.0 * (trials.hand == "right"))
    slopes = np.linalg.lstsq(x.assign(one=1), rated)[0][:-1]
    assert_allclose(fits.listeners[list(x)].iloc[0], slopes, atol=0.06)


@pytest.mark.parametrize(
    ("measure", "truth"),
    [("response", {"surprisal": 0.5, "sd": 0.8}), ("rt_s", {"surprisal": 0.1, "sd": 0.2})],
)
def test_simulated_answers_are_recovered_and_drawn_again(melodies, measure, truth, tmp_path):
    options = {"features": "pitch_st", "measure": measure}
    trials = forehear.simulate("ratings", melodies, seed=0, **options, **truth)
    fits = forehear.fit("ratings", trials, tmp_path, measure=measure, **HEARD)
    row = fits.listeners.iloc[0]
    assert row.beats_baseline
    for name, value in {**truth, "entropy": 0}.items():
        assert row[f"{name}_low"] < value < row[f"{name}_high"]
    again = forehear.simulate("ratings", melodies, model=tmp_path / "listeners/listener.json")
    mean = "mean_response" if measure == "response" else "median_rt_s"
    assert np.corrcoef(again[mean], trials[mean])[0, 1] > 0.97


def test_the_listener_behind_the_ratings_wins_on_the_same_trials(melodies):
    short, long = forehear.DREX(memory=2), forehear.DREX()
    options = {"features": "pitch_st", "surprisal": 0.6, "sd": 0.5, "seed": 0}
    for n, listener in enumerate([short, long]):
        trials = forehear.simulate("ratings", melodies, listener=[listener], **options)
        scores = forehear.fit("ratings", trials, listener=[short, long], **HEARD).scores
        assert scores.model[0] == ["drex", "drex-2"][n]


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"response": 3}, {}, "every response is 3"),
        ({"response": np.arange(200)}, {"ends": (1, 7)}, "outside the ends"),
        ({"response": np.arange(200), "sd": 1}, {"covariates": "sd"}, "rename that covariate"),
        ({"response": np.arange(200)}, {"covariates": "age"}, "age"),
    ],
)
def test_ratings_that_cannot_be_fitted_are_explained(melodies, columns, options, cause):
    with pytest.raises(InputError, match=cause):
        forehear.fit("ratings", melodies.assign(**columns), **options, **HEARD)


def test_listeners_of_labels_are_named_with_their_settings_or_by_their_files(run):
    rng = np.random.default_rng(0)
    words = rng.choice(["tu pi ro", "go la bu"], (60, 6))
    is_odd = rng.random(60) < 0.5
    syllables = [
        " ".join([*x, "tu", "la" if odd else "pi"]) for x, odd in zip(words, is_odd, strict=True)
    ]
    rated = rng.normal(3 + 2 * is_odd, 0.5)
    pd.DataFrame({"syllable": syllables, "response": rated}).to_csv("rated.csv", index=False)
    forehear.save(forehear.PPM(order=0), "counts.json")
    command = "fit ratings rated.csv --feature syllable --listener ppm:order=1 counts.json"
    status, _, error = run(f"{command} --folds 3 --jobs 1 -o fit")
    assert status == 0, error
    scores = pd.read_csv("fit/scores.csv", index_col="model").log_likelihood
    assert scores["ppm"] > scores["ppm-2"] + 0.3


def test_the_precision_of_a_reproduced_sound_is_recovered():
    design = stimuli.Precision(repeats=60).design(rng=0)
    truth = {"sd": 1.0, "load_exponent": 0.5, "contraction": 0.2, "lapse": 0.05}
    trials = forehear.simulate("precision", design, seed=0, **truth)
    row = forehear.fit("precision", trials, folds=2).listeners.iloc[0]
    assert row.beats_baseline
    for name, value in truth.items():
        assert row[f"{name}_low"] < value < row[f"{name}_high"]
