"""Were both of two simultaneous notes named? (Houtsma and Beerends)"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import comb
from typing import Any, Self

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice
from forehear.fitting import Model, Parameter
from forehear.goldstein import OptimumProcessor
from forehear.goldstein.processor import NOTES_HZ, PARSINGS
from forehear.goldstein.two_notes import EAR_PARSINGS

from .sheets import Sheet
from .simulated import SimulatedModel, fixed_by, hearings_for
from .task import GridTask

_SPANS = {"f01_hz": (20, 5000), "f02_hz": (20, 5000), "m": (1, 64), "n": (1, 64)}
# The stimuli end at 3.3 kHz, so they say little about where the noise rises again.
_PARAMETERS = (
    Parameter("floor", 0.003, 0.04, 28, "log", typical=(0.005, 0.015), limits=(1e-9, 0.2)),
    Parameter("best_hz", 2000, 2000, 5, "log", limits=(20, 20_000)),
    Parameter("curvature", 0, 0.7, 10, typical=(0.1, 0.4), limits=(0, 5)),
    Parameter("resolution_erb", 0, 0, 6, limits=(0, 10)),
    Parameter("lapse", 0, 0.3, 6, "sqrt", typical=(0.02, 0.02), limits=(0, 1)),
)


@dataclass(frozen=True)
class Answering:
    processor: OptimumProcessor

    @classmethod
    def of(cls, model: Mapping[str, Any]) -> Self:
        return cls(OptimumProcessor.from_dict(model))

    def probability(self, trials: pd.DataFrame, hearings: int = 2000) -> Floats:
        return self.processor.probability(trials, hearings=hearings)

    def to_dict(self) -> dict[str, Any]:
        return {"model": self.processor.to_dict()}


@dataclass(frozen=True, kw_only=True)
class TwoNotes(GridTask):
    """Response 1 is that both notes were named. ``settings`` has the processor's other settings."""

    name = "two-notes"
    parameters = tuple(OptimumProcessor().to_dict())

    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return [*_SPANS, "ears", "notes_hz"]

    def stimulus_columns(self, sheet: Sheet) -> Sequence[str]:
        return list(_SPANS)

    def read(self, sheet: Sheet) -> pd.DataFrame:
        trials = pd.DataFrame({name: sheet.within(name, *span) for name, span in _SPANS.items()})
        names_ears = (
            sheet.has("condition")
            and sheet.text("condition").str.casefold().isin(EAR_PARSINGS).any()
        )
        column = "ears" if sheet.has("ears") else "condition" if names_ears else None
        trials["ears"] = sheet.among(column, list(EAR_PARSINGS)) if column else "diotic"
        if sheet.has("notes_hz"):
            trials["notes_hz"] = [tuple(hz.tolist()) for hz in sheet.sequences("notes_hz")]
        return trials.assign(
            stimulus_key=list(map(repr, trials.itertuples(index=False, name=None)))
        )

    def listener(
        self, trials: pd.DataFrame, saved: Mapping[str, Any], given: Mapping[str, Any]
    ) -> Answering:
        return Answering.of(
            {"notes_hz": _notes_hz(trials), **saved.get("model", {}), **self.settings, **given}
        )

    def _models(self, trials: pd.DataFrame, name: str | None) -> list[Model]:
        name = name or self.settings.get("parsing")
        names = {None: PARSINGS[:2], "all": PARSINGS}.get(name) or [
            check_choice("a model", name, PARSINGS)
        ]
        settings = {"notes_hz": _notes_hz(trials), **self.settings}
        chance = 1 / comb(len(OptimumProcessor.from_dict(settings).notes_hz), 2)
        return [
            SimulatedModel(
                name=parsing,
                parameters=fixed_by(settings, _PARAMETERS),
                make=Answering.of,
                settings=settings | {"parsing": parsing},
                chance=chance,
                hearings=hearings_for(trials, 250),
            )
            for parsing in names
        ]


def _notes_hz(trials: pd.DataFrame) -> list[float]:
    """Those to choose among. Unless stated, the paper's five, or if others are played, those."""
    if "notes_hz" in trials:
        if trials.notes_hz.nunique(dropna=False) > 1:
            raise InputError(
                "notes_hz must be the same in every trial; fit each set of notes apart"
            )
        return list(trials.notes_hz.iloc[0])
    played = np.unique(trials[["f01_hz", "f02_hz"]]).tolist()
    return list(NOTES_HZ) if set(played) <= set(NOTES_HZ) else list(played)
