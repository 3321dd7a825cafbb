"""Reaction times, and the time from one tone to the next."""

from typing import Any

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError

from ..tables import TrialTable, in_milliseconds

_LONGEST_RT_S, _LONGEST_IOI_S = 100, 10  # any longer, and they are probably in milliseconds


def reaction_times_s(table: TrialTable, unit: str | None) -> Floats:
    times, column = table.times("rt_s"), str(table.text("rt_s").name)
    unit = unit or ("ms" if in_milliseconds(column) else None)
    if not unit and (times > _LONGEST_RT_S).sum() > (times > 0).sum() / 2:
        raise InputError(
            f"most of {column} is over {_LONGEST_RT_S}; give --rt-unit ms, or --rt-unit s"
        )
    return times / (1000 if unit == "ms" else 1)


def intervals_s(table: TrialTable, ioi: float | str | None) -> Any:
    """Give the time between tones: as it was given, or from the column that ``ioi`` names."""
    ioi_s: Any = ioi
    if isinstance(ioi, str):
        ioi_s = table.numbers(ioi) / (1000 if in_milliseconds(ioi) else 1)
    if ioi_s is not None and np.any(ioi_s > _LONGEST_IOI_S):
        raise InputError(
            f"--ioi is over {_LONGEST_IOI_S} s; give seconds, or a column named like ioi_ms"
        )
    return ioi_s


def onsets_s(table: TrialTable, lengths: list[int], ioi: float | str | None) -> list[Floats] | None:
    """Give the time of each tone, from a column ``onsets_s`` or ``ioi``, if there is either."""
    if table.has("onsets_s"):
        onsets, column = table.sequences("onsets_s"), table.column("onsets_s")
    elif ioi is not None:
        pairs = zip(lengths, np.broadcast_to(intervals_s(table, ioi), len(lengths)), strict=True)
        onsets = [np.arange(length) * ioi_s for length, ioi_s in pairs]
        column = table.column(ioi) if isinstance(ioi, str) else 0
    else:
        return None
    for row, (times, length) in enumerate(zip(onsets, lengths, strict=True)):
        if len(times) != length or (np.diff(times) < 0).any():
            raise table.raw.refusal(column, row, f"must give {length} times that run forward")
    return onsets
