"""Working memory for pitch or location (Skerritt-Davis 2020, appendix II).

Pitch is carried by complex tones, and location by bursts of noise.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError

from ..paradigm import Located, ToneSequence, Trial, pitches, sound_seed
from ..settings import About, Ioi, Lowest, Repeats, Tones
from ..synthesis import filtered_complex, noise


@dataclass(frozen=True, kw_only=True)
class _Memory(ToneSequence, Located):
    feature: Annotated[str, About("What is remembered.", choices=("pitch", "location"))] = "pitch"
    lowest_hz: Lowest = 247.5
    range_st: Annotated[float, About("Semitones from the lowest pitch to the highest.", 0, 72)] = 12
    timbre_hz: Annotated[float, About("The centre of the tones' spectrum.", 20)] = 1200
    widest_deg: Annotated[float, About("The furthest azimuth on each side.", 0, 180)] = 45

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hrtf and self.feature != "location":
            raise InputError("hrtf is for located sounds; set feature to location")

    def _items(self, places: Floats, rng: np.random.Generator) -> Trial:
        """Give the sequence at ``places``, which run from 0 to 1 across the range."""
        if self.feature == "pitch":
            return pitches(self.lowest_hz, self.range_st * places, name="f0_hz")
        return {"azimuth_deg": self.widest_deg * (2 * places - 1), **sound_seed(rng)}

    def _wave(self, trial: Trial) -> Floats:
        def tone(i: int) -> Floats:
            f0_hz, rate_hz = trial["f0_hz"][i], self.rate_hz
            wave = filtered_complex(f0_hz, self.timbre_hz, duration_s=self.tone_s, rate_hz=rate_hz)
            return self._ramped(wave)

        def burst(i: int) -> Floats:
            rng = np.random.default_rng([trial["sound_seed"], i])
            wave = noise(rng, duration_s=self.tone_s, rate_hz=self.rate_hz)
            return self.head.place(self._ramped(wave), trial["azimuth_deg"][i])

        if self.feature == "pitch":
            return self._in_turn(len(trial["f0_hz"]), tone)
        return self._in_turn(len(trial["azimuth_deg"]), burst)


@dataclass(frozen=True, kw_only=True)
class NBack(_Memory):
    """Slow sequences in which some sounds match the one N before.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli n-back --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), appendix II.

    Examples
    --------
    >>> trials = NBack(repeats=2).design(rng=0)
    >>> trials.condition.tolist()
    ['1-back', '2-back', '1-back', '2-back']
    """

    name = "n-back"
    shuffled = False  # the blocks alternate

    backs: Annotated[Sequence[int], About("Each N, in the order of the blocks.", 1, 100)] = 1, 2
    tones: Tones = 30
    levels: Annotated[int, About("Different sounds, evenly spaced.", 2, 1000)] = 7
    target_share: Annotated[float, About("The share of matches, after the first N.", 0, 1)] = 0.3
    repeats: Repeats = 3
    ioi_s: Ioi = 3

    def _check(self) -> None:
        if max(self.backs) >= self.tones:
            raise InputError(f"{max(self.backs)}-back needs tones > {max(self.backs)}")

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        for n in self.backs:
            targets = round(self.target_share * (self.tones - n))
            is_target = np.r_[np.zeros(n, bool), rng.permutation(self.tones - n) < targets]
            levels = rng.integers(self.levels, size=self.tones)
            for t in range(n, self.tones):
                move = 0 if is_target[t] else rng.integers(1, self.levels)
                levels[t] = (levels[t - n] + move) % self.levels
            yield {
                "condition": f"{n}-back",
                "n": n,
                "is_target": is_target,
                **self._items(levels / (self.levels - 1), rng),
            }


@dataclass(frozen=True, kw_only=True)
class Precision(_Memory):
    """One to three sounds, of which one is to be reproduced.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli precision --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), appendix II.

    Examples
    --------
    >>> trials = Precision(feature="location", repeats=1).design(rng=0)
    >>> sorted(map(len, trials.azimuth_deg))
    [1, 2, 3]
    """

    name = "precision"

    loads: Annotated[Sequence[int], About("Sounds in a trial.", 1, 100)] = 1, 2, 3
    repeats: Repeats = 30

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        for load in self.loads:
            items, probe = self._items(rng.random(load), rng), int(rng.integers(load))
            name = "f0_hz" if self.feature == "pitch" else "azimuth_deg"
            yield {
                "condition": f"load-{load}",
                "load": load,
                "probe_step": probe,
                f"target_{name}": items[name][probe],
                **items,
            }
