"""The distribution of parameters over the people of each group, and what is known of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats

from .parameters import LEVEL, Parameter

_TAILS = [0.5, (1 - LEVEL) / 2, (1 + LEVEL) / 2]
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(21)


@dataclass(frozen=True, kw_only=True)
class Population:
    """Posterior draws of normal distributions on a latent scale, which ``to_natural`` undoes.

    ``means`` and ``sds`` are (draw, group, parameter). If the groups are conditions that the same
    people took, ``person_sds`` (draw, parameter) is the part that a person has in all of them.
    """

    parameters: Mapping[str, Parameter]
    to_natural: Sequence[Callable[[Floats], Floats]]
    groups: Sequence[str]
    means: Floats
    sds: Floats
    person_sds: Floats

    def moments(self) -> dict[str, tuple[Floats, Floats]]:
        """Give each parameter's mean and SD over people, each (draw, group).

        For a parameter on the log scale, they are the geometric mean and the SD of its logarithm.
        """
        moments = {}
        weights = _WEIGHTS / _WEIGHTS.sum()
        total = np.hypot(self.sds, self.person_sds[:, None])
        for n, (name, p) in enumerate(self.parameters.items()):
            latent = self.means[..., n, None] + total[..., n, None] * _NODES
            values = p.evenly(self.to_natural[n](latent))
            mean = values @ weights
            moments[name] = p.unevenly(mean), np.sqrt((values - mean[..., None]) ** 2 @ weights)
        return moments

    def table(self) -> pd.DataFrame:
        """Tabulate each group's mean and SD of each parameter, with their 95% intervals."""
        rows = [
            (name, g, *np.quantile(mean[:, g], _TAILS), *np.quantile(sd[:, g], _TAILS))
            for name, (mean, sd) in self.moments().items()
            for g in range(len(self.groups))
        ]
        ends = [f"{what}{end}" for what in ("mean", "sd") for end in ("", "_low", "_high")]
        table = pd.DataFrame(rows, columns=["parameter", "group", *ends])
        table["in_logs"] = [self.parameters[name].scale == "log" for name in table.parameter]
        return table

    def comparison(self, references: Mapping[Any, int]) -> pd.DataFrame:
        """Tabulate how far some groups' means lie above their references', by their numbers."""
        rows: list[tuple[Any, ...]] = []
        for name, (mean, _) in self.moments().items():
            for g, reference in references.items():
                middle, low, high = np.quantile(mean[:, g] - mean[:, reference], _TAILS)
                rows.append((name, middle, low, high, not low <= 0 <= high, g, reference))
        names = ["parameter", "difference", "low", "high", "differs", "group", "reference"]
        return pd.DataFrame(rows, columns=names)

    def people(self, count: int, rng: np.random.Generator) -> dict[str, Floats]:
        """Draw new people from the population as it is estimated: each value is (person, group)."""
        means = np.median(self.means, axis=0)
        sds = np.median(self.sds, axis=0)
        person_sds = np.median(self.person_sds, axis=0)
        latent = means + sds * rng.standard_normal((count, *means.shape))
        latent += person_sds * rng.standard_normal((count, 1, len(person_sds)))
        return {name: self.to_natural[n](latent[..., n]) for n, name in enumerate(self.parameters)}
