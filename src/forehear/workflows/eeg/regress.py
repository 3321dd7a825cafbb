"""``forehear eeg``: from recordings and their events to a verdict on each predictor."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from forehear import eeg
from forehear.core.columns import names_in
from forehear.core.errors import InputError, needs_extra
from forehear.core.parallel import Progress, parallel_map, unreported
from forehear.eeg.contrasts import with_contrasts
from forehear.eeg.signals import CONTROLS, are_frames
from forehear.io.files import PathLike
from forehear.io.tables import table_text
from forehear.reports.kinds import files_of
from forehear.workflows.folder import Folder, Inputs
from forehear.workflows.options import EegOptions
from forehear.workflows.sources import as_list

from .playlist import read_steps

with needs_extra("eeg", "EEG analysis"):
    from forehear.eeg.averages import chosen_channels, erp_tables
    from forehear.eeg.gain import gain_tables

    from .events import EventReader
    from .factors import Factors
    from .findings import Regression
    from .methods import methods_of
    from .person import Analysis, Fitted, Person
    from .placing import Placed, place_all, signals_of
    from .study import Recording, find_recordings

_log = logging.getLogger(__name__)
_BYTES_WORTH_PROCESSES = 20_000_000  # for less, starting them takes longer than the work


def regress_eeg(
    recordings: PathLike | Sequence[PathLike],
    events: PathLike | None = None,
    predictors: str | Sequence[str] = "joint_surprisal",
    output: PathLike | None = None,
    *,
    erp_by: str | Sequence[str] = (),
    erp_window_s: Sequence[float] | Sequence[tuple[float, float]] | None = None,
    erp_channels: str | Sequence[str] = (),
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = unreported,
    **options: Any,
) -> Regression:
    """Find how EEG or MEG follows a listener's surprisal, in one person or a whole study.

    Parameters
    ----------
    recordings
        Files that MNE reads; or a BIDS folder; or a table with the columns ``recording``,
        ``person`` and optionally ``events`` and ``bad``.
    events
        One table for all recordings, whose ``run`` numbers them from 1. By default each has its
        own, or else its triggers are the events, with the column ``code``.
    predictors
        The columns to regress on. A column of text gives contrasts between its categories.
    output
        A folder for the report, the tables and the figures.
    erp_by
        One or two columns, for whose every combination a plain ERP is also made. Values are chosen
        as in "step_st=1,4". If the events have no ``step_st``, it is worked out from their pitches.
    erp_window_s, erp_channels
        Where those ERPs are measured: the start and end of each window (90 to 150 ms, and 170 to
        260 ms), and the channels to average (the frontal ones, or else all).
    force
        Replace files that are in the way.
    jobs, scheduler, progress
        How many cores share the people (all), or a Dask cluster's address; and what shows progress.
    **options
        Any of the other parameters below, by name.

    Other Parameters
    ----------------
    task, subjects, sessions, processing
        Which recordings of a BIDS folder to use. By default a ``proc-`` copy of a run is not.
    group
        Take each file for another person. Files whose paths hold ``sub-LABEL`` go by that.
    results
        A folder that `expect` wrote. The events then say when each sound began; see `played`.
    where
        Rules for the events to keep, such as "trial_type=standard,deviant".
    maps
        New columns from codes, as in ``{"value:frequency_hz": {1: 500, 2: 600}}``.
    features, listener, model
        Columns for a listener to hear in each run, and that listener, as for `expect`. Its outputs
        can then be predictors.
    triggers, time_zero, delay_s
        How the events are placed; see `eeg.place`.
    channel_type, band_hz
        Which sensors to analyse, and the filter's edges (0.1, 30) or None; see `eeg.prepare`.
    bads
        Channels to leave out of every recording.
    reject, span_s, overlap
        As for `eeg.rerp` and `eeg.trf`, which have their own default spans.
    method
        "trf" (the default for frames of sound) or "erp" (the default for events).
    controls
        For "trf", further columns for a predictor to improve on, besides the acoustic controls.
        False leaves out even those.
    regressors
        Also write each recording's signals, with events as an "impulse" or a "step".
    columns, decimal, sheet, encoding
        The events' names for "time_s", "run" and "stimulus"; and how to read tables, if in doubt.
    seed
        For the cluster test's permutations.

    Returns
    -------
    Regression
        The ``effects``, and the verdict in ``clusters`` or ``gain``.

    References
    ----------
    Smith and Kutas (2015); Crosse et al. (2016); Skerritt-Davis (2020), sections 3.2.4 and 3.3.3.

    Examples
    --------
    >>> import numpy as np
    >>> events = pd.DataFrame({"time_s": 1 + np.arange(60) / 2, "x": np.sin(np.arange(60) ** 2)})
    >>> events.to_csv("events.csv", index=False)
    >>> raw = eeg.simulate(events, {"x": (0.125, 20)}, rng=0).pick(["FCz"])
    >>> _ = raw.save("simulated_raw.fif", verbose=False)
    >>> regression = regress_eeg("simulated_raw.fif", "events.csv", "x", span_s=(0, 0.25))
    >>> bool(regression.clusters.p[0] < 0.05)
    True
    """
    chosen, names = EegOptions(**options), names_in(predictors)
    if not names:
        raise InputError("give one or more predictors")
    if chosen.regressors and output is None:
        raise InputError("regressors are written to a folder; give one with -o")
    factors = Factors.of(as_list(erp_by), erp_window_s, names_in(erp_channels))
    if factors and chosen.results:
        raise InputError("--erp-by needs a row for each tone in the events, and not --results")
    study = find_recordings([Path(path) for path in as_list(recordings)], chosen)
    controls = names_in(chosen.controls or ())
    has_tables = events is not None or any(each.events for each in study)
    reader = EventReader(
        chosen,
        predictors=[] if chosen.results else [*names, *controls],
        is_timed=has_tables and chosen.triggers is None,
        factors=factors,
    )
    placed, steps = place_all(study, Path(events) if events else None, reader), None
    if chosen.results:
        stimuli = pd.concat(each.events.stimulus for each in placed)
        steps = read_steps(stimuli, chosen.results, [*names, *controls])
        (steps,), names = with_contrasts([steps], names)
    else:
        tables, names = with_contrasts([each.events for each in placed], names)
        placed = [each._replace(events=table) for each, table in zip(placed, tables, strict=True)]
    has_frames = are_frames(placed[0].events if steps is None else steps)
    method = chosen.method or ("trf" if has_frames else "erp")
    if controls and method == "erp":
        raise InputError("a regression ERP has no controls; give them as further predictors")
    if factors and method != "erp":
        raise InputError("--erp-by is for separate events, with the method erp")
    if has_frames and chosen.controls is not False:
        controls = [*CONTROLS, *controls]
    analysis = Analysis(chosen, method, names, [*dict.fromkeys(controls)], factors)
    folder = None if output is None else _folder(output, study, events, force)
    people = _people(placed, steps, is_remote=bool(scheduler))
    size = sum(file.stat().st_size for each in study for file in each.files)
    cores = jobs or (None if size > _BYTES_WORTH_PROCESSES else 1)
    work = parallel_map(analysis.fit, people, jobs=cores, processes=True, scheduler=scheduler)
    regression = _gathered(people, progress(work, len(people), "Fitting"), analysis)
    regression = replace(regression, methods=methods_of(placed, reader, analysis, regression))
    if folder:
        files = files_of(regression)
        with folder.scratch() as scratch:  # which spares holding every recording's regressors
            for number, each in enumerate(placed, 1):
                if chosen.regressors:
                    signals = signals_of(each, steps, names, chosen.regressors)
                    (draft := scratch / f"{number}.csv").write_bytes(table_text(signals).encode())
                    files[f"regressors/run-{number}.csv"] = draft
            folder.write(files)
    return regression


def _people(placed: list[Placed], steps: pd.DataFrame | None, is_remote: bool) -> list[Person]:
    runs: dict[str, list[Placed]] = {}
    for each in placed:
        recording = each.recording
        if is_remote:  # a cluster's workers have working folders of their own
            recording = replace(recording, file=recording.file.absolute())
        runs.setdefault(recording.person, []).append(each._replace(recording=recording))
    return [Person(name, theirs, steps) for name, theirs in runs.items()]


def _gathered(people: list[Person], fits: Iterable[Fitted], analysis: Analysis) -> Regression:
    effects, gains, averages = [], dict[str, eeg.Gain](), dict[str, pd.DataFrame]()
    for person, fit in zip(people, fits, strict=True):
        for note in fit.notes if fit.pid != os.getpid() else ():
            _log.warning("%s", note)
        effects.append(fit.effects.averaged() if len(people) > 1 else fit.effects)
        gains |= {person.name: fit.gain} if fit.gain else {}
        averages |= {} if fit.averages is None else {person.name: fit.averages}
    whole, labels = eeg.group(effects) if len(people) > 1 else effects[0], [p.name for p in people]
    if gains:
        gain, gain_by = gain_tables(gains, whole.info.ch_names)
        return Regression(whole, labels, gain=gain, gain_by=gain_by)
    each = [whole.clusters(name, rng=analysis.options.seed) for name in analysis.predictors]
    erps: dict[str, Any] = {}
    if factors := analysis.factors:
        channels = chosen_channels(factors.channels, whole.info.ch_names)
        erps.update(erp_tables(averages, [*factors.rules], factors.windows_s, channels))
    return Regression(whole, labels, pd.concat(each, ignore_index=True), **erps)


def _folder(
    output: PathLike, study: list[Recording], events: PathLike | None, force: bool
) -> Folder:
    tables = [Path(events)] if events else [each.events for each in study if each.events]
    files = list(dict.fromkeys([*(file for each in study for file in each.files), *tables]))
    return Folder(output, Regression.patterns(), Inputs(tables, files, []), force, verb="eeg")
