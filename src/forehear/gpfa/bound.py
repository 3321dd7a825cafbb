"""The variational bound on the spikes of some trials, and the Gaussian posterior that attains it.

    bound = sum over spikes of E[log rate] - integral of E[rate] - KL(posterior, prior)

Adam (2018) omits the logarithm from its log-joint, and makes the latents independent in the
posterior. Here they keep their covariance. The integral is by the trapezoid rule on the *nodes*.
The log rate is tabulated much more finely, and interpolated to each spike's own time, so that
the spikes enter through one sparse matrix.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from forehear.core.arrays import Floats, Ints
from forehear.gp.inference import consecutive

from .basis import Basis
from .spikes import Spikes

_NODES_PER_SPACING = 2
_TABULATED_PER_NODE = 16
_BATCH_ENTRIES = 250_000
_MOST_STEPS = 100
_HIGHEST_LOG_RATE = 20.0  # far above any neuron's, so that a wild step does not overflow


class Timeline:
    """Trials on one clock, which runs for ``span_s`` and is fine enough for these bases."""

    def __init__(self, spikes: Spikes, bases: Sequence[Basis], span_s: float) -> None:
        lengths_s, count = spikes.durations_s, len(spikes.trials)
        spacing_s = min(np.diff(basis.inducing_s).mean() for basis in bases)
        cells = int(np.ceil(_NODES_PER_SPACING * span_s / spacing_s))
        self.times_s = np.linspace(0, span_s, cells * _TABULATED_PER_NODE + 1)
        cell_s, self.counts = span_s / cells, spikes.counts()
        covered = (lengths_s[:, None] / cell_s - np.arange(cells)).clip(0, 1)
        # (trial, node): the weights that integrate straight lines between nodes up to a trial's end
        self.exposure_s = np.zeros((count, cells + 1))
        self.exposure_s[:, :-1] += cell_s * (covered - covered**2 / 2)
        self.exposure_s[:, 1:] += cell_s * covered**2 / 2
        place = spikes.time_s / self.times_s[1]
        before = place.astype(np.int64).clip(0, len(self.times_s) - 2)
        row, beyond = spikes.trial * len(self.times_s) + before, place - before
        self.spikes = sparse.coo_array(  # (trial and time, neuron)
            (np.append(1 - beyond, beyond), (np.append(row, row + 1), np.tile(spikes.neuron, 2))),
            (count * len(self.times_s), len(spikes.neurons)),
        )


class Marginals(NamedTuple):
    """The latents' mean (trial, node, latent) and covariance (trial, node, latent, latent)."""

    mean: Floats
    covariance: Floats


class Posterior(NamedTuple):
    """The posterior over all weights, a trial to a row. ``shift`` is precision times mean."""

    precision: Floats
    shift: Floats
    mean: Floats
    covariance: Floats
    latent_mean: Floats
    latent_covariance: Floats
    rates: Floats  # (trial, node, neuron): expected spikes
    bound: Floats

    @property
    def marginals(self) -> Marginals:
        return Marginals(self.latent_mean, self.latent_covariance)


class Gradient(NamedTuple):
    """The bound's gradient. ``table`` is by the bases' values at the timeline's times."""

    loadings: Floats
    offsets: Floats
    table: Floats
    variances: Floats


class Bound:
    """The variational bound for the trials of one timeline, under given parameters."""

    def __init__(
        self, timeline: Timeline, bases: Sequence[Basis], loadings: Floats, offsets: Floats
    ) -> None:
        self.timeline, self.bases, self.loadings, self.offsets = timeline, bases, loadings, offsets
        self._tables = [basis.at(timeline.times_s) for basis in bases]
        self._at_nodes = [table[::_TABULATED_PER_NODE].copy() for table in self._tables]
        self._blocks = weight_blocks(bases)
        self._pairs = list(combinations_with_replacement(range(len(bases)), 2))
        self._products = (loadings[:, :, None] * loadings[:, None]).reshape(len(loadings), -1)
        shape = (len(timeline.exposure_s), len(timeline.times_s), len(bases))
        self._drive = (timeline.spikes @ loadings).reshape(shape)
        self._spike_score = self._onto_weights(self._drive, self._tables)

    def maximised(self, near: Marginals | None = None, tolerance: float = 1e-4) -> Posterior:
        """Take natural-gradient steps, until one gains a trial less than ``tolerance`` nats."""
        active, size = np.arange(len(self._spike_score)), self._spike_score.shape[1]
        if near is None:
            prior = np.tile(np.eye(size), (len(active), 1, 1)), np.zeros_like(self._spike_score)
            best = self._posterior(*prior, active)
        else:
            first = self._target(near.mean, self._rates(near, active), active)
            best = self._posterior(*first, active)
        pace = np.ones(len(active))
        for _ in range(_MOST_STEPS):
            precision, shift = self._target(best.latent_mean[active], best.rates[active], active)
            if (held := 1 - pace[active]).any():
                precision += held[:, None, None] * (best.precision[active] - precision)
                shift += held[:, None] * (best.shift[active] - shift)
            tried = self._posterior(precision, shift, active)
            gain = tried.bound - best.bound[active]
            for old, new in zip(best, tried, strict=True):
                old[active[gain > 0]] = new[gain > 0]
            unsettled = np.abs(gain) > tolerance * pace[active]
            pace[active] = np.where(gain > 0, 1.5 * pace[active], pace[active] / 3).clip(max=1)
            if not len(active := active[unsettled]):
                break
        return best

    def gradient(self, best: Posterior) -> Gradient:
        """Differentiate with the posterior held, which is exact at the posterior's optimum."""
        count, rates = len(self.bases), best.rates.reshape(-1, len(self.offsets))
        means = [best.mean[:, block] for block in self._blocks]
        paths = np.stack([m @ table.T for m, table in zip(means, self._tables, strict=True)], -1)
        spread = rates.T @ best.latent_covariance.reshape(len(rates), -1)
        by_loadings = (
            self.timeline.spikes.T @ paths.reshape(-1, count)
            - rates.T @ best.latent_mean.reshape(-1, count)
            - np.einsum("nkl,nl->nk", spread.reshape(-1, count, count), self.loadings)
        )
        push, curvature = self._sites(best.rates)
        by_table = np.hstack([self._drive[..., k].T.copy() @ means[k] for k in range(count)])
        totals = np.einsum("rqkk->qk", curvature)
        for k, block in enumerate(self._blocks):
            by_nodes = by_table[::_TABULATED_PER_NODE, block]
            by_nodes += totals[:, [k]] * self._at_nodes[k] - push[..., k].T @ means[k]
            for j, other in enumerate(self._blocks):
                # Summing over trials first leaves one small matrix for each node.
                blocks = best.covariance[:, block, other].reshape(len(push), -1)
                summed = (curvature[..., k, j].T.copy() @ blocks).reshape(*by_nodes.shape, -1)
                by_nodes -= (summed @ self._at_nodes[j][..., None])[..., 0]
        by_offsets = self.timeline.counts - rates.sum(axis=0)
        return Gradient(by_loadings, by_offsets, by_table, -totals.sum(axis=0) / 2)

    def _rates(self, latents: Marginals, trials: Ints) -> Floats:
        shape = latents.mean.shape[:2]
        moments = np.dstack([latents.mean, latents.covariance.reshape(*shape, -1), np.ones(shape)])
        weights = np.column_stack([self.loadings, self._products / 2, self.offsets])
        rates = (moments.reshape(-1, weights.shape[1]) @ weights.T).reshape(*shape, -1)
        np.exp(np.minimum(rates, _HIGHEST_LOG_RATE, out=rates), out=rates)
        rates *= self.timeline.exposure_s[trials, :, None]
        return np.asarray(rates)

    def _sites(self, rates: Floats) -> tuple[Floats, Floats]:
        """Differentiate the expected spikes once and twice by the latents, at each node."""
        shape = (*rates.shape[:2], len(self.bases))
        flat = rates.reshape(-1, len(self.offsets))
        return (flat @ self.loadings).reshape(shape), (flat @ self._products).reshape(*shape, -1)

    def _target(self, mean: Floats, rates: Floats, trials: Ints) -> tuple[Floats, Floats]:
        """Give the posterior's precision and shift after a whole natural-gradient step."""
        (push, curvature), size = self._sites(rates), self._spike_score.shape[1]
        precision = np.empty((len(trials), size, size))
        for k, j in self._pairs:
            weighted = self._at_nodes[k].T.copy() * curvature[:, None, :, k, j].copy()
            block = weighted @ self._at_nodes[j]
            precision[:, self._blocks[k], self._blocks[j]] = block
            precision[:, self._blocks[j], self._blocks[k]] = block.mT
        precision[:, range(size), range(size)] += 1
        linearised = np.einsum("rqkl,rql->rqk", curvature, mean) - push
        return precision, self._spike_score[trials] + self._onto_weights(linearised, self._at_nodes)

    def _posterior(self, precision: Floats, shift: Floats, trials: Ints) -> Posterior:
        covariance, log_volume = _inverted(precision)
        mean = (covariance @ shift[..., None])[..., 0]
        latents = marginals(self.bases, self._at_nodes, mean, covariance)
        rates = self._rates(latents, trials)
        size = np.einsum("rii->r", covariance) + (mean**2).sum(axis=1) - mean.shape[1]
        fit = (self._spike_score[trials] * mean).sum(axis=1) - rates.sum(axis=(1, 2))
        bound = fit - (size + log_volume) / 2  # without the offsets' part in the spikes' log rates
        return Posterior(precision, shift, mean, covariance, *latents, rates, bound)

    @staticmethod
    def _onto_weights(values: Floats, tables: Sequence[Floats]) -> Floats:
        return np.hstack([values[..., k].copy() @ table for k, table in enumerate(tables)])


def batch_size(bases: Sequence[Basis], neurons: int) -> int:
    """Count the trials whose covariances and rates fit in the processor's cache."""
    sizes = [len(basis.inducing_s) for basis in bases]
    return 1 + _BATCH_ENTRIES // (sum(sizes) ** 2 + _NODES_PER_SPACING * max(sizes) * neurons)


def weight_blocks(bases: Sequence[Basis]) -> list[slice]:
    return consecutive([len(basis.inducing_s) for basis in bases])


def marginals(
    bases: Sequence[Basis], values: Sequence[Floats], mean: Floats, covariance: Floats
) -> Marginals:
    """Project the weights' posterior onto the times at which the bases have these ``values``."""
    blocks, count = weight_blocks(bases), len(bases)
    means = np.stack([mean[:, blocks[k]] @ values[k].T for k in range(count)], axis=-1)
    covariances = np.empty((*means.shape, count))
    for k, j in combinations_with_replacement(range(count), 2):
        entry = np.einsum("rqm,qm->rq", values[k] @ covariance[:, blocks[k], blocks[j]], values[j])
        if j == k:  # what the inducing points leave unexplained
            entry += bases[k].variance - (values[k] ** 2).sum(axis=1)
        covariances[..., k, j] = covariances[..., j, k] = entry
    return Marginals(means, covariances)


def _inverted(precisions: Floats) -> tuple[Floats, Floats]:
    """Give the inverses and log determinants, using the symmetry that NumPy would ignore."""
    factors = np.linalg.cholesky(precisions)
    log_volume = 2 * np.log(np.einsum("rii->ri", factors)).sum(axis=1)
    for factor in factors:
        lapack.dtrtri(factor.T, lower=False, overwrite_c=True)
    return factors.mT @ factors, log_volume
