"""Tasks whose models are the settings of one class, such as `ShepardListener`: an *observer*.

The fields that the class declares `Free` are the parameters, and the last of them is the lapse.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.interpolate import make_interp_spline

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError
from forehear.core.methods import departures
from forehear.core.settings import Setting, Settings
from forehear.fitting.grid import Grid, TabulatedGrid, distinct
from forehear.fitting.model import Model, Values
from forehear.fitting.parameters import SCALES
from forehear.fitting.responses import Bernoulli, Response

from .task import Task

ADAM_2018 = (
    "Adam, V. (2018). Probabilistic models of contextual effects in auditory pitch perception. "
    "PhD thesis, University College London."
)
_FEW_REPEATS, _MOST_TIMES = 3, 40


@dataclass(frozen=True, kw_only=True)
class ObserverTask(Task):
    """A task with responses of 1 or 0, whose ``settings`` are those of its ``observer``."""

    response = Bernoulli
    methods: ClassVar[tuple[str, ...]] = ("posterior", "likelihood")
    observer: ClassVar[Any]

    @abstractmethod
    def respond(self, observer: Any, trials: pd.DataFrame) -> Response:
        """Predict the trials for one observer."""

    def observer_for(self, trials: pd.DataFrame, saved: Mapping[str, Any] = {}) -> Any:
        """Build the observer that the settings describe, starting from any ``saved`` ones."""
        return self.observer.from_dict({**saved, **self.settings})

    def model_settings(self, verb: str) -> dict[str, Setting | None]:
        return {**dict.fromkeys(self.observer.setting_names()), **self.observer.declared()}

    @classmethod
    def options_of_models(cls, verb: str, **options: Any) -> list[Setting | None]:
        return [*cls.observer.declared().values()] if verb == "simulate" else []

    def simulated(self, trials: pd.DataFrame, saved: Mapping[str, Any]) -> Response:
        if "object" in saved or "name" in saved:
            return super().simulated(trials, saved)
        if saved.get("kind", self.observer.kind) != self.observer.kind:
            raise InputError(f"the task {self.name} needs a {self.observer.__name__} as its model")
        return self.respond(self.observer_for(trials, saved.get("model", {})), trials)

    def model_of(self, trials: pd.DataFrame, given: object) -> list[Model]:
        if not isinstance(given, self.observer):
            return super().model_of(trials, given)
        return replace(self, settings=self.kept_of(given)).usual(trials, "fit")

    def kept_of(self, given: Settings) -> dict[str, Any]:
        """Give the settings of an observer that a fit leaves alone, under those of the task."""
        declared, settings = given.declared(), given.to_dict()
        free = {name for name, s in declared.items() if s.free and not s.free.optional}
        kept = {name: value for name, value in settings.items() if name not in free}
        return kept | {**self.settings}


@dataclass(frozen=True, kw_only=True)
class ObserverModel(Model):
    """An ``observer`` whose free settings are fitted. ``respond`` is its task's."""

    observer: Settings
    respond: Callable[..., Response] = field(repr=False)
    description: str = field(default="", repr=False)
    references: Sequence[str] = field(default=(), repr=False)

    def stated_settings(self) -> Mapping[str, Any]:
        return departures(self.observer, [p.name for p in self.parameters])

    def at(self, values: Values) -> Any:
        """Build the observer that has these values."""
        return self.observer.from_dict({**self.observer.to_dict(), **values})

    def predict(self, trials: pd.DataFrame, values: Values) -> Response:
        return self.respond(self.at(values), trials)

    def saved(self, values: Values) -> dict[str, Any]:
        observer = self.at(values)
        return {"kind": observer.kind, "model": observer.to_dict()}


class LapsingGrid(TabulatedGrid):
    """``p_without_lapse`` is (setting of the other parameters, stimulus)."""

    def __init__(
        self, model: Model, stimuli: pd.DataFrame, p_without_lapse: Floats, guess_rate: float = 0.5
    ) -> None:
        super().__init__(model, stimuli)
        self.p_without_lapse, self.guess_rate = p_without_lapse, guess_rate

    def predict(self, cells: Ints, trials: pd.DataFrame) -> Response:
        setting, lapse = np.divmod(cells, len(lapses := self.model.parameters[-1].values))
        p = self.p_without_lapse[setting][:, self.rows(trials)]
        return Bernoulli(p, lapse=lapses[lapse, None], guess_rate=self.guess_rate)


@dataclass(frozen=True, kw_only=True)
class SimulatedModel(ObserverModel):
    """An observer whose probabilities are means over ``n_samples`` noisy hearings.

    Every cell hears the same noise, so the likelihood is smooth.
    """

    n_samples: int
    guess_rate: float = 0.5

    @property
    def has_grid(self) -> bool:
        return True

    def grid(self, trials: pd.DataFrame) -> Grid:
        stimuli, (*others, lapse) = distinct(trials), self.parameters
        settings = product(*([(p.name, value) for value in p.values] for p in others))
        observers = (self.at({**dict(pairs), lapse.name: 0}) for pairs in settings)
        p = [self.respond(each, stimuli, self.n_samples).summary()["p"] for each in observers]
        return InterpolatedGrid(self, stimuli, np.array(p), self.guess_rate)


class InterpolatedGrid(LapsingGrid):
    def narrowed(self, model: Model, trials: pd.DataFrame) -> Grid:
        """Simulating is slow, but its results vary smoothly, so they are interpolated."""
        p = self.p_without_lapse.reshape(*self.model.shape[:-1], -1)
        pairs = zip(self.model.parameters[:-1], model.parameters[:-1], strict=True)
        for axis, (coarse, fine) in enumerate(pairs):
            if not coarse.is_fixed:
                known, wanted = (SCALES[each.scale][0](each.values) for each in (coarse, fine))
                p = make_interp_spline(known, p, k=min(3, len(known) - 1), axis=axis)(wanted)
        finer = p.reshape(-1, p.shape[-1]).clip(0, 1)
        return LapsingGrid(model, self.stimuli, finer, self.guess_rate)


def n_samples_for(trials: pd.DataFrame, least: int) -> int:
    """Choose how often to simulate each stimulus: more, the more often listeners heard it.

    Otherwise the simulation's error would rival the responses', and intervals would be too narrow.
    """
    repeats = trials.groupby(["listener", "stimulus_key"]).size().mean()
    return int(least * np.clip(repeats // _FEW_REPEATS, 1, _MOST_TIMES))
