"""A whole sequence: running it, watching it for the extras asked for, and building the Dataset."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from forehear.core.arrays import Floats, Ints
from forehear.core.results import result_attributes

from .decision import changepoint
from .stream import Stream

EXTRAS = ("beliefs", "expected_context", "density", "entropy", "belief_change_kl")
_PER_STEP = ("surprisal", "predicted", "joint_surprisal", "change_probability", "belief_change")
_STEPS_AT_ONCE = 2**14  # which bounds the working memory
_BY_FEATURE, _BY_TIME = ("time", "feature"), ("time",)

# name: (dimensions, unit, meaning). Beliefs are those after step t.
DESCRIPTIONS: dict[str, tuple[tuple[str, ...], str, str]] = {
    "input": (_BY_FEATURE, "", "x[t]; NaN where missing"),
    "surprisal": (_BY_FEATURE, "bits", "-log2 p(x[t] | x[:t]) for each feature"),
    "predicted": (_BY_FEATURE, "", "belief-weighted location of p(x[t] | x[:t])"),
    "joint_surprisal": (_BY_TIME, "bits", "-log2 p(x[t] | x[:t]) for all features together"),
    "change_probability": (_BY_TIME, "", "probability of at least one change so far"),
    "belief_change": (_BY_TIME, "bits", "Jensen-Shannon divergence of the beliefs due to x[t]"),
    "belief_change_kl": (_BY_TIME, "bits", "Kullback-Leibler divergence, before x[t] from after"),
    "expected_context": (_BY_TIME, "steps", "belief-weighted length of the context"),
    "beliefs": (("time", "context"), "", "belief in each length of the context"),
    "entropy": (_BY_FEATURE, "bits", "entropy of p(x[t] | x[:t])"),
    "density": ((*_BY_FEATURE, "value"), "", "p(x[t] | x[:t]) at the values in grid"),
    "grid": (("feature", "value"), "", "where the density is taken; NaN pads a shorter grid"),
    "final_beliefs": (("hypothesis",), "", "beliefs after the last step, oldest first"),
    "change_detected": ((), "", "whether the last change probability reaches the threshold"),
    "changepoint": ((), "steps", "step, from 0, at which the change is heard; NaN if none is"),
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
        arrays = {n: np.empty(x.shape[: len(DESCRIPTIONS[n][0])]) for n in names}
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


def decide(change_probability: Floats, threshold: float, rule: str) -> dict[str, Any]:
    step = changepoint(change_probability, threshold=threshold, rule=rule)
    return {"change_detected": step is not None, "changepoint": np.nan if step is None else step}


def dataset(
    runs: Sequence[dict[str, Any]],
    rows: Mapping[object, Ints],
    shared: Mapping[str, Floats],
    *,
    features: Sequence[str],
    settings: Mapping[str, Any],
) -> xr.Dataset:
    """Put the groups' ``runs`` back in the input's order. ``shared`` belongs to them all."""
    grouped = list(rows) != [None]
    variables = {name: described(name, values) for name, values in shared.items()}
    coords: dict[str, Any] = {"time": np.arange(len(shared["input"])), "feature": list(features)}
    if grouped:
        position = np.argsort(np.concatenate(list(rows.values())))
        labels = np.array(list(rows))
        lengths = [len(members) for members in rows.values()]
        coords |= {"group": labels, "group_of_step": ("time", np.repeat(labels, lengths)[position])}
        coords["step_in_group"] = "time", np.concatenate([*map(np.arange, lengths)])[position]
    for name in list(runs[0]):
        parts = [arrays.pop(name) for arrays in runs]  # so that only one is ever held twice
        if not grouped:
            variables[name] = described(name, parts[0])
        elif "time" in DESCRIPTIONS[name][0]:
            variables[name] = described(name, np.concatenate(parts)[position])
        else:
            values = stack_padded(parts) if name == "final_beliefs" else np.array(parts)
            variables[name] = described(name, values, "group")
    if "beliefs" in variables:
        coords["context"] = np.arange(variables["beliefs"].shape[1])
    return xr.Dataset(variables, coords, result_attributes(settings))


def stack_padded(arrays: Sequence[Floats]) -> Floats:
    """Rows of different lengths, filled out with NaN."""
    stacked = np.full((len(arrays), max(map(len, arrays))), np.nan)
    for row, values in zip(stacked, arrays, strict=True):
        row[: len(values)] = values
    return stacked


def described(name: str, values: Any, *leading: str) -> xr.Variable:
    """One of a result's variables, with its dimensions after any ``leading`` ones."""
    dimensions, unit, meaning = DESCRIPTIONS[name]
    attributes = {"long_name": meaning} | ({"units": unit} if unit else {})
    return xr.Variable((*leading, *dimensions), values, attributes)
