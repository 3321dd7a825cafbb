"""A D-REX listener with a rule for answering whether a sequence changed."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from forehear.core.arrays import Floats
from forehear.core.errors import check_choice, check_number
from forehear.drex import DREX, changepoint
from forehear.drex.sweep import SIGNALS

_SURE = 1e-9  # signals are kept this far from 0 and 1, where rounding would decide them


def on_decision_scale(values: ArrayLike, signal: str) -> Floats:
    """The logit of a change probability, or the logarithm of a belief change."""
    if signal == "change_probability":
        return np.asarray(logit(np.clip(values, _SURE, 1 - _SURE)))
    return np.asarray(np.log(np.maximum(values, _SURE)))


def chance_of_yes(margin: Floats, softness: Any, lapse: Any) -> Floats:
    """``margin`` is the signal less the threshold, on the decision scale."""
    sure = expit(margin / softness) if np.all(softness) else margin >= 0
    return np.asarray(lapse / 2 + (1 - lapse) * sure)


@dataclass(frozen=True)
class Decision:
    """The last change probability, or the greatest belief change, against a soft threshold."""

    signal: str
    threshold: float
    softness: float
    lapse: float

    def __post_init__(self) -> None:
        check_choice("signal", self.signal, SIGNALS)
        check_number("threshold", self.threshold, 0, np.inf if "kl" in self.signal else 1)
        check_number("softness", self.softness, 0)
        check_number("lapse", self.lapse, 0, 1)


@dataclass(frozen=True)
class Hearing:
    """What a trial's sequence is made of. ``frame_s`` is set if it is taken from a sound."""

    features: Sequence[str]
    scale: str
    frame_s: float | None = None
    least_sd: Mapping[str, float] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class ChangeListener:
    hearing: Hearing
    model: DREX
    decision: Decision

    def probability(self, trials: pd.DataFrame) -> Floats:
        signal, threshold, softness, lapse = asdict(self.decision).values()
        decisive = self.signals(trials)
        margin = on_decision_scale(decisive, signal) - on_decision_scale(threshold, signal)
        return chance_of_yes(margin, softness, lapse)

    def signals(self, trials: pd.DataFrame) -> Floats:
        """The value that decides each trial."""
        is_last = self.decision.signal == "change_probability"
        return np.array([c[-1] if is_last else c.max() for c in self._courses(trials)])

    def changepoints(self, trials: pd.DataFrame) -> Floats:
        """The step, from 0, at which the signal passes the threshold for good; NaN if never."""
        threshold = self.decision.threshold
        if self.decision.signal == "change_probability":
            steps = [changepoint(c, threshold=threshold) for c in self._courses(trials)]
        else:
            steps = [
                next(iter(np.flatnonzero(c >= threshold).tolist()), None)
                for c in self._courses(trials)
            ]
        return np.array(steps, dtype=np.float64)

    def to_dict(self) -> dict[str, Any]:
        hearing: dict[str, Any] = {
            "features": [*self.hearing.features],
            "scale": self.hearing.scale,
        }
        hearing |= {"frame_s": self.hearing.frame_s} if self.hearing.frame_s else {}
        return hearing | {"model": self.model.to_dict(), "decision": asdict(self.decision)}

    def _courses(self, trials: pd.DataFrame) -> list[Floats]:
        """The signal through each trial."""
        signal, lengths = self.decision.signal, trials.sequence.map(len).to_numpy()
        heard = self.model.listen(
            np.concatenate(list(trials.sequence)),
            features=self.hearing.features,
            groups=np.arange(len(trials)).repeat(lengths),
            extras=[signal] if signal == "belief_change_kl" else [],
        )
        return np.split(heard[signal].values, lengths.cumsum()[:-1])
