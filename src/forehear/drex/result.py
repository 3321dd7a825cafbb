"""The outputs for a whole sequence: running the filter, and watching it for any extras."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.changepoints import changepoint
from forehear.core.expectations import BY_FEATURE, BY_TIME, USUAL_OUTPUTS, Output

from .stream import Stream

__all__ = ["OUTPUTS", "changepoint", "run"]

_PER_STEP = ("surprisal", "predicted", "joint_surprisal", "change_probability", "belief_change")
_STEPS_AT_ONCE = 2**14  # which bounds the working memory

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
    stream: Stream, x: Floats, *, extras: Collection[str], grid: Floats | None, contexts: int
) -> dict[str, Floats]:
    """Hear ``x`` and return the arrays by name. ``contexts`` is the belief matrix's width."""
    shapes = {"beliefs": (contexts,), "entropy": x.shape[1:], "density": getattr(grid, "shape", ())}
    watched = {name: np.zeros((len(x), *shapes[name])) for name in extras if name in shapes}
    names = [name for name in (*_PER_STEP, *extras) if name not in watched]
    if watched:
        steps = [_watch(stream, x, t, watched, grid) for t in range(len(x))]
        arrays = {name: np.array([step[name] for step in steps]) for name in names}
    else:
        arrays = {n: np.empty(x.shape[: len(OUTPUTS[n].dims)]) for n in names}
        for start in range(0, len(x), _STEPS_AT_ONCE):
            outputs = stream.steps(x[start : start + _STEPS_AT_ONCE])
            for name, values in arrays.items():
                values[start : start + _STEPS_AT_ONCE] = outputs[name]
    return {**arrays, **watched, "final_beliefs": stream.beliefs[::-1].copy()}


def _watch(stream: Stream, x: Floats, t: int, watched: Mapping[str, Floats], grid: Any) -> Any:
    """Take one step, noting the prediction before it and the beliefs after."""
    if "entropy" in watched or "density" in watched:
        for f in range(x.shape[1]):
            forecast = stream.forecast(f)
            if "entropy" in watched:
                watched["entropy"][t, f] = forecast.entropy()
            if "density" in watched:
                watched["density"][t, f] = forecast.density(grid[f])
    outputs = stream.step(x[t])
    if "beliefs" in watched:
        beliefs = stream.beliefs
        watched["beliefs"][t, : len(beliefs)] = beliefs
    return outputs
