"""Ways of combining features, other than by their product (Skerritt-Davis 2020, section 4.2.5).

*Early* integration applies an operator to the features' densities, under one set of beliefs.
*Late* integration gives each feature separate beliefs, and applies it to their signals of change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from forehear.core.arrays import Floats


@dataclass(frozen=True)
class Operator:
    """A rule that combines features. For "wavg", ``weight`` is that of the first of two."""

    name: str
    weight: float = 0.5

    def __call__(self, values: Sequence[Floats]) -> Floats:
        """Combine an array from each feature. Where one is NaN, it is left out."""
        if self.name in ("min", "max"):
            return reduce(np.fmin if self.name == "min" else np.fmax, values)
        if self.name == "avg" and len(values) != 2:
            counts = sum(~np.isnan(x) for x in values)
            return np.asarray(np.nansum(values, axis=0) / np.where(counts, counts, np.nan))
        a, b = values
        combined = a * b if self.name == "product" else self.weight * a + (1 - self.weight) * b
        gaps = np.isnan(combined)
        return np.where(gaps, np.fmax(a, b), combined) if gaps.any() else combined

    def in_logs(self, logs: Sequence[Floats]) -> Floats:
        """Combine values that are given as base-2 logarithms, without underflow."""
        if self.name in ("min", "max"):
            return self(logs)
        top = Operator("max")(logs)
        return np.asarray(top + np.log2(self([np.exp2(np.maximum(x - top, -1000)) for x in logs])))
