"""The variants of D-REX: their names, their parameters, and their fast path to the signals."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.drex import DREX
from forehear.drex.settings import OPERATORS
from forehear.drex.sweep import SIGNALS
from forehear.fitting.model import Values
from forehear.fitting.parameters import Parameter

from .models import ChangeModel, decision_parameters
from .signals import SingleRuns, decision_signals
from .stimuli import hearing_of, prepared

_NAME = re.compile(
    r"(?:(?P<stage>early|late|product)_)?d(?P<orders>\d+(-\d+)?)(?:_(?P<operator>[a-z]+))?"
)
_LONGEST_MEMORY = 500
_HAZARDS = (0.001, 0.2)
# Cells of memory, noise, softness and lapse. More parameters leave fewer for each.
_CELLS = {"single": (60, 20, 7, 4), "shared": (16, 12, 4, 3), "late": (11, 7, 4, 3)}


@dataclass(frozen=True)
class Variant:
    """An order for each feature, and how two features are integrated."""

    orders: tuple[int, ...]
    stage: str = "product"
    operator: str | None = None

    @property
    def name(self) -> str:
        orders = "D" + ("-" if max(self.orders) > 9 else "").join(map(str, self.orders))
        if len(self.orders) == 1:
            return orders
        operator = [self.operator.upper().replace("WAVG", "wAVG")] if self.operator else []
        return "_".join([self.stage.title(), orders, *operator])


def variants_named(name: str, features: int) -> list[Variant]:
    if name.lower() == "all" and features == 1:
        return [Variant((1,)), Variant((2,))]
    if name.lower() == "all":
        everything = product(product((1, 2), repeat=2), ("early", "late"), OPERATORS)
        return [Variant(*variant) for variant in everything]
    if match := _NAME.fullmatch(name.lower()):
        stage, digits, operator = match["stage"], match["orders"], match["operator"]
        if features == 1 and not (stage or operator) and digits.isdigit():
            return [Variant((int(digits),))]
        orders = tuple(map(int, digits.split("-") if "-" in digits else digits))
        suits = operator is None if stage == "product" else stage and operator in OPERATORS
        if features == len(orders) == 2 and suits:
            return [Variant(orders, stage, operator)]
    examples = "D1 or D2" if features == 1 else "Late_D22_MAX, Early_D12_wAVG or Product_D22"
    raise InputError(
        f"with {features} feature(s), a model is named like {examples}, or all; got {name}"
    )


def usual_variants(settings: Mapping[str, Any], trials: pd.DataFrame) -> list[Variant]:
    """List the orders that were asked for, or for two features the variant that suited people."""
    features = hearing_of(trials).features
    stated = DREX.stated({"family": settings["family"]} if "family" in settings else {}, features)
    orders = np.ravel(settings.get("order") or stated.order).tolist()  # type: ignore[arg-type]
    if len(features) == 1:
        return [Variant((order,)) for order in orders]
    if len(orders) > 2:
        raise InputError("with two features, give one order or one for each; or name models")
    stage = settings.get("integration", "late")
    operator = None if stage == "product" else settings.get("operator", "max")
    return [Variant((orders[0], orders[-1]), stage, operator)]


@dataclass(frozen=True, kw_only=True)
class DrexModel(ChangeModel):
    key = "stimulus_key"  # with no clock, it hears a sequence alike at any tempo
    carries = False

    base: DREX
    runs: SingleRuns = field(repr=False, compare=False)

    def listener(self, values: Values) -> DREX:
        def each(kind: str) -> list[float]:
            return [values[p.name] for p in self.parameters if p.is_called(kind)]

        return replace(
            self.base,
            memory=[None if memory == math.inf else round(memory) for memory in each("memory")],
            noise=each("noise"),
            hazard=values["hazard"],
            weight=values.get("weight"),
        )

    def signals(self, stimuli: pd.DataFrame) -> Floats:
        if (
            self.signal not in SIGNALS
            or self.base.max_hypotheses
            or self.base.first_lags == "first"
        ):
            return super().signals(stimuli)
        return decision_signals(self.base, self.signal, self.parameters[:-3], stimuli, self.runs)


def model_for(
    variant: Variant,
    settings: Mapping[str, Any],
    trials: pd.DataFrame,
    *,
    signal: str,
    fit_hazard: bool,
    runs: SingleRuns,
) -> DrexModel:
    """Make a variant's model, in which memory runs to the longest trial and noise to the SD."""
    weight = 0.5 if variant.operator == "wavg" else None
    named = {"order": variant.orders, "integration": variant.stage, "operator": variant.operator}
    base: Any = prepared(DREX, {**settings, **named, "weight": weight, "memory": "auto"}, trials)
    features = hearing_of(trials).names
    kind = "single" if len(features) == 1 else "late" if base.integration == "late" else "shared"
    memories, noises, *decision_cells = _CELLS[kind]
    most = min(max(trials.sequence.map(len).max() + 1, 5), _LONGEST_MEMORY)
    usual = min(8, most - 1), most - 1
    memory = Parameter("memory", 4, most, memories, "log", True, usual, (2, math.inf), unit="steps")
    suffixes = [f"_{feature}" for feature in features] if len(features) > 1 else [""]
    parameters = [
        replace(memory, name=f"memory{suffix}", group="memory")
        for suffix in (suffixes if kind == "late" else [""])
    ]
    families = np.broadcast_to(base.family, len(features))
    for suffix, family, name in zip(suffixes, base.families, families, strict=True):
        sd = 0 if name == "poisson" else family.sd
        noise = Parameter(
            f"noise{suffix}", 0, sd, noises, "sqrt", False, (0, 0.6 * sd), (0, math.inf)
        )
        parameters.append(replace(noise, group="noise", unit="the unit heard"))
    hazards: Sequence[float] = _HAZARDS if fit_hazard else [float(np.mean(base.hazard))] * 2
    parameters.append(Parameter("hazard", hazards[0], hazards[1], 8, "log", limits=(0, 1)))
    if variant.operator == "wavg":
        parameters.append(Parameter("weight", 0, 1, 11, limits=(0, 1), on_ends=True))
    model = DrexModel(
        name=variant.name,
        parameters=tuple(parameters),
        hearing=hearing_of(trials),
        base=base,
        signal=signal,
        runs=runs,
    )
    return replace(
        model, parameters=(*parameters, *decision_parameters(model, trials, *decision_cells))
    )
