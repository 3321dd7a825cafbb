"""Sounds whose pitch is missing, weak or ambiguous (Adam 2018, sections 3.5.2 and 3.6.2)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError

from ..paradigm import Paradigm, Trial, sound_seed
from ..settings import About, Gap, Repeats, ToneDuration
from ..synthesis import check_below_nyquist, harmonics_hz, mixed, noise, random_phases

Fundamentals = Annotated[Sequence[float], About("Fundamentals; a condition for each.", 10)]
Smoothing = Annotated[float, About("The SD of the Gaussian that smooths the waveform.", 0, 2)]
_KAPPAS = (0, 0.2, 0.4, 0.6, 0.8, 1)
_BRIGHTNESSES = ("dark", "medium", "broad")


@dataclass(frozen=True, kw_only=True)
class MissingFundamental(Paradigm):
    """Harmonics of equal amplitude, without their fundamental.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli missing-fundamental --help`` lists, as keywords.

    References
    ----------
    Adam (2018), section 3.5.2.

    Examples
    --------
    >>> trials = MissingFundamental(f0_hz=[200]).design(rng=0)
    >>> trials.partials_hz[0].tolist()
    [600.0, 800.0, 1000.0, 1200.0, 1400.0]
    """

    name = "missing-fundamental"

    f0_hz: Fundamentals = (250,)
    lowest_harmonic: Annotated[int, About("The first harmonic present.", 1, 1000)] = 3
    highest_harmonic: Annotated[int, About("The last harmonic present.", 1, 1000)] = 7
    phase: Annotated[str, About("The phases.", choices=("sine", "cosine", "random"))] = "sine"
    tone_s: ToneDuration = 0.5

    def _check(self) -> None:
        if self.lowest_harmonic > self.highest_harmonic:
            raise InputError(f"lowest_harmonic is above highest_harmonic ({self.highest_harmonic})")
        f0_hz = max(self.f0_hz)
        fits = int(np.ceil(self.rate_hz / 2 / f0_hz)) - 1
        check_below_nyquist(
            self.highest_harmonic * f0_hz,
            self.rate_hz,
            what=f"harmonic {self.highest_harmonic} of {f0_hz:g} Hz",
            remedy=f"use highest_harmonic <= {fits}"
            if fits >= self.lowest_harmonic
            else "lower f0_hz",
        )

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        for f0_hz in self.f0_hz:
            yield {
                "condition": f"{f0_hz:g} Hz",
                "f0_hz": f0_hz,
                "partials_hz": f0_hz * np.arange(self.lowest_harmonic, self.highest_harmonic + 1),
                **(sound_seed(rng) if self.phase == "random" else {}),
            }

    def _wave(self, trial: Trial) -> Floats:
        hz = trial["partials_hz"]
        if self.phase == "random":
            return self._tone(
                hz, random_phases(len(hz), np.random.default_rng(trial["sound_seed"]))
            )
        return self._tone(hz, -1j if self.phase == "sine" else 1)


@dataclass(frozen=True, kw_only=True)
class RippledNoise(Paradigm):
    """Iterated rippled noise: delayed by one period and added to itself, several times.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli rippled-noise --help`` lists, as keywords.

    References
    ----------
    Adam (2018), section 3.5.2.

    Examples
    --------
    >>> trials = RippledNoise(f0_hz=[125, 250], repeats=1).design(rng=0)
    >>> sorted(trials.condition)
    ['125 Hz', '250 Hz']
    """

    name = "rippled-noise"

    f0_hz: Fundamentals = (250,)
    iterations: Annotated[int, About("Times that the delayed sum is added.", 0, 256)] = 4
    gain: Annotated[float, About("The gain of each delayed copy.", -1, 1)] = 1
    repeats: Repeats = 20
    tone_s: ToneDuration = 0.5

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        for f0_hz in self.f0_hz:
            yield {"condition": f"{f0_hz:g} Hz", "f0_hz": f0_hz, **sound_seed(rng)}

    def _wave(self, trial: Trial) -> Floats:
        # As a filter, the delay need not be a whole number of samples, and has no build-up.
        def ripple(hz: Floats) -> Any:
            return (1 + self.gain * np.exp(-2j * np.pi * hz / trial["f0_hz"])) ** self.iterations

        rng = np.random.default_rng(trial["sound_seed"])
        return self._ramped(noise(rng, ripple, duration_s=self.tone_s, rate_hz=self.rate_hz))


@dataclass(frozen=True, kw_only=True)
class AMTone(Paradigm):
    """An amplitude-modulated tone: a carrier and two sidebands, which need not be harmonics.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli am-tone --help`` lists, as keywords.

    References
    ----------
    Adam (2018), section 3.5.2.

    Examples
    --------
    >>> trials = AMTone().design(rng=0)
    >>> trials.partials_hz[0].tolist()
    [1720.0, 1920.0, 2120.0]
    """

    name = "am-tone"

    carrier_hz: Annotated[Sequence[float], About("Carriers; a condition for each.", 20)] = (1920,)
    modulation_hz: Annotated[float, About("The rate of modulation.", 0.1)] = 200
    depth: Annotated[float, About("Its depth. At 2, the three partials are equal.", 0, 2)] = 2
    tone_s: ToneDuration = 0.5

    def _check(self) -> None:
        if self.modulation_hz >= min(self.carrier_hz):
            raise InputError(
                f"modulation_hz must be below the carrier, {min(self.carrier_hz):g} Hz"
            )

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        for carrier_hz in self.carrier_hz:
            yield {
                "condition": f"{carrier_hz:g} Hz",
                "carrier_hz": carrier_hz,
                "modulation_hz": self.modulation_hz,
                "partials_hz": carrier_hz + self.modulation_hz * np.array([-1, 0, 1]),
            }

    def _wave(self, trial: Trial) -> Floats:
        return self._tone(trial["partials_hz"], [self.depth / 2, 1, self.depth / 2])


@dataclass(frozen=True, kw_only=True)
class Octave(Paradigm):
    """A mixture of two sounds an octave apart, between flankers that lie halfway.

    Odd harmonics have weight 1 - kappa and even ones 1 + kappa. With all in cosine phase, that is
    a click train in which every other click has the height kappa.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli octave --help`` lists, as keywords.

    References
    ----------
    Adam (2018), section 3.6.2.

    Examples
    --------
    >>> trials = Octave().design(rng=0)
    >>> len(trials), sorted(set(trials.brightness))
    (540, ['broad', 'dark', 'medium'])
    """

    name = "octave"

    kind: Annotated[str, About("The phases.", choices=("random-phase", "clicks"))] = "random-phase"
    kappas: Annotated[Sequence[float], About("Shares of the higher octave.", 0, 1)] = _KAPPAS
    brightnesses: Annotated[Sequence[str], About("Which to use.", choices=_BRIGHTNESSES)] = (
        _BRIGHTNESSES
    )
    dark_ms: Smoothing = 0.2
    medium_ms: Smoothing = 0.12
    broad_ms: Smoothing = 0.08
    f0_hz: Annotated[float, About("The lower pitch.", 10)] = 250
    flankers: Annotated[bool, About("Whether a flanker comes before and after.")] = True
    gap_s: Gap = 0.1
    repeats: Repeats = 30
    tone_s: ToneDuration = 0.25

    def _check(self) -> None:
        needed_hz = 2 * np.sqrt(2) * self.f0_hz / 0.9  # within the band limit
        what = "the band that the flanker's second harmonic needs"
        check_below_nyquist(needed_hz, self.rate_hz, what=what, remedy="lower f0_hz")

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        for brightness, kappa in product(self.brightnesses, self.kappas):
            yield {
                "condition": f"{brightness}-{kappa:g}",
                "brightness": brightness,
                "sigma_ms": getattr(self, f"{brightness}_ms"),
                "kappa": kappa,
                "kind": self.kind,
                "f0_hz": self.f0_hz,
                **sound_seed(rng),
            }

    def _wave(self, trial: Trial) -> Floats:
        rng = np.random.default_rng(trial["sound_seed"])

        def smoothed(hz: Floats, weights: Any, sigma_ms: float) -> Floats:
            phases = 1 if trial.get("kind", self.kind) == "clicks" else random_phases(len(hz), rng)
            return self._tone(
                hz, weights * phases * np.exp(-((2e-3 * np.pi * sigma_ms * hz) ** 2) / 2)
            )

        hz, kappa = harmonics_hz(trial["f0_hz"], self.rate_hz), trial["kappa"]
        target = smoothed(hz, np.resize([1 - kappa, 1 + kappa], len(hz)), trial["sigma_ms"])
        if not self.flankers:
            return target
        flanker = smoothed(harmonics_hz(np.sqrt(2) * hz[0], self.rate_hz)[1:], 1, self.medium_ms)
        onsets_s = (self.tone_s + self.gap_s) * np.arange(3)
        return mixed(onsets_s, [flanker, target, flanker].__getitem__, rate_hz=self.rate_hz)
