"""``forehear expect``: from sounds, scores and tables to a listener's expectations."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from forehear.core.errors import InputError
from forehear.core.parallel import Progress, unreported
from forehear.core.sound import Sound
from forehear.features.extracting import Source
from forehear.io.files import PathLike

from .batch import Outcomes
from .several import job_for


def expect(source: Source, *outputs: PathLike, force: bool = False, **options: Any) -> Any:
    """Say what a listener expects at each moment of a sound, a score or a table.

    Parameters
    ----------
    source
        A file, a `Sound`, or a DataFrame with a row for each step.
    outputs
        Files to write the result to; see `forehear.save`. None may be an input.
    force
        Replace files that are not unedited results of `expect`.
    features
        Of a sound: "level_db" and "centroid_hz" (the default), "spread_hz", "bands", "ild_db",
        "onsets", "f0_hz".
        Of a score: "midi_pitch" (the default), "interval_st", "ioi_s", "duration_s", "velocity".
        Of a sound's notes, also "midi_pitch" and "ioi_s". Of a table: its columns.
    scale
        A feature named ``*_hz`` is heard in "semitones" (the default) or as it is ("linear").
    hop_s, frame_s
        The time between a sound's rows (0.01), and the length of the listener's steps (0.05).
        ``frame_s`` alone gives plain frames that do not overlap, stamped at their start. It also
        spaces the rows of a table that has no times.
    bands
        How many cochlear bands the feature "bands" has (8).
    channels
        The channels of a sound to hear, counted from 1. By default all are.
    cutoff_hz
        The highest frequency heard: 7000, or for plain frames as high as the rate allows.
    full_scale_db
        For calibrated sounds, the level in dB SPL at which an RMS of 1 was presented. By default
        each sound is taken to be played at a comfortable level.
    notes, fmin, fmax
        Whether a sound's steps are its notes, by default of "f0_hz"; and the range of that pitch.
    track, chords
        Which tracks of a score, by number from 0 or by name; and which note of each chord:
        "top" (the default), "bottom" or "all".
    by
        The columns of a table, such as its trial, at which the listener starts afresh.
    columns, where
        The table's names for "time_s", "duration_s" or a feature, as in ``{"time_s": "time"}``;
        and rules for the rows to keep, such as "trial_type=tone" or "block!=1,2".
    decimal, sheet, encoding
        A table's decimal mark, worksheet and encoding, where the file leaves them in doubt.
    listener
        The name of a kind of listener ("drex", the default, "layered", "melody", "memory" or
        "ppm"), its class, a `Listener`, or a saved one's JSON file. In a list of these, each hears
        the input as it would alone, and takes those options that it has.
    model
        A `Listener`, its settings, or the JSON file of a saved one.
    prior_from
        Files or folders for the listener to learn from first. Without them, D-REX has a fixed prior
        for frames of sound, and for notes and tables it takes that of ``source`` itself.
    extras, threshold, changepoint_rule
        As for `DREX.listen`.
    **options
        The listener's settings, such as ``order``, which override those of ``model``. See `DREX`,
        `MelodyListener`, `MemoryListener` and `PPM`. D-REX's hazard may name a table's column, and
        its noise is by default a known feature's resolution.

    Returns
    -------
    xarray.Dataset
        As from `Listener.listen`, with ``time_s`` and a table's other columns as coordinates.
        Frames also have acoustic controls, such as ``envelope`` and ``envelope_onset``. ``input``
        and ``predicted`` are in each feature's own unit; all else is as it was heard. What was left
        out or missing is logged, and kept under "notices" in the settings. For a list of
        listeners, the result is a dictionary of these by name, which `forehear.play`,
        `forehear.plot`, `forehear.summary` and `forehear.to_frame` take whole.

    References
    ----------
    Skerritt-Davis (2020), chapter 2.

    Examples
    --------
    >>> tones = pd.DataFrame({"frequency_hz": [440, 445, 440, 445, 440, 880], "time_s": range(6)})
    >>> int(expect(tones, order=1).joint_surprisal.argmax("time"))
    5
    """
    if not isinstance(source, str | os.PathLike | Sound | pd.DataFrame):
        raise InputError(
            "expect takes a file, a Sound or a DataFrame; for an array, use DREX().listen(x)"
        )
    return job_for(**options).one(source, outputs, force=force)


def expect_all(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    formats: str | Sequence[str] = "csv",
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = unreported,
    **options: Any,
) -> Outcomes:
    """Run `expect` on many files, each on its own. A bad input does not stop the rest.

    Parameters
    ----------
    inputs
        Files, and folders of them.
    output
        A folder, in which each input gets files that are named after it.
    formats
        The extensions of those files; see `forehear.save`.
    force
        Redo inputs whose outputs are up to date, and replace files that `expect` did not write from
        them, or that have been edited since.
    jobs, scheduler
        How many cores to use (all), or the address of a Dask scheduler to use instead. Its workers
        must see the same files.
    progress
        A function that wraps the outcomes as they come, to show progress.
    **options
        As for `expect`. To pool a prior over the inputs, give them as ``prior_from`` too.

    Returns
    -------
    list of Outcome
        For each input, its ``source``, its ``outputs``, whether it was ``skipped``, and any
        ``error``. Without a folder, each also has its ``result``.

    Examples
    --------
    >>> for name in "ab":
    ...     pd.DataFrame({"time_s": range(3), "x": [1, 3, 2]}).to_csv(f"{name}.csv", index=False)
    >>> [outcome.outputs[0].as_posix() for outcome in expect_all(["a.csv", "b.csv"], "results")]
    ['results/a.csv', 'results/b.csv']
    """
    running: dict[str, Any] = {"jobs": jobs, "scheduler": scheduler, "progress": progress}
    return job_for(**options).all(inputs, output, formats=formats, force=force, **running)
