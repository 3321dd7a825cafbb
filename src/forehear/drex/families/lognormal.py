"""The Gaussian family applied to ln x. Its prior and noise are on that scale too."""

from collections.abc import Sequence

import numpy as np

from forehear.core.arrays import Flags, Floats

from ._base import Prior, refuse_values
from .gaussian import Gaussian

_LARGEST_LOG = 700.0  # heavy tails reach past the range of a double


class LogNormal(Gaussian):
    @classmethod
    def check_values(cls, x: Floats) -> None:
        refuse_values(x, x <= 0, "the lognormal family needs values above 0")

    @classmethod
    def estimate_prior(cls, sequences: Sequence[Floats], *, order: int, lagged: bool) -> Prior:
        return super().estimate_prior([np.log(x) for x in sequences], order=order, lagged=lagged)

    def in_range(self, x: Floats) -> Flags:
        return np.isfinite(x) & (x > 0)

    def encode(self, x: Floats) -> Floats:
        return super().encode(np.log(x))

    def decode(self, z: Floats) -> Floats:
        return np.exp(np.clip(super().decode(z), -_LARGEST_LOG, _LARGEST_LOG))

    def log2_unit(self, x: Floats) -> Floats:
        return np.log2(x) + super().log2_unit(x)


FAMILY = LogNormal
