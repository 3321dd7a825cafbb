"""The table of each outcome's probability, for every stimulus, in some cells of a model's grid."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehear.core.arrays import Floats, Ints

from ..parameters import Parameter

# Surprisals are whole numbers of this unit. They take little room, and their sums are exact.
UNIT_NATS = 1 / 4096


@dataclass(frozen=True)
class CellTable:
    """One model's predictions. Nothing in it is written to, so threads may share it.

    ``cells`` are indices into the flattened grid of the ``parameters``, and ``prior`` is the weight
    of each. ``surprisal`` (stimulus, outcome, cell) is -log p(outcome), in units of `UNIT_NATS`.
    """

    model: str
    parameters: tuple[Parameter, ...]
    cells: Ints
    prior: Floats
    surprisal: NDArray[np.uint16]
    # The same as (cell, stimulus, outcome), since a choice reads all of a few cells.
    by_cell: NDArray[np.uint16] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        vars(self)["by_cell"] = np.ascontiguousarray(self.surprisal.transpose(2, 0, 1))
        for array in (self.cells, self.prior, self.surprisal, self.by_cell):
            array.flags.writeable = False

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the whole grid."""
        return tuple(len(parameter.values) for parameter in self.parameters)

    def log_likelihood(self, counts: dict[tuple[int, int], int]) -> Floats:
        """Score each cell, in nats, from how often each stimulus had each outcome."""
        total = np.zeros(len(self.cells), np.uint32)
        for place, count in counts.items():
            total += (
                self.surprisal[place] * np.uint32(count) if count > 1 else self.surprisal[place]
            )
        return np.asarray(total * -UNIT_NATS)

    def marginals(self, weights: Floats) -> list[Any]:
        """Sum the cells' weights over each value of each parameter."""
        places = np.unravel_index(self.cells, self.shape or 1)
        return [np.bincount(x, weights, n) for x, n in zip(places, self.shape, strict=False)]
