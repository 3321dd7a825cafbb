"""Responses as a few numbered outcomes: their labels, or the bins into which numbers fall."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_number, listing
from forehear.core.lapses import with_lapses
from forehear.io.tables.selection import code

from ..choices import Categorical
from ..grid import Stacked
from ..magnitudes import Continuous
from ..responses import Bernoulli, Response

_BINS = 16
_SYNONYMS = {"false": 0, "no": 0, "n": 0, "true": 1, "yes": 1, "y": 1}
_code = lru_cache(1024)(code)  # every choice reads the whole history again


@dataclass(frozen=True)
class Outcomes:
    """Either ``labels``, or for each stimulus the ``edges`` (stimulus, edge) between its bins."""

    labels: tuple[str, ...] = ()
    edges: Floats | None = None

    def __len__(self) -> int:
        return len(self.labels) if self.edges is None else self.edges.shape[1] + 1

    @cached_property
    def _numbers(self) -> dict[str, int]:
        numbers = {code(label): n for n, label in enumerate(self.labels)}
        return numbers | _SYNONYMS if self == BINARY else numbers

    def number(self, response: Any, stimulus: int = 0) -> int | None:
        """Number a response, or refuse it. A missed one is None."""
        if not pd.api.types.is_scalar(response):
            raise InputError(f"a response is one value, or None if missed; got {response!r}")
        if pd.isna(response) or response == "":
            return None
        if self.edges is not None:
            return int(
                self.edges[stimulus].searchsorted(check_number("a response", response, -math.inf))
            )
        if (number := self._numbers.get(_code(str(response)))) is None:
            raise InputError(
                f"a response must be one of {listing(self.labels)}, or None if missed; "
                f"got {response!r}"
            )
        return number

    def probabilities(self, response: Any, stimuli: int) -> Floats:
        """Give each outcome's probability: (..., stimulus, outcome)."""
        if isinstance(response, Stacked):
            return np.array([self.probabilities(each, stimuli) for each in response.responses])
        if self.edges is not None:
            p = np.diff(_below(response, self.edges), prepend=0, append=1).clip(0)
        elif isinstance(response, Bernoulli):
            p = np.stack([1 - response.p, response.p], axis=-1)
        else:
            p = response.p[..., np.argsort([self._numbers[_code(str(x))] for x in response.labels])]
        return np.broadcast_to(p, (*p.shape[:-2], stimuli, len(self)))


BINARY = Outcomes(("0", "1"))


def outcomes_of(predictions: Sequence[Response], stimuli: int) -> Outcomes:
    """Find the outcomes from the models' predictions in cells that are drawn from their priors.

    Bins are equally likely under the prior, so that they are narrow where responses are expected.
    """
    each = [x for p in predictions for x in (p.responses if isinstance(p, Stacked) else [p])]
    for response in each:
        if not isinstance(response, Bernoulli | Categorical | Continuous):
            raise InputError(
                "trials can be chosen for responses that are Bernoulli, Categorical, Ordinal or "
                f"Continuous; this model's are {type(response).__name__}"
            )
    if numeric := [x for x in each if isinstance(x, Continuous)]:
        rng = np.random.default_rng(0)
        draws = np.vstack([_drawn(response, stimuli, rng) for response in numeric])
        if len(numeric) == len(each):
            return Outcomes(edges=np.quantile(draws, np.arange(1, _BINS) / _BINS, axis=0).T)
    labels = [tuple(map(str, getattr(response, "labels", BINARY.labels))) for response in each]
    if numeric or len({frozenset(map(code, some)) for some in labels}) > 1:
        raise InputError("models can be told apart only if they predict the same kind of response")
    return Outcomes(labels[0])


def _drawn(response: Continuous, stimuli: int, rng: np.random.Generator) -> Floats:
    shape = np.broadcast_shapes(response.mean.shape, response.sd.shape, (1, stimuli))
    return rng.normal(response.mean, response.sd, shape).clip(response.low, response.high)


def _below(response: Continuous, edges: Floats) -> Floats:
    """Give the probability of a response at or below each edge."""
    p = ndtr((edges - response.mean[..., None]) / response.sd[..., None])
    if response.lapse.any():
        guessed = (edges - response.low) / (response.high - response.low)
        p = with_lapses(p, response.lapse[..., None], guessed)
    return np.where(edges >= response.high, 1, np.where(edges < response.low, 0, p))
