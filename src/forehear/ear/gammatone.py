"""A bank of fourth-order gammatone filters, with the bandwidths of Glasberg and Moore (1990).

Each filter is four identical complex one-pole stages (Hohmann 2002). The real part of its output
is the basilar membrane's motion, and the magnitude is the envelope of that.
"""

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import WIDTH, Lanes, allocate, fill, inline, kernel, padded, view
from forehear.core.units import erb_hz

_BANDWIDTH_ERBS = 1.019
_STAGES = 4
_DENORMAL_GUARD = 1e-60  # keeps a filter that rings into silence from slow, subnormal numbers


class Gammatones:
    """Filters with unit gain at their centres. They start at rest and carry on between calls."""

    def __init__(self, centres_hz: Floats, *, rate_hz: int, channels: int) -> None:
        self.centres_hz = centres_hz
        bands = np.resize(centres_hz, padded(len(centres_hz)))
        decay = np.exp(-2 * np.pi * _BANDWIDTH_ERBS * erb_hz(bands) / rate_hz)
        poles = decay * np.exp(2j * np.pi * bands / rate_hz)
        self._poles = np.stack([poles.real, poles.imag])
        # A real tone of power P gives an envelope whose square is P / 2 at unit gain.
        self._to_power = 2 * (1 - decay) ** (2 * _STAGES)
        self._state = allocate(channels, len(bands) // WIDTH, 2 * _STAGES, WIDTH)

    def impulse_responses(self, count: int) -> Floats:
        """Compute the basilar membrane's motion, (band, time), after a unit sample."""
        n, poles = np.arange(count), (self._poles[0] + 1j * self._poles[1])[:, None]
        ways = (n + 1) * (n + 2) * (n + 3) / 6  # to spend n samples in four stages
        responses = np.sqrt(2 * self._to_power)[:, None] * ways * (poles**n).real
        return np.asarray(responses[: len(self.centres_hz)])

    def power(self, samples: Floats, edges: Ints) -> Floats:
        """Measure the mean square, (frame, channel, band), of (time, channel) ``samples``.

        Frame ``k`` runs from sample ``edges[k]`` up to ``edges[k + 1]``.
        """
        energy = allocate(len(self._state), len(edges) - 1, self._poles.shape[1])
        for channel, signal in enumerate(np.ascontiguousarray(samples.T)):
            _filter(signal, edges, self._poles, self._state[channel], energy[channel])
        power = energy.transpose(1, 0, 2) * self._to_power / np.diff(edges)[:, None, None]
        return np.asarray(power[..., : len(self.centres_hz)])


@kernel
def _filter(signal: Floats, edges: Ints, poles: Floats, state: Floats, energy: Floats) -> None:
    for i in range(len(state)):
        cosine, sine, held = view(poles, 0)[i], view(poles, 1)[i], view(state, i)
        a, b, c, d = (held[0], held[1]), (held[2], held[3]), (held[4], held[5]), (held[6], held[7])
        for frame in range(len(edges) - 1):
            squares = fill(0.0)
            for x in signal[edges[frame] : edges[frame + 1]]:
                a = _stage(a, cosine, sine, (fill(x + _DENORMAL_GUARD), fill(0.0)))
                b = _stage(b, cosine, sine, a)
                c = _stage(c, cosine, sine, b)
                d = _stage(d, cosine, sine, c)
                squares = squares + d[0] * d[0] + d[1] * d[1]
            view(energy, frame)[i] = squares
        (held[0], held[1]), (held[2], held[3]), (held[4], held[5]), (held[6], held[7]) = a, b, c, d


@inline
def _stage(
    y: tuple[Lanes, Lanes], cosine: Lanes, sine: Lanes, x: tuple[Lanes, Lanes]
) -> tuple[Lanes, Lanes]:
    """Compute x + pole * y, on (real, imaginary) pairs."""
    return x[0] + cosine * y[0] - sine * y[1], x[1] + cosine * y[1] + sine * y[0]
