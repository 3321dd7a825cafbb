"""From a listener's signal to the answer that a sequence changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from forehear.core.arrays import Floats
from forehear.core.changepoints import changepoint
from forehear.core.errors import check_number
from forehear.core.settings import About, Lapse, Settings
from forehear.fitting.parameters import SCALES
from forehear.fitting.responses import Bernoulli

_MARGIN = 1e-9  # signals are kept this far from 0 and 1, where rounding would decide them
_USUAL_THRESHOLDS = {"belief_change": 0.1, "belief_change_kl": 0.5}


def scale_of(signal: str) -> str:
    """Tell by a signal's name on which scale it is compared with the threshold."""
    is_divergence = signal.startswith("belief_change")
    return "logit" if signal.endswith("probability") else "log" if is_divergence else "linear"


def on_decision_scale(values: ArrayLike, signal: str) -> Floats:
    if (scale := scale_of(signal)) == "logit":
        return np.asarray(logit(np.clip(values, _MARGIN, 1 - _MARGIN)))
    if scale == "log":
        values = np.asarray(np.maximum(values, _MARGIN))
        np.log(values, out=values)  # in place, as a grid's signals are many
    return np.asarray(values)


def from_decision_scale(values: ArrayLike, signal: str) -> Floats:
    return np.asarray(SCALES[scale_of(signal)][1](values), np.float64)


def is_decided_at_end(signal: str) -> bool:
    return signal.endswith("change_probability")


def decisive(courses: Sequence[Floats], signal: str) -> Floats:
    """Take the value that decides each trial: the last change probability, or else the greatest."""
    is_last = is_decided_at_end(signal)
    return np.array([course[-1] if is_last else np.fmax.reduce(course) for course in courses])


@dataclass(frozen=True)
class Decision(Settings):
    """A soft threshold on a signal."""

    threshold: Annotated[
        float | None,
        About("On the signal: 0.5, or 0.1 for belief_change, or another signal's median."),
    ] = None
    softness: Annotated[float, About("Of the threshold; 0 is hard.", 0)] = 0.5
    lapse: Lapse = 0.0

    def threshold_for(self, courses: Sequence[Floats], signal: str) -> float:
        """Check the threshold, or give the one that is usual for this signal."""
        threshold = self.threshold
        if scale_of(signal) == "linear":
            return float(np.median(decisive(courses, signal))) if threshold is None else threshold
        threshold = _USUAL_THRESHOLDS.get(signal, 0.5) if threshold is None else threshold
        return check_number("threshold", threshold, 0, np.inf if "kl" in signal else 1)

    def respond(self, courses: Sequence[Floats], signal: str) -> Bernoulli:
        """Predict the response to each trial, from the course of the signal through it."""
        values, threshold = decisive(courses, signal), self.threshold_for(courses, signal)
        margin = on_decision_scale(values, signal) - on_decision_scale(threshold, signal)
        p = expit(margin / self.softness) if self.softness else margin >= 0
        return Bernoulli(p, lapse=self.lapse)


def changepoints(courses: Sequence[Floats], signal: str, threshold: float) -> Floats:
    """Find the step, from 0, at which each trial's signal decides for a change; NaN if none."""
    if is_decided_at_end(signal):
        steps = [changepoint(course, threshold=threshold) for course in courses]
    else:
        steps = [next(iter(np.flatnonzero(c >= threshold).tolist()), None) for c in courses]
    return np.array(steps, dtype=np.float64)
