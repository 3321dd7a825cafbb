"""Melodies that are fractal in pitch and one other feature (Skerritt-Davis 2020, chapter 4).

A condition says what the entropy does in pitch and then in the other feature: it stays ``low`` or
``mid``, or at the midpoint it rises from low to high (``incr``).
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated

import numpy as np

from forehear.core.arrays import Floats

from ..contours import changing_fractal
from ..paradigm import Located, ToneSequence, Trial, pitches
from ..settings import About, Centre, Ioi, Ramp, Repeats, Tones
from ..synthesis import filtered_complex
from .melodies import RANGE_SD, change_at

_ALL = tuple(map("-".join, product(("incr", "low", "mid"), repeat=2)))
_WITHOUT_MID = tuple(condition for condition in _ALL if "mid" not in condition)

Conditions = Annotated[Sequence[str], About("Entropy in pitch, then the other.", choices=_ALL)]
Beta = Annotated[float, About("The spectral slope at this entropy.", 0, 10)]


@dataclass(frozen=True, kw_only=True)
class ComplexMelody(ToneSequence):
    """A fractal melody of complex tones, which are filtered about ``timbre_hz``."""

    low_beta: Beta = 2.5
    tones: Tones = 60
    centre_hz: Centre = 350
    pitch_sd_st: Annotated[float, About("The SD of pitch.", 0, 12)] = 3
    timbre_hz: Annotated[float, About("The centre of the tones' spectrum.", 20)] = 1200
    ioi_s: Ioi = 0.116

    def _complex(self, f0_hz: float, timbre_hz: float) -> Floats:
        wave = filtered_complex(f0_hz, timbre_hz, duration_s=self.tone_s, rate_hz=self.rate_hz)
        return self._ramped(wave)


@dataclass(frozen=True, kw_only=True)
class LocatedMelody(ComplexMelody, Located):
    """Such a melody, whose tones each come from their ``azimuth_deg``."""

    azimuth_sd_deg: Annotated[float, About("The SD of azimuth.", 0, 60)] = 15

    def _wave(self, trial: Trial) -> Floats:
        def tone(i: int) -> Floats:
            wave = self._complex(trial["f0_hz"][i], self.timbre_hz)
            return self.head.place(wave, trial["azimuth_deg"][i])

        return self._in_turn(len(trial["f0_hz"]), tone)


@dataclass(frozen=True, kw_only=True)
class _TwoFeatures(ComplexMelody):
    conditions: Conditions = tuple(condition for condition in _ALL if condition != "mid-mid")
    mid_beta: Beta = 2
    high_beta: Beta = 0
    repeats: Repeats = 25
    ramp_s: Ramp = 0.02
    ioi_s: Ioi = 0.1

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        low, mid = self.low_beta, self.mid_beta
        betas = {"incr": (low, self.high_beta), "low": (low, low), "mid": (mid, mid)}
        for condition in self.conditions:
            pitch, other = (
                changing_fractal(self.tones, *betas[entropy], rng).clip(-RANGE_SD, RANGE_SD)
                for entropy in condition.split("-")
            )
            yield {
                "condition": condition,
                "opening": condition.replace("incr", "low"),
                **change_at(self.tones // 2, "incr" in condition),
                **pitches(self.centre_hz, self.pitch_sd_st * pitch, name="f0_hz"),
                **self._other_feature(other),
            }

    @abstractmethod
    def _other_feature(self, contour: Floats) -> Trial: ...


@dataclass(frozen=True, kw_only=True)
class SP(_TwoFeatures, LocatedMelody):
    """Melodies that vary in pitch and location (experiment SP).

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli sp --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), section 4.2.2.

    Examples
    --------
    >>> trials = SP(conditions=["incr-low"], repeats=1).design(rng=0)
    >>> trials.f0_hz[0].shape, trials.azimuth_deg[0].shape
    ((60,), (60,))
    """

    name = "sp"

    def _other_feature(self, contour: Floats) -> Trial:
        return {"azimuth_deg": self.azimuth_sd_deg * contour}


@dataclass(frozen=True, kw_only=True)
class TP(_TwoFeatures):
    """Melodies that vary in pitch and timbre (experiment TP).

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli tp --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), section 4.2.2.

    Examples
    --------
    >>> trials = TP(conditions=["low-incr"], repeats=1).design(rng=0)
    >>> trials.f0_hz[0].shape, trials.timbre_hz[0].shape
    ((60,), (60,))
    """

    name = "tp"

    timbre_sd_st: Annotated[float, About("The SD of the spectrum's centre.", 0, 12)] = 3

    def _other_feature(self, contour: Floats) -> Trial:
        return {"timbre_hz": self.timbre_hz * np.exp2(self.timbre_sd_st * contour / 12)}

    def _wave(self, trial: Trial) -> Floats:
        f0_hz, timbre_hz = trial["f0_hz"], trial["timbre_hz"]
        return self._in_turn(len(f0_hz), lambda i: self._complex(f0_hz[i], timbre_hz[i]))


@dataclass(frozen=True, kw_only=True)
class NSP(SP):
    """Pitch and location, slower and with fewer conditions, for EEG (experiment nSP).

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli nsp --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), section 4.2.2.

    Examples
    --------
    >>> trials = NSP(repeats=1).design(rng=0)
    >>> sorted(trials.condition)
    ['incr-incr', 'incr-low', 'low-incr', 'low-low']
    """

    name = "nsp"

    conditions: Conditions = _WITHOUT_MID
    repeats: Repeats = 50
    ioi_s: Ioi = 0.116


@dataclass(frozen=True, kw_only=True)
class NTP(TP):
    """Pitch and timbre, slower and with fewer conditions, for EEG (experiment nTP).

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli ntp --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), section 4.2.2.

    Examples
    --------
    >>> trials = NTP(repeats=1).design(rng=0)
    >>> sorted(trials.condition)
    ['incr-incr', 'incr-low', 'low-incr', 'low-low']
    """

    name = "ntp"

    conditions: Conditions = _WITHOUT_MID
    repeats: Repeats = 50
    ioi_s: Ioi = 0.116
