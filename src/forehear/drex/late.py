"""Late integration: a filter for each feature, behind the interface of one."""

from collections.abc import Sequence

import numpy as np

from forehear.core.arrays import Floats

from .filtering import Filter, Outputs
from .forecast import Forecast
from .integration import Operator


class LateFilter:
    """A filter for each feature. Their signals of change are combined, and beliefs averaged."""

    def __init__(self, filters: Sequence[Filter], operator: Operator) -> None:
        self._filters, self._operator = filters, operator
        self.families = {name: family for part in filters for name, family in part.families.items()}

    def hear(self, x: Floats, hazard: Floats) -> Outputs:
        columns = np.hsplit(x, len(self._filters))
        for part, values in zip(self._filters, columns, strict=True):
            part.encode(values)  # so that a refusal comes before any filter has moved
        heard = [
            part.hear(values, hazard) for part, values in zip(self._filters, columns, strict=True)
        ]
        surprisal, missing = np.hstack([each.surprisal for each in heard]), np.isnan(x)

        def among_present(name: str) -> Floats:
            values = [np.where(missing[:, f], np.nan, each[name]) for f, each in enumerate(heard)]
            return np.nan_to_num(self._operator(values))

        return Outputs(
            surprisal=surprisal,
            predicted=np.hstack([each.predicted for each in heard]),
            joint_surprisal=np.where(missing.all(axis=1), np.nan, np.nansum(surprisal, axis=1)),
            change_probability=self._operator([each.change_probability for each in heard]),
            belief_change=among_present("belief_change"),
            belief_change_kl=among_present("belief_change_kl"),
            expected_context=np.mean([each.expected_context for each in heard], axis=0),
        )

    def beliefs(self) -> Floats:
        each = [part.beliefs() for part in self._filters]
        longest = max(map(len, each))
        return np.asarray(np.mean([np.pad(b, (0, longest - len(b))) for b in each], axis=0))

    def forecast(self, f: int) -> Forecast:
        return self._filters[f].forecast(0)

    def draw(self, rng: np.random.Generator, within_sds: float) -> list[float]:
        return [part.draw(rng, within_sds)[0] for part in self._filters]
