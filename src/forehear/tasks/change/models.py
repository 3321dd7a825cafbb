"""The variants of the model: their names, and their parameters with ranges scaled to the data."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Self

import numpy as np
import pandas as pd

from forehear.core.errors import InputError
from forehear.drex import DREX
from forehear.drex.integration import OPERATORS
from forehear.fitting import Model, Parameter

from .likelihood import SOFTEST, ChangeGrid
from .listener import ChangeListener, Decision, Hearing, on_decision_scale
from .signals import SingleRuns, decision_signals

_NAME = re.compile(
    r"(?:(?P<stage>early|late|product)_)?d(?P<orders>\d+(-\d+)?)(?:_(?P<operator>[a-z]+))?"
)
_LONGEST_MEMORY = 500
# The range of thresholds, its scale, typical ones, and the range of softness.
_DECISIONS = {
    "change_probability": ((0.005, 0.995), "logit", (0.3, 0.7), (0.1, 4)),
    "belief_change": ((0.0002, 1), "log", None, (0.1, 2)),
    "belief_change_kl": ((0.001, 30), "log", None, (0.1, 2)),
}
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


@dataclass(frozen=True, kw_only=True)
class ChangeModel(Model):
    """``base`` has the variant's settings and its prior.

    The last three parameters are the decision's; those before them settle the signal.
    """

    losses = ("rates", "hinge")

    hearing: Hearing
    base: DREX
    signal: str
    runs: SingleRuns = field(repr=False, compare=False)

    def grid(self, stimuli: pd.DataFrame) -> ChangeGrid:
        signals = decision_signals(self.base, self.signal, self.parameters[:-3], stimuli, self.runs)
        scaled = on_decision_scale(signals.reshape(-1, len(stimuli)), self.signal)
        return ChangeGrid(self, scaled, self.signal)

    def listener(self, values: Mapping[str, float]) -> ChangeListener:
        def each(kind: str) -> list[float]:
            return [values[p.name] for p in self.parameters if p.is_called(kind)]

        model = replace(
            self.base,
            memory=[None if memory == math.inf else round(memory) for memory in each("memory")],
            noise=each("noise"),
            hazard=values["hazard"],
            weight=values.get("weight"),
        )
        decision = Decision(self.signal, values["threshold"], values["softness"], values["lapse"])
        return ChangeListener(self.hearing, model, decision)

    def for_simulation(self, trials: pd.DataFrame) -> Self:
        """Belief change is many times larger in some variants than in others.

        So typical thresholds lie between the quartiles of a middling listener's signal.
        """
        *others, threshold = self.parameters
        if self.signal == "change_probability" or threshold.typical:
            return self
        middling = {p.name: float(np.mean(p.typical or (p.low, p.high))) for p in self.parameters}
        signals = self.listener(middling).signals(trials.drop_duplicates("stimulus_key"))
        low, high = np.quantile(signals, [0.25, 0.75]).clip(threshold.low, threshold.high).tolist()
        return replace(self, parameters=(*others, replace(threshold, typical=(low, high))))


def parameters_for(
    base: DREX, signal: str, features: Sequence[str], longest: int
) -> tuple[Parameter, ...]:
    """Memory runs to the longest trial, and noise to the prior's SD."""
    kind = "single" if len(features) == 1 else "late" if base.integration == "late" else "shared"
    memories, noises, softnesses, lapses = _CELLS[kind]
    thresholds, scale, typical, softness = _DECISIONS[signal]
    most = min(max(longest + 1, 5), _LONGEST_MEMORY)
    usual = min(8, most - 1), most - 1
    memory = Parameter(
        "memory", 4, most, memories, "log", True, usual, (2, math.inf), group="memory"
    )
    suffixes = [f"_{feature}" for feature in features] if len(features) > 1 else [""]
    found = [replace(memory, name=f"memory{s}") for s in (suffixes if kind == "late" else [""])]
    for suffix, family, name in zip(
        suffixes, base.families, np.broadcast_to(base.family, len(features)), strict=True
    ):
        sd = 0 if name == "poisson" else family.sd
        noise = Parameter("noise", 0, sd, noises, "sqrt", typical=(0, 0.6 * sd), group="noise")
        found.append(replace(noise, name=f"noise{suffix}"))
    hazard = float(np.mean(base.hazard))
    found.append(Parameter("hazard", hazard, hazard, 8, "log", limits=(0, 1)))
    if base.operator == "wavg":
        found.append(Parameter("weight", 0, 1, 11, limits=(0, 1), on_ends=True))
    cells = 48 if scale == "logit" else 64
    highest = math.inf if "kl" in signal else 1
    return (
        *found,
        Parameter("softness", *softness, softnesses, "log", False, (0.5, 0.5), (SOFTEST, 100)),
        Parameter("lapse", 0, 0.3, lapses, "sqrt", False, (0.05, 0.05), (0, 1)),
        Parameter("threshold", *thresholds, cells, scale, False, typical, (0, highest)),
    )
