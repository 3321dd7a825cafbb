"""From the rows of a result to signals at a sample rate. Nothing here needs MNE."""

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats, Ints
from forehear.core.columns import numbers
from forehear.core.errors import InputError, check_choice

# The columns that `expect` gives every result from frames of sound.
CONTROLS = (
    *("envelope", "envelope_onset", "log_envelope", "log_envelope_onset"),
    *("cochlear_envelope", "cochlear_envelope_onset", "log_cochlear_envelope_onset"),
)
SHAPES = ("impulse", "step")
_LONGEST_HOP_S = 0.06  # rows further apart are events, such as one frame for each tone


def are_frames(table: pd.DataFrame) -> bool:
    return set(CONTROLS) <= set(table.columns)


def regressor_table(
    table: pd.DataFrame, at: Floats, names: list[str], *, rate_hz: float, length: int, shape: str
) -> pd.DataFrame:
    """Sample the rows, which lie ``at`` these samples. Outside them, and for NaN, a signal is 0.

    Events come with the control ``onset``, and frames with ``playing`` and their acoustic controls.
    """
    check_choice("shape", shape, SHAPES)
    presence = "playing" if are_frames(table) else "onset"
    if len({presence, *names}) <= len(names):
        raise InputError(f"give different predictors, none of them named {presence}")
    if are_frames(table):
        names = list(dict.fromkeys([*names, *CONTROLS]))
    values = np.column_stack([np.ones(len(table)), *(numbers(table, name) for name in names)])
    if are_frames(table) and are_continuous(at, rate_hz):
        signals = interpolated(at, np.nan_to_num(values), length)
    else:
        starts = np.rint(at).astype(np.int64)
        lengths = _step_lengths(table, starts, rate_hz) if shape == "step" else 1
        signals = pulses(starts, np.nan_to_num(values), length, lengths)
    return pd.DataFrame(signals, columns=[presence, *names])


def are_continuous(at: Floats, rate_hz: float) -> bool:
    return len(at) > 1 and _hop(at) <= _LONGEST_HOP_S * rate_hz


def sound_starts(at: Floats) -> Ints:
    """Find the rows at which a sound starts: after a gap, or before the last one has ended."""
    advance = np.diff(at, prepend=-np.inf)
    return np.flatnonzero((advance <= 0) | (advance > 1.5 * _hop(at)))


def interpolated(at: Floats, values: Floats, length: int) -> Floats:
    """Interpolate frames (row, column) to (sample, column). Overlapping sounds add."""
    signals, hop = np.zeros((length, values.shape[1])), _hop(at)
    for rows in np.split(np.arange(len(at)), sound_starts(at)[1:]):
        first, stop = np.ceil(at[rows[[0, -1]]] + [0, hop] - 1e-6).astype(int).clip(0, length)
        for signal, column in zip(signals.T, values[rows].T, strict=True):
            signal[first:stop] += _resampled(column, at[rows], np.arange(first, stop), hop)
    return signals


def pulses(starts: Ints, heights: Floats, length: int, lengths: Ints | int = 1) -> Floats:
    """Turn events (row, column) that last for so many samples into (sample, column)."""
    signals = np.zeros((length, heights.shape[1]))
    for start, stop, height in zip(
        starts.clip(0), (starts + lengths).clip(0), heights, strict=True
    ):
        signals[start:stop] += height
    return signals


def _hop(at: Floats) -> float:
    return float(np.median(np.abs(np.diff(at)))) if len(at) > 1 else 1.0


def _resampled(values: Floats, at: Floats, samples: Ints, hop: float) -> Floats:
    if hop >= 1 or not len(samples):
        return np.interp(samples, at, values)
    # A sample that spans several rows is their mean, so that a brief onset is not missed.
    edges = np.append(at, at[-1] + hop) - hop / 2
    bounds = (np.append(samples, samples[-1] + 1) - 0.5).clip(edges[0], edges[-1])
    areas = np.interp(bounds, edges, np.append(0, np.cumsum(values * np.diff(edges))))
    return np.asarray(np.diff(areas) / np.maximum(np.diff(bounds), 1e-12))


def _step_lengths(table: pd.DataFrame, at: Ints, rate_hz: float) -> Ints:
    """Count each event's samples, at least one so that none is lost.

    A chord's notes end together.
    """
    starts, which = np.unique(at, return_inverse=True)
    gaps = np.diff(starts)
    lengths = np.append(gaps, np.median(gaps) if len(gaps) else 1)[which]
    if "duration_s" in table:
        given = numbers(table, "duration_s") * rate_hz
        if (given < 0).any():
            raise InputError("the column duration_s has a value below 0")
        lengths = np.where(np.isnan(given), lengths, given)
    return np.asarray(np.rint(lengths).clip(1), dtype=np.int64)
