"""Late integration: a filter for each feature, behind the interface of one."""

from collections.abc import Sequence

import numpy as np

from forehear.core.arrays import Floats

from .filtering import Filter
from .forecast import Forecast
from .integration import Operator
from .recursion import CHANGE, CONTEXT, JENSEN_SHANNON, JOINT_OUTPUTS, KULLBACK_LEIBLER, SURPRISAL


class LateFilter:
    """A filter for each feature. Their signals of change are combined, and beliefs averaged."""

    def __init__(self, filters: Sequence[Filter], operator: Operator) -> None:
        self._filters, self._operator = filters, operator
        self.families = {name: family for part in filters for name, family in part.families.items()}

    def hear(self, x: Floats, hazard: Floats) -> Floats:
        columns = [x[:, f : f + 1].copy() for f in range(len(self._filters))]
        for part, values in zip(self._filters, columns, strict=True):
            part.check(values)  # so that a refusal comes before any filter has moved
        pairs = zip(self._filters, columns, strict=True)
        tables = np.stack([part.hear(values, hazard) for part, values in pairs], axis=1)
        missing, surprisal = np.isnan(x).T, tables[JOINT_OUTPUTS]
        joint = np.empty((JOINT_OUTPUTS, len(x)))
        joint[SURPRISAL] = np.where(missing.all(axis=0), np.nan, np.nansum(surprisal, axis=0))
        joint[CHANGE] = self._operator(list(tables[CHANGE]))
        for row in (JENSEN_SHANNON, KULLBACK_LEIBLER):
            joint[row] = np.nan_to_num(self._operator(list(np.where(missing, np.nan, tables[row]))))
        joint[CONTEXT] = tables[CONTEXT].mean(axis=0)
        return np.vstack([joint, *tables[JOINT_OUTPUTS:]])

    def beliefs(self) -> Floats:
        each = [part.beliefs() for part in self._filters]
        longest = max(map(len, each))
        return np.asarray(np.mean([np.pad(b, (0, longest - len(b))) for b in each], axis=0))

    def forecast(self, f: int) -> Forecast:
        return self._filters[f].forecast(0)

    def draw(self, rng: np.random.Generator, within_sds: float) -> list[float]:
        return [part.draw(rng, within_sds)[0] for part in self._filters]
