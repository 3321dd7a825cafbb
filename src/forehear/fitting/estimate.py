"""One listener under one model: the estimates, and a prediction for each trial held out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError, check_choice, check_integer, listing

from .dependence import design_effects
from .model import Grid, Model
from .posterior import Posterior, likelihood_map
from .refining import Marginals, refined


@dataclass(frozen=True)
class Method:
    """``name`` is "posterior" (its mean), "likelihood" (its peak) or one of a model's losses.

    A listener's trial number i is held out in fold i mod ``folds``. ``map`` names two parameters.
    """

    name: str = "posterior"
    folds: int = 10
    map: Sequence[str] = ()

    def check(self, models: Sequence[Model]) -> None:
        check_integer("folds", self.folds, 2, 1000)
        for model in models:
            check_choice("method", self.name, ("posterior", "likelihood", *model.losses))
        if self.map and not any(map(self.axes, models)):
            free = {p.name: None for m in models for p in m.parameters if not p.is_fixed}
            raise InputError(f"a map is over two free parameters of one model: {listing(free)}")

    def fold_of(self, positions: Ints) -> Ints:
        """The fold of each of a listener's trials, from its position among them."""
        return positions % self.folds

    def axes(self, model: Model) -> list[int]:
        """Those to be mapped, if the model has both and they are free."""
        free = {p.name: axis for axis, p in enumerate(model.parameters) if not p.is_fixed}
        has_both = len(set(self.map) & set(free)) == len(self.map) == 2
        return [free[name] for name in self.map] if has_both else []


@dataclass(frozen=True)
class Fit:
    """``held_out`` is each trial's probability of response 1, given the other folds' responses.

    ``support`` says, for each fold, how well the model accounts for the other folds: their log
    evidence, or for a method with no posterior, their log-likelihood. ``at_bound`` names parameters
    whose likeliest value is at an end of their range.
    """

    values: dict[str, float]
    at_bound: list[str]
    held_out: list[float]
    support: list[float]
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    log_evidence: float | None = None
    map: list[list[float]] | None = None


def estimate(grid: Grid, rows: Ints, trials: pd.DataFrame, method: Method) -> Fit:
    """``rows`` are the trials' places among the grid's stimuli. A response may be NaN."""
    fit = _posterior_mean if method.name == "posterior" else _best_cell
    return fit(grid, rows, trials, method)


def _posterior_mean(grid: Grid, rows: Ints, trials: pd.DataFrame, method: Method) -> Fit:
    parameters, answered = grid.model.parameters, trials.response.notna().to_numpy()
    responses, folds = trials.response.to_numpy(np.float64), method.fold_of(np.arange(len(trials)))
    log_likelihood, held_out, log_evidences = grid.cross_validate(rows, responses, folds)
    mapped = _mapped(log_likelihood, grid.model, method)
    posterior = Posterior(log_likelihood, [p.prior for p in parameters])
    coarse = Marginals(parameters, posterior.marginals, posterior.log_evidence)
    draws = posterior.draws()
    del log_likelihood, posterior  # to make room for a finer grid, which may be as large

    fine = refined(grid, rows[answered], trials[answered], coarse)
    summaries = [p.summary(masses) for p, masses in zip(fine.parameters, fine.masses, strict=True)]
    values = {p.name: mean for p, (mean, _, _) in zip(parameters, summaries, strict=True)}
    effects = design_effects(grid, draws, values, rows, trials)
    return Fit(
        values=values,
        at_bound=[
            p.name
            for p, masses in zip(parameters, coarse.masses, strict=True)
            if p.is_at_bound(int(np.argmax(masses / p.prior)))
        ],
        held_out=held_out.tolist(),
        support=log_evidences.tolist(),
        intervals={
            p.name: p.widened(*summary, variance_factor=effect)
            for p, summary, effect in zip(parameters, summaries, effects, strict=True)
        },
        log_evidence=fine.log_evidence,
        map=mapped,
    )


def _best_cell(grid: Grid, rows: Ints, trials: pd.DataFrame, method: Method) -> Fit:
    answered, folds = trials.response.notna().to_numpy(), method.fold_of(np.arange(len(trials)))
    held_out, support = np.empty(len(trials)), []
    for number in np.unique(folds):
        fold = folds == number
        cell, nats = _best(grid, rows, trials, answered & ~fold, method)
        held_out[fold] = grid.probability(np.array([cell]), rows[fold])[0]
        support.append(nats)
    place = np.unravel_index(_best(grid, rows, trials, answered, method)[0], grid.model.shape)
    pairs = list(zip(grid.model.parameters, map(int, place), strict=True))
    log_likelihood = grid.log_likelihood(rows[answered], trials.response.to_numpy()[answered] == 1)
    return Fit(
        values={p.name: float(p.values[cell]) for p, cell in pairs},
        at_bound=[p.name for p, cell in pairs if p.is_at_bound(cell)],
        held_out=held_out.tolist(),
        support=support,
        map=_mapped(log_likelihood, grid.model, method),
    )


def _mapped(log_likelihood: Floats, model: Model, method: Method) -> list[list[float]] | None:
    axes, priors = method.axes(model), [p.prior for p in model.parameters]
    return likelihood_map(log_likelihood, priors, axes).tolist() if axes else None


def _best(
    grid: Grid, rows: Ints, trials: pd.DataFrame, used: Flags, method: Method
) -> tuple[int, float]:
    """The cell of least loss, and its log-likelihood, which settles ties."""
    log_likelihood = grid.log_likelihood(rows[used], trials.response.to_numpy()[used] == 1)
    if method.name != "likelihood" and used.any():
        loss = grid.loss(method.name, rows[used], trials[used])
        np.copyto(log_likelihood, -np.inf, where=loss > loss.min() + 1e-12)
    return int(log_likelihood.argmax()), float(log_likelihood.max())
