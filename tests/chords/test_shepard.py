from pathlib import Path

import numpy as np
import pandas as pd
import plain_chords
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.special import entr, softmax

import forehear
from forehear import InputError, ShepardListener, stimuli
from forehear.shepard import Scene


def rates(listener, varied, *, biased, repeats=400, **settings):
    trials = stimuli.Shepard(repeats=repeats, **settings).design(rng=0)
    up = pd.Series(
        listener.probability(map(Scene.of_trial, trials.to_dict("records")), hearings=10)
    )
    return up.where((trials.bias == "up") | (not biased), 1 - up).groupby(trials[varied]).mean()


DURATIONS_S = 0.005 * 2.0 ** np.arange(7)


@pytest.mark.parametrize(
    ("varied", "biased", "settings", "prototype"),
    [
        (
            "interval_st",
            False,
            {"intervals_st": range(1, 12), "context_tones": 0},
            "84 97 98 95 81 50 20 6 2 3 15",
        ),
        (
            "context_st",
            False,
            {"context_st": range(12), "context_tones": 1},
            "51 79 94 98 97 86 50 15 3 1 5 21",
        ),
        ("context_tones", True, {"context_tones": [1, 2, 3, 5, 10]}, "85 93 95 98 99"),
        ("context_s", True, {"context_tones": 1, "context_s": DURATIONS_S}, "51 56 62 73 82 88 89"),
        (
            "context_s",
            True,
            {"context_tones": 1, "context_s": DURATIONS_S, "context_st": 3},
            "52 58 70 86 96 99 100",
        ),
    ],
)
def test_the_prototypes_tables(varied, biased, settings, prototype):
    found = rates(ShepardListener(), varied, biased=biased, **settings)
    assert_allclose(found, np.array(prototype.split(), float) / 100, atol=0.03)


@pytest.mark.parametrize(
    ("listener", "varied", "settings", "prototype"),
    [
        (ShepardListener(sigma_sens=0.2), "context_tones", {"context_tones": [1, 5]}, [0.76, 0.89]),
        (ShepardListener(sigma_track=0.5), "context_tones", {"context_tones": 5}, [0.78]),
        (
            ShepardListener(memory_noise=0.05),
            "gap_s",
            {"context_tones": 5, "gaps_s": [2, 16, 64]},
            [0.97, 0.9, 0.66],
        ),
        (
            ShepardListener(gamma=0.1),
            "gap_s",
            {"context_tones": 5, "gaps_s": [2, 16, 64]},
            [0.97, 0.89, 0.75],
        ),
        (
            ShepardListener(sigma_sens=0.1),
            "spacing_oct",
            {"context_tones": 5, "spacings_oct": [0.5, 1, 2]},
            [0.87, 1, 1],
        ),
    ],
)
def test_the_prototypes_variations(listener, varied, settings, prototype):
    assert_allclose(
        rates(listener, varied, biased=True, repeats=200, **settings), prototype, atol=0.04
    )


@pytest.mark.parametrize("spacing", [0.75, 1])
def test_a_bare_tritone_has_no_bias_at_any_base(spacing):
    scenes = [
        Scene.shepard(hz * 2 ** np.array([0, spacing / 2]), [0, 0.25], spacing_oct=spacing)
        for hz in np.geomspace(100, 1500, 25)
    ]
    assert_allclose(ShepardListener().probability(scenes, hearings=6000), 0.5, atol=0.025)


@pytest.mark.parametrize("circle", [None, 3])
def test_the_filter_equals_its_plain_form_on_chords_of_any_size(circle):
    rng = np.random.default_rng(0)
    scene = Scene(
        [rng.uniform(200, 1600, n) for n in (4, 2, 6, 3, 5)],
        range(5),
        rng.uniform(0.05, 0.3, 5),
        circle,
    )
    heard = ShepardListener().listen(scene)
    chords = [np.log2(own.values) for _, own in heard.heard_hz.groupby("chord_of_component")]
    shift, means, spreads = plain_chords.tracked(
        chords, 0.16**2 + 0.15**2 * 0.125 / scene.durations_s, circle
    )
    assert heard["shift"][-1] == pytest.approx(shift)
    assert_allclose([np.log2(heard.track_hz[-1]), heard.track_sd[-1] ** 2], [means, spreads])


def test_each_half_of_the_update_minimises_the_variational_objective():
    heard = ShepardListener().listen(Scene([[400, 560, 800], [450, 500, 660, 900]], [0, 1], 0.125))
    percepts, variance = np.log2(heard.heard_hz.values[3:]), 0.16**2 + 0.15**2
    (before, after), (spread, new_spread) = np.log2(heard.track_hz.values), heard.track_sd.values**2

    def free_energy(shares, means, spreads):
        misfit = np.sum(shares * ((percepts[:, None] - means) ** 2 + spreads)) / (2 * variance)
        moved = (
            np.sum((spreads + (means - before) ** 2) / spread - np.log(spreads / spread) - 1) / 2
        )
        return misfit + moved - entr(shares).sum()

    logits = optimize.minimize(
        lambda x: free_energy(softmax(x.reshape(4, 3), axis=1), before, spread), np.zeros(12)
    ).x
    assert_allclose(heard.share[3:], softmax(logits.reshape(4, 3), axis=1), atol=1e-4)
    best = optimize.minimize(
        lambda x: free_energy(heard.share.values[3:], x[:3], np.exp(x[3:])),
        np.r_[before, np.log(spread)],
    ).x
    assert_allclose([after, new_spread], [best[:3], np.exp(best[3:])], atol=1e-5)


def test_tracks_are_born_and_die(tmp_path):
    scene = Scene([[400], [410, 3000], [3100], [3000], [420, 2900]], range(5), 0.125)
    heard = ShepardListener(sigma_sens=0, birth=0.01, lifetime_s=1.5).listen(scene)
    assert heard.share.argmax("track").values.tolist() == [0, 0, 1, 1, 1, 2, 1]
    assert heard.track_hz.notnull().sum("track").values.tolist() == [1, 2, 2, 1, 2]
    assert heard["shift"][-1] == pytest.approx(np.log2(2900 / 3000))
    assert len(forehear.plot_tracks(heard).axes[0].lines) == 3


def test_an_inferred_width_follows_the_components():
    rng = np.random.default_rng(0)
    scene = Scene(np.exp2(rng.normal([8, 12], [0.02, 0.3], (400, 2))), range(400), 0.125)
    heard = ShepardListener(sigma_sens=0, infers_width=True).listen(scene)
    narrow, wide = heard.track_sd[-1].values * np.sqrt(400)
    assert (narrow < 0.04, wide) == (True, pytest.approx(0.3, rel=0.1))


def test_a_simulated_listener_is_fitted_and_mapped(run):
    paradigm = stimuli.Shepard(context_tones=[0, 1, 2], repeats=60)
    Path("trials.csv").write_text(forehear.io.tables.table_text(paradigm.design(rng=0)))
    assert run("simulate shepard trials.csv --sigma-sens 0.15 --seed 1 -o out.csv")[0] == 0
    options = "--fit-track --grid sigma_track=3 --map sigma_sens sigma_track"
    assert run(f"fit shepard out.csv {options} -o fit")[0] == 0
    row = pd.read_csv("fit/listeners.csv").iloc[0]
    assert row.sigma_sens_low < 0.15 < row.sigma_sens_high
    assert pd.read_csv("fit/maps.csv").shape[0] == 28 * 3
    assert run("simulate shepard trials.csv --model fit/listeners/out.json")[0] == 0


def test_adams_ranges_can_be_given_and_leave_the_estimate_where_it_was():
    design = stimuli.ShepardPosition(repeats=1).design(rng=0)
    trials = forehear.simulate("shepard", pd.concat([design] * 20), sigma_sens=0.2, seed=0)
    ours, his = (
        forehear.fit("shepard", trials, ranges=ranges, fix={"lapse": 0}, folds=2).listeners
        for ranges in ({}, {"sigma_sens": (0.01, 0.5)})
    )
    assert his.sigma_sens[0] == pytest.approx(ours.sigma_sens[0], rel=0.02)


@pytest.mark.parametrize("option", ["fix", "ranges", "grid"])
def test_the_start_of_a_name_selects_no_parameter(option):
    trials = stimuli.Shepard(repeats=1).design(rng=0).assign(response=1)
    with pytest.raises(InputError, match="must be one of sigma_sens, sigma_track, gamma, lapse;"):
        forehear.fit("shepard", trials, **{option: {"sigma": 2}})


def test_simulated_runs_turn_where_the_prototypes_do():
    trials = forehear.simulate("shepard", stimuli.ShepardHysteresis(repeats=20).design(rng=0))
    higher = trials.p.where(trials.standard_first == 1, 1 - trials.p)
    curves = higher.groupby([trials.condition, trials.comparison_st]).mean()
    turns_st = 0.5 + curves.groupby("condition").sum()  # the area under a curve is where it turns
    # A shuffled run turns wherever its first pairs lead it, so 20 of them say little.
    assert_allclose(turns_st[["ascending", "descending"]], [7.8, 4.2], atol=0.15)


def test_a_listener_who_hears_whole_runs_is_recovered():
    # These answers come from one hearing of each run, so their noise is shared, as a person's is.
    trials, answers = stimuli.ShepardHysteresis().design(rng=0), []
    onsets_s = np.add.outer(1.75 * np.arange(11), [0, 0.25]).ravel()
    for n, bases_hz in enumerate(trials[["t1_hz", "t2_hz"]].to_numpy().reshape(-1, 22)):
        scene = Scene.shepard(bases_hz, onsets_s)
        answers += list(
            ShepardListener(sigma_sens=0.1).shifts(scene, hearings=1, rng=n)[0, ::2] > 0
        )
    row = forehear.fit("shepard", trials.assign(response=answers)).listeners.iloc[0]
    assert row.sigma_sens_low < 0.1 < row.sigma_sens_high < 0.15


def test_a_simulated_listener_goes_on_hearing_a_tritone_the_same_way():
    design = stimuli.ShepardHysteresis(intervals_st=[6] * 4, repeats=50).design(rng=0)
    trials = forehear.simulate("shepard", design, sigma_sens=0.05, seed=0)
    higher = (trials.response == trials.standard_first).to_numpy().reshape(-1, 4)
    assert_allclose(trials.p, 0.5, atol=0.1)
    assert (higher[:, 2] == higher[:, 3]).mean() > 0.7  # independent draws would give 0.5


def test_a_run_stays_with_its_listener_and_must_be_whole():
    design = stimuli.ShepardHysteresis(repeats=1).design(rng=0)
    both = pd.concat([design.assign(listener=name) for name in "ab"]).sort_values("trial")
    heard = forehear.simulate("shepard", both.assign(position=both.position - 1))
    alone = forehear.simulate("shepard", design).p
    assert_allclose(heard.p[heard.listener == "b"], alone, atol=0.12)  # 400 hearings of each
    with pytest.raises(InputError, match="row 5, column position: '5' does not follow the pair"):
        forehear.simulate("shepard", design, where="position!=4")


def test_sensory_noise_is_recovered():
    found = forehear.recover(
        "shepard",
        stimuli.Shepard(context_tones=[1, 2, 5], repeats=70).design(rng=0),
        listeners=20,
        jobs=1,
    )
    row = found.parameters.iloc[0]
    assert (row.parameter, row.correlation > 0.85, row.coverage >= 0.85) == (
        "sigma_sens",
        True,
        True,
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Scene([[440]], [0], 0.1), "two or more chords"),
        (lambda: Scene.shepard([440, -1], [0, 1]), "above 0"),
        (lambda: Scene([[440], [450]], [1, 0], 0.1), "in order"),
        (lambda: Scene([[440], [450, 460]], [0, np.inf], 0.1), "a finite number"),
        (lambda: Scene([[440], [450]], [0, 1], 1e-300), "0.0001 s or more"),
        (lambda: Scene([[[440, 450]], [450]], [0, 1], 0.1), "of 1 to 500 components"),
        (lambda: ShepardListener.from_dict({"memory": 3}), "each setting of a model"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()
