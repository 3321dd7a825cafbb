"""Two notes at once, each of two successive harmonics (Houtsma and Beerends, section II).

``partials_hz`` holds harmonics m and m + 1 of the lower note, then n and n + 1 of the higher.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Annotated

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.units import erb_hz

from ..paradigm import Paradigm, Trial, sound_seed
from ..settings import About, ToneDuration
from ..synthesis import band_limit_hz, mixed, noise

# The paper's conditions 1 to 4: which partials go to one ear, and which to the other.
_EARS = {
    "diotic": [[1, 1, 1, 1], [1, 1, 1, 1]],
    "by-note": [[1, 1, 0, 0], [0, 0, 1, 1]],
    "parallel": [[1, 0, 1, 0], [0, 1, 0, 1]],
    "crossed": [[1, 0, 0, 1], [0, 1, 1, 0]],
}
_NOISE_FROM_HZ = 50.0


@dataclass(frozen=True, kw_only=True)
class TwoNotes(Paradigm):
    """The 810 pairs of simultaneous notes, in four ear conditions, in masking noise.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli two-notes --help`` lists, as keywords.

    References
    ----------
    Houtsma and Beerends, section II.

    Examples
    --------
    >>> trials = TwoNotes(ears=["diotic"], notes_hz=[200, 250], harmonics=[3]).design(rng=0)
    >>> trials.partials_hz[0].tolist()
    [600.0, 800.0, 750.0, 1000.0]
    """

    name = "two-notes"

    ears: Annotated[
        Sequence[str], About("How the partials are shared out.", choices=tuple(_EARS))
    ] = tuple(_EARS)
    notes_hz: Annotated[Sequence[float], About("The fundamentals.", 20)] = 200, 225, 250, 267, 300
    harmonics: Annotated[Sequence[int], About("A note's lower harmonic.", 1, 1000)] = tuple(
        range(2, 11)
    )
    masked: Annotated[bool, About("Whether there is noise, the same in both ears.")] = True
    snr_db: Annotated[float, About("A partial's level over the noise in one ERB.", -20, 100)] = 20
    margin_s: Annotated[float, About("Noise before and after the notes.", 0, 60)] = 0.05
    tone_s: ToneDuration = 0.6
    level_db: Annotated[float, About("RMS level of a partial, re full scale.", -100, 0)] = -26.0

    def _check(self) -> None:
        if len(set(self.notes_hz)) < 2:
            raise InputError("notes_hz needs at least two different notes")

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        pairs = combinations(sorted(set(self.notes_hz)), 2)
        for ears, (low, high), m, n in product(self.ears, pairs, self.harmonics, self.harmonics):
            yield {
                "condition": ears,
                **{"f01_hz": low, "f02_hz": high, "m": m, "n": n},
                "partials_hz": np.array([m * low, (m + 1) * low, n * high, (n + 1) * high]),
                **sound_seed(rng),
            }

    def _wave(self, trial: Trial) -> Floats:
        tones = np.array([self._tone(hz) for hz in trial["partials_hz"]])
        notes = (np.array(_EARS[trial["condition"]]) @ tones).T
        duration_s = self.tone_s + 2 * self.margin_s
        wave = mixed([self.margin_s], lambda _: notes, rate_hz=self.rate_hz, duration_s=duration_s)
        if self.masked:
            wave += self._masker(len(wave), np.random.default_rng(trial["sound_seed"]))[:, None]
        return wave

    def _masker(self, samples: int, rng: np.random.Generator) -> Floats:
        """Make noise with equal power in each auditory filter, so as to mask all partials alike."""

        def gain(hz: Floats) -> Floats:
            return (hz >= _NOISE_FROM_HZ) / np.sqrt(erb_hz(hz))

        wave = noise(rng, gain, duration_s=samples / self.rate_hz, rate_hz=self.rate_hz)
        filters = np.sum(1 / erb_hz(np.arange(_NOISE_FROM_HZ, band_limit_hz(self.rate_hz))))
        return self._ramped(wave * np.sqrt(filters * 10 ** (-self.snr_db / 10)))
