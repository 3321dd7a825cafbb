"""How well the fitted observers account for each accuracy group (Adam 2018, section 5.5.3.2)."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.fitting.folds import log_probs, observed_in
from forehear.fitting.model import Model, Values

# A map spans these multiples of a group's fitted total noise. The first tone is the noisier.
_MULTIPLES, _FIRST_SHARES = np.geomspace(0.5, 2, 21), np.linspace(0.5, 1, 21)


def accuracies(trials: pd.DataFrame, observers: Mapping[str, Floats]) -> pd.DataFrame:
    """Set the share of right answers beside what each observer's probabilities lead one to expect.

    Trials with equal tones have no right answer, and are left out.
    """
    parts = {}
    for name, p in observers.items():
        judged = trials.assign(predicted=np.where(trials.delta > 0, p, 1 - p))
        groups = judged.dropna(subset="correct").groupby(["distribution", "accuracy_group"])
        parts[name] = groups.agg(
            listeners=("listener", "nunique"),
            trials=("correct", "size"),
            observed=("correct", "mean"),
            predicted=("predicted", "mean"),
        )
    return pd.concat(parts, names=["model"]).reset_index() if parts else pd.DataFrame()


def likelihood_maps(model: Model, trials: pd.DataFrame, values: Values) -> pd.DataFrame:
    """Map each accuracy group's log-likelihood around the fitted ``values`` of each trial.

    The axes are those of Adam's figure 5.12: the SD of the difference between the two percepts, and
    the first one's share of its variance.
    """
    predict, observed = model.predictor(trials), observed_in(trials, ["response"])
    fitted = values["noise"] * np.hypot(1, values["ratio"])
    codes, groups = pd.factorize(trials.accuracy_group)
    firsts, rows = np.unique(codes, return_index=True)[1], []
    for multiple, share in product(_MULTIPLES, _FIRST_SHARES):
        noises = {"noise": multiple * fitted * np.sqrt(share), "ratio": np.sqrt(1 / share - 1)}
        nats = log_probs(predict({**values, **noises}), observed) * trials.scored.to_numpy()
        cells = zip(groups, multiple * fitted[firsts], np.bincount(codes, nats), strict=True)
        rows += [(group, total, share, summed) for group, total, summed in cells]
    columns = ["accuracy_group", "total_noise", "first_share", "log_likelihood"]
    return pd.DataFrame(rows, columns=columns).sort_values(columns[:3], ignore_index=True)
