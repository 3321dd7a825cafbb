"""What a reader gives back, and the steps that a listener hears in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehear.core.arrays import Floats
from forehear.core.steps import Feature, Steps
from forehear.core.units import as_heard

from .clock import Clock
from .known import band_names, feature_named, usual_values


@dataclass(frozen=True)
class Framing:
    """How a sound was cut into frames, and its acoustic ``controls`` in those that are reported."""

    clock: Clock
    reference_db: float
    controls: dict[str, Floats]


@dataclass
class Extraction:
    """A value of each feature at each step, in the feature's own unit. NaN is missing.

    ``time_s`` is when each step starts, or the centre of an overlapping frame; it counts steps if
    the input is not ``timed``. ``carried`` pairs the names of a table's other columns with their
    values, and ``numbers`` has those that were asked for. Only frames of sound have a ``framing``.
    A feature that has ``categories`` holds their positions. ``notices_of_time`` are those of the
    ``notices`` that concern the steps' times.
    """

    time_s: Floats
    values: dict[str, Floats]
    duration_s: Floats | None = None
    timed: bool = True
    groups: NDArray[Any] | None = None
    numbers: dict[str, Floats] = field(default_factory=dict)
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    carried: list[tuple[str, NDArray[Any]]] = field(default_factory=list)
    framing: Framing | None = None
    band_centres_hz: Sequence[float] = ()
    notices: list[str] = field(default_factory=list)
    notices_of_time: Sequence[str] = ()

    @property
    def matrix(self) -> Floats:
        """The values, as (time, feature)."""
        return np.column_stack(list(self.values.values()))

    def steps(self, scale: str) -> Steps:
        """Give the steps as they are heard. Each phase of overlapping frames is a group."""
        groups = self.groups
        if self.framing and (phases := self.framing.clock.phases) > 1:
            groups = np.arange(len(self.time_s)) % phases
        return Steps(
            as_heard(self.matrix, list(self.values), scale),
            [self._feature(name, scale) for name in self.values],
            time_s=self.time_s if self.timed else None,
            duration_s=self.duration_s,
            groups=groups,
            columns=dict(self.carried),
        )

    def _feature(self, name: str, scale: str) -> Feature:
        if name in self.categories:
            return Feature(name, kind="categories", categories=self.categories[name])
        centres_hz, usual = self.band_centres_hz, np.empty(0)
        if framing := self.framing:
            step_s, reference_db = framing.clock.step_s, framing.reference_db
            x = usual_values(name, reference_db=reference_db, step_s=step_s, bands=len(centres_hz))
            usual = as_heard(x[:, None], [name], scale)[:, 0]
        band_hz = dict(zip(band_names(len(centres_hz)), centres_hz, strict=True)).get(name)
        return replace(feature_named(name, scale), usual=tuple(usual.tolist()), band_hz=band_hz)
