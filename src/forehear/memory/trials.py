"""Groups of steps laid end to end, for listeners who carry something from one to the next."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from forehear.core.arrays import Flags, Floats
from forehear.core.errors import InputError
from forehear.core.steps import Steps


def onsets_in_order(steps: Steps, interval_s: float) -> tuple[Floats, Floats, Flags]:
    """Give the values and onsets, group after group, and mark the last step of each group.

    Steps that have no times are ``interval_s`` apart.
    """
    rows, ends = steps.in_order
    is_last = np.zeros(len(rows), bool)
    is_last[ends - 1] = True
    onsets_s = interval_s * np.arange(len(rows)) if steps.time_s is None else steps.time_s[rows]
    is_wrong = ~np.isfinite(onsets_s)
    is_wrong[1:] |= (onsets_s[1:] < onsets_s[:-1]) & ~is_last[:-1]
    if is_wrong.any():
        raise InputError(
            f"time is missing or runs backwards at step number {rows[is_wrong.argmax()] + 1}; "
            "if a new trial or run starts there, name its column with --by"
        )
    return steps.values.take(rows, axis=0), np.asarray(onsets_s, np.float64), is_last


def are_frames(steps: Steps) -> bool:
    """Whether these are frames of sound, whose groups overlap and must not teach each other."""
    return any(feature.usual for feature in steps.features)


def by_group(outputs: Mapping[str, Floats], steps: Steps) -> list[dict[str, Any]]:
    """Cut outputs that run group after group into those of each group."""
    ends = steps.in_order[1].tolist()
    spans = map(slice, [0, *ends], ends)
    return [{name: values[span] for name, values in outputs.items()} for span in spans]
