"""From the times at which sounds were played to those of every step within them."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forehear.core.columns import column, names_in
from forehear.core.errors import InputError, concerning, listing
from forehear.eeg.signals import CONTROLS, are_frames
from forehear.io.files import PathLike
from forehear.io.tables import Table, read_table
from forehear.io.tables.selection import codes

SILENT = "is silent"
LABEL = "is labelled"
Parts = tuple[str, ...]


def played(playlist: pd.DataFrame, results: PathLike, columns: str | Sequence[str]) -> pd.DataFrame:
    """Expand a list of the sounds that were played into all the steps within them.

    Parameters
    ----------
    playlist
        A row for each playing, with its ``stimulus`` and optionally the ``time_s`` at which it
        began. A stimulus may be named by any end of its path that is unambiguous.
    results
        The folder of tables that `expect` wrote for the sounds.
    columns
        Those to take from the tables. Frames of sound also bring their acoustic controls.

    Returns
    -------
    pandas.DataFrame
        A row for each step that is not silent. ``playing`` numbers the playlist's rows, and
        ``since_s`` is the step's time within its sound, which is added to any ``time_s``.

    Examples
    --------
    >>> import forehear
    >>> pd.DataFrame({"time_s": [0, 0.5, 1], "x": [60, 62, 75]}).to_csv("tune.csv", index=False)
    >>> _ = forehear.expect("tune.csv", "results/tune.csv", features="x")
    >>> playlist = pd.DataFrame({"stimulus": ["tune"], "time_s": [12]})
    >>> played(playlist, "results", "joint_surprisal").time_s.tolist()
    [12.0, 12.5, 13.0]
    """
    return _expanded(playlist, read_steps(column(playlist, "stimulus"), results, names_in(columns)))


def read_steps(stimuli: "pd.Series[Any]", results: PathLike, names: Sequence[str]) -> pd.DataFrame:
    """Read the steps of each of these sounds, with its name as ``stimulus``."""
    folder = Path(results)
    tables = {_parts(file.relative_to(folder).with_suffix("")): file for file in tables_in(folder)}
    files = {name: _table_for(name, tables, folder) for name in stimuli.unique()}
    fullest = {files[name]: name for name in sorted(files, key=lambda name: len(str(name)))}
    for name, file in files.items():
        if not _ends_alike(_parts(name), _parts(fullest[file])):
            raise InputError(f"{name} and {fullest[file]} both match {file}")
    steps = [steps_in(file, names).assign(stimulus=name) for name, file in files.items()]
    if len({are_frames(each) for each in steps}) > 1:
        raise InputError(f"{folder} has both frames of sound and notes; analyse them apart")
    return pd.concat(steps, ignore_index=True)


def tables_in(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*.csv"))


def steps_in(file: Path, names: Sequence[str], *, label: str | None = None) -> pd.DataFrame:
    """Read these columns of a result, with its times as ``since_s``, and without its silences.

    If it has the column ``label``, that column's text is given as `LABEL`.
    """
    with concerning(file):
        table = read_table(file, wanted=["time_s", *names])
        since_s = table.numbers(table.require("time_s"))
        steps = pd.DataFrame({"since_s": since_s, **predictors_in(table, names)})
        if label and (labels := table.find(label)) is not None:
            steps[LABEL] = table.cells.iloc[:, labels].to_numpy()
        is_sound = table.find("level_db_surprisal", "centroid_hz_surprisal") is not None
        is_even = len(since_s) > 2 and np.ptp(np.diff(since_s)) < 1e-6
        if is_sound and is_even and since_s[1] - since_s[0] < 0.06 and not are_frames(steps):
            raise InputError("these frames of sound have no acoustic controls; run expect again")
    return steps[~steps.pop(SILENT)]


def in_samples(events: pd.DataFrame, steps: pd.DataFrame | None, rate_hz: float) -> pd.DataFrame:
    """Give the placed events, or with ``steps``, the placed steps of the sounds that they start."""
    if steps is None:
        return events
    rows = _expanded(events[["stimulus", "mne_sample"]], steps).drop(columns="stimulus")
    return rows.assign(mne_sample=rows.mne_sample + rows.since_s * rate_hz)


def predictors_in(table: Table, names: Sequence[str]) -> dict[str, Any]:
    """Read these columns and any acoustic controls, and flag the rows that are silences.

    A silence is a step for which `expect` leaves no joint surprisal. A frame of sound never is one.
    """
    controls = [name for name in CONTROLS if table.find(name) is not None]
    values = {name: values_in(table, table.require(name)) for name in [*names, *controls]}
    joint = table.find("joint_surprisal")
    if joint is None or len(controls) == len(CONTROLS):
        return values | {SILENT: False}
    return values | {SILENT: np.isnan(table.numbers(joint))}


def values_in(table: Table, column: int, *, text: bool = False) -> NDArray[Any]:
    """Read a column's numbers, or its text if it is mostly that. What is missing is NaN."""
    if not text and table.holds_numbers(column):
        return table.numbers(column)
    cells = table.cells.iloc[:, column]
    coded = codes(cells)
    if (coded == "").all():
        return np.full(len(cells), np.nan)
    spelled = cells if text else cells.groupby(coded).transform("first")  # "Tone" is "tone"
    return np.asarray(spelled.where(coded != "").to_numpy(dtype=object))


def _expanded(playlist: pd.DataFrame, steps: pd.DataFrame) -> pd.DataFrame:
    rows = playlist.drop(columns=steps.columns.drop("stimulus"), errors="ignore")
    events = rows.assign(playing=range(1, len(rows) + 1)).merge(steps, on="stimulus")
    return events.assign(time_s=events.time_s + events.since_s) if "time_s" in events else events


def _parts(path: object) -> Parts:
    return PureWindowsPath(str(path).casefold()).parts  # which splits at either slash


def _ends_alike(one: Parts, other: Parts) -> bool:
    return all(a == b for a, b in zip(one[::-1], other[::-1], strict=False))


def _table_for(stimulus: object, tables: dict[Parts, Path], folder: Path) -> Path:
    """Find a stimulus's table, whose name has its extension only if another would clash."""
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
