"""The one formula for responses that are guesses."""

from typing import Any

import numpy as np

from .arrays import Floats


def with_lapses(p_without_lapse: Any, lapse: Any, guess_rate: Any = 0.5) -> Floats:
    """Mix a response's probability with that of giving it by guessing, on a share ``lapse``."""
    return np.asarray(lapse * guess_rate + (1 - lapse) * p_without_lapse)
