"""What the filter asks of a family, and the checks that families share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Protocol, TypeAlias

import numpy as np

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError, listing

Prior: TypeAlias = dict[str, Any]

# In SDs of the prior. Kernels square such distances and multiply the squares.
_FARTHEST = 1e30
MOST_COUNT = 1e12


class Prediction(Protocol):
    """The distribution of the next encoded value, over all hypotheses together."""

    def density(self, z: Floats, negligible: float) -> Floats:
        """Evaluate the density at ascending ``z``, leaving out tails of ``negligible`` mass."""

    def location(self) -> float: ...

    def entropy(self) -> float: ...

    def sample(self, rng: np.random.Generator) -> float: ...


class Family(ABC):
    """One feature's distribution: what a hypothesis predicts, and how it learns.

    A hypothesis is a column of statistics, which starts as `prior_stats`. The filter stores
    the columns as ``tiles``, of shape (slot // WIDTH, statistic, slot % WIDTH).

    Kernels see *encoded* values: by default, the distance from `centre` in units of `sd`. So the
    arithmetic is the same whatever the input's offset and unit.
    """

    default_order: ClassVar[int]
    max_order: ClassVar[int]

    order: int
    prior: Prior
    prior_stats: Floats
    centre: float = 0.0
    sd: float = 1.0

    @abstractmethod
    def __init__(self, prior: object, *, order: int, noise: float, **settings: Any) -> None:
        """Check the prior, and set the attributes above."""

    @classmethod
    @abstractmethod
    def estimate_prior(cls, sequences: Sequence[Floats], *, order: int, lagged: bool) -> Prior:
        """Estimate a prior from sequences that pass `check_values`, none of them empty."""

    @abstractmethod
    def hear(
        self, series: Floats, plan: Ints, tiles: Floats, log_density: Floats, location: Floats
    ) -> None:
        """Predict and learn through a block of steps, one for each row of ``plan``.

        ``series`` is ``order - 1`` lags and then the block, encoded. Step ``t`` fills row ``t`` of
        ``log_density`` (in bits; 0 for a missing value) and of ``location``, for the slots in use,
        then resets the slot that ``plan`` gives to its new hypothesis.
        """

    @abstractmethod
    def predict(self, tiles: Floats, lags: Floats, beliefs: Floats) -> Prediction:
        """Mix the hypotheses' predictions by ``beliefs``, which has an entry per slot."""

    @classmethod  # noqa: B027
    def check_values(cls, x: Floats) -> None:
        """Refuse values outside the family's range."""

    def in_range(self, x: Floats) -> Flags:
        """Mark the values at which the density may be positive."""
        return np.isfinite(x)

    def encode(self, x: Floats) -> Floats:
        refuse_values(
            x,
            np.abs(x - self.centre) > _FARTHEST * self.sd,
            f"values must lie within {_FARTHEST:g} SDs of the prior's mean",
        )
        return (x - self.centre) / self.sd

    def decode(self, z: Floats) -> Floats:
        return self.centre + self.sd * z

    def encoded_range(self, sds: float) -> tuple[float, float]:
        """Give the range of encoded values within so many SDs of the prior's mean."""
        return -sds, sds

    def log2_unit(self, x: Floats) -> Floats | float:
        """Give log2 dx/dz, which is added to the surprisal of an encoded value."""
        return float(np.log2(self.sd))

    def grid(self, x: Floats, points: int) -> Floats:
        """Choose at most ``points`` ascending values at which to show the density of ``x``."""
        z = np.append(self.encode(x[~np.isnan(x)]), [-1, 1])
        margin = 0.15 * np.ptp(z)
        return self.decode(np.linspace(z.min() - margin, z.max() + margin, points))

    def _encoded_variance(self, noise: float) -> float:
        if noise > _FARTHEST * self.sd:
            raise InputError(f"noise must be within {_FARTHEST:g} SDs of the prior; got {noise:g}")
        return (noise / self.sd) ** 2


def refuse_values(x: Floats, wrong: Flags, rule: str) -> None:
    if wrong.any():
        step = int(wrong.argmax())
        raise InputError(f"{rule}, but value number {step + 1} is {x[step]:g}")


def prior_fields(prior: object, **dimensions: int) -> list[Floats]:
    """Read the named fields of a prior, as finite arrays with these numbers of dimensions."""
    if not isinstance(prior, Mapping) or set(prior) != set(dimensions):
        given = listing(prior) if isinstance(prior, Mapping) else repr(prior)
        raise InputError(f"this family's prior has the fields {listing(dimensions)}; got {given}")
    fields = []
    for name, ndim in dimensions.items():
        try:
            field = np.array(prior[name], dtype=np.float64)
        except (TypeError, ValueError):
            field = np.array(np.nan)
        if field.ndim != ndim or not np.isfinite(field).all():
            shape = ("a number", "a list of numbers", "a matrix of numbers")[ndim]
            raise InputError(f"the prior's {name} must be {shape}; got {prior[name]!r}")
        fields.append(field)
    return fields


def by_slot(tiles: Floats) -> Floats:
    """Rearrange the tiles of statistics as (statistic, slot)."""
    return tiles.transpose(1, 0, 2).reshape(tiles.shape[1], -1)
