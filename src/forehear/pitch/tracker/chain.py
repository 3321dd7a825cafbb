"""A hidden Markov model of pitch and voicing.

Pitch takes Laplace-distributed steps and, rarely, a jump. It goes on drifting while nothing is
voiced, so it is carried across gaps. Beliefs are (frame, unvoiced or voiced, candidate).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.simd import inline, kernel

_HORIZON_FRAMES = 300  # smoothing looks at least this far ahead; what is further has no say
_STRETCH_FRAMES = 2000
_MOST_NATS = 200.0


@dataclass(frozen=True)
class Chain:
    """The motion of pitch and voicing. Frames overlap, so evidence is scaled by ``trust``.

    ``bias`` nats are then added to it. ``step`` is the mean change of pitch in a frame, in
    candidates. ``jump`` and ``switch`` are the probabilities in a frame of any new pitch, and of
    voicing turning on or off.
    """

    trust: float = 0.7
    bias: float = 2.25
    step: float = 4.0
    jump: float = 1e-5
    switch: float = 0.2

    def beliefs(self, log_ratios: Iterator[Floats], *, causal: bool) -> Iterator[Floats]:
        """Yield blocks of beliefs, filtered if ``causal`` and otherwise smoothed."""
        motion, state = (math.exp(-math.asinh(1 / self.step)), self.jump, self.switch), None
        ratios: list[Floats] = []
        filtered: list[Floats] = []
        for block in log_ratios:
            ratios.append(np.exp(np.minimum(self.trust * block + self.bias, _MOST_NATS)))
            filtered.append(np.empty((len(block), 2, block.shape[1])))
            state = np.ones(filtered[0].shape[1:]) if state is None else state
            _forward(ratios[-1], *motion, state, filtered[-1])
            if causal:
                ratios.pop()
                yield filtered.pop()
            elif sum(map(len, ratios)) > _STRETCH_FRAMES:
                ratio, belief = np.concatenate(ratios), np.concatenate(filtered)
                ratios, filtered = [ratio[-_HORIZON_FRAMES:]], [belief[-_HORIZON_FRAMES:].copy()]
                yield _smoothed(ratio, motion, belief)[:-_HORIZON_FRAMES]
        if ratios:
            yield _smoothed(np.concatenate(ratios), motion, np.concatenate(filtered))


def _smoothed(ratios: Floats, motion: tuple[float, float, float], beliefs: Floats) -> Floats:
    later, spare = np.ones((2, *beliefs.shape[1:]))
    _backward(ratios, *motion, later, spare, beliefs)
    return beliefs


@kernel
def _forward(
    ratios: Floats, decay: float, jump: float, switch: float, state: Floats, out: Floats
) -> None:
    for t in range(len(ratios)):
        _move(state, decay, jump, switch, out[t])
        for c in range(ratios.shape[1]):
            out[t, 1, c] *= ratios[t, c]
        _normalise(out[t], out[t])
        _normalise(out[t], state)


@kernel
def _backward(
    ratios: Floats,
    decay: float,
    jump: float,
    switch: float,
    later: Floats,
    spare: Floats,
    beliefs: Floats,
) -> None:
    """Smooth the beliefs. The motion is symmetrical, so it also carries evidence backward."""
    for t in range(len(ratios) - 1, -1, -1):
        for c in range(ratios.shape[1]):
            beliefs[t, 0, c] *= later[0, c]
            beliefs[t, 1, c] *= later[1, c]
            later[1, c] *= ratios[t, c]
        _normalise(beliefs[t], beliefs[t])
        _move(later, decay, jump, switch, spare)
        _normalise(spare, later)


@inline
def _move(before: Floats, decay: float, jump: float, switch: float, after: Floats) -> None:
    """Predict one frame ahead. A Laplace step is an exponential filter run each way."""
    count, stay = before.shape[1], 1 - switch
    share, off, on, total_off, total_on = (1 - jump) * (1 - decay) / (1 + decay), 0.0, 0.0, 0.0, 0.0
    for c in range(count):
        off, on = decay * off + before[0, c], decay * on + before[1, c]
        total_off, total_on = total_off + before[0, c], total_on + before[1, c]
        after[0, c], after[1, c] = off, on
    off = on = 0.0
    for c in range(count - 1, -1, -1):
        unvoiced = share * (after[0, c] + off) + jump * total_off / count
        voiced = share * (after[1, c] + on) + jump * total_on / count
        off, on = decay * (off + before[0, c]), decay * (on + before[1, c])
        after[0, c] = stay * unvoiced + switch * voiced
        after[1, c] = switch * unvoiced + stay * voiced


@inline
def _normalise(values: Floats, out: Floats) -> None:
    total = 0.0
    for c in range(values.shape[1]):
        total += values[0, c] + values[1, c]
    scale = 1 / total
    for c in range(values.shape[1]):
        out[0, c], out[1, c] = scale * values[0, c], scale * values[1, c]
