"""A table of results as people read it: headings in words, few digits, and intervals in place."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forehear.core.prose import brief, decimals_for, number, p_value, with_interval, with_unit

_MOST_ROWS = 500
_HEADINGS = {
    "at_bound": "At an end of its range",
    "auc": "Area under the ROC",
    "beats_baseline": "Beats the baseline",
    "channel_left_out": "Channel left out",
    "d_prime": "d'",
    "df": "df",
    "df_error": "Error df",
    "f": "F",
    "false_alarm_rate": "False-alarm rate",
    "hinge_p": "p of the hinge loss",
    "hinge_t": "t of the hinge loss",
    "in_logs": "In logarithms",
    "listeners_best": "Listeners best fitted",
    "log_evidence": "Log evidence (nats)",
    "log_likelihood": "Log-likelihood (nats a trial)",
    "model_d_prime": "The model's d'",
    "model_rt_s": "The model's time (s)",
    "p": "p",
    "r": "r",
    "r_controls": "r without it",
    "r_full": "r with it",
    "rt_r": "r of the times",
    "rt_s": "Reaction time (s)",
    "sd": "SD",
    "yes_no": "Log-likelihood of the press alone",
}
_DECIMALS = {"log_likelihood": 4, "yes_no": 4, "log_evidence": 1, "r_controls": 4, "r_full": 4}
_DECIMALS |= dict.fromkeys(["start_s", "end_s", "peak_s"], 3)
_DECIMALS |= dict.fromkeys(["auc", "frequency", "protected_exceedance", "rt_r"], 3)
_DECIMALS |= dict.fromkeys(["d_prime", "model_d_prime", "hit_rate", "false_alarm_rate"], 2)
_P_VALUES = ("p", "hinge_p")
# The columns whose interval may be called plain low and high.
_ESTIMATES = ("estimate", "difference", "predicted", "d_prime", "weight", "mean")


class Column(NamedTuple):
    heading: str
    cells: list[str]
    is_number: bool


class Table(NamedTuple):
    """``columns`` hold the first rows of a table that has this ``length``."""

    columns: list[Column]
    length: int


def readable(table: pd.DataFrame, headings: Mapping[str, str] = {}) -> Table:
    """Write out a table's cells. A column with one of the ``headings`` is a plain quantity."""
    shown, columns = table.head(_MOST_ROWS), []
    # Down a column the decimals are the same, unless each row is of another quantity.
    intervals, is_aligned = _intervals(table), not {"parameter", "measure"} & {*table}
    for name in map(str, shown.columns.drop([end for ends in intervals.values() for end in ends])):
        values, heading = shown[name], headings.get(name) or _heading(name)
        if (values.isna() | (values == "")).all():
            continue
        if name in intervals:
            rows = shown[[name, *intervals[name]]].to_numpy(np.float64)
            least = _usual_decimals(pd.Series(rows[:, 2] - rows[:, 1]), 2) * is_aligned
            cells = ["" if np.isnan(x) else with_interval(x, a, b, "", least) for x, a, b in rows]
            heading += ", with 95% interval"
        else:
            cells = _cells(values, "" if name in headings else name, is_aligned)
        is_number = values.dtype.kind in "iuf" and name not in intervals
        columns.append(Column(heading, cells, is_number))
    return Table(columns, len(table))


def _intervals(table: pd.DataFrame) -> dict[str, list[str]]:
    """Find the columns that hold the ends of an interval, by the column of its estimate."""
    ends = {str(name): [f"{name}_low", f"{name}_high"] for name in table}
    if estimate := next((name for name in _ESTIMATES if name in table), None):
        ends[estimate] = ends[estimate] if f"{estimate}_low" in table else ["low", "high"]
    numbers = {*table.select_dtypes("number")}
    return {name: pair for name, pair in ends.items() if {name, *pair} <= numbers}


def _usual_decimals(sizes: "pd.Series[float]", digits: int) -> int:
    sizes = sizes[np.isfinite(sizes) & (sizes != 0)].abs()
    return decimals_for(sizes.median(), digits) if len(sizes) else 0


def _heading(name: str) -> str:
    stem, _, suffix = name.rpartition("_")
    words = f"SD of {stem}" if stem and suffix == "sd" else with_unit(name)
    return _HEADINGS.get(name) or words[:1].upper() + words[1:].replace("_", " ")


def _cells(values: "pd.Series[Any]", name: str, is_aligned: bool) -> list[str]:
    # Round numbers are labels, counts or settings, which are not to be padded or cut short.
    is_round = values.dtype.kind == "f" and all(float(f"{x:.5g}") == x for x in values.dropna())
    usual = _usual_decimals(values, 3) if is_aligned and values.dtype.kind == "f" else None

    def cell(value: Any) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        if not isinstance(value, float):
            return str(value)
        if name in _P_VALUES:
            return p_value(value).removeprefix("= ")
        if is_round and name not in _DECIMALS:
            return f"{value:g}" if abs(value) >= 100 and math.isfinite(value) else brief(value)
        decimals = None if usual is None else max(usual, decimals_for(value, 1))
        return number(value, _DECIMALS.get(name, decimals))

    return [*map(cell, values)]
