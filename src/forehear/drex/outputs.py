"""What the filter gives at each step, and what else it may be asked to note."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from forehear.core.arrays import Floats, Ints

from .families import Family
from .forecast import Forecast
from .recursion import (
    BREAK,
    CHANGE,
    CONTEXT,
    JENSEN_SHANNON,
    JOINT_OUTPUTS,
    KULLBACK_LEIBLER,
    SURPRISAL,
)


def _joint(row: int) -> property:
    return property(lambda outputs: outputs.table[row])


class Outputs:
    """What a listener makes of some steps; time comes first if there is more than one.

    Fields can be read by name too, as in a Dataset, and `result.OUTPUTS` defines each. All are
    views of the ``table`` that the kernels fill: (output, time), or for one step (output,).
    """

    __slots__ = ("table",)

    joint_surprisal = _joint(SURPRISAL)
    change_probability = _joint(CHANGE)
    belief_change = _joint(JENSEN_SHANNON)
    belief_change_kl = _joint(KULLBACK_LEIBLER)
    expected_context = _joint(CONTEXT)

    def __init__(self, table: Floats) -> None:
        self.table = table

    @property
    def surprisal(self) -> Floats:
        return self.table[JOINT_OUTPUTS : (JOINT_OUTPUTS + len(self.table)) // 2].T

    @property
    def predicted(self) -> Floats:
        return self.table[(JOINT_OUTPUTS + len(self.table)) // 2 :].T

    def __getitem__(self, name: str) -> Floats:
        values: Floats = getattr(self, name)
        return values

    def __repr__(self) -> str:
        names = [name for name, field in vars(Outputs).items() if isinstance(field, property)]
        return f"Outputs({', '.join(f'{name}={self[name]}' for name in names)})"


@dataclass(frozen=True)
class Watch:
    """A whole input's layout, and arrays for a filter to fill with what it holds as it goes.

    The filter starts afresh in each group of steps, and these have the ``lengths``.
    The beliefs after step ``t`` are added to row ``belief_rows[t]`` of ``beliefs``, unless that
    number is negative. ``entropy`` (time, feature) and ``density`` (time, feature, value) describe
    the prediction before each step, and the density is taken on the ``grid`` (feature, value).
    """

    lengths: Sequence[int]
    beliefs: Floats
    belief_rows: Ints
    entropy: Floats | None = None
    density: Floats | None = None
    grid: Floats | None = None

    @property
    def needs_predictions(self) -> bool:
        return self.entropy is not None or self.density is not None

    def note(
        self, forecasts: Sequence[tuple[Family, Floats, Floats]], rows: Ints, predicted: Floats
    ) -> None:
        """Describe a block's predictions, from each feature's family, components and beliefs."""
        steps = np.flatnonzero(rows != BREAK)
        rows = rows[steps]
        for f, (family, components, beliefs) in enumerate(forecasts):
            if self.entropy is not None:
                bits = family.entropies(components, beliefs)[steps]
                self.entropy[rows, f] = family.in_its_unit(bits, predicted[rows, f])
            if self.density is not None and self.grid is not None:
                for t, row in zip(steps, rows, strict=True):
                    forecast = Forecast(family, components[t], beliefs[t])
                    self.density[row, f] = forecast.density(self.grid[f])

    def of_feature(self, f: int) -> Self:
        """Give the part that a filter for one feature alone fills."""
        one = slice(f, f + 1)
        return replace(
            self,
            entropy=None if self.entropy is None else self.entropy[:, one],
            density=None if self.density is None else self.density[:, one],
            grid=None if self.grid is None else self.grid[one],
        )
