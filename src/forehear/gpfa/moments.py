"""The latents' posterior at any times, in trials of any lengths."""

from collections.abc import Sequence

import numpy as np

from forehear.core.arrays import Floats, Ints

from .basis import SPACING, Basis, evenly, spacing_for
from .bound import Bound, Posterior, Timeline, batch_size, marginals
from .chain import Chain, segment_s
from .effort import PIECE_SCALES
from .rates import Marginals, Population
from .spikes import Spikes, divided

_WHOLE_SEGMENTS = 2.5  # a trial no longer than so many is quicker to solve as one
# To bound the memory, a very long trial is inferred in windows that overlap by a margin.
_WINDOW_ENTRIES, _FEWEST_SEGMENTS = 2_000_000, 30
_MARGIN, _FEWEST_IN_MARGIN = 0.05, 10  # as a share of a window, and in segments


def moments(
    spikes: Spikes, bases: Sequence[Basis], population: Population, trial: Ints, time_s: Floats
) -> Marginals:
    """Infer the means (point, latent) and covariances at these times within these trials."""
    unit = Chain.over([basis.kernel for basis in bases], 0)
    longest_s = unit.length_s * max(_WINDOW_ENTRIES // unit.size**2, _FEWEST_SEGMENTS)
    owner, from_s, to_s = divided(spikes.durations_s, longest_s)
    first = np.searchsorted(owner, trial)
    last = np.searchsorted(owner, trial, side="right") - 1
    window = np.minimum(first + (time_s // (to_s - from_s)[first]).astype(int), last)
    points = _members(window, len(owner))
    margin_s = max(_MARGIN * longest_s, _FEWEST_IN_MARGIN * unit.length_s)
    from_s = (from_s - margin_s).clip(0)
    to_s = np.minimum(to_s + margin_s, spikes.durations_s[owner])

    shape = (len(trial), len(bases))
    posterior = Marginals(np.empty(shape), np.empty((*shape, len(bases))))
    waiting = np.argsort(from_s - to_s, kind="stable")  # the longest first, so like goes with like
    laid_s = np.inf
    while len(waiting):
        if (span_s := (to_s - from_s)[waiting[0]]) < laid_s - 1e-9:
            chain, laid_s = _covering(bases, span_s), span_s
        batch, waiting = np.split(waiting, [batch_size(chain)])
        windows = spikes.windows(owner[batch], from_s[batch], to_s[batch])
        best = Bound(Timeline(windows, chain), chain, population).maximised()
        for row, number in enumerate(batch):
            inside = points[number]
            at = _at(chain, best, row, time_s[inside] - from_s[number])
            posterior.mean[inside], posterior.covariance[inside] = at
    return posterior


def _at(chain: Chain, best: Posterior, row: int, time_s: Floats) -> Marginals:
    """Give one trial's posterior at these times."""
    shape = (len(time_s), len(chain.bases))
    at = Marginals(np.empty(shape), np.empty((*shape, len(chain.bases))))
    segment = np.minimum(time_s // chain.length_s, chain.count - 1).astype(int).clip(0)
    for s, inside in enumerate(_members(segment, chain.count)):
        since_s = time_s[inside] - chain.starts_s[s, :, None]
        values = [table[None] for table in map(Basis.at, chain.bases, since_s)]
        one = np.s_[s : s + 1, row : row + 1]
        x = marginals(chain, values, best.mean[one], best.covariance[one])
        at.mean[inside], at.covariance[inside] = x.mean[0, 0], x.covariance[0, 0]
    return at


def _members(group: Ints, groups: int) -> list[Ints]:
    """List the positions that belong to each group."""
    order = np.argsort(group, kind="stable")
    return np.split(order, np.searchsorted(group[order], np.arange(1, groups)))


def _covering(bases: Sequence[Basis], span_s: float) -> Chain:
    """Keep the learned inducing points if they suit a span of this length, or lay new ones."""
    kernels = [basis.kernel for basis in bases]
    spacings_s = np.array([spacing_for(kernel) for kernel in kernels])
    suit = [
        len(z := b.inducing_s) > 1 and abs(z[-1] - span_s) < np.diff(z).mean() / 2 for b in bases
    ]
    is_piece = span_s <= 2 * PIECE_SCALES * spacings_s.min() / SPACING  # as learning leaves them
    if span_s > _WHOLE_SEGMENTS * segment_s(spacings_s) and not (all(suit) and is_piece):
        return Chain.over(kernels, span_s)
    laid = [
        basis if suits else Basis(basis.kernel, evenly(spacing_s, span_s))
        for basis, suits, spacing_s in zip(bases, suit, spacings_s, strict=True)
    ]
    return Chain.whole(laid, span_s)
