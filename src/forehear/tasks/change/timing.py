"""Reaction times, the time from one tone to the next, and how long a press counts."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.io.tables import key

from ..tables import TrialTable, in_milliseconds

logger = logging.getLogger("forehear")

_WINDOW_S = 0.7  # after the sound, in which a press still counts
_LONGEST_RT_S, _LONGEST_IOI_S = 100, 10  # any longer, and they are probably in milliseconds
_MOST_EARLY, _FEWEST_EARLY = 0.75, 5  # the share and number of presses that show a wrong clock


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


def steps_named(table: TrialTable, column: str) -> Floats:
    """Read a column that names a step from 0 if it is called *_step, or else a tone from 1."""
    return table.numbers(column) - (not key(column).endswith("step"))


def seconds_named(table: TrialTable, column: str) -> Floats | None:
    """Read a column of times if it is called *_s or *_ms. Any other names tones, and gives None."""
    if in_milliseconds(column):
        return table.numbers(column) / 1000
    return table.numbers(column) if key(column).endswith("_s") else None


def onsets_named(table: TrialTable, column: str, onsets: list[Floats], ioi_s: Any = None) -> Floats:
    """Give the onset of the tone that a column names in each trial, or NaN if its cell is empty.

    ``ioi_s`` is the time between tones, if the ``onsets`` are of frames and not of tones.
    """
    if (times_s := seconds_named(table, column)) is not None:
        return times_s
    steps = steps_named(table, column)
    lengths = np.array([*map(len, onsets)]) if ioi_s is None else np.inf
    if (wrong := (steps < 0) | (steps >= lengths) | (steps % 1 > 0)).any():
        problem = "is not one of the trial's tones, which count from 1, or in *_step from 0"
        raise table.raw.refusal(table.column(column), int(wrong.argmax()), problem)
    if ioi_s is not None:
        return np.asarray(steps * ioi_s)
    return np.array([n if np.isnan(n) else x[int(n)] for n, x in zip(steps, onsets, strict=True)])


def clock(
    table: TrialTable,
    onsets: list[Floats] | None,
    rt_from: str | None,
    ioi_s: Any,
    window_s: float | None,
) -> dict[str, Any]:
    """Give each trial's times for speeded detection, in seconds from the sound's onset.

    Those are the mean interval ``ioi_s``, the ``deadline_s`` for a press, the ``zero_s`` of its
    reaction time, and the ``change_s``, which is NaN if there is none or it is not known.
    """
    if onsets is None:
        raise InputError("--speeded needs the tones' times; give --ioi, or a column onsets_s")
    first_s, last_s, counts = np.transpose([(x[0], x[-1], len(x)) for x in onsets])
    if (
        wrong := ~((last_s > first_s) & (first_s >= 0)) | [np.isnan(x).any() for x in onsets]
    ).any():
        raise InputError(
            f"row {table.raw.cells.index[wrong.argmax()]}: --speeded needs two or more tones, "
            "whose times run forward from 0 or later"
        )
    interval_s = (last_s - first_s) / (counts - 1)
    change_s = np.full(len(table), np.nan)
    if rt_from:
        change_s = onsets_named(table, rt_from, onsets, ioi_s)
    columns: dict[str, Any] = {"ioi_s": interval_s.round(9), "zero_s": np.nan_to_num(change_s)}
    if table.has("change_s"):
        change_s = table.numbers("change_s")
    elif not rt_from and table.has("change_step"):
        change_s = onsets_named(table, "change_step", onsets, ioi_s)
    columns["change_s"] = change_s
    columns["deadline_s"] = (
        last_s + interval_s + (_usual_window_s(table) if window_s is None else window_s)
    )
    columns |= {"block": table.text("block").to_numpy()} if table.has("block") else {}
    return columns | ({"early": table.truths("early")} if table.has("early") else {})


def _usual_window_s(table: TrialTable) -> float:
    """Our experiments, whose tables have these columns, take no press after the sound."""
    return 0.0 if table.has("early") and table.has("design_trial") else _WINDOW_S


def presses(
    table: TrialTable, trials: pd.DataFrame, unit: str | None, *, is_window_stated: bool
) -> dict[str, Any]:
    """Read whether and when each trial had a press, and settle the ``deadline_s`` for one."""
    if not table.has("rt_s"):
        raise InputError("--speeded needs a column rt_s; name yours with --column rt_s=...")
    rt_s = reaction_times_s(table, unit)
    response = table.responses() if table.has("response") else 1.0 * ~np.isnan(rt_s)
    rt_s = np.where(response == 1, rt_s, np.nan)
    press_s, deadline_s = rt_s + trials.zero_s.to_numpy(), trials.deadline_s.to_numpy()
    if (press_s < 0).any():
        problem = "is before the sound began; if it counts from a tone, name that with --rt-from"
        raise table.raw.refusal(table.column("rt_s"), int((press_s < 0).argmax()), problem)
    if (press_s == 0).any():
        problem = "is a press just as the sound began; if there was none, leave the cell empty"
        raise table.raw.refusal(table.column("rt_s"), int((press_s == 0).argmax()), problem)
    if (untimed := (response == 1) & np.isnan(rt_s)).any():
        logger.warning(
            "%s: %d press(es) have no time, and count as a yes", table.name, untimed.sum()
        )
    if (is_late := press_s > deadline_s).any() and is_window_stated:
        logger.warning(
            "%s: %d press(es) are after --window, and count as none", table.name, is_late.sum()
        )
        response, rt_s = np.where(is_late, 0, response), np.where(is_late, np.nan, rt_s)
    elif is_late.any():
        longer_s = np.nanmax(press_s - deadline_s) + 1e-3
        logger.warning(
            "%s: presses count until %.2f s after the sound, as one came that late; see --window",
            *(table.name, _usual_window_s(table) + longer_s),
        )
        deadline_s = deadline_s + longer_s
    return {"response": response, "rt_s": rt_s, "deadline_s": deadline_s}


def check_zero(trials: pd.DataFrame) -> None:
    """Refuse reaction times that were read as from the sound's onset, but count from the change."""
    timed = trials[trials.rt_s.notna() & trials.change_s.notna()]
    early = int((timed.rt_s < timed.change_s).sum())
    if early >= _FEWEST_EARLY and early > _MOST_EARLY * len(timed):
        raise InputError(
            f"{early:,} of {len(timed):,} presses come before their trial's change. If rt_s counts "
            "from the change, give --rt-from change_step or --rt-from change_s; if people did "
            "press so early, leave that column out"
        )
