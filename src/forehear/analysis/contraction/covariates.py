"""Each trial's history, and which listeners are included (Adam 2018, sections 5.3.4 and 5.4.1)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from forehear.tasks.contraction import in_order

_WINDOW = 30  # trials, over which accuracy is taken to judge its stability
_UNSTABLE_SDS = 4


def with_history(trials: pd.DataFrame, lags: int) -> pd.DataFrame:
    """Adds, in octaves: ``delta``, the first tone less the second; ``d1``, ``d2`` and so on, the
    first tone less the mean of an earlier trial; and ``dinf``, less that of its distribution.

    ``last_response`` is 1 or -1, and ``last_feedback`` is that, or its opposite if it was wrong.
    """
    table = in_order(trials).reset_index(drop=True)
    middle, answer = (table.x1 + table.x2) / 2, 2 * table.response - 1
    truth = np.sign(table.x1 - table.x2)
    history = {
        f"d{lag}": table.x1 - middle.groupby(table.run).shift(lag) for lag in range(1, lags + 1)
    }
    for name, values in (("last_response", answer), ("last_feedback", answer**2 * truth)):
        last = values.groupby(table.run).shift()
        history[name] = (last - last.mean()).fillna(0)
    return table.assign(
        delta=table.x1 - table.x2,
        dinf=table.x1 - middle.groupby(table.distribution).transform("mean"),
        correct=(answer * truth).map({1: 1.0, -1: 0.0}),
        **history,
    )


def inclusion(trials: pd.DataFrame, accuracy: Sequence[float]) -> pd.DataFrame:
    """A row for each listener. ``excluded`` gives the reason, if they are."""
    by_listener = trials.groupby("listener", sort=False)
    right, judged = by_listener.correct.sum(), by_listener.correct.count()
    windows = trials.groupby([trials.listener, by_listener.cumcount() // _WINDOW]).correct.agg(
        ["mean", "size"]
    )
    variability = (
        windows["mean"][windows["size"] == _WINDOW].groupby("listener").std().reindex(right.index)
    )
    tens = (10 * right // judged.clip(lower=1)).clip(upper=9).astype(int)  # on counts, to be exact
    reasons = {
        "no responses to unequal tones": judged == 0,
        f"under {accuracy[0]:g}% correct": 100 * right < accuracy[0] * judged,
        f"{accuracy[1]:g}% correct or more": 100 * right >= accuracy[1] * judged,
        "unstable": variability > variability.mean() + _UNSTABLE_SDS * variability.std(),
    }
    table = pd.DataFrame(
        {
            "trials": by_listener.size(),
            "distribution": by_listener.distribution.first(),
            "accuracy": right / judged,
            "accuracy_group": tens.map(lambda ten: f"{10 * ten}-{10 * ten + 10}%"),
            "variability": variability,
            "excluded": np.select(list(reasons.values()), list(reasons), ""),
        }
    )
    return table.reset_index()
