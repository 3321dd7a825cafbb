"""The range of hearing: a filter that removes an offset, slow drift and the highest sound."""

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.simd import kernel

_LOWEST_HZ = 20.0
_DENORMAL_GUARD = 1e-60  # keeps a filter that rings into silence from slow, subnormal numbers


class BandPass:
    """Second-order Butterworth filters at 20 Hz and any ``cutoff_hz``. They carry on between calls.

    Steeper ones would ring for longer after a tone stops. They are written out here because
    importing ``scipy.signal`` takes longer than hearing a short sound.
    """

    def __init__(self, cutoff_hz: float | None, *, rate_hz: int, channels: int) -> None:
        low_pass = _section(cutoff_hz / rate_hz, +1) if cutoff_hz else [1, 0, 0, 0, 0]
        self._sections = np.array([_section(_LOWEST_HZ / rate_hz, -1), low_pass])
        self._state = np.zeros((channels, 4))

    def __call__(self, samples: Floats) -> Floats:
        """Filter the next (time, channel) samples."""
        filtered = np.array(samples, dtype=np.float64, order="C")
        _filter(filtered, self._sections, self._state)
        return filtered


def _section(corner: float, sign: int) -> list[float]:
    """Give b0, b1, b2, a1 and a2 of a low-pass (+1) or high-pass (-1) Butterworth section."""
    k = np.tan(np.pi * corner)
    a0, gain = 1 + np.sqrt(2) * k + k**2, k ** (1 + sign)
    return [c / a0 for c in (gain, 2 * sign * gain, gain, 2 * k**2 - 2, a0 - np.sqrt(8) * k)]


@kernel
def _filter(samples: Floats, sections: Floats, state: Floats) -> None:
    b0, b1, b2, a1, a2 = sections[0]
    d0, d1, d2, c1, c2 = sections[1]
    for channel in range(len(state)):
        s1, s2, s3, s4 = state[channel]
        for t in range(len(samples)):
            x = samples[t, channel]
            y = b0 * x + s1
            s1, s2 = (b1 * x + s2) - a1 * y, (b2 * x + _DENORMAL_GUARD) - a2 * y
            z = d0 * y + s3
            s3, s4 = (d1 * y + s4) - c1 * z, d2 * y - c2 * z
            samples[t, channel] = z
        state[channel, 0], state[channel, 1], state[channel, 2], state[channel, 3] = s1, s2, s3, s4
