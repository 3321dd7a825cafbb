"""From the times at which sounds were played to those of every step within them."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.columns import column, names_in
from forehear.core.errors import InputError, concerning, listing
from forehear.io.files import PathLike
from forehear.io.tables import Table, read_table

SILENT = "is silent"
Parts = tuple[str, ...]


def played(playlist: pd.DataFrame, results: PathLike, columns: str | Sequence[str]) -> pd.DataFrame:
    """Each row of ``playlist`` once for each step of its ``stimulus`` that is not silent, with
    those ``columns`` of the table that `expect` wrote for it in the folder ``results``.

    ``playing`` numbers the playlist's rows. ``since_s`` is a step's time within its sound, and is
    added to any ``time_s``. A stimulus may be named by any end of its path that is unambiguous.
    """
    names, folder = names_in(columns), Path(results)
    tables = {
        _parts(file.relative_to(folder).with_suffix("")): file for file in folder.rglob("*.csv")
    }
    files = {
        name: _table_for(name, tables, folder) for name in column(playlist, "stimulus").unique()
    }
    fullest = {files[name]: name for name in sorted(files, key=lambda name: len(str(name)))}
    for name, file in files.items():
        if not _ends_alike(_parts(name), _parts(fullest[file])):
            raise InputError(f"{name} and {fullest[file]} both match {file}")
    steps = [_steps(file, names).assign(stimulus=name) for name, file in files.items()]
    rows = playlist.drop(columns=names, errors="ignore").assign(playing=range(1, len(playlist) + 1))
    events = rows.merge(pd.concat(steps), on="stimulus")
    return events.assign(time_s=events.time_s + events.since_s) if "time_s" in events else events


def predictors_in(table: Table, names: Sequence[str]) -> dict[str, Any]:
    """Those columns, and which rows are silences, for which `expect` leaves no joint surprisal."""
    joint = table.find("joint_surprisal")
    values = {name: table.numbers(table.require(name)) for name in names}
    return values | {SILENT: False if joint is None else np.isnan(table.numbers(joint))}


def _parts(path: object) -> Parts:
    return PureWindowsPath(str(path).casefold()).parts  # which splits at either slash


def _ends_alike(one: Parts, other: Parts) -> bool:
    return all(a == b for a, b in zip(one[::-1], other[::-1], strict=False))


def _table_for(stimulus: object, tables: dict[Parts, Path], folder: Path) -> Path:
    """A batch drops its inputs' extensions, unless they are needed to tell two apart."""
    *folders, name = _parts(stimulus) or [""]
    for spelling in ((*folders, name), (*folders, Path(name).stem)):
        alike = [parts for parts in tables if _ends_alike(parts, spelling)]
        within = [parts for parts in alike if len(parts) <= len(spelling)]
        if within or len(alike) == 1:
            return tables[max(within or alike, key=len)]
        if alike:
            files = listing(sorted(tables[parts] for parts in alike))
            raise InputError(f"the stimulus {stimulus!r} may be {files}; give more of its path")
    raise InputError(
        f"{folder} has no table for the stimulus {stimulus!r}, only for "
        f"{listing(sorted(map('/'.join, tables)), most=8) or 'nothing'}"
    )


def _steps(file: Path, names: list[str]) -> pd.DataFrame:
    with concerning(file):
        table = read_table(file, wanted=["time_s", *names])
        since_s = table.numbers(table.require("time_s"))
        steps = pd.DataFrame({"since_s": since_s, **predictors_in(table, names)})
    return steps[~steps.pop(SILENT)]
