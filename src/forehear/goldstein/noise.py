"""How precisely a partial's frequency is coded."""

from dataclasses import dataclass

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import check_number

_LARGEST = 0.2  # beyond this, a percept could fall below 0 Hz


@dataclass(frozen=True)
class CodingNoise:
    """sigma(f) / f = floor * exp(curvature * log2(f / best_hz)^2), up to 20%.

    The paper gives only the shape, a U; this formula and its defaults are ours.
    """

    floor: float = 0.01
    best_hz: float = 2000.0
    curvature: float = 0.25

    def __post_init__(self) -> None:
        check_number("floor", self.floor, 1e-9, _LARGEST)
        check_number("best_hz", self.best_hz, 20, 20_000)
        check_number("curvature", self.curvature, 0, 5)

    def __call__(self, hz: Floats) -> Floats:
        """The SD, as a share of the frequency."""
        rise = self.curvature * np.log2(hz / self.best_hz) ** 2
        return np.asarray(self.floor * np.exp(np.minimum(rise, np.log(_LARGEST / self.floor))))
