"""Did a pair of Shepard tones step up, after a context? (Adam 2018, chapter 4)"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Annotated, Any

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, concerning
from forehear.core.parallel import parallel_map
from forehear.core.settings import About, Setting
from forehear.fitting.grid import Grid, distinct
from forehear.fitting.model import Model
from forehear.fitting.parameters import Adjustments, Parameter, parameters_of
from forehear.fitting.responses import Bernoulli, Response
from forehear.shepard import Scene, ShepardListener, ShiftNetwork

from .observers import (
    ADAM_2018,
    InterpolatedGrid,
    ObserverModel,
    ObserverTask,
    SimulatedModel,
    n_samples_for,
)
from .tables import TrialTable

_HUANG_2015 = (
    "Huang, C., Englitz, B., Shamma, S., & Rinzel, J. (2015). A neuronal network model for "
    "context-dependence of pitch change perception. Frontiers in Computational Neuroscience, 9, "
    "101."
)
_OPTIONAL = {
    "tone_s": (0.001, 60),
    "context_s": (0.001, 60),
    "silence_s": (0, 600),
    "gap_s": (0, 600),
    "spacing_oct": (0.05, 4),
    "octaves": (1, 12),
}
_RANDOM = ("t1_components_hz", "t2_components_hz", "context_components_hz")
_LONGEST_RUN = 200  # pairs; each is heard again for every later one
_OBSERVERS: dict[str, Any] = {"tracking": ShepardListener, "network": ShiftNetwork}

_Trial = Mapping[str, Any]


class _Shifts(Bernoulli):
    """Responses to Shepard pairs. Those within a run share the noise in its tracks."""

    def __init__(self, listener: ShepardListener, trials: pd.DataFrame, n_samples: int) -> None:
        self._listener, self._trials, self._n_samples = listener, trials, n_samples

    @cached_property
    def p(self) -> Floats:  # type: ignore[override]
        return self._listener.probability(self._trials.scene, hearings=self._n_samples)

    def sample_many(self, count: int, rng: np.random.Generator) -> Floats:
        if "run" not in self._trials:
            return super().sample_many(count, rng)
        p, scenes = np.empty((count, len(self._trials))), self._trials.scene
        for rows in self._trials.groupby(["listener", "run"]).indices.values():
            shifts = self._listener.shifts(scenes.iloc[rows[-1]], hearings=count, rng=rng)
            p[:, rows] = self._listener.probability_of_up(shifts[:, ::2])
        return (rng.random(p.shape) < p).astype(np.float64)


def _percepts(network: ShiftNetwork, trials: pd.DataFrame) -> Floats:
    """Give the network's percept of each trial's pair. Each run is heard only once."""
    scenes, percepts = trials.scene.to_numpy(), np.empty(len(trials))
    chords = np.array([len(scene.chords) for scene in scenes])
    runs: list[Any] = list(np.arange(len(trials))[:, None])
    if _has_runs(trials):
        runs = list(trials.groupby(["listener", "run"]).indices.values())
    longest = [scenes[rows[chords[rows].argmax()]] for rows in runs]
    for rows, shifts in zip(runs, parallel_map(network.shifts, longest, jobs=None), strict=True):
        percepts[rows] = shifts[chords[rows] - 2]
    return percepts


@dataclass(frozen=True, kw_only=True)
class _NetworkModel(ObserverModel):
    """The network, which is integrated once for all the settings of its decision."""

    @property
    def has_grid(self) -> bool:
        return True

    def grid(self, trials: pd.DataFrame) -> Grid:
        stimuli, (decays, facilitations, noises, _) = distinct(trials), self.parameters
        p = []
        for decay_s, facilitation in product(decays.values, facilitations.values):
            percepts = _percepts(ShiftNetwork(decay_s=decay_s, facilitation=facilitation), stimuli)
            p += [ShiftNetwork(decision_noise=x).probability_of_up(percepts) for x in noises.values]
        return InterpolatedGrid(self, stimuli, np.array(p))


@dataclass(frozen=True, kw_only=True)
class Shepard(ObserverTask):
    """Did a pair of Shepard tones step up, after a context? Response 1 is up.

    The models are tracking, which is the default, and network, which is our reconstruction of that
    of Huang and others (2015).
    """

    name = "shepard"
    description = "Listeners judged whether a pair of Shepard tones stepped up or down."
    observer = ShepardListener

    fit_track: Annotated[
        bool, About("Fit sigma_track too, which is hardly constrained.", verbs=("fit", "recover"))
    ] = False

    @property
    def columns(self) -> list[str]:
        return ["t1_hz", "t2_hz", "context_hz", "position", *_OPTIONAL, *_RANDOM]

    def stimulus_columns(self, table: TrialTable) -> Sequence[str]:
        return _RANDOM[:2] if table.has(_RANDOM[0]) else ["t1_hz", "t2_hz"]

    def read(self, table: TrialTable) -> pd.DataFrame:
        columns: dict[str, Any] = {
            name: table.within(name, *span) for name, span in _OPTIONAL.items() if table.has(name)
        }
        if table.has(_RANDOM[0]):
            columns |= {name: table.sequences(name) for name in _RANDOM}
        else:
            columns |= {name: table.within(name, 1, 100_000) for name in ("t1_hz", "t2_hz")}
            contexts = zip(table.sequences("context_hz"), table.is_blank("context_hz"), strict=True)
            columns["context_hz"] = [np.empty(0) if is_blank else hz for hz, is_blank in contexts]
        values = zip(*columns.values(), strict=True)
        trials: list[_Trial] = [dict(zip(columns, row, strict=True)) for row in values]
        # In a table with no contexts of its own, a pair's context is the run so far.
        in_runs = table.has("position") and not table.has(_RANDOM[0])
        in_runs = in_runs and bool(table.is_blank("context_hz").all())
        heard = list(_runs_so_far(table, trials)) if in_runs else [[trial] for trial in trials]
        scenes = []
        for row, run in zip(table.raw.cells.index, heard, strict=True):
            with concerning(f"row {row}"):
                scenes.append(Scene.of_run(run) if in_runs else Scene.of_trial(run[0]))
        read = pd.DataFrame({"scene": scenes, "stimulus_key": [*map(_key, scenes)]})
        if in_runs:
            starts = pd.Series([len(run) == 1 for run in heard])
            runs = starts.groupby(np.array(table.listeners())).cumsum()
            read["run"] = table.name + "/" + runs.astype(str)
        return read

    def respond(
        self, observer: ShepardListener | ShiftNetwork, trials: pd.DataFrame, n_samples: int = 400
    ) -> Bernoulli:
        if isinstance(observer, ShiftNetwork):
            return Bernoulli(observer.probability_of_up(_percepts(observer, trials)))
        _has_runs(trials)
        return _Shifts(observer, trials, n_samples)

    def models(self, trials: pd.DataFrame) -> Mapping[str, Model]:
        observer, network = self._observer("tracking"), self._observer("network")
        parameters = list(parameters_of(observer, self.settings))
        if self.fit_track:
            track = observer.declared()["sigma_track"]
            parameters[1] = Parameter.of(track.name, track.free, track.about)
        tracking = SimulatedModel(
            name="tracking",
            description="the Bayesian listener of Adam (2018), which assigns the tones' components "
            "to tracks and judges the shift along those. Its predictions were found by simulation",
            references=[ADAM_2018],
            parameters=tuple(parameters),
            observer=observer,
            respond=self.respond,
            n_samples=n_samples_for(trials, 100),
            is_independent=not _has_runs(trials),
        )
        rival = _NetworkModel(
            name="network",
            description="forehear's reconstruction of the network of Huang et al. (2015), made "
            "from its description by Adam (2018) and not checked against the original",
            references=[ADAM_2018, _HUANG_2015],
            parameters=parameters_of(network, self.settings),
            observer=network,
            respond=self.respond,
        )
        return {model.name: model for model in (tracking, rival)}

    def usual(self, trials: pd.DataFrame, verb: str) -> list[Model]:
        return self.named(trials, "tracking")

    def model_of(self, trials: pd.DataFrame, given: object) -> list[Model]:
        if not isinstance(given, ShiftNetwork):
            return super().model_of(trials, given)
        return replace(self, settings=self.kept_of(given)).named(trials, "network")

    def chosen(
        self, trials: pd.DataFrame, given: Sequence[Any], adjustments: Adjustments, verb: str
    ) -> list[Model]:
        models = super().chosen(trials, given, adjustments, verb)
        if used := [type(model.observer) for model in models if isinstance(model, ObserverModel)]:
            self._check_settings_suit(used, "--models")
        return models

    def model_settings(self, verb: str) -> dict[str, Setting | None]:
        return {**super().model_settings(verb), **ShiftNetwork.declared()}

    @classmethod
    def options_of_models(cls, verb: str, **options: Any) -> list[Setting | None]:
        return [*cls().model_settings(verb).values()] if verb == "simulate" else []

    def simulated(self, trials: pd.DataFrame, saved: Mapping[str, Any]) -> Response:
        names = {observer.kind: name for name, observer in _OBSERVERS.items()}
        name = saved.get("name") or names.get(saved.get("kind", self.observer.kind))
        if "object" in saved or name not in _OBSERVERS:
            return super().simulated(trials, saved)
        self._check_settings_suit([_OBSERVERS[name]], "--model")
        return self.respond(self._observer(name, saved.get("model", {})), trials)

    def _observer(self, name: str, saved: Mapping[str, Any] = {}) -> Any:
        """Build a model's observer from any ``saved`` settings, which the task's override."""
        kind = _OBSERVERS[name]
        settings = {key: x for key, x in self.settings.items() if key in kind.setting_names()}
        return kind.from_dict({**saved, **settings})

    def _check_settings_suit(self, used: Sequence[Any], option: str) -> None:
        """Refuse a setting that only an unused model has, since it would change nothing."""
        given = {*self.settings, *["sigma_track"] * self.fit_track}
        unused = given.difference(*(kind.setting_names() for kind in used))
        for name, kind in _OBSERVERS.items():
            if stray := unused.intersection(kind.setting_names()):
                raise InputError(
                    f"{min(stray)} is a setting of the model {name}; choose it with {option} {name}"
                )


def _has_runs(trials: pd.DataFrame) -> bool:
    if "run" in trials and trials.run.isna().any():
        raise InputError("some tables hold runs of trials and others do not; take them apart")
    return "run" in trials


def _runs_so_far(table: TrialTable, pairs: Sequence[_Trial]) -> Iterator[list[_Trial]]:
    """Give, for each pair, those that its listener has heard in that run, ending with itself."""
    positions, runs = table.within("position", 0, _LONGEST_RUN), dict[str, list[_Trial]]()
    first = min(positions.min(), 1)
    for row, (listener, pair) in enumerate(zip(table.listeners(), pairs, strict=True)):
        earlier = [] if positions[row] == first else runs.get(listener, [])
        if positions[row] != first + len(earlier):
            raise table.raw.refusal(
                table.column("position"),
                row,
                "does not follow the pair before it in its run. Keep whole runs, in the order "
                "heard; a pair that should not be scored can have an empty response",
            )
        runs[listener] = [*earlier, pair]
        yield runs[listener]


def _key(scene: Scene) -> str:
    """Digest all that is heard."""
    arrays = scene.octaves, scene.starts, scene.onsets_s, scene.durations_s
    heard = np.append(np.concatenate(arrays), scene.circle or 0)
    return hashlib.sha256(heard.tobytes()).hexdigest()[:24]
