"""One of the listeners that the task was given, with its settings, and the models made from it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, listing
from forehear.core.listener import Listener, chosen_listener
from forehear.core.settings import Setting
from forehear.drex import DREX
from forehear.fitting.model import Model
from forehear.fitting.parameters import Adjustments, parameters_of
from forehear.fitting.responses import Response

from . import stimuli, variants
from .decision import Decision
from .models import ChangeModel, decision_parameters
from .press import SpeededDecision
from .signals import SingleRuns
from .speeded import speeded_model
from .stimuli import hearing_of


def settings_for(kind: type[Listener], verb: str) -> dict[str, Setting | None]:
    """Give the settings of a listener that a verb takes, each with any declaration."""
    declared = dict.fromkeys(kind.setting_names()) | kind.declared()
    return {k: s for k, s in declared.items() if not s or verb in (s.about.verbs or [verb])}


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """``listener`` is a class or an instance, and ``settings`` are those that the user stated.

    Its models' names end in ``suffix``. ``late`` is None unless the detection is speeded.
    """

    kind: type[Listener]
    listener: Listener | type[Listener]
    settings: Mapping[str, Any]
    suffix: str
    signal: str | None
    late: float | None
    fit_hazard: bool
    runs: SingleRuns

    @classmethod
    def of(cls, given: Any, shared: Mapping[str, Any], **options: Any) -> Self:
        """Take any ``shared`` settings that it has, and then those written after its name."""
        decision = Decision if options["late"] is None else SpeededDecision
        kind, record = chosen_listener(given, {}, also=[*decision.declared(), "signal"])
        written = record.get("model", {}) if isinstance(given, str) else {}
        suffix = "".join(f":{k}={v}" for k, v in written.items() if (kind, k) != (DREX, "order"))
        names = [*kind.setting_names(), *SpeededDecision.declared()]
        settings = {name: value for name, value in shared.items() if name in names}
        if kind is not DREX and np.shape(settings.get("order", 0)) == (1,):
            settings["order"] = settings["order"][0]
        options["signal"] = written.pop("signal", options["signal"])
        listener = given if isinstance(given, Listener) else kind
        return cls(
            kind=kind, listener=listener, settings=settings | written, suffix=suffix, **options
        )

    def models(self, trials: pd.DataFrame, name: str) -> list[Model]:
        """List its usual models, or the variants of D-REX that have this ``name``."""
        return [
            replace(self._completed(model, trials), name=model.name + self.suffix)
            for model in self._listening(trials, name)
        ]

    def simulated(self, trials: pd.DataFrame, saved: Mapping[str, Any]) -> Response:
        """Predict the responses of a listener with its settings, or else with those ``saved``."""
        rule = Decision if self.late is None else SpeededDecision
        decided, names = saved.get("decision", {}), rule.declared()
        if not isinstance(decided, Mapping) or not {*decided} <= {"signal", "late", *names}:
            raise InputError(f"a decision holds signal, {listing(names)}; got {decided}")
        if others := self.settings.keys() - {*names, *self.kind.setting_names()}:
            raise InputError(f"{listing(others)} is for --speeded")
        signal = self.signal or decided.get("signal") or self._signal(trials)
        settings = self._all_settings(saved)
        if decided.get("signal", signal) == signal:
            settings = {name: decided[name] for name in names if name in decided} | settings
        decision = rule(**{name: settings.pop(name) for name in names if name in settings})
        if self.kind is DREX and not saved and len(hearing_of(trials).names) == 2:
            settings.setdefault("integration", "late")
        courses = stimuli.courses(stimuli.prepared(self.kind, settings, trials), signal, trials)
        if isinstance(decision, SpeededDecision) and self.late is not None:
            return decision.press(courses, signal, trials, self.late)
        return decision.respond(courses, signal)

    def _listening(self, trials: pd.DataFrame, name: str) -> list[ChangeModel]:
        """List its models, of which only D-REX's yet have a decision."""
        names, signal = self.kind.setting_names(), self._signal(trials)
        settings = {k: v for k, v in self._all_settings({}).items() if k in names}
        if self.kind is not DREX:
            base = stimuli.prepared(self.kind, settings, trials)
            heard: dict[str, Any] = {"hearing": hearing_of(trials), "base": base, "signal": signal}
            return [
                ChangeModel(name=base.kind, parameters=parameters_of(base, self._stated), **heard)
            ]
        if name and self.settings.get("order"):
            raise InputError("a model's name gives its order; leave out --order")
        count = len(hearing_of(trials).names)
        chosen = (
            variants.variants_named(name, count)
            if name
            else variants.usual_variants(settings, trials)
        )
        options: dict[str, Any] = {"fit_hazard": self.fit_hazard, "runs": self.runs}
        return [variants.model_for(v, settings, trials, signal=signal, **options) for v in chosen]

    @property
    def _stated(self) -> Collection[str]:
        """The listener's settings that a fit leaves alone. A preset states them all."""
        return self.kind.setting_names() if "preset" in self.settings else self.settings

    def _completed(self, model: ChangeModel, trials: pd.DataFrame) -> Model:
        """Give a listener's model its decision, and fix any parameter that the settings state."""
        whole: Model = model
        if self.late is not None:
            whole = speeded_model(model, trials, late=self.late, fixed=self._stated)
        elif self.kind is not DREX:
            whole = replace(
                model, parameters=(*model.parameters, *decision_parameters(model, trials))
            )
        fixed = {k: v for k, v in self.settings.items() if k not in settings_for(self.kind, "fit")}
        return replace(whole, parameters=tuple(map(Adjustments(fix=fixed), whole.parameters)))

    def _all_settings(self, saved: Mapping[str, Any]) -> dict[str, Any]:
        return {**chosen_listener(self.listener, saved)[1].get("model", {}), **self.settings}

    def _signal(self, trials: pd.DataFrame) -> str:
        is_two = self.kind is DREX and len(hearing_of(trials).names) == 2
        return self.signal or ("belief_change" if is_two else self.kind.signal)
