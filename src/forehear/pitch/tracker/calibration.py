"""From the chain's belief in voicing to a probability that matches how often frames are voiced.

The chain is too confident where a vowel starts or dies away. Beliefs on each side of one half are
corrected apart, and stay on that side: the decisions, and the order of the frames, stay as the
chain has them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from forehear.core.arrays import Floats


@dataclass(frozen=True)
class Calibration:
    """Log odds of x for a side become ``scale * x ** power``, with that side's two numbers."""

    unvoiced: tuple[float, float]
    voiced: tuple[float, float]

    def __call__(self, belief: Floats) -> Floats:
        odds = logit(belief)
        scale, power = np.where(odds[:, None] > 0, self.voiced, self.unvoiced).T
        return np.asarray(expit(np.sign(odds) * scale * np.abs(odds) ** power))


# From benchmarks/accuracy/tune_pitch.py.
SMOOTHED = Calibration(unvoiced=(0.516, 1.072), voiced=(0.258, 1.768))
CAUSAL = Calibration(unvoiced=(0.089, 2.18), voiced=(0.625, 1.345))
