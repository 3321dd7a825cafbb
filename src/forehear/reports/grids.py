"""Figures that have a small panel for each of many things."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from .style import GREY

_MOST_PANELS = 48


def grid_of_axes(count: int, what: str, *, shared: bool = False) -> tuple[Figure, list[Axes]]:
    shown = min(count, _MOST_PANELS)
    columns = min(shown, 3 if shown < 7 else 5 if shown < 26 else 6)
    rows = -(-shown // columns)
    inches = 2.8 if shown < 7 else 2
    size = 1.6 + inches * columns, 0.9 + 0.85 * inches * rows
    top = 1 - 0.01 * (shown < count)  # which leaves room for a note
    figure = Figure(figsize=size, layout=ConstrainedLayoutEngine(rect=(0, 0, 1, top)))
    axes = list(figure.subplots(rows, columns, sharex=shared, sharey=shared, squeeze=False).flat)
    for n in range(shown, len(axes)):
        axes[n].remove()
        axes[n - columns].tick_params(labelbottom=True)
    if shown < count:
        figure.text(0.01, 0.998, f"The first {shown} of {count} {what}", va="top", color=GREY)
    return figure, axes[:shown]


def shortened(label: object) -> str:
    return text if len(text := str(label)) <= 20 else f"{text[:9]}…{text[-10:]}"
