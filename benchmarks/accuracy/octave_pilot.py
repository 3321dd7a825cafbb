"""The pitch listener beside Adam's pilot data on octave-ambiguous click trains.

Give the CSV file of the data that docs/models/pitch.md credits.
"""

import sys

import numpy as np
import pandas as pd

import forehear

SIGMAS_MS = {"dark": 0.2, "broad": 0.08}  # the thesis's; the pilot's own are not recorded

trials = pd.read_csv(sys.argv[1]).query("kind == 'click_train'")
trials = trials.assign(
    kind="clicks", sigma_ms=trials.timbre.map(SIGMAS_MS), response=trials.responded_high
)
rates = {"listeners": trials.response.to_numpy()}
for name in ("coupled", "uncoupled"):
    found = forehear.fit("octave", trials, models=name)
    rates[name] = found.predictions.p.to_numpy()
    print(
        found.scores.round(3),
        found.listeners[["temperature", "bias", "at_bound"]].round(1),
        sep="\n",
    )
table = (
    pd.DataFrame(rates)
    .groupby([trials[name].to_numpy() for name in ("timbre", "snr_db", "ratio")])
    .mean()
)
print(table.round(2))
print("\nThe ratio of click heights at which both pitches are equally likely")
for condition, own in table.groupby(level=[0, 1]):
    octaves = np.log2(own.index.get_level_values(2))
    print(
        condition,
        {name: round(2 ** np.interp(-0.5, -own[name], octaves).item(), 2) for name in own},
    )
