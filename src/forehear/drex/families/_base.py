"""What the filter asks of a family, and the checks that families share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError, listing
from forehear.core.simd import WIDTH, allocate

from . import _coding

Prior: TypeAlias = dict[str, Any]

# In SDs of the prior. Kernels square such distances and multiply the squares.
_FARTHEST = 1e30
MOST_COUNT = 1e12

# The parameters of a component of a hypothesis's prediction. A Poisson one has only the first.
LOCATION, SHARE, SPREAD, DOF = range(4)
_NO_COMPONENTS = np.empty((0, 0, 0, WIDTH))


class Tables(NamedTuple):
    """The arrays in which a family works through a block of steps.

    ``tiles`` holds the statistics, as (slot // WIDTH, statistic, slot % WIDTH), and ``work`` is
    scratch space. ``log_density`` and ``location`` are (step, slot). ``components`` is (step,
    component, parameter, slot), or is empty if no one wants the whole of each prediction.
    """

    tiles: Floats
    work: Floats
    log_density: Floats
    location: Floats
    components: Floats


class Prediction(Protocol):
    """The distribution of the next encoded value, over all hypotheses together."""

    def density(self, z: Floats, negligible: float) -> Floats:
        """Evaluate the density at ascending ``z``, leaving out tails of ``negligible`` mass."""

    def location(self) -> float: ...

    def sample(self, rng: np.random.Generator) -> float: ...


class Family(ABC):
    """One feature's distribution: what a hypothesis predicts, and how it learns.

    A hypothesis is a column of statistics, which starts as `prior_stats`.

    Kernels see *encoded* values: the distance of x, or of ln x, from `centre` in units of `sd`. So
    the arithmetic is the same whatever the input's offset and unit.
    """

    default_order: ClassVar[int]
    max_order: ClassVar[int]
    is_logarithmic: ClassVar[bool] = False
    is_whole: ClassVar[bool] = False
    encoded_limits: ClassVar[tuple[float, float]] = (-_FARTHEST, _FARTHEST)

    order: int
    prior: Prior
    prior_stats: Floats
    component_shape: tuple[int, int]  # of a prediction: its components, and their parameters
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
    def hear(self, series: Floats, plan: Ints, tables: Tables) -> None:
        """Predict and learn through a block of steps, one for each row of ``plan``.

        ``series`` is ``order - 1`` lags and then the block, encoded. Step ``t`` fills row ``t`` of
        ``log_density`` (in bits; 0 for a missing value), of ``location`` and of any ``components``,
        for the slots in use. It then resets the slot that ``plan`` gives to its new hypothesis.
        """

    @abstractmethod
    def predict(self, components: Floats, beliefs: Floats, lags: Floats) -> Prediction:
        """Mix one step's ``components`` by the ``beliefs``, which have an entry per slot."""

    @abstractmethod
    def entropies(self, components: Floats, beliefs: Floats) -> Floats:
        """Give the entropy of the encoded value in bits, at each of several steps."""

    def tables(self, log_density: Floats, location: Floats, *, predicts: bool = False) -> Tables:
        """Add the other tables to these two. Even spare slots get valid statistics."""
        (steps, slots), rows = log_density.shape, len(self.prior_stats)
        tiles = allocate(slots // WIDTH, rows, WIDTH)
        tiles[:] = self.prior_stats[:, None]
        components = allocate(steps, *self.component_shape, slots) if predicts else _NO_COMPONENTS
        work = allocate(rows + 2 * len(tiles), WIDTH)
        return Tables(tiles, work, log_density, location, components)

    @cached_property
    def coding(self) -> Floats:
        """The numbers by which values are encoded, in the order that `_coding` names them."""
        scale = self.centre, self.sd, math.log2(self.sd), self.is_logarithmic
        return np.array([*scale, *self.encoded_limits, self.is_whole], dtype=np.float64)

    @classmethod  # noqa: B027
    def check_values(cls, x: Floats) -> None:
        """Refuse values outside the family's range."""

    def in_range(self, x: Floats) -> Flags:
        """Mark the values at which the density may be positive."""
        return np.isfinite(x)

    def encode(self, x: Floats) -> Floats:
        with np.errstate(over="ignore"):
            z: Floats = _coding.encode(x, self.coding)
        rule = f"values must lie within {_FARTHEST:g} SDs of the prior's mean"
        refuse_values(x, np.abs(z) > _FARTHEST, rule)
        return z

    def decode(self, z: Floats) -> Floats:
        return np.asarray(_coding.decode(z, self.coding))

    def encoded_range(self, sds: float) -> tuple[float, float]:
        """Give the range of encoded values within so many SDs of the prior's mean."""
        return -sds, sds

    def log2_unit(self, x: Floats) -> Floats:
        """Give log2 dx/dz, which is added to the surprisal of an encoded value."""
        return np.asarray(_coding.log2_unit(x, self.coding))

    def in_its_unit(self, entropy: Floats, location: Floats) -> Floats:
        """Convert an encoded value's entropy, given the prediction's decoded location."""
        # log2_unit is linear in the encoded value, so its mean is its value at the location.
        return entropy + self.log2_unit(location)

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
        if field.ndim != ndim or not all(map(math.isfinite, field.flat)):
            shape = ("a number", "a list of numbers", "a matrix of numbers")[ndim]
            raise InputError(f"the prior's {name} must be {shape}; got {prior[name]!r}")
        fields.append(field)
    return fields


def by_slot(tiles: Floats) -> Floats:
    """Rearrange the tiles of statistics as (statistic, slot)."""
    return tiles.transpose(1, 0, 2).reshape(tiles.shape[1], -1)
