import pandas as pd
from experiments.participants import Caller
from numpy.testing import assert_allclose

from forehear.workflows.trials import Trials


def test_a_speeded_experiment_goes_straight_into_a_fit(make, served, run):
    folder = make("change", speeded=True)

    def press(_, trial):
        return {"times_s": [trial["change_s"] + 0.02] if trial["change"] else []}

    Caller(served(folder), folder).finish(press)
    assert run("responses study -o trials.csv")[0] == 0
    options = "--feature pitch_st --listener memory --preset human --speeded --folds 2"
    assert run(f"fit change trials.csv {options} -o fit")[0] == 0
    table, predictions = pd.read_csv("trials.csv"), pd.read_csv("fit/predictions.csv")
    assert_allclose(predictions.change_rt_s, table.change_s)
    options = {"features": "pitch_st", "listener": "memory", "speeded": True}
    trials = Trials.open("change", "trials.csv", options, "fit").frame
    assert_allclose(trials.deadline_s, trials.sequence.map(len) * table.ioi_s)  # the sound's end
