"""Partial pooling of listeners who were each fitted alone, by reweighting their posterior draws.

A parameter's place in its range goes through the probit function, so that the prior of a single
fit is a standard normal. A listener's draws, divided by that prior, stand for their likelihood.
Each draw is widened to a small Gaussian kernel (Liu and West 2001), so that the population can be
narrower than the gaps between draws. `gibbs` then samples the population.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats

from .fits import Fit
from .folds import held_out, merged
from .gibbs import TURNS, Chain, Kernels, sample, sampled
from .model import Model
from .parameters import Parameter
from .population import Population
from .posterior import CHAINS, DRAWS

DESCRIPTION = (
    "The listeners' fits on the grid were then partially pooled, by Gibbs sampling of their "
    "posterior draws. The probit of each parameter's place in its range was taken to be normally "
    "distributed within a group, with a standard normal prior on its mean and a half-normal prior "
    "on its SD. The reported estimates are those after pooling."
)
_BANDWIDTH = 0.3  # of a kernel, as a share of the SD of a listener's draws
_FOLD_TURNS = 150


def pooled(
    model: Model, fits: dict[str, Fit], listeners: dict[str, pd.DataFrame]
) -> dict[str, Fit]:
    """Revise fits that have their draws. No fold's population sees that fold's responses."""
    rng = np.random.default_rng(0)
    firsts = pd.concat(trials.head(1) for trials in listeners.values())
    parameters, everyone = model.free, pd.concat(listeners.values(), ignore_index=True)
    alone = pd.DataFrame([fits[name].values for name in listeners], list(listeners))
    by_trial = {str(name): x.to_numpy() for name, x in alone.loc[everyone.listener].items()}
    excess = model.overdispersion(everyone, by_trial)
    whole = [
        {p.name: p.tempered(draws.values[p.name], excess) for p in parameters}
        for draws in filter(None, (fits[name].draws for name in listeners))
    ]
    population, chain = population_of(whole, firsts, parameters, rng)
    folds = range(max(len(fit.fold_draws) for fit in fits.values()))
    # A listener with fewer trials than folds has nothing to hold out of the later ones.
    by_fold = [
        [[*fit.fold_draws, *[fit.draws] * len(folds)][n] for n in folds]
        for fit in map(fits.__getitem__, listeners)
    ]
    probits = np.array([[_probits(x.values, parameters) for x in each if x] for each in by_fold])
    blind = sample(_kernels(probits.swapaxes(0, 1)), firsts, _FOLD_TURNS, rng).kernels
    revised = {}
    thinning = TURNS * CHAINS // DRAWS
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
    named = {p.name: p for p in parameters}
    return sampled(
        _kernels(probits[None]), listeners, named, [p.at_probit for p in parameters], rng
    )


def _kernels(draws: Floats) -> Kernels:
    """Turn posterior draws (batch, listener, draw, parameter) into likelihoods."""
    mean = draws.mean(axis=2, keepdims=True)
    spread = draws.std(axis=2, keepdims=True)
    shrunk = mean + np.sqrt(1 - _BANDWIDTH**2) * (draws - mean)  # so the variance stays as it was
    width = np.clip(_BANDWIDTH * spread, 1e-6, 0.5) ** 2
    centres, variance = shrunk / (1 - width), width / (1 - width)  # after dividing by the prior
    return Kernels(centres, variance[:, :, 0], (shrunk * centres).sum(axis=3) / 2)


def _probits(values: dict[str, Floats], parameters: Sequence[Parameter]) -> Floats:
    return np.column_stack([p.probit_of(values[p.name]) for p in parameters])
