"""``forehear regressors``: results as signals at a sample rate, for other tools."""

import glob
import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from forehear.core.columns import names_in
from forehear.core.errors import InputError, check_choice, check_number, concerning
from forehear.eeg.contrasts import with_contrasts
from forehear.eeg.signals import regressor_table
from forehear.io.files import PathLike
from forehear.reports.save import Content
from forehear.workflows.folder import Folder, Inputs
from forehear.workflows.sources import as_list, output_stems

from .playlist import LABEL, steps_in, tables_in

_MAT_FILE = "stim.mat"
_MOST_SAMPLES = 50_000_000
_UNFIT_FOR_A_FILE = re.compile(r"^\W*$|^\W+|[^\w.-]+")


def write_regressors(
    results: PathLike | Sequence[PathLike],
    output: PathLike | None = None,
    *,
    rate_hz: float,
    predictors: str | Sequence[str] = "joint_surprisal",
    shape: str = "impulse",
    formats: str | Sequence[str] = ("csv", "mat"),
    force: bool = False,
) -> dict[str, pd.DataFrame]:
    """Sample results at any rate, as regressors for the mTRF toolbox, mTRFpy or Eelbrain.

    Parameters
    ----------
    results
        Tables that `expect` wrote, or folders of them. If time starts again for each ``melody``, as
        in the held-out table of `learn`, each melody is a result, named like "held_out/song.mid".
    output
        A folder for a CSV file of each, and for ``stim.mat``. That has ``stim``, a cell with a
        (time, regressor) matrix for each result, and ``fs``, ``names`` and ``stimuli``.
    rate_hz
        The sample rate. The first sample is at the sound's start, and the last at its last step.
    predictors
        The columns to sample. Frames of sound also have ``playing`` and their acoustic controls,
        and notes have the control ``onset``.
    shape
        A note is an "impulse", or a "step" that lasts until the next. Frames are interpolated, or
        averaged if the rate is below theirs.
    formats
        Any of "csv" and "mat".
    force
        Replace files that are in the way.

    Returns
    -------
    dict of pandas.DataFrame
        For each result by name, ``time_s`` and the regressors.

    Examples
    --------
    >>> import forehear
    >>> pd.DataFrame({"time_s": [0, 0.5, 1], "x": [60, 62, 75]}).to_csv("tune.csv", index=False)
    >>> _ = forehear.expect("tune.csv", "results/tune.csv", features="x")
    >>> write_regressors("results", "regressors", rate_hz=4)["tune"].onset.tolist()
    [1.0, 0.0, 1.0, 0.0, 1.0, 0.0]
    """
    rate_hz = check_number("the rate in hertz", rate_hz, 1, 100_000)
    formats = [check_choice("each format", name, ("csv", "mat")) for name in names_in(formats)]
    given, names_by_file = [Path(path) for path in as_list(results)], dict[Path, Path]()
    for path in given:
        if path.is_dir():
            names_by_file |= {file: file.relative_to(path) for file in tables_in(path)}
        else:
            names_by_file[path] = Path(path.name)
    if not names_by_file:
        raise InputError("there are no tables of results; write them with forehear expect")
    stems = [stem.as_posix() for stem in output_stems([*names_by_file], [*names_by_file.values()])]
    sounds = [
        (file, *sound)
        for file, stem in zip(names_by_file, stems, strict=True)
        for sound in _sounds_in(steps_in(file, names_in(predictors), label="melody"), stem)
    ]
    steps, names = with_contrasts([table for *_, table in sounds], names_in(predictors))
    signals, taken = {}, set[str]()
    for (file, stem, _), table in zip(sounds, steps, strict=True):
        with concerning(file):
            if stem.casefold() in taken:
                raise InputError(f"two results would both be written as {stem}; rename one")
            taken.add(stem.casefold())
            signals[stem] = _sampled(table, names, rate_hz, shape)
    if output is not None:
        files: dict[str, Content] = {}
        if "csv" in formats:
            files |= {f"{stem}.csv": table for stem, table in signals.items()}
        if "mat" in formats:
            files[_MAT_FILE] = _for_matlab(signals, rate_hz)
        inputs = Inputs(given, [*names_by_file], [])
        Folder(output, [*map(glob.escape, files)], inputs, force, verb="regressors").write(files)
    return signals


def _sounds_in(steps: pd.DataFrame, stem: str) -> list[tuple[str, pd.DataFrame]]:
    """Name a result's steps. If its time starts again for each melody, name each one's steps."""
    melodies = steps.pop(LABEL) if LABEL in steps else None
    if melodies is None or steps.since_s.is_monotonic_increasing:
        return [(stem, steps)]
    return [
        (f"{stem}/{_UNFIT_FOR_A_FILE.sub('_', str(melody))}", notes)
        for melody, notes in steps.groupby(melodies, sort=False)
    ]


def _sampled(steps: pd.DataFrame, names: list[str], rate_hz: float, shape: str) -> pd.DataFrame:
    if steps.empty or not steps.since_s.is_monotonic_increasing:
        raise InputError("it needs steps whose time_s runs forward, as those of one sound do")
    at = steps.since_s.to_numpy() * rate_hz
    last_step = np.median(np.diff(at)) if len(at) > 1 else 1
    if (length := max(int(np.ceil(at[-1] + last_step - 1e-6)), 1)) > _MOST_SAMPLES:
        raise InputError(f"it would have over {_MOST_SAMPLES:,} samples; lower the rate")
    table = regressor_table(steps, at, names, rate_hz=rate_hz, length=length, shape=shape)
    table.insert(0, "time_s", np.arange(length) / rate_hz)
    return table


def _for_matlab(signals: dict[str, pd.DataFrame], rate_hz: float) -> bytes:
    from scipy.io import savemat

    names, *others = {tuple(table.columns[1:]) for table in signals.values()}
    if others:
        raise InputError("the results have both frames of sound and notes; write them apart")
    stim, content = np.empty(len(signals), object), io.BytesIO()
    for n, table in enumerate(signals.values()):
        stim[n] = table[list(names)].to_numpy()
    labels = {"names": np.array(names, object), "stimuli": np.array([*signals], object)}
    savemat(content, {"stim": stim, "fs": rate_hz, **labels}, oned_as="column")  # type: ignore[arg-type]
    return content.getvalue()
