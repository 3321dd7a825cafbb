"""One short sound in, evidence over its fundamental out."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Annotated, ClassVar

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax
from threadpoolctl import threadpool_limits

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_number
from forehear.core.excerpts import excerpt
from forehear.core.parallel import parallel_map
from forehear.core.results import result_attributes
from forehear.core.rng import Seed, generator
from forehear.core.settings import About, Settings
from forehear.core.sound import SoundSource
from forehear.ear.nerve import Nerve

from . import waveform
from .hearing import METHODS, Response
from .prior import PERSISTENCE, SMOOTHNESS, QuasiPeriodic, coupled_sigma_ms, pitchless_covariance

RATE_HZ = 16_000
_RANGE_HZ = (25, 4000)
_CANDIDATES_PER_OCTAVE = 120
_COUPLED_AT_HZ = 250
_MOST_SLOW_SCORES = 500
_PITCHLESS = {"sigma_ms": 0.1, "noise_variance": 0.01}


@dataclass(frozen=True, kw_only=True)
class PeriodicityListener(Settings, ABC):
    """A listener who scores each fundamental in a stretch of sound that lasts ``duration_s``."""

    kind: ClassVar[str]

    duration_s: float = 0.04

    def listen(
        self,
        sound: SoundSource,
        *,
        at_s: float | None = None,
        fmin: float = 50,
        fmax: float = 1600,
        f0_hz: ArrayLike | None = None,
        rng: Seed = 0,
    ) -> xr.Dataset:
        """Weigh the evidence for each fundamental, at one moment of a sound.

        Parameters
        ----------
        sound
            A `forehear.Sound`, of which the loudest channel is heard.
        at_s
            The centre of the stretch. By default, it is the middle of the sound.
        fmin, fmax
            The range of the candidates in hertz, within 25 to 4000. They are 10 cents apart.
        f0_hz : (candidate,)
            Candidates to use in place of that range.
        rng
            A seed or a NumPy generator, for the nerve's noise.

        Returns
        -------
        xarray.Dataset
            Over ``f0_hz``: the ``log_evidence`` in nats, and the posterior ``probability`` if all
            candidates were equally likely beforehand.
        """
        if f0_hz is None:
            low = check_number("fmin", fmin, *_RANGE_HZ)
            octaves = np.log2(check_number("fmax", fmax, low, _RANGE_HZ[1]) / low)
            f0_hz = np.geomspace(low, fmax, round(octaves * _CANDIDATES_PER_OCTAVE) + 1)
        candidates = np.unique([check_number("f0_hz", hz, *_RANGE_HZ) for hz in np.ravel(f0_hz)])
        if not len(candidates):
            raise InputError("f0_hz needs at least one value")
        ears, at_s = excerpt(sound, at_s, self.duration_s, RATE_HZ)
        x = ears[:, ears.std(axis=0).argmax()] / ears.std(axis=0).max()
        nats = self.log_evidence(x, candidates, rng=rng)
        variables = {
            "log_evidence": ("f0_hz", nats, {"units": "nats"}),
            "probability": ("f0_hz", softmax(nats)),
        }
        settings = {"listener": self.to_dict(), "kind": self.kind, "at_s": at_s}
        return xr.Dataset(
            variables, {"f0_hz": candidates}, result_attributes("pitch-evidence", settings)
        )

    @abstractmethod
    def log_evidence(self, x: Floats, f0_hz: ArrayLike, *, rng: Seed = 0) -> Floats:
        """Compute the evidence for each fundamental, from samples that are taken as they are.

        Parameters
        ----------
        x : (time,)
            Samples at 16 kHz. The priors are for a variance of about 1.
        f0_hz : (candidate,)
            The fundamentals.
        rng
            A seed or a NumPy generator, for the nerve's noise.

        Returns
        -------
        (candidate,)
            log p(x | f0) in nats, averaged over any timbres. With an ear, x is the response.
        """


@dataclass(frozen=True, kw_only=True)
class PitchListener(PeriodicityListener):
    """A listener who weighs how well each fundamental explains a short stretch of sound.

    Parameters
    ----------
    sigma_ms, rho_ms, noise_variance
        Timbres, as for `QuasiPeriodic`. The evidence is averaged over all their combinations.
    coupled
        Whether higher pitches are expected to be brighter. Then each ``sigma_ms`` is that at
        250 Hz, where natural sounds have 0.2, and falls with the root of the fundamental.
    ear
        True, or a `Nerve`, to hear only the auditory nerve's noisy response to the sound.
    method
        With an ear: "variational", or the far slower "bound", "laplace" or "annealed".
    duration_s
        The length of the stretch: up to 0.5 s, or 0.1 s with an ear.

    References
    ----------
    Adam (2018), sections 3.3 and 3.4.

    Examples
    --------
    >>> from forehear import stimuli
    >>> paradigm = stimuli.MissingFundamental()
    >>> heard = PitchListener().listen(paradigm.render(paradigm.design().iloc[0]))
    >>> round(likeliest(heard).f0_hz[0])
    250
    """

    kind: ClassVar[str] = "pitch"

    sigma_ms: Annotated[float | Sequence[float], SMOOTHNESS] = (0.05, 0.1, 0.2, 0.4)
    rho_ms: Annotated[float | Sequence[float], PERSISTENCE] = 40.0
    noise_variance: Annotated[float | Sequence[float], About("Noise.", 1e-6)] = (0.01, 0.3)
    coupled: bool = False
    ear: bool | Nerve = False
    method: Annotated[str, About("How the evidence is found.", choices=METHODS)] = "variational"

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.ear, Mapping):  # as it is saved
            vars(self)["ear"] = Nerve(**self.ear)
        if self.method != METHODS[0] and not self.ear:
            raise InputError("the waveform's evidence is exact; a method applies only with the ear")
        check_number("duration_s", self.duration_s, 0.001, 0.1 if self.ear else 0.5)

    def log_evidence(self, x: Floats, f0_hz: ArrayLike, *, rng: Seed = 0) -> Floats:
        candidates = np.ravel(f0_hz)
        if self.method != METHODS[0] and len(candidates) * len(self._timbres) > _MOST_SLOW_SCORES:
            raise InputError(
                f"the method {self.method} takes seconds for each candidate and timbre, and is "
                f"limited to {_MOST_SLOW_SCORES}; name a few candidates, or use one timbre"
            )
        rows = np.array(
            [self._covariance(len(x), hz, *timbre) for hz in candidates for timbre in self._timbres]
        )
        by_timbre = self._scores(x, rows, rng).reshape(len(candidates), -1)
        return np.asarray(logsumexp(by_timbre, axis=1) - np.log(len(self._timbres)))

    @property
    def _timbres(self) -> list[tuple[float, float, float]]:
        parts = self.sigma_ms, self.rho_ms, self.noise_variance
        return list(product(*(np.ravel(part).tolist() for part in parts)))

    def _covariance(
        self, count: int, f0_hz: float, sigma_ms: float, rho_ms: float, noise: float
    ) -> Floats:
        if self.coupled:
            sigma_ms *= float(coupled_sigma_ms(f0_hz) / coupled_sigma_ms(_COUPLED_AT_HZ))
        return QuasiPeriodic(f0_hz, sigma_ms, rho_ms, noise).covariance(count, RATE_HZ)

    def _scores(self, x: Floats, covariances: Floats, rng: Seed) -> Floats:
        """Compute the log evidence for each prior, given the first row of its covariance."""
        if not self.ear:
            return waveform.log_evidence(x, covariances)
        nerve = self.ear if isinstance(self.ear, Nerve) else Nerve()
        response = Response(x, nerve, RATE_HZ, generator(rng))
        pitchless = response.fitted(pitchless_covariance(len(x), RATE_HZ, **_PITCHLESS))
        score = partial(response.log_evidence, method=self.method, pitchless=pitchless)
        jobs = 1 if self.method == "annealed" else None  # it draws from one generator
        with threadpool_limits(1 if jobs is None else None):
            return np.array(list(parallel_map(score, list(covariances), jobs=jobs)))


def likeliest(result: xr.Dataset, count: int = 5) -> pd.DataFrame:
    """List the fundamentals at which the evidence peaks, the best first.

    Parameters
    ----------
    result
        What `PitchListener.listen` gave.
    count
        The greatest number of peaks to list.

    Returns
    -------
    DataFrame
        Each peak's ``f0_hz``, the ``probability`` between the troughs on either side of it, and its
        ``nats_below_best``.

    Examples
    --------
    >>> sound = QuasiPeriodic(200).sample(0.1, rng=0)
    >>> evidence = PitchListener().listen(sound, f0_hz=[100, 150, 200, 300])
    >>> likeliest(evidence, 1).f0_hz.round().tolist()
    [200.0]
    """
    nats, octaves = result.log_evidence.values, np.log2(result.f0_hz.values)
    rising = np.diff(nats, prepend=-np.inf) > 0
    basins = np.cumsum(rising & ~np.append(False, rising[:-1]))
    peaks = pd.Series(nats).groupby(basins).idxmax().to_numpy()
    places = octaves[peaks]
    for n, peak in enumerate(peaks):
        if 0 < peak < len(nats) - 1 and np.ptp(around := octaves[peak - 1 : peak + 2]) < 0.05:
            bend, slope, _ = np.polyfit(around - octaves[peak], nats[peak - 1 : peak + 2], 2)
            places[n] -= slope / (2 * bend)
    table = pd.DataFrame(
        {
            "f0_hz": np.exp2(places),
            "probability": np.bincount(basins, result.probability.values)[1:],
            "nats_below_best": nats.max() - nats[peaks],
        }
    )
    return table.nsmallest(count, "nats_below_best").reset_index(drop=True)
