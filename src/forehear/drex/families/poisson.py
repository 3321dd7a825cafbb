"""Counts of events in a sliding window of ``order`` steps.

The prior is ``{"rate": events per window, "count": n}``. The rate is a point estimate, and
overlapping windows are treated as independent.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import gammaln

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError, check_number
from forehear.core.simd import WIDTH, allocate, exp2, fill, kernel, log2, total, view
from forehear.drex.recursion import LANES_IN_USE, NEW_SLOT

from ._base import LOCATION, MOST_COUNT, Family, Prior, Tables, prior_fields, refuse_values
from ._moments import HOW_TO_GIVE_A_PRIOR
from ._tiles import start_hypothesis

_MOST_EVENTS = 1_000_000  # in one step
_NEGLIGIBLE = 1e-9  # of the belief, in an entropy
_RATE, _COUNT = range(2)
_LOG2_E = math.log2(math.e)


class Poisson(Family):
    default_order = 1  # the one window whose counts are independent, as the model assumes
    max_order = 10_000
    is_whole = True
    encoded_limits = (0, _MOST_EVENTS)
    component_shape = (1, 1)

    def __init__(self, prior: object, *, order: int, noise: float) -> None:
        rate, count = map(float, prior_fields(prior, rate=0, count=0))
        check_number("the prior's rate", rate, 1 / MOST_COUNT, order * _MOST_EVENTS)
        check_number("the prior's count", count, 1 / MOST_COUNT, MOST_COUNT)
        self.order = order
        self.prior = {"rate": rate, "count": count}
        self.prior_stats = np.array([rate, count])

    @classmethod
    def check_values(cls, x: Floats) -> None:
        refuse_values(
            x,
            (x < 0) | (x > _MOST_EVENTS) | (x % 1 > 0),
            f"the poisson family needs whole numbers from 0 to {_MOST_EVENTS:,}",
        )

    @classmethod
    def estimate_prior(cls, sequences: Sequence[Floats], *, order: int, lagged: bool) -> Prior:
        if lagged:
            sums = [sliding_window_view(x, order).sum(1) for x in sequences if len(x) >= order]
            rates = [np.nanmean(y) for y in sums if not np.isnan(y).all()]
            if not rates:
                raise InputError(f"it has no complete window of {order} steps; lower the order")
            rate = float(np.mean(rates))
        else:
            rate = order * float(np.nanmean(np.concatenate(sequences)))
        if rate == 0:
            raise InputError(f"it has no events to give a prior; {HOW_TO_GIVE_A_PRIOR}")
        return {"rate": rate, "count": 1}

    def in_range(self, x: Floats) -> Flags:
        return np.isfinite(x) & (x >= 0) & (x <= np.floor(x))

    def encoded_range(self, sds: float) -> tuple[float, float]:
        return 0, np.ceil(self.prior["rate"] + sds * math.sqrt(self.prior["rate"]))

    def grid(self, x: Floats, points: int) -> Floats:
        counts = np.convolve(np.nan_to_num(x), np.ones(self.order))[: len(x)]
        low, high = _likely_range(np.append(counts, self.prior["rate"]), sds=2)
        return np.arange(low, high + 1, 1 + (high - low) // points, dtype=np.float64)

    def hear(self, series: Floats, plan: Ints, tables: Tables) -> None:
        _hear(series, plan, tables.tiles, self.prior_stats, tables.log_density, tables.location)
        if len(tables.components):
            tables.components[: len(plan), 0, LOCATION] = tables.location[: len(plan)]

    def predict(self, components: Floats, beliefs: Floats, lags: Floats) -> "PoissonMixture":
        rates, held = components[0, LOCATION], beliefs > 0
        return PoissonMixture(beliefs[held], rates[held], int(np.nansum(lags)))

    def entropies(self, components: Floats, beliefs: Floats) -> Floats:
        bits = np.empty(len(beliefs))
        _entropies(components, beliefs, allocate(3, beliefs.shape[1]), bits)
        return bits


@dataclass(frozen=True)
class PoissonMixture:
    """The distribution of the count in the next step's window, which holds ``so_far``."""

    weights: Floats
    rates: Floats
    so_far: int

    def location(self) -> float:
        return float(self.weights @ self.rates)

    def density(self, z: Floats, negligible: float) -> Floats:
        held = self.weights > negligible
        pieces = np.array_split(z, 1 + len(z) * len(self.rates) // 2**20)  # to bound memory
        return np.concatenate(
            [np.exp(self._log_mass(y, held)) @ self.weights[held] for y in pieces]
        )

    def sample(self, rng: np.random.Generator) -> float:
        """Draw the next step's events alone; the window's count cannot fall below ``so_far``."""
        low, high = _likely_range(np.maximum(self.rates, self.so_far), sds=12)
        counts = np.arange(max(low, self.so_far), high + 1.0)
        log_mass = self._log_mass(counts, self.weights > 0)
        mass = np.exp(log_mass - log_mass.max()) @ self.weights
        return float(rng.choice(counts, p=mass / mass.sum()) - self.so_far)

    def _log_mass(self, counts: Floats, held: Flags) -> Floats:
        rates, y = self.rates[held], counts[:, None]
        return y * np.log(rates) - rates - gammaln(y + 1)


def _likely_range(rates: Floats, *, sds: float) -> tuple[int, int]:
    low, high = rates.min(), rates.max()
    return max(0, int(low - sds * math.sqrt(low))), int(high + sds * (math.sqrt(high) + 1))


@kernel
def _hear(
    series: Floats,
    plan: Ints,
    tiles: Floats,
    prior_stats: Floats,
    log_density: Floats,
    location: Floats,
) -> None:
    order = len(series) - len(plan) + 1
    for t in range(len(plan)):
        y = 0.0
        for value in series[t : t + order * (plan[t, LANES_IN_USE] > 0)]:
            y += 0.0 if math.isnan(value) else value
        missing, log_factorial = math.isnan(series[t + order - 1]), math.lgamma(y + 1)
        for i in range(plan[t, LANES_IN_USE]):
            stats = view(tiles, i)
            rate, n = stats[_RATE], stats[_COUNT]
            view(location, t)[i] = rate
            if missing:
                view(log_density, t)[i] = 0.0
            else:
                view(log_density, t)[i] = y * log2(rate) - (rate + log_factorial) * _LOG2_E
                stats[_RATE], stats[_COUNT] = (n * rate + y) / (n + 1.0), n + 1.0
        start_hypothesis(tiles, plan[t, NEW_SLOT], prior_stats)


@kernel
def _entropies(components: Floats, beliefs: Floats, work: Floats, bits: Floats) -> None:
    """Sum -p log p over the counts that lie within six SDs of any likely rate."""
    weights, rates, log_rates = view(work, 0), view(work, 1), view(work, 2)
    for t in range(len(bits)):
        held, low, high, bits[t] = 0, math.inf, 0.0, 0.0
        for slot, weight in enumerate(beliefs[t]):
            if weight > _NEGLIGIBLE:
                rate = components[t, 0, LOCATION, slot]
                work[0, held], work[1, held] = weight, rate
                held, low, high = held + 1, min(low, rate), max(high, rate)
        if not held:
            continue
        used = (held + WIDTH - 1) // WIDTH
        work[0, held : used * WIDTH], work[1, held : used * WIDTH] = 0.0, 1.0
        for i in range(used):
            log_rates[i] = log2(rates[i])
        for y in range(max(int(low - 6 * low**0.5), 0), int(high + 6 * high**0.5 + 5)):
            log_factorial, masses = math.lgamma(y + 1.0), fill(0.0)
            for i in range(used):
                masses += weights[i] * exp2(y * log_rates[i] - (rates[i] + log_factorial) * _LOG2_E)
            p = total(masses)
            if p > 0:
                bits[t] -= p * math.log2(p)


FAMILY = Poisson
