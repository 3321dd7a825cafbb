"""PPM's step, compiled: count n-grams in a tree, let the counts decay, and predict from them.

An occurrence passes through a buffer, a short phase and a long one. Its weight is constant or
exponential in each, so a node needs only a sum for each phase, and a step's cost does not grow
with the length of what was heard.
"""

import math
from typing import NamedTuple

import numpy as np

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.simd import inline, kernel

MEAN_NOISE = math.sqrt(2 / math.pi)  # of the absolute value of a standard normal number

SYMBOL, FIRST_CHILD, NEXT_SIBLING = range(3)  # the columns of `Tree.links`
BUFFERED, SHORT, LONG, LASTING, UPDATED_S = range(5)  # the columns of `Tree.sums`


class Decay(NamedTuple):
    """The settings of `forehear.PPM`, with the rate of each phase's decay, per second."""

    order: int
    buffer_items: int
    buffer_s: float
    within_buffer: bool
    buffer_weight: float
    short_weight: float
    short_s: float
    long_weight: float
    asymptote: float
    noise: float
    short_rate: float
    long_rate: float


class Tree(NamedTuple):
    """Node 0 is the empty context, and ``size`` holds how many nodes are in use.

    ``nodes[t, n]`` is the n-gram that ends at step t, or -1. Of those of length n, ``buffered[n]``
    is the first that is still in the buffer, and ``short[n]`` the first not yet in the long phase.
    """

    links: Ints
    sums: Floats
    size: Ints
    nodes: Ints
    buffered: Ints
    short: Ints

    @classmethod
    def with_room(cls, steps: int, order: int, alphabet: int) -> "Tree":
        """Make an empty tree for so many steps."""
        room = 1 + sum(min(steps, alphabet**n) for n in range(1, order + 2))
        links, nodes = np.zeros((room, 3), np.int64), np.full((steps, order + 2), -1)
        pointers = np.zeros((2, order + 2), np.int64)
        return cls(links, np.zeros((room, 5)), np.ones(1, np.int64), nodes, *pointers)


@kernel
def hear(
    symbols: Ints,
    onsets_s: Floats,
    is_last: Flags,
    span: tuple[int, int, int],
    decay: Decay,
    tree: Tree,
    rng: np.random.Generator | None,
    work: Floats,
    out: Floats,
) -> None:
    """Learn from step ``span[0]`` with an empty memory, and predict ``span[1]`` to ``span[2]``.

    A silence is -1. ``out`` (step, 3) gets the surprisal, the likeliest symbol and the entropy.
    Without an ``rng``, the noise is its mean.
    """
    origin, start, stop = span
    tree.size[0], tree.links[0, FIRST_CHILD] = 1, 0
    tree.buffered[:], tree.short[:] = origin, origin
    p, weights = work[0], work[1]
    for t in range(origin, stop):
        now_s, follows = onsets_s[t], t > origin and not is_last[t - 1]
        _age(t, onsets_s, decay, tree)
        p[:] = 1 / (len(p) + 1)
        for n in range(decay.order + 1):
            context = 0 if n == 0 else tree.nodes[t - 1, n] if follows else -1
            if n and decay.within_buffer and context >= 0:
                context = context if now_s - onsets_s[t - n] < decay.buffer_s else -1
            if t >= start:
                for x in range(len(p)):  # drawn here, which is thrice as fast as by NumPy
                    drawn = MEAN_NOISE if rng is None else abs(rng.standard_normal())
                    weights[x] = decay.noise * drawn
                if context >= 0:
                    _interpolate(context, now_s, decay, tree, weights, p)
            is_learned = context >= 0 and symbols[t] >= 0
            tree.nodes[t, n + 1] = _count(context, symbols[t], now_s, tree) if is_learned else -1
        if t >= start:
            summed, entropy = p.sum(), 0.0
            for x in range(len(p)):
                entropy -= p[x] * math.log2(p[x]) if p[x] else 0.0
            out[t - start, 0] = -math.log2(p[symbols[t]] / summed) if symbols[t] >= 0 else math.nan
            out[t - start, 1], out[t - start, 2] = p.argmax(), entropy / summed + math.log2(summed)


@inline
def _interpolate(
    context: int, now_s: float, decay: Decay, tree: Tree, weights: Floats, p: Floats
) -> None:
    """Mix what has followed a context into ``p``. The ``weights`` start as the retrieval noise."""
    child = tree.links[context, FIRST_CHILD]
    while child:
        sums = tree.sums[child]
        _decay_to(now_s, sums, decay)
        lasting = decay.buffer_weight * sums[BUFFERED] + decay.asymptote * sums[LASTING]
        weights[tree.links[child, SYMBOL]] += max(lasting + sums[SHORT] + sums[LONG], 0.0)
        child = tree.links[child, NEXT_SIBLING]
    summed = weights.sum()
    count = summed - len(p) * decay.noise * MEAN_NOISE
    if count > 0:
        escape = 1 / (count + 1)
        for x in range(len(p)):
            p[x] = (1 - escape) / summed * weights[x] + escape * p[x]


@inline
def _count(context: int, symbol: int, now_s: float, tree: Tree) -> int:
    """Put an occurrence of the symbol after the context into the buffer, and give its node."""
    child: int = tree.links[context, FIRST_CHILD]
    while child and tree.links[child, SYMBOL] != symbol:
        child = tree.links[child, NEXT_SIBLING]
    if not child:
        child, tree.size[0] = tree.size[0], tree.size[0] + 1
        tree.links[child, SYMBOL], tree.links[child, FIRST_CHILD] = symbol, 0
        tree.links[child, NEXT_SIBLING] = tree.links[context, FIRST_CHILD]
        tree.links[context, FIRST_CHILD] = child
        tree.sums[child] = 0.0
        tree.sums[child, UPDATED_S] = now_s
    tree.sums[child, BUFFERED] += 1
    return child


@inline
def _age(t: int, onsets_s: Floats, decay: Decay, tree: Tree) -> None:
    """Move each occurrence on to the phase that it has reached when step t begins."""
    now_s = onsets_s[t]
    for n in range(1, decay.order + 2):
        for j in range(tree.buffered[n], t):
            node = tree.nodes[j, n]
            if node >= 0:
                out_s = now_s - _left_buffer_s(j, n, t, onsets_s, decay)
                if out_s < 0:
                    break
                sums = tree.sums[node]
                _decay_to(now_s, sums, decay)
                sums[BUFFERED] -= 1
                sums[SHORT] += _short_weight(out_s, decay)
            tree.buffered[n] += 1
        for j in range(tree.short[n], tree.buffered[n]):
            node = tree.nodes[j, n]
            if node >= 0:
                out_s = now_s - _left_buffer_s(j, n, t, onsets_s, decay)
                if out_s < decay.short_s:
                    break
                sums = tree.sums[node]
                _decay_to(now_s, sums, decay)
                fading = math.exp(-decay.long_rate * (out_s - decay.short_s))
                sums[SHORT] -= _short_weight(out_s, decay)
                sums[LONG] += (decay.long_weight - decay.asymptote) * fading
                sums[LASTING] += 1
            tree.short[n] += 1


@inline
def _short_weight(out_s: float, decay: Decay) -> float:
    return decay.short_weight * math.exp(-decay.short_rate * out_s) if decay.short_s else 0.0


@inline
def _left_buffer_s(j: int, n: int, t: int, onsets_s: Floats, decay: Decay) -> float:
    """Say when the n-gram that ended at step j leaves the buffer, as far as is known at step t."""
    pushing = j + max(decay.buffer_items - n + 1, 0)
    return float(
        min(onsets_s[pushing] if pushing < t else math.inf, onsets_s[j - n + 1] + decay.buffer_s)
    )


@inline
def _decay_to(now_s: float, sums: Floats, decay: Decay) -> None:
    elapsed_s, sums[UPDATED_S] = now_s - sums[UPDATED_S], now_s
    if sums[SHORT] and decay.short_rate:
        sums[SHORT] *= math.exp(-decay.short_rate * elapsed_s)
    if sums[LONG] and decay.long_rate:
        sums[LONG] *= math.exp(-decay.long_rate * elapsed_s)


@kernel
def detect(bits: Floats, is_last: Flags, smoothing: float, work: Floats, out: Floats) -> None:
    """Follow two signals of change through each trial's surprisals, into ``out`` (step, 2).

    The first is the largest standardised Mann-Whitney statistic over all splits of the latest
    ``work.shape[1]`` values, and the second is their leaky mean, which starts at the first.
    """
    values, ranks, count, statistic, mean = work[0], work[1], 0, 0.0, math.nan
    for t in range(len(bits)):
        if not math.isnan(bits[t]):
            new = round(bits[t] * 1e9)  # so that rounding errors do not break ties
            mean = mean + smoothing * (bits[t] - mean) if count else bits[t]
            if count == len(values):
                oldest, count = values[0], count - 1
                for i in range(count):
                    values[i] = values[i + 1]
                    ranks[i] = ranks[i + 1] - ((values[i] > oldest) - (values[i] < oldest))
            rank, summed, most = 0.0, 0.0, 0.0
            for i in range(count):  # a rank is how many values are lower, less how many are higher
                sign = (values[i] > new) - (values[i] < new)
                ranks[i], rank = ranks[i] + sign, rank - sign
            values[count], ranks[count], count = new, rank, count + 1
            for k in range(1, count - 1):
                summed += ranks[k - 1]
                if k > 1 and summed * summed > most * k * (count - k):
                    most = summed * summed / (k * (count - k))
            statistic = math.sqrt(3 * most / (count + 1))
        out[t, 0], out[t, 1] = statistic, mean
        if is_last[t]:
            count, statistic, mean = 0, 0.0, math.nan
