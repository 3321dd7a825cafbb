"""Models' scores on the same held-out trials, beside a baseline that hears nothing."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import betaln, softmax

from forehear import detection
from forehear.core.arrays import Floats
from forehear.core.evidence import is_reliable

from .model import log_likelihoods

BASELINE = "baseline"
_STRENGTHS = np.geomspace(1e4, 1, 17)  # of the group's rate, in trials


def scores(trials: pd.DataFrame, held_out: Mapping[str, Floats]) -> pd.DataFrame:
    """A row for each model, the best first, in nats per trial.

    ``difference`` is from the best model. Its standard error is over listeners, who are paired.
    If `BASELINE` is among the models, ``beats_baseline`` says which reliably predict better.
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
    if BASELINE in nats:
        gains = nats.sub(nats[BASELINE], axis=0)
        table["beats_baseline"] = [
            is_reliable(gains[name].to_numpy(), tries=len(table) - 1) for name in table.index
        ]
    return table.rename_axis("model").reset_index()


def baseline(trials: pd.DataFrame) -> Floats:
    """Predict each response without hearing the stimulus, from the responses in the other folds.

    The prediction is the listener's own rate of response 1, shrunk toward the group's rate as far
    as the listeners are alike. An unshrunk rate is so noisy that a plain coin would beat it.

    Parameters
    ----------
    trials
        A row for each trial, with its ``listener``, ``fold`` and ``response`` (1, 0 or NaN).

    Returns
    -------
    (trial,)
        The held-out probability of response 1.

    Examples
    --------
    >>> trials = pd.DataFrame({"listener": "a", "fold": [0, 1] * 4, "response": [1, 1, 0, 1] * 2})
    >>> baseline(trials)[:2].round(2).tolist()
    [0.87, 0.5]
    """
    p = np.empty(len(trials))
    for fold in trials.fold.unique():
        is_held = (trials.fold == fold).to_numpy()
        others = trials.response.mask(is_held).groupby(trials.listener)
        ones, counts = others.sum(), others.count()
        rate = (ones.sum() + 1) / (counts.sum() + 2)
        # The listeners' rates follow a beta distribution, whose strength is averaged over.
        a, b = np.outer([rate, 1 - rate], _STRENGTHS)[..., None]
        after_a, after_b = a + ones.to_numpy(), b + (counts - ones).to_numpy()
        weights = softmax((betaln(after_a, after_b) - betaln(a, b)).sum(axis=1))
        rates = pd.Series(weights @ (after_a / (after_a + after_b)), ones.index)
        p[is_held] = trials.listener[is_held].map(rates)
    return p
