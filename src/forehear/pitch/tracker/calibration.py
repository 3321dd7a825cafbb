"""From the chain's belief in voicing to a probability that matches how often frames are voiced.

The chain is too confident that faint frames have no pitch, as where a vowel starts or dies away.
Its beliefs above one half are about right. So only those below are changed, and they stay below:
the decisions, and the order of the frames, stay as the chain has them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from forehear.core.arrays import Floats


@dataclass(frozen=True)
class Calibration:
    """Log odds of x against voicing become ``scale * x ** power``."""

    scale: float
    power: float

    def __call__(self, belief: Floats) -> Floats:
        against = -logit(np.minimum(belief, 0.5))
        return np.where(belief < 0.5, expit(-self.scale * against**self.power), belief)


# From benchmarks/tune_pitch.py. Later frames add confidence, and need more correction.
SMOOTHED = Calibration(scale=0.18, power=1.76)
CAUSAL = Calibration(scale=0.24, power=1.9)
