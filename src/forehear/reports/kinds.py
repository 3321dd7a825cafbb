"""Any result as a table, a summary or a figure, by the functions that its kind has for them."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import pandas as pd
import xarray as xr

from forehear.core.errors import InputError
from forehear.core.methods import METHODS_FILE
from forehear.core.report import REPORT_FILE, Report
from forehear.core.settings import Settings
from forehear.core.sound import Sound
from forehear.io.digests import digest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Result = xr.Dataset | Report | pd.DataFrame

_LONGEST_NAME = 100

# For each kind, "module.function" for its table, its summary, its figure, the files of its folder,
# its listener, its report, its page that plays, and its form as a dataset. Each is imported when
# it is needed, since matplotlib is slow to load. A `Report` has its table and its summary as
# methods.
_KINDS: dict[str, dict[str, str]] = {
    "expectations": {
        "table": "table.to_frame",
        "summary": "summary.summary",
        "figure": "expectations.plot",
        "listener": "save.listener_of_expectations",
        "page": "html.player.play",
    },
    "listeners": {"figure": "expectations.plot_several", "page": "html.player.play"},
    "pitch-track": {
        "table": "pitch.track_table",
        "summary": "pitch.track_summary",
        "figure": "pitch.plot_track",
        "page": "html.player.play",
    },
    "pitch-evidence": {
        "table": "pitch.evidence_table",
        "summary": "pitch.evidence_summary",
        "figure": "pitch.plot_evidence",
    },
    "shepard": {
        "table": "tracks.tracks_table",
        "summary": "tracks.tracks_summary",
        "figure": "tracks.plot_tracks",
        "listener": "tracks.listener_of",
    },
    "gpfa": {
        "table": "latents.latents_table",
        "summary": "latents.latents_summary",
        "figure": "latents.plot_latents",
        "listener": "latents.model_of",
    },
    "fit": {"figure": "fits.plot_fits", "files": "fits.fit_files", "report": "html.fit.page"},
    "recovery": {"figure": "fits.plot_design", "files": "fits.recovery_files"},
    "contraction": {
        "figure": "contraction.plot_contractions",
        "files": "contraction.files",
        "report": "html.fit.page",
    },
    "gpfa-fit": {
        "figure": "latents.plot_analysis",
        "files": "latents.files",
        "listener": "latents.model_with_verdict",
    },
    "eeg": {
        "figure": "effects.plot_regression",
        "files": "effects.files",
        "report": "html.eeg.page",
    },
    "effects": {"figure": "effects.plot_effects", "dataset": "effects.as_dataset"},
    "trf": {"figure": "effects.plot_trf"},
    "gain": {"figure": "effects.plot_channel_gains"},
    "responses": {"files": "save.response_files"},
}


def kind_of(result: object) -> str:
    """Name the kind of a result. Refuse anything else, and say what would work instead."""
    if isinstance(result, Report):
        return result.kind
    if isinstance(result, pd.DataFrame):
        return "table"
    if isinstance(result, xr.Dataset) and result.attrs.get("kind") in _KINDS:
        return str(result.attrs["kind"])
    raise InputError(f"this {type(result).__name__} is not a result of forehear; {_remedy(result)}")


def _remedy(thing: object) -> str:
    if isinstance(thing, Sound):
        return "write it with write_sound, or give it to expect or track_pitch for a result"
    if hasattr(thing, "listen") or hasattr(thing, "infer"):
        method = "listen" if hasattr(thing, "listen") else "infer"
        return f"its method {method} gives one, and save writes its settings as .json"
    if isinstance(thing, Settings):
        return "save writes its settings as .json"
    if isinstance(thing, xr.Dataset | xr.DataArray):
        return "give the whole result with its attributes, or use xarray's to_dataframe or plot"
    if isinstance(thing, str | os.PathLike):
        return "open a saved one with load"
    if isinstance(thing, list | tuple | Mapping):
        return "give its items one at a time"
    return "give a DataFrame, or what a function such as expect, fit or track_pitch returns"


def purposes_of(kind: str) -> Collection[str]:
    """List what a kind of result has functions for."""
    return _KINDS.get(kind, {}).keys()


def function_for(kind: str, purpose: str) -> Callable[..., Any]:
    """Import the function that a kind of result has for a purpose."""
    module, name = _KINDS[kind][purpose].rsplit(".", 1)
    function: Callable[..., Any] = getattr(import_module(f"{__package__}.{module}"), name)
    return function


def files_of(report: Report) -> dict[str, Any]:
    """Give the contents of a report's folder by name: tables, records, and functions that draw."""
    fields = {file: getattr(report, name) for name, file in report.stored().items()}
    files = {file: value for file, value in fields.items() if value is not None and len(value)}
    files |= _listener_files(getattr(report, "saved", {}))
    files = dict(function_for(report.kind, "files")(report, files))
    return _with_report(report, files) if "report" in purposes_of(report.kind) else files


def _with_report(report: Any, files: dict[str, Any]) -> dict[str, Any]:
    """Add the report and its methods. Each figure is drawn once, for its file and the page."""
    from .style import as_png

    figures = {name: as_png(draw) for name, draw in files.items() if name.endswith(".png")}
    page = function_for(report.kind, "report")(report, figures)
    methods = {METHODS_FILE: vars(report.methods)} if any(vars(report.methods).values()) else {}
    return files | figures | methods | {REPORT_FILE: page}


def _listener_files(saved: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Name each listener's file safely, and so that names differ even if case is ignored."""
    stems = {name: quote(name, safe=" ").replace(".", "%2E") for name in saved}
    uses = Counter(stem.casefold() for stem in stems.values())
    for name, stem in stems.items():
        if uses[stem.casefold()] > 1 or len(stem) > _LONGEST_NAME:
            stems[name] = f"{stem[:_LONGEST_NAME]}-{digest(name)[:8]}"
    return {f"listeners/{stem}.json": dict(saved[name]) for name, stem in stems.items()}


def to_frame(result: Result) -> pd.DataFrame:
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
        row for each listener. The manual's page on results lists the other kinds.

    Examples
    --------
    >>> import forehear
    >>> list(to_frame(forehear.DREX().listen([60, 62, 75])))[:4]
    ['time_s', 'x', 'x_surprisal', 'x_predicted']
    """
    if isinstance(result, Report):
        return result.to_frame()
    if isinstance(result, pd.DataFrame):
        return result.reset_index(drop=not any(result.index.names)).rename(columns=str)
    return pd.DataFrame(function_for(kind_of(result), "table")(result))


def summary(result: Result) -> str:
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
    if isinstance(result, pd.DataFrame):
        return to_frame(result).to_string(index=False, max_rows=40)
    is_report = isinstance(result, Report)
    return str(result if is_report else function_for(kind_of(result), "summary")(result))


def plot(result: Result) -> "Figure":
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

    if "figure" not in purposes_of(kind := kind_of(result)):
        raise InputError(
            f"this {type(result).__name__} has no figure; "
            "draw its columns with pandas, as in to_frame(result).plot(x=..., y=...)"
        )
    with styled():
        figure: Figure = function_for(kind, "figure")(result)
    return figure
