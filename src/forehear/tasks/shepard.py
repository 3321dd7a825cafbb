"""Did a pair of Shepard tones step up, after a context? (Adam 2018, chapter 4)"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
import pandas as pd

from forehear.core.arrays import Flags, Floats
from forehear.core.errors import check_choice, concerning
from forehear.fitting import Model, Parameter
from forehear.shepard import Scene, ShepardListener

from .sheets import Sheet
from .simulated import SimulatedModel, fixed_by, hearings_for
from .task import GridTask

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

_Trial = Mapping[str, Any]


@dataclass(frozen=True)
class Answering:
    listener: ShepardListener

    @classmethod
    def of(cls, model: Mapping[str, Any]) -> Self:
        return cls(ShepardListener.from_dict(model))

    def probability(self, trials: pd.DataFrame, hearings: int = 400) -> Floats:
        return self.listener.probability(trials.scene, hearings=hearings)

    def sample(self, trials: pd.DataFrame, count: int, rng: np.random.Generator) -> Flags:
        """(count, trial): responses to runs of pairs, each run's from one hearing of it."""
        p = np.empty((count, len(trials)))
        for rows in trials.groupby(["listener", "cluster"]).indices.values():
            shifts = self.listener.shifts(trials.scene.iloc[rows[-1]], hearings=count, rng=rng)
            p[:, rows] = self.listener.probability_of_up(shifts[:, ::2])
        return rng.random(p.shape) < p

    def to_dict(self) -> dict[str, Any]:
        return {"model": self.listener.to_dict()}


@dataclass(frozen=True, kw_only=True)
class Shepard(GridTask):
    """Response 1 is "up".

    ``fit_track`` frees sigma_track, which these tasks hardly constrain. ``settings`` has any other
    settings of the `ShepardListener` that is fitted.
    """

    name = "shepard"
    parameters = tuple(each.name for each in fields(ShepardListener))

    fit_track: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return ["t1_hz", "t2_hz", "context_hz", "position", *_OPTIONAL, *_RANDOM]

    def stimulus_columns(self, sheet: Sheet) -> Sequence[str]:
        return _RANDOM[:2] if sheet.has(_RANDOM[0]) else ["t1_hz", "t2_hz"]

    def read(self, sheet: Sheet) -> pd.DataFrame:
        columns: dict[str, Any] = {
            name: sheet.within(name, *span) for name, span in _OPTIONAL.items() if sheet.has(name)
        }
        if sheet.has(_RANDOM[0]):
            columns |= {name: sheet.sequences(name) for name in _RANDOM}
        else:
            columns |= {name: sheet.within(name, 1, 100_000) for name in ("t1_hz", "t2_hz")}
            contexts = zip(sheet.sequences("context_hz"), sheet.is_blank("context_hz"), strict=True)
            columns["context_hz"] = [np.empty(0) if is_blank else hz for hz, is_blank in contexts]
        values = zip(*columns.values(), strict=True)
        trials: list[_Trial] = [dict(zip(columns, row, strict=True)) for row in values]
        # In a table with no contexts of its own, a pair's context is the run so far.
        in_runs = sheet.has("position") and not sheet.has(_RANDOM[0])
        in_runs = in_runs and bool(sheet.is_blank("context_hz").all())
        heard = list(_runs_so_far(sheet, trials)) if in_runs else [[trial] for trial in trials]
        scenes = []
        for row, run in zip(sheet.table.cells.index, heard, strict=True):
            with concerning(f"row {row}"):
                scenes.append(Scene.of_run(run) if in_runs else Scene.of_trial(run[0]))
        table = pd.DataFrame({"scene": scenes, "stimulus_key": [*map(_key, scenes)]})
        if in_runs:  # the responses within a run share the noise in its tracks
            starts = pd.Series([len(run) == 1 for run in heard])
            runs = starts.groupby(np.array(sheet.listeners())).cumsum()
            table["cluster"] = sheet.name + "/" + runs.astype(str)
        return table

    def listener(
        self, trials: pd.DataFrame, saved: Mapping[str, Any], given: Mapping[str, Any]
    ) -> Answering:
        return Answering.of({**saved.get("model", {}), **self.settings, **given})

    def _models(self, trials: pd.DataFrame, name: str | None) -> list[Model]:
        check_choice("a model", name or "tracking", ("tracking", "all"))
        usual = ShepardListener.from_dict(self.settings)
        track = (0.03, 1) if self.fit_track else (usual.sigma_track,) * 2
        parameters = (
            Parameter("sigma_sens", 0.02, 0.8, 28, "log", typical=(0.08, 0.25), limits=(0, 10)),
            Parameter("sigma_track", track[0], track[1], 10, "log", limits=(0.001, 10)),
            Parameter("gamma", usual.gamma, usual.gamma, 8, "sqrt", limits=(0, 10)),
            Parameter("lapse", 0, 0.3, 8, "sqrt", typical=(0.02, 0.02), limits=(0, 1)),
        )
        given = {k: v for k, v in self.settings.items() if k != "sigma_track"}
        return [
            SimulatedModel(
                name="tracking",
                parameters=fixed_by(given, parameters),
                make=Answering.of,
                settings=self.settings,
                chance=0.5,
                hearings=hearings_for(trials, 100),
            )
        ]


def _runs_so_far(sheet: Sheet, pairs: Sequence[_Trial]) -> Iterator[list[_Trial]]:
    """For each pair, the pairs that its listener has heard in that run, ending with itself."""
    positions, runs = sheet.within("position", 0, _LONGEST_RUN), dict[str, list[_Trial]]()
    first = min(positions.min(), 1)
    for row, (listener, pair) in enumerate(zip(sheet.listeners(), pairs, strict=True)):
        earlier = [] if positions[row] == first else runs.get(listener, [])
        if positions[row] != first + len(earlier):
            raise sheet.table.refusal(
                sheet.column("position"),
                row,
                "does not follow the pair before it in its run. Keep whole runs, in the order "
                "heard; a pair that should not be scored can have an empty response",
            )
        runs[listener] = [*earlier, pair]
        yield runs[listener]


def _key(scene: Scene) -> str:
    """A digest of all that is heard."""
    arrays = scene.octaves, scene.starts, scene.onsets_s, scene.durations_s
    heard = np.append(np.concatenate(arrays), scene.circle or 0)
    return hashlib.sha256(heard.tobytes()).hexdigest()[:24]
