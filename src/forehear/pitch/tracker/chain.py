"""A hidden Markov model of pitch and voicing.

A frame is unvoiced, or has a pitch that moves as in speech, or one that is held as in a note. Pitch
takes Laplace-distributed steps, which are tiny while it is held, and rarely a jump. It goes on
drifting while nothing is voiced, so it is carried across gaps. A held pitch may rest in any frame,
as between repeated notes, and that frame is then unvoiced.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.simd import inline, kernel

# Each state's decay of a step's probability with its size; then `jump`, `switch` and `settle`.
_Motion: TypeAlias = tuple[tuple[float, float, float], float, float, float]
_Block: TypeAlias = tuple[Floats, Floats]  # likelihood ratios, and beliefs by state

_UNVOICED, _MOVING, _HELD = range(3)
_HORIZON_BLOCKS = 2  # smoothing looks at least this far ahead; what is further has no say
_MOST_BLOCKS = 12
_MOST_NATS = 200.0
_RELEASE = 0.01  # from held to each other state in a frame, so that notes last about half a second
_REST = 0.3  # the probability that a held pitch rests in a frame
_SPREAD = 0.125  # the share of a held pitch that is reported at each neighbouring candidate


@dataclass(frozen=True)
class Chain:
    """The motion of pitch and voicing. Frames overlap, so evidence is scaled by ``trust``.

    ``bias`` nats are then added to it. ``drift``, ``step`` and ``waver`` are the mean changes of an
    unvoiced, a moving and a held pitch in a frame, in candidates. The rest are probabilities in a
    frame: ``jump`` of any new pitch, ``switch`` of passing either way between unvoiced and moving,
    and ``settle`` of passing from either of those to held.
    """

    trust: float = 1.0
    bias: float = 2.0
    drift: float = 6.0
    step: float = 4.0
    waver: float = 0.05
    jump: float = 1e-5
    switch: float = 0.2
    settle: float = 1e-12

    def beliefs(self, log_ratios: Iterator[Floats], *, causal: bool) -> Iterator[Floats]:
        """Yield each block's beliefs, as (frame, unvoiced or voiced, candidate).

        They are filtered if ``causal``, and otherwise smoothed.
        """
        for ratios, beliefs in self._by_state(log_ratios, causal=causal):
            _merge(ratios, beliefs)
            yield beliefs[:, :_HELD]

    def _by_state(self, log_ratios: Iterator[Floats], *, causal: bool) -> Iterator[_Block]:
        decays = np.exp(-np.arcsinh(1 / np.array([self.drift, self.step, self.waver])))
        motion = tuple(decays), self.jump, self.switch, self.settle
        state = np.array([[1], [1], [self.settle / _RELEASE]])  # their shares in the long run
        waiting: list[_Block] = []
        for block in log_ratios:
            ratios = self.trust * block + self.bias
            np.exp(np.minimum(ratios, _MOST_NATS, out=ratios), out=ratios)
            filtered = np.empty((len(block), 3, block.shape[1]))
            _forward(ratios, motion, state * np.ones(block.shape[1]), filtered)
            state = filtered[-1].copy()
            if causal:
                yield ratios, filtered
                continue
            waiting.append((ratios, filtered))
            if len(waiting) == _MOST_BLOCKS:
                done, waiting = waiting[:-_HORIZON_BLOCKS], waiting[-_HORIZON_BLOCKS:]
                ahead = [(ratios, filtered.copy()) for ratios, filtered in waiting]
                yield from _smoothed(done + ahead, motion)[: len(done)]
        yield from _smoothed(waiting, motion) if waiting else ()


def _smoothed(blocks: list[_Block], motion: _Motion) -> list[_Block]:
    later, spare = np.ones((2, *blocks[0][1].shape[1:]))
    for ratios, beliefs in reversed(blocks):
        _backward(ratios, motion, later, spare, beliefs)
    return blocks


@kernel
def _forward(ratios: Floats, motion: _Motion, state: Floats, out: Floats) -> None:
    for t in range(len(ratios)):
        _move(out[t - 1] if t else state, motion, out[t])
        _switch(out[t], motion, False)
        _weigh(out[t], ratios[t])
        _normalise(out[t])


@kernel
def _backward(
    ratios: Floats, motion: _Motion, later: Floats, spare: Floats, beliefs: Floats
) -> None:
    """Smooth the beliefs. Pitch moves symmetrically, so `_move` also carries evidence backward."""
    for t in range(len(ratios) - 1, -1, -1):
        for s in range(3):
            for c in range(ratios.shape[1]):
                beliefs[t, s, c] *= later[s, c]
                spare[s, c] = later[s, c]
        _normalise(beliefs[t])
        _weigh(spare, ratios[t])
        _switch(spare, motion, True)
        _move(spare, motion, later)


@kernel
def _merge(ratios: Floats, beliefs: Floats) -> None:
    """Share out the held state between the others, which leaves unvoiced and voiced.

    A held pitch settles on one candidate, though the truth lies between two, so it is spread.
    """
    for t, frame in enumerate(beliefs):
        unvoiced, voiced, held = frame[_UNVOICED], frame[_MOVING], frame[_HELD]
        for c in range(len(held)):
            sounding = (1 - _REST) * ratios[t, c]
            each = held[c] / (_REST + sounding)
            unvoiced[c], held[c] = unvoiced[c] + each * _REST, each * sounding
        for c in range(len(held)):
            beside = held[max(c - 1, 0)] + held[min(c + 1, len(held) - 1)]
            voiced[c] += (1 - 2 * _SPREAD) * held[c] + _SPREAD * beside


@inline
def _move(before: Floats, motion: _Motion, after: Floats) -> None:
    """Move pitch by one frame, from beliefs of any scale.

    A Laplace step is an exponential filter run each way. The three states' filters share a loop,
    since each mostly waits for its own last result.
    """
    (drift, step, waver), jump, _, _ = motion
    count, totals = before.shape[1], _totals(before)
    off = moving = held = 0.0
    for c in range(count):
        off = drift * off + before[_UNVOICED, c]
        moving = step * moving + before[_MOVING, c]
        held = waver * held + before[_HELD, c]
        after[_UNVOICED, c], after[_MOVING, c], after[_HELD, c] = off, moving, held
    off = moving = held = 0.0
    for c in range(count - 1, 0, -1):
        off = drift * (off + before[_UNVOICED, c])
        moving = step * (moving + before[_MOVING, c])
        held = waver * (held + before[_HELD, c])
        after[_UNVOICED, c - 1] += off
        after[_MOVING, c - 1] += moving
        after[_HELD, c - 1] += held
    scale = 1 / sum(totals)
    for s, decay in enumerate(motion[0]):
        share = scale * (1 - jump) * (1 - decay) / (1 + decay)
        leap, row = scale * totals[s] * jump / count, after[s]
        for c in range(count):
            row[c] = share * row[c] + leap


@inline
def _switch(beliefs: Floats, motion: _Motion, backward: bool) -> None:
    _, _, switch, settle = motion
    to_held, from_held = (_RELEASE, settle) if backward else (settle, _RELEASE)
    stay = 1 - switch - settle
    for c in range(beliefs.shape[1]):
        off, moving, held = beliefs[_UNVOICED, c], beliefs[_MOVING, c], beliefs[_HELD, c]
        beliefs[_UNVOICED, c] = stay * off + switch * moving + from_held * held
        beliefs[_MOVING, c] = switch * off + stay * moving + from_held * held
        beliefs[_HELD, c] = to_held * (off + moving) + (1 - 2 * _RELEASE) * held


@inline
def _weigh(beliefs: Floats, ratios: Floats) -> None:
    for c in range(len(ratios)):
        beliefs[_MOVING, c] *= ratios[c]
        beliefs[_HELD, c] *= _REST + (1 - _REST) * ratios[c]


@inline
def _normalise(beliefs: Floats) -> None:
    scale = 1 / sum(_totals(beliefs))
    for row in beliefs:
        for c in range(len(row)):
            row[c] *= scale


@inline
def _totals(beliefs: Floats) -> tuple[float, float, float]:
    off = moving = held = 0.0
    for c in range(beliefs.shape[1]):
        off += beliefs[_UNVOICED, c]
        moving += beliefs[_MOVING, c]
        held += beliefs[_HELD, c]
    return off, moving, held
