"""The engine for smooth models with many or shared parameters: damped Fisher scoring to the peak
of the posterior, and the Laplace approximation around it.

A parameter has a value for each *unit*, such as a listener or a condition, or one for all trials.
Units do not affect one another, so one finite difference gives the derivative for all of them.
Each value has a weak Gaussian prior on its scale, about the middle of its typical range.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from forehear.core.arrays import Floats, Ints
from forehear.core.columns import column
from forehear.core.errors import InputError

from .fits import Fit
from .folds import HeldOut, held_out, log_probs, observed_in
from .model import Model
from .parameters import SCALES, Parameter
from .responses import Response, Sensitivity

_PRIOR_SD = 3.0
_NUDGE = 1e-3
_MOST_STEPS = 100
_LONGEST_STEP = 1.5
_SETTLED_NATS = 0.02
_MOST_VALUES = 5000


@dataclass(frozen=True)
class MAP:
    """``position`` has every free value on its scale, and ``sds`` their Laplace approximation."""

    position: Floats
    sds: Floats
    log_posterior: float
    log_evidence: float


class Optimizer:
    """Finds the peak of a model's posterior, given the responses on the scored trials."""

    def __init__(self, model: Model, trials: pd.DataFrame) -> None:
        self._model, self._trials, self._free = model, trials, model.free
        self._predict, self._scored = model.predictor(trials), trials.scored.to_numpy()
        self._observed: pd.DataFrame | None = None
        self._places: list[Ints] = []  # for each parameter, every trial's place in a position
        kinds: list[int] = []
        for n, p in enumerate(self._free):
            if p.whole:
                raise InputError(f"{p.name} is a whole number, so it can be fitted only on a grid")
            codes, units = pd.factorize(units_of(trials, p.by))
            self._places.append(len(kinds) + codes)
            kinds += [n] * len(units)
        if len(kinds) > _MOST_VALUES:
            raise InputError(f"{len(kinds):,} values are free, over the limit of {_MOST_VALUES:,}")
        self._kinds = np.array(kinds, dtype=np.int64)
        ends = [_scaled(p, [p.low, p.high, *(p.typical or (p.low, p.high))]) for p in self._free]
        self._low, self._high, *self._typical = np.reshape(ends, (-1, 4))[self._kinds].T
        self._centre = np.mean(self._typical, axis=0)

    def optimize(self, start: int) -> MAP:
        """Climb from the middle of the typical ranges, or for a later ``start``, from elsewhere."""
        shares = np.random.default_rng(0).random((start + 1, len(self._free)))[start - 1]
        low, high = self._typical
        position = low + (high - low) * (shares[self._kinds] if start else 0.5)
        damping, information = 1e-3, np.eye(len(position))
        response, log_posterior = self._measured(position)
        for _ in range(_MOST_STEPS if len(position) else 0):
            gradient, information = self._gradient(position, response)
            free = ~np.where(gradient < 0, position <= self._low, position >= self._high)
            curvature, before = information[np.ix_(free, free)], log_posterior
            while log_posterior <= before and damping < 1e4:
                step = np.zeros(len(position))
                damped = curvature + damping * np.diag(curvature.diagonal())
                step[free] = np.linalg.solve(damped, gradient[free])
                step /= max(np.abs(step).max() / _LONGEST_STEP, 1)
                moved = (position + step).clip(self._low, self._high)
                if (there := self._measured(moved))[1] > log_posterior:
                    position, (response, log_posterior), damping = moved, there, damping / 10
                else:
                    damping = max(10 * damping, 1e-3)
            if log_posterior - before < _SETTLED_NATS:
                break
        occam = np.linalg.slogdet(information * _PRIOR_SD**2)[1] / 2
        sds = np.sqrt(np.linalg.inv(information).diagonal())
        return MAP(position, sds, log_posterior, float(log_posterior - occam))

    def values(self, position: Floats) -> dict[str, Any]:
        """Give each parameter's value, or one for each trial if it has several units."""
        values: dict[str, Any] = {p.name: p.plain(p.low) for p in self._model.parameters}
        for p, places in zip(self._free, self._places, strict=True):
            each = _natural(p, position[places])
            values[p.name] = each if np.ptp(places) else float(each[0])
        return values

    def fits(self, peak: MAP, folds: Sequence[tuple[int, HeldOut, float]]) -> dict[str, Fit]:
        """Give each listener their own estimates and held-out predictions."""
        trials, fits = self._trials, {}
        spans = (peak.position + np.outer([0, -1.96, 1.96], peak.sds)).clip(self._low, self._high)
        is_at_bound = np.minimum(peak.position - self._low, self._high - peak.position) < 0.01
        predicted, support = _merged(trials, folds)
        pairs = zip(self._free, self._places, strict=True)
        labels = {p.name: (labels_of(p, trials), places) for p, places in pairs}
        for listener, rows in trials.groupby("listener", sort=False).indices.items():
            ends, at_bound = {}, []
            for p in self._model.parameters:
                if p.is_fixed:
                    ends[p.name] = [p.low] * 3
                    continue
                names, places = labels[p.name]
                for name, place in dict(zip(names[rows], places[rows], strict=True)).items():
                    ends[name] = _natural(p, spans[:, place]).tolist()
                    at_bound += [name] * int(is_at_bound[place])
            fits[str(listener)] = Fit(
                values={name: estimate for name, (estimate, _, _) in ends.items()},
                intervals={name: (low, high) for name, (_, low, high) in ends.items()},
                at_bound=at_bound,
                nats=predicted.nats[rows].tolist(),
                summary={name: x[rows].tolist() for name, x in predicted.summary.items()},
                shuffled=None if predicted.shuffled is None else predicted.shuffled[rows].tolist(),
                support=support,
                log_evidence=None if self._model.is_pooled else peak.log_evidence,
            )
        return fits

    def _measured(self, position: Floats) -> tuple[Response, float]:
        """Give the prediction at a position, and the log posterior there."""
        response = self._predict(self.values(position))
        log_prior = -np.sum((position - self._centre) ** 2) / 2 / _PRIOR_SD**2
        nats = log_probs(response, self._observations(response))
        return response, float(nats[self._scored].sum() + log_prior)

    def _observations(self, response: Response) -> pd.DataFrame:
        if self._observed is None:
            self._observed = observed_in(self._trials, response.columns)
        return self._observed

    def _sensitivity(self, response: Response) -> Sensitivity:
        observed = self._observations(response)
        return response.sensitivity(observed) or Sensitivity(log_probs(response, observed), 1, 1)

    def _gradient(self, position: Floats, response: Response) -> tuple[Floats, Floats]:
        """Give the gradient of the log posterior, and its expected information."""
        statistic, score, by_trial = self._sensitivity(response)
        slopes, inward = [], np.where(position + _NUDGE > self._high, -_NUDGE, _NUDGE)
        for n, places in enumerate(self._places):
            nudged = self._predict(self.values(position + inward * (self._kinds == n)))
            slopes.append((self._sensitivity(nudged).statistic - statistic) / inward[places])
        rows = np.tile(np.arange(len(statistic)), len(slopes))
        jacobian = sparse.csr_array((np.concatenate(slopes), (rows, np.concatenate(self._places))))
        weighted = jacobian.multiply((self._scored * by_trial)[:, None])
        information = sparse.csr_array(jacobian.T @ weighted).toarray()
        information += np.eye(len(position)) / _PRIOR_SD**2
        prior_gradient = (self._centre - position) / _PRIOR_SD**2
        return jacobian.T @ (self._scored * score) + prior_gradient, information


def optimize(model: Model, trials: pd.DataFrame, start: int) -> MAP:
    return Optimizer(model, trials).optimize(start)


def predict_fold(model: Model, trials: pd.DataFrame, fold: int) -> tuple[int, HeldOut, float]:
    """Predict a fold by a fresh fit that never sees its responses, and give that fit's evidence.

    It takes only the first start. If that finds a lower peak, the score errs on the low side.
    """
    response, log_evidence = model.refitted(trials, fold), -np.inf
    if response is None:
        blind = model.blind_to(trials, fold)
        peak = (optimizer := Optimizer(model, blind)).optimize(0)
        response = model.predict(blind, optimizer.values(peak.position))
        log_evidence = peak.log_evidence
    return fold, held_out(response, trials, np.ones((1, len(trials)))), log_evidence


def units_of(trials: pd.DataFrame, by: Sequence[str]) -> "pd.Series[str]":
    """Label each trial with its values in these columns."""
    labels = pd.Series("", trials.index)
    for n, name in enumerate(by):
        if (values := column(trials, name)).isna().any():
            raise InputError(
                f"a parameter has a value for each {name}, which is missing on a trial"
            )
        labels = labels + ", " * bool(n) + values.astype(str)
    return labels


def labels_of(p: Parameter, trials: pd.DataFrame) -> Any:
    """Name a parameter's value on each trial, as in "slope[quiet]" if a listener has several."""
    units = units_of(trials, [name for name in p.by if name != "listener"])
    if units.groupby(trials.listener).nunique().max() == 1:
        return np.full(len(trials), p.name, dtype=object)
    return (p.name + "[" + units + "]").to_numpy()


def _merged(
    trials: pd.DataFrame, folds: Sequence[tuple[int, HeldOut, float]]
) -> tuple[HeldOut, list[float]]:
    """Take each trial's prediction from the fit that held it out, and list each fold's support."""
    numbers, parts, evidences = zip(*folds, strict=True)
    where = np.searchsorted(numbers, trials.fold), np.arange(len(trials))
    nats, summaries, shuffled = zip(*parts, strict=True)
    merged = HeldOut(
        np.array(nats)[where],
        {name: np.array([each[name] for each in summaries])[where] for name in summaries[0]},
        None if shuffled[0] is None else np.array(shuffled)[where],
    )
    return merged, pd.Series(evidences, numbers).reindex(range(max(numbers) + 1)).tolist()


def _step(p: Parameter) -> float:
    """Size the optimiser's unit. It is 1 on a parameter's scale, unless that dwarfs its range or
    is dwarfed by it, as on a linear scale it may be."""
    width = np.ptp(SCALES[p.scale][0]([p.low, p.high]))
    return 1.0 if p.scale in ("log", "logit") else float(np.clip(1, width / 5, width / 2))


def _scaled(p: Parameter, values: Any) -> Floats:
    return np.asarray(SCALES[p.scale][0](values) / _step(p))


def _natural(p: Parameter, scaled: Floats) -> Floats:
    return np.asarray(SCALES[p.scale][1](scaled * _step(p)).clip(p.low, p.high))
