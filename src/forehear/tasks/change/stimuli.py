"""Each trial's sequence, from a table's cells or from files, and a listener's signal through it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice, concerning, listing
from forehear.core.expectations import BY_TIME
from forehear.core.listener import Listener, Setup
from forehear.core.parallel import parallel_map
from forehear.core.steps import Feature, Steps, rows_by_group
from forehear.core.units import as_heard
from forehear.features.clock import DEFAULT_FRAME_S
from forehear.features.extracting import extract
from forehear.features.extraction import Extraction
from forehear.features.known import feature_named
from forehear.features.reading import Reading
from forehear.features.table import LABELS_HINT, categories_in, holds_labels
from forehear.fitting.grid import distinct
from forehear.io.files import PathLike
from forehear.io.tables import Table

from ..tables import TrialTable

_LABEL = re.compile(r"""[^\s,;()\[\]'"]+""")  # in a cell such as A B, or ['A', 'B']


@dataclass(frozen=True)
class Hearing:
    """What a trial's sequence is made of. ``frame_s`` is set if it is taken from a sound.

    The sequences hold texts for the features that are ``labelled``.
    """

    names: tuple[str, ...]
    scale: str
    frame_s: float | None = None
    labelled: tuple[str, ...] = ()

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
        raise InputError("the tables must all give numbers, all labels, or all files of one kind")
    hearing: Hearing = trials.hearing.iloc[0]
    return hearing


def from_cells(table: TrialTable, features: Sequence[str], *, labels: bool) -> list[NDArray[Any]]:
    """Read each trial's (time, feature) values from a column for each feature."""
    columns, sequences = [_sequences(table, name, labels=labels) for name in features], []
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


def _sequences(table: TrialTable, name: str, *, labels: bool) -> list[NDArray[Any]]:
    """Read each cell's numbers, or if the column is mostly text, its labels."""
    try:
        return table.sequences(name)
    except InputError as error:
        words = [_LABEL.findall(cell) for cell in table.text(name)]
        flat = Table(pd.DataFrame({name: [word for each in words for word in each]}, dtype=object))
        if not (are_labels := holds_labels(flat, 0)) or not labels:
            raise InputError(f"{error}{LABELS_HINT * are_labels}") from None
    codes, categories = categories_in(flat, 0)
    texts = Steps(codes, [Feature(name, categories=categories)]).symbols(0)
    return np.split(texts, np.cumsum([*map(len, words)])[:-1])


def symbols_of(file: Extraction) -> NDArray[Any]:
    """Give a file's (time, feature) values, with the labels of any feature that has them."""
    steps = file.steps("linear")
    return np.column_stack([steps.symbols(f) for f in range(len(steps.features))])


def labelled_in(sequences: Sequence[NDArray[Any]], names: Sequence[str]) -> tuple[str, ...]:
    """Name the features for which these sequences hold labels."""
    if all(x.dtype != object for x in sequences):
        return ()
    values = pd.DataFrame(np.concatenate(sequences), columns=list(names))
    kinds = {name: pd.api.types.infer_dtype(values[name]) for name in names}
    if mixed := [name for name in names if kinds[name].startswith("mixed")]:
        raise InputError(f"{listing(mixed)} holds labels in some files, and numbers in others")
    return tuple(name for name in names if kinds[name] == "string")


def heard(x: NDArray[Any], hearing: Hearing) -> NDArray[Any]:
    """Put a trial's numbers in the unit heard, and leave its labels as they are."""
    if pd.isna(x).all():
        raise InputError("the trial has no value to hear")
    if not hearing.labelled:
        return as_heard(x, hearing.names, hearing.scale)
    x, is_number = x.astype(object), ~np.isin(hearing.names, hearing.labelled)
    names = [name for name in hearing.names if name not in hearing.labelled]
    x[:, is_number] = as_heard(x[:, is_number].astype(np.float64), names, hearing.scale)
    return x


def from_files(
    table: TrialTable,
    features: Sequence[str],
    frame_s: float | None,
    folder: PathLike | None,
    *,
    labels: bool,
) -> list[Extraction]:
    """Read each trial's file, which the column ``stimulus`` names."""

    def read(path: Path) -> Extraction:
        with concerning(path):
            reading = Reading(features=features, frame_s=frame_s or DEFAULT_FRAME_S)
            return extract(path, reading, categories=labels)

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
    values, hearing = np.concatenate(list(trials.sequence)), hearing_of(trials)
    features = hearing.features
    for f in map(hearing.names.index, hearing.labelled):
        labelled = Steps.of_labels(values[:, f], hearing.names[f])
        values[:, f], features[f] = labelled.values[:, 0], labelled.features[0]
    return Steps(
        values,
        features,
        time_s=None if np.isnan(times_s).any() else times_s,
        groups=np.arange(len(trials)).repeat(trials.sequence.map(len)),
    )


def prepared(kind: type[Listener], settings: Mapping[str, Any], trials: pd.DataFrame) -> Listener:
    """Build a listener. Any default prior is pooled over the distinct sequences."""
    return kind.prepared(settings, Setup(steps_of(distinct(trials)))).listener


def carries(listener: Listener) -> bool:
    """Whether a listener says that what it hears in one trial bears on the next."""
    return bool(getattr(listener, "carries", False))


def course(listener: Listener, signal: str, steps: Steps) -> Floats:
    """Give the listener's signal at each step, by its quick ``course`` if it has one."""
    values = listener.course(steps, signal) if hasattr(listener, "course") else None
    if values is not None:
        return np.asarray(values, np.float64)
    result = listener.listen(steps, extras=[signal] * (signal in listener.extras))
    signals = [
        str(name) for name, x in result.items() if x.dims == BY_TIME and x.dtype.kind in "fi"
    ]
    values = result[check_choice("signal", signal, signals)].values.astype(np.float64)
    if not np.logical_or.reduceat(~np.isnan(values), np.append(0, steps.in_order[1][:-1])).all():
        raise InputError(f"the listener's {signal} is missing throughout a trial")
    return np.asarray(values)


def courses(listener: Listener, signal: str, trials: pd.DataFrame) -> list[Floats]:
    """Give the signal through each trial. Nothing is carried from one person to another."""
    people = rows_by_group(trials.listener if carries(listener) else None, len(trials))
    by_row: dict[int, Floats] = {}
    for rows in people.values():
        values = course(listener, signal, steps := steps_of(trials.iloc[rows]))
        by_row.update(zip(rows, np.split(values, steps.in_order[1][:-1]), strict=True))
    return [by_row[row] for row in range(len(trials))]
