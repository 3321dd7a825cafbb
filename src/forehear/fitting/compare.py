"""Models' scores on the same held-out trials."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from forehear import detection
from forehear.core.arrays import Floats

from .model import log_likelihoods


def scores(trials: pd.DataFrame, held_out: Mapping[str, Floats]) -> pd.DataFrame:
    """A row for each model, the best first, in nats per trial.

    ``difference`` is from the best model. Its standard error is over listeners, who are paired.
    """
    answered = trials.response.notna().to_numpy()
    yes = trials.response.to_numpy()[answered] == 1
    listeners = trials.listener.to_numpy()[answered]
    nats = pd.DataFrame({name: log_likelihoods(p[answered], yes) for name, p in held_out.items()})
    means = nats.mean().sort_values(ascending=False, kind="stable")
    table = pd.DataFrame({"log_likelihood": means})
    if 0 < yes.sum() < len(yes):
        table["auc"] = [detection.roc(yes, held_out[name][answered]).area for name in means.index]
    else:
        table["auc"] = np.nan
    table["difference"] = means - means.iloc[0]
    # Listeners are the independent units, and may have answered different numbers of trials.
    gaps = nats.sub(nats[means.index[0]], axis=0) - table.difference
    sums = gaps.groupby(listeners).sum()
    table["standard_error"] = sums.std() * np.sqrt(len(sums)) / len(nats)
    best = nats.groupby(listeners).sum().idxmax(axis=1)
    table["listeners_best"] = best.value_counts().reindex(table.index, fill_value=0)
    return table.rename_axis("model").reset_index()
