"""What the tables of a fit come to, in plain sentences."""

from collections.abc import Iterator

import pandas as pd
from scipy.special import stdtrit

from forehear.core.prose import counted, number, quoted, series, with_interval
from forehear.fitting.compare import BASELINE

INTERVAL = "95% interval "
_MOST_NAMED = 5


def on_baseline(scores: pd.DataFrame, baseline: str) -> Iterator[str]:
    """Say whether any model has found something. ``baseline`` completes "a baseline that"."""
    if "beats_baseline" not in scores:
        yield "This fit was saved with no baseline. Fit again to learn whether it beats one."
    elif not scores.beats_baseline.any():
        yield (
            "No effect was found: no model predicts the held-out responses reliably better than a "
            f"baseline that {baseline}."
        )
        yield "The estimates therefore mean little, and should not be interpreted."
    else:
        nats = scores.set_index("model").log_likelihood
        best = scores.model[scores.beats_baseline].iloc[0]
        gain = number(nats[best] - nats[BASELINE])
        yield (
            f'The model "{best}" predicts the held-out responses reliably better than a baseline '
            f"that {baseline}, by {gain} nats a trial."
        )


def on_rivals(scores: pd.DataFrame) -> Iterator[str]:
    """Say whether the model with the best score can be told from the others."""
    best, rivals = quoted(scores.model[:1]), scores.iloc[1:].query("model != @BASELINE")
    if rivals.empty:
        return
    if (people := scores.listeners_best.sum()) < 2:
        yield (
            f"Of the {len(rivals) + 1} models, {best} has the best score, but with one listener "
            "the differences between them are not tested."
        )
        return
    is_worse = -rivals.difference > stdtrit(people - 1, 0.975) * rivals.standard_error
    if is_worse.all():
        others = quoted(rivals.model) if len(rivals) == 1 else f"the other {len(rivals)} models"
        yield f"Over listeners, {best} also predicts reliably better than {others}."
    else:
        close = quoted(rivals.model[~is_worse], most=_MOST_NAMED)
        yield f"Of the models, {best} has the best score, but it is not reliably ahead of {close}."


def on_listeners(listeners: pd.DataFrame) -> Iterator[str]:
    """Say how many listeners' fits beat the baseline, and how many reach the end of a range."""
    is_split = listeners.listener.duplicated().any()
    fits = counted(len(listeners), "fit") + " of a listener in a condition"
    whole = fits if is_split else counted(len(listeners), "listener")
    if len(listeners) > 1:
        count = listeners.beats_baseline.sum()
        yield f"Taken one at a time, the baseline is reliably beaten in {count:,} of {whole}."
    if len(bounded := listeners.at_bound.fillna("").str.split().explode().dropna()):
        where = f" in {bounded.index.nunique():,} of {whole}" * (len(listeners) > 1)
        yield (
            f"The likeliest value of a parameter is at an end of its range{where} "
            f"({series(bounded.unique(), most=_MOST_NAMED)}). Unless that end is a natural "
            "limit, widen the range."
        )


def on_estimates(fits: pd.DataFrame, priors: pd.DataFrame, model: str) -> Iterator[str]:
    """Give a model's first few estimates, or if listeners differ in them, their medians."""
    fits, medians, estimates = fits[fits.model == model], [], []
    free = priors.parameter[(priors.model == model) & (priors.prior != "fixed")]
    for name in free[free.isin(fits.columns)][: _MOST_NAMED - 1]:
        values, ends = fits[name], fits.filter([f"{name}_low", f"{name}_high"]).iloc[0]
        if values.nunique() > 1:
            spread = with_interval(values.median(), values.min(), values.max(), "range ")
            medians.append(f"{name} = {spread}")
        else:
            value = values.iloc[0]
            low, high = ends if len(ends) else (value, value)
            estimates.append(f"{name} = {with_interval(value, low, high, INTERVAL)}")
    if estimates:
        yield f'Under "{model}", {series(estimates)}.'
    if medians:
        yield f'Under "{model}", the medians over listeners are {series(medians)}.'


def on_groups(comparison: pd.DataFrame) -> Iterator[str]:
    """Say in which parameters the groups differ, if in any."""
    if comparison.empty:
        return
    differing = comparison[comparison.differs]
    if differing.empty:
        yield (
            "No difference between the groups was found: the 95% interval of every difference "
            "includes 0."
        )
        return
    others = comparison.columns[comparison.columns.get_loc("reference") + 1 :].drop("model")  # type: ignore[operator]
    for _, row in differing.head(_MOST_NAMED).iterrows():
        where = series(f"{name} is {row[name]}" for name in others)
        yield (
            f"The mean {row.parameter} is {'higher' if row.difference > 0 else 'lower'} for "
            f"{row.group} than for {row.reference}{f', where {where}' * bool(where)}: the "
            f"difference is {with_interval(row.difference, row.low, row.high, INTERVAL)}."
        )
    if len(comparison) > 1:
        yield (
            f"Of the {len(comparison)} differences that were estimated, the interval excludes 0 in "
            f"{len(differing)}. The intervals do not allow for making several comparisons."
        )


def missed_checks(checks: pd.DataFrame) -> int:
    """Count the observed means that lie outside their bands."""
    return len(checks.query("not low <= observed <= high")) if len(checks) else 0


def on_checks(checks: pd.DataFrame) -> Iterator[str]:
    if len(checks):
        yield (
            f"The data lie outside the model's 95% band in {missed_checks(checks)} of "
            f"{counted(len(checks), 'check')}. About one in twenty would do so by chance."
        )
