"""Any result as a table, a summary or a figure, by the functions that its kind has for them."""

from collections import Counter
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import pandas as pd
import xarray as xr

from forehear.core.errors import InputError
from forehear.core.report import Report
from forehear.io.digests import digest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_NAME = 100

# For each kind, "module.function" for its table, its summary, its figure, and the files of its
# folder. Each is imported when it is needed, since matplotlib is slow to load.
_KINDS: dict[str, dict[str, str]] = {
    "expectations": {
        "table": "table.to_frame",
        "summary": "summary.summary",
        "figure": "figure.plot",
    },
    "pitch-track": {
        "table": "pitch.track_table",
        "summary": "pitch.track_summary",
        "figure": "pitch.plot_track",
    },
    "pitch-evidence": {
        "table": "pitch.evidence_table",
        "summary": "pitch.evidence_summary",
        "figure": "pitch.plot_evidence",
    },
    "fit": {"figure": "fits.plot_fits", "files": "fits.fit_files"},
    "recovery": {"figure": "fits.plot_recovery", "files": "fits.recovery_files"},
    "contraction": {"figure": "contraction.plot_contractions", "files": "contraction.files"},
}


def kind_of(result: object) -> str:
    """Name the kind of a result, and refuse anything that is not one."""
    kind = result.attrs.get("kind") if isinstance(result, xr.Dataset) else None
    kind = result.kind if isinstance(result, Report) else kind
    if kind not in _KINDS:
        raise InputError(f"this {type(result).__name__} is not a result of forehear")
    return str(kind)


def function_for(kind: str, purpose: str) -> Callable[..., Any]:
    module, name = _KINDS[kind][purpose].split(".")
    function: Callable[..., Any] = getattr(import_module(f"{__package__}.{module}"), name)
    return function


def files_of(report: Report) -> dict[str, Any]:
    """Give the contents of a report's folder by name: tables, records, and functions that draw."""
    files: dict[str, Any] = {f"{name}.csv": table for name, table in report.tables().items()}
    files |= _listener_files(getattr(report, "saved", {}))
    return dict(function_for(report.kind, "files")(report, files))


def _listener_files(saved: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Name each listener's file safely, and so that names differ even if case is ignored."""
    stems = {name: quote(name, safe=" ").replace(".", "%2E") for name in saved}
    uses = Counter(stem.casefold() for stem in stems.values())
    for name, stem in stems.items():
        if uses[stem.casefold()] > 1 or len(stem) > _LONGEST_NAME:
            stems[name] = f"{stem[:_LONGEST_NAME]}-{digest(name)[:8]}"
    return {f"listeners/{stem}.json": dict(saved[name]) for name, stem in stems.items()}


def to_frame(result: xr.Dataset | Report) -> pd.DataFrame:
    """Give a result's main table.

    Parameters
    ----------
    result
        Any result of forehear.

    Returns
    -------
    pandas.DataFrame
        For a listener's expectations, a row for each step: its time, each feature's outputs, the
        joint ones, and then a sound's acoustic controls or a table's other columns. For a fit, a
        row for each listener.

    Examples
    --------
    >>> import forehear
    >>> list(to_frame(forehear.DREX().listen([60, 62, 75])))[:4]
    ['time_s', 'x', 'x_surprisal', 'x_predicted']
    """
    if isinstance(result, Report):
        return pd.DataFrame(getattr(result, result.main))
    return pd.DataFrame(function_for(kind_of(result), "table")(result))


def summary(result: xr.Dataset | Report) -> str:
    """Describe a result in a few lines of text, as the command does.

    Parameters
    ----------
    result
        Any result of forehear.

    Returns
    -------
    str
        For a listener's expectations: the listener, its mean surprisal, and the five most
        surprising moments. For an analysis: its verdict and its main tables.

    Examples
    --------
    >>> import forehear
    >>> print(summary(forehear.DREX(order=1).listen([60, 62, 60, 75])).splitlines()[0])
    sequence: 4 steps of x
    """
    is_report = isinstance(result, Report)
    return str(result if is_report else function_for(kind_of(result), "summary")(result))


def plot(result: xr.Dataset | Report) -> "Figure":
    """Draw a result's main figure.

    Parameters
    ----------
    result
        Any result of forehear.

    Returns
    -------
    matplotlib.figure.Figure
        For a listener's expectations: a panel for each of the first 12 features, or two for all
        cochlear bands; then any that the listener offers, such as D-REX's beliefs; then the
        surprisal. For a fit: the responses beside their held-out predictions.

    Examples
    --------
    >>> import forehear
    >>> plot(forehear.DREX(order=1).listen([60, 62, 60, 75])).axes[2].get_ylabel()
    'Surprisal (bits)'
    """
    from .style import styled

    with styled():
        figure: Figure = function_for(kind_of(result), "figure")(result)
    return figure
