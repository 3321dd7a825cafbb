"""The variational bound on the spikes of some trials, and the Gaussian posterior that attains it.

    bound = sum over spikes of E[log rate] - integral of E[rate] - KL(posterior, prior)

Adam (2018) omits the logarithm from its log-joint, and makes the latents independent in the
posterior. Here they keep their covariance. The integral is by the trapezoid rule on the *nodes*.
The log rate is tabulated much more finely, and interpolated to each spike's own time, so that
the spikes enter through one sparse matrix. Arrays are (segment, trial, ...).
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy import sparse

from forehear.core.arrays import Floats, Ints

from .basis import Basis
from .chain import Chain
from .rates import Marginals, Population
from .spikes import Spikes

NODES_PER_SPACING = 2
_TABULATED_PER_NODE = 16
_BATCH_ENTRIES = 250_000
_MOST_STEPS = 100
_FIRST_PACE = 0.25  # a whole step from rest would overshoot wherever the rates are unusually high


class Timeline:
    """Trials on one clock, which runs through a chain and is fine enough for its bases."""

    def __init__(self, spikes: Spikes, chain: Chain) -> None:
        spacing_s = min(np.diff(basis.inducing_s).mean() for basis in chain.bases)
        cells = int(np.ceil(NODES_PER_SPACING * chain.length_s / spacing_s - 1e-9))
        self.times_s = np.linspace(0, chain.length_s, cells * _TABULATED_PER_NODE + 1)
        cell_s, shape = chain.length_s / cells, (chain.count, len(spikes.trials))
        earlier = np.arange(chain.count * cells).reshape(-1, 1, cells)
        covered = (spikes.durations_s[:, None] / cell_s - earlier).clip(0, 1)
        # The nodes' weights, which integrate straight lines between them up to a trial's end.
        self.exposure_s = np.zeros((*shape, cells + 1))
        self.exposure_s[..., :-1] += cell_s * (covered - covered**2 / 2)
        self.exposure_s[..., 1:] += cell_s * covered**2 / 2
        place, steps = spikes.time_s / self.times_s[1], len(self.times_s) - 1
        before = place.astype(np.int64).clip(0, chain.count * steps - 1)
        (segment, step), beyond = np.divmod(before, steps), place - before
        row = (segment * shape[1] + spikes.trial) * len(self.times_s) + step
        places = (
            np.append(row, row + 1).astype(np.int32),
            np.tile(spikes.neuron, 2).astype(np.int32),
        )
        self.spikes = sparse.coo_array(  # (segment and trial and time, neuron)
            (np.append(1 - beyond, beyond), places),
            (shape[0] * shape[1] * len(self.times_s), len(spikes.neurons)),
        )


class Posterior(NamedTuple):
    """The posterior over each segment's weights, and what follows from it at the nodes.

    It is the prior times a Gaussian, which has the precision ``sites`` in the latents at each node.
    ``shift`` is the weights' precision times their mean.
    """

    sites: Floats
    shift: Floats
    mean: Floats
    covariance: Floats
    latent_mean: Floats
    latent_covariance: Floats
    slope: Floats
    curvature: Floats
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
    """The variational bound for the trials of one timeline, under given parameters.

    It leaves out the offsets' part in the spikes' log rates, which no posterior changes.
    """

    def __init__(self, timeline: Timeline, chain: Chain, population: Population) -> None:
        self.timeline, self.chain, self.population = timeline, chain, population
        self._tables = chain.tables(len(timeline.times_s) - 1)
        self._at_nodes = [table[:, ::_TABULATED_PER_NODE].copy() for table in self._tables]
        each = map(Basis.unexplained, chain.bases, self._at_nodes)
        self._unexplained = np.stack(np.broadcast_arrays(*each), axis=-1)
        shape = (*timeline.exposure_s.shape[:2], len(timeline.times_s), len(chain.bases))
        self._drive = (timeline.spikes @ population.loadings).reshape(shape)
        self._spike_score = _onto_weights(self._drive, self._tables)

    def maximised(self, near: Marginals | None = None, tolerance: float = 1e-4) -> Posterior:
        """Take natural-gradient steps, until one gains under ``tolerance`` nats a segment."""
        exposure_s = self.timeline.exposure_s
        active = np.arange(exposure_s.shape[1])
        _, slope, sites = self.population.expected(near or self._at_rest(), exposure_s)
        shift = self._shift(near.mean, slope, sites, active) if near else 0 * self._spike_score
        best = self._posterior(sites, shift, active)
        pace = np.full(len(active), 1.0 if near else _FIRST_PACE)
        for _ in range(_MOST_STEPS):
            sites = best.curvature[:, active]
            shift = self._shift(best.latent_mean[:, active], best.slope[:, active], sites, active)
            if (held := 1 - pace[active]).any():
                sites += held[:, None, None, None] * (best.sites[:, active] - sites)
                shift += held[:, None] * (best.shift[:, active] - shift)
            tried = self._posterior(sites, shift, active)
            gain = (tried.bound - best.bound[:, active]).mean(axis=0)
            if np.sum(gain > 0) == len(pace):
                best = tried
            else:
                for old, new in zip(best, tried, strict=True):
                    old[:, active[gain > 0]] = new[:, gain > 0]
            unsettled = np.abs(gain) > tolerance * pace[active]
            pace[active] = np.where(gain > 0, 2 * pace[active], pace[active] / 3).clip(max=1)
            if not len(active := active[unsettled]):
                break
        return best

    def gradient(self, best: Posterior) -> Gradient:
        """Differentiate a chain of one segment with the posterior held, as at its optimum."""
        (mean,), (covariance,) = best.mean, best.covariance
        slope, curvature, drive = best.slope[0], best.curvature[0], self._drive[0]
        blocks, at_nodes = self.chain.blocks, [table[0] for table in self._at_nodes]
        means = [mean[:, block] for block in blocks]
        paths = np.stack([m @ table[0].T for m, table in zip(means, self._tables, strict=True)], -1)
        by_loadings, by_offsets = self.population.gradient(best.marginals, self.timeline.exposure_s)
        by_loadings -= self.timeline.spikes.T @ paths.reshape(-1, len(blocks))
        by_table = np.hstack([drive[..., k].T.copy() @ means[k] for k in range(len(blocks))])
        totals = np.einsum("rqkk->qk", curvature)
        for k, block in enumerate(blocks):
            by_nodes = by_table[::_TABULATED_PER_NODE, block]
            by_nodes += totals[:, [k]] * at_nodes[k] - slope[..., k].T @ means[k]
            for j, other in enumerate(blocks):
                # Summing over trials first leaves one small matrix for each node.
                flat = covariance[:, block, other].reshape(len(slope), -1)
                summed = (curvature[..., k, j].T.copy() @ flat).reshape(*by_nodes.shape, -1)
                by_nodes -= (summed @ at_nodes[j][..., None])[..., 0]
        return Gradient(-by_loadings, -by_offsets, by_table, -totals.sum(axis=0) / 2)

    def _at_rest(self) -> Marginals:
        """Give latents that are known to be 0 at every node."""
        shape = (*self.timeline.exposure_s.shape, len(self.chain.bases))
        return Marginals(np.zeros(shape), np.zeros((*shape, shape[-1])))

    def _shift(self, mean: Floats, slope: Floats, curvature: Floats, trials: Ints) -> Floats:
        """Give the posterior's shift after a whole natural-gradient step."""
        linearised = np.einsum("srqkl,srql->srqk", curvature, mean) - slope
        return self._spike_score[:, trials] + _onto_weights(linearised, self._at_nodes)

    def _posterior(self, sites: Floats, shift: Floats, trials: Ints) -> Posterior:
        blocks, tables = self.chain.blocks, self._at_nodes
        information = np.empty((*shift.shape, self.chain.size))
        for k, j in combinations_with_replacement(range(len(blocks)), 2):
            block = (sites[..., k, j, None] * tables[j][:, None]).mT @ tables[k][:, None]
            information[..., blocks[j], blocks[k]] = block
            information[..., blocks[k], blocks[j]] = block.mT
        mean, covariance, log_ratio = self.chain.solved(information, shift)
        latents = marginals(self.chain, tables, mean, covariance)
        spikes, slope, curvature = self.population.expected(
            latents, self.timeline.exposure_s[:, trials]
        )
        # The prior's precision is the posterior's less the sites, which gives its expected square.
        squares = latents.covariance + latents.mean[..., None] * latents.mean[..., None, :]
        explained = np.einsum("srqkl,srqkl->sr", sites, squares)
        explained -= np.einsum("srqkk,sqk->sr", sites, self._unexplained)
        divergence = (np.vecdot(shift, mean) - explained + log_ratio) / 2
        bound = np.vecdot(self._spike_score[:, trials], mean) - spikes.sum(axis=2) - divergence
        return Posterior(sites, shift, mean, covariance, *latents, slope, curvature, bound)


def batch_size(chain: Chain) -> int:
    """Count the trials whose covariances fit in the processor's cache."""
    return int(1 + _BATCH_ENTRIES // (chain.count * chain.size**2))


def marginals(
    chain: Chain, values: Sequence[Floats], mean: Floats, covariance: Floats
) -> Marginals:
    """Project the weights' posterior onto the times at which the bases have these ``values``."""
    blocks, count = chain.blocks, len(values)
    means = np.stack([mean[..., blocks[k]] @ values[k].mT for k in range(count)], axis=-1)
    covariances = np.empty((*means.shape, count))
    for k, j in combinations_with_replacement(range(count), 2):
        crossed = values[k][:, None] @ covariance[..., blocks[k], blocks[j]]
        entry = np.einsum("srqm,sqm->srq", crossed, values[j])
        if j == k:
            entry += chain.bases[k].unexplained(values[k])[:, None]
        covariances[..., k, j] = covariances[..., j, k] = entry
    return Marginals(means, covariances)


def _onto_weights(values: Floats, tables: Sequence[Floats]) -> Floats:
    return np.concatenate([values[..., k].copy() @ table for k, table in enumerate(tables)], -1)
