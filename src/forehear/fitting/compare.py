"""Models' scores on the same held-out trials, beside a baseline that hears nothing."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from forehear import detection
from forehear.core.arrays import Floats
from forehear.core.evidence import is_reliable

from .folds import people_in

BASELINE = "baseline"


def scores(trials: pd.DataFrame, nats: pd.DataFrame, p: Mapping[str, Floats]) -> pd.DataFrame:
    """Tabulate each model's held-out score on the scored trials, the best first.

    ``nats`` has a column of log densities for each model. For responses of 1 or 0, ``p`` has each
    model's probabilities of 1. ``difference`` is from the best model, and its standard error is
    over listeners, who are paired. With a `BASELINE`, ``beats_baseline`` says which predict better.
    """
    scored = trials.scored.to_numpy()
    nats, listeners = nats[scored], people_in(trials).to_numpy()[scored]
    means = nats.mean().sort_values(ascending=False, kind="stable")
    table = pd.DataFrame({"log_likelihood": means})
    if p:
        yes = trials.response.to_numpy()[scored] == 1
        areas = (detection.roc(yes, p[name][scored]).area for name in means.index)
        table["auc"] = list(areas) if 0 < yes.sum() < len(yes) else np.nan
    table["difference"] = means - means.iloc[0]
    # Listeners are the independent units, and may have answered different numbers of trials.
    gaps = nats.sub(nats[means.index[0]], axis=0) - table.difference
    sums = gaps.groupby(listeners).sum()
    table["standard_error"] = sums.std() * np.sqrt(len(sums)) / len(nats)
    best = nats.groupby(listeners).sum().idxmax(axis=1)
    table["listeners_best"] = best.value_counts().reindex(table.index, fill_value=0)
    if BASELINE in nats:
        gains = nats.sub(nats[BASELINE], axis=0)
        table["beats_baseline"] = [
            is_reliable(gains[name].to_numpy(), tries=len(table) - 1) for name in table.index
        ]
    return table.rename_axis("model").reset_index()
