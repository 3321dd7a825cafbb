"""The loadings, offsets, kernels and inducing points that maximise the bound.

L-BFGS moves them all at once, and each trial's posterior follows. How many inducing points a latent
needs depends on its time scale, so they are laid anew until the scales settle.
"""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize

from forehear.core.arrays import Floats
from forehear.core.errors import InputError

from .basis import FINEST_S, Basis, Kernel, evenly, spacing_for, time_scale_s
from .bound import Bound, Gradient, Timeline, batch_size
from .chain import Chain
from .effort import PIECE_SCALES, check_hours, learning_hours
from .rates import Marginals, Population
from .spikes import HALF_A_SPIKE, Spikes

_log = logging.getLogger(__name__)
_MOST_ROUNDS, _MOST_STEPS = 12, 200
_SETTLED = 1.25  # a latent may speed up by this factor before it needs more points
_PATIENCE, _NATS_PER_SPIKE = 5, 2e-5  # a round ends when so many steps each gain less than this
_SPIKES_PER_POINT = 10  # any more for each inducing point say little about the latents' kernels


class Learned(NamedTuple):
    loadings: Floats
    offsets: Floats
    bases: list[Basis]


def learn(spikes: Spikes, loadings: Floats, kernels: Sequence[Kernel]) -> Learned:
    offsets = np.log(spikes.mean_rates_hz()) - (loadings**2).sum(axis=1) / 2
    for _ in range(_MOST_ROUNDS):
        search = Search(spikes, loadings, offsets, kernels)
        learned = search.run()
        loadings, offsets = learned.loadings, learned.offsets
        kernels = [basis.kernel for basis in learned.bases]
        if min(map(time_scale_s, kernels)) < spikes.tick_s / _SETTLED:
            raise InputError(
                f"a latent follows the spike times' ticks of {spikes.tick_s:g} s; give its kernel "
                "bounds that keep it slower"
            )
        if not search.needs_more_points(kernels):
            return learned
    _log.warning("the latents' time scales had not settled; try fewer latents")
    return learned


class Search:
    """One round of optimisation, with a fixed number of inducing points."""

    # In nats a trial. Its posterior starts from the last step's, and so catches up.
    tolerance = 1e-2

    def __init__(
        self, spikes: Spikes, loadings: Floats, offsets: Floats, kernels: Sequence[Kernel]
    ) -> None:
        self._kernels, self._counts = kernels, spikes.counts()
        self._scales_s = np.array([time_scale_s(kernel) for kernel in kernels])
        check_hours(learning_hours(spikes, self._scales_s), spikes, self._scales_s)
        windows = spikes.in_parts(PIECE_SCALES * self._scales_s.min())
        self._span_s = span_s = windows.durations_s.max()
        inducing = [evenly(spacing_for(kernel), span_s) for kernel in kernels]
        chain = Chain.whole(list(map(Basis, kernels, inducing)), span_s)
        trials = len(windows.trials)
        batches = np.array_split(range(trials), -(-trials // batch_size(chain)))
        self._timelines = [Timeline(windows.of_trials(batch), chain) for batch in batches]
        self._near: list[Marginals | None] = [None] * len(self._timelines)
        self._highest, self._history = -np.inf, list[float]()
        telling = min(len(spikes.time_s), _SPIKES_PER_POINT * trials * chain.size)
        self._enough = _NATS_PER_SPIKE * _PATIENCE * max(telling, 1000)

        # Each parameter is searched in units of about its standard error, within a reach.
        errors, count = 1 / np.sqrt(self._counts + 1.0), len(kernels)
        neurons = np.column_stack([loadings, offsets])
        parts = [
            (neurons.ravel(), np.outer(errors, [2] * count + [1]).ravel(), np.inf),
            (np.eye(count, count + 1).ravel(), 2 / np.sqrt(trials * max(map(len, inducing))), 0.5),
        ]
        for kernel, z in zip(kernels, inducing, strict=True):
            parts.append((kernel.theta, 2 / np.sqrt(trials * len(z)), 1))
            parts.append((z, 3 * z[1] / np.sqrt(trials), 0.45 * z[1]))
        self._edges = np.cumsum([len(values) for values, *_ in parts])[:-1]
        self.start, self._units, reach = np.hstack([np.broadcast_arrays(*part) for part in parts])
        self._low, self._high = self.start - reach, self.start + reach
        lows, highs = (self._parts(ends)[2::2] for ends in (self._low, self._high))  # the thetas'
        for kernel, low, high in zip(kernels, lows, highs, strict=True):
            limits = kernel.bounds.reshape(-1, 2).T
            low[:], high[:] = low.clip(*limits), high.clip(*limits)

    def run(self) -> Learned:
        def objective(scaled: Floats) -> tuple[float, Floats]:
            value, gradient = self.value_and_gradient(scaled * self._units)
            return -value, -gradient * self._units

        def stop_if_done(xk: Floats) -> None:
            self._history.append(self._highest)
            kernels = [basis.kernel for basis in self._unpacked(xk * self._units)[2]]
            if len(self._history) > _PATIENCE and (
                self._highest - self._history[-1 - _PATIENCE] < self._enough
                or self.needs_more_points(kernels)
            ):
                raise StopIteration

        optimum = optimize.minimize(
            objective,
            self.start / self._units,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(self._low / self._units, self._high / self._units),
            callback=stop_if_done,
            options={"maxiter": _MOST_STEPS, "maxcor": 20},
        )
        return Learned(*self._unpacked(optimum.x * self._units))

    def needs_more_points(self, kernels: Sequence[Kernel]) -> bool:
        """Tell whether a latent is now too fast for its points, or so slow that fewer would do."""
        scales_s = np.array([time_scale_s(kernel) for kernel in kernels])
        too_fast = (scales_s < self._scales_s / _SETTLED) & (self._scales_s > _SETTLED * FINEST_S)
        return bool((too_fast | (scales_s > 2 * self._scales_s)).any())

    def value_and_gradient(self, vector: Floats) -> tuple[float, Floats]:
        """Compute the bound, with a standard normal prior on each loading, and its gradient."""
        loadings, offsets, bases = self._unpacked(vector)
        counts = self._counts + HALF_A_SPIKE
        value = counts @ offsets - (loadings**2).sum() / 2
        chain, population = Chain.whole(bases, self._span_s), Population(loadings, offsets)
        each, near = [], []
        for timeline, guess in zip(self._timelines, self._near, strict=True):
            bound = Bound(timeline, chain, population)
            best = bound.maximised(guess, self.tolerance)
            value += best.bound.sum()
            each.append(bound.gradient(best))
            near.append(best.marginals)
        if value > self._highest:
            self._highest, self._near = value, list(near)
        by = Gradient(*(np.sum(parts, axis=0) for parts in zip(*each, strict=True)))
        by_neuron = np.column_stack([by.loadings - loadings, by.offsets + counts])
        unmixed, mixing = self._factors(vector)
        gradient = [(by_neuron @ mixing.T).ravel(), (unmixed.T @ by_neuron)[:-1].ravel()]
        for basis, w, by_variance in zip(bases, chain.blocks, by.variances, strict=True):
            gradient += basis.gradient(timeline.times_s, by.table[:, w], by_variance)
        return float(value), np.concatenate(gradient)

    def _parts(self, vector: Floats) -> list[Floats]:
        """Split a vector into the two factors, and each latent's theta and inducing points."""
        return np.split(vector, self._edges)

    def _factors(self, vector: Floats) -> tuple[Floats, Floats]:
        """Give two matrices whose product has a row of loadings and an offset for each neuron.

        The second mixes, scales and shifts the latents. Only their priors resist that, however many
        neurons there are, so it would take many steps if each neuron had to move separately.
        """
        width = len(self._kernels) + 1
        unmixed, mixing = (part.reshape(-1, width) for part in self._parts(vector)[:2])
        return unmixed, np.vstack([mixing, np.eye(width)[-1]])

    def _unpacked(self, vector: Floats) -> tuple[Floats, Floats, list[Basis]]:
        mixed, rest = np.matmul(*self._factors(vector)), self._parts(vector)[2:]
        latents = zip(self._kernels, rest[::2], rest[1::2], strict=True)
        bases = [Basis(kernel.clone_with_theta(theta), z) for kernel, theta, z in latents]
        return mixed[:, :-1].copy(), mixed[:, -1].copy(), bases
