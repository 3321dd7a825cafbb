"""The options of the task ``change``, and the trials that they read."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, check_choice, concerning, listing
from forehear.core.listener import Listener, chosen_listener
from forehear.core.settings import About, Setting
from forehear.drex import DREX
from forehear.features.reading import Reading, Scale
from forehear.fitting.model import Model, Values
from forehear.fitting.parameters import Adjustments
from forehear.fitting.responses import Bernoulli, Response
from forehear.io.digests import digest
from forehear.io.files import PathLike
from forehear.io.tables import key
from forehear.io.tables.selection import codes

from ..findings import Findings, Fits, Fitted
from ..tables import TrialTable
from ..task import Task
from . import stimuli, timing
from .candidates import Candidate, settings_for
from .decision import Decision, changepoints
from .findings import SpeededFits, speeded_fits
from .models import ChangeModel
from .press import Press, SpeededDecision
from .published import change_fits
from .signals import SingleRuns
from .stimuli import Hearing, hearing_of

_SEQUENCE = r"(-?[\d.,]+ ){3}"
_USUALLY_LATE = 0.75
_FITTING = ("fit", "recover")
_FEATURES = "One or two: columns of sequences, or features of the files in the column stimulus."
_SIGNAL = (
    "The output that decides. For drex it is change_probability, or with two features "
    "belief_change; belief_change_kl is another."
)
_LISTENER = (
    "The kind of listener (drex), whose options follow. A fit may compare several, each with its "
    "settings, as in: memory ppm:preset=human drex:order=11."
)
_WINDOW = "Speeded: how long after the sound a press counts (0.7; 0 for our experiments)."
_LATE = "Speeded: the share of a trial by which a change is expected: a saved listener's, or 0.75."
_MATCH = "For each condition's d', use the controls that share these columns; by default, opening."
_RT_FROM = "The tone that rt_s counts from: from 1, in *_step from 0, or in *_s its time."


@dataclass(frozen=True, kw_only=True)
class Change(Task):
    """Did the sequence change? Response 1 is yes."""

    name = "change"
    result = SpeededFits  # whose files include those of any other fit of this task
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
        str | Listener | type | Sequence[str | Listener | type] | None, About(_LISTENER)
    ] = None
    speeded: Annotated[bool, About("Model the press together with its time, rt_s.")] = False
    window_s: Annotated[float | None, About(_WINDOW, 0, 3600, unit="s", flag="window")] = None
    late: Annotated[float | None, About(_LATE, 0, 1)] = None
    signal: Annotated[str | None, About(_SIGNAL)] = None
    fit_hazard: Annotated[bool, About("Fit D-REX's hazard too.", verbs=_FITTING)] = False
    no_change: Annotated[
        Sequence[str],
        About("For d', if there is no column change.", unit="condition", verbs=_FITTING),
    ] = ()
    match: Annotated[Sequence[str], About(_MATCH, unit="column", verbs=("fit",))] = ()
    rt_from: Annotated[str | None, About(_RT_FROM, unit="column", verbs=("fit", "simulate"))] = None
    rt_unit: Annotated[
        str | None, About("The unit of rt_s.", choices=("s", "ms"), verbs=("fit",))
    ] = None
    _runs: SingleRuns = field(default_factory=SingleRuns, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        Reading(features=self.features)
        if len(self.features) > 2:
            raise InputError(f"this task takes one or two features; got {listing(self.features)}")
        for kind in self._kinds:
            if clash := self._decision.declared().keys() & kind.setting_names():
                raise InputError(f"{listing(clash)} belongs to the decision; rename the listener's")

    @property
    def response(self) -> type[Response]:  # type: ignore[override]
        """The class of its models' predictions."""
        return Press if self.speeded else Bernoulli

    @property
    def description(self) -> str:
        if self.speeded:
            return "Listeners pressed a key as soon as they heard a sequence change."
        return "Listeners reported whether each sequence changed."

    @property
    def kind(self) -> type[Listener]:
        """The class of the listener, or of the first if there are several."""
        return self._kinds[0]

    @property
    def columns(self) -> list[str]:
        usual = ["stimulus", "onsets_s", "change", "change_s", "rt_s", "opening"]
        return [*self.features, *usual, *self.match]

    def model_settings(self, verb: str) -> dict[str, Setting | None]:
        settings: dict[str, Setting | None] = {}
        for kind in self._kinds[::-1]:
            settings |= settings_for(kind, verb)
        if verb == "simulate":
            decisions = SpeededDecision.declared() | self._decision.declared()
            settings |= {name: each for name, each in decisions.items() if name not in settings}
        return settings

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
        decided = saved.get("decision")
        late = decided.get("late") if isinstance(decided, Mapping) else None
        if not (speeded := self.speeded or late is not None) and {self.window_s, self.late} != {
            None
        }:
            raise InputError("--window and --late are for --speeded")
        return replace(
            self,
            features=features,
            scale=scale,
            frame_s=self.frame_s or saved.get("frame_s"),
            listener=self.listener or chosen_listener(None, saved)[0],
            speeded=speeded,
            late=late if self.late is None else self.late,
        )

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
                heard.append(stimuli.heard(x, hearing))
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
        if matched := self.match or ["opening"] * table.has("opening"):
            cells = [codes(table.text(name)) for name in matched]
            trials["opening"] = [*map(repr, zip(*cells, strict=True))]
        return trials.assign(**self._clock(table, hearing, onsets_s)) if self.speeded else trials

    def prepared(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Add a key for each stimulus together with all that its listener heard before it."""
        keys = trials.groupby("listener").timed_key
        return trials.assign(history_key=keys.transform(lambda x: [*accumulate(x, digest)]))

    def measures(self, table: TrialTable, trials: pd.DataFrame) -> dict[str, Any]:
        """Read the reaction times, and what puts the listener's changepoint on their clock."""
        if self.speeded:
            return timing.presses(
                table, trials, self.rt_unit, is_window_stated=self.window_s is not None
            )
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
        if self.rt_from and (zero_s := timing.seconds_named(table, self.rt_from)) is not None:
            return times | {"ioi_s": step_s, "first_step": zero_s / step_s}
        first: Any = timing.steps_named(table, self.rt_from) if self.rt_from else 0
        if frame_s and ioi_s is not None:  # the listener's steps are frames, not tones
            first = first * ioi_s / frame_s
        return times | {"ioi_s": step_s, "first_step": first}

    def simulated(self, trials: pd.DataFrame, saved: Mapping[str, Any]) -> Response:
        if "object" in saved:
            return super().simulated(trials, saved)
        if len(self._kinds) > 1:
            raise InputError("simulate takes one listener; only fit and recover compare several")
        return self._candidates[0].simulated(trials, saved)

    def models(self, trials: pd.DataFrame) -> Mapping[str, Model]:
        return {model.name: model for model in self.usual(trials, "fit")}

    def usual(self, trials: pd.DataFrame, verb: str) -> list[Model]:
        return self.named(trials, "")

    def named(self, trials: pd.DataFrame, name: str) -> list[Model]:
        """List the listeners' usual models, or all, or one listener's, or a variant of D-REX."""
        each, kinds = self._candidates, [kind.kind for kind in self._kinds]
        if name not in ("", "all") and (name in kinds or "drex" not in kinds):
            check_choice("a model", name, dict.fromkeys(kinds))
            each, name = [one for one in each if one.kind.kind == name], ""
        elif name not in ("", "all"):
            each = [one for one in each if one.kind is DREX]
        models = [model for one in each for model in one.models(trials, name)]
        if twice := [
            n for n, count in Counter(model.name for model in models).items() if count > 1
        ]:
            raise InputError(f"two models are named {twice[0]}; write each as NAME:SETTING=VALUE")
        return models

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
        if self.fit_hazard and DREX not in self._kinds:
            raise InputError("--fit-hazard is for the listener drex")
        # The tables of our experiments, which mark early presses, always count from the onset.
        if self.speeded and verb == "fit" and not self.rt_from and "early" not in trials:
            timing.check_zero(trials)
        return super().chosen(trials, given, adjustments, verb)

    def details(self, model: Model, values: Values, trials: pd.DataFrame) -> pd.DataFrame:
        details = pd.DataFrame(index=trials.index)
        if isinstance(model, ChangeModel):
            courses = stimuli.courses(model.listener(values), model.signal, trials)
            details["changepoint"] = changepoints(courses, model.signal, values["threshold"])
            if "ioi_s" in trials:
                details["model_rt_s"] = (details.changepoint - trials.first_step) * trials.ioi_s
        return details

    def report(self, fitted: Fitted) -> Findings:
        fits = change_fits(fitted, Fits.of(fitted, self.details))
        return speeded_fits(fitted, fits) if self.speeded else fits

    @property
    def _decision(self) -> type[Decision]:
        return SpeededDecision if self.speeded else Decision

    @property
    def _candidates(self) -> list[Candidate]:
        given: Any = self.listener if isinstance(self.listener, tuple) else [self.listener]
        late = _USUALLY_LATE if self.late is None else self.late
        options: dict[str, Any] = {"fit_hazard": self.fit_hazard, "runs": self._runs}
        options |= {"signal": self.signal, "late": late if self.speeded else None}
        return [Candidate.of(each, self.settings, **options) for each in given or [None]]

    @property
    def _kinds(self) -> list[type[Listener]]:
        return [each.kind for each in self._candidates]

    def _ioi(self, table: TrialTable) -> float | str | None:
        """Give --ioi, or for speeded detection, a column ioi_s that is not itself heard."""
        has_column = table.raw.find("ioi_s") is not None and "ioi_s" not in map(key, self.features)
        return self.ioi or ("ioi_s" if self.speeded and has_column else None)

    def _heard(self, table: TrialTable) -> tuple[Hearing, list[Any], list[Any] | None]:
        """Read each trial's values, and their times if those are known."""
        labels = all(kind.takes_categories for kind in self._kinds)
        names, frame_s = tuple(self.features), None
        if self.stimulus_columns(table) != ["stimulus"]:
            values = stimuli.from_cells(table, self.features, labels=labels)
            times = timing.onsets_s(table, [*map(len, values)], self._ioi(table))
        else:
            files = stimuli.from_files(table, names, self.frame_s, self.stimuli, labels=labels)
            frame_s = files[0].framing.clock.step_s if files[0].framing else None
            values = [stimuli.symbols_of(x) if x.categories else x.matrix for x in files]
            names, times = tuple(files[0].values), [each.time_s for each in files]
        labelled = stimuli.labelled_in(values, names)
        return Hearing(names, self.scale or "semitones", frame_s, labelled), values, times

    def _clock(
        self, table: TrialTable, hearing: Hearing, onsets_s: list[Any] | None
    ) -> dict[str, Any]:
        """Read what speeded detection needs to know of each trial's times."""
        ioi_s = timing.intervals_s(table, self._ioi(table)) if hearing.frame_s else None
        is_tone = self.rt_from and timing.seconds_named(table, self.rt_from) is None
        if is_tone and hearing.frame_s and ioi_s is None:
            raise InputError("to count from a tone, give the time between tones with --ioi")
        return timing.clock(table, onsets_s, self.rt_from, ioi_s, self.window_s)


def _digest(values: Any) -> str:
    array = np.asarray(values)
    content = repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
    return hashlib.sha256(content).hexdigest()[:24]
