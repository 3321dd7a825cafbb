"""The trials, before any sound is made of them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from forehear import InputError, stimuli


@pytest.mark.parametrize(
    ("name", "conditions", "trials"),
    [
        ("fractal", 10, 150),
        ("fractal-length", 30, 240),
        ("markov", 4, 150),
        ("sp", 8, 200),
        ("tp", 8, 200),
        ("nsp", 4, 200),
        ("ntp", 4, 200),
        ("n-back", 2, 6),
        ("octave", 18, 540),
        ("contraction", 1, 300),
        ("two-notes", 4, 4 * 810),
    ],
)
def test_the_papers_numbers_of_trials(name, conditions, trials):
    design = stimuli.PARADIGMS[name]().design(rng=0)
    assert design.condition.nunique() == conditions
    assert_array_equal(design.trial, np.arange(1, trials + 1))


@pytest.mark.parametrize("beta", [0, 1.5, 2.5])
def test_a_fractal_has_its_spectral_slope(beta):
    x = stimuli.fractal(255, beta=beta, rng=0)
    power = np.abs(np.fft.rfft(x)[1:]) ** 2
    assert np.polyfit(np.log(np.arange(1, 128)), np.log(power), 1)[0] == pytest.approx(-beta)
    assert_allclose([x.mean(), x.std()], [0, 1], atol=1e-12)


def test_fractal_halves_differ_in_smoothness_alone():
    design = stimuli.Fractal().design(rng=0)
    scale = np.unique(np.concatenate(list(design.frequency_hz)))
    assert len(scale) == 35
    assert_allclose(scale[[0, 17, 34]], [150, 330, 724], atol=0.5)
    for condition, smooth in (("incr-2.5", 0), ("decr-2.5", 1)):
        halves = np.stack(design.pitch_st[design.condition == condition]).reshape(-1, 2, 30)
        assert_allclose(halves.mean(axis=2), 64.02, atol=0.2)
        assert_allclose(halves.std(axis=2), 0.8 * 34 / 6, atol=0.2)
        steps = np.abs(np.diff(halves)).mean(axis=(0, 2))
        assert steps[smooth] < steps[1 - smooth] / 3


def test_markov_steps_follow_the_corrected_formula():
    design = stimuli.Markov(repeats=40).design(rng=0)
    steps = {
        condition: np.abs(np.diff(np.stack(trials.pitch_st)))
        for condition, trials in design.groupby("condition")
    }
    assert min(sizes.min() for sizes in steps.values()) > 0.99
    assert steps["low"].mean() == pytest.approx(1.91, abs=0.08)
    assert steps["high"].mean() == pytest.approx(4.00, abs=0.15)
    parts = [steps["incr"][:, part].mean() for part in np.s_[:19, 19:29, 29:]]
    assert_allclose(parts[::2], [1.91, 4.00], atol=0.2)
    assert parts[0] + 0.3 < parts[1] < parts[2] - 0.3


def test_only_the_named_feature_changes():
    design = stimuli.SP().design(rng=0)
    assert design.groupby("condition").change.first().sum() == 5
    assert np.abs(np.stack(design.azimuth_deg)).max() <= 45
    assert 208 < np.stack(design.f0_hz).min() < np.stack(design.f0_hz).max() < 589
    trials = design[design.condition == "low-incr"]
    for feature, ratio in (("pitch_st", (0.8, 1.25)), ("azimuth_deg", (3, 5))):
        steps = np.abs(np.diff(np.stack(trials[feature])))
        assert ratio[0] < steps[:, 30:].mean() / steps[:, :29].mean() < ratio[1]


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_deviants_come_in_their_share_and_never_first_or_in_pairs(share):
    for trial in stimuli.Oddball(deviant_share=share, repeats=5).design(rng=0).itertuples():
        where = np.flatnonzero(trial.is_deviant)
        assert len(where) == 200 * share
        assert np.diff(where, prepend=-1).min() >= 2
        assert_allclose(trial.frequency_hz[where], 1000 * 2 ** (trial.deviant_st / 12))


def test_each_roving_train_is_a_new_pitch():
    trial = stimuli.Roving().design(rng=0).iloc[0]
    changes = 1 + np.flatnonzero(np.diff(trial.frequency_hz))
    assert_array_equal(changes, np.flatnonzero(trial.is_deviant))
    lengths = np.diff(changes, prepend=0, append=len(trial.frequency_hz))
    assert pd.Series(lengths).value_counts().to_dict() == {2: 50, 6: 50, 36: 50}


def test_patterns_and_runs():
    tones = stimuli.Pattern().design(rng=0).frequency_hz[0].reshape(-1, 4)
    words = pd.Series(["".join(word) for word in np.where(tones > 1000, "B", "A")])
    assert words.value_counts().to_dict() == {"AABB": 180, "BBAA": 20}
    for trial in stimuli.Predictability().design(rng=0).itertuples():
        runs = np.diff(np.flatnonzero(trial.frequency_hz > 1000), prepend=-1) - 1
        assert (len(runs), runs.min() >= 2, runs.max() <= 6) == (50, True, True)
        assert (runs == 4).sum() == {"high": 45, "low": 10}[trial.condition]


def test_statistical_contexts():
    for trial in stimuli.ChangeContext().design(rng=0).itertuples():
        counts = [(np.abs(trial.deviation_st) == size).sum() for size in (1, 2, 4)]
        assert counts == {"small-change": [42, 12, 6], "large-change": [6, 12, 42]}[trial.condition]
    for trial in stimuli.GaussianContext(tones=3000).design(rng=0).itertuples():
        assert_allclose(trial.frequency_hz[trial.is_deviant == 1], 2000)
        sd_st = trial.pitch_st[trial.is_deviant == 0].std()
        assert sd_st == pytest.approx({"narrow": 6, "broad": 18}[trial.condition], rel=0.06)


def test_regular_parts_repeat_and_random_ones_do_not():
    for trial in stimuli.RandReg().design(rng=0).itertuples():
        repeats = trial.frequency_hz[10:] == trial.frequency_hz[:-10]
        first, _, second = trial.condition.partition("-")
        assert repeats[:40].all() == (first == "reg")
        assert repeats[50:].all() == ((second or first) == "reg")
        assert not (trial.condition == "reg-rand" and repeats[40])


@pytest.mark.parametrize(("feature", "column"), [("pitch", "f0_hz"), ("location", "azimuth_deg")])
def test_memory_tasks_mark_their_answers(feature, column):
    design = stimuli.NBack(feature=feature).design(rng=0)
    assert list(design.n) == [1, 2] * 3
    for n, items, is_target in zip(design.n, design[column], design.is_target, strict=True):
        assert_array_equal(items[n:] == items[:-n], is_target[n:])
    for _, trial in stimuli.Precision(feature=feature).design(rng=0).iterrows():
        assert len(trial[column]) == trial.load
        assert trial[f"target_{column}"] == pytest.approx(trial[column][trial.probe_step])


def test_a_shepard_context_lies_on_the_side_of_its_bias():
    for trial in stimuli.Shepard(spacings_oct=[0.5, 2], repeats=2).design(rng=0).itertuples():
        above = np.log2(np.r_[trial.t2_hz, trial.context_hz] / trial.t1_hz) / trial.spacing_oct % 1
        assert above[0] == pytest.approx(0.5)
        assert len(trial.context_hz) == trial.context_tones
        assert ((above[1:] < 0.5) == (trial.bias == "up")).all()


def test_random_chords_are_ambiguous_and_their_contexts_are_not():
    paradigm = stimuli.ShepardRandom(repeats=2)
    for _, trial in paradigm.design(rng=0).iterrows():
        *context, first, second = (np.log2(hz) for hz in paradigm.components_hz(trial))

        def from_first(chord, first=first):
            apart = chord[:, None] - first
            return (apart % 8).min(axis=1), (-apart % 8).min(axis=1)

        assert len(first) == 8 * trial.density
        assert_allclose(*from_first(second), atol=1e-6)
        up, down = from_first(np.concatenate(context))
        assert ((up < down) == (trial.bias == "up")).all()


def test_hysteresis_runs_keep_their_order():
    design = stimuli.ShepardHysteresis().design(rng=0)
    for _, run in design.groupby(design.index // 11):
        heard_st = 12 * np.log2(run.t2_hz / run.t1_hz) * (2 * run.standard_first - 1)
        assert_allclose(heard_st, run.comparison_st, atol=1e-5)
        directions = {"ascending": {1}, "descending": {-1}, "shuffled": {1, -1}}
        assert set(np.sign(np.diff(run.comparison_st))) == directions[run.condition.iloc[0]]


@pytest.mark.parametrize(
    ("distribution", "edges_hz", "shares"),
    [
        ("two-octaves", [500, 1000, 2000], [0.5, 0.5]),
        ("three-octaves", [283, 566, 1132, 2263], [1 / 3] * 3),
        ("bimodal", [440, 800, 1228, 2295], [0.5, 0, 0.5]),
    ],
)
def test_two_tone_distributions(distribution, edges_hz, shares):
    design = stimuli.Contraction(distribution=distribution, repeats=2000).design(rng=0)
    assert_allclose(np.histogram(design.f1_hz, edges_hz)[0] / 2000, shares, atol=0.03)
    ratios = np.exp(np.abs(np.log(design.f1_hz / design.f2_hz)))
    assert_allclose([ratios.min(), ratios.max()], [1.005, 1.1], atol=0.001)
    assert_array_equal(design.first_higher, design.f1_hz > design.f2_hz)


def test_the_810_stimuli_differ_and_38_have_equal_partials():
    design = stimuli.TwoNotes(ears="diotic").design(rng=0)
    assert len({tuple(hz) for hz in design.partials_hz}) == 810
    assert sum(len(set(hz)) < 4 for hz in design.partials_hz) == 38


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("missing-fundamental", {"f0_hz": 440, "highest_harmonic": 20, "rate_hz": 16_000},
         r"harmonic 20 of 440 Hz .* highest_harmonic <= 18, or use a rate above 17600 Hz"),
        ("shepard", {"rate_hz": 8000}, "use a rate above 15360 Hz"),
        ("oddball", {"tone_s": 1}, "use tone_s <= 0.5 or ioi_s >= 1"),
        ("oddball", {"ramp_s": 0.06}, "use ramp_s <= 0.05"),
        ("oddball", {"deviant_share": 0.9}, "deviant_share must be a number from 0 to 0.5"),
        ("oddball", {"deviants_st": []}, "deviants_st needs at least one value"),
        ("oddball", {"tones": 100_000, "repeats": 1000}, "limited to 100,000 trials"),
        ("rand-reg", {"cycle_tones": 21}, "use cycle_tones <= 20"),
        ("fractal", {"tones": 7.5}, "tones must be a whole number"),
        ("two-notes", {"ears": "left"}, "ears must be one of diotic, by-note"),
        ("n-back", {"hrtf": "head.sofa"}, "set feature to location"),
        ("contraction", {"ranges_hz": [400]}, "pairs of a low and a high end"),
    ],
)  # fmt: skip
def test_an_impossible_request_says_what_would_work(name, settings, message):
    with pytest.raises(InputError, match=message):
        stimuli.PARADIGMS[name](**settings).design(rng=0)
