"""From a short sound to the auditory nerve (Adam 2018, section 3.3.4).

Gammatone filters that start at rest, a soft rectifier, a Gaussian low-pass, and noise.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit

from forehear.core.arrays import Floats
from forehear.core.errors import check_number
from forehear.core.settings import About, Settings
from forehear.core.units import erb_spaced

from .gammatone import Gammatones


@dataclass(frozen=True, kw_only=True)
class Nerve(Settings):
    """A model of the auditory nerve: gammatone filters, a soft rectifier, a low-pass and noise.

    Parameters
    ----------
    channels
        How many filters there are, evenly spaced on the ERB scale.
    low_hz, high_hz
        The centres of the lowest and the highest filter.
    sharpness
        The rectifier's alpha, for a sound of unit variance.
    cutoff_hz
        The frequency at which the low-pass is 3 dB down.
    readout_hz
        The rate at which the response is sampled.
    snr_db
        How far the noise is below the mean square response.

    References
    ----------
    Adam (2018), section 3.3.4.

    Examples
    --------
    >>> from forehear import PitchListener
    >>> PitchListener(ear=Nerve(channels=24, snr_db=0)).ear.channels
    24
    """

    channels: Annotated[int, About("The number of filters.", 1, 64)] = 12
    low_hz: Annotated[float, About("The lowest filter's centre.", 20)] = 100
    high_hz: float = 5000
    sharpness: Annotated[float, About("The rectifier's alpha.", 0.01, 1000)] = 20
    cutoff_hz: Annotated[float, About("The low-pass's corner.", 50, 4000)] = 1500
    readout_hz: Annotated[float, About("The response's sampling rate.", 500, 16_000)] = 5000
    snr_db: Annotated[float, About("The response's level over the noise.", -40, 40)] = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("high_hz", self.high_hz, self.low_hz, 7500)


class Transduction:
    """A nerve's noiseless response to sounds of one length, and its derivatives.

    Sounds are (sound, time), and responses (sound, channel, readout).
    """

    def __init__(self, nerve: Nerve, samples: int, rate_hz: int) -> None:
        centres_hz = erb_spaced(nerve.low_hz, nerve.high_hz, nerve.channels)
        impulses = Gammatones(centres_hz, rate_hz=rate_hz, channels=1).impulse_responses(samples)
        self._filters = np.vstack([np.tril(linalg.toeplitz(impulse)) for impulse in impulses])
        readouts_s = np.arange(round(samples * nerve.readout_hz / rate_hz)) / nerve.readout_hz
        lags_s = np.arange(samples) / rate_hz - readouts_s[:, None]
        sds = lags_s * 2 * np.pi * nerve.cutoff_hz / np.sqrt(np.log(2))
        weights = np.exp(-(sds**2) / 2) * (np.abs(sds) < 6)
        self._smoother = weights / weights.sum(axis=1, keepdims=True)
        self._overlaps = sparse.coo_array(self._smoother.T @ self._smoother)
        self._sharpness, self._shape = nerve.sharpness, (nerve.channels, samples)

    def respond(self, sounds: Floats) -> tuple[Floats, Floats]:
        """Compute the responses, and the rectifier's slope at each channel and sample."""
        motion = self._sharpness * (sounds @ self._filters.T).reshape(-1, *self._shape)
        return np.logaddexp(0, motion) / self._sharpness @ self._smoother.T, expit(motion)

    def pull_back(self, errors: Floats, slopes: Floats) -> Floats:
        """Compute J' e for each sound, where J is the Jacobian of its response."""
        by_motion = errors @ self._smoother * slopes
        return np.asarray(by_motion.reshape(len(errors), -1) @ self._filters)

    def curvature(self, slopes: Floats) -> Floats:
        """Average J' J over the sounds. The low-pass is short, so its part is banded."""
        (i, j), filters = self._overlaps.coords, self._filters.reshape(*self._shape, -1)
        total = np.zeros(self._overlaps.shape)
        for causal, gains in zip(filters, slopes.transpose(1, 0, 2), strict=True):
            band = self._overlaps.data * (gains.T @ gains)[i, j] / len(gains)
            weighted = sparse.csr_array((band, (i, j)), self._overlaps.shape) @ causal
            # This is causal' weighted, in half the time, as a causal filter is triangular.
            total += linalg.blas.dtrmm(1, causal.T, weighted.T, side=1, trans_a=1, overwrite_b=1).T
        return total
