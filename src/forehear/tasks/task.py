"""What `fit`, `simulate` and `recover` ask of a task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import pandas as pd

from forehear.core.errors import InputError
from forehear.fitting import Adjustments, Listener, Model

from .sheets import Sheet


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """Its fields are its options. ``parameters`` names those that a simulated listener takes."""

    name: ClassVar[str]
    parameters: ClassVar[tuple[str, ...]]

    @property
    @abstractmethod
    def columns(self) -> Sequence[str]:
        """Those that it may read."""

    @abstractmethod
    def stimulus_columns(self, sheet: Sheet) -> Sequence[str]:
        """Those that say what was heard. A row with all of them empty is no trial."""

    @abstractmethod
    def read(self, sheet: Sheet) -> pd.DataFrame:
        """A row for each trial. Trials with the same ``stimulus_key`` get the same prediction.

        ``signal``, if it is there, is 1 where response 1 is right, and gives listeners a d'.
        ``cluster``, if it is there, is the same for responses that share their noise; see
        `forehear.fitting.dependence`.
        """

    @abstractmethod
    def listener(
        self, trials: pd.DataFrame, saved: Mapping[str, Any], given: Mapping[str, Any]
    ) -> Listener:
        """One to simulate: as it was ``saved``, if it was, with the parameters ``given``."""

    def measures(self, sheet: Sheet, trials: pd.DataFrame) -> dict[str, Any]:
        """More columns for what `read` gave, which come with responses and only a fit reads."""
        return {}

    def like(self, saved: Mapping[str, Any]) -> Self:
        """This task, set to read what a saved listener heard."""
        return self


@dataclass(frozen=True, kw_only=True)
class GridTask(Task):
    """One whose models are fitted to each listener alone, on a grid."""

    @abstractmethod
    def _models(self, trials: pd.DataFrame, name: str | None) -> list[Model]:
        """Those that a name stands for, or the default ones."""

    def details(self, listener: Listener, trials: pd.DataFrame) -> pd.DataFrame:
        """What else a fitted listener says of each trial."""
        return pd.DataFrame(index=trials.index)

    def models(
        self, trials: pd.DataFrame, names: Sequence[str], adjustments: Adjustments
    ) -> list[Model]:
        """A name may end in fixed values, as in "D2:noise=0", which makes a model of its own."""
        models: dict[str, Model] = {}
        for name in ",".join(names).replace(" ", "").split(","):
            stem, *settings = name.split(":")
            own = Adjustments(fix=dict(map(_assignment, settings)))
            for model in self._models(trials, stem or None):
                own.check_names(model.parameters)
                label = ":".join([model.name, *settings])
                models[label] = replace(model.adjusted(adjustments).adjusted(own), name=label)
        adjustments.check_names(p for model in models.values() for p in model.parameters)
        for model in models.values():
            model.check_size()
        return list(models.values())


def _assignment(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name, float(value.replace("unlimited", "inf"))
    except ValueError:
        raise InputError(
            f"after a model's name and a colon, write NAME=NUMBER; got {text}"
        ) from None
