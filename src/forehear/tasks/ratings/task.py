"""The options of the task ``ratings``, and its table of trials."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, check_choice
from forehear.core.listener import Listener, chosen_listener
from forehear.core.settings import About, Setting
from forehear.features.reading import Scale as Hearing
from forehear.fitting.magnitudes import Continuous, ReactionTime
from forehear.fitting.model import Model, Values
from forehear.fitting.responses import Response
from forehear.io.files import PathLike
from forehear.io.results import opened_listener
from forehear.io.tables import key

from ..change import Change, stimuli, timing
from ..tables import TrialTable
from ..task import Task
from .predictors import at_last_tone
from .regression import Regression, Scale, parameters_for

_HEARD = Change.declared()
_OWN_NAMES = ("mean", "median_s", "surprisal", "entropy", "sd", "lapse", "model")
_MEASURES = ("response", "rt_s")
_MOST_CATEGORIES = 20


@dataclass(frozen=True, kw_only=True)
class Ratings(Task):
    """Relate ratings of each trial's last tone, or reaction times to it, to a listener."""

    name = "ratings"
    methods = ()

    features: Annotated[Sequence[str], _HEARD["features"].about] = ()
    stimuli: Annotated[PathLike | None, _HEARD["stimuli"].about] = None
    scale: Hearing = None
    frame_s: Annotated[float | None, _HEARD["frame_s"].about] = None
    ioi: Annotated[float | str | None, _HEARD["ioi"].about] = None
    listener: Annotated[
        Sequence[Any], About("The kinds of listener to compare, or their files.")
    ] = ("drex",)
    measure: Annotated[str, About("The column to be explained.", choices=_MEASURES)] = "response"
    covariates: Annotated[
        Sequence[str], About("Other columns that may matter.", unit="column")
    ] = ()
    ends: Annotated[
        tuple[float, float] | None,
        About("The lowest and highest response possible (the extremes seen).", unit="low high"),
    ] = None
    rt_unit: Annotated[str | None, _HEARD["rt_unit"].about] = None

    @property
    def response(self) -> type[Response]:  # type: ignore[override]
        return ReactionTime if self.measure == "rt_s" else Continuous

    @property
    def description(self) -> str:
        if self.measure == "rt_s":
            return "The data were reaction times to the last tone of each sequence."
        return "Listeners rated the last tone of each sequence."

    @property
    def columns(self) -> list[str]:
        return [*self._sequences.columns, *self.covariates]

    def model_settings(self, verb: str) -> dict[str, Setting | None] | None:
        """The listeners are heard as they are set. A simulation also takes any parameter."""
        kinds = [kind for kind, _ in self._listeners()]
        names = {name: kind.declared().get(name) for kind in kinds for name in kind.setting_names()}
        return None if verb == "simulate" else names

    @classmethod
    def options_of_models(cls, verb: str, **options: Any) -> list[Setting | None]:
        declared = (cls(**options).model_settings("fit") or {}).values()
        return [replace(s, about=replace(s.about, verbs=(), per_step=False)) for s in declared if s]

    def like(self, saved: Mapping[str, Any]) -> Self:
        if "values" not in saved:
            return self
        names = ("features", "scale", "frame_s", "covariates")
        heard: dict[str, Any] = {name: saved.get(name) for name in names}
        measure = "rt_s" if saved["response"]["kind"] == "time" else "response"
        return replace(self, **heard, measure=measure)

    def stimulus_columns(self, table: TrialTable) -> Sequence[str]:
        return self._sequences.stimulus_columns(table)

    def read(self, table: TrialTable) -> pd.DataFrame:
        trials = self._sequences.read(table).drop(columns="signal", errors="ignore")
        if taken := {*map(key, self.covariates)} & {*_OWN_NAMES}:
            raise InputError(f"{min(taken)} is a parameter already; rename that covariate")
        for name in self.covariates:
            if table.raw.holds_numbers(table.column(name)):
                trials[f"covariate {key(name)}"] = table.within(name, -1e100, 1e100)
            elif (labels := table.labels(name).map(key)).nunique() > _MOST_CATEGORIES:
                raise InputError(
                    f"the covariate {name} has over {_MOST_CATEGORIES} different texts"
                )
            else:
                trials[f"category {key(name)}"] = labels.to_numpy()
        return trials

    def responses(self, table: TrialTable, response: type[Response]) -> pd.DataFrame:
        if self.measure == "rt_s":
            return pd.DataFrame({"rt_s": timing.reaction_times_s(table, self.rt_unit)})
        return pd.DataFrame({"response": table.times("response")})

    def models(self, trials: pd.DataFrame) -> Mapping[str, Model]:
        scale = Scale.of(trials.get(self.measure), is_time=self.measure == "rt_s", ends=self.ends)
        models: dict[str, Model] = {}
        for kind, settings in self._listeners():
            given = {k: v for k, v in self.settings.items() if k in kind.setting_names()}
            probe = {"probe": True} if "probe" in kind.setting_names() else {}
            listener = stimuli.prepared(kind, settings | probe | given, trials)
            name = kind.kind + f"-{len(models) + 1}" * (kind.kind in models)
            models[name] = self._model(name, listener, scale, trials)
        if self.covariates:
            models["covariates"] = self._model("covariates", None, scale, trials)
        return models

    def simulated(self, trials: pd.DataFrame, saved: Mapping[str, Any]) -> Response:
        if "values" not in saved:
            task = replace(self, listener=[saved]) if "model" in saved else self
            model = next(iter(task.models(trials).values()))
            values = {p.name: p.middle for p in model.parameters} | {"lapse": 0.0, "surprisal": 1.0}
        else:
            listener = None
            if saved["model"]:
                listener = chosen_listener(None, saved)[0].from_dict(saved["model"])
            scale = Scale(**saved["response"])
            model = self._model("saved", listener, scale, trials, saved["centres"])
            values = dict(saved["values"])
        known = [*values, *(self.model_settings("fit") or ())]
        for name in self.settings:
            check_choice("each option", name, known)
        given = {name: value for name, value in self.settings.items() if name in values}
        return model.predict(trials, values | given)

    def details(self, model: Model, values: Values, trials: pd.DataFrame) -> pd.DataFrame:
        assert isinstance(model, Regression)
        return model.predictors(trials).filter(["surprisal", "entropy"])

    @property
    def _sequences(self) -> Change:
        """The task whose stimuli are read in the same way."""
        names = ("features", "stimuli", "scale", "frame_s", "ioi")
        kinds = [kind for kind, _ in self._listeners()]
        return Change(listener=kinds, **{name: getattr(self, name) for name in names})

    def _listeners(self) -> list[tuple[type[Listener], dict[str, Any]]]:
        """List each listener's class, with any settings that came with it."""
        chosen = map(opened_listener, self.listener)
        return [(kind, dict(saved.get("model", {}))) for kind, saved in chosen]

    def _model(
        self,
        name: str,
        listener: Listener | None,
        scale: Scale,
        trials: pd.DataFrame,
        centres: Mapping[str, float] | None = None,
    ) -> Regression:
        expectations = pd.DataFrame(index=trials.timed_key.unique())
        if listener:
            expectations = at_last_tone(listener, trials)
        hearing = stimuli.hearing_of(trials)
        record: dict[str, Any] = {"features": [*hearing.names], "scale": hearing.scale}
        record["covariates"] = [*self.covariates]
        if hearing.frame_s:
            record["frame_s"] = hearing.frame_s
        if listener:
            record["kind"] = listener.kind
        record["model"] = listener.to_dict() if listener else {}
        model = Regression(
            name=name,
            scale=scale,
            centres=centres or {},
            expectations=expectations,
            record=record,
            version=listener.code_version() if listener else "none",
            listener=listener,
        )
        if centres is not None:
            return model
        table: Any = _independent(model.all_predictors(trials), name)
        parameters = parameters_for(scale, table.std().to_dict())
        return replace(model, parameters=parameters, centres=table.mean().to_dict())


def _independent(predictors: pd.DataFrame, model: str) -> pd.DataFrame:
    """Keep the predictors that do not follow from those before them.

    Of a column of labels, that leaves out one, to which the others are compared.
    """
    kept: list[str] = []
    for name in sorted(predictors.columns, key=lambda name: name in ("surprisal", "entropy")):
        known = np.column_stack([np.ones(len(predictors)), predictors[kept]])
        x = predictors[name].to_numpy()
        if (x - known @ np.linalg.lstsq(known, x, rcond=None)[0]).std() > 1e-6 * (x.std() + 1e-3):
            kept.append(name)
        elif name == "surprisal":
            raise InputError(
                f"the surprisal of {model} never varies, or follows from the covariates"
            )
    return predictors[[name for name in predictors if name in kept]]
