"""The kernels that begin and end a block of steps: from values to a plan, and back to outputs."""

import math

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.simd import kernel

from . import recursion
from .families import coding
from .recursion import BREAK, JOINT_OUTPUTS, ROW, SURPRISAL

REFUSED = -1


@kernel
def begin(
    x: Floats,
    rows: Ints,
    start: int,
    codings: Floats,
    primed: Flags,
    births: int,
    memory: int,
    room: int,
    last_steps: int,
    most_steps: int,
    plan: Ints,
    series: Floats,
) -> tuple[int, int]:
    """Plan the block of ``rows`` from ``start``, and return its length and the births after it.

    ``series`` is (feature, lag and then step). It holds the ``last_steps`` of the last block, if
    there was one, and receives this block's, encoded. If any of ``x`` is out of range, the first
    block is `REFUSED`, and nothing has changed.
    """
    features, lags = len(codings), series.shape[1] - len(plan)
    if start == 0:
        for row in range(len(x)):
            for f in range(features):
                if coding.is_refused(x[row, f], codings[f]):
                    return REFUSED, births
    steps, births = recursion.schedule(
        x, rows[start : start + most_steps], births, memory, room, plan
    )
    for f in range(features):
        for lag in range(lags):
            series[f, lag] = series[f, last_steps + lag]
        for t in range(steps):
            row = plan[t, ROW]
            z = math.nan if row == BREAK else coding.encode(x[row, f], codings[f])
            is_first = rows[start + t - 1] == BREAK if start + t else not last_steps
            if is_first and primed[f] and row != BREAK:
                series[f, t : t + lags] = z
            series[f, lags + t] = z
    return steps, births


@kernel
def end(
    x: Floats,
    codings: Floats,
    plan: Ints,
    log_density: Floats,
    location: Floats,
    log_evidence: Floats,
    hazard: Floats,
    max_hypotheses: int,
    longest: int,
    hypotheses: Floats,
    steps_heard: int,
    change: float,
    before: Floats,
    after: Floats,
    outputs: Floats,
) -> tuple[int, float]:
    """Do as `recursion.recur` does, and then put the ``outputs`` in the features' units."""
    steps_heard, change = recursion.recur(
        plan,
        log_density,
        location,
        log_evidence,
        hazard,
        max_hypotheses,
        longest,
        hypotheses,
        steps_heard,
        change,
        before,
        after,
        outputs,
    )
    for f in range(len(codings)):
        surprisal, predicted = outputs[JOINT_OUTPUTS + f], outputs[JOINT_OUTPUTS + len(codings) + f]
        for row in plan[:, ROW]:
            if row == BREAK:
                continue
            predicted[row] = coding.decode(predicted[row], codings[f])
            if math.isnan(x[row, f]):
                surprisal[row] = math.nan
            else:
                unit = coding.log2_unit(x[row, f], codings[f])
                surprisal[row] += unit
                outputs[SURPRISAL, row] += unit
    return steps_heard, change
