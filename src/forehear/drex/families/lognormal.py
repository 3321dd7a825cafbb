"""The Gaussian family applied to ln x. Its prior and noise are on that scale too."""

from collections.abc import Sequence

import numpy as np

from forehear.core.arrays import Flags, Floats

from ._base import Prior, refuse_values
from .gaussian import Gaussian


class LogNormal(Gaussian):
    is_logarithmic = True

    @classmethod
    def check_values(cls, x: Floats) -> None:
        refuse_values(x, x <= 0, "the lognormal family needs values above 0")

    @classmethod
    def estimate_prior(cls, sequences: Sequence[Floats], *, order: int, lagged: bool) -> Prior:
        return super().estimate_prior([np.log(x) for x in sequences], order=order, lagged=lagged)

    def in_range(self, x: Floats) -> Flags:
        return np.isfinite(x) & (x > 0)


FAMILY = LogNormal
