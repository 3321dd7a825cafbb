"""The engine for a few parameters, which scores every cell of a grid for one listener."""

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats

from .dependence import design_effects
from .fits import Fit, Method
from .folds import HeldOut
from .grid import Grid
from .model import Model
from .posterior import Posterior, likelihood_map
from .refining import Marginals, refined


def fit_listener(grid: Grid, trials: pd.DataFrame, method: Method) -> Fit:
    return (_posterior_mean if method.name == "posterior" else _best_cell)(grid, trials, method)


def _posterior_mean(grid: Grid, trials: pd.DataFrame, method: Method) -> Fit:
    parameters = grid.model.parameters
    if method.population:  # which will make the held-out predictions, from the folds' draws
        *folds, log_likelihood = grid.posteriors_without_each_fold(trials)
        fold_draws = [grid.draws(cells, weights, trials) for cells, weights, _ in folds]
        held_out, log_evidences = HeldOut(np.empty(0), {}), np.array([fold[2] for fold in folds])
    else:
        (log_likelihood, held_out, log_evidences), fold_draws = grid.cross_validate(trials), []
    mapped = _mapped(log_likelihood, grid.model, method)
    posterior = Posterior(log_likelihood, [p.prior for p in parameters])
    coarse = Marginals(grid, posterior.marginals, posterior.log_evidence, posterior.draws())
    del log_likelihood, posterior  # to make room for a finer grid, which may be as large

    fine = refined(trials, coarse)
    pairs = zip(fine.grid.model.parameters, fine.masses, strict=True)
    summaries = [p.summary(masses) for p, masses in pairs]
    values = {p.name: mean for p, (mean, _, _) in zip(parameters, summaries, strict=True)}
    effects = design_effects(grid, coarse.draws, values, trials)
    if not method.population:  # which estimates it far better, from everyone
        effects = np.maximum(effects, grid.model.overdispersion(trials, values))
    draws = fine.grid.draws(*fine.draws, trials) if method.keeps_draws else None
    for p, effect in zip(parameters, effects, strict=True):
        if draws and not p.is_fixed:
            draws.values[p.name] = p.tempered(draws.values[p.name], effect)
    return Fit(
        values=values,
        at_bound=[
            p.name
            for p, masses in zip(parameters, coarse.masses, strict=True)
            if p.is_at_bound(int(np.argmax(masses / p.prior)))
        ],
        **held_out._asdict(),
        support=log_evidences.tolist(),
        intervals={
            p.name: tuple(p.widened(summary[0], summary[1:], effect).tolist())
            for p, summary, effect in zip(parameters, summaries, effects, strict=True)
        },
        log_evidence=fine.log_evidence,
        map=mapped,
        draws=draws,
        fold_draws=fold_draws,
    )


def _best_cell(grid: Grid, trials: pd.DataFrame, method: Method) -> Fit:
    cells, support = [], []
    for fold in range(trials.fold.max() + 1):
        others = grid.model.blind_to(trials, fold)
        nats = _at_least_loss(grid.log_likelihood(others), grid, others, method)
        cells.append(np.array([nats.argmax()]))
        support.append(float(nats.max()))
    mapped = _mapped(log_likelihood := grid.log_likelihood(trials), grid.model, method)
    best = int(_at_least_loss(log_likelihood, grid, trials, method).argmax())
    places = zip(grid.model.parameters, np.unravel_index(best, grid.model.shape), strict=True)
    return Fit(
        values={name: float(value) for name, value in grid.values_at(best).items()},
        at_bound=[p.name for p, place in places if p.is_at_bound(int(place))],
        **grid.mixed(trials, cells, [np.ones(1)] * len(cells))._asdict(),
        support=support,
        map=mapped,
    )


def _mapped(log_likelihood: Floats, model: Model, method: Method) -> list[list[float]] | None:
    axes, priors = method.axes(model), [p.prior for p in model.parameters]
    return likelihood_map(log_likelihood, priors, axes).tolist() if axes else None


def _at_least_loss(nats: Floats, grid: Grid, trials: pd.DataFrame, method: Method) -> Floats:
    """Rule out all but the cells of least loss, among which the log-likelihood settles ties."""
    if method.name != "likelihood" and trials.scored.any():
        loss = grid.loss(method.name, trials[trials.scored])
        np.copyto(nats, -np.inf, where=loss > loss.min() + 1e-12)
    return nats
