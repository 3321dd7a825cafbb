"""Any listener, with a hazard of pressing on one of its signals, as a model of the task.

The group shares every parameter. A few also differ between listeners and between their blocks, by
z scores with a standard normal prior.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.fitting.model import Model, Values
from forehear.fitting.parameters import SCALES, Parameter, parameters_of

from .decision import Decision, from_decision_scale, on_decision_scale, scale_of
from .hearings import Hearings
from .models import ChangeModel
from .press import Press, SpeededDecision, Timeline
from .signals import SingleRuns

# The SDs between listeners and between a listener's blocks. Those of the threshold and the urgency
# are in the signal's ``unit``, and the others are of logarithms.
_VARIATION = {
    "threshold": (0.22, 0.16),
    "urgency": (0.65, 0),
    "spread": (0.25, 0),
    "guess_rate": (1.2, 0),
    "delay_s": (0.09, 0.05),
    "delay_spread": (0.28, 0),
}
_QUARTILES_APART = 1.349  # in SDs
_ON_THE_SIGNAL = ("threshold", "urgency")
_SUFFIXES, _UNITS = ("_z", "_block_z"), (("listener",), ("listener", "block"))


@dataclass(frozen=True, kw_only=True)
class SpeededModel(Model):
    """``heard_by`` builds the listener, whose ``varying`` settings have these SDs between people.

    The ``unit`` sizes the signal. It is about 1 for the memory listener with the preset "human".
    """

    has_grid = False
    negligible_gain = 2e-5

    heard_by: ChangeModel
    late: float
    unit: float
    varying: Mapping[str, float]
    starts: int = 1
    runs: SingleRuns = field(default_factory=SingleRuns, repr=False, compare=False)

    @property
    def settings(self) -> list[Parameter]:
        """The parameters that are the listener's."""
        names = {p.name for p in self.heard_by.parameters}
        return [p for p in self.parameters if p.name in names]

    @property
    def description(self) -> str:
        return (
            f"{self.heard_by.listener_description}. At each tone, its hazard of deciding rose with "
            f"its {self.heard_by.signal.replace('_', ' ')}, and the press followed after a "
            "log-normal delay. The likelihood was that of the press together with its time. "
            "Listeners shared the parameters, but any that has a z score varied between them"
        )

    @property
    def references(self) -> Sequence[str]:
        return self.heard_by.references

    def stated_settings(self) -> Mapping[str, Any]:
        return {**self.heard_by.stated_settings(), "late": self.late}

    def predict(self, trials: pd.DataFrame, values: Values) -> Press:
        return self._predictor(trials, is_exact=True)(values)

    def predictor(self, trials: pd.DataFrame) -> Callable[[Values], Press]:
        return self._predictor(trials, is_exact=False)

    def _predictor(self, trials: pd.DataFrame, *, is_exact: bool) -> Callable[[Values], Press]:
        hearings = Hearings(self.heard_by, self.settings, trials, self.runs)
        hear, timeline = hearings.exact if is_exact else hearings.quick, Timeline.of(trials)

        def predict(values: Values) -> Press:
            values = self._shifted(values)
            return Press(hear(values), timeline, values, late=self.late)

        return predict

    def of_group(self, people: Sequence[Values]) -> dict[str, Any]:
        """Give the values of a listener whose z scores are the mean of these people's."""
        names = [p.name for p in self.parameters if "block" not in p.by]
        return dict(pd.DataFrame(people)[names].mean())

    def of_listener(self, values: Values) -> dict[str, float]:
        """Give one person's values, from the group's and that person's z scores."""
        shifted = self._shifted({k: v for k, v in values.items() if _SUFFIXES[1] not in k})
        shifted["threshold"] = from_decision_scale(shifted["threshold"], self.heard_by.signal)
        return {
            p.name: float(shifted[p.name])
            for p in self.parameters
            if not p.name.endswith(_SUFFIXES)
        }

    def saved(self, values: Values) -> dict[str, Any]:
        values = self.of_listener(values)
        decision = {name: values[name] for name in SpeededDecision.declared()}
        return self.heard_by.record(values, {**decision, "late": self.late})

    def cache_key(self) -> str | None:
        return (listener := self.heard_by.cache_key()) and repr((self, listener))

    def alone(self) -> Self:
        kept = (replace(p, by=_UNITS[0]) for p in self.parameters if not p.name.endswith(_SUFFIXES))
        return replace(self, parameters=tuple(kept))

    def adjusted(self, *adjustments: Any) -> Self:
        """A parameter that a user fixes has that value for everyone."""
        model = super().adjusted(*adjustments)
        fixed = {p.name + suffix for p in model.parameters if p.is_fixed for suffix in _SUFFIXES}
        return replace(model, parameters=tuple(p for p in model.parameters if p.name not in fixed))

    def _shifted(self, values: Values) -> dict[str, Any]:
        """Apply any z scores, and put the threshold on the scale of the decision."""
        shifted = {
            **values,
            "threshold": on_decision_scale(values["threshold"], self.heard_by.signal),
        }
        for name, sds in _VARIATION.items():
            shift = sum(sd * values.get(name + z, 0) for sd, z in zip(sds, _SUFFIXES, strict=True))
            if name in _ON_THE_SIGNAL:
                shifted[name] = shifted[name] + shift * self.unit
            else:
                shifted[name] = shifted[name] * np.exp(shift)
        for p in self.settings:
            if (z := values.get(p.name + _SUFFIXES[0])) is not None:
                forward, back = SCALES[p.scale]
                shifted[p.name] = back(forward(values[p.name]) + self.varying[p.name] * z)
        return shifted


def speeded_model(
    model: ChangeModel, trials: pd.DataFrame, *, late: float, fixed: Collection[str]
) -> SpeededModel:
    """Give a listener's model the parameters of a press, in place of those of a yes or no.

    A listener may name more settings that are ``fitted_to_times``, unless they are ``fixed``. One
    that is a whole number cannot be fitted here, and takes the listener's value.
    """
    timed = getattr(model.base, "fitted_to_times", {})
    freed = {
        name: _with_prior(Parameter.of(name, setting.free, setting.about))
        for name, setting in model.base.declared().items()
        if name in timed and name not in fixed
    }
    stated = {p.name: p for p in parameters_of(model.base, fixed=model.base.setting_names())}
    settings = [
        replace(stated.get(p.name, p.within(p.high)) if p.whole else freed.get(p.name, p), by=())
        for p in model.parameters
        if p.name not in Decision.declared()
    ]
    model, runs = replace(model, parameters=tuple(settings)), SingleRuns()
    middling = Hearings(model, settings, trials, runs).quick({p.name: _start(p) for p in settings})
    varying = {name: sd for name, sd in timed.items() if sd}
    threshold, unit = _size(middling, trials, model.signal)
    shared = _decision_parameters(threshold, unit, model.signal, trials)
    parameters = [
        shared[0],
        *map(_with_prior, shared[1:]),
        *_z_scores(_VARIATION, trials),
        *settings,
    ]
    parameters += _z_scores({name: (sd, 0) for name, sd in varying.items()}, trials)
    return SpeededModel(
        name=model.name,
        parameters=tuple(parameters),
        heard_by=model,
        late=late,
        unit=unit,
        varying=varying,
        runs=runs,
    )


def _with_prior(p: Parameter) -> Parameter:
    """Let the typical range be the middle half of the prior, so that few trials are not overfitted.

    A linear parameter keeps the engine's weak prior, by which its steps are sized.
    """
    if p.scale == "linear" or not p.typical:
        return p
    low, high = SCALES[p.scale][0](p.typical).tolist()
    return replace(p, normal=((low + high) / 2, (high - low) / _QUARTILES_APART))


def _start(p: Parameter) -> float:
    forward, back = SCALES[p.scale]
    return p.low if p.is_fixed else float(back(np.mean(forward(p.typical or (p.low, p.high)))))


def _z_scores(
    variation: Mapping[str, tuple[float, float]], trials: pd.DataFrame
) -> list[Parameter]:
    blocks = trials.groupby("listener").block.nunique().max() if "block" in trials else 1
    counts = trials.listener.nunique(), blocks
    return [
        Parameter(
            name + suffix,
            *(-6, 6),
            by=by,
            typical=(-1, 1),
            normal=(0, 1),
            group="blocks" if "block" in by else None,
        )
        for name, sds in variation.items()
        for sd, suffix, by, count in zip(sds, _SUFFIXES, _UNITS, counts, strict=True)
        if sd and count > 1
    ]


def _size(signal: Floats, trials: pd.DataFrame, name: str) -> tuple[float, float]:
    """Give a likely threshold and a unit, from a middling listener's signal and no responses."""
    peaks = np.fmax.reduceat(signal, Timeline.of(trials).starts[:-1])
    peak = peaks.mean() + peaks.std() / 2
    if not (unit := float(peak - np.nanmedian(signal)) / 3) > 1e-9:
        raise InputError(f"the listener's {name} never rises; try another --signal")
    return float(peak), unit


def _decision_parameters(
    usual: float, unit: float, name: str, trials: pd.DataFrame
) -> list[Parameter]:
    ends = from_decision_scale(usual + unit * np.array([-12, 24, -0.5, 0.5]), name)
    ends = ends.clip(1e-9, 1 - 1e-9) if scale_of(name) == "logit" else ends
    tempo = unit * (np.ptp(np.log(trials.ioi_s)) > 0.01)
    ranges = {  # low, high, and the ends of what is typical
        "threshold": (ends, scale_of(name)),
        "softness": (unit * np.array([0.03, 10, 0.2, 0.45]), "log"),
        "spread": (unit * np.array([0.03, 10, 0.4, 0.9]), "log"),
        "tempo": (tempo * np.array([-5, 5, -0.3, 0.3]), "linear"),
        "urgency": (unit * np.array([-10, 20, 0.3, 1.5]), "linear"),
        "patience": (unit * np.array([-10, 30, 1.5, 3.5]), "linear"),
        # People's guesses differ by their z scores. If the group's were as free, the fit would
        # swing between guessing and impatience, which both explain the few early presses.
        "guess_rate": ([1e-5, 0.5, 4e-4, 6e-4], "log"),
        "lapse": ([1e-4, 0.5, 1e-3, 1e-2], "logit"),
        "delay_s": ([0.05, 3, 0.3, 0.45], "log"),
        "delay_spread": ([0.03, 1.5, 0.15, 0.3], "log"),
    }
    declared, parameters = SpeededDecision.declared(), []
    for setting, (span, scale) in ranges.items():
        about, (first, last, *typical) = declared[setting].about, map(float, span)
        limits = {"logit": (0, 1), "log": (max(about.low, 0), about.high)}
        parameter = Parameter(setting, first, last, scale=scale, by=(), unit=about.unit)
        parameter = replace(parameter, typical=(typical[0], typical[1]))
        parameters.append(replace(parameter, limits=limits.get(scale, parameter.limits)))
    return parameters
