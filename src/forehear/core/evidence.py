"""One rule for saying that a model has found something."""

import numpy as np
from scipy.special import stdtrit

from .arrays import Floats

_TAIL = 0.025
_LEAST_RATIO = 20


def is_reliable(gains: Floats, *, tries: int = 1) -> bool:
    """Judge whether a model's gain over a baseline, on held-out data, is more than noise.

    The mean gain's 95% interval must lie above 0, after Bonferroni's correction. The model must
    also make the data 20 times as likely, so that a steady but trifling gain does not count.

    Parameters
    ----------
    gains : (trial,)
        The model's log-likelihood less the baseline's, in nats.
    tries
        How many models are being judged.

    Returns
    -------
    bool
        Whether the gain passes both tests.

    Examples
    --------
    >>> is_reliable(np.array([0.3, 0.1] * 20)), is_reliable(np.array([1.3, -0.9] * 20))
    (True, False)
    """
    if len(gains) < 2 or gains.sum() < np.log(_LEAST_RATIO):
        return False
    critical = -stdtrit(len(gains) - 1, _TAIL / tries)
    return bool(gains.mean() > critical * gains.std(ddof=1) / np.sqrt(len(gains)))
