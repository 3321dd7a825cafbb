"""Refit the memory listener without each of its parts, to listeners 1 to 18 of Harrison et al.

Give the path of harrison2020_trials.csv. The loss is in log evidence, by the Laplace approximation.
"""

import sys

import pandas as pd
from speeded import FITTING, TABLE, correlation

from forehear.fitting.optimizer import Optimizer
from forehear.fitting.parameters import Adjustments
from forehear.workflows.trials import Trials, to_be_fitted

WITHOUT = {
    "nothing": {},
    "expectation of when": {"urgency": 0, "patience": 0},
    "timing blur": {"blur": 0},
    "learning of lags": {"learn": 0, "retain": 0},
    "overwriting": {"overwrite": 0, "overwrite_width": 1},
}

table = pd.read_csv(sys.argv[1]).query("listener <= 18 and condition in ['rand', 'randreg']")
options = {**TABLE, **FITTING, "listener": "memory"}
folds, whole = options.pop("folds"), None
read = Trials.open("change", table := table.reset_index(drop=True), options, "fit")
trials = to_be_fitted(read.task, read.frame, folds)
for part, fixed in WITHOUT.items():
    (model,) = read.task.chosen(trials, [], Adjustments(fix=fixed), "fit")
    peak = (optimizer := Optimizer(model, trials)).optimize(0)
    shared = {k: v for k, v in optimizer.values(peak.position).items() if not k.endswith("_z")}
    times_s = model.predict(trials, shared).mean_rt_s(trials.change_s.fillna(0).to_numpy())
    whole, r = whole or peak.log_evidence, correlation(table, pd.Series(times_s))
    print(f"Without {part}: {whole - peak.log_evidence:.0f} nats lost, r = {r:.2f}", flush=True)
