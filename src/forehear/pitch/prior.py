"""The quasi-periodic Gaussian process: sounds whose pattern repeats, and slowly changes."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import soxr
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice, check_integer, check_number
from forehear.core.rng import Seed, generator
from forehear.core.settings import About, Settings
from forehear.core.sound import Sound

FORMS = ("harmonics", "pulses", "periodic")
SMOOTHNESS = About("The smoothness of the waveform.", 1e-6, 100)
PERSISTENCE = About("How long periods stay alike.", 0.01, may_be_infinite=True)
_CENTROID_PER_ROOT_HZ = 56.8  # Hehrmann's fit to instruments and voices
_LISTENING_RMS = 0.1


def coupled_sigma_ms(f0_hz: ArrayLike) -> Floats:
    """Compute the smoothness that natural sounds have at a fundamental.

    It puts the centroid of the amplitude spectrum at 56.8 sqrt(f0) Hz, so higher is brighter.

    Parameters
    ----------
    f0_hz
        Fundamentals, in any shape.

    Returns
    -------
    array
        The ``sigma_ms`` of a `QuasiPeriodic` process at each.

    References
    ----------
    Adam (2018), section 3.6.

    Examples
    --------
    >>> coupled_sigma_ms([250, 1000]).round(2).tolist()
    [0.2, 0.1]
    """
    return np.asarray(1000 / (np.pi**1.5 * _CENTROID_PER_ROOT_HZ * np.sqrt(f0_hz)))


@dataclass(frozen=True)
class QuasiPeriodic(Settings):
    """A Gaussian process of sounds whose pattern repeats and slowly changes, in white noise.

    Parameters
    ----------
    f0_hz
        The fundamental. The periodic part has a variance of 1.
    sigma_ms
        The smoothness of the waveform. A smoother sound is darker.
    rho_ms
        The time over which the pattern is forgotten. It may be infinite.
    noise_variance
        The variance of the noise, which is v² in Adam (2018).

    References
    ----------
    Adam (2018), equations 3.2 and 3.3.

    Examples
    --------
    >>> process = QuasiPeriodic(200, rho_ms=math.inf, noise_variance=0)
    >>> process.covariance(81, 16_000)[[0, 80]].round(2).tolist()  # one period apart
    [1.0, 1.0]
    """

    f0_hz: Annotated[float, About("The fundamental.", 10, 20_000)]
    sigma_ms: Annotated[float, SMOOTHNESS] = 0.1
    rho_ms: Annotated[float, PERSISTENCE] = 40.0
    noise_variance: Annotated[float, About("The variance of the noise.", 0)] = 0.01

    def covariance(self, count: int, rate_hz: int, *, form: str = "harmonics") -> Floats:
        """Compute the covariance between samples, at each lag.

        Parameters
        ----------
        count
            The number of lags, from 0.
        rate_hz
            The sampling rate.
        form
            "pulses" is equation 3.2 of Adam (2018), a Gaussian at each period. "periodic" is
            equation 3.3, with gamma = 2 pi sigma f0 (the 2 is missing there). "harmonics" lies
            between them, and leaves out harmonics that the rate cannot carry.

        Returns
        -------
        (count,)
            The first row of the covariance matrix, noise included.
        """
        lag_ms, period_ms = 1000 * np.arange(count) / rate_hz, 1000 / self.f0_hz
        fading = np.exp(-lag_ms / self.rho_ms)
        if check_choice("form", form, FORMS) == "harmonics":
            weights = self._harmonics(rate_hz)[1]
            # By Clenshaw's recurrence, as cos(h x) is Chebyshev's polynomial h of cos(x).
            cosines = np.cos(2 * np.pi * lag_ms / period_ms)
            periodic = np.polynomial.chebyshev.chebval(cosines, weights) * fading
        elif form == "pulses":
            reach = int(6 * self.sigma_ms / period_ms) + 1
            pulses = np.rint(lag_ms / period_ms) + np.arange(-reach, reach + 1)[:, None]
            exponents = (
                np.abs(pulses) * period_ms / self.rho_ms
                + ((lag_ms - pulses * period_ms) / self.sigma_ms) ** 2 / 2
            )
            periodic = np.exp(-exponents).sum(axis=0)
        else:
            gamma = 2 * np.pi * self.sigma_ms / period_ms
            periodic = np.exp(-2 * (np.sin(np.pi * lag_ms / period_ms) / gamma) ** 2) * fading
        return np.asarray(periodic / periodic[0] + self.noise_variance * (lag_ms == 0))

    def spectral_density(self, frequency_hz: ArrayLike, rate_hz: int) -> Floats:
        """Compute the power spectrum, which has a Lorentzian peak at each harmonic.

        Parameters
        ----------
        frequency_hz
            Where to evaluate it, in any shape.
        rate_hz
            The sampling rate.

        Returns
        -------
        array
            The density, scaled so that its mean up to the Nyquist limit is the variance.
        """
        if self.rho_ms == math.inf:
            raise InputError("an exactly periodic sound has a spectrum of lines, and no density")
        hz, weights = self._harmonics(rate_hz)
        kept = math.exp(-1000 / (rate_hz * self.rho_ms))
        angles = 2 * np.pi * np.subtract.outer(frequency_hz, np.array([hz, -hz])) / rate_hz
        peaks = (1 - kept**2) / (1 - 2 * kept * np.cos(angles) + kept**2)
        return np.asarray(peaks.mean(axis=-2) @ weights + self.noise_variance)

    def sample(self, duration_s: float, *, rate_hz: int = 16_000, rng: Seed = None) -> Sound:
        """Draw a sound from the process.

        Parameters
        ----------
        duration_s
            Its length, up to 600 s.
        rate_hz
            Its sampling rate.
        rng
            A seed or a NumPy generator.

        Returns
        -------
        Sound
            The draw, scaled by a tenth so that it can be saved and played.
        """
        from scipy.signal import lfilter  # slow to import

        rng, count = generator(rng), _count(duration_s, rate_hz)
        kept, x = math.exp(-1000 / (rate_hz * self.rho_ms)), np.zeros(count)
        for hz, weight in zip(*self._harmonics(rate_hz), strict=True):
            # Each harmonic is a damped rotation, driven by noise from its stationary state on.
            kicks = rng.standard_normal(2 * count).view(complex) * math.sqrt(weight)
            kicks[1:] *= math.sqrt(1 - kept**2)
            x += lfilter([1], [1, -kept * np.exp(2j * np.pi * hz / rate_hz)], kicks).real
        return self._played(x, rate_hz, rng)

    def sample_source_filter(
        self,
        duration_s: float,
        *,
        decay_ms: float = math.inf,
        rate_hz: int = 16_000,
        rng: Seed = None,
    ) -> Sound:
        """Draw a sound from the source-filter model on which the process is based.

        Each pulse of a train rings a filter of smoothed noise, a little changed since the last.

        Parameters
        ----------
        duration_s, rate_hz, rng
            These are as for `sample`.
        decay_ms
            The time constant of the filters. If they do not decay, the covariance is that of
            equation 3.2.

        Returns
        -------
        Sound
            The draw, scaled by a tenth so that it can be saved and played.

        References
        ----------
        Adam (2018), sections 3.3.3 and 3.4.1.
        """
        rng, count = generator(rng), _count(duration_s, rate_hz)
        if decay_ms != math.inf:
            check_number("decay_ms", decay_ms, 0.01)
        period = 2 * math.ceil(rate_hz / self.f0_hz)  # made at a rate where a period is whole
        fine_rate_hz, kept = period * self.f0_hz, math.exp(-1000 / (self.f0_hz * self.rho_ms))
        filters = rng.standard_normal((math.ceil(duration_s * self.f0_hz) + 4, period))
        for i in range(1, len(filters)):
            filters[i] = kept * filters[i - 1] + math.sqrt(1 - kept**2) * filters[i]
        envelope = np.exp(-1000 * np.arange(period) / (fine_rate_hz * decay_ms))
        train = (filters * envelope / np.sqrt(np.mean(envelope**2))).ravel()
        # Smoothing by sigma / sqrt(2) gives a covariance of width sigma.
        hz = np.fft.fftfreq(len(train), 1 / fine_rate_hz)
        gain = np.exp(-((np.pi * self.sigma_ms / 1000 * hz) ** 2))
        smooth = np.fft.ifft(np.fft.fft(train) * gain).real / np.sqrt(np.mean(gain**2))
        start = int((1 + rng.random()) * rate_hz / self.f0_hz)
        x = soxr.resample(smooth, fine_rate_hz, rate_hz)[start : start + count]
        return self._played(x, rate_hz, rng)

    def _harmonics(self, rate_hz: int) -> tuple[Floats, Floats]:
        """List the harmonics' frequencies from 0 Hz, and their shares of the variance."""
        if self.f0_hz >= rate_hz / 2:
            raise InputError(f"f0_hz must be below the Nyquist limit ({rate_hz / 2:g} Hz)")
        hz = self.f0_hz * np.arange(math.ceil(rate_hz / 2 / self.f0_hz), dtype=np.float64)
        weights = np.exp(-((2 * np.pi * hz * self.sigma_ms / 1000) ** 2) / 2)
        weights[0] /= 2  # the others stand for a negative frequency too
        return hz, weights / weights.sum()

    def _played(self, x: Floats, rate_hz: int, rng: np.random.Generator) -> Sound:
        noise = math.sqrt(self.noise_variance) * rng.standard_normal(len(x))
        return Sound(_LISTENING_RMS * (x + noise), rate_hz)


def pitchless_covariance(
    count: int, rate_hz: int, sigma_ms: float, noise_variance: float
) -> Floats:
    """Compute the first pulse of equation 3.2 of Adam (2018), with no repeats."""
    lag_ms = 1000 * np.arange(count) / rate_hz
    return np.asarray(np.exp(-((lag_ms / sigma_ms) ** 2) / 2) + noise_variance * (lag_ms == 0))


def _count(duration_s: float, rate_hz: int) -> int:
    seconds = check_number("duration_s", duration_s, 0.001, 600)
    return round(seconds * check_integer("rate_hz", rate_hz, 1000, 192_000))
