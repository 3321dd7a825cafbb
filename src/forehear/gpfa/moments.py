"""The latents' posterior at any times, in trials of any lengths."""

from collections.abc import Sequence

import numpy as np

from forehear.core.arrays import Floats, Ints

from .basis import Basis, evenly, spacing_for
from .bound import Bound, Marginals, Timeline, batch_size, marginals
from .spikes import Spikes, divided

# Cost is cubic in length, so a long trial is inferred in windows, of which the middle half is kept.
# A window holds so many of the slowest latent's inducing points, within limits of the fastest's.
_OF_SLOWEST, _OF_FASTEST = 12, (100, 300)


def moments(
    spikes: Spikes,
    bases: Sequence[Basis],
    loadings: Floats,
    offsets: Floats,
    trial: Ints,
    time_s: Floats,
) -> Marginals:
    """Infer the means (point, latent) and covariances at these times within these trials."""
    spacings_s = np.array([spacing_for(basis.kernel) for basis in bases])
    longest_s = np.clip(_OF_SLOWEST * spacings_s.max(), *spacings_s.min() * np.array(_OF_FASTEST))
    is_whole = spikes.durations_s <= longest_s
    owner, from_s, to_s = divided(spikes.durations_s, np.where(is_whole, 1, 0.5) * longest_s)
    first = np.searchsorted(owner, trial)
    last = np.searchsorted(owner, trial, side="right") - 1
    window = np.minimum(first + (time_s // (to_s - from_s)[first]).astype(int), last)
    order = np.argsort(window, kind="stable")
    points = np.split(order, np.searchsorted(window[order], np.arange(1, len(owner))))
    from_s = (from_s - longest_s / 4).clip(0)
    to_s = np.minimum(to_s + longest_s / 4, spikes.durations_s[owner])

    shape = (len(trial), len(bases))
    posterior = Marginals(np.empty(shape), np.empty((*shape, len(bases))))
    waiting = np.argsort(from_s - to_s, kind="stable")  # the longest first, so like goes with like
    while len(waiting):
        span_s = (to_s - from_s)[waiting[0]]
        covering = [_covering(*pair, span_s) for pair in zip(bases, spacings_s, strict=True)]
        count = batch_size(covering, len(offsets))
        batch, waiting = waiting[:count], waiting[count:]
        windows = spikes.windows(owner[batch], from_s[batch], to_s[batch])
        best = Bound(Timeline(windows, covering, span_s), covering, loadings, offsets).maximised()
        for row, number in enumerate(batch):
            inside = points[number]
            values = [basis.at(time_s[inside] - from_s[number]) for basis in covering]
            at = marginals(covering, values, best.mean[[row]], best.covariance[[row]])
            posterior.mean[inside], posterior.covariance[inside] = at.mean[0], at.covariance[0]
    return posterior


def _covering(basis: Basis, spacing_s: float, span_s: float) -> Basis:
    """Keep the learned inducing points if they suit a span of this length, or lay new ones."""
    if len(z := basis.inducing_s) > 1 and abs(z[-1] - span_s) < np.diff(z).mean() / 2:
        return basis
    return Basis(basis.kernel, evenly(spacing_s, span_s))
