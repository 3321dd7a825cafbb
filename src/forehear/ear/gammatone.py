"""A bank of fourth-order gammatone filters, with the bandwidths of Glasberg and Moore (1990).

Each filter is four identical complex one-pole stages (Hohmann 2002). The real part of its output
is the basilar membrane's motion, and the magnitude is the envelope of that.

A stage y[n] = p y[n-1] + x[n] is a running sum of y[n] / p^n. So each run of samples is divided by
the powers of the pole p once, and the four stages are then only additions.
"""

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import WIDTH, Lanes, allocate, fill, inline, kernel, padded, view
from forehear.core.units import erb_hz

_BANDWIDTH_ERBS = 1.019
_STAGES = 4
_RUN = 40  # samples, over which the pole's powers stay far within the range of a double
_DENORMAL_GUARD = 1e-60  # keeps a filter that rings into silence from slow, subnormal numbers


class Gammatones:
    """Filters with unit gain at their centres. They start at rest and carry on between calls."""

    def __init__(self, centres_hz: Floats, *, rate_hz: int, channels: int) -> None:
        self.centres_hz = centres_hz
        bands = np.resize(centres_hz, padded(len(centres_hz)))
        decay = np.exp(-2 * np.pi * _BANDWIDTH_ERBS * erb_hz(bands) / rate_hz)
        poles = decay * np.exp(2j * np.pi * bands / rate_hz)
        self._poles = poles
        # For each step n of a run: p^-n as a pair, |p^n|^2, and p^n as a pair.
        powers = poles.reshape(-1, 1, WIDTH) ** np.arange(1, _RUN + 1)[:, None]
        parts = [(1 / powers).real, (1 / powers).imag, abs(powers) ** 2, powers.real, powers.imag]
        self._powers = allocate(len(powers), _RUN, len(parts), WIDTH)
        np.stack(parts, axis=2, out=self._powers)
        # A real tone of power P gives an envelope whose square is P / 2 at unit gain.
        self._to_power = 2 * (1 - decay) ** (2 * _STAGES)
        self._state = allocate(channels, len(bands) // WIDTH, 2 * _STAGES, WIDTH)

    def impulse_responses(self, count: int) -> Floats:
        """Compute the basilar membrane's motion, (band, time), after a unit sample."""
        n, poles = np.arange(count), self._poles[:, None]
        ways = (n + 1) * (n + 2) * (n + 3) / 6  # to spend n samples in four stages
        responses = np.sqrt(2 * self._to_power)[:, None] * ways * (poles**n).real
        return np.asarray(responses[: len(self.centres_hz)])

    def power(self, samples: Floats, edges: Ints) -> Floats:
        """Measure the mean square, (frame, channel, band), of (time, channel) ``samples``.

        Frame ``k`` runs from sample ``edges[k]`` up to ``edges[k + 1]``.
        """
        energy = allocate(len(self._state), len(edges) - 1, len(self._poles))
        for channel, signal in enumerate(np.ascontiguousarray(samples.T)):
            _filter(signal, edges, self._powers, self._state[channel], energy[channel])
        power = energy.transpose(1, 0, 2) * self._to_power / np.diff(edges)[:, None, None]
        return np.asarray(power[..., : len(self.centres_hz)])


@kernel
def _filter(signal: Floats, edges: Ints, powers: Floats, state: Floats, energy: Floats) -> None:
    for i in range(len(state)):
        table, held = view(powers, i), view(state, i)
        a, b, c, d = (held[0], held[1]), (held[2], held[3]), (held[4], held[5]), (held[6], held[7])
        for frame in range(len(edges) - 1):
            squares = fill(0.0)
            for start in range(edges[frame], edges[frame + 1], _RUN):
                row = 0
                for sample in signal[start : min(start + _RUN, edges[frame + 1])]:
                    x = fill(sample + _DENORMAL_GUARD)
                    a = a[0] + x * table[row], a[1] + x * table[row + 1]
                    b = b[0] + a[0], b[1] + a[1]
                    c = c[0] + b[0], c[1] + b[1]
                    d = d[0] + c[0], d[1] + c[1]
                    squares = squares + (d[0] * d[0] + d[1] * d[1]) * table[row + 2]
                    row += 5
                last = table[row - 2], table[row - 1]
                a, b, c, d = _times(a, last), _times(b, last), _times(c, last), _times(d, last)
            view(energy, frame)[i] = squares
        (held[0], held[1]), (held[2], held[3]), (held[4], held[5]), (held[6], held[7]) = a, b, c, d


@inline
def _times(y: tuple[Lanes, Lanes], z: tuple[Lanes, Lanes]) -> tuple[Lanes, Lanes]:
    """Multiply complex numbers, which are (real, imaginary) pairs."""
    return y[0] * z[0] - y[1] * z[1], y[0] * z[1] + y[1] * z[0]
