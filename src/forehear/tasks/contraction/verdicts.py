"""Whether the earlier tones bias the responses, in plain sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from forehear.core.evidence import is_reliable
from forehear.core.prose import number, series, with_interval
from forehear.detection import interval_of_mean
from forehear.fitting.folds import log_probs
from forehear.fitting.responses import Bernoulli

from ..verdicts import INTERVAL

UNBIASED = "no-bias"
# The regressions that add nothing to that one but the earlier tones.
_OF_TONES = ["linear", "recent", "long-term", "additive", "interaction"]
_SLOPES = {"d1_slope": "the last trial's tones", "dinf_slope": "the mean of all tones"}


def bias_gains(predictions: pd.DataFrame) -> dict[str, float] | None:
    """Give the nats a trial by which any regressions reliably beat that with no bias.

    It is None if the models that were fitted do not allow that test.
    """
    names = [name for name in _OF_TONES if name in predictions]
    if not names or UNBIASED not in predictions:
        return None
    nats = {n: log_probs(Bernoulli(predictions[n]), predictions) for n in [UNBIASED, *names]}
    gains = {name: nats[name] - nats[UNBIASED] for name in names}
    return {n: float(x.mean()) for n, x in gains.items() if is_reliable(x, tries=len(names))}


def on_bias(gains: dict[str, float] | None) -> Iterator[str]:
    """Say whether earlier tones bias the responses, given the `bias_gains`."""
    if gains:
        best = max(gains, key=gains.__getitem__)
        yield (
            f'Earlier tones bias the responses: the regression "{best}" predicts them reliably '
            f"better than one with no bias, by {number(gains[best])} nats a trial."
        )
    elif gains is not None:
        yield (
            "No bias from earlier tones was found: allowing for one does not reliably improve the "
            "prediction of held-out responses."
        )


def on_slopes(listeners: pd.DataFrame) -> Iterator[str]:
    """Give the mean slope of each bias, with an interval over listeners or a lone one's own."""
    clauses = []
    for name, reference in _SLOPES.items():
        if name in listeners:
            slopes = listeners[name].dropna()
            mean, margin = slopes.mean(), ndtri(0.975) * np.nanmax(listeners[f"{name}_sd"])
            low, high = mean - margin, mean + margin
            if len(slopes) > 1:
                low, high = interval_of_mean(slopes)
            slope = with_interval(mean, low, high, INTERVAL)
            clauses.append(f"{slope} for the first tone's distance from {reference}")
    if clauses:
        yield (
            f"The mean slope of the bias is {series(clauses)}. These are in probit units per "
            "octave, and contraction is negative."
        )
