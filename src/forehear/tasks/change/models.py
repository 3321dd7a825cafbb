"""Any listener, with a soft threshold on one of its signals, as a model of the task."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.listener import Listener
from forehear.core.methods import cited_by, departures
from forehear.core.prose import series
from forehear.fitting.grid import Grid, distinct
from forehear.fitting.model import Model, Values
from forehear.fitting.parameters import Parameter
from forehear.fitting.responses import Response

from .decision import Decision, decisive, is_decided_at_end, on_decision_scale, scale_of
from .likelihood import SOFTEST, ChangeGrid, SignalGrid
from .stimuli import Hearing, carries, courses


@dataclass(frozen=True, kw_only=True)
class ChangeModel(Model):
    """The last three parameters are the decision's, and those before are settings of ``base``."""

    losses = ("rates", "hinge")
    has_grid = True
    # Each setting of the listener hears every stimulus, so those have few cells.
    usual_cells = (24, 24, 24, 24, 12, 6, 4)

    hearing: Hearing
    base: Listener
    signal: str

    @property
    def key(self) -> str:  # type: ignore[override]
        """The column that tells stimuli apart, with what came before them if that is carried."""
        return "history_key" if self.carries else "timed_key"

    @property
    def carries(self) -> bool:
        """Whether its listener carries anything from trial to trial."""
        return carries(self.listener({p.name: p.high for p in self.parameters}))

    @property
    def description(self) -> str:
        value = "final" if is_decided_at_end(self.signal) else "greatest"
        return (
            f"{self.listener_description}, and reported a change by a soft threshold on its "
            f"{value} {self.signal.replace('_', ' ')}, with lapses"
        )

    @property
    def listener_description(self) -> str:
        """What its listener is, and what that heard."""
        what = self.base.description.rstrip(".") or f"the listener {self.base.kind}"
        frames = f" in frames of {self.hearing.frame_s:g} s" if self.hearing.frame_s else ""
        return f"{what}. That listener heard {series(self.hearing.names)}{frames}"

    @property
    def references(self) -> Sequence[str]:
        return cited_by(self.base)

    def stated_settings(self) -> Mapping[str, Any]:
        return departures(self.base, [name for p in self.parameters for name in p.names])

    def stimuli(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Take the trials that need to be heard: one of each stimulus, or all of them in order."""
        return trials if self.carries else distinct(trials, self.key)

    def listener(self, values: Values) -> Listener:
        """Build the listener that has these values."""
        settings = [p for p in self.parameters if p.name not in Decision.declared()]
        return replace(self.base, **{p.name: p.plain(values[p.name]) for p in settings})

    def decisive(self, trials: pd.DataFrame, values: Values) -> Floats:
        """Give the value of the signal that decides each trial."""
        return decisive(courses(self.listener(values), self.signal, trials), self.signal)

    def signals(self, stimuli: pd.DataFrame) -> Floats:
        """Give those values for every setting of the listener: (..., stimulus)."""
        settings = product(*([(p.name, x) for x in p.values] for p in self.parameters[:-3]))
        return np.array([self.decisive(stimuli, dict(pairs)) for pairs in settings])

    def predict(self, trials: pd.DataFrame, values: Values) -> Response:
        decision = Decision(**{name: values[name] for name in Decision.declared()})
        return decision.respond(courses(self.listener(values), self.signal, trials), self.signal)

    def grid(self, trials: pd.DataFrame) -> Grid:
        signals = self.signals(stimuli := self.stimuli(trials)).reshape(-1, len(stimuli))
        kind = SignalGrid if scale_of(self.signal) == "linear" else ChangeGrid
        return kind(self, stimuli, on_decision_scale(signals, self.signal), self.signal)

    def saved(self, values: Values) -> dict[str, Any]:
        return self.record(values, {name: values[name] for name in Decision.declared()})

    def record(self, values: Values, decision: Values) -> dict[str, Any]:
        """Give the record of the listener that has these values, and makes this decision."""
        hearing = {"features": [*self.hearing.names], "scale": self.hearing.scale}
        frames = {"frame_s": self.hearing.frame_s} if self.hearing.frame_s else {}
        model = {"kind": self.base.kind, "model": self.listener(values).to_dict()}
        return {**hearing, **frames, **model, "decision": {"signal": self.signal, **decision}}

    def cache_key(self) -> str | None:
        return (version := self.base.code_version()) and repr((self, self.base.to_dict(), version))

    def for_simulation(self, trials: pd.DataFrame) -> Self:
        """Some signals are many times larger for some listeners than for others.

        So typical thresholds lie between the quartiles of a middling listener's signal.
        """
        *others, threshold = self.parameters
        if threshold.typical or scale_of(self.signal) == "logit":
            return self
        middling = {p.name: np.mean(p.typical or (p.low, p.high)) for p in others}
        signals = self.decisive(self.stimuli(trials), middling)
        low, high = np.quantile(signals, [0.25, 0.75]).clip(threshold.low, threshold.high).tolist()
        return replace(self, parameters=(*others, replace(threshold, typical=(low, high))))


def decision_parameters(
    model: ChangeModel, trials: pd.DataFrame, softnesses: int = 6, lapses: int = 3
) -> tuple[Parameter, ...]:
    """Make the softness, the lapse and the threshold, for a model that has only its listener's."""
    softness = Parameter("softness", 0.1, 2, softnesses, "log", False, (0.5, 0.5), (SOFTEST, 100))
    lapse = Parameter("lapse", 0, 0.3, lapses, "sqrt", False, (0.05, 0.05), (0, 1))
    if (scale := scale_of(model.signal)) == "logit":
        threshold = Parameter("threshold", 0.005, 0.995, 48, scale, False, (0.3, 0.7), (0, 1))
        return replace(softness, high=4), lapse, threshold
    if scale == "log":
        low, high, limit = (0.001, 30, math.inf) if "kl" in model.signal else (0.0002, 1, 1)
        return softness, lapse, Parameter("threshold", low, high, 64, scale, limits=(0, limit))
    # Any other signal is sized by trying the listener in the middle, and at each end, of its range.
    middle, stimuli = {p.name: p.middle for p in model.parameters}, model.stimuli(trials)
    ends = [middle | {p.name: end} for p in model.free for end in (p.low, p.high)]
    signals = np.array([model.decisive(stimuli, values) for values in [middle, *ends]])
    if not (sd := float(np.median(signals.std(axis=1)))) > 1e-9:
        raise InputError(
            f"the listener's {model.signal} is the same in every trial; try another --signal"
        )
    low, high = np.quantile(signals, [0.01, 0.99]).tolist()
    typical = (sd / 4, sd / 4)
    softness = replace(
        softness, low=sd / 20, high=2 * sd, typical=typical, limits=(1e-12, math.inf)
    )
    return softness, lapse, Parameter("threshold", low, high, 48)
