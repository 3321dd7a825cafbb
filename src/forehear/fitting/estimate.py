"""One listener under one model: the estimates, and a prediction for each trial held out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import softmax

from forehear.core.arrays import Flags, Ints
from forehear.core.errors import InputError, check_choice, check_integer, listing

from .model import Grid, Model, log_likelihoods
from .posterior import likelihood_map, posterior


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

    def axes(self, model: Model) -> list[int]:
        """Those to be mapped, if the model has both and they are free."""
        free = {p.name: axis for axis, p in enumerate(model.parameters) if not p.is_fixed}
        has_both = len(set(self.map) & set(free)) == len(self.map) == 2
        return [free[name] for name in self.map] if has_both else []


@dataclass(frozen=True)
class Fit:
    """``held_out`` is each trial's probability of response 1, given the other folds' responses.

    ``at_bound`` names parameters whose likeliest value is at an end of their range.
    """

    values: dict[str, float]
    at_bound: list[str]
    held_out: list[float]
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    log_evidence: float | None = None
    map: list[list[float]] | None = None


def estimate(grid: Grid, rows: Ints, trials: pd.DataFrame, method: Method) -> Fit:
    """``rows`` are the trials' places among the grid's stimuli. A response may be NaN."""
    parameters, answered = grid.model.parameters, trials.response.notna().to_numpy()
    yes, folds = trials.response.to_numpy() == 1, np.arange(len(trials)) % method.folds
    priors, held_out = [p.prior for p in parameters], np.empty(len(trials))
    log_likelihood, mapped = grid.log_likelihood(rows[answered], yes[answered]), None
    if axes := method.axes(grid.model):
        mapped = likelihood_map(log_likelihood, priors, axes).tolist()

    if method.name != "posterior":
        place = np.unravel_index(_best(grid, rows, trials, answered, method), grid.model.shape)
        for fold in np.unique(folds):
            cell = _best(grid, rows, trials, answered & (folds != fold), method)
            held_out[folds == fold] = grid.probability(np.array([cell]), rows[folds == fold])[0]
        pairs = list(zip(parameters, map(int, place), strict=True))
        return Fit(
            values={p.name: float(p.values[cell]) for p, cell in pairs},
            at_bound=[p.name for p, cell in pairs if p.is_at_bound(cell)],
            held_out=held_out.tolist(),
            map=mapped,
        )

    found = posterior(log_likelihood, priors)
    probability = grid.probability(found.draws, rows)
    each = log_likelihoods(probability, yes) * answered
    for fold in np.unique(folds):
        # From the draws' root of the whole likelihood, to the likelihood of the other folds.
        weights = softmax(each.sum(axis=1) / 2 - each[:, folds == fold].sum(axis=1))
        held_out[folds == fold] = weights @ probability[:, folds == fold]
    marginals = list(zip(parameters, found.marginals, strict=True))
    summaries = {p.name: p.summary(marginal) for p, marginal in marginals}
    return Fit(
        values={name: mean for name, (mean, _, _) in summaries.items()},
        at_bound=[
            p.name for p, marginal in marginals if p.is_at_bound(int(np.argmax(marginal / p.prior)))
        ],
        held_out=held_out.tolist(),
        intervals={name: (low, high) for name, (_, low, high) in summaries.items()},
        log_evidence=found.log_evidence,
        map=mapped,
    )


def _best(grid: Grid, rows: Ints, trials: pd.DataFrame, used: Flags, method: Method) -> int:
    """The cell of least loss. Likelihood settles ties, and so whatever the loss ignores."""
    log_likelihood = grid.log_likelihood(rows[used], trials.response.to_numpy()[used] == 1)
    if method.name != "likelihood" and used.any():
        loss = grid.loss(method.name, rows[used], trials[used])
        np.copyto(log_likelihood, -np.inf, where=loss > loss.min() + 1e-12)
    return int(log_likelihood.argmax())
