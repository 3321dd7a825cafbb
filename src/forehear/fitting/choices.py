"""Responses that are one of several labels, or one of several ordered levels."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, listing
from forehear.core.lapses import with_lapses
from forehear.io.tables.selection import code, codes
from forehear.io.tables.writing import cell_text

from .responses import LEAST_PROBABILITY, Response


class Categorical(Response):
    """One of several answers on each trial, in the column ``response``.

    Parameters
    ----------
    p : (..., trial, answer)
        The probability of each answer, apart from lapses. Any weights will do, as they are scaled
        to sum to 1.
    labels
        How the table spells each answer, in any letter case. By default they are 0, 1, 2 and so on.
    lapse
        The share of trials on which the person picks an answer at random.

    Attributes
    ----------
    p : (..., trial, answer)
        The probabilities, with the lapses.

    Examples
    --------
    >>> choice = Categorical([[6, 3, 1]], ["low", "same", "high"])
    >>> np.exp(choice.log_prob(pd.DataFrame({"response": ["Same"]}))).round(2).tolist()
    [0.3]
    """

    def __init__(
        self, p: ArrayLike, labels: Sequence[Any] | None = None, *, lapse: ArrayLike = 0.0
    ) -> None:
        weights = np.atleast_2d(np.asarray(p, dtype=np.float64))
        count = weights.shape[-1]
        self.labels = list(range(count) if labels is None else labels)
        if len(self.labels) != count:
            raise InputError(f"p has {count} answers on its last axis, not {len(self.labels)}")
        totals = weights.sum(-1, keepdims=True)
        if not (weights.min() >= 0 and 0 < totals.min() < np.inf):
            raise InputError("the probabilities of the answers must be 0 or more, and not all 0")
        self.p = with_lapses(weights / totals, np.asarray(lapse)[..., None], 1 / len(self.labels))

    def log_prob(self, observed: pd.DataFrame) -> Floats:
        given = positions(observed["response"], self.labels)
        return np.log(np.maximum(picked(self.p, given), LEAST_PROBABILITY))

    def sample(self, rng: np.random.Generator) -> pd.DataFrame:
        answers = (self.p.cumsum(axis=-1)[:, :-1] < rng.random((len(self.p), 1))).sum(axis=1)
        return pd.DataFrame({"response": pd.Series(self.labels).to_numpy()[answers]})

    def summary(self) -> Mapping[str, Floats]:
        return {f"p_{label}": self.p[..., n] for n, label in enumerate(self.labels)}


class Ordinal(Categorical):
    """A rating on an ordered scale: a normal variable that is cut into levels (an ordered probit).

    Parameters
    ----------
    mean, sd : (..., trial)
        Those of the variable behind the rating.
    cuts
        A list of the rising values at which one level gives way to the next. Each is a number, or
        an array like ``mean``.
    levels
        The number that the table has for each level. By default they are 1, 2, 3 and so on.
    lapse
        The share of trials on which the person picks a level at random.

    Examples
    --------
    >>> Ordinal([2.0], sd=0.5, cuts=[1.5, 2.5]).p.round(2).tolist()
    [[0.16, 0.68, 0.16]]
    """

    def __init__(
        self,
        mean: ArrayLike,
        sd: ArrayLike = 1.0,
        *,
        cuts: Sequence[ArrayLike],
        levels: Sequence[float] | None = None,
        lapse: ArrayLike = 0.0,
    ) -> None:
        below = [ndtr(np.subtract(cut, mean) / np.asarray(sd)) for cut in cuts]
        p = np.diff(np.stack(np.broadcast_arrays(*below), axis=-1), prepend=0, append=1)
        if p.min() < -1e-12:
            raise InputError("the cuts of a rating must rise, and its sd be above 0")
        labels = range(1, len(cuts) + 2) if levels is None else levels
        super().__init__(p.clip(0), labels, lapse=lapse)

    def summary(self) -> Mapping[str, Floats]:
        mean = self.p @ np.array(self.labels, dtype=np.float64)
        return {"mean_response": mean, **super().summary()}


def positions(answers: "pd.Series[Any]", labels: Sequence[Any]) -> Ints:
    """Find each answer among the labels, whatever its letter case or its decimals."""
    numbers, distinct = pd.factorize(answers)
    places = _places(tuple(map(cell_text, distinct.tolist())), tuple(map(str, labels)))
    return np.asarray(places[numbers])


@lru_cache(maxsize=256)  # as a fit asks the same thousands of times
def _places(answers: tuple[str, ...], labels: tuple[str, ...]) -> Ints:
    places = codes(pd.Series(answers)).map({code(x): n for n, x in enumerate(labels)})
    if places.isna().any():
        unknown = answers[int(places.isna().argmax())]
        raise InputError(f"the response {unknown} is none of {listing(labels)}; see --missed")
    return np.asarray(places, np.int64)


def picked(values: Floats, answers: Ints) -> Floats:
    """Take from (..., trial, answer) the value for each trial's answer."""
    values = np.broadcast_to(values, (*values.shape[:-2], len(answers), values.shape[-1]))
    return values[..., np.arange(len(answers)), answers]
