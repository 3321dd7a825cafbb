"""Does a pair of chords step up or down, after a context? (Adam 2018, section 4.2)

A Shepard tone has a component at each ``spacing_oct`` from its base frequency, under a fixed
envelope. Its "semitones" are twelfths of that spacing. ``bias`` is the direction that a context
favours: "up" if it lies on the way up from the first tone of the pair to the second.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.rng import Seed

from ..paradigm import Paradigm, Trial, sound_seed
from ..settings import SHORTEST_S, About, Gap, Ramp, Repeats, ToneDuration
from ..synthesis import band_limit_hz, check_below_nyquist, mixed, random_phases

Intervals = Annotated[Sequence[float], About("Semitones from the first tone to the second.", 0, 12)]
Counts = Annotated[Sequence[int], About("Tones in the context.", 0, 1000)]
Positions = Annotated[
    Sequence[float],
    About("Semitones from the first tone to the context; else random, on either side.", 0, 12),
]
Durations = Annotated[Sequence[float], About("Duration of a context tone.", SHORTEST_S, 60)]
Pauses = Annotated[Sequence[float], About("Silence between context and pair.", 0, 600)]
Spacings = Annotated[Sequence[float], About("Octaves between components.", 0.05, 4)]

_LOWEST_HZ = 20.0
_ENVELOPE_SDS = 3  # must fit under the Nyquist limit, or the edge would give the direction away


@dataclass(frozen=True, kw_only=True)
class _Chords(Paradigm):
    envelope_hz: Annotated[float, About("The peak of the spectral envelope.", 100)] = 960
    envelope_sd_oct: Annotated[float, About("The SD of its Gaussian amplitude.", 0.25, 4)] = 1
    silence_s: Gap = 0.125
    repeats: Repeats = 20
    tone_s: ToneDuration = 0.125
    ramp_s: Ramp = 0.005

    def _check(self) -> None:
        check_below_nyquist(
            self.envelope_hz * 2 ** (_ENVELOPE_SDS * self.envelope_sd_oct),
            self.rate_hz,
            what=f"the envelope at {_ENVELOPE_SDS} SD",
            remedy="lower envelope_hz or envelope_sd_oct",
        )

    def design(self, *, rng: Seed = None) -> pd.DataFrame:
        return super().design(rng=rng).assign(tone_s=self.tone_s, silence_s=self.silence_s)

    def components_hz(self, trial: Trial) -> list[Floats]:
        """List the frequencies in each chord of a trial.

        Parameters
        ----------
        trial
            A row of the design.

        Returns
        -------
        list of (component,)
            The context's chords and then the pair's, in hertz.
        """
        spacing, top_hz = trial["spacing_oct"], band_limit_hz(self.rate_hz)
        steps = np.arange(np.log2(top_hz / _LOWEST_HZ) / spacing + 1)
        chords = [
            _LOWEST_HZ * np.exp2(np.log2(base_hz / _LOWEST_HZ) % spacing + spacing * steps)
            for base_hz in (*trial["context_hz"], trial["t1_hz"], trial["t2_hz"])
        ]
        return [hz[hz <= top_hz] for hz in chords]

    def _wave(self, trial: Trial) -> Floats:
        chords, rng = self.components_hz(trial), np.random.default_rng(trial["sound_seed"])
        context = len(chords) - 2
        durations_s = np.array([trial.get("context_s", self.tone_s)] * context + [self.tone_s] * 2)
        silences_s = np.full(len(chords), self.silence_s)
        if context:
            silences_s[context - 1] = trial["gap_s"]
        phases = [random_phases(len(hz), rng) for hz in chords]

        def chord(i: int) -> Floats:
            sds = np.log2(chords[i] / self.envelope_hz) / self.envelope_sd_oct
            return self._tone(chords[i], np.exp(-(sds**2) / 2) * phases[i], durations_s[i])

        onsets_s = np.r_[0, np.cumsum(durations_s + silences_s)[:-1]]
        return mixed(onsets_s, chord, rate_hz=self.rate_hz)


@dataclass(frozen=True, kw_only=True)
class Shepard(_Chords):
    """An ambiguous pair of Shepard tones, after a context of up to ten.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli shepard --help`` lists, as keywords.

    References
    ----------
    Adam (2018), section 4.2.2.

    Examples
    --------
    >>> trials = Shepard(context_tones=[3], repeats=1).design(rng=0)
    >>> sorted(trials.bias), len(trials.context_hz[0])
    (['down', 'up'], 3)
    """

    name = "shepard"

    intervals_st: Intervals = (6,)
    context_tones: Counts = tuple(range(11))
    context_st: Positions = ()
    context_s: Durations = (0.125,)
    gaps_s: Pauses = (0.5,)
    spacings_oct: Spacings = (1,)

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        factors: dict[str, Sequence[float | str]] = {
            "interval_st": self.intervals_st,
            "context_tones": self.context_tones,
            "context_s": self.context_s,
            "gap_s": self.gaps_s,
            "spacing_oct": self.spacings_oct,
        }
        if any(self.context_tones):
            factors |= (
                {"context_st": self.context_st} if self.context_st else {"bias": ("up", "down")}
            )
        varied = [name for name, levels in factors.items() if len(levels) > 1] or ["interval_st"]
        for levels in product(*factors.values()):
            trial: Trial = dict(zip(factors, levels, strict=True))
            interval_st, count = trial["interval_st"], trial["context_tones"]
            if "context_st" in trial:
                context_st = np.full(count, trial["context_st"])
            else:
                low, high = (0, interval_st) if trial.get("bias") == "up" else (interval_st, 12)
                context_st = np.asarray(rng.uniform(low, high, count))
            trial["bias"] = _bias(context_st, interval_st)
            hz = self.envelope_hz * np.exp2(
                trial["spacing_oct"] * (np.r_[0, interval_st, context_st] / 12 - rng.random())
            )
            yield {
                "condition": _label(trial, varied),
                **trial,
                **{"t1_hz": hz[0], "t2_hz": hz[1], "context_hz": hz[2:]},
                **sound_seed(rng),
            }


@dataclass(frozen=True, kw_only=True)
class ShepardInterval(Shepard):
    """Pairs of Shepard tones at every interval, with no context.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli shepard-interval --help`` lists, as keywords.

    References
    ----------
    Adam (2018), section 4.2.2.

    Examples
    --------
    >>> trials = ShepardInterval(intervals_st=[3, 6, 9]).design(rng=0)
    >>> sorted(set(trials.condition))
    ['interval_st=3', 'interval_st=6', 'interval_st=9']
    """

    name = "shepard-interval"

    intervals_st: Intervals = tuple(range(1, 12))
    context_tones: Counts = (0,)


@dataclass(frozen=True, kw_only=True)
class ShepardPosition(Shepard):
    """One context tone, at every semitone.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli shepard-position --help`` lists, as keywords.

    References
    ----------
    Adam (2018), section 4.2.2.

    Examples
    --------
    >>> trials = ShepardPosition(context_st=[3, 9], repeats=1).design(rng=0)
    >>> trials.sort_values("context_st").bias.tolist()
    ['up', 'down']
    """

    name = "shepard-position"

    context_tones: Counts = (1,)
    context_st: Positions = tuple(range(12))


@dataclass(frozen=True, kw_only=True)
class ShepardSpacing(ShepardPosition):
    """One context tone, with components half an octave, one or two octaves apart.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli shepard-spacing --help`` lists, as keywords.

    References
    ----------
    Adam (2018), section 4.2.2.

    Examples
    --------
    >>> trials = ShepardSpacing().design(rng=0)
    >>> sorted(set(trials.spacing_oct))
    [0.5, 1.0, 2.0]
    """

    name = "shepard-spacing"

    spacings_oct: Spacings = 0.5, 1, 2


@dataclass(frozen=True, kw_only=True)
class ShepardDuration(Shepard):
    """One context tone, of 5 to 320 ms.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli shepard-duration --help`` lists, as keywords.

    References
    ----------
    Adam (2018), section 4.2.2.

    Examples
    --------
    >>> trials = ShepardDuration().design(rng=0)
    >>> sorted(set(trials.context_s))
    [0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32]
    """

    name = "shepard-duration"

    context_tones: Counts = (1,)
    context_s: Durations = 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32


@dataclass(frozen=True, kw_only=True)
class ShepardGap(Shepard):
    """Five context tones, and then up to 64 s of silence.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli shepard-gap --help`` lists, as keywords.

    References
    ----------
    Adam (2018), section 4.2.2.

    Examples
    --------
    >>> trials = ShepardGap().design(rng=0)
    >>> sorted(set(trials.gap_s))
    [0.5, 2.0, 8.0, 16.0, 32.0, 64.0]
    """

    name = "shepard-gap"

    context_tones: Counts = (5,)
    gaps_s: Pauses = 0.5, 2, 8, 16, 32, 64
    repeats: Repeats = 5


@dataclass(frozen=True, kw_only=True)
class ShepardHysteresis(_Chords):
    """Runs of pairs whose interval ascends, descends or is shuffled. A trial is one pair.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli shepard-hysteresis --help`` lists, as keywords.

    References
    ----------
    Adam (2018), section 4.2.2.

    Examples
    --------
    >>> trials = ShepardHysteresis(intervals_st=[3, 6, 9], repeats=1).design(rng=0)
    >>> trials[trials.condition == "descending"].comparison_st.tolist()
    [9.0, 6.0, 3.0]
    """

    name = "shepard-hysteresis"
    shuffled = False

    intervals_st: Annotated[
        Sequence[float], About("Semitones from the standard to the other tone.", 0, 12)
    ] = tuple(range(1, 12))
    repeats: Annotated[int, About("Runs in each order.", 1)] = 10

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        rising = np.sort(self.intervals_st)
        runs = {
            "ascending": rising,
            "descending": rising[::-1],
            "shuffled": rng.permutation(rising),
        }
        for condition in rng.permutation(list(runs)).tolist():
            standard_hz = self.envelope_hz / 2 ** rng.random()
            for position, interval_st in enumerate(runs[condition], 1):
                pair_hz = standard_hz, standard_hz * 2 ** (interval_st / 12)
                standard_first = int(rng.integers(2))
                yield {
                    "condition": condition,
                    "position": position,
                    "comparison_st": interval_st,
                    "standard_first": standard_first,
                    "spacing_oct": 1,
                    "t1_hz": pair_hz[1 - standard_first],
                    "t2_hz": pair_hz[standard_first],
                    "context_hz": np.empty(0),
                    **sound_seed(rng),
                }


@dataclass(frozen=True, kw_only=True)
class ShepardRandom(_Chords):
    """Chords of random components; those of the second lie midway between those of the first.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli shepard-random --help`` lists, as keywords.

    References
    ----------
    Adam (2018), section 4.2.2.

    Examples
    --------
    >>> trials = ShepardRandom(densities=[1, 2]).design(rng=0)
    >>> sorted(set(trials.components))
    [8, 16]
    """

    name = "shepard-random"

    densities: Annotated[Sequence[float], About("Components per octave.", 0.1, 50)] = (
        0.375,
        1,
        2,
        4,
        8,
    )
    octaves: Annotated[
        float, About("The width of the band, around the envelope's peak.", 1, 10)
    ] = 8
    context_tones: Annotated[int, About("Chords in the context.", 1, 1000)] = 5
    gap_s: Annotated[float, About("Silence between context and pair.", 0, 600)] = 0.5

    def _check(self) -> None:
        if round(min(self.densities) * self.octaves) < 2:
            raise InputError(f"a chord needs two components; use densities >= {2 / self.octaves:g}")

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        for density, bias in product(self.densities, ("up", "down")):
            count = round(density * self.octaves)
            first = np.sort(rng.uniform(0, self.octaves, count))
            widths = np.diff(first, append=first[0] + self.octaves)  # the band is a circle
            context = rng.uniform(0, 0.5, (self.context_tones, count)) + 0.5 * (bias == "down")
            places = first + widths * np.r_[[np.zeros(count), np.full(count, 0.5)], context]
            hz = self.envelope_hz * np.exp2(np.sort(places % self.octaves) - self.octaves / 2)
            yield {
                "condition": f"density={density:g} bias={bias}",
                "density": density,
                "bias": bias,
                "gap_s": self.gap_s,
                "components": count,
                "octaves": self.octaves,
                "t1_components_hz": hz[0],
                "t2_components_hz": hz[1],
                "context_components_hz": hz[2:].ravel(),
                **sound_seed(rng),
            }

    def components_hz(self, trial: Trial) -> list[Floats]:
        context = np.reshape(trial["context_components_hz"], (-1, trial["components"]))
        return [*context, trial["t1_components_hz"], trial["t2_components_hz"]]


def _bias(context_st: Floats, interval_st: float) -> str:
    if not len(context_st) or context_st[0] in (0, interval_st, 12):
        return "none"
    return "up" if context_st[0] < interval_st else "down"


def _label(trial: Trial, names: Sequence[str]) -> str:
    return " ".join(f"{name}={trial[name]}".removesuffix(".0") for name in names)
