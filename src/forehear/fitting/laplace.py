"""The engine for smooth models with many or shared parameters: the Laplace approximation.

It climbs to the peak of the posterior (see `optimizer`), and takes the posterior to be Gaussian
there. Unless it states another, a parameter has a weak Gaussian prior on its scale, about the
middle of its typical range.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats, Ints

from .fits import Fit
from .folds import HeldOut, held_out, merged, own_generator
from .grid import Stacked
from .layout import Layout, labels_of
from .model import Model
from .optimizer import MAP, Optimizer
from .population import Population
from .posterior import DRAWS, Draws
from .responses import Response

_POPULATION_DRAWS = 4000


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
        response = model.predict(blind, optimizer.values(peak.position))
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
        population = _population(layout, peak) if layout.is_child.any() else None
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
            one = partial(_predicted, model, trials.iloc[rows], [x[rows] for x in labels], drawn)
            draws = Draws(drawn, partial(_stacked, one), one)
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


def _predicted(
    model: Model, trials: pd.DataFrame, labels: Sequence[Any], drawn: dict[str, Floats], row: int
) -> Response:
    """Predict a listener's trials at one draw. ``labels`` name each trial's value of each kind."""
    values: dict[str, Any] = {p.name: p.plain(p.low) for p in model.parameters}
    for p, names in zip(model.free, labels, strict=True):
        if p.name in drawn:
            values[p.name] = float(drawn[p.name][row])
        else:
            values[p.name] = np.array([drawn[name][row] for name in names])
    return model.predict(trials, values)


def _stacked(one: Any, rows: Ints) -> Response:
    return Stacked([one(row) for row in rows])


def _population(layout: Layout, peak: MAP) -> Population:
    """Draw each group's mean and SD of the parameters that have a spread.

    The means have a t distribution, since the spreads are estimated. A spread is as well known as
    it would be from as many exactly measured listeners as the sum of their squared reliabilities.
    """
    rng = np.random.default_rng(0)
    groups = len(layout.groups)
    kinds = layout.own_kinds
    slots = [s for s, n in enumerate(kinds) if layout.free[n].spread and not layout.free[n].group]
    firsts = [np.flatnonzero(layout.group_of == group)[0] for group in range(groups)]
    places = layout.parents[firsts][:, slots]
    spreads = peak.spreads[slots]
    covariance = peak.information.shared_covariance[np.ix_(places.ravel(), places.ravel())]
    errors = rng.multivariate_normal(np.zeros(places.size), covariance, _POPULATION_DRAWS)
    degrees = max(len(layout.listeners) - groups, 1)
    errors /= np.sqrt(rng.chisquare(degrees, (_POPULATION_DRAWS, 1)) / degrees)
    unexplained = peak.information.conditional.diagonal(axis1=1, axis2=2)[:, slots] / spreads**2
    known = np.maximum(((1 - unexplained) ** 2).mean(axis=0) * degrees, 0.5)
    sds = spreads / np.sqrt(rng.chisquare(known, (_POPULATION_DRAWS, len(slots))) / known)
    parameters = {}
    for slot in slots:
        p, units = layout.free[kinds[slot]], layout.units[kinds[slot]]
        unit = units[np.sum(kinds[:slot] == kinds[slot])]
        parameters[f"{p.name}[{unit}]" if units[1:] else p.name] = p
    return Population(
        parameters=parameters,
        to_natural=[partial(_natural, layout, kinds[slot]) for slot in slots],
        groups=layout.groups,
        means=peak.position[places] + errors.reshape(-1, *places.shape),
        sds=np.repeat(sds[:, None], groups, axis=1),
        person_sds=np.zeros_like(sds),
    )


def _natural(layout: Layout, n: int, scaled: Floats) -> Floats:
    its = np.flatnonzero(layout.kinds == n)[0]
    return layout.natural(n, scaled.clip(layout.low[its], layout.high[its]))


def _merged(
    trials: pd.DataFrame, folds: Sequence[tuple[int, HeldOut, float]]
) -> tuple[HeldOut, list[float]]:
    """Take each trial's prediction from the fit that held it out, and list each fold's support."""
    numbers, parts, evidences = zip(*folds, strict=True)
    support = pd.Series(evidences, numbers).reindex(range(max(numbers) + 1)).tolist()
    return merged(parts, np.searchsorted(numbers, trials.fold)), support
