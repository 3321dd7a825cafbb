"""Reopening what was saved: a dataset, a table, a listener, or the folder of an analysis."""

import re
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, check_choice, concerning, listing, needs_extra
from forehear.core.methods import METHODS_FILE, Methods
from forehear.core.report import Report
from forehear.io.files import PathLike, read_text
from forehear.io.results import read_arrays, read_netcdf, read_record
from forehear.io.tables import SEPARATORS, Table, read_table


class FolderKind(NamedTuple):
    """The verb that writes a kind of folder, the files that it always has, and its class."""

    verb: str
    marks: tuple[str, ...]
    report: str = ""


FOLDERS = {
    "fit": FolderKind("fit", ("listeners.csv", "priors.csv"), "tasks.findings.Fits"),
    "contraction": FolderKind(
        "fit", ("listeners.csv", "inclusion.csv"), "tasks.contraction.findings.Contractions"
    ),
    "recovery": FolderKind("recover", ("simulated.csv",), "workflows.recover.Recovery"),
    "gpfa-fit": FolderKind("gpfa", ("result.nc", "model.json"), "workflows.gpfa.Analysis"),
    "eeg": FolderKind(
        "eeg",
        ("report.html|methods.json", "rerp.csv|trf.csv"),
        "workflows.eeg.findings.Regression",
    ),
    "responses": FolderKind("responses", ("runs.csv", "task.json"), "experiments.export.Responses"),
    "replications": FolderKind("replicate", ("summary.csv", "findings.json")),
}
_TRUTHS = {"true": True, "false": False, "": np.nan}


def load(path: PathLike, *, kind: str | None = None) -> Any:
    """Reopen a result from a file or a folder that forehear wrote.

    Parameters
    ----------
    path
        A ``.nc`` file, the folder of an analysis, a ``.csv`` or ``.tsv`` table, or a ``.json``
        listener.
    kind
        Which analysis to read from a folder that holds several, such as "fit" or "recovery".

    Returns
    -------
    object
        From a ``.nc`` file or a folder, the result that was saved, in memory. From a table, a
        DataFrame. From a listener, a dictionary that any ``model=`` takes.

    Raises
    ------
    InputError
        If the file is damaged, is another program's, or is in a later format.

    Examples
    --------
    >>> import forehear
    >>> result = forehear.DREX().listen([60, 62, 75])
    >>> forehear.save(result, "melody.nc")
    >>> load("melody.nc").identical(result)
    True
    """
    suffix = (path := Path(path)).suffix.lower()
    if path.is_dir():
        return _from_folder(path, kind)
    if suffix in SEPARATORS:
        return read_frame(path)
    if suffix == ".json":
        return _listener(path)
    if suffix in (".html", ".mat", ".png", ".pdf", ".svg"):
        raise InputError(f"{path}: a result is not read back from {suffix}; save it as .nc too")
    result = read_netcdf(path)
    if result.attrs.get("kind") == "effects":
        return _named("reports.effects.from_dataset")(result)
    return read_arrays(path) if result.attrs.get("kind") == "posterior" else result


def read_frame(path: Path, texts: tuple[str, ...] = Report.texts) -> pd.DataFrame:
    """Read a table that was saved, with the type that each column had."""
    with concerning(path):
        header, _, rows = read_text(path).replace("\r", "\n").partition("\n")
        names = re.findall(r"[^,;\t]+", header)
        if path.stat().st_size and not rows.strip():
            return pd.DataFrame(columns=names)
        table = read_table(path, wanted=[*texts, *names] if len(names) > 1 else texts)
        columns = {name: _typed(table, n, name in texts) for n, name in enumerate(table.names)}
    return pd.DataFrame(columns)


def _typed(table: Table, column: int, is_text: bool) -> Any:
    cells = table.cells.iloc[:, column].reset_index(drop=True)
    if is_text:
        return cells.astype(str)
    if (values := table.values(column)).dtype != object:
        return values
    if (lowered := cells.str.lower()).isin(_TRUTHS).all():
        return lowered.map(_TRUTHS).infer_objects()
    cells = cells.where(cells != "")
    if lowered.isin(["inf", "-inf"]).any():  # such as an unlimited memory
        with suppress(ValueError):
            return cells.astype(float)
    return cells.astype(str)


def _listener(path: Path) -> dict[str, Any]:
    return {k: v for k, v in read_record(path).items() if not k.endswith("_version")}


def _methods(path: Path) -> Methods:
    record = read_record(path)
    try:
        paragraphs, references = ([*map(str, record[k])] for k in ("paragraphs", "references"))
        return Methods(paragraphs, references, {k: str(v) for k, v in record["facts"].items()})
    except (AttributeError, KeyError, TypeError):
        raise InputError(f"{path}: its paragraphs, references or facts are damaged") from None


def _named(place: str) -> Any:
    """Import something of forehear's only when a result needs it."""
    module, _, name = place.rpartition(".")
    with needs_extra("eeg", "This result"):
        return getattr(import_module(f"forehear.{module}"), name)


def _from_folder(folder: Path, kind: str | None) -> Any:
    names = {file.name for file in folder.iterdir()}
    kinds = [k for k, each in FOLDERS.items() if all(names & {*m.split("|")} for m in each.marks)]
    if not kinds:
        verbs = listing(dict.fromkeys(each.verb for each in FOLDERS.values()))
        raise InputError(f"{folder} is not a folder of {verbs}; load one of its files instead")
    if kind is None and len(kinds) > 1:
        raise InputError(f"{folder} holds several results; choose a kind= among {listing(kinds)}")
    kind = check_choice("the kind", kind or kinds[0], kinds)
    if kind == "replications":
        return read_frame(folder / "summary.csv", ("published", "obtained"))
    report, fields = _named(FOLDERS[kind].report), dict[str, Any]()
    if "methods" in report.__dataclass_fields__ and METHODS_FILE in names:
        fields["methods"] = _methods(folder / METHODS_FILE)
    if kind == "fit" and "shared.csv" in names:
        report = _named("tasks.change.SpeededFits")
    elif kind == "fit" and fields.get("methods", Methods()).facts.get("Task") == "change":
        report = _named("tasks.change.ChangeFits")
    for name, file in report.stored().items():
        if not (path := folder / file).is_file():
            fields[name] = pd.DataFrame() if path.suffix == ".csv" else None
        else:
            fields[name] = (
                read_frame(path, report.texts) if path.suffix == ".csv" else read_arrays(path)
            )
    if "saved" in report.__dataclass_fields__:
        records = map(_listener, folder.glob("listeners/*.json"))
        saved = {record.get("listener"): record for record in records}
        fields["saved"] = {
            name: saved[name] for name in fields["listeners"].listener if name in saved
        }
    return report.restored(folder, fields | _left_unwritten(kind, fields))


def _left_unwritten(kind: str, tables: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """Rebuild the tables that a folder leaves out because they would say nothing new."""
    if kind == "fit" and tables["fits"].empty:
        return {"fits": tables["listeners"].drop(columns="beats_baseline", errors="ignore")}
    if kind == "contraction" and tables["left_out"].empty:
        return {"left_out": pd.DataFrame(columns=["input", "listener", "reason"])}
    if kind == "recovery" and tables["confusion"].empty:  # the only model is always chosen
        from scipy.stats import binomtest

        model, count = tables["simulated"].model[0], tables["simulated"].listener.nunique()
        low, high = binomtest(count, count).proportion_ci(method="wilson")
        row = {"model": model, "chosen": model, "share": 1.0, "low": low, "high": high}
        return {"confusion": pd.DataFrame([row])}
    return {}
