"""The terms of an additive model.

For fitting, a term is a Gaussian process on a few *knots*, and each row of data reads it from a few
of those with some weights: its *taps*. So a pass over the data costs the same whatever the kernel,
and learning the kernel does not touch the data at all.
"""

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, reduce
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from forehear.core.arrays import Floats, Ints
from forehear.core.columns import column, numbers
from forehear.core.errors import InputError, check_integer

from . import kernels

_KNOTS_PER_GAP = {1: 6, 2: 3}  # between inducing points, by the number of inputs
_USUAL_INDUCING = {1: 20, 2: 9}
_BROAD = 100.0  # a variance, in those of the signal, that says nothing
_TREND_SPANS = 1.5
_MOST_KNOTS = 4000


@dataclass(frozen=True)
class Basis:
    """A term laid over some data. ``places`` and ``weights`` are (row, tap).

    ``inducing`` indexes the ``knots``.
    """

    kernel: Any
    knots: Floats
    inducing: Ints
    places: Ints
    weights: Floats
    groups: "pd.Index[Any] | None" = None

    def __post_init__(self) -> None:
        _check_knots(len(self.knots))

    def tune(self, theta: Floats) -> None:
        """Set the kernel's ``theta``. Its setter would take longer to find them than a fit does."""
        values = iter(np.exp(theta))
        for owner, name, size in self._hyperparameters:
            setattr(owner, name, np.fromiter(values, float, size) if size > 1 else next(values))

    @cached_property
    def _hyperparameters(self) -> list[tuple[Any, str, int]]:
        free = [
            (h.name.split("__"), h.n_elements) for h in self.kernel.hyperparameters if not h.fixed
        ]
        return [(reduce(getattr, path[:-1], self.kernel), path[-1], size) for path, size in free]


@dataclass(frozen=True)
class Smooth:
    """A term that is a smooth function of one or two columns, with a Gaussian-process prior.

    Parameters
    ----------
    inputs
        The name of a column, or a list of two. Where an input is missing, the term is 0.
    kernel
        A kernel of `forehear.gp.kernels`. The default is exponentiated quadratic, plus a gentle
        trend if there is one input.
    inducing
        The number of inducing points along each input (20 for one input and 9 for two), or "data"
        for one at every distinct value, which is exact.
    times
        A column by which the function is multiplied, so that it is a varying slope.

    References
    ----------
    Adam (2018), sections 2.3.2 and 2.4.2.

    Examples
    --------
    >>> Smooth(["d1", "d2"]).name, Smooth("trial", times="delta").name
    ('d1,d2', 'trial*delta')
    """

    inputs: Hashable | Sequence[Hashable]
    kernel: Any = None
    _: KW_ONLY
    inducing: int | str | None = None
    times: Hashable | None = None

    @property
    def columns(self) -> list[Hashable]:
        """The names of the input columns, as a list."""
        return list(self.inputs) if isinstance(self.inputs, list | tuple) else [self.inputs]

    @property
    def name(self) -> str:
        """The name by which a fitted model knows this term."""
        return ",".join(map(str, self.columns)) + ("" if self.times is None else f"*{self.times}")

    def read(self, data: pd.DataFrame) -> tuple[Floats, Floats]:
        """Read the term's columns from a table.

        Parameters
        ----------
        data
            The table.

        Returns
        -------
        x : (row, input)
            The inputs, with 0 in place of missing ones.
        factor : (row,)
            What multiplies the function: ``times`` or 1, and 0 where an input is missing.
        """
        x = np.column_stack([numbers(data, name) for name in self.columns])
        present = ~np.isnan(x).any(axis=1)
        return np.nan_to_num(x), np.where(present, _factor(data, self.times), 0.0)

    def basis(self, data: pd.DataFrame, variance: float) -> Basis:
        """Lay the term over some data, as the estimators do before they fit it.

        Parameters
        ----------
        data
            The table.
        variance
            The variance to expect of the signal, which scales the default kernel.

        Returns
        -------
        Basis
            The kernel, its knots, and the weights with which each row reads them.
        """
        x, factor = self.read(data)
        if not factor.any():
            raise InputError(f"the term {self.name} is missing or 0 in every row")
        low, high = x[factor != 0].min(axis=0), x[factor != 0].max(axis=0)
        if self.inducing == "data":
            knots, places = np.unique(x, axis=0, return_inverse=True)
            kernel = self._kernel(variance / np.mean(factor**2), high - low, 0.01)
            every = np.arange(len(knots))
            return Basis(kernel, knots, every, places.reshape(-1, 1), factor[:, None])
        if x.shape[1] not in _KNOTS_PER_GAP:
            raise InputError('a smooth term takes one or two inputs, unless inducing is "data"')
        given = _USUAL_INDUCING[x.shape[1]] if self.inducing is None else self.inducing
        count = check_integer("inducing", given, 2)
        stride, spans = _KNOTS_PER_GAP[x.shape[1]], np.where(high > low, high - low, 1.0)
        shape = ((count - 1) * stride + 1,) * x.shape[1]
        _check_knots(shape[0] ** len(shape))
        steps = np.indices(shape).reshape(len(shape), -1).T
        position = ((x - low) / spans).clip(0, 1) * (shape[0] - 1)
        corner = np.minimum(position.astype(np.int64), shape[0] - 2)
        sides = np.array(list(product((0, 1), repeat=len(shape))))
        nearness = (1 - np.abs((position - corner)[:, None] - sides)).prod(axis=2)
        return Basis(
            kernel=self._kernel(variance / np.mean(factor**2), spans, 1 / (count - 1)),
            knots=low + spans * steps / (shape[0] - 1),
            inducing=np.flatnonzero(~(steps % stride).any(axis=1)),
            places=(corner[:, None] + sides) @ shape[0] ** np.arange(len(shape))[::-1],
            weights=nearness * factor[:, None],
        )

    def _kernel(self, variance: float, spans: Floats, shortest: float) -> Any:
        """Give the kernel, which by default is no wigglier than the inducing points can follow."""
        if self.kernel is not None:
            return clone(self.kernel)
        spans = np.where(spans > 0, spans, 1.0)
        lengths = kernels.ExponentiatedQuadratic(
            np.squeeze(max(0.15, shortest) * spans)[()], np.outer(spans, [shortest, 10]).squeeze()
        )
        learned = kernels.Constant(variance / 4, (1e-6 * variance, 1e4 * variance)) * lengths
        if len(spans) > 1:
            return learned
        # A weak effect's variance is learned as nothing, and so would its band be. A gentle trend
        # that is always allowed keeps the band as wide as a slope's.
        trend = kernels.ExponentiatedQuadratic(_TREND_SPANS * spans.item(), "fixed")
        return learned + kernels.Constant(variance, "fixed") * trend


@dataclass(frozen=True)
class Linear:
    """A term that is one slope on a column, under a broad Gaussian prior.

    Parameters
    ----------
    input
        The column's name. With None, the term is a constant.

    Examples
    --------
    >>> Linear("delta").name, Linear().name
    ('linear delta', 'constant')
    """

    input: Hashable | None = None

    @property
    def name(self) -> str:
        """The name by which a fitted model knows this term."""
        return "constant" if self.input is None else f"linear {self.input}"

    def factor(self, data: pd.DataFrame) -> Floats:
        """Read what the coefficient multiplies.

        Parameters
        ----------
        data
            The table.

        Returns
        -------
        (row,)
            The input column, or ones if there is none.
        """
        return _factor(data, self.input)

    def basis(self, data: pd.DataFrame, variance: float) -> Basis:
        """Lay the term over some data, as the estimators do before they fit it.

        Parameters
        ----------
        data
            The table.
        variance
            The variance to expect of the signal, which scales the prior.

        Returns
        -------
        Basis
            A single knot, which each row reads with its input as the weight.
        """
        factor = self.factor(data)
        kernel = kernels.Noise(_BROAD * variance / (np.mean(factor**2) or 1), "fixed")
        places = np.zeros((len(data), 1), np.int64)
        return Basis(kernel, np.zeros((1, 1)), np.arange(1), places, factor[:, None])


@dataclass(frozen=True)
class Slopes:
    """A term with a slope for each group, Gaussian about 0 with a variance that is learned.

    Add a `Linear` term for the slopes' mean. A group that was not seen in fitting has the prior.

    Parameters
    ----------
    input
        The column that the slopes multiply. With None, they are offsets.
    group
        The column that labels the groups, such as the listeners.

    Examples
    --------
    >>> Slopes("delta", "listener").name
    'delta by listener'
    """

    input: Hashable | None
    group: Hashable

    @property
    def name(self) -> str:
        """The name by which a fitted model knows this term."""
        return f"{'offset' if self.input is None else self.input} by {self.group}"

    def factor(self, data: pd.DataFrame) -> Floats:
        """Read what the coefficients multiply.

        Parameters
        ----------
        data
            The table.

        Returns
        -------
        (row,)
            The input column, or ones if there is none.
        """
        return _factor(data, self.input)

    def basis(self, data: pd.DataFrame, variance: float) -> Basis:
        """Lay the term over some data, as the estimators do before they fit it.

        Parameters
        ----------
        data
            The table.
        variance
            The variance to expect of the signal, from which the slopes' variance starts.

        Returns
        -------
        Basis
            A knot for each group, which its rows read with their input as the weight.
        """
        factor = self.factor(data)
        codes, groups = pd.factorize(column(data, self.group))
        if (codes < 0).any():
            raise InputError(f"the column {self.group} has a missing value")
        usual, every = variance / (np.mean(factor**2) or 1), np.arange(len(groups))
        kernel = kernels.Noise(usual / 4, (1e-6 * usual, 1e3 * usual))
        knots = every[:, None].astype(np.float64)
        return Basis(kernel, knots, every, codes[:, None], factor[:, None], pd.Index(groups))


def Offsets(group: Hashable) -> Slopes:
    """Make a term with an offset for each group, Gaussian about 0 with a learned variance.

    Parameters
    ----------
    group
        The column that labels the groups, such as the listeners.

    Returns
    -------
    Slopes
        The term, which has no input.

    Examples
    --------
    >>> Offsets("listener").name
    'offset by listener'
    """
    return Slopes(None, group)


Term = Smooth | Linear | Slopes


def _factor(data: pd.DataFrame, name: Hashable | None) -> Floats:
    return np.ones(len(data)) if name is None else numbers(data, name, complete=True)


def _check_knots(count: int) -> None:
    if count > _MOST_KNOTS:
        raise InputError(f"a term may have {_MOST_KNOTS:,} knots or groups; got {count:,}")
