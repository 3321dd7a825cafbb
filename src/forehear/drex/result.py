"""The outputs for a whole sequence: running the filter, and watching it for any extras."""

from collections.abc import Callable, Collection, Sequence
from itertools import accumulate

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.changepoints import changepoint
from forehear.core.expectations import BY_FEATURE, BY_TIME, USUAL_OUTPUTS, Output

from .filtering import Filter
from .late import LateFilter
from .outputs import Outputs, Watch

__all__ = ["OUTPUTS", "changepoint", "oldest_first", "run"]

_PER_STEP = ("surprisal", "predicted", "joint_surprisal", "change_probability", "belief_change")

# Beliefs are those after step t.
OUTPUTS = USUAL_OUTPUTS | {
    "predicted": Output(BY_FEATURE, "", "belief-weighted location of p(x[t] | x[:t])"),
    "change_probability": Output(BY_TIME, "", "probability of at least one change so far"),
    "belief_change": Output(BY_TIME, "bits", "Jensen-Shannon divergence of beliefs due to x[t]"),
    "belief_change_kl": Output(BY_TIME, "bits", "Kullback-Leibler divergence, before from after"),
    "expected_context": Output(BY_TIME, "steps", "belief-weighted length of the context"),
    "beliefs": Output(("time", "context"), "", "belief in each length of the context"),
    "density": Output((*BY_FEATURE, "value"), "", "p(x[t] | x[:t]) at the values in grid"),
    "grid": Output(("feature", "value"), "", "where the density is taken; NaN pads a shorter grid"),
    "final_beliefs": Output(("hypothesis",), "", "beliefs after the last step, oldest first"),
}


def run(
    start: Callable[[Watch], Filter | LateFilter],
    x: Floats,
    hazard: Floats,
    lengths: Sequence[int],
    *,
    extras: Collection[str],
    grid: Floats | None,
    contexts: int,
) -> dict[str, Floats]:
    """Hear consecutive groups of these ``lengths``, each afresh, and return the arrays by name.

    ``start`` makes the filter, and ``contexts`` is the belief matrix's width. The final beliefs
    have a row for each group, with the youngest context first.
    """
    last = np.array([end - 1 for end in accumulate(lengths)])
    if "beliefs" in extras:
        beliefs, belief_rows = np.zeros((len(x), contexts)), np.arange(len(x))
    else:
        beliefs, belief_rows = np.zeros((len(last), contexts)), np.full(len(x), -1)
        belief_rows[last] = np.arange(len(last))
    shapes = {"entropy": x.shape[1:], "density": getattr(grid, "shape", ())}
    watched = {name: np.empty((len(x), *shapes[name])) for name in extras if name in shapes}
    state = start(Watch(lengths, beliefs, belief_rows, grid=grid, **watched))
    outputs = Outputs(state.hear(x, hazard))
    if isinstance(state, LateFilter):
        beliefs /= x.shape[1]  # as each feature's filter has added its own
    watched["beliefs"] = beliefs
    return {
        name: watched[name] if name in watched else np.ascontiguousarray(outputs[name])
        for name in (*_PER_STEP, *extras)
    } | {"final_beliefs": beliefs[belief_rows[last]]}


def oldest_first(beliefs: Floats, heard: Ints) -> Floats:
    """Reverse each group's final beliefs. NaN pads those that have ``heard`` too few steps."""
    contexts = beliefs.shape[1]
    if heard.min() + 1 >= contexts:
        return beliefs[:, ::-1].copy()
    ages = np.minimum(heard, contexts - 1)[:, None] - np.arange(contexts)
    return np.where(ages < 0, np.nan, np.take_along_axis(beliefs, np.maximum(ages, 0), axis=1))
