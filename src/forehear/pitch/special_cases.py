"""Two classical methods of finding a pitch, each as a special case of the pitch listener."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.rng import Seed
from forehear.core.settings import About

from . import waveform
from .listener import RATE_HZ, PeriodicityListener, PitchListener


@dataclass(frozen=True, kw_only=True)
class SpectralMatcher(PitchListener):
    """A listener who matches a sound's power spectrum to the one that each fundamental predicts.

    It treats the frequencies of the Fourier transform as independent, and so ignores their phases.
    That gives exactly the evidence of a `PitchListener` if ``rho_ms`` is infinite and the stretch
    holds a whole number of periods. Otherwise it is an approximation (Whittle's). Its settings are
    those of a `PitchListener`.

    Parameters
    ----------
    rho_ms
        The shorter this is, the more it tolerates harmonics that are out of place. If it is
        infinite, the evidence has deep notches at fundamentals that fit the stretch exactly.
    ear
        It must be False, since this listener hears the waveform.

    References
    ----------
    Adam (2018), section 3.4.3.

    Examples
    --------
    >>> from forehear import pitch
    >>> sound = pitch.QuasiPeriodic(200).sample(0.1, rng=0)
    >>> heard = SpectralMatcher().listen(sound, f0_hz=[100, 150, 200, 300])
    >>> pitch.likeliest(heard, 1).f0_hz.round().tolist()
    [200.0]
    """

    kind: ClassVar[str] = "spectral-matching"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ear:
            raise InputError("spectral matching hears the waveform; for an ear, use PitchListener")

    def _scores(self, x: Floats, covariances: Floats, rng: Seed) -> Floats:
        # The expected periodogram, in which a line leaks as it does in the sound's periodogram.
        tapered = covariances * (1 - np.arange(len(x)) / len(x))
        expected = 2 * np.fft.fft(tapered).real - covariances[:, :1]
        power = np.abs(np.fft.fft(x)) ** 2 / len(x)
        return np.asarray(-0.5 * np.sum(np.log(2 * np.pi * expected) + power / expected, axis=1))


@dataclass(frozen=True, kw_only=True)
class Autocorrelator(PeriodicityListener):
    """A listener who expects only that white noise is correlated with itself one period later.

    Its prior's covariance is a comb of three teeth: 1 at lag 0, and ``correlation`` at one period
    either way. While that is small, the log evidence is a constant plus ``correlation`` times the
    sound's autocorrelation at the period, which is the sum of x(t) x(t + period).

    Parameters
    ----------
    correlation
        The height of the outer teeth. Adam (2018) writes 1, but above a half the comb is not a
        covariance. The default is ours.
    duration_s
        The length of the stretch, up to 0.5 s.

    References
    ----------
    Adam (2018), section 3.4.3.

    Examples
    --------
    >>> from forehear import pitch
    >>> sound = pitch.QuasiPeriodic(200).sample(0.1, rng=0)
    >>> heard = Autocorrelator().listen(sound, f0_hz=[100, 150, 200, 300])
    >>> pitch.likeliest(heard, 1).f0_hz.round().tolist()
    [200.0]
    """

    kind: ClassVar[str] = "autocorrelation"

    correlation: Annotated[float, About("Between samples one period apart.", 1e-6, 0.49)] = 0.05
    duration_s: Annotated[float, About("The length of the stretch.", 0.001, 0.5, unit="s")] = 0.04

    def log_evidence(self, x: Floats, f0_hz: ArrayLike, *, rng: Seed = 0) -> Floats:
        lags, periods = np.arange(len(x)), RATE_HZ / np.ravel(f0_hz)[:, None]
        # A tooth that falls between samples is a sinc, as the sound is band-limited.
        teeth = np.sinc(lags - periods) + np.sinc(lags + periods)
        return waveform.log_evidence(x, (lags == 0) + self.correlation * teeth)
