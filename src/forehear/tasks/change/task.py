"""The options of the task ``change``, and the models that they ask for."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, concerning, listing
from forehear.core.listener import Listener, chosen_listener
from forehear.core.settings import About, Setting
from forehear.core.units import as_heard
from forehear.drex import DREX
from forehear.features.reading import Reading, Scale
from forehear.fitting.model import Model, Values
from forehear.fitting.parameters import Adjustments, parameters_of
from forehear.fitting.responses import Bernoulli, Response
from forehear.io.files import PathLike
from forehear.io.tables import key

from ..tables import TrialTable
from ..task import Task
from . import stimuli, timing, variants
from .decision import Decision, changepoints
from .models import ChangeModel, decision_parameters
from .signals import SingleRuns
from .stimuli import Hearing, hearing_of

_SEQUENCE = r"(-?[\d.,]+ ){3}"
_FITTING = ("fit", "recover")
_FEATURES = "One or two: columns of sequences, or features of the files in the column stimulus."
_SIGNAL = (
    "The output that decides. For drex it is change_probability, or with two features "
    "belief_change; belief_change_kl is another."
)
_RT_FROM = "The tone that rt_s counts from: from 1, or in *_step from 0."


@dataclass(frozen=True, kw_only=True)
class Change(Task):
    """Did the sequence change? Response 1 is yes."""

    name = "change"
    response = Bernoulli
    methods = ("posterior", "likelihood", *ChangeModel.losses)

    features: Annotated[Sequence[str], About(_FEATURES, flag="feature")] = ()
    stimuli: Annotated[
        PathLike | None, About("Where their paths start (the table's folder).", unit="dir")
    ] = None
    scale: Scale = None
    frame_s: Annotated[
        float | None, About("Of a sound's features (0.05).", 0.001, 60, unit="s", flag="frame")
    ] = None
    ioi: Annotated[
        float | str | None, About("The time from tone to tone.", 1e-4, unit="seconds|column")
    ] = None
    listener: Annotated[
        str | Listener | type | None, About("The kind of listener (drex), whose options follow.")
    ] = None
    signal: Annotated[str | None, About(_SIGNAL)] = None
    fit_hazard: Annotated[bool, About("Fit D-REX's hazard too.", verbs=_FITTING)] = False
    no_change: Annotated[
        Sequence[str],
        About("For d', if there is no column change.", unit="condition", verbs=_FITTING),
    ] = ()
    rt_from: Annotated[str | None, About(_RT_FROM, unit="column", verbs=("fit",))] = None
    rt_unit: Annotated[
        str | None, About("The unit of rt_s.", choices=("s", "ms"), verbs=("fit",))
    ] = None
    _runs: SingleRuns = field(default_factory=SingleRuns, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        Reading(features=self.features)
        if len(self.features) > 2:
            raise InputError(f"this task takes one or two features; got {listing(self.features)}")
        if clash := Decision.declared().keys() & self.kind.setting_names():
            raise InputError(f"{listing(clash)} belongs to the decision; rename the listener's")

    @property
    def kind(self) -> type[Listener]:
        """The class of the listener."""
        return chosen_listener(self.listener, {})[0]

    @property
    def columns(self) -> list[str]:
        return [*self.features, "stimulus", "onsets_s", "change", "rt_s"]

    def model_settings(self, verb: str) -> dict[str, Setting | None]:
        declared = dict.fromkeys(self.kind.setting_names()) | self.kind.declared()
        offered = {k: s for k, s in declared.items() if not s or verb in (s.about.verbs or [verb])}
        return {**offered, **(Decision.declared() if verb == "simulate" else {})}

    @classmethod
    def options_of_models(cls, verb: str, **options: Any) -> list[Setting | None]:
        return [*cls(**options).model_settings(verb).values()]

    def like(self, saved: Mapping[str, Any]) -> Self:
        features = np.atleast_1d(saved.get("features") or self.features).tolist()
        scale = saved.get("scale", self.scale)
        if self.features and [*map(key, self.features)] != [*map(key, features)]:
            raise InputError(
                f"the model hears {listing(features)}, not {listing(self.features)}; if they are "
                f"in the same unit, leave out --feature and give --column {features[0]}=..."
            )
        if self.scale not in (None, scale):
            raise InputError(f"the model's prior is on the scale {scale}; leave --scale out")
        kind, _ = chosen_listener(self.listener, saved)
        listener = self.listener if isinstance(self.listener, Listener) else kind
        frame_s = self.frame_s or saved.get("frame_s")
        return replace(self, features=features, scale=scale, frame_s=frame_s, listener=listener)

    def stimulus_columns(self, table: TrialTable) -> Sequence[str]:
        if self.features and (any(map(table.has, self.features)) or not table.has("stimulus")):
            return self.features
        firsts = table.raw.cells.head(20).items()
        sequences = [name for name, cells in firsts if cells.str.match(_SEQUENCE).any()]
        if not self.features and (len(sequences) or not table.has("stimulus")):
            raise InputError(
                "choose what is heard with --feature; the columns are "
                + listing(sequences if len(sequences) else table.raw.names)
            )
        return ["stimulus"]

    def read(self, table: TrialTable) -> pd.DataFrame:
        hearing, sequences, onsets_s = self._heard(table)
        heard = []
        for row, x in zip(table.raw.cells.index, sequences, strict=True):
            with concerning(f"row {row}"):
                if np.isnan(x).all():
                    raise InputError("the trial has no value to hear")
                heard.append(as_heard(x, hearing.names, hearing.scale))
        trials = pd.DataFrame({"sequence": pd.Series(heard), "hearing": hearing})
        trials["stimulus_key"] = trials["timed_key"] = trials.sequence.map(_digest)
        if onsets_s:
            trials["onsets_s"] = pd.Series(onsets_s)
            trials["timed_key"] += trials.onsets_s.map(_digest)
        if self.no_change:
            named = [name.casefold() for name in self.no_change]
            trials["signal"] = 1.0 - table.text("condition").str.casefold().isin(named).to_numpy()
        elif table.has("change"):
            trials["signal"] = table.truths("change")
        return trials

    def measures(self, table: TrialTable, trials: pd.DataFrame) -> dict[str, Any]:
        """Read the reaction times, and what puts the listener's changepoint on their clock."""
        if not table.has("rt_s"):
            if self.rt_from:
                raise InputError("there is no column rt_s; name yours with --column rt_s=...")
            return {}
        times = {"rt_s": timing.reaction_times_s(table, self.rt_unit)}
        frame_s, ioi_s = hearing_of(trials).frame_s, timing.intervals_s(table, self.ioi)
        if (step_s := frame_s or ioi_s) is None:
            if self.rt_from:
                raise InputError("to count from a tone, give the time between tones with --ioi")
            return times
        first: Any = 0
        if self.rt_from:  # steps count from 0, and tones from 1
            first = table.numbers(self.rt_from) - (not key(self.rt_from).endswith("step"))
        if frame_s and ioi_s is not None:  # the listener's steps are frames, not tones
            first = first * ioi_s / frame_s
        return times | {"ioi_s": step_s, "first_step": first}

    def simulated(self, trials: pd.DataFrame, saved: Mapping[str, Any]) -> Response:
        if "object" in saved:
            return super().simulated(trials, saved)
        decided, names = saved.get("decision", {}), Decision.declared()
        if not isinstance(decided, Mapping) or not {*decided} <= {"signal", *names}:
            raise InputError(f"a decision holds signal, {listing(names)}; got {decided}")
        signal = self.signal or decided.get("signal") or self._signal(trials)
        settings = self._listener_settings(saved)
        if decided.get("signal", signal) == signal:
            settings = {name: decided[name] for name in names if name in decided} | settings
        decision = Decision(**{name: settings.pop(name) for name in names if name in settings})
        if self.kind is DREX and not saved and len(hearing_of(trials).names) == 2:
            settings.setdefault("integration", "late")
        listener = stimuli.prepared(self.kind, settings, trials)
        return decision.respond(stimuli.courses(listener, signal, trials), signal)

    def models(self, trials: pd.DataFrame) -> Mapping[str, Model]:
        base = stimuli.prepared(self.kind, self._listener_settings({}), trials)
        model = ChangeModel(
            name=base.kind,
            parameters=parameters_of(base, fixed=self.settings),
            hearing=hearing_of(trials),
            base=base,
            signal=self._signal(trials),
        )
        parameters = (*model.parameters, *decision_parameters(model, trials))
        return {model.name: replace(model, parameters=parameters)}

    def usual(self, trials: pd.DataFrame, verb: str) -> list[Model]:
        if self.kind is not DREX:
            return super().usual(trials, verb)
        return self._of_drex(variants.usual_variants(self._listener_settings({}), trials), trials)

    def named(self, trials: pd.DataFrame, name: str) -> list[Model]:
        if self.kind is not DREX:
            return super().named(trials, name)
        if self.settings.get("order"):
            raise InputError("a model's name gives its order; leave out --order")
        return self._of_drex(variants.variants_named(name, len(hearing_of(trials).names)), trials)

    def model_of(self, trials: pd.DataFrame, given: object) -> list[Model]:
        if not isinstance(given, Listener):
            return super().model_of(trials, given)
        settings = {k: v for k, v in self.settings.items() if k in given.setting_names()}
        return replace(self, listener=given, settings=settings).usual(trials, "fit")

    def chosen(
        self, trials: pd.DataFrame, given: Sequence[Any], adjustments: Adjustments, verb: str
    ) -> list[Model]:
        for condition in self.no_change:  # here, as one table may hold only some
            if condition.casefold() not in set(trials.condition.str.casefold()):
                known = listing(trials.condition.unique())
                raise InputError(f"no condition is {condition}; they are {known}")
        if self.fit_hazard and self.kind is not DREX:
            raise InputError("--fit-hazard is for the listener drex")
        return super().chosen(trials, given, adjustments, verb)

    def details(self, model: Model, values: Values, trials: pd.DataFrame) -> pd.DataFrame:
        details = pd.DataFrame(index=trials.index)
        if isinstance(model, ChangeModel):
            courses = stimuli.courses(model.listener(values), model.signal, trials)
            details["changepoint"] = changepoints(courses, model.signal, values["threshold"])
            if "ioi_s" in trials:
                details["model_rt_s"] = (details.changepoint - trials.first_step) * trials.ioi_s
        return details

    def _heard(self, table: TrialTable) -> tuple[Hearing, list[Any], list[Any] | None]:
        """Read each trial's values, and their times if those are known."""
        scale = self.scale or "semitones"
        if self.stimulus_columns(table) != ["stimulus"]:
            values = stimuli.from_cells(table, self.features)
            times = timing.onsets_s(table, [*map(len, values)], self.ioi)
            return Hearing(tuple(self.features), scale), values, times
        files = stimuli.from_files(table, self.features, self.frame_s, self.stimuli)
        frame_s = files[0].framing.clock.step_s if files[0].framing else None
        times = [each.time_s for each in files]
        return Hearing(tuple(files[0].values), scale, frame_s), [x.matrix for x in files], times

    def _listener_settings(self, saved: Mapping[str, Any]) -> dict[str, Any]:
        return {**chosen_listener(self.listener, saved)[1].get("model", {}), **self.settings}

    def _signal(self, trials: pd.DataFrame) -> str:
        is_two = self.kind is DREX and len(hearing_of(trials).names) == 2
        return self.signal or ("belief_change" if is_two else self.kind.signal)

    def _of_drex(self, chosen: Sequence[variants.Variant], trials: pd.DataFrame) -> list[Model]:
        settings, signal = self._listener_settings({}), self._signal(trials)
        options: dict[str, Any] = {"fit_hazard": self.fit_hazard, "runs": self._runs}
        return [variants.model_for(v, settings, trials, signal=signal, **options) for v in chosen]


def _digest(values: Any) -> str:
    return hashlib.sha256(np.asarray(values).tobytes()).hexdigest()[:24]
