from pathlib import Path

import numpy as np
import pandas as pd
import plain_chords
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtr
from scipy.stats import binom, gmean

import forehear
from forehear import InputError, ShepardListener, ShiftNetwork, stimuli
from forehear.shepard import Scene

POSITIONS = stimuli.ShepardPosition(repeats=8).design(rng=0)


def percept(context_st, interval_st=6, gap_s=0.5, spacing=1):
    """The prototype's timing: 125 ms between context tones, and 50 ms within the pair."""
    context_s = 0.25 * np.arange(len(context_st))
    pair_s = 0.25 * len(context_st) - 0.125 + gap_s + np.array([0, 0.175])
    hz = 440 * 2 ** (spacing * np.r_[context_st, 0, interval_st] / 12)
    scene = Scene.shepard(hz, np.r_[context_s, pair_s], spacing_oct=spacing)
    return ShiftNetwork().shifts(scene)[-1]


def test_the_prototypes_intervals_and_positions():
    # Its table has two decimals, and it gave the opposite unit of the ring to one row alone.
    steps, contexts = [0.73, 0.73, 0.40, 0.22, 0.13], [0, 0, 0.06, 0.29, 0.32]
    by_step = np.array([percept([], st) for st in range(1, 12)])
    by_context = np.array([percept([st]) for st in range(1, 12)])
    assert_allclose([by_step[:5], by_context[:5]], [steps, contexts], atol=0.011)
    assert_allclose([by_step, by_context], [-by_step[::-1], -by_context[::-1]], atol=1e-7)


@pytest.mark.parametrize(
    ("varied", "values", "prototype"),
    [
        ("tones", [1, 2, 5, 10], [0.16, 0.21, 0.25, 0.22]),
        ("gap_s", [0.5, 2, 8, 32], [0.24, 0.11, 0.01, 0]),
        ("spacing", [0.5, 1, 2, 4], [0.23, 0.22, 0.16, 0.11]),
    ],
)
def test_the_prototypes_random_contexts(varied, values, prototype):
    rng = np.random.default_rng(0)
    for value, expected in zip(values, prototype, strict=True):
        settings = {varied: value}
        contexts = rng.uniform(0, 6, (40, settings.pop("tones", 5)))
        draws = [percept(context, **settings) for context in contexts]
        # Each of the prototype's figures is a rounded mean of eight draws.
        error = np.std(draws) * np.sqrt(1 / 8 + 1 / 40)
        assert np.mean(draws) == pytest.approx(expected, abs=2 * error + 0.005)


@pytest.mark.parametrize("spacing", [0.05, 0.33, 1])
def test_shepard_tones_match_a_plain_integration_through_a_silence(spacing):
    places, onsets_s = spacing * np.array([0, 0.07, 0.7, 0.13]), [0, 0.1, 1.2, 1.3]
    durations_s, settings = [0.05, 0.1, 0.08, 0.06], {"decay_s": 0.9, "facilitation": 3}
    scene = Scene.shepard(440 * 2**places, onsets_s, durations_s, spacing)
    plain = plain_chords.network_shift(places, onsets_s, durations_s, spacing, **settings)
    assert ShiftNetwork(**settings).shifts(scene)[-1] == pytest.approx(plain, abs=1e-5)


@pytest.mark.parametrize(("circle", "ring"), [(1.5, 1.5), (None, 5)])
def test_any_chords_match_a_plain_integration_even_if_they_overlap(circle, ring):
    places, onsets_s = [[0, 0.6], [0.2, 0.5, 1], [0.33]], [0, 0.04, 0.12]
    scene = Scene([300 * np.exp2(chord) for chord in places], onsets_s, 0.06, circle)
    plain = [plain_chords.network_shift(places[:n], onsets_s[:n], 0.06, ring) for n in (2, 3)]
    assert_allclose(ShiftNetwork().shifts(scene), plain, atol=1e-5)


def test_the_percept_is_bounded_where_inhibition_makes_rates_negative():
    scene = Scene.shepard([440, 440 * 2**0.1], [0, 0.125])
    assert ShiftNetwork().shifts(scene).tolist() == [1]


def test_runs_are_heard_whole_and_each_pair_as_if_it_were_the_last():
    design = stimuli.ShepardHysteresis(intervals_st=[3, 5, 7], repeats=1).design(rng=0)
    pairs = design.to_dict("records")
    alone = [ShiftNetwork().shifts(Scene.of_run(pairs[n - n % 3 : n + 1]))[-1] for n in range(9)]
    heard = forehear.simulate("shepard", design, model="network", decision_noise=0.5, lapse=0.2)
    assert_allclose(heard.p, 0.1 + 0.8 * ndtr(np.array(alone) / 0.5))


def test_a_simulated_network_is_fitted_chosen_and_saved(run):
    Path("trials.csv").write_text(forehear.io.tables.table_text(pd.concat([POSITIONS] * 3)))
    options = "--model network --decision-noise 0.15 --seed 1"
    assert run(f"simulate shepard trials.csv {options} -o out.csv")[0] == 0
    assert run("fit shepard out.csv --models tracking,network -o fit")[0] == 0
    row = pd.read_csv("fit/listeners.csv").iloc[0]
    assert (row.model, row.decision_noise_low < 0.15 < row.decision_noise_high) == ("network", True)
    again = forehear.simulate("shepard", POSITIONS, model="fit/listeners/out.json")
    fitted = ShiftNetwork(decision_noise=row.decision_noise, lapse=row.lapse)
    assert_allclose(again.p, forehear.simulate("shepard", POSITIONS, model=fitted).p, atol=1e-3)


def test_the_decay_is_fitted_as_by_brute_force_on_request_and_is_otherwise_kept():
    paradigm = stimuli.ShepardPosition(context_st=[4, 8], gaps_s=[0.5, 4, 16], repeats=1)
    design, network = paradigm.design(rng=0), ShiftNetwork(decay_s=8, decision_noise=0.2)
    trials = forehear.simulate("shepard", pd.concat([design] * 150), model=network, seed=0)
    search = {"ranges": {"decay_s": (0.5, 64)}, "fix": {"lapse": 0}}
    row = forehear.fit("shepard", trials, models="network", **search).listeners.iloc[0]
    assert row.decay_s_low < 8 < row.decay_s_high

    scenes, decays_s = [*map(Scene.of_trial, design.to_dict("records"))], np.geomspace(0.5, 64, 50)
    percepts = np.array([[ShiftNetwork(decay_s=s).shifts(x)[-1] for x in scenes] for s in decays_s])
    p = ndtr(percepts / np.geomspace(0.005, 2, 200)[:, None, None])
    ups = trials.response.to_numpy().reshape(150, -1).sum(axis=0)
    posterior = np.exp(binom.logpmf(ups, 150, p).sum(axis=2)).sum(axis=0)
    assert row.decay_s == pytest.approx(gmean(decays_s, weights=posterior), rel=0.03)

    (saved,) = forehear.fit("shepard", trials, models=network).saved.values()
    assert (saved["kind"], saved["model"]["decay_s"]) == ("shift-network", 8)


def test_one_design_tells_the_models_apart_and_another_does_not():
    def share_right(repeats, **settings):
        design = stimuli.ShepardPosition(repeats=1, **settings).design(rng=0)
        trials, models = pd.concat([design] * repeats), "tracking,network"
        recovery = forehear.recover("shepard", trials, models=models, listeners=12, folds=2, jobs=1)
        return recovery.confusion.query("model == chosen").share.mean()

    assert share_right(12) > 0.85
    assert share_right(72, context_st=[4, 8]) < 0.7


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: forehear.simulate("shepard", POSITIONS, decay_s=4),
            "decay_s is a setting of the model network; choose it with --model network",
        ),
        (
            lambda: forehear.simulate("shepard", POSITIONS, model=ShiftNetwork(), sigma_sens=0.1),
            "sigma_sens is a setting of the model tracking",
        ),
        (
            lambda: forehear.recover("shepard", POSITIONS, models=ShepardListener(), decay_s=4),
            "choose it with --models network",
        ),
        (
            lambda: forehear.recover("shepard", POSITIONS, models="network", fit_track=True),
            "sigma_track is a setting of the model tracking",
        ),
        (lambda: ShiftNetwork().shifts(Scene.shepard([440, 450], [0, 500], 400)), "up to 600 s"),
        (lambda: ShiftNetwork().shifts(Scene([[1e-9], [1e9]], [0, 1], 0.1)), "up to 40 octaves"),
        (lambda: ShiftNetwork(decay_s=0), "decay_s must be"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()
