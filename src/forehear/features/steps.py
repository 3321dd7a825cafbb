"""What is asked of a reader, and what it gives back."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice, check_integer, check_number, listing
from forehear.io.tables import key
from forehear.io.tables.selection import Selection

from .clock import Clock

CHORD_RULES = ("top", "bottom", "all")
TABLE_COLUMNS = ("time_s", "duration_s")
# A prior suits only steps of the kind that it was made for, so a saved listener keeps these.
FRAMING_OPTIONS = ("frame_s", "hop_s", "notes", "bands", "cutoff_hz", "full_scale_db")
_NUMBERS: dict[str, Any] = {
    "frame_s": (check_number, "the frame in seconds", 0.001, 60),
    "hop_s": (check_number, "the hop in seconds", 0.001, 60),
    "bands": (check_integer, "the number of bands", 2, 32),
    "cutoff_hz": (check_number, "the cutoff in hertz", 500, 200_000),
    "full_scale_db": (check_number, "the level of full scale in dB SPL", 20, 200),
}


@dataclass(frozen=True)
class Reading:
    """How to turn a file into steps. `forehear.expect` describes each option."""

    features: Sequence[str] = ()
    frame_s: float | None = None
    hop_s: float | None = None
    bands: int | None = None
    channels: Sequence[int] = ()
    cutoff_hz: float | None = None
    full_scale_db: float | None = None
    notes: bool | None = None
    fmin: float | None = None
    fmax: float | None = None
    track: Sequence[int | str] = ()
    chords: str | None = None
    by: Sequence[str] = ()
    hazard_column: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    where: Sequence[str] = ()
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name in ("features", "channels", "track", "by", "where"):
            given = getattr(self, name)
            if isinstance(given, str) or not isinstance(given, Iterable):
                given = [given]
            vars(self)[name] = tuple(np.asarray(one).item() for one in given)
        if len(set(self.features)) < len(self.features):
            raise InputError(f"a feature is named twice in {listing(self.features)}")
        for name, (check, meaning, *limits) in _NUMBERS.items():
            if (value := getattr(self, name)) is not None:
                vars(self)[name] = check(meaning, value, *limits)
        if self.hop_s:
            Clock.of(self.frame_s, self.hop_s)
        if not isinstance(self.columns, Mapping):
            raise InputError('columns maps our names to yours, as in {"time_s": "time"}')
        if not self.features:
            mapped = [name for name in self.columns if name not in (*TABLE_COLUMNS, *self.by)]
            vars(self)["features"] = tuple(mapped)
        for name in self.columns:
            check_choice("a column to be mapped", name, [*TABLE_COLUMNS, *self.features, *self.by])
        for rule in self.where:
            Selection.parse(str(rule))
        if self.chords is not None:
            check_choice("chords", self.chords, CHORD_RULES)

    def stated(self) -> set[str]:
        return {name for name, value in vars(self).items() if value not in (None, (), {})}

    def features_among(
        self, known: Collection[str], default: Sequence[str], kind: str
    ) -> list[str]:
        names = [key(name) for name in self.features or default]
        return [check_choice(f"a feature of a {kind}", name, known) for name in names]


@dataclass(frozen=True)
class Framing:
    """How a sound was cut into frames, and its acoustic ``controls`` in those that are reported."""

    clock: Clock
    reference_db: float
    controls: dict[str, Floats]


@dataclass
class Steps:
    """A value of each feature at each step, in its own unit. NaN is missing.

    ``time_s`` is when each step starts, or the centre of an overlapping frame; it counts steps if
    the input is not ``timed``. ``carried`` pairs the names of a table's other columns with their
    values. Only frames of sound have a ``framing``.
    """

    time_s: Floats
    values: dict[str, Floats]
    duration_s: Floats | None = None
    timed: bool = True
    groups: NDArray[Any] | None = None
    hazard: Floats | None = None
    carried: list[tuple[str, NDArray[Any]]] = field(default_factory=list)
    framing: Framing | None = None
    band_centres_hz: Sequence[float] = ()
    notices: list[str] = field(default_factory=list)

    @property
    def matrix(self) -> Floats:
        """(time, feature)"""
        return np.column_stack(list(self.values.values()))
