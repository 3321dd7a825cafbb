"""How precisely is one of several sounds reproduced from memory?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from forehear.core.errors import InputError
from forehear.core.settings import About, Lapse, Setting, Settings
from forehear.core.units import hz_to_semitones
from forehear.fitting.magnitudes import Continuous
from forehear.fitting.model import Model, Values
from forehear.fitting.parameters import Parameter
from forehear.fitting.responses import Response

from .tables import TrialTable
from .task import Task

_TARGETS = ("target", "target_f0_hz", "target_azimuth_deg")  # the last two are a design's


@dataclass(frozen=True)
class _Simulated(Settings):
    sd: Annotated[float | None, About("The SD of a response, with one sound in mind.", 0)] = None
    load_exponent: Annotated[float, About("The SD grows as the load to this power.")] = 0.0
    contraction: Annotated[float, About("The pull toward the slider's middle.")] = 0.0
    lapse: Lapse = 0.0


@dataclass(frozen=True, kw_only=True)
class Precision(Task):
    """Reproduce a sound from memory. The response is a number, in the unit of the target."""

    name = "precision"
    description = "Listeners reproduced a sound from memory."
    response = Continuous

    ends: Annotated[
        tuple[float, float] | None,
        About("The slider's ends (the extremes of targets and responses).", unit="low high"),
    ] = None

    @property
    def columns(self) -> list[str]:
        return [*_TARGETS, "load"]

    def stimulus_columns(self, table: TrialTable) -> Sequence[str]:
        return [next(filter(table.has, _TARGETS), "target")]

    @classmethod
    def options_of_models(cls, verb: str, **options: Any) -> list[Setting | None]:
        return [*_Simulated.declared().values()] if verb == "simulate" else []

    def simulated(self, trials: pd.DataFrame, saved: Mapping[str, Any]) -> Response:
        return super().simulated(trials, {"model": vars(_Simulated()), **saved})

    def like(self, saved: Mapping[str, Any]) -> Self:
        return replace(self, ends=self.ends or saved.get("ends"))

    def read(self, table: TrialTable) -> pd.DataFrame:
        (name,) = self.stimulus_columns(table)
        target = table.within(name, 1 if name.endswith("_hz") else -1e9, 1e9)
        load = table.within("load", 1, 1000) if table.has("load") else 1.0
        target = hz_to_semitones(target) if name.endswith("_hz") else target
        return pd.DataFrame({"target": target, "load": load})

    def may_repeat(self, trials: pd.DataFrame) -> bool:
        return False  # a target that keeps coming back need not be held in mind

    def responses(self, table: TrialTable, response: type[Response]) -> pd.DataFrame:
        return pd.DataFrame({"response": table.times("response")})

    def models(self, trials: pd.DataFrame) -> Mapping[str, Model]:
        given = trials.filter(["target", "response"]).to_numpy(np.float64)
        low, high = sorted(self.ends or (float(np.nanmin(given)), float(np.nanmax(given))))
        if not (span := high - low) > 0:
            raise InputError("the targets and responses are all the same")
        sd = Parameter("sd", span / 300, span, 28, "log", typical=(span / 30, span / 8))
        growth = Parameter("load_exponent", -0.5, 2, 12, typical=(0.2, 0.8))
        parameters = (
            replace(sd, limits=(1e-300, np.inf)),
            growth if trials.load.nunique() > 1 else growth.within(0),
            Parameter("contraction", -0.3, 1, 20, typical=(0, 0.4)),
            Parameter("lapse", 0, 0.5, 6, "sqrt", typical=(0, 0.1), limits=(0, 1)),
        )
        ends = float(low), float(high)
        return {"normal": Reproduction(name="normal", parameters=parameters, ends=ends)}

    def details(self, model: Model, values: Values, trials: pd.DataFrame) -> pd.DataFrame:
        return trials[["target", "load"]]


@dataclass(frozen=True, kw_only=True)
class Reproduction(Model):
    """The report is drawn toward the slider's middle, with noise that is a power of the load."""

    ends: tuple[float, float]

    @property
    def description(self) -> str:
        return (
            "a normal distribution about the target, contracted toward the middle of the range "
            "({:.4g} to {:.4g}), with an SD that grew as a power of the memory load, and with "
            "lapses that could fall anywhere in the range"
        ).format(*self.ends)

    def predict(self, trials: pd.DataFrame, values: Values) -> Response:
        target = trials.target.to_numpy()
        middle = np.mean(self.ends)
        sd = values["sd"] * trials.load.to_numpy() ** values["load_exponent"]
        mean = target + values["contraction"] * (middle - target)
        return Continuous(mean, sd, ends=self.ends, lapse=values["lapse"])

    def saved(self, values: Values) -> dict[str, Any]:
        return super().saved(values) | {"ends": list(self.ends)}

    @property
    def methods(self) -> tuple[str, ...]:
        return (*super().methods, "laplace")
