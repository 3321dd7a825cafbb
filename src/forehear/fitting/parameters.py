"""A parameter's range, its prior, and the cells of the grid over it."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from forehear.core.arrays import Floats, Ints
from forehear.core.columns import names_in
from forehear.core.errors import InputError, check_choice, check_integer, check_number
from forehear.core.settings import About, Free, Settings

LEVEL = 0.95
_MOST_CELLS = 10_000
_EDGE = 1e-4  # of the range, so that its ends have finite probits
_TAKEN = ("listener", "model", "at_bound", "log_likelihood", "log_evidence", "beats_baseline")
SCALES: dict[str, tuple[Any, Any]] = {
    "linear": (np.asarray, np.asarray),
    "sqrt": (np.sqrt, np.square),
    "log": (np.log, np.exp),
    "logit": (logit, expit),
}


@dataclass(frozen=True)
class Parameter:
    """From ``low`` to ``high`` in ``cells`` that are even on the ``scale``; fixed if they meet.

    The prior is uniform, or on the log scale, log-uniform. ``typical`` is the range of simulated
    listeners, and ``limits`` is what the model allows. Values stand in the middle of their cells,
    unless they are ``whole`` numbers or ``on_ends``: then the first and last are the ends of the
    range. Where each feature has its own parameter, ``group`` is a name for them all. Each value
    of the columns ``by`` has its own value of the parameter. With 0 cells, its model chooses them.
    Cells are narrower where any rising ``landmarks`` are close together. If it is ``often_zero``,
    as a rate of lapses is, an estimate near 0 is not flagged as being at a bound.

    For the Laplace approximation, ``normal`` may state the prior's mean and SD on the scale. With a
    ``spread``, listeners' values are pooled, and that is the first guess at their SD on the scale.
    """

    name: str
    low: float
    high: float
    cells: int = 0
    scale: str = "linear"
    whole: bool = False
    typical: tuple[float, float] | None = None
    limits: tuple[float, float] = (-math.inf, math.inf)
    on_ends: bool = False
    group: str | None = None
    by: tuple[str, ...] = ("listener",)
    unit: str = ""
    normal: tuple[float, float] | None = None
    spread: float = 0.0
    landmarks: tuple[float, ...] = ()
    often_zero: bool = False
    _kept: tuple[float, ...] = field(default=(), repr=False)  # a `part`'s values, if it is whole

    @classmethod
    def of(cls, name: str, free: object, about: About | None = None) -> Self:
        """Make a parameter from its declaration."""
        if not isinstance(free, Free):
            raise InputError(f"{name} must be given as Free(low, high); got {free!r}")
        if name in _TAKEN:
            raise InputError(f"the tables of a fit have a column {name}; rename the parameter")
        about = about or About()
        parameter = cls(
            name,
            free.low,
            free.high,
            cells=0 if free.cells is None else check_integer("cells", free.cells, 2, _MOST_CELLS),
            scale=check_choice(f"the scale of {name}", free.scale, SCALES),
            whole=free.whole,
            limits=(about.low, about.high),
            by=tuple(names_in(free.by or ())),
            unit=about.unit,
        )
        parameter.checked((free.low, free.high))
        return replace(parameter, typical=free.typical and parameter.checked(free.typical))

    @property
    def is_pooled(self) -> bool:
        """Whether listeners may share a value, so that they must be fitted together."""
        return ("listener" not in self.by or self.spread > 0) and not self.is_fixed

    @property
    def middle(self) -> float:
        """A middling value, for trying a model out."""
        ends = self.typical or (self.low, self.high)
        return self.plain(self.unevenly(self.evenly(ends).mean()))

    def plain(self, value: Any) -> float:
        """Give a value as a Python number, which is an int if the parameter is whole."""
        return round(float(value)) if self.whole and math.isfinite(value) else float(value)

    @property
    def is_fixed(self) -> bool:
        return self.low == self.high

    @property
    def is_exhaustive(self) -> bool:
        """Whether every value that it can take has a cell."""
        return self.is_fixed or (self.whole and len(self.values) > self.high - self.low)

    @property
    def width(self) -> float:
        """The length of its range, on the scale where the prior is even; 1 if it is fixed."""
        return 1.0 if self.is_fixed else float(np.ptp(self._even_ends))

    @property
    def _even_ends(self) -> Floats:
        return self.evenly([self.low - self.whole / 2, self.high + self.whole / 2])

    def place_of(self, values: Floats) -> Floats:
        """Give the prior probability of lying below each value."""
        return np.asarray((self.evenly(values) - self._even_ends[0]) / self.width)

    def at_place(self, places: Floats) -> Floats:
        """Undo `place_of`."""
        return self.unevenly(self._even_ends[0] + self.width * places).clip(self.low, self.high)

    def within_cells(self, cells: Ints, rng: np.random.Generator) -> Floats:
        """Draw a value from the prior within each of these cells."""
        edges = self.evenly(self._edges)
        return self.unevenly(edges[cells] + np.diff(edges)[cells] * rng.random(len(cells)))

    def summary_of(self, draws: Floats) -> tuple[float, float, float]:
        """Give the mean of some draws and their shortest 95% interval, where the prior is even."""
        even, inside = np.sort(self.evenly(draws)), int(LEVEL * len(draws))
        first = np.argmin(even[inside:] - even[:-inside])
        mean, low, high = self.unevenly([even.mean(), even[first], even[first + inside]]).tolist()
        return mean, low, high

    @property
    def names(self) -> tuple[str, ...]:
        """The names that select it: its group's, if it has a group, and then its own."""
        return (self.group, self.name) if self.group else (self.name,)

    def is_called(self, name: str) -> bool:
        return name in self.names

    @cached_property
    def values(self) -> Floats:
        """The value that stands for each cell."""
        if self.is_fixed:
            return np.array([self.low], dtype=np.float64)
        if self._kept:
            return np.array(self._kept)
        if self.on_ends:
            return self._spaced(self.cells)
        if not self.whole:
            return self._spaced(2 * self.cells + 1)[1::2]
        if self.high - self.low < self.cells:
            return np.arange(self.low, self.high + 1, dtype=np.float64)
        return np.unique(self._spaced(self.cells).round())

    @cached_property
    def prior(self) -> Floats:
        """The prior probability of each cell."""
        widths = np.ones(1) if self.is_fixed else np.diff(self.evenly(self._edges))
        return np.asarray(widths / widths.sum())

    def summary(self, posterior: Floats) -> tuple[float, float, float]:
        """Give the mean, and the shortest 95% interval, where the prior is even.

        Within a cell, the posterior is taken to follow the prior.
        """
        if self.is_fixed:
            return self.low, self.low, self.low
        below = np.append(0, np.cumsum(posterior + 1e-15))
        tails = np.linspace(0, 1 - LEVEL, 101)
        lows, highs = (
            np.interp(q, below, self.evenly(self._edges)) for q in (tails, tails + LEVEL)
        )
        shortest = np.argmin((highs - lows).round(12) + 1e-9 * np.abs(tails - tails.mean()))
        even = [posterior @ self.evenly(self.values), lows[shortest], highs[shortest]]
        mean, low, high = np.clip(self.unevenly(even), self.low, self.high).tolist()
        return mean, low, high

    def sd(self, posterior: Floats) -> float:
        """Give the SD where the prior is even, with the spread within each cell."""
        values, widths = self.evenly(self.values), np.diff(self.evenly(self._edges))
        within = 0 if self.is_exhaustive else widths**2 / 12
        return float(np.sqrt(posterior @ ((values - posterior @ values) ** 2 + within)))

    def widened(self, mean: float, values: Any, variance_factor: float) -> Floats:
        """Stretch the ends of an interval about the mean, and within the range."""
        if variance_factor == 1 or self.is_fixed:
            return np.asarray(values, dtype=np.float64)
        centre = self.evenly(mean)
        stretched = centre + np.sqrt(variance_factor) * (self.evenly(values) - centre)
        return self.unevenly(stretched).clip(self.low, self.high)

    def probit_of(self, values: Any) -> Floats:
        """Give values on the scale where their prior on a grid is a standard normal."""
        return np.asarray(ndtri(self.place_of(values).clip(_EDGE, 1 - _EDGE)))

    def at_probit(self, probits: Any) -> Floats:
        return self.at_place(ndtr(probits))

    def tempered(self, draws: Floats, variance_factor: float) -> Floats:
        """Move posterior draws to where a likelihood of so much more variance would put them."""
        if variance_factor == 1 or self.is_fixed:
            return draws
        mean, variance = (probits := self.probit_of(draws)).mean(), min(probits.var(), 1)
        growth = variance_factor / (1 + variance * (variance_factor - 1))
        return self.at_probit(mean * growth / variance_factor + np.sqrt(growth) * (probits - mean))

    def is_at_bound(self, cell: int) -> bool:
        return not self.is_fixed and (
            cell == len(self.values) - 1 or (cell == 0 and not (self.often_zero and self.low == 0))
        )

    def is_pressed(self, posterior: Floats) -> bool:
        """Say whether the likeliest cell is at an end of the range, and the model allows more."""
        cell = int(np.argmax((posterior / self.prior).round(9)))
        is_flat = np.allclose(posterior, self.prior)
        is_limit = self.low == self.limits[0] if cell == 0 else self.high == self.limits[1]
        return self.is_at_bound(cell) and not (is_flat or is_limit)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw simulated listeners' values from the prior over the typical range."""
        low, high = self.typical or (self.low, self.high)
        return self.typical_at(np.zeros(count) if low == high else rng.random(count))

    def typical_at(self, quantiles: Floats) -> Floats:
        """Give those quantiles of the prior over the typical range."""
        low, high = self.typical or (self.low, self.high)
        if low == high:
            return np.full(len(quantiles), low, dtype=np.float64)
        values = self.unevenly(np.interp(quantiles, [0, 1], self.evenly([low, high])))
        return values.round() if self.whole else values

    def checked(self, span: float | Sequence[float]) -> tuple[float, float]:
        """Check a value, or the two ends of a range, and give it as a range."""
        ends = np.ravel(np.array(span, dtype=object)).tolist()
        if ends == [math.inf] and self.whole and self.limits[1] == math.inf:
            return math.inf, math.inf
        check = check_integer if self.whole else check_number
        low, high = (float(check(self.name, end, *self.limits)) for end in (ends[0], ends[-1]))
        if len(ends) > 2 or low > high:
            raise InputError(f"a range of {self.name} is a low end and a high end; got {span}")
        with np.errstate(divide="ignore", invalid="ignore"):
            if low < high and not np.isfinite(SCALES[self.scale][0]([low, high])).all():
                raise InputError(
                    f"{self.name} has a {self.scale} scale, so its range cannot reach its limits"
                )
        return low, high

    def within(self, span: float | Sequence[float]) -> Self:
        """Give the parameter another range, to which simulated listeners keep."""
        low, high = self.checked(span)
        inside = self.typical and low <= self.typical[0] and self.typical[1] <= high
        return replace(self, low=low, high=high, typical=self.typical if inside else None)

    def part(self, first: int, last: int, split: int) -> Self:
        """Keep the cells from ``first`` to ``last``, and divide each into ``split`` cells."""
        if self.whole or self.on_ends:
            low, high, cells = self.values[first], self.values[last], (last - first) * split + 1
        else:
            low, high, cells = self._edges[first], self._edges[last + 1], (last - first + 1) * split
        # Spacing whole numbers anew would round them differently, and waste what is known of them.
        kept = tuple(self.values[first : last + 1]) if self.whole and split == 1 else ()
        low, high = max(low, self.low), min(high, self.high)
        return replace(self, low=low, high=high, cells=cells, _kept=kept)

    @cached_property
    def _edges(self) -> Floats:
        if not (self.whole or self.on_ends):
            return self._spaced(self.cells + 1)
        margin, middles = 0.5 * self.whole, (self.values[1:] + self.values[:-1]) / 2
        return np.concatenate([[self.low - margin], middles, [self.high + margin]])

    def _spaced(self, count: int) -> Floats:
        forward, back = SCALES[self.scale]
        inside = [x for x in self.landmarks if self.low < x < self.high]
        marks = forward([self.low, *inside, self.high])
        if not inside:
            return np.asarray(back(np.linspace(marks[0], marks[1], count)))
        # Two thirds of the cells are shared equally among the gaps, and the rest by their widths.
        places = 2 * np.linspace(0, 1, len(marks)) + (marks - marks[0]) / np.ptp(marks)
        return np.asarray(back(np.interp(np.linspace(0, 3, count), places, marks)))

    def evenly(self, values: Any) -> Floats:
        """Put values on the scale where the prior is even."""
        return np.asarray(np.log(values) if self.scale == "log" else values, dtype=np.float64)

    def unevenly(self, values: Any) -> Floats:
        """Undo `evenly`."""
        return np.asarray(np.exp(values) if self.scale == "log" else values, dtype=np.float64)


def parameters_of(settings: Settings, fixed: Collection[str] = ()) -> tuple[Parameter, ...]:
    """List the settings that are declared `Free`. Optional and ``fixed`` ones keep their values."""
    values, parameters = settings.to_dict(), []
    for name, setting in settings.declared().items():
        if free := setting.free:
            parameter = Parameter.of(name, free, setting.about)
            parameter = replace(parameter, whole=free.whole or float not in setting.types)
            is_fixed = free.optional or name in fixed
            parameters.append(parameter.within(values[name]) if is_fixed else parameter)
    return tuple(parameters)


@dataclass(frozen=True)
class Adjustments:
    """A user's changes to parameters, by name; "noise" names each feature's noise too."""

    fix: Mapping[str, float] = field(default_factory=dict)
    ranges: Mapping[str, Sequence[float]] = field(default_factory=dict)
    grid: Mapping[str, int] = field(default_factory=dict)
    truth: Mapping[str, float | Sequence[float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in self.fix.items():
            if np.size(value) != 1:
                raise InputError(f"{name} is fixed at one value; for a range, use --range")

    def __call__(self, parameter: Parameter) -> Parameter:
        """Change a parameter. What is given under its own name overrides its group's."""
        names = parameter.names
        spans: dict[str, Any] = {**self.ranges, **self.fix}
        for name in filter(spans.__contains__, names):
            parameter = parameter.within(spans[name])
        for name in filter(self.grid.__contains__, names):
            cells = check_integer(f"the grid of {name}", self.grid[name], 2, _MOST_CELLS)
            parameter = replace(parameter, cells=cells)
        for name in filter(self.truth.__contains__, names):
            parameter = replace(parameter, typical=parameter.checked(self.truth[name]))
        return parameter

    def check_names(self, parameters: Iterable[Parameter]) -> None:
        known = {name: None for p in parameters for name in p.names}
        for name in [*self.fix, *self.ranges, *self.grid, *self.truth]:
            check_choice("a parameter", name, known)
