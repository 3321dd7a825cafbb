"""Were both of two simultaneous notes named? (Houtsma and Beerends)"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.errors import InputError
from forehear.fitting.model import Model
from forehear.fitting.parameters import parameters_of
from forehear.fitting.responses import Bernoulli
from forehear.goldstein import OptimumProcessor
from forehear.goldstein.processor import NOTES_HZ, PARSINGS
from forehear.goldstein.two_notes import EAR_PARSINGS

from .observers import ObserverTask, SimulatedModel, n_samples_for
from .tables import TrialTable

_DESCRIPTION = (
    "Goldstein's optimum processor, as Houtsma and Beerends extend it to simultaneous tones, which "
    "finds the fundamentals that best explain noisy partials. A model's name says how it assigned "
    "partials to tones, and its predictions were found by simulation"
)
_REFERENCE = (
    "Houtsma, A. J. M., & Beerends, J. G. An optimum pitch processing model for simultaneous "
    "complex tones. Institute for Perception Research, Eindhoven."
)
_SPANS = {"f01_hz": (20, 5000), "f02_hz": (20, 5000), "m": (1, 64), "n": (1, 64)}


@dataclass(frozen=True, kw_only=True)
class TwoNotes(ObserverTask):
    """Name two simultaneous notes. Response 1 is that both were right."""

    name = "two-notes"
    description = (
        "Listeners named two simultaneous notes, and a response counted as right if both were."
    )
    observer = OptimumProcessor

    @property
    def columns(self) -> list[str]:
        return [*_SPANS, "ears", "notes_hz"]

    def stimulus_columns(self, table: TrialTable) -> Sequence[str]:
        return list(_SPANS)

    def read(self, table: TrialTable) -> pd.DataFrame:
        trials = pd.DataFrame({name: table.within(name, *span) for name, span in _SPANS.items()})
        names_ears = (
            table.has("condition")
            and table.text("condition").str.casefold().isin(EAR_PARSINGS).any()
        )
        column = "ears" if table.has("ears") else "condition" if names_ears else None
        trials["ears"] = table.among(column, list(EAR_PARSINGS)) if column else "diotic"
        if table.has("notes_hz"):
            trials["notes_hz"] = [tuple(hz.tolist()) for hz in table.sequences("notes_hz")]
        return trials.assign(
            stimulus_key=list(map(repr, trials.itertuples(index=False, name=None)))
        )

    def observer_for(self, trials: pd.DataFrame, saved: Mapping[str, Any] = {}) -> Any:
        return super().observer_for(trials, {"notes_hz": _notes_hz(trials), **saved})

    def respond(
        self, observer: OptimumProcessor, trials: pd.DataFrame, n_samples: int = 2000
    ) -> Bernoulli:
        return Bernoulli(observer.probability(trials, hearings=n_samples))

    def models(self, trials: pd.DataFrame) -> Mapping[str, Model]:
        observer = self.observer_for(trials)
        return {
            parsing: SimulatedModel(
                name=parsing,
                description=_DESCRIPTION,
                references=[_REFERENCE],
                parameters=parameters_of(observer, fixed=self.settings),
                observer=replace(observer, parsing=parsing),
                respond=self.respond,
                n_samples=n_samples_for(trials, 250),
                guess_rate=1 / comb(len(observer.notes_hz), 2),
            )
            for parsing in PARSINGS
        }

    def usual(self, trials: pd.DataFrame, verb: str) -> list[Model]:
        names = [self.settings["parsing"]] if "parsing" in self.settings else PARSINGS[:2]
        return [model for name in names for model in self.named(trials, name)]


def _notes_hz(trials: pd.DataFrame) -> list[float]:
    """List the notes to choose from: as stated, or the paper's five, or else all those played."""
    if "notes_hz" in trials:
        if trials.notes_hz.nunique(dropna=False) > 1:
            raise InputError(
                "notes_hz must be the same in every trial; fit each set of notes apart"
            )
        return list(trials.notes_hz.iloc[0])
    played = np.unique(trials[["f01_hz", "f02_hz"]]).tolist()
    return list(NOTES_HZ) if set(played) <= set(NOTES_HZ) else list(played)
