"""What all paradigms share: a design of trials, and the sound of each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.rng import Seed, generator
from forehear.core.settings import Settings
from forehear.core.sound import Sound
from forehear.core.units import hz_to_semitones
from forehear.io.files import PathLike

from .heads import Head, MeasuredHead, SphericalHead
from .settings import About, Ioi, Ramp, Repeats, ToneDuration
from .synthesis import check_below_nyquist, mixed, partials, ramped

Trial: TypeAlias = dict[str, Any]

_MOST_TRIALS = 100_000
_MOST_VALUES = 20_000_000
_DECIMALS = 6  # so that trials.csv is legible, and holds exactly what is rendered


@dataclass(frozen=True, kw_only=True)
class Paradigm(Settings, ABC):
    """The stimuli of an experiment: a design of trials, and the sound of each.

    Each paradigm is a frozen dataclass whose fields are its settings, with the published values as
    defaults. All have ``repeats``, ``tone_s``, ``ramp_s``, ``level_db`` and ``rate_hz``.

    Attributes
    ----------
    name
        The name by which the command line knows it.
    shuffled
        Whether the design's trials are put in a random order.

    Examples
    --------
    >>> from forehear.stimuli import PARADIGMS
    >>> paradigm = PARADIGMS["oddball"](tones=20)
    >>> paradigm.declared()["tones"].about.meaning
    'Tones in a trial.'
    >>> paradigm.render(paradigm.design(rng=0).iloc[0]).duration_s
    10.0
    """

    name: ClassVar[str]
    shuffled: ClassVar[bool] = True

    repeats: Repeats = 1
    tone_s: ToneDuration = 0.1
    ramp_s: Ramp = 0.01
    level_db: Annotated[float, About("RMS level of a tone, re full scale.", -100, 0)] = -26.0
    rate_hz: Annotated[int, About("Sampling rate.", 4000, 384_000)] = 44_100

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ramp_s > self.tone_s / 2:
            raise InputError(
                f"two ramps of {self.ramp_s:g} s do not fit in a tone of {self.tone_s:g} s; "
                f"use ramp_s <= {self.tone_s / 2:g}"
            )
        self._check()

    def design(self, *, rng: Seed = None) -> pd.DataFrame:
        """Draw the trials, in the order of their presentation.

        Parameters
        ----------
        rng
            A seed or a NumPy generator.

        Returns
        -------
        DataFrame
            A row for each ``trial``, with its ``condition``. A cell may hold a sequence, as an
            array. A row settles the sound completely: any noise comes from its ``sound_seed``.
        """
        rng, trials, values = generator(rng), [], 0
        for _ in range(self.repeats):
            for trial in self._trials(rng):
                trials.append({name: _rounded(value) for name, value in trial.items()})
                values += sum(getattr(value, "size", 1) for value in trial.values())
                if len(trials) > _MOST_TRIALS or values > _MOST_VALUES:
                    raise InputError(
                        f"a design is limited to {_MOST_TRIALS:,} trials and {_MOST_VALUES:,} "
                        "values; ask for fewer repeats, conditions or tones"
                    )
        if self.shuffled:
            trials = [trials[i] for i in rng.permutation(len(trials))]
        design = pd.DataFrame(sorted(trials, key=self._block))
        design.insert(0, "trial", np.arange(1, len(design) + 1))
        return design

    def render(self, trial: "Mapping[str, Any] | pd.Series[Any]") -> Sound:
        """Synthesise the sound of one trial.

        Parameters
        ----------
        trial
            A row of the design.

        Returns
        -------
        Sound
            The sound at ``rate_hz``, in which a tone has the level ``level_db``.
        """
        wave = self._wave(dict(trial))
        wave *= 10 ** (self.level_db / 20)
        return Sound(wave, self.rate_hz)

    def check_audible(self, design: pd.DataFrame) -> None:
        """Refuse a design with a frequency that this rate cannot carry.

        Parameters
        ----------
        design
            The trials. Every column whose name ends in _hz is checked against the Nyquist limit.
        """
        for name in design.filter(regex="_hz$"):
            highest = np.nanmax(np.hstack([0, *design[name]]))
            what = f"the highest {name}"
            check_below_nyquist(highest, self.rate_hz, what=what, remedy="lower the range")

    def _check(self) -> None:
        """Refuse settings that conflict."""

    def _block(self, trial: Trial) -> int:
        """Give the number of a trial's block. Trials are shuffled only within their block."""
        return 0

    @abstractmethod
    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        """Yield one repeat of the design. Each trial starts with its ``condition``."""

    @abstractmethod
    def _wave(self, trial: Trial) -> Floats:
        """Synthesise a trial's wave, in which a tone has an RMS of 1."""

    def _tone(self, hz: Any, weights: Any = -1j, duration_s: float | None = None) -> Floats:
        duration_s = duration_s or self.tone_s
        return self._ramped(partials(hz, weights, duration_s=duration_s, rate_hz=self.rate_hz))

    def _ramped(self, wave: Floats) -> Floats:
        return ramped(wave, self.ramp_s, self.rate_hz)


@dataclass(frozen=True, kw_only=True)
class ToneSequence(Paradigm):
    """Tones at a steady rate. Unless a paradigm says otherwise, pure ones of ``frequency_hz``."""

    ioi_s: Ioi = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tone_s > self.ioi_s:
            raise InputError(
                f"tones of {self.tone_s:g} s would overlap at one every {self.ioi_s:g} s; "
                f"use tone_s <= {self.ioi_s:g} or ioi_s >= {self.tone_s:g}"
            )

    def _wave(self, trial: Trial) -> Floats:
        hz = trial["frequency_hz"]
        return self._in_turn(len(hz), lambda i: self._tone(hz[i]))

    def _in_turn(self, count: int, wave_at: Callable[[int], Floats]) -> Floats:
        onsets_s = self.ioi_s * np.arange(count)
        return mixed(onsets_s, wave_at, rate_hz=self.rate_hz, duration_s=self.ioi_s * count)


@dataclass(frozen=True, kw_only=True)
class Located(Paradigm):
    """A paradigm whose sounds may come from a direction."""

    hrtf: Annotated[PathLike, About("A SOFA file, in place of the spherical head.")] = ""

    @cached_property
    def head(self) -> Head:
        """The head that places the sounds: that of the file ``hrtf``, or else a sphere."""
        if self.hrtf:
            return MeasuredHead(self.hrtf, rate_hz=self.rate_hz)
        return SphericalHead(rate_hz=self.rate_hz)


def by_tone(trials: pd.DataFrame) -> pd.DataFrame:
    """Spread a design of sequences out, so that it has a row for each tone.

    Parameters
    ----------
    trials
        A design whose cells hold sequences, which within a trial are equally long.

    Returns
    -------
    DataFrame
        The same columns with single values, and ``step``, which counts from 0 in each trial.

    Examples
    --------
    >>> from forehear.stimuli import Oddball
    >>> by_tone(Oddball(deviants_st=[2], tones=4).design(rng=0)).step.tolist()
    [0, 1, 2, 3]
    """
    names = [name for name, cell in trials.iloc[0].items() if isinstance(cell, np.ndarray)]
    lengths = trials[names].map(len)
    if not names or (lengths.nunique(axis=1) > 1).any():
        raise InputError("by_tone needs trials with sequences, which have a value for each tone")
    counts = lengths.iloc[:, 0].to_numpy()
    tones = trials.drop(columns=names).iloc[np.arange(len(trials)).repeat(counts)]
    sequences = {str(name): np.concatenate(list(trials[name])) for name in names}
    steps = np.concatenate([np.arange(count) for count in counts])
    return tones.reset_index(drop=True).assign(step=steps, **sequences)


def pitches(reference_hz: float, semitones: Any, *, name: str = "frequency_hz") -> Trial:
    """Give a sequence in hertz, and again as ``pitch_st`` (MIDI numbers) for listeners."""
    hz = reference_hz * np.exp2(np.asarray(semitones) / 12)
    return {name: hz, "pitch_st": hz_to_semitones(hz)}


def sound_seed(rng: np.random.Generator) -> Trial:
    return {"sound_seed": int(rng.integers(2**31))}


def _rounded(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.astype(np.int64) if value.dtype == bool else value.round(_DECIMALS)
    return round(float(value), _DECIMALS) if isinstance(value, float) else value
