"""Partial pooling of listeners who were each fitted alone, by reweighting their posterior draws.

A parameter's place in its range goes through the probit function, so that the prior of a single
fit is a standard normal. On that scale, a group's values are normal. The prior of its mean is a
standard normal, and that of its SD is half-normal. If people take several conditions, each person
also has an offset that is the same in all of them.

A listener's draws, divided by the prior, stand for their likelihood. Each draw is widened to a
small Gaussian kernel (Liu and West 2001), so that the population can be narrower than the gaps
between draws. A Gibbs sampler then takes turns to choose a kernel for each listener, and to update
the population. It runs a batch of problems at once, such as several chains or several folds.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats, Ints

from .fits import Fit
from .folds import GROUP, PERSON, held_out, merged
from .parameters import Parameter
from .population import Population
from .posterior import CHAINS, DRAWS

_BANDWIDTH = 0.3  # of a kernel, as a share of the SD of a listener's draws
_CANDIDATES = 24  # kernels that a listener may move to in one turn
_TURNS, _FOLD_TURNS, _WARM_UP = 1000, 150, 150
_SD_PRIOR = 0.5
_SDS = np.geomspace(1e-4, 2, 64)  # the cells in which an SD is sampled


class Chain(NamedTuple):
    """Samples on the probit scale, by (turn, batch) and then by group or listener, and parameter.

    ``kernels`` has the draw that each listener was given.
    """

    means: Floats
    sds: Floats
    person_sds: Floats
    listeners: Floats
    kernels: Ints


def pooled(
    fits: dict[str, Fit], listeners: dict[str, pd.DataFrame], parameters: Sequence[Parameter]
) -> dict[str, Fit]:
    """Revise fits that have their draws. No fold's population sees that fold's responses."""
    rng = np.random.default_rng(0)
    firsts = pd.concat(trials.head(1) for trials in listeners.values())
    whole = [fits[name].draws for name in listeners]
    population, chain = population_of([x.values for x in whole if x], firsts, parameters, rng)
    folds = range(max(len(fit.fold_draws) for fit in fits.values()))
    # A listener with fewer trials than folds has nothing to hold out of the later ones.
    by_fold = [
        [[*fit.fold_draws, *[fit.draws] * len(folds)][n] for n in folds]
        for fit in map(fits.__getitem__, listeners)
    ]
    probits = np.array([[_probits(x.values, parameters) for x in each if x] for each in by_fold])
    blind = sample(probits.swapaxes(0, 1), *_indices(firsts), _FOLD_TURNS, rng).kernels
    revised = {}
    thinning = _TURNS * CHAINS // DRAWS
    for j, (name, trials) in enumerate(listeners.items()):
        fit = fits[name]
        weights = np.full((_FOLD_TURNS, len(trials)), 1 / _FOLD_TURNS)
        predictions = [
            held_out(draws.predict(blind[:, n, j]), trials, weights)
            for n, draws in enumerate(fit.fold_draws)
        ]
        samples = chain.listeners[:, :, j].T  # (parameter, chain, turn)
        values = {p.name: p.at_probit(samples[n]) for n, p in enumerate(parameters)}
        spans = {p.name: p.summary_of(values[p.name].ravel()) for p in parameters}
        assert fit.draws is not None
        kept = {key: x[:, ::thinning].ravel() for key, x in values.items()}
        revised[name] = replace(
            fit,
            values=fit.values | {key: span[0] for key, span in spans.items()},
            intervals=fit.intervals | {key: span[1:] for key, span in spans.items()},
            **merged(predictions, trials.fold.to_numpy())._asdict(),
            log_evidence=None,
            draws=fit.draws.chosen(chain.kernels[::thinning, :, j].T.ravel(), kept),
            fold_draws=(),
            population=population,
        )
    return revised


def population_of(
    draws: Sequence[dict[str, Floats]],
    listeners: pd.DataFrame,
    parameters: Sequence[Parameter],
    rng: np.random.Generator,
) -> tuple[Population, Chain]:
    """Sample the population from each listener's draws. ``listeners`` has a row for each."""
    probits = np.array([_probits(values, parameters) for values in draws])
    batch = np.broadcast_to(probits, (CHAINS, *probits.shape))
    chain = sample(batch, *_indices(listeners), _TURNS, rng)
    means, sds, person_sds = (x.swapaxes(0, 1).reshape(-1, *x.shape[2:]) for x in chain[:3])
    population = Population(
        parameters={p.name: p for p in parameters},
        to_natural=[p.at_probit for p in parameters],
        groups=list(listeners[GROUP].cat.categories) if GROUP in listeners else [""],
        means=means,
        sds=sds,
        person_sds=person_sds,
    )
    return population, chain


def sample(draws: Floats, group: Ints, person: Ints, turns: int, rng: np.random.Generator) -> Chain:
    """Run the Gibbs sampler on draws (batch, listener, draw, parameter) on the probit scale."""
    centres, variance, log_weights = _kernels(draws)
    batch, listeners, count, _ = draws.shape
    in_group = 1.0 * (group == np.arange(group.max() + 1)[:, None])
    in_person = 1.0 * (person == np.arange(person.max() + 1)[:, None])
    is_paired = len(in_person) < listeners
    centres = centres.reshape(-1, centres.shape[-1])
    log_weights = log_weights.ravel()
    chosen = first = count * np.arange(batch * listeners).reshape(batch, listeners, 1)
    means = in_group @ draws.mean(axis=2) / in_group.sum(axis=1)[:, None]
    sds = np.broadcast_to(draws.mean(axis=2).std(axis=1, keepdims=True) + 0.01, means.shape)
    offsets = np.zeros((batch, len(in_person), 1))
    person_sds = sds[:, :1] * is_paired
    samples = []
    for _ in range(_WARM_UP + turns):
        expected = means[:, group] + offsets[:, person]
        total = sds[:, group] ** 2 + variance
        others = first + rng.integers(count, size=(batch, listeners, _CANDIDATES))
        candidates = np.concatenate([chosen, others], axis=2)
        squares = (centres[candidates] - expected[:, :, None]) ** 2
        log_odds = log_weights[candidates] - (squares @ (0.5 / total[..., None]))[..., 0]
        best = (log_odds + rng.gumbel(size=log_odds.shape)).argmax(axis=2)
        chosen = np.take_along_axis(candidates, best[..., None], 2)
        y = centres[chosen[..., 0]]
        precisions = 1 + in_group @ (1 / total)
        means = _normal(in_group @ ((y - offsets[:, person]) / total), precisions, rng)
        if is_paired:
            precisions = person_sds**-2 + in_person @ (1 / total)
            offsets = _normal(in_person @ ((y - means[:, group]) / total), precisions, rng)
            # The offsets and the means can trade a constant, which one turn would hardly move.
            pull = offsets.sum(axis=1, keepdims=True) / person_sds**2 - means.sum(1, keepdims=True)
            shift = _normal(pull, len(in_person) / person_sds**2 + len(in_group), rng)
            means, offsets = means + shift, offsets - shift
            person_sds = _sds(offsets, np.zeros_like(offsets), np.ones((1, len(in_person))), rng)
        expected = means[:, group] + offsets[:, person]
        sds = _sds(y - expected, variance, in_group, rng)
        prior = sds[:, group] ** -2
        values = _normal(y / variance + expected * prior, 1 / variance + prior, rng)
        samples.append((means, sds, person_sds[:, 0], values, chosen[..., 0] % count))
    return Chain(*map(np.array, zip(*samples[_WARM_UP:], strict=True)))


def _kernels(draws: Floats) -> tuple[Floats, Floats, Floats]:
    """Turn posterior draws into a likelihood: each kernel's centre, variance and log weight."""
    mean = draws.mean(axis=2, keepdims=True)
    spread = draws.std(axis=2, keepdims=True)
    shrunk = mean + np.sqrt(1 - _BANDWIDTH**2) * (draws - mean)  # so the variance stays as it was
    width = np.clip(_BANDWIDTH * spread, 1e-6, 0.5) ** 2
    centres, variance = shrunk / (1 - width), width / (1 - width)  # after dividing by the prior
    return centres, variance[:, :, 0], (shrunk * centres).sum(axis=3) / 2


def _normal(weighted_sum: Floats, precision: Floats, rng: np.random.Generator) -> Floats:
    return (weighted_sum + np.sqrt(precision) * rng.standard_normal(weighted_sum.shape)) / precision


def _sds(residuals: Floats, variance: Floats, members: Floats, rng: np.random.Generator) -> Floats:
    """Sample each group's SD, from residuals (batch, listener, parameter) with known noise."""
    total = (variance[..., None] + _SDS**2).astype(np.float32)
    nats = -(np.log(total) + residuals[..., None].astype(np.float32) ** 2 / total) / 2
    log_odds = (members @ nats.reshape(*nats.shape[:2], -1)).reshape(len(nats), -1, *nats.shape[2:])
    log_odds += np.log(_SDS) - (_SDS / _SD_PRIOR) ** 2 / 2  # a cell's width grows with its SD
    cells = (log_odds + rng.gumbel(size=log_odds.shape)).argmax(axis=-1)
    return np.asarray(_SDS[cells] * (_SDS[1] / _SDS[0]) ** rng.uniform(-0.5, 0.5, cells.shape))


def _indices(listeners: pd.DataFrame) -> tuple[Ints, Ints]:
    """Number each listener's group, and the person that they are."""
    group = listeners[GROUP].cat.codes if GROUP in listeners else np.zeros(len(listeners))
    return np.asarray(group, np.int64), pd.factorize(listeners.get(PERSON, listeners.listener))[0]


def _probits(values: dict[str, Floats], parameters: Sequence[Parameter]) -> Floats:
    return np.column_stack([p.probit_of(values[p.name]) for p in parameters])
