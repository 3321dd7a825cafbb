"""How a sound from some direction at ear level reaches the two ears.

Azimuth is in degrees: 0 is ahead and 90 is to the left, as in SOFA. Responses are (time, ear), the
left ear first. A head passes white noise from ahead with its level unchanged.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy import fft, special

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.io.files import PathLike
from forehear.io.sofa import read_ring

from .synthesis import band_limit_hz

Spectra = NDArray[np.complex128]

_SPEED_OF_SOUND_M_S = 343.0
_SPHERE_RESPONSE_S = 0.006
_SPHERE_LATENCY_S = 0.0015  # so that the nearer ear's response starts after time 0
_WIDEST_GAP_DEG = 45.0
_LAG_OVERSAMPLING = 16
_MARGIN_S = 0.001  # room for the ringing of a resampled response


class Head(ABC):
    def response(self, azimuth_deg: float) -> Floats:
        """Compute the head's impulse response for a direction.

        Parameters
        ----------
        azimuth_deg
            The direction: 0 is ahead, and 90 is to the left.

        Returns
        -------
        (time, ear)
            The response at each ear, the left first.
        """
        return self._gain * fft.irfft(self._spectra(azimuth_deg)).T

    def place(self, wave: Floats, azimuth_deg: float) -> Floats:
        """Filter a wave so that it is heard from a direction.

        Parameters
        ----------
        wave : (time,)
            The source, at the head's sampling rate.
        azimuth_deg
            The direction: 0 is ahead, and 90 is to the left.

        Returns
        -------
        (time, ear)
            The wave at each ear, the left first. It is longer by the length of the response.
        """
        response = self.response(azimuth_deg)
        length = len(wave) + len(response) - 1
        size = fft.next_fast_len(length, real=True)
        heard = fft.rfft(wave, size)[:, None] * fft.rfft(response, size, axis=0)
        return np.asarray(fft.irfft(heard, size, axis=0)[:length])

    @abstractmethod
    def _spectra(self, azimuth_deg: float) -> Spectra:
        """Give the transfer functions, (ear, frequency), from 0 to the Nyquist limit."""

    @cached_property
    def _gain(self) -> float:
        return float(np.sqrt(2 / np.sum(fft.irfft(self._spectra(0)) ** 2)))


class SphericalHead(Head):
    """A head that is a rigid sphere with ears at its sides, in a plane wave.

    Its responses come from Rayleigh's series.

    Parameters
    ----------
    rate_hz
        The sampling rate of the sounds that it will place.
    radius_m
        The sphere's radius.

    Examples
    --------
    >>> left, right = SphericalHead(rate_hz=16_000).response(90).T
    >>> bool(left.argmax() < right.argmax())  # a sound on the left reaches that ear first
    True
    """

    def __init__(self, *, rate_hz: int, radius_m: float = 0.0875) -> None:
        hz = fft.rfftfreq(2 * round(_SPHERE_RESPONSE_S * rate_hz / 2), 1 / rate_hz)[:, None]
        ka = np.maximum(2 * np.pi * hz * radius_m / _SPEED_OF_SOUND_M_S, 1e-6)
        self._orders = m = np.arange(int(ka.max()) + 25)
        needed = m < ka + 25  # later terms are nil, and their Bessel functions overflow
        slope_j, slope_y = (
            bessel(np.where(needed, m, 0), ka, derivative=True)
            for bessel in (special.spherical_jn, special.spherical_yn)
        )
        terms = needed * (2 * m + 1) * 1j ** (m - 1) / (ka**2 * (slope_j - 1j * slope_y))
        # A delay by part of a sample rings unless the top of the band is faded out.
        room = (rate_hz / 2 - hz) / (rate_hz / 2 - band_limit_hz(rate_hz))
        fade = np.sin(np.pi / 2 * np.minimum(room, 1)) ** 2
        self._terms = terms * fade * np.exp(-2j * np.pi * hz * _SPHERE_LATENCY_S)

    def _spectra(self, azimuth_deg: float) -> Spectra:
        toward_each_ear = np.sin(np.radians(azimuth_deg)) * np.array([[1.0], [-1.0]])
        legendre = special.eval_legendre(self._orders, toward_each_ear)
        return np.asarray(np.einsum("em,fm->ef", legendre, self._terms))


class MeasuredHead(Head):
    """A head whose responses were measured, and are read from a SOFA file.

    Between two measured directions, delay and magnitude are interpolated apart. A plain average
    of two responses that arrive at different times would be a comb filter.

    Parameters
    ----------
    path
        A SOFA file of head-related impulse responses. Only those at ear level are used.
    rate_hz
        The sampling rate of the sounds that it will place. The responses are resampled to it.

    Examples
    --------
    >>> import h5py
    >>> with h5py.File("head.sofa", "w") as file:  # a click at both ears, from every 30 degrees
    ...     file["SourcePosition"] = [(azimuth, 0, 1) for azimuth in range(0, 360, 30)]
    ...     file["Data.IR"] = np.tile(np.eye(1, 32), (12, 2, 1))
    ...     file["Data.SamplingRate"] = [16_000]
    >>> MeasuredHead("head.sofa", rate_hz=16_000).response(45).max(axis=0).round(2).tolist()
    [1.0, 1.0]
    """

    def __init__(self, path: PathLike, *, rate_hz: int) -> None:
        ring = read_ring(path)
        responses = ring.responses
        if ring.rate_hz != rate_hz:
            responses = np.pad(responses, [(0, 0), (0, 0), (round(_MARGIN_S * ring.rate_hz),) * 2])
            responses = np.stack([soxr.resample(r.T, ring.rate_hz, rate_hz).T for r in responses])
        delays = (ring.delays_s - ring.delays_s.min()) * rate_hz
        size = 2 * (responses.shape[-1] + int(np.ceil(delays.max())))
        self._path, self._azimuths_deg = path, ring.azimuths_deg
        self._turn = -2j * np.pi * fft.rfftfreq(size)  # times a delay in samples
        # The silence put in front keeps what interpolation spreads early from wrapping round.
        delays += round(_MARGIN_S * rate_hz)
        self._measured = fft.rfft(responses, size) * np.exp(self._turn * delays[..., None])

    def _spectra(self, azimuth_deg: float) -> Spectra:
        before, after, share = self._neighbours(azimuth_deg)
        a, b = self._measured[before], self._measured[after]
        size = _LAG_OVERSAMPLING * 2 * (a.shape[1] - 1)
        peaks = fft.irfft(b * a.conj(), size).argmax(axis=1, keepdims=True)
        lag = ((peaks + size // 2) % size - size // 2) / _LAG_OVERSAMPLING
        aligned = (1 - share) * a + share * b * np.exp(-self._turn * lag)
        magnitude = (1 - share) * np.abs(a) + share * np.abs(b)
        return np.asarray(magnitude * np.exp(1j * np.angle(aligned) + self._turn * share * lag))

    def _neighbours(self, azimuth_deg: float) -> tuple[int, int, float]:
        """Find the measured directions on either side, and how far this is between them."""
        behind, ahead = ((sign * (azimuth_deg - self._azimuths_deg)) % 360 for sign in (1, -1))
        before, after = int(behind.argmin()), int(ahead.argmin())
        gap_deg = behind[before] + ahead[after]
        if gap_deg > _WIDEST_GAP_DEG:
            raise InputError(
                f"{self._path}: azimuth {azimuth_deg:g}° lies in a gap of {gap_deg:g}° between its "
                f"measurements; at most {_WIDEST_GAP_DEG:g}° can be interpolated"
            )
        return before, after, behind[before] / gap_deg if gap_deg else 0.0
