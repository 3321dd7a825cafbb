from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import forehear
from forehear import InputError, stimuli
from forehear.tasks.contraction.covariates import blind_to, inclusion, with_history
from forehear.workflows.trials import Trials


def prepared(table):
    return with_history(Trials.open("contraction", table, {}, "fit").frame, 2)


def test_history_keeps_within_listeners_blocks_and_unbroken_trials():
    table = pd.DataFrame(
        {
            "listener": list("aaaaaabb"),
            "block": [1, 1, 1, 2, 2, 2, 2, 2],
            "trial": [1, 2, 3, 4, 5, 7, 8, 9],
            "f1_hz": 2.0 ** np.array([9, 10, 11.5, 9, 11, 10, 9, 9.25]),
            "response": [1, np.nan, 0, 1, 1, 0, 1, 0],
        }
    ).assign(f2_hz=lambda own: own.f1_hz)
    for rows in (table, table.iloc[[2, 0, 1, 5, 4, 3, 7, 6]]):
        found = prepared(rows)
        assert_allclose(found.d1, [np.nan, 1, 1.5, np.nan, 2, np.nan, np.nan, 0.25])
        assert_array_equal(found.d2.notna(), np.arange(8) == 2)


def test_each_distribution_has_its_own_centre():
    spans = [(500, 2000), (400, 1600)] * 2
    parts = [
        stimuli.Contraction(ranges_hz=span).design(rng=n).assign(listener=n)
        for n, span in enumerate(spans)
    ]
    found = prepared(pd.concat(parts).assign(response=1))
    centres_hz = np.exp2(found.x1 - found.dinf).groupby(found.listener).first()
    assert_allclose(centres_hz, [1000, 800] * 2, rtol=0.03)
    assert_allclose(centres_hz.iloc[:2], centres_hz.iloc[2:])


def test_inclusion_is_by_exact_counts_and_stability():
    rng, design = np.random.default_rng(0), stimuli.Contraction().design(rng=0)
    rights = [rng.permutation(300) < count for count in (179, 180, 269, 270, *[225] * 40)]
    rights.append(np.arange(300) < 200)  # stops attending
    table = pd.concat(
        design.assign(listener=n, response=design.first_higher == right)
        for n, right in enumerate(rights)
    )
    excluded = inclusion(prepared(table), (60, 90)).excluded
    assert list(excluded[:4]) == ["under 60% correct", "", "", "90% correct or more"]
    assert list(excluded[4:]) == [""] * 40 + ["unstable"]
    assert set(inclusion(prepared(table), None).excluded) == {""}


def test_everyone_is_kept_unless_bounds_are_asked_for(caplog):
    design = stimuli.Contraction(repeats=100).design(rng=0)
    trials = pd.concat(
        forehear.simulate("contraction", design.assign(listener=n), noise=noise, seed=n)
        for n, noise in enumerate([0.001, 0.1, 5])
    )
    options = {"models": "linear,observer-fixed", "folds": 2}
    assert list(forehear.fit("contraction", trials, **options).listeners.listener) == list("012")
    bounded = forehear.fit("contraction", trials, accuracy=(60, 90), **options)
    assert list(bounded.listeners.listener) == ["1"]
    with pytest.raises(InputError, match="are --yes and --no swapped"):
        forehear.fit("contraction", trials, yes=0, no=1)
    one_swapped = trials.assign(response=trials.response ^ (trials.listener == 1))
    forehear.fit("contraction", one_swapped, models="linear", folds=2)
    assert "keys swapped: 1" in caplog.text


def test_coins_beat_no_baseline():
    design = stimuli.Contraction(repeats=100).design(rng=0)
    everyone = pd.concat(design.assign(listener=n) for n in range(4))
    trials = forehear.simulate("contraction", everyone, lapse=1, seed=0)
    found = forehear.fit("contraction", trials, models="no-bias,additive,observer-fixed", folds=3)
    assert found.shown()[0].startswith("No model beats the baseline")


def test_a_gorilla_export_keeps_its_listeners_apart(run):
    design = stimuli.Contraction(repeats=40).design(rng=0)[["f1_hz", "f2_hz"]]
    rows = ["Participant Private ID,Trial Number,f1_hz,f2_hz,Zone Type,Response"]
    for who in (111, 222):
        rows.append(f"{who},BEGIN TASK,,,,")
        for n, trial in forehear.simulate("contraction", design, seed=who).iterrows():
            start = f"{who},{n + 1},{trial.f1_hz},{trial.f2_hz}"
            rows.append(f"{start},content_web_audio,AUDIO PLAY REQUESTED")
            rows.append(f"{start},response_keyboard,{'first' if trial.response else 'second'}")
    Path("gorilla.csv").write_text("\n".join(rows))
    command = "fit contraction gorilla.csv --yes first --no second --models linear -o fit --where"
    assert run(command, "Zone Type=response_keyboard")[0] == 0
    assert list(pd.read_csv("fit/listeners.csv").listener) == [111, 222]


def steps_octaves(seed):
    return np.random.default_rng(seed).permutation(np.tile([-0.1, -0.03, 0.03, 0.1], 40))


def answered(listener, x1, x2):
    tones = pd.DataFrame({"f1_hz": 1000 * np.exp2(x1), "f2_hz": 1000 * np.exp2(x2)})
    return forehear.simulate("contraction", tones.assign(listener=listener), seed=listener)


@pytest.mark.parametrize(
    ("first", "second", "lost"),
    [
        (0, 1, {"dinf": "it does not vary"}),
        (1, 0, {"dinf": "it follows from delta and d1"}),
        (0.5, -0.5, {"d1": "it follows from delta", "dinf": "it follows from delta"}),
    ],
)
def test_a_term_that_the_design_cannot_identify_is_left_out(run, first, second, lost):
    parts = [answered(n, first * steps_octaves(n), second * steps_octaves(n)) for n in range(4)]
    pd.concat(parts).eval("half = listener % 2").to_csv("trials.csv", index=False)
    options = "--models linear,long-term,additive-rich,observer-fixed --folds 3 --compare half"
    status, out, _ = run(f"fit contraction trials.csv {options} --history --bias-driven -o fit")
    assert (status, "dinf is left out of the regressions" in out) == (0, True)
    reasons = pd.read_csv("fit/left_out.csv", index_col="input").reason
    assert reasons.filter(["delta", "d1", "dinf"]).to_dict() == lost
    slopes = pd.read_csv("fit/listeners.csv").filter(regex="slope$")
    assert list(slopes) == [f"{n}_slope" for n in ("delta", "d1", "dinf") if n not in lost]
    assert (slopes.abs() < 50).all(axis=None)
    assert "long-term" not in set(pd.read_csv("fit/scores.csv").model)
    assert "d1" in lost or set(pd.read_csv("fit/curves.csv").term) == {"d1"}


def test_one_listeners_fixed_tone_costs_only_their_own_slope():
    roving = np.random.default_rng(0).uniform(-1, 1, 160)
    parts = [answered(n, n * roving, n * roving + steps_octaves(n)) for n in range(2)]
    found = forehear.fit("contraction", pd.concat(parts), models="linear", folds=2)
    assert list(found.listeners.dinf_slope.isna()) == [True, False]
    assert found.shown()[0].startswith("dinf is left out of the slopes of 0,")


@pytest.fixture(scope="module")
def study():
    """Two groups of simulated observers, of which one has hardly any bias."""
    return pd.concat(
        forehear.simulate(
            "contraction",
            stimuli.Contraction(repeats=600).design(rng=n).assign(listener=f"s{n}", reader=group),
            noise=0.13,
            ratio=0.1,
            eta=0.5,
            persistence=0.0002,
            width=width,
            seed=n,
        )
        for n, (group, width) in enumerate([("typical", 0.3), ("other", 5)] * 4)
    )


def test_the_command_with_every_option(run, study):
    study.to_csv("trials.csv", index=False)
    options = "--lags 3 --history --by-accuracy --compare reader --bias-driven --folds 3"
    models = (
        "--models no-bias,additive,interaction,observer-fixed,observer-learned --prior gaussian"
    )
    status, out, _ = run(f"fit contraction trials.csv {options} {models} --fix ratio=0.1 -o fit")
    assert (status, "included" in out) == (0, True)
    assert {file.name for file in Path("fit").glob("*.png")} == {
        *(
            "accuracy.png",
            "curves.png",
            "curves_accuracy_group.png",
            "curves_group.png",
            "curves_lags.png",
            "population.png",
            "scores.png",
            "semitones.png",
        )
    }
    scores = pd.read_csv("fit/scores.csv").set_index("model").log_likelihood
    assert scores["observer-learned"] > max(scores["observer-fixed"], scores["no-bias"])
    assert scores["interaction"] == pytest.approx(scores["additive"], abs=0.002)
    assert pd.read_csv("fit/variance.csv").set_index("term").share.idxmax() == "d1"
    assert (pd.read_csv("fit/history.csv").eval("abs(weight / sd)") < 3).all()
    slopes = pd.read_csv("fit/groups.csv").query("measure == 'd1_slope'").set_index("group")
    assert slopes["mean"]["typical"] < -0.2 < slopes["mean"]["other"]
    assert slopes.p.max() < 0.01
    assert 0 < pd.read_csv("fit/bias_driven.csv").trials[0] < len(study) / 4
    assert run("simulate contraction trials.csv --model fit/listeners/s0.json -o again.csv")[0] == 0


def test_a_model_of_the_bias_gains_most_where_the_bias_drives():
    # A weak bias drives so few trials that the gain on them is within its standard error.
    design = stimuli.Contraction(repeats=600).design(rng=0)
    everyone = pd.concat(design.assign(listener=n) for n in range(8))
    trials = forehear.simulate("contraction", everyone, noise=0.13, ratio=0.1, kappa=3, seed=0)
    options = {"models": "no-bias,additive", "folds": 3, "accuracy": (0, 101)}
    found = forehear.fit("contraction", trials, bias_driven=True, **options)
    whole, driven = (t.set_index("model").log_likelihood for t in (found.scores, found.bias_driven))
    assert driven["additive"] - driven["no-bias"] > whole["additive"] - whole["no-bias"] > 0


def test_a_simulated_observer_is_recovered_within_its_intervals():
    truth = {"noise": 0.1, "width": 0.25, "eta": 2.0}
    design = stimuli.Contraction(repeats=8000).design(rng=0)
    trials = forehear.simulate("contraction", design, persistence=0, seed=0, **truth)
    fix = {"ratio": 0.5, "persistence": 0}
    found = forehear.fit("contraction", trials, models="observer-learned", fix=fix, folds=2)
    for row in found.observers.itertuples():
        assert 0.6 * truth[row.parameter] < row.low < truth[row.parameter] < row.high


def test_recover_finds_the_noise(run):
    stimuli.Contraction(repeats=600).design(rng=0).to_csv("trials.csv", index=False)
    assert run("recover contraction trials.csv --listeners 10 --folds 2 -o found")[0] == 0
    table = pd.read_csv("found/parameters.csv")
    assert (table.verdict[table.parameter == "noise"] == "identified").all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"accuracy": (95, 99)}, "0 trials can be scored.*under 95% correct: 8"),
        ({"models": "additiv"}, "a model must be one of no-bias"),
        ({"map": ["noise", "eta"]}, "not fitted on a grid"),
        ({"pooling": "none"}, "give --history too"),
        ({"history": True, "folds": 2}, "give --folds 3 or more"),
        ({"models": "additive-history", "folds": 2}, "give --folds 3 or more"),
        ({"compare": "first_higher"}, "one value of first_higher"),
    ],
)
def test_refusals(study, options, message):
    with pytest.raises(InputError, match=message):
        forehear.fit("contraction", study, **options)


@pytest.mark.parametrize(
    ("name", "counts", "mgcv", "rich"),
    [
        ("two_octaves", (26, 7774), [-0.5293, -0.4997, -0.4970], -0.474),
        ("bimodal", (44, 26_356), [-0.4930, -0.4702, -0.4487], -0.422),
    ],
)
def test_real_listeners_beside_mgcv(data, monkeypatch, name, counts, mgcv, rich):
    # The reference observers were grouped by their accuracy over all trials, held out or not.
    monkeypatch.setattr(
        "forehear.tasks.contraction.observers.blind_to",
        lambda trials, fold: blind_to(trials, fold).assign(accuracy_group=trials.accuracy_group),
    )
    models = ["no-bias", "linear", "additive", "additive-rich"]
    observers = ["observer-fixed", "observer-learned", "observer-extended"] * (
        name == "two_octaves"
    )
    options = {"models": models + observers, "accuracy": (60, 90), "jobs": 1}
    found = forehear.fit("contraction", data / f"contraction/{name}.csv", **options)
    nats = found.scores.set_index("model").log_likelihood
    assert (len(found.listeners), len(found.predictions)) == counts
    assert_allclose(nats[models[:3]], mgcv, atol=0.001)
    assert nats["additive-rich"] >= rich
    if observers:
        assert_allclose(nats[observers], [-0.5177, -0.5007, -0.4837], atol=0.002)
        assert nats["observer-extended"] > nats["additive"]
        assert found.observers.at_bound.any()
    for term, theirs in pd.read_csv(data / f"contraction/mgcv_curves_{name}.csv").groupby("term"):
        ours = found.curves.query("source == 'listeners'").groupby("term").get_group(term)
        gaps = np.interp(theirs.octaves, ours.octaves, ours.bias) - theirs.bias
        assert (gaps.abs() < 1.96 * theirs.se).all()
