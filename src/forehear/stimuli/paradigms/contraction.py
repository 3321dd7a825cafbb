"""Which of two pure tones is higher? (Adam 2018, section 5.3.1)"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError

from ..paradigm import Paradigm, Trial
from ..settings import About, Gap, ToneDuration
from ..synthesis import mixed

_RANGES_HZ = {
    "two-octaves": (500, 2000),
    "three-octaves": (283, 2263),
    "bimodal": (440, 800, 1228, 2295),
}


@dataclass(frozen=True, kw_only=True)
class Contraction(Paradigm):
    """Two-tone discrimination, with tones from a two-octave, three-octave or bimodal range.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli contraction --help`` lists, as keywords.

    References
    ----------
    Adam (2018), section 5.3.1.

    Examples
    --------
    >>> trials = Contraction(distribution="bimodal").design(rng=0)
    >>> len(trials), bool(trials.f1_hz.between(800, 1228).any())
    (300, False)
    """

    name = "contraction"

    distribution: Annotated[
        str, About("The first tone's log-uniform distribution.", choices=tuple(_RANGES_HZ))
    ] = "two-octaves"
    ranges_hz: Annotated[
        Sequence[float], About("In its place, the low and high ends of equally likely modes.", 20)
    ] = ()
    least_percent: Annotated[
        float, About("The least difference between the tones.", 0.001, 100)
    ] = 0.5
    most_percent: Annotated[float, About("The greatest difference.", 0.001, 100)] = 10
    gap_s: Gap = 0.85
    repeats: Annotated[int, About("Trials.", 1)] = 300
    tone_s: ToneDuration = 0.12

    def _check(self) -> None:
        if len(self.ranges_hz) % 2 or (np.diff(self.ranges_hz)[::2] < 0).any():
            raise InputError("ranges_hz takes pairs of a low and a high end, such as 400 1600")
        if self.least_percent > self.most_percent:
            raise InputError(f"least_percent is above most_percent ({self.most_percent:g})")

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        low, high = rng.choice(
            np.log(self.ranges_hz or _RANGES_HZ[self.distribution]).reshape(-1, 2)
        )
        first, first_higher = rng.uniform(low, high), int(rng.integers(2))
        step = rng.uniform(np.log1p(self.least_percent / 100), np.log1p(self.most_percent / 100))
        yield {
            "condition": "custom" if self.ranges_hz else self.distribution,
            "f1_hz": np.exp(first),
            "f2_hz": np.exp(first - step if first_higher else first + step),
            "first_higher": first_higher,
        }

    def _wave(self, trial: Trial) -> Floats:
        tones = [self._tone(trial["f1_hz"]), self._tone(trial["f2_hz"])]
        return mixed([0, self.tone_s + self.gap_s], tones.__getitem__, rate_hz=self.rate_hz)
