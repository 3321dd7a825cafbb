"""The engine for smooth models with many or shared parameters: the Laplace approximation.

It climbs to the peak of the posterior (see `optimizer`), and takes the posterior to be Gaussian
there. Unless it states another, a parameter has a weak Gaussian prior on its scale, about the
middle of its typical range.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats, Ints

from .fits import Fit
from .folds import HeldOut, held_out, merged, own_generator
from .gibbs import Kernels, sampled
from .grid import Stacked
from .layout import Layout, labels_of
from .model import Model, Values
from .optimizer import MAP, Optimizer
from .population import Population
from .posterior import DRAWS, Draws
from .responses import Response

# A column that marks the only trials whose predictions will be used, so a model may skip the rest.
HELD_OUT = "_held_out"
_LEAST_PRECISION = 1e-6  # of a listener's likelihood, over that of the population


def optimize(model: Model, trials: pd.DataFrame, start: int) -> MAP:
    return Optimizer(model, trials).optimize(start)


def predict_fold(model: Model, trials: pd.DataFrame, fold: int) -> tuple[int, HeldOut, float]:
    """Predict a fold by a fresh fit that never sees its responses, and give that fit's evidence.

    It takes only the first start. If that finds a lower peak, the score errs on the low side.
    """
    response, log_evidence = model.refitted(trials, fold), -np.inf
    if response is None:
        blind = model.blind_to(trials, fold)
        optimizer = Optimizer(model, blind)
        peak = optimizer.optimize(0)
        marked = blind.assign(**{HELD_OUT: blind.fold == fold})
        response = model.predict(marked, optimizer.values(peak.position))
        log_evidence = peak.log_evidence
    return fold, held_out(response, trials, np.ones((1, len(trials)))), log_evidence


def fits(
    model: Model,
    trials: pd.DataFrame,
    peaks: Sequence[MAP],
    folds: Sequence[tuple[int, HeldOut, float]],
    *,
    with_draws: bool,
) -> dict[str, Fit]:
    """Give each listener their own estimates, from the highest peak, and held-out predictions."""
    layout = Layout(model.free, trials)
    predicted, support = _merged(trials, folds)
    peak = max(reversed(peaks), key=lambda each: each.log_posterior, default=None)
    ends = np.empty((3, 0))
    is_at_bound = positions = np.empty(0)
    population = None
    if peak:
        ends = peak.position + np.outer([0, -1.96, 1.96], np.sqrt(peak.information.variances()))
        ends = ends.clip(layout.low, layout.high)
        is_at_bound = np.minimum(peak.position - layout.low, layout.high - peak.position) < 0.01
        population = _population(layout, peak, trials) if layout.is_child.any() else None
    if peak and with_draws:
        positions = peak.position + peak.information.sample(DRAWS, own_generator(trials))
        positions = positions.clip(layout.low, layout.high)
    labels = [labels_of(p, trials) for p in model.free]
    results = {}
    for listener, rows in trials.groupby("listener", sort=False).indices.items():
        places = {
            str(name): (n, place)
            for n, names in enumerate(labels)
            for name, place in dict(zip(names[rows], layout.places[n][rows], strict=True)).items()
        }
        spans = {p.name: [p.low] * 3 for p in model.parameters if p.is_fixed}
        spans |= {k: layout.natural(n, ends[:, at]).tolist() for k, (n, at) in places.items()}
        order = [p.name for p in model.parameters]
        names = sorted(spans, key=lambda name: order.index(name.partition("[")[0]))
        draws = None
        if len(positions):
            drawn = {k: layout.natural(n, positions[:, at]) for k, (n, at) in places.items()}
            heard, at = trials.iloc[rows], partial(_drawn, model, [x[rows] for x in labels], drawn)
            draws = Draws(
                drawn, partial(_stacked, model, heard, at), partial(_one, model, heard, at)
            )
        results[str(listener)] = Fit(
            values={name: spans[name][0] for name in names},
            intervals={name: (spans[name][1], spans[name][2]) for name in names},
            at_bound=[name for name, (_, at) in places.items() if is_at_bound[at]],
            nats=predicted.nats[rows].tolist(),
            summary={name: x[rows].tolist() for name, x in predicted.summary.items()},
            shuffled=None if predicted.shuffled is None else predicted.shuffled[rows].tolist(),
            support=support,
            log_evidence=peak.log_evidence if peak and not model.is_pooled else None,
            draws=draws,
            population=population,
        )
    return results


def _drawn(model: Model, labels: Sequence[Any], drawn: dict[str, Floats], row: int) -> Values:
    """Give a listener's values at one draw. ``labels`` name each trial's value of each kind."""
    values: dict[str, Any] = {p.name: p.plain(p.low) for p in model.parameters}
    for p, names in zip(model.free, labels, strict=True):
        if p.name in drawn:
            values[p.name] = float(drawn[p.name][row])
        else:
            values[p.name] = np.array([drawn[name][row] for name in names])
    return values


def _one(model: Model, trials: pd.DataFrame, at: Callable[[int], Values], row: int) -> Response:
    return model.predict(trials, at(row))


def _stacked(
    model: Model, trials: pd.DataFrame, at: Callable[[int], Values], rows: Ints
) -> Response:
    """Predict at many draws, by the same likelihood as the posterior was found with."""
    predict = model.predictor(trials)
    return Stacked([predict(at(row)) for row in rows])


def _population(layout: Layout, peak: MAP, trials: pd.DataFrame) -> Population:
    """Sample each group's mean and SD of the parameters that have a spread.

    The joint fit has one spread for all groups, and knows nothing of pairing. So each listener's
    Gaussian likelihood is taken out of it, and given to the sampler that grids use.
    """
    rng, kinds = np.random.default_rng(0), layout.own_kinds
    slots = [s for s, n in enumerate(kinds) if layout.free[n].spread and not layout.free[n].group]
    parents = layout.parents[:, slots]
    centres, units = layout.centre[parents[0]], layout.prior_sds[parents[0]]
    own = peak.position[layout.shared :].reshape(layout.parents.shape)[:, slots]
    prior_precisions = peak.spreads[slots] ** -2
    precisions = (
        1 / peak.information.conditional.diagonal(axis1=1, axis2=2)[:, slots] - prior_precisions
    )
    precisions = np.maximum(precisions, _LEAST_PRECISION * prior_precisions)
    alone = own + (own - peak.position[parents]) * prior_precisions / precisions
    standard, variances = (alone - centres) / units, 1 / precisions / units**2
    kernels = Kernels(standard[None, :, None], variances[None], np.zeros((1, len(own), 1)))
    parameters = {}
    for slot in slots:
        p, names = layout.free[kinds[slot]], layout.units[kinds[slot]]
        name = names[np.sum(kinds[:slot] == kinds[slot])]
        parameters[f"{p.name}[{name}]" if names[1:] else p.name] = p
    to_natural = [partial(_natural, layout, place) for place in parents[0]]
    population, _ = sampled(
        kernels, trials.drop_duplicates("listener"), parameters, to_natural, rng
    )
    means, covariance = population.means.copy(), peak.information.shared_covariance
    errors = rng.multivariate_normal(np.zeros(layout.shared), covariance, len(means))
    for n, places in enumerate(parents.T):
        # The sampler held the other shared values still, and a mean moves along with them.
        by_group = pd.Series(places).groupby(layout.group_of).first().to_numpy()
        others = np.setdiff1d(np.arange(layout.shared), places)
        slopes = np.linalg.solve(covariance[others][:, others], covariance[others][:, by_group])
        means[..., n] += errors[:, others] @ slopes / units[n]
    return replace(population, means=means)


def _natural(layout: Layout, place: int, standard: Floats) -> Floats:
    """Give the values that lie so many SDs from the middle of the prior of a group's mean."""
    scaled = layout.centre[place] + layout.prior_sds[place] * standard
    return layout.natural(layout.kinds[place], scaled.clip(layout.low[place], layout.high[place]))


def _merged(
    trials: pd.DataFrame, folds: Sequence[tuple[int, HeldOut, float]]
) -> tuple[HeldOut, list[float]]:
    """Take each trial's prediction from the fit that held it out, and list each fold's support."""
    numbers, parts, evidences = zip(*folds, strict=True)
    support = pd.Series(evidences, numbers).reindex(range(max(numbers) + 1)).tolist()
    return merged(parts, np.searchsorted(numbers, trials.fold)), support
