"""What `fit` and `recover` say of data that hold nothing, or too little."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import forehear
from forehear import stimuli
from forehear.core.evidence import is_reliable
from forehear.fitting.compare import scores
from forehear.io.tables import table_text

QUICK = {"features": "pitch_st", "grid": {"memory": 6, "noise": 3, "threshold": 12}, "jobs": 1}
MELODIES = stimuli.Fractal(repeats=10, tones=30).design(rng=0)


def group(lapses):
    return pd.concat(
        forehear.simulate(
            "change", MELODIES.assign(listener=n), features="pitch_st", lapse=lapse, seed=n
        )
        for n, lapse in enumerate(lapses)
    )


def test_a_fit_to_coins_says_so_first_and_shows_no_estimates(run):
    Path("coins.csv").write_text(table_text(group([1] * 10).assign(rt_s=1 + MELODIES.trial / 50)))
    out = run("fit change coins.csv --feature pitch_st --grid memory=6 noise=3 -o fit")[1]
    assert out.startswith("No model beats the baseline")
    assert "memory" not in out
    table = pd.read_csv("fit/scores.csv", index_col="model")
    assert table.log_likelihood["baseline"] == pytest.approx(np.log(0.5), abs=0.005)
    assert not table.beats_baseline.any()
    assert not {"relations.csv", "reaction_times.csv"} & {f.name for f in Path("fit").iterdir()}


def test_a_guesser_among_listeners_is_named():
    found = forehear.fit("change", group([0, 0, 1, 0]), **QUICK)
    assert list(found.scores.beats_baseline) == [True, False]
    assert list(found.listeners.beats_baseline) == [True, True, False, True]
    assert found.shown()[0].endswith("do not reliably beat the baseline: 2.")


def test_a_correlation_needs_ten_listeners(tmp_path):
    trials = group(np.linspace(0, 0.3, 10))
    assert forehear.fit("change", trials, where="listener!=0", **QUICK).relations.empty
    found = forehear.fit("change", trials, tmp_path, **QUICK)
    assert (tmp_path / "relations.png").is_file()
    lapse = found.relations.set_index("parameter").loc["lapse"]
    r = np.corrcoef(found.listeners.lapse, found.listeners.d_prime)[0, 1]
    ends = np.tanh(np.arctanh(r) + np.array(stats.norm.interval(0.95)) / np.sqrt(10 - 3))
    assert_allclose([lapse.r, lapse.r_low, lapse.r_high], [r, *ends])


def test_order_2_cannot_hear_a_real_ten_tone_cycle(data):
    found = forehear.fit(
        "change",
        data / "change_detection/harrison2020_trials.csv",
        features="tones_hz",
        where=["cycle_length=10", "condition=rand,randreg", "listener=1,2,3"],
        columns={"response": "outcome"},
        yes=["hit", "too_early", "false_alarm"],
        no=["miss", "correct_rejection"],
        grid={"memory": 10, "noise": 5},
    )
    assert found.shown()[0].startswith("No model beats the baseline")


@pytest.mark.parametrize("rates", [[0.5], [0.5] * 25, [0.7] * 25, np.linspace(0.05, 1, 20)])
def test_models_that_hear_nothing_do_not_beat_the_baseline(rates):
    rng, p = np.random.default_rng(0), np.repeat(rates, 100)
    trials = pd.DataFrame({"listener": np.arange(len(p)) // 100, "fold": np.arange(len(p)) % 10})
    wins = 0
    for _ in range(20):
        trials["response"] = 1.0 * (rng.random(len(p)) < p)
        blind = {"coin": np.full(len(p), 0.5), "group": np.full(len(p), np.mean(rates))}
        by_fold = trials.groupby(["listener", "fold"]).response.transform("sum")
        blind["own"] = (
            np.array(trials.groupby("listener").response.transform("sum") - by_fold + 1) / 92
        )
        blind["baseline"] = forehear.Bernoulli.baseline(trials.assign(scored=True)).p
        nats = {name: forehear.Bernoulli(each).log_prob(trials) for name, each in blind.items()}
        wins += scores(trials.assign(scored=True), pd.DataFrame(nats), blind).beats_baseline.any()
    assert wins <= 1


def test_a_reliable_gain_passes_a_t_test():
    for gains in np.random.default_rng(0).normal(0.3, 1, (200, 50)):
        p = stats.ttest_1samp(gains, 0, alternative="greater").pvalue
        assert is_reliable(gains, tries=2) == (p < 0.025 / 2)
    assert not is_reliable(np.full(100, 0.002))


def test_four_listeners_are_too_few_for_a_verdict(run):
    Path("six.csv").write_text(table_text(stimuli.Fractal().design(rng=1)[:6]))
    out = run("recover change six.csv --feature pitch_st --listeners 4 --seed 1 -o found")[1]
    assert out.startswith("Too little to say")
    table = pd.read_csv("found/parameters.csv")
    assert set(table.verdict) == {"too little to say", "not varied"}
    assert table.correlation.isna().all()


def test_six_trials_identify_nothing_however_many_listeners():
    six = stimuli.Fractal().design(rng=1)[:6]
    table = forehear.recover("change", six, listeners=60, **QUICK).parameters
    assert "identified" not in set(table.verdict)


def test_a_parameter_that_no_response_depends_on_is_not_found():
    for seed in range(3):
        options = {"listeners": 10, "fix": {"lapse": 1}, "seed": seed, "folds": 2}
        verdicts = forehear.recover("change", MELODIES[:20], **QUICK, **options).parameters.verdict
        assert set(verdicts) <= {"not identified", "too little to say", "not varied"}
