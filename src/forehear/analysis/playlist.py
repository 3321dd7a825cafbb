"""From the times at which sounds were played to those of every step within them."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import pandas as pd

from forehear.core.errors import InputError, check_choice, concerning
from forehear.io.files import PathLike
from forehear.io.tables import read_table


def played(playlist: pd.DataFrame, results: PathLike, columns: str | Sequence[str]) -> pd.DataFrame:
    """Each row of ``playlist`` once for each step of its ``stimulus``, with those ``columns`` of
    the table that `expect` wrote for it in the folder ``results``.

    ``since_s`` is a step's time within its sound, and is added to any ``time_s``.
    """
    names = [columns] if isinstance(columns, str) else list(columns)
    stimuli = playlist[check_choice("a column of the playlist", "stimulus", list(playlist.columns))]
    files = {name: _table_for(str(name), Path(results)) for name in stimuli.unique()}
    if len(set(files.values())) < len(files):
        shared = pd.Series(files)[pd.Series(files).duplicated(keep=False)].sort_values()
        raise InputError(f"{shared.index[0]} and {shared.index[1]} both match {shared.iloc[0]}")
    steps = [_steps(file, names).assign(stimulus=name) for name, file in files.items()]
    events = playlist.drop(columns=names, errors="ignore").merge(pd.concat(steps), on="stimulus")
    return events.assign(time_s=events.time_s + events.since_s) if "time_s" in events else events


def _table_for(stimulus: str, results: Path) -> Path:
    """A batch names its outputs by the end of their inputs' paths, so the longest match is it."""
    parts = PureWindowsPath(stimulus).parts  # which splits at either slash
    for first in range(bool(PureWindowsPath(stimulus).anchor), len(parts)):
        path = results.joinpath(*parts[first:])
        for file in (Path(f"{path}.csv"), path.parent / f"{path.stem}.csv"):
            if file.is_file() and ".." not in parts[first:]:
                return file
    raise InputError(f"{results} has no table for the stimulus {stimulus!r}; run expect on it")


def _steps(file: Path, names: list[str]) -> pd.DataFrame:
    with concerning(file):
        table = read_table(file, wanted=["time_s", *names])
        values = {name: table.numbers(table.require(name)) for name in names}
        return pd.DataFrame({"since_s": table.numbers(table.require("time_s")), **values})
