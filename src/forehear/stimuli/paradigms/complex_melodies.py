"""The fractal melodies of complex tones that Skerritt-Davis (2020) set beside working memory.

They are those of appendix II. Its experiment 2b has the melodies of ``nsp``, with shorter ramps.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError

from ..contours import changing_fractal
from ..paradigm import Trial, pitches
from ..settings import About, Repeats
from .melodies import RANGE_SD, change_at
from .two_features import Beta, ComplexMelody, LocatedMelody

_FEATURES = ("pitch", "location")


@dataclass(frozen=True, kw_only=True)
class _InPitch(ComplexMelody):
    repeats: Repeats = 25

    @abstractmethod
    def _conditions(self) -> list[tuple[str, float, float]]:
        """List each trial of one repeat: its condition, and its slope before and after."""

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        for condition, before, after in self._conditions():
            yield {
                "condition": condition,
                "opening": f"beta-{before:g}",
                "beta_before": before,
                "beta_after": after,
                **change_at(self.tones // 2, before != after),
                **pitches(
                    self.centre_hz,
                    self.pitch_sd_st * _contour(self.tones, before, after, rng),
                    name="f0_hz",
                ),
            }

    def _wave(self, trial: Trial) -> Floats:
        f0_hz = trial["f0_hz"]
        return self._in_turn(len(f0_hz), lambda i: self._complex(f0_hz[i], self.timbre_hz))


@dataclass(frozen=True, kw_only=True)
class FractalRise(_InPitch):
    """Complex tones whose entropy rises by one of three degrees (appendix II, 1a).

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli fractal-rise --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), appendix II, experiment 1a.

    Examples
    --------
    >>> sorted(set(FractalRise(repeats=1).design(rng=0).condition))
    ['control', 'incr-0', 'incr-1', 'incr-1.5']
    """

    name = "fractal-rise"

    betas: Annotated[Sequence[float], About("Spectral slopes after the rise.", 0, 10)] = 1.5, 1, 0
    repeats: Annotated[int, About("Trials of each rise; as many controls as rises.", 1)] = 15

    def _check(self) -> None:
        if max(self.betas) >= self.low_beta:
            raise InputError(f"each of betas must be below low_beta ({self.low_beta:g})")

    def _conditions(self) -> list[tuple[str, float, float]]:
        rises = [(f"incr-{beta:g}", self.low_beta, beta) for beta in self.betas]
        return rises + [("control", self.low_beta, self.low_beta)] * len(rises)


@dataclass(frozen=True, kw_only=True)
class FractalDirection(_InPitch):
    """Complex tones whose entropy rises, falls or stays (appendix II, 1b).

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli fractal-direction --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), appendix II, experiment 1b.

    Examples
    --------
    >>> sorted(FractalDirection(repeats=1).design(rng=0).condition)
    ['decr', 'high', 'incr', 'low']
    """

    name = "fractal-direction"

    high_beta: Beta = 0

    def _check(self) -> None:
        _check_betas(self.low_beta, self.high_beta)

    def _conditions(self) -> list[tuple[str, float, float]]:
        low, high = self.low_beta, self.high_beta
        return [("incr", low, high), ("decr", high, low), ("low", low, low), ("high", high, high)]


@dataclass(frozen=True, kw_only=True)
class FractalBlocks(LocatedMelody):
    """Pitch or location may change, while the other has half its range (appendix II, 2a).

    The design has a block of trials for each informative feature, in the order given.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli fractal-blocks --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), appendix II, experiment 2a.

    Examples
    --------
    >>> FractalBlocks(repeats=1).design(rng=0).informative.tolist()
    ['pitch', 'pitch', 'location', 'location']
    """

    name = "fractal-blocks"

    informative: Annotated[
        Sequence[str], About("The feature that may change, in each block.", choices=_FEATURES)
    ] = _FEATURES
    high_beta: Beta = 0
    other_range: Annotated[float, About("The other feature's share of its range.", 0, 1)] = 0.5
    repeats: Repeats = 25

    def _check(self) -> None:
        _check_betas(self.low_beta, self.high_beta)

    def _block(self, trial: Trial) -> int:
        return self.informative.index(trial["informative"])

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        low = self.low_beta
        for informative in self.informative:
            for kind, after in (("incr", self.high_beta), ("control", low)):
                contours = (
                    _contour(self.tones, low, after, rng),
                    self.other_range * _contour(self.tones, low, low, rng),
                )
                pitch, location = contours if informative == "pitch" else contours[::-1]
                yield {
                    "condition": f"{informative}-{kind}",
                    "opening": informative,
                    "informative": informative,
                    **change_at(self.tones // 2, kind == "incr"),
                    **pitches(self.centre_hz, self.pitch_sd_st * pitch, name="f0_hz"),
                    "azimuth_deg": self.azimuth_sd_deg * location,
                }


def _contour(tones: int, before: float, after: float, rng: np.random.Generator) -> Floats:
    return changing_fractal(tones, before, after, rng).clip(-RANGE_SD, RANGE_SD)


def _check_betas(low_beta: float, high_beta: float) -> None:
    if high_beta >= low_beta:
        raise InputError(f"high_beta is the higher entropy, so it must be below {low_beta:g}")
