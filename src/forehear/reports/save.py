"""Writing a result in the format that a file's extension names."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from forehear.core.errors import InputError, concerning, listing
from forehear.core.report import REPORT_FILE, Report
from forehear.core.results import settings_of
from forehear.core.settings import Settings
from forehear.features.known import band_names
from forehear.features.reading import FRAMING_OPTIONS
from forehear.io.digests import file_digest
from forehear.io.files import PathLike, names_a_folder, written_whole
from forehear.io.manifest import SourceId
from forehear.io.outputs import Draft, Outputs, drafted
from forehear.io.results import saved_model, write_netcdf, write_record
from forehear.io.tables import SEPARATORS, table_parts

from .html.inline import Player
from .kinds import Result, files_of, function_for, kind_of, plot, purposes_of, to_frame
from .load import FOLDERS
from .table import to_bids_events

FIGURES = (".png", ".pdf", ".svg")
PICTURES = (*FIGURES, ".html")
_MATLAB_NAME_LENGTH = 63
_ROWS_AT_ONCE = 20_000

Writer = Callable[[Any, Path], None]
# A Path is a finished file in a scratch folder, and a function draws a figure.
Content = str | bytes | Path | pd.DataFrame | xr.Dataset | dict[str, Any] | Callable[[], Any]


def save(result: Any, *paths: PathLike, force: bool = False) -> None:
    """Write a result to files, or to a folder, each of them whole or not at all.

    Parameters
    ----------
    result
        Any result of forehear, a DataFrame, or a listener or model.
    *paths
        The extension chooses the format: ``.csv`` or ``.tsv`` for the main table (of expectations,
        ``.tsv`` gives BIDS events); ``.png``, ``.pdf`` or ``.svg`` for the main figure; ``.nc`` or
        ``.mat`` for all of a dataset; ``.html`` for the page of `play`, or the report of `fit` or
        `regress_eeg`; or ``.json`` for the listener alone. Like ``DataFrame.to_csv``, this replaces
        a file that you name. A path with no extension is a folder, for all the files of an
        analysis, as its command writes them.
    force
        In a folder, replace files that hold something else. By default, they stop the saving.

    Raises
    ------
    InputError
        If the result cannot be written in that format. The message lists those that it can.

    Examples
    --------
    >>> import forehear
    >>> save(forehear.DREX().listen([60, 62, 75]), "melody.csv", "melody.nc")
    >>> forehear.load("melody.nc").sizes["time"]
    3
    """
    is_record = isinstance(result, dict) and "model" in result
    is_model = is_record or isinstance(result, Settings) or hasattr(type(result), "infer")
    kind = "listener" if is_model else "page" if isinstance(result, Player) else kind_of(result)
    if not paths:
        raise InputError("give one or more files or folders to save it in")
    folders = [path for path in paths if names_a_folder(path) and "files" in purposes_of(kind)]
    writers = {path: writer_for(path, kind) for path in paths if path not in folders}
    for path in paths:
        here = Path(path) if path in folders else Path(path).parent
        placed: Any = result.for_folder(here) if isinstance(result, Report) else result
        if path in folders:
            _save_folder(placed, here, force)
            continue
        with written_whole(path) as scratch:
            writers[path](placed, scratch)


def _save_folder(report: Report, folder: Path, force: bool) -> None:
    """Write a folder as its verb does. It then belongs to this result, and to no other."""
    outputs = Outputs(folder=folder, verb=FOLDERS[report.kind].verb, force=force)
    outputs.recover()
    with outputs.scratch() as scratch:
        drafts = {}
        for n, (name, content) in enumerate(files_of(report).items()):
            with concerning(folder / name):
                drafts[folder / name] = drafted(
                    draft_of(content), scratch / f"{n}{Path(name).suffix}"
                )
        digests = {path: file_digest(draft) or "" for path, draft in drafts.items()}
        outputs = replace(outputs, source_id=SourceId(parts=sorted(digests.values())))
        # These would be read back as part of this result.
        others = {file for glob in report.patterns() for file in folder.glob(glob)} - drafts.keys()
        outputs.check(sorted(others))
        changed = {path: drafts[path] for path in drafts if file_digest(path) != digests[path]}
        outputs.write(changed, obsolete=others)


def draft_of(content: Content) -> Draft:
    """Turn one of the contents of a folder into something that `Outputs` can write."""
    return content if isinstance(content, str | bytes | Path) else partial(_write_content, content)


def _write_content(content: Any, path: Path) -> None:
    from .style import as_png

    if isinstance(content, pd.DataFrame):
        _write_table(content, path)
    elif isinstance(content, dict):
        write_record(content, path)
    elif isinstance(content, xr.Dataset | xr.DataTree):
        write_netcdf(content, path)
    else:
        path.write_bytes(as_png(content))


def drafts_of(result: Result, paths: Iterable[PathLike]) -> dict[Path, Callable[[Path], None]]:
    """Give, for each path, a function that writes ``result`` in that path's format to any file."""
    return {Path(path): partial(writer_for(path, kind_of(result)), result) for path in paths}


def writer_for(path: PathLike, kind: str) -> Writer:
    """Choose how to write a result of this kind, by the path's extension."""
    purposes = purposes_of(kind)
    writers: dict[str, Writer] = dict.fromkeys(SEPARATORS, _write_table)
    if kind == "expectations":
        writers = {".csv": _write_in_parts, ".tsv": _write_events}
    if kind == "listeners":  # an events file holds one listener's steps
        writers = {".csv": _write_table}
    if "table" in purposes or "dataset" in purposes:  # only a dataset needs a function for a table
        writers |= {".nc": _write_dataset, ".mat": _write_mat}
    if "figure" in purposes:
        writers |= dict.fromkeys(FIGURES, _write_figure)
    if "report" in purposes:
        writers[".html"] = _write_report
    if "page" in purposes:
        writers[".html"] = _write_page
    if kind == "page":
        writers = {".html": _write_page}
    if "listener" in purposes:
        writers[".json"] = _write_listener
    if kind == "listener":
        writers = {".json": _write_settings}
    if (suffix := Path(path).suffix.lower()) not in writers:
        whole = ", or give a folder for all of it" * ("files" in purposes)
        whole += "; for the others, run each listener alone" * (kind == "listeners")
        raise InputError(f"{path}: an output's extension must be one of {listing(writers)}{whole}")
    return writers[suffix]


def response_files(responses: Any, files: dict[str, Any]) -> dict[str, Any]:
    """Add the name of the experiment's task to the ``files`` of its tables."""
    return files | {"task.json": {"task": responses.task}}


def _as_dataset(result: xr.Dataset | Report) -> xr.Dataset:
    return (
        result if isinstance(result, xr.Dataset) else function_for(result.kind, "dataset")(result)
    )


def _write_dataset(result: xr.Dataset | Report, path: Path) -> None:
    write_netcdf(_as_dataset(result), path)


def _write_report(report: Report, path: Path) -> None:
    drafted(files_of(report)[REPORT_FILE], path)


def _write_listener(result: Result, path: Path) -> None:
    write_record(function_for(kind_of(result), "listener")(result), path)


def _write_settings(model: Any, path: Path) -> None:
    record = saved_model(model if isinstance(model, Settings | Mapping) else model.to_dict())
    write_record({name: value for name, value in record.items() if value and name != "class"}, path)


def _write_table(result: Result, path: Path) -> None:
    _write_text(table_parts(to_frame(result), separator=SEPARATORS[path.suffix.lower()]), path)


def _write_in_parts(result: xr.Dataset, path: Path) -> None:
    """Write a table in parts, since an hour of frames would take as much memory again."""
    starts = range(0, result.sizes["time"], _ROWS_AT_ONCE)
    frames = (to_frame(result.isel(time=slice(start, start + _ROWS_AT_ONCE))) for start in starts)
    texts = (islice(table_parts(frame), n > 0, None) for n, frame in enumerate(frames))
    _write_text(chain.from_iterable(texts), path)  # with the first part's header alone


def _write_events(result: xr.Dataset, path: Path) -> None:
    _write_text(table_parts(to_bids_events(result), separator="\t", missing="n/a"), path)


def _write_text(parts: Iterable[str], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(parts)


def listener_of_expectations(result: xr.Dataset) -> dict[str, Any]:
    """Give the record of the listener that had these expectations, and of what it heard."""
    settings = settings_of(result)
    record: dict[str, Any] = {
        k: settings[k] for k in ("kind", "features", "scale", "model") if k in settings
    }
    if bands := band_names(len(settings.get("band_centres_hz", []))):
        features = ("bands" if name in bands else name for name in record["features"])
        record |= {"features": list(dict.fromkeys(features)), "bands": len(bands)}
    if settings.get("prior_origin") == "fixed":  # its levels are relative to this
        record["reference_db"] = settings["frames"]["reference_db"]
    reading = settings.get("reading", {})
    return record | {k: reading[k] for k in FRAMING_OPTIONS if k in reading}


def _write_mat(given: xr.Dataset | Report, path: Path) -> None:
    from scipy.io import savemat

    result = _as_dataset(given)
    # MATLAB's arithmetic on integers rounds, and its text columns are cell arrays.
    arrays = {
        str(name): array.values.astype(object if array.dtype.kind in "OU" else np.float64)
        for name, array in result.variables.items()
    }
    carried: dict[str, object] = {}
    for name in settings_of(result).get("carried", []):
        field = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"\W", "_", name, flags=re.ASCII))
        while (field := field[:_MATLAB_NAME_LENGTH]) in carried:
            field = f"x{field}"
        carried[field] = arrays.pop(name)
    contents = {**arrays, **result.attrs} | ({"carried": carried} if carried else {})
    savemat(path, contents, oned_as="column", long_field_names=True, do_compression=True)


def _write_page(result: Result | Player, path: Path) -> None:
    player = result if isinstance(result, Player) else function_for(kind_of(result), "page")(result)
    path.write_bytes(player.html.encode())


def _write_figure(result: Result, path: Path) -> None:
    from .style import write_figure

    write_figure(plot(result), path)
