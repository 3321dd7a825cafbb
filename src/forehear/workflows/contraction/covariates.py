"""Each trial's history, and which listeners are included (Adam 2018, sections 5.3.4 and 5.4.1)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.errors import check_integer
from forehear.tasks.contraction import in_order

_WINDOW = 30  # trials, over which accuracy is taken to judge its stability
_UNSTABLE_SDS = 4


def with_history(trials: pd.DataFrame, lags: int) -> pd.DataFrame:
    """Adds, in octaves: ``delta``, the first tone less the second; ``d1``, ``d2`` and so on, the
    first tone less the mean of an earlier trial; and ``dinf``, less that of its distribution.

    ``last_response`` is 1 or -1, and ``last_feedback`` is that, or its opposite if it was wrong.
    """
    table = in_order(trials).reset_index(drop=True)
    middle = (table.x1 + table.x2) / 2
    history = {
        f"d{lag}": table.x1 - middle.groupby(table.run).shift(lag) for lag in range(1, lags + 1)
    }
    centre = middle.groupby(table.distribution).transform("mean")
    table = table.assign(delta=table.x1 - table.x2, dinf=table.x1 - centre, **history)
    feedback = np.sign(table.delta).where(table.response.notna())
    return _from_responses(table.assign(last_feedback=_last(feedback, table.run)))


def with_folds(trials: pd.DataFrame, folds: int) -> pd.DataFrame:
    """A trial with no trial before it, or no response, is heard but not scored."""
    fold = (trials.number % check_integer("folds", folds, 2, 1000)).astype(int)
    return trials.assign(fold=fold, scored=trials.d1.notna() & trials.response.notna())


def blind_to(trials: pd.DataFrame, fold: int) -> pd.DataFrame:
    """The same trials, without a fold's responses or anything that was worked out from them."""
    is_held = trials.fold == fold
    hidden = trials.assign(response=trials.response.mask(is_held), scored=trials.scored & ~is_held)
    return _from_responses(hidden)


def _from_responses(trials: pd.DataFrame) -> pd.DataFrame:
    """Add all the columns that depend on which responses were given."""
    answer = 2 * trials.response - 1
    correct = (answer * np.sign(trials.delta)).map({1: 1.0, -1: 0.0})
    right, judged = (correct.groupby(trials.listener).transform(how) for how in ("sum", "count"))
    tens = (10 * right // judged).clip(upper=9)  # on counts, to be exact
    groups = {ten: f"{10 * ten}-{10 * ten + 10}%" for ten in range(10)}
    return trials.assign(
        correct=correct,
        accuracy_group=tens.map(groups).fillna("unknown"),
        last_response=_last(answer, trials.run),
    )


def _last(values: Any, runs: "pd.Series[int]") -> Any:
    """Each trial's value from the trial before, centred, and 0 where there is none."""
    last = values.groupby(runs).shift()
    return (last - last.mean()).fillna(0)


def inclusion(trials: pd.DataFrame, accuracy: Sequence[float] | None) -> pd.DataFrame:
    """A row for each listener. With bounds on ``accuracy``, ``excluded`` says why any is."""
    by_listener = trials.groupby("listener", sort=False)
    right, judged = by_listener.correct.sum(), by_listener.correct.count()
    windows = trials.groupby([trials.listener, by_listener.cumcount() // _WINDOW]).correct.agg(
        ["mean", "size"]
    )
    variability = (
        windows["mean"][windows["size"] == _WINDOW].groupby("listener").std().reindex(right.index)
    )
    excluded: Any = ""
    if accuracy is not None:
        reasons = {
            "no responses to unequal tones": judged == 0,
            f"under {accuracy[0]:g}% correct": 100 * right < accuracy[0] * judged,
            f"{accuracy[1]:g}% correct or more": 100 * right >= accuracy[1] * judged,
            "unstable": variability > variability.mean() + _UNSTABLE_SDS * variability.std(),
        }
        excluded = np.select(list(reasons.values()), list(reasons), "")
    table = pd.DataFrame(
        {
            "trials": by_listener.size(),
            "distribution": by_listener.distribution.first(),
            "accuracy": right / judged,
            "accuracy_group": by_listener.accuracy_group.first(),
            "variability": variability,
            "excluded": excluded,
        }
    )
    return table.reset_index()
