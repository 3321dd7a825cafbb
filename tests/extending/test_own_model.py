"""Models and tasks from outside the package are fitted, simulated and recovered."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from outsiders import FREE, THREE_WAY, Direction, three_way
from scipy.special import expit

import forehear
from forehear import Bernoulli, Free, InputError

STEPS = pd.DataFrame({"step_st": np.linspace(-3, 3, 200)})
TRUTH = {"gain": 1.5, "sameness": 1.0, "slowest_s": 0.9}
PAIRS = pd.DataFrame({"f1_hz": 440, "f2_hz": 440 * 2 ** (STEPS.step_st / 12)})


def curve(trials, values):
    return Bernoulli(expit(values["slope"] * (trials.x.to_numpy() - values["centre"])))


CURVE = forehear.model(curve, slope=Free(0.2, 20, scale="log"), centre=Free(-2, 2))
X = pd.DataFrame({"x": np.random.default_rng(0).uniform(-2, 2, 150)})


@pytest.mark.parametrize(
    "model",
    [THREE_WAY, forehear.model(three_way, **FREE, spread=Free(0.1, 1), unused=Free(0, 1))],
    ids=["grid", "laplace"],
)
def test_three_categories_and_their_times_are_recovered(model):
    recovery = forehear.recover(model, STEPS, listeners=12, folds=3)
    table = recovery.parameters.set_index("parameter")
    assert (table.verdict[list(FREE)] == "identified").all()
    assert table.coverage[list(FREE)].mean() > 0.85
    assert table.verdict.get("unused", "not identified") == "not identified"


def test_a_fit_of_them_predicts_each_trial_and_is_saved(tmp_path):
    trials = forehear.simulate(THREE_WAY, STEPS, seed=0, **TRUTH)
    assert list(trials) == ["step_st", "p_lower", "p_same", "p_higher", "response", "rt_s"]
    trials.loc[5, ["response", "rt_s"]] = np.nan
    fits = forehear.fit(THREE_WAY, trials, tmp_path)
    assert fits.scores.beats_baseline.tolist() == [True, False]
    assert np.abs(fits.predictions.p_same - trials.p_same).max() < 0.1
    assert fits.predictions.log_likelihood.isna().tolist() == [n == 5 for n in range(200)]
    truth = three_way(trials, TRUTH).log_prob(trials)
    assert fits.scores.log_likelihood[0] == pytest.approx(np.nanmean(truth), abs=0.02)
    again = forehear.simulate(THREE_WAY, STEPS, model=tmp_path / "listeners/listener.json")
    assert_allclose(again.p_same, fits.predictions.p_same, atol=0.05)


@pytest.mark.parametrize("method", ["posterior", "laplace"])
def test_responses_that_ignore_the_stimuli_do_not_beat_the_baseline(method):
    rng, wins = np.random.default_rng(0), 0
    for _ in range(10):
        trials = forehear.simulate(THREE_WAY, STEPS, seed=rng, **TRUTH)
        trials["step_st"] = rng.permutation(trials.step_st)
        fits = forehear.fit(THREE_WAY, trials, folds=4, method=method, grid={"gain": 8})
        wins += fits.scores.beats_baseline.any()
    assert wins == 0


def looping(trials, values):
    return Bernoulli([expit(float(values["slope"]) * (x - values["centre"])) for x in trials.x])


def averaging(trials, values):
    drive = values["slope"] * (trials.x.to_numpy() - values["centre"])
    return Bernoulli(
        expit(drive - drive.mean() + values["slope"] * (X.x.mean() - values["centre"]))
    )


@pytest.mark.parametrize("predict", [looping, averaging])
def test_a_function_that_does_not_broadcast_gets_the_same_fit(predict):
    trials = forehear.simulate(CURVE, X, slope=3, centre=0.4, seed=0)
    model = forehear.model(predict, slope=Free(0.2, 20, scale="log"), centre=Free(-2, 2))
    plain, fast = (
        forehear.fit(m, trials, grid={"slope": 12, "centre": 20}) for m in (model, CURVE)
    )
    assert_allclose(plain.predictions.p, fast.predictions.p, atol=1e-9)
    assert_allclose(plain.listeners.slope, fast.listeners.slope)


def test_a_model_sees_the_trials_in_order_with_the_earlier_responses():
    def sticky(trials, values):
        return Bernoulli(np.where(trials.response.shift() == 1, values["stay"], 1 - values["stay"]))

    switches = np.random.default_rng(0).random(400) < 0.2
    trials = pd.DataFrame({"response": np.where(switches.cumsum() % 2, "yes", "no")})
    stay = forehear.fit(forehear.model(sticky, stay=Free(0, 1)), trials).listeners.stay.item()
    assert stay == pytest.approx((401 - switches.sum()) / 402, abs=0.001)


def test_parameters_may_be_shared_or_differ_by_condition():
    slope, centre = Free(0.2, 20, scale="log", by=None), Free(-2, 2, by=["listener", "condition"])
    model = forehear.model(curve, slope=slope, centre=centre)
    centres = {("a", 1): -0.5, ("a", 2): 0.5, ("b", 1): 0.0, ("b", 2): 1.0}
    trials = pd.concat(
        forehear.simulate(CURVE, X.assign(listener=who, condition=n), slope=4, centre=c, seed=n)
        for (who, n), c in centres.items()
    )
    fits = forehear.fit(model, trials)
    table = fits.listeners.set_index("listener")
    assert table.slope["a"] == table.slope["b"] == pytest.approx(4, rel=0.2)
    assert_allclose(
        [table[f"centre[{n}]"][who] for who, n in centres], [*centres.values()], atol=0.2
    )
    assert "centre[2]" in forehear.summary(fits)
    again = forehear.simulate(model, trials[trials.listener == "b"], model=fits.saved["b"])
    assert np.abs(again.p - again.input_p).max() < 0.2


def test_finished_fits_are_reused_only_with_a_version_and_the_same_times(tmp_path):
    calls = []

    def counted(trials, values):
        calls.append(1)
        return three_way(trials, values)

    def work(trials, **version):
        calls.clear()
        model = forehear.model(counted, **version, **FREE)
        forehear.fit(model, trials, tmp_path, method="laplace", folds=2, force=False)
        return len(calls) > 1  # one call finds the kind of response

    trials = forehear.simulate(THREE_WAY, STEPS, seed=0, **TRUTH)
    trials.to_csv(file := tmp_path / "trials.csv")
    assert [work(file), work(file)] == [True, True]
    assert [work(file, version="1"), work(file, version="1")] == [True, False]
    trials.assign(rt_s=trials.rt_s * 1.1).to_csv(file)
    assert work(file, version="1")


def test_a_task_reads_its_own_columns_and_compares_its_models(run):
    forehear.simulate(Direction(), PAIRS, "trials.csv", model="biased", seed=0, **TRUTH)
    text = Path("trials.csv").read_text().replace("f1_hz", "First").replace(",", ";")
    Path("trials.csv").write_text(text)
    status, out, _ = run("fit direction trials.csv --column f1_hz=First --largest-st 6 -o fit")
    assert (status, "sameness" in out) == (0, True)
    assert pd.read_csv("fit/scores.csv").model.tolist() == ["biased", "unbiased", "baseline"]
    assert "Was the second tone lower" in run("fit --help")[1]


def test_the_command_finds_a_listener_and_a_task_that_a_package_advertises(tmp_path):
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[forehear.listeners]\nfading-counts = outsiders:FadingCounts\n"
        "[forehear.tasks]\ndirection = outsiders:Direction\n"
    )
    PAIRS.to_csv(tmp_path / "pairs.csv", index=False)
    paths = [str(tmp_path), str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    for command, column in {
        "expect pairs.csv --feature f2_hz --frame 1 --listener fading-counts -o -": "tones_held",
        "simulate direction pairs.csv --model unbiased --set gain=1 slowest_s=1": "rt_s",
    }.items():
        words = [sys.executable, "-m", "forehear", *command.split()]
        env = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert column in done.stdout.partition("\n")[0].split(","), done.stderr


@pytest.mark.parametrize(
    ("task", "observer", "paradigm"),
    [
        ("shepard", forehear.ShepardListener(sigma_sens=0.3), "Shepard"),
        ("two-notes", forehear.OptimumProcessor(parsing="known", lapse=0.2), "TwoNotes"),
        ("contraction", forehear.contraction.Observer(noise=0.3), "Contraction"),
    ],
)
def test_our_own_models_may_be_given_as_objects(task, observer, paradigm):
    design = getattr(forehear.stimuli, paradigm)().design(rng=0)[:10]
    by_name = forehear.simulate(task, design, **observer.to_dict()).p
    assert_allclose(forehear.simulate(task, design, model=observer).p, by_name)
    assert not np.allclose(forehear.simulate(task, design).p, by_name)


def with_output(output):
    return forehear.model(lambda trials, values: output, a=Free(0, 1))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: forehear.model(curve, slope=3), r"slope must be given as Free\(low, high\)"),
        (lambda: forehear.model(curve, slope=Free(2, 1)), "a low end and a high end"),
        (lambda: forehear.model(curve, slope=Free(0, 1, scale="log")), "cannot reach its limits"),
        (lambda: forehear.model(curve, model=Free(0, 1)), "rename the parameter"),
        (lambda: forehear.simulate(CURVE, X, slope=1), "give a value for centre"),
        (lambda: forehear.simulate(CURVE, X, slope=1, center=0), "Did you mean centre"),
        (lambda: forehear.simulate(with_output(0.5), X, a=0), "must return a Response"),
        (lambda: forehear.simulate(with_output(Bernoulli([0, 1])), X, a=0), "for 150 trials"),
        (lambda: Bernoulli([0.5, 1.2]), "from 0 to 1; the model gave 1.2"),
        (lambda: Bernoulli([0.5, np.nan]), "from 0 to 1; the model gave nan"),
        (lambda: forehear.fit(CURVE, X), "there is no column response"),
        (lambda: forehear.fit(curve, X), "a model from forehear.model"),
        (lambda: forehear.fit([CURVE, CURVE], X.assign(response=1)), "the same name"),
        (lambda: forehear.fit([CURVE, THREE_WAY], X.assign(step_st=1)), "same kind of response"),
        (
            lambda: forehear.simulate(
                "shepard", X.assign(t1_hz=1, t2_hz=2, context_hz=""), model=forehear.DREX()
            ),
            "needs a ShepardListener",
        ),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
