"""A score for each listener, and how memory relates to change detection.

After Skerritt-Davis (2020), appendix II: d' is pooled over all conditions, and scores are related
by Spearman's correlation across listeners.
"""

import logging

import numpy as np
import pandas as pd
from scipy import stats

from forehear import detection
from forehear.core.errors import InputError, listing

logger = logging.getLogger("forehear")

MEMORY_SCORES = {"n-back": "d_prime", "precision": "rms_error"}
_FEWEST_LISTENERS = 3
_PERMUTATIONS = 50_000


def scores_of(task: str, trials: pd.DataFrame) -> pd.DataFrame:
    """Score each listener in a row, or give no rows for a task that has no such score."""
    if task == "change":
        return _sensitivity(trials, "change")
    if task == "n-back":  # the first N sounds have nothing to match
        return _sensitivity(trials[trials.step >= trials.n], "is_target")
    if task == "precision":
        errors = trials.error.groupby(trials.listener, sort=False)
        return errors.agg(
            trials="size",
            rms_error=lambda error: np.sqrt((error**2).mean()),
            mean_abs_error=lambda error: error.abs().mean(),
        ).reset_index()
    if task == "custom" and "correct" in trials:
        marks = trials.correct.groupby(trials.listener, sort=False)
        return marks.agg(trials="count", proportion_correct="mean").reset_index()
    return pd.DataFrame()


def correlation(memory: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Correlate ``measure`` with ``change_d_prime``, for all and for those with d' above 0."""
    pairs = memory[[measure, "change_d_prime"]].dropna()
    if not _can_correlate(pairs):
        raise InputError(
            f"a correlation needs {_FEWEST_LISTENERS} listeners who have the same id in both "
            f"experiments, and scores that differ; {len(pairs)} have both scores"
        )
    groups = {"all": pairs, "above chance": pairs[(pairs.filter(like="d_prime") > 0).all(axis=1)]}
    return pd.DataFrame(
        {"included": name, "measure": measure, "listeners": len(group), **_spearman(group)}
        for name, group in groups.items()
        if _can_correlate(group)
    )


def _sensitivity(trials: pd.DataFrame, signal: str) -> pd.DataFrame:
    rows, measures = [], ["d_prime", "hit_rate", "false_alarm_rate", "criterion"]
    for listener, answers in trials.groupby("listener", sort=False):
        rows.append({"listener": listener, "trials": len(answers)})
        if answers[signal].nunique() == 2:
            score = detection.score(answers[signal], answers.response)
            rows[-1] |= {name: getattr(score, name) for name in measures}
    scores = pd.DataFrame(rows, columns=["listener", "trials", *measures])
    if len(lacking := scores.listener[scores.d_prime.isna()]):
        logger.warning("only one kind of trial, so no d', for %s", listing(lacking))
    return scores


def _can_correlate(pairs: pd.DataFrame) -> bool:
    return len(pairs) >= _FEWEST_LISTENERS and bool((pairs.nunique() > 1).all())


def _spearman(pairs: pd.DataFrame) -> dict[str, float]:
    """Correlate ranks. p is by permutation, as the usual one is too small for few listeners."""
    x, y = stats.zscore(pairs.rank().to_numpy()).T
    test = stats.permutation_test(
        (x,),
        lambda shuffled, axis: abs(shuffled @ y) / len(y),
        permutation_type="pairings",
        alternative="greater",
        vectorized=True,
        n_resamples=_PERMUTATIONS,
        batch=5000,
        random_state=0,
    )
    return {"spearman_rho": float(x @ y / len(y)), "p": float(test.pvalue)}
