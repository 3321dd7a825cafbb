"""Each trial's sequence, from a table's cells or from files, and a listener's signal through it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice, concerning, listing
from forehear.core.expectations import BY_TIME
from forehear.core.listener import Listener, Setup
from forehear.core.parallel import parallel_map
from forehear.core.steps import Feature, Steps
from forehear.features.clock import DEFAULT_FRAME_S
from forehear.features.extracting import extract
from forehear.features.extraction import Extraction
from forehear.features.known import feature_named
from forehear.features.reading import Reading
from forehear.fitting.grid import distinct
from forehear.io.files import PathLike

from ..tables import TrialTable


@dataclass(frozen=True)
class Hearing:
    """What a trial's sequence is made of. ``frame_s`` is set if it is taken from a sound."""

    names: tuple[str, ...]
    scale: str
    frame_s: float | None = None

    @property
    def features(self) -> list[Feature]:
        """The features, without their resolutions, since here the noise is a parameter."""
        known = (feature_named(name, self.scale) for name in self.names)
        return [
            Feature(f.name, kind=f.kind, scale=f.scale, least_sd=f.resolution * bool(self.frame_s))
            for f in known
        ]


def hearing_of(trials: pd.DataFrame) -> Hearing:
    if len(set(trials.hearing)) > 1:
        raise InputError("the tables must all give sequences, or all give files of the same kind")
    hearing: Hearing = trials.hearing.iloc[0]
    return hearing


def from_cells(table: TrialTable, features: Sequence[str]) -> list[Floats]:
    """Read each trial's (time, feature) values from a column for each feature."""
    columns, sequences = [table.sequences(name) for name in features], []
    for row, values in zip(table.raw.cells.index, zip(*columns, strict=True), strict=True):
        if len({len(x) for x in values}) > 1:
            lengths = " and ".join(str(len(x)) for x in values)
            raise InputError(f"row {row}: {' and '.join(features)} have {lengths} values")
        sequences.append(np.column_stack(values))
    if max(map(len, sequences)) < 2:
        raise InputError(
            f"each cell of {listing(features)} holds one number; a trial needs its whole "
            "sequence in one cell, separated by spaces"
        )
    return sequences


def from_files(
    table: TrialTable, features: Sequence[str], frame_s: float | None, folder: PathLike | None
) -> list[Extraction]:
    """Read each trial's file, which the column ``stimulus`` names."""

    def read(path: Path) -> Extraction:
        with concerning(path):
            return extract(path, Reading(features=features, frame_s=frame_s or DEFAULT_FRAME_S))

    column, paths = table.column("stimulus"), table.files("stimulus", folder)
    files = list(dict.fromkeys(paths))
    cause = f"with no column {listing(features)}, " * bool(features)
    with concerning(f"{cause}the stimulus files are heard"):
        if absent := next((path for path in files if not path.is_file()), None):
            problem = f"gives no file ({absent}); if paths start elsewhere, use --stimuli DIR"
            raise table.raw.refusal(column, paths.index(absent), problem)
        extractions = dict(zip(files, parallel_map(read, files, jobs=None), strict=True))
    if len({tuple(each.values) for each in extractions.values()}) > 1:
        raise InputError("the stimulus files have different features; choose with --feature")
    return [extractions[path] for path in paths]


def steps_of(trials: pd.DataFrame) -> Steps:
    """Join the trials' sequences, with a group for each trial."""
    times_s = np.hstack(list(trials.get("onsets_s", [np.nan])))
    return Steps(
        np.concatenate(list(trials.sequence)),
        hearing_of(trials).features,
        time_s=None if np.isnan(times_s).any() else times_s,
        groups=np.arange(len(trials)).repeat(trials.sequence.map(len)),
    )


def prepared(kind: type[Listener], settings: Mapping[str, Any], trials: pd.DataFrame) -> Listener:
    """Build a listener. Any default prior is pooled over the distinct sequences."""
    return kind.prepared(settings, Setup(steps_of(distinct(trials)))).listener


def courses(listener: Listener, signal: str, trials: pd.DataFrame) -> list[Floats]:
    """Give the listener's signal at each step of each trial."""
    heard = listener.listen(steps_of(trials), extras=[signal] * (signal in listener.extras))
    signals = [str(name) for name, x in heard.items() if x.dims == BY_TIME and x.dtype.kind in "fi"]
    values = heard[check_choice("signal", signal, signals)].values
    parts = np.split(values, trials.sequence.map(len).cumsum().to_numpy()[:-1])
    if any(np.isnan(part).all() for part in parts):
        raise InputError(f"the listener's {signal} is missing throughout a trial")
    return parts
