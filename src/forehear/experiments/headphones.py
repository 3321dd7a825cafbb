"""The headphone check: which of three noises holds a Huggins pitch?

The pitch exists only between the ears, so loudspeakers weaken it, and one earphone loses it. The
noises are those of Milne et al. (2020), "An online headphone screening test based on dichotic
pitch".
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from forehear.core.arrays import Floats
from forehear.stimuli.paradigm import Paradigm, Trial, sound_seed
from forehear.stimuli.settings import ToneDuration
from forehear.stimuli.synthesis import mixed, noise

CHOICES = ["noise1", "noise2", "noise3"]
_PITCH_HZ, _HALF_WIDTH = 600, 0.06
_GAP_S = 0.4


@dataclass(frozen=True, kw_only=True)
class Huggins(Paradigm):
    name = "huggins"

    tone_s: ToneDuration = 1

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        for choice in CHOICES:
            yield {"condition": choice, "right_choice": choice, **sound_seed(rng)}

    def _wave(self, trial: Trial) -> Floats:
        def inverted_band(hz: Floats) -> Floats:
            return np.where(abs(hz / _PITCH_HZ - 1) <= _HALF_WIDTH, -1.0, 1.0)

        def interval(i: int) -> Floats:
            right = inverted_band if CHOICES[i] == trial["right_choice"] else np.ones_like
            ears = [
                noise(
                    np.random.default_rng([trial["sound_seed"], i]),
                    gain,
                    duration_s=self.tone_s,
                    rate_hz=self.rate_hz,
                )
                for gain in (np.ones_like, right)
            ]
            return self._ramped(np.column_stack(ears))

        return mixed((self.tone_s + _GAP_S) * np.arange(3), interval, rate_hz=self.rate_hz)
