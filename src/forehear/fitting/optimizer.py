"""Damped Fisher scoring, to the peak of a smooth model's posterior.

Units do not affect one another, so one finite difference gives a parameter's derivative for all of
them. The spread between listeners is estimated by EM, on the quadratic approximation at each step.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats

from .folds import log_probs, observed_in
from .information import Information
from .layout import Layout
from .model import Model
from .responses import Bernoulli, Response

# A difference of log-likelihoods shifts the peak by half its step. One of probabilities does not,
# so it can be wide enough for models that interpolate.
_NUDGE, _NUDGE_OF_P = 1e-5, 1e-3
_LONGEST_STEP = 1.5
# The most steps, and the gain in nats that ends them. Along a long, flat ridge of a population's
# posterior, further steps change the estimates but not the predictions.
_USUAL, _ON_A_RIDGE = (200, 0.02), (25, 0.2)
_FIRST_EM_STEP, _EM_UPDATES = 2, 5


class Differentiated(Bernoulli):
    """A prediction that knows the ``gradient`` of ``p`` in some parameters, in their own units.

    The optimiser takes finite differences only for the others.
    """

    def __init__(self, p: Floats, gradient: Mapping[str, Floats]) -> None:
        super().__init__(p)
        self.gradient = gradient


@dataclass(frozen=True)
class MAP:
    """The peak of a posterior: every free value on its scale, and the spreads between listeners."""

    position: Floats
    information: Information
    spreads: Floats
    log_posterior: float

    @property
    def log_evidence(self) -> float:
        return self.log_posterior - self.information.log_determinant() / 2


class Optimizer:
    """Finds the peak of a model's posterior, given the responses on the scored trials."""

    def __init__(self, model: Model, trials: pd.DataFrame) -> None:
        self._model, self._trials = model, trials
        self.layout = Layout(model.free, trials)
        self._predict = model.predictor(trials)
        self._scored = trials.scored.to_numpy()
        self._observed: pd.DataFrame | None = None
        # Within each of these sets of trials, every parameter has one value.
        keys = [self.layout.listener_of, *(slots for slots in self.layout.slots if np.ptp(slots))]
        cells = map(np.asarray, pd.Series(self._scored).groupby(keys).indices.values())
        self._cells = [rows[self._scored[rows]] for rows in cells if self._scored[rows].any()]
        self._firsts = np.array([rows[0] for rows in self._cells], np.int64)
        self._has_one_value = [not np.ptp(places) for places in self.layout.places]

    def optimize(self, start: int) -> MAP:
        """Start from the middle of the priors, or for a later ``start``, from elsewhere."""
        layout, damping = self.layout, 1e-3
        shares = np.random.default_rng(0).random((start + 1, len(layout.free)))[start - 1]
        low, high = layout.typical_low, layout.typical_high
        position = low + (high - low) * shares[layout.kinds] if start else layout.centre
        position = position.clip(layout.low, layout.high)
        values, response, nats = self._measured(position)
        is_together, negligible = layout.is_child.any(), self._model.negligible_gain
        most_steps, settled = _ON_A_RIDGE if is_together and negligible is not None else _USUAL
        settled = max(settled, (negligible or 0) * len(self._trials))
        for number in range(most_steps):
            likelihood = self._derivatives(position, values, response)
            if is_together and number >= _FIRST_EM_STEP:
                self._revise_spreads(position, *likelihood)
            gradient, information = layout.with_prior(position, *likelihood)
            is_free = ~np.where(gradient < 0, position <= layout.low, position >= layout.high)
            before = log_posterior = nats + layout.log_prior(position)
            while log_posterior <= before and damping < 1e4 and len(position):
                step = information.damped(is_free, damping).solve(gradient * is_free)
                step /= max(np.abs(step).max() / _LONGEST_STEP, 1)
                moved = (position + step).clip(layout.low, layout.high)
                there = self._measured(moved)
                if (proposed := there[2] + layout.log_prior(moved)) > log_posterior:
                    position, log_posterior = moved, proposed
                    values, response, nats = there
                    damping /= 10
                else:
                    damping = max(10 * damping, 1e-3)
            if log_posterior - before < settled and (number > _FIRST_EM_STEP or not is_together):
                break
        return MAP(position, information, layout.spreads, log_posterior)

    def values(self, position: Floats) -> dict[str, Any]:
        """Give each parameter's value, or one for each trial if it has several units."""
        fixed = {p.name: p.plain(p.low) for p in self._model.parameters}
        return fixed | {p.name: self._value(n, position) for n, p in enumerate(self.layout.free)}

    def _value(self, n: int, position: Floats) -> Any:
        places, naturals = self.layout.places[n], self._naturals(n, position)
        return float(naturals[places[0]]) if self._has_one_value[n] else naturals[places]

    def _naturals(self, n: int, position: Floats) -> Floats:
        """Put parameter number ``n`` on its natural scale, wherever it stands in the position."""
        is_its = self.layout.kinds == n  # the others' values may lie off this one's scale
        return self.layout.natural(
            n, np.where(is_its, position, position[self.layout.places[n][0]])
        )

    def _measured(self, position: Floats) -> tuple[dict[str, Any], Response, float]:
        """Give the values at a position, their prediction, and its log-likelihood."""
        values = self.values(position)
        response = self._predict(values)
        if self._observed is None:
            self._observed = observed_in(self._trials, response.columns)
        return values, response, float(log_probs(response, self._observed)[self._scored].sum())

    def _derivatives(
        self, position: Floats, values: dict[str, Any], response: Response
    ) -> tuple[Floats, Floats]:
        """Give the log-likelihood's gradient, and each listener's block of its information."""
        layout, observed = self.layout, self._observed
        assert observed is not None
        statistic = response.statistic(observed)
        score, information = response.fisher(observed)
        nudge = _NUDGE_OF_P if isinstance(response, Bernoulli) else _NUDGE
        inward = np.where(position + nudge > layout.high, -nudge, nudge)
        known = response.gradient if isinstance(response, Differentiated) else {}
        shape = len(layout.free), len(self._cells)
        places = np.reshape([each[self._firsts] for each in layout.places], shape).astype(np.int64)
        slots = np.reshape([each[self._firsts] for each in layout.slots], shape).astype(np.int64)
        # A derivative is a number for each trial, times a rate for each cell.
        jacobian, rates = np.empty((len(layout.free), len(observed))), 1 / inward[places]
        for n, p in enumerate(layout.free):
            if p.name in known:
                change = self._naturals(n, position + inward) - self._naturals(n, position)
                jacobian[n], rates[n] = known[p.name], rates[n] * change[places[n]]
            else:
                nudged = self._predict(values | {p.name: self._value(n, position + inward)})
                jacobian[n] = nudged.statistic(observed) - statistic
        score, information = (np.broadcast_to(x, len(observed)) for x in (score, information))
        size, gradient = layout.shared + layout.parents.shape[1], np.zeros(len(position))
        blocks = np.zeros((len(layout.listeners), size, size))
        for rows, rate, place, slot in zip(self._cells, rates.T, places.T, slots.T, strict=True):
            part = jacobian.take(rows, axis=1) * rate[:, None]
            gradient[place] += part @ score[rows]
            block = blocks[layout.listener_of[rows[0]]]
            block[slot[:, None], slot] += (part * information[rows]) @ part.T
        return gradient, blocks

    def _revise_spreads(self, position: Floats, gradient: Floats, blocks: Floats) -> None:
        """Move each spread toward the RMS distance of the listeners from their group's mean.

        Neither rule lets a spread reach 0, where listeners' intervals would have no width. One
        that comes with a stated prior counts its starting value as a further listener.
        """
        layout, count = self.layout, len(self.layout.listeners)
        own = [layout.free[n] for n in layout.own_kinds]
        pools = pd.factorize(np.array([p.group or str(slot) for slot, p in enumerate(own)]))[0]
        pseudo = np.array([p.spread**2 if p.normal else 0 for p in own])
        divisors = np.array([count + 1 if p.normal else max(count - 1, 1) for p in own])
        for _ in range(_EM_UPDATES):
            score, information = layout.with_prior(position, gradient, blocks)
            peak = (position + information.solve(score)).clip(layout.low, layout.high)
            deviations = layout.deviations(peak)[0][layout.shared :].reshape(count, -1)
            # A deviation moves with its own block, and with the shared values less its parent.
            moves = information.gain + (layout.parents[..., None] == np.arange(layout.shared))
            variances = ((moves @ information.shared_covariance) * moves).sum(axis=2)
            variances += information.conditional.diagonal(axis1=1, axis2=2)
            squares = ((deviations**2 + variances).sum(axis=0) + pseudo) / divisors
            layout.spreads = np.sqrt(np.bincount(pools, squares) / np.bincount(pools))[pools]
