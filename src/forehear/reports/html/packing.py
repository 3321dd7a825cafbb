"""Charts as the compact data that the player's scripts draw. `arrays.js` unpacks the arrays."""

import zlib
from base64 import b64encode
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from forehear.core.arrays import Floats, Ints
from forehear.reports.charts import Chart, Shading
from forehear.reports.style import log_locator

_LEVELS = 128  # of a shading's colours
_LONGEST_TICK = 12


def packed_places(places: ArrayLike) -> dict[str, str]:
    """Pack places on the time axis, as differences in millionths, which mostly repeat."""
    return _packed(np.diff(np.rint(np.multiply(places, 1e6)), prepend=0).astype("<f8"), "places")


def packed_chart(chart: Chart, rows: Ints) -> dict[str, Any]:
    """Describe a chart, with these rows of its traces."""
    low, high = chart.limits or _limits(chart)
    ticks = list(chart.ticks)
    if not ticks:
        locator = (
            log_locator(low, high) if chart.scale == "log" else MaxNLocator(5, steps=[1, 2, 5])
        )
        ticks = [(tick, f"{tick:.7g}") for tick in locator.tick_values(low, high)]
    return {
        "scale": chart.scale,
        "limits": [float(low), float(high)],
        "rescales": not (chart.limits or chart.ticks) and chart.scale == "linear",
        "ticks": [(float(at), _shortened(text)) for at, text in ticks if low <= at <= high],
        "names": [(float(at), text) for at, text in chart.ticks],
        "changes": list(chart.changes),
        "traces": [
            {"colour": each.colour, "mark": each.mark, "values": _packed_values(each.values[rows])}
            for each in chart.traces
        ],
        "shading": chart.shading and _packed_shading(chart.shading),
    }


def _limits(chart: Chart) -> tuple[float, float]:
    values = np.concatenate([trace.values for trace in chart.traces])
    values = values[np.isfinite(values) & ((values > 0) | (chart.scale != "log"))]
    low, high = (values.min(), values.max()) if len(values) else (1, 1)
    if chart.scale == "log":
        return low / 1.05, high * 1.05
    margin = 0.08 * (high - low) or 1
    return low - margin, high + margin


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TICK else f"{text[: _LONGEST_TICK - 1]}…"


def _packed_shading(shading: Shading) -> dict[str, Any]:
    """Give each cell the number of its colour. Number 0 is for a missing one."""
    top = float(shading.norm(1.0)) if shading.relative else 1
    shares = np.ma.filled(shading.norm(shading.shades), np.nan).clip(0, top) / top
    cells = np.nan_to_num(1 + np.rint(shares * (_LEVELS - 1))).astype(np.uint8)
    levels = np.linspace(0, top, _LEVELS)
    return {
        "cells": _packed(cells.ravel(), "cells"),
        "edges": packed_places(shading.edges),
        "bins": np.asarray(shading.bin_edges, dtype=np.float64).tolist(),
        "colours": [*map(to_hex, matplotlib.colormaps[shading.colours](levels))],
        "values": [float(f"{value:.3g}") for value in np.nan_to_num(shading.norm.inverse(levels))],
        "relative": shading.relative,
    }


def _packed_values(values: Floats) -> dict[str, str]:
    """Keep nearly five digits of each value, by rounding off the last byte of a 32-bit float."""
    bits = np.clip(values, -1e38, 1e38).astype("<f4").view("<u4")
    return _packed((bits + 0x80) & 0xFFFFFF00, "values")


def _packed(array: NDArray[Any], kind: str) -> dict[str, str]:
    """Compress an array, with all its first bytes first, since those are alike, and so on."""
    by_byte = array.view(np.uint8).reshape(-1, array.itemsize).T
    return {"packed": kind, "bytes": b64encode(zlib.compress(by_byte.tobytes(), 4)).decode()}
