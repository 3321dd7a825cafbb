"""One look for every plot. The colours (Okabe and Ito's) suit colour-blind readers."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import ticker
from matplotlib.axis import Axis
from matplotlib.figure import Figure

BLUE, VERMILION, GREEN, ORANGE, PINK, SKY = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
)
INK, GREY = "#1A1A1A", "#8C8C8C"

_SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": matplotlib.cycler(color=COLOURS),  # type: ignore[attr-defined]
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": False,
    "font.size": 9,
    "legend.frameon": False,
    "text.parse_math": False,  # labels hold users' text
    "savefig.dpi": 150,
    "pdf.fonttype": 42,  # journals refuse type 3 fonts
    "svg.hashsalt": "forehear",
}


def styled() -> AbstractContextManager[None]:
    """Draw within this, and the user's own settings are left as they were."""
    return matplotlib.rc_context(_SETTINGS)


def write_figure(figure: Figure, path: Path) -> None:
    with styled():
        figure.savefig(path)


def as_png(draw: Callable[[], Figure]) -> bytes:
    with styled():
        draw().savefig(file := BytesIO(), format="png")
    return file.getvalue()


def log_locator(low: float, high: float) -> ticker.Locator:
    """Choose round numbers for the ticks of a logarithmic axis with these limits."""
    round_numbers = ticker.LogLocator(subs=(1,) if high > 1000 * low else (1, 2, 5), numticks=9)
    return round_numbers if high > 5 * low else ticker.MaxNLocator(5)


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with round numbers, written in full."""
    axis.set_major_locator(log_locator(*axis.get_view_interval()))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())
