"""A Gibbs sampler of the population that listeners come from, which both engines use.

A group's values are normal on a standard scale, where the prior of a single fit is a standard
normal. So is the prior of the group's mean, and that of its SD is half-normal. If people take
several conditions, each person also has an offset that is the same in all of them.

Each listener's likelihood is a mixture of Gaussian kernels. The sampler takes turns to choose a
kernel for each listener, and to update the population. It runs a batch of problems at once, such
as several chains or several folds.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats, Ints

from .folds import GROUP, people_in
from .parameters import Parameter
from .population import Population
from .posterior import CHAINS

TURNS, _WARM_UP = 1000, 150
_CANDIDATES = 24  # kernels that a listener may move to in one turn
_SD_PRIOR = 0.5
_SDS = np.geomspace(1e-4, 2, 64)  # the cells in which an SD is sampled


class Kernels(NamedTuple):
    """Each listener's likelihood, as a mixture of Gaussians on the standard scale.

    ``centres`` is (batch, listener, kernel, parameter). ``variance`` is the same for all kernels,
    and ``log_weights`` for all parameters.
    """

    centres: Floats
    variance: Floats
    log_weights: Floats


class Chain(NamedTuple):
    """Samples on the probit scale, by (turn, batch) and then by group or listener, and parameter.

    ``kernels`` has the draw that each listener was given.
    """

    means: Floats
    sds: Floats
    person_sds: Floats
    listeners: Floats
    kernels: Ints


def sampled(
    kernels: Kernels,
    listeners: pd.DataFrame,
    parameters: Mapping[str, Parameter],
    to_natural: Sequence[Callable[[Floats], Floats]],
    rng: np.random.Generator,
) -> tuple[Population, Chain]:
    """Run several chains on a batch of one, and gather their samples of the population."""
    chain = sample(Kernels(*(x.repeat(CHAINS, axis=0) for x in kernels)), listeners, TURNS, rng)
    means, sds, person_sds = (x.swapaxes(0, 1).reshape(-1, *x.shape[2:]) for x in chain[:3])
    population = Population(
        parameters=parameters,
        to_natural=to_natural,
        groups=list(listeners[GROUP].cat.categories) if GROUP in listeners else [""],
        means=means,
        sds=sds,
        person_sds=person_sds,
    )
    return population, chain


def sample(kernels: Kernels, firsts: pd.DataFrame, turns: int, rng: np.random.Generator) -> Chain:
    """Run the Gibbs sampler. ``firsts`` has a trial of each listener."""
    centres, variance, log_weights = kernels
    group, person = _indices(firsts)
    batch, listeners, count, _ = centres.shape
    middles = centres.mean(axis=2) / (1 + variance)
    in_group = 1.0 * (group == np.arange(group.max() + 1)[:, None])
    in_person = 1.0 * (person == np.arange(person.max() + 1)[:, None])
    is_paired = len(in_person) < listeners
    centres = centres.reshape(-1, centres.shape[-1])
    log_weights = log_weights.ravel()
    chosen = first = count * np.arange(batch * listeners).reshape(batch, listeners, 1)
    means = in_group @ middles / in_group.sum(axis=1)[:, None]
    sds = np.broadcast_to(middles.std(axis=1, keepdims=True) + 0.01, means.shape)
    offsets = np.zeros((batch, len(in_person), 1))
    person_sds = sds[:, :1] * is_paired
    samples = []
    for _ in range(_WARM_UP + turns):
        expected = means[:, group] + offsets[:, person]
        total = sds[:, group] ** 2 + variance
        others = first + rng.integers(count, size=(batch, listeners, min(count, _CANDIDATES)))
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
            score = offsets.sum(axis=1, keepdims=True) / person_sds**2 - means.sum(1, keepdims=True)
            shift = _normal(score, len(in_person) / person_sds**2 + len(in_group), rng)
            means, offsets = means + shift, offsets - shift
            person_sds = _sds(offsets, np.zeros_like(offsets), np.ones((1, len(in_person))), rng)
        expected = means[:, group] + offsets[:, person]
        sds = _sds(y - expected, variance, in_group, rng)
        prior = sds[:, group] ** -2
        values = _normal(y / variance + expected * prior, 1 / variance + prior, rng)
        samples.append((means, sds, person_sds[:, 0], values, chosen[..., 0] % count))
    return Chain(*map(np.array, zip(*samples[_WARM_UP:], strict=True)))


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
    return np.asarray(group, np.int64), pd.factorize(people_in(listeners))[0]
