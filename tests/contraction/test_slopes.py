"""The derivatives that the observers give the optimiser, against finite differences."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import stimuli
from forehear.contraction import HierarchicalObserver, Observer
from forehear.fitting.laplace import HELD_OUT
from forehear.tasks.contraction.covariates import blind_to
from forehear.workflows.trials import Trials, to_be_fitted

LEARNED = {"noise": 0.12, "ratio": 0.6, "width": 0.2, "eta": 3.0, "persistence": 0.02}
EXTENDED = {
    "recent_width": 0.35,
    "floor": 0.4,
    "kappa": 3,
    "gamma": 1.5,
    "offset": 0.2,
    "lapse": 0.1,
}
HABITS = {"criterion": 0.1, "feedback": 0.2, "repetition": -0.3, "fatigue": -0.2, "tilt": 0.3}


@pytest.fixture(scope="module")
def prepared():
    design = stimuli.Contraction(distribution="bimodal", repeats=150).design(rng=0)
    design = design.assign(listener=design.index // 75, block=design.index // 50)
    read = Trials.open("contraction", forehear.simulate("contraction", design, seed=0), {}, "fit")
    trials = to_be_fitted(read.task, read.frame, 5)
    return read.task.models(trials), blind_to(trials, 1)


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("observer-learned", vars(Observer(**LEARNED))),
        ("observer-extended", LEARNED | EXTENDED),
        ("observer-hierarchical", HierarchicalObserver(drift_sd=0.6, **HABITS).values()),
    ],
)
def test_slopes_are_those_of_the_predictions(prepared, name, given):
    model, trials = prepared[0][name], prepared[1]
    values = {
        p.name: given.get(p.name, 0.1) * (1 + 0.2 * (trials.listener == "1")) for p in model.free
    }
    values = {key: x.to_numpy() for key, x in values.items()}
    predict = model.predictor(trials)
    slopes = predict(values).gradient
    for key, x in values.items():
        up, down = (predict(values | {key: x * factor}).p for factor in (1.002, 0.998))
        expected = (up - down) / (0.004 * x)
        assert np.abs(expected).max() > 0
        assert_allclose(slopes[key], expected, atol=0.005 * np.abs(expected).max(), err_msg=key)


@pytest.mark.parametrize("name", ["observer-fixed", "observer-learned"])
def test_trials_that_are_not_predicted_are_still_heard(prepared, name):
    model, trials = prepared[0][name], prepared[1]
    is_held = pd.Series(trials.fold == 1)
    whole, part = (
        model.predict(t, LEARNED).p for t in (trials, trials.assign(**{HELD_OUT: is_held}))
    )
    assert_allclose(part[is_held], whole[is_held], atol=2e-4)
