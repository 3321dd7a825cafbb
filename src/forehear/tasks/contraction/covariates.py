"""Each trial's history, and which listeners are included (Adam 2018, sections 5.3.4 and 5.4.1)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fclusterdata

_WINDOW = 30  # trials, over which accuracy is taken to judge its stability
_UNSTABLE_SDS = 4
_SAME_RANGE_OCTAVES = 0.15


def in_order(trials: pd.DataFrame) -> pd.DataFrame:
    """Put trials as they were heard, with a ``run`` and a ``distribution``. Runs bound history.

    A run ends with its listener, file or block, and wherever the trials' numbers skip or restart.
    """
    keys = [pd.factorize(trials[name])[0] for name in ("listener", "block")]
    numbered = trials.assign(who=keys[0], part=keys[1], number=trials.number.fillna(trials.trial))
    repeats = numbered.duplicated(["who", "part", "number"]).groupby(keys).transform("any")
    ordered = numbered.assign(place=numbered.number.mask(repeats, numbered.trial)).sort_values(
        ["who", "part", "place"]
    )
    steps = ordered[["who", "part", "number"]].diff()
    run = ((steps.who != 0) | (steps.part != 0) | (steps.number != 1)).cumsum()
    return ordered.drop(columns=["who", "part", "place"]).assign(
        run=run, distribution=_distributions(ordered)
    )


def _distributions(trials: pd.DataFrame) -> "pd.Series[str]":
    """Unless a column names them, listeners whose tones span the same range share one."""
    if (trials.distribution != "").all():
        return trials.distribution
    spans = trials.groupby("listener").x1.agg(["min", "max"])
    clusters = np.ones(len(spans), np.int32)
    if len(spans) > 1:
        clusters = fclusterdata(spans, _SAME_RANGE_OCTAVES, "distance", "chebyshev")
    cluster = trials.listener.map(dict(zip(spans.index, clusters, strict=True)))
    low, high = (np.exp2(trials.x1.groupby(cluster).agg(end)) for end in ("min", "max"))
    return cluster.map(
        {n: f"{a:.0f}-{b:.0f} Hz" for n, a, b in zip(sorted({*cluster}), low, high, strict=True)}
    )


def with_history(trials: pd.DataFrame, lags: int) -> pd.DataFrame:
    """Add, in octaves: ``delta``, the first tone less the second; ``d1``, ``d2`` and so on, the
    first tone less the mean of an earlier trial; and ``dinf``, less that of its distribution.

    ``last_response`` is 1 or -1, and ``last_feedback`` is that, or its opposite if it was wrong.
    A trial with no trial before it is heard, but not scored.
    """
    table = in_order(trials).reset_index(drop=True)
    middle = (table.x1 + table.x2) / 2
    history = {
        f"d{lag}": table.x1 - middle.groupby(table.run).shift(lag) for lag in range(1, lags + 1)
    }
    centre = middle.groupby(table.distribution).transform("mean")
    table = table.assign(delta=table.x1 - table.x2, dinf=table.x1 - centre, **history)
    table["scored"] = table.d1.notna() & table.response.notna()
    feedback = np.sign(table.delta).where(table.response.notna())
    return _from_responses(table.assign(last_feedback=_last(feedback, table.run)))


def blind_to(trials: pd.DataFrame, fold: int) -> pd.DataFrame:
    """Remove a fold's responses, and all that was worked out from them."""
    is_held = trials.fold == fold
    hidden = trials.assign(response=trials.response.mask(is_held), scored=trials.scored & ~is_held)
    return _from_responses(hidden)


def _from_responses(trials: pd.DataFrame) -> pd.DataFrame:
    """Add all the columns that depend on which responses were given."""
    answer = 2 * trials.response - 1
    agreement = answer * np.sign(trials.delta)
    correct = (agreement.where(agreement != 0) + 1) / 2
    by_listener = correct.groupby(trials.listener)
    right, judged = by_listener.transform("sum"), by_listener.transform("count")
    tens = (10 * right // judged).clip(upper=9)  # on counts, to be exact
    groups = pd.array([*(f"{10 * ten}-{10 * ten + 10}%" for ten in range(10)), "unknown"], "str")
    return trials.assign(
        correct=correct,
        accuracy_group=groups.take(tens.fillna(10).to_numpy(np.int64)),
        last_response=_last(answer, trials.run),
    )


def _last(values: Any, runs: "pd.Series[int]") -> Any:
    """Give each trial the value from the trial before, centred, and 0 where there is none."""
    last = values.groupby(runs).shift()
    return (last - last.mean()).fillna(0)


def inclusion(trials: pd.DataFrame, accuracy: Sequence[float] | None) -> pd.DataFrame:
    """Make a row for each listener. With bounds on ``accuracy``, ``excluded`` says why any is."""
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
