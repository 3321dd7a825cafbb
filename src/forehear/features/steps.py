"""What is asked of a reader, and what it gives back."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice, check_number, listing
from forehear.io.tables import key

CHORD_RULES = ("top", "bottom", "all")


@dataclass(frozen=True)
class Reading:
    """How to turn a file into steps. `forehear.expect` describes each option."""

    features: Sequence[str] = ()
    frame_s: float | None = None
    notes: bool | None = None
    fmin: float | None = None
    fmax: float | None = None
    track: Sequence[int | str] = ()
    chords: str | None = None
    by: Sequence[str] = ()
    hazard_column: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name in ("features", "track", "by"):
            given = getattr(self, name)
            if isinstance(given, str) or not isinstance(given, Iterable):
                given = [given]
            vars(self)[name] = tuple(np.asarray(one).item() for one in given)
        if len(set(self.features)) < len(self.features):
            raise InputError(f"a feature is named twice in {listing(self.features)}")
        if self.frame_s is not None:
            vars(self)["frame_s"] = check_number("the frame in seconds", self.frame_s, 0.001, 60)
        if self.chords is not None:
            check_choice("chords", self.chords, CHORD_RULES)

    def stated(self) -> set[str]:
        return {name for name, value in vars(self).items() if value not in (None, ())}

    def features_among(
        self, known: Collection[str], default: Sequence[str], kind: str
    ) -> list[str]:
        names = [key(name) for name in self.features or default]
        return [check_choice(f"a feature of a {kind}", name, known) for name in names]


@dataclass
class Steps:
    """A value of each feature at each step, in its own unit. NaN is missing.

    ``time_s`` is when each step starts; it counts steps if the input is not ``timed``.
    ``carried`` pairs the names of a table's other columns with their values. ``least_sd`` is,
    for a measured feature, the variation below which there is only the error of measuring it.
    """

    time_s: Floats
    values: dict[str, Floats]
    duration_s: Floats | None = None
    timed: bool = True
    groups: NDArray[Any] | None = None
    hazard: Floats | None = None
    carried: list[tuple[str, NDArray[Any]]] = field(default_factory=list)
    least_sd: dict[str, float] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    @property
    def matrix(self) -> Floats:
        """(time, feature)"""
        return np.column_stack(list(self.values.values()))
