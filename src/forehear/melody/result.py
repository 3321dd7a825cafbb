"""The outputs for whole melodies, with a row for each step."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehear.core.errors import InputError
from forehear.core.expectations import BY_FEATURE, BY_TIME, Output
from forehear.core.steps import Steps

from .hearing import Heard, pitch_column
from .keys import KEY_NAMES
from .notes import PITCHES
from .predicting import TERMS, Predictor
from .rhythm import RATIOS
from .weights import Weights

OUTPUTS = {
    "predicted": Output(BY_FEATURE, "", "the likeliest value of x[t], given x[:t]"),
    "key": Output(BY_TIME, "", "the likeliest key, given x[:t+1]"),
    "key_probability": Output(BY_TIME, "", "the probability of that key"),
    "tuning_st": Output(BY_TIME, "semitones", "how sharp the performer's tuning is"),
    "distribution": Output(("time", "pitch"), "", "p(pitch[t] | x[:t]), on the performer's tuning"),
    "ratio_distribution": Output(("time", "ratio"), "", "p(ioi[t] / ioi[t-1] | x[:t])"),
    "keys": Output(("time", "key_name"), "", "the probability of each key, given x[:t+1]"),
    **{
        f"{term}_term": Output(BY_TIME, "bits", "its share of the pitch's surprisal minus entropy")
        for term in (*TERMS, "other")
    },
}
COORDINATES = {"pitch": range(PITCHES), "ratio": RATIOS.tolist(), "key_name": KEY_NAMES}


def outputs_of(
    steps: Steps, heard: Heard, weights: Weights, memory: int, probe: bool, extras: Collection[str]
) -> dict[str, Any]:
    """Predict every note. The rows of rests hold NaN, and an empty key."""
    notes, has_ioi = heard.notes, len(steps.features) > 1
    if "ratio_distribution" in extras and weights.rhythm is None:
        raise InputError("this listener learned from melodies without times, so it has no ratios")
    if not has_ioi and "ratio_distribution" not in extras:
        weights = replace(weights, rhythm=None)
    is_probe = np.append(notes.position[1:] == 0, True) & probe
    by_note = Predictor(weights, memory).hear(notes, is_probe, extras=extras)
    by_note["likeliest"] = by_note["likeliest"] + heard.tuning.before
    by_note |= {"key": np.array(KEY_NAMES)[by_note["key"]], "tuning_st": heard.tuning.after}
    if has_ioi:
        by_note["ratio_likeliest"] *= np.exp2(np.roll(notes.gap, 1)).round(12)

    def by_step(values: NDArray[Any]) -> NDArray[Any]:
        blank = "" if values.dtype.kind == "U" else np.nan
        placed = np.full((len(steps), *values.shape[1:]), blank, values.dtype)
        placed[heard.rows] = values
        return placed

    def by_feature(name: str) -> NDArray[Any]:
        columns = [by_note[f"ratio_{name}"]] if has_ioi else []
        columns.insert(pitch_column(steps), by_note[name])
        return by_step(np.column_stack(columns))

    return {
        "surprisal": by_feature("surprisal"),
        "predicted": by_feature("likeliest"),
        "entropy": by_feature("entropy"),
        **{name: by_step(by_note[name]) for name in OUTPUTS if name in by_note},
    }
