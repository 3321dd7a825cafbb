from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import forehear
from forehear import InputError, stimuli
from forehear.analysis.contraction.covariates import inclusion, with_history
from forehear.analysis.session import Session


def prepared(table):
    return with_history(Session.open("contraction", table, {}, responses=True).trials, 2)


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
            "curves.png",
            "curves_accuracy_group.png",
            "curves_group.png",
            "curves_lags.png",
            "scores.png",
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
    assert run("recover contraction trials.csv --listeners 8 --folds 2 -o found")[0] == 0
    table = pd.read_csv("found/parameters.csv")
    assert (table.verdict[table.parameter == "noise"] == "identified").all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"accuracy": (95, 99)}, "0 trials can be scored.*under 95% correct: 8"),
        ({"models": "additiv"}, "a model must be one of no-bias"),
        ({"map": ["noise", "eta"]}, "not fitted on a grid"),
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
def test_real_listeners_beside_mgcv(data, name, counts, mgcv, rich):
    models = ["no-bias", "linear", "additive", "additive-rich"]
    observers = ["observer-fixed", "observer-learned", "observer-extended"] * (
        name == "two_octaves"
    )
    found = forehear.fit("contraction", data / f"contraction/{name}.csv", models=models + observers)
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
