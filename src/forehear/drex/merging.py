"""A cap on the cost of an unlimited memory: hypotheses that began at nearly the same step merge.

The published limit on memory forgets the oldest hypothesis, which on long input is itself heard as
a change. Neighbours have learned almost the same statistics, so one can stand for both, and no
belief is lost. The first hypothesis, that nothing has changed, is always kept apart.
"""

import numpy as np

from forehear.core.arrays import Floats, Ints

from .recursion import BELIEF, BIRTH, LOG_BELIEF


def merge_neighbours(hypotheses: Floats, steps_heard: int) -> Ints:
    """Pass a quarter of the beliefs to their neighbours, and return the slots that still count.

    ``hypotheses`` has a column for each, oldest first, and is changed in place.
    """
    log_belief, ages = hypotheses[LOG_BELIEF], steps_heard + 1 - hypotheses[BIRTH]
    older = np.arange(1, len(ages) - 2, 2)
    is_weaker = log_belief[older] < log_belief[older + 1]
    weaker, stronger = older + ~is_weaker, older + is_weaker
    # The error grows with the belief that moves, and with the share of data that the two differ by.
    log_error = log_belief[weaker] + 2 * np.log2(1 - ages[older + 1] / ages[older])
    pairs = np.argsort(log_error, kind="stable")[: len(ages) // 4]
    weaker, stronger = weaker[pairs], stronger[pairs]
    hypotheses[BELIEF, stronger] += hypotheses[BELIEF, weaker]
    log_belief[stronger] = np.logaddexp2(log_belief[stronger], log_belief[weaker])
    return np.delete(np.arange(len(ages)), weaker)
