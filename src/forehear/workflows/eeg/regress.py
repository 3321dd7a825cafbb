"""``forehear eeg``: from recordings and their events to a verdict on each predictor."""

import logging
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from forehear import eeg
from forehear.core.columns import names_in
from forehear.core.errors import InputError, check_choice, listing, needs_extra
from forehear.core.parallel import Progress, parallel_map, unreported
from forehear.eeg.contrasts import with_contrasts
from forehear.eeg.signals import CONTROLS, SHAPES, are_frames
from forehear.io.files import PathLike
from forehear.io.tables import table_text
from forehear.workflows.folder import Content, Folder, Inputs
from forehear.workflows.sources import as_list

from .playlist import read_steps

with needs_extra("eeg", "EEG analysis"):
    from forehear.eeg import response_functions
    from forehear.eeg.events import DEFAULT_SPAN_S
    from forehear.eeg.filtering import DEFAULT_BAND_HZ
    from forehear.eeg.gain import gain_tables
    from forehear.reports.effects import erp_files, trf_files

    from .events import EventReader
    from .person import Analysis, Fitted, Person
    from .placing import place_all, signals_of, warn_of_misplaced
    from .study import Recording, find_recordings

_log = logging.getLogger(__name__)
_REGRESSORS = "regressors/run-*.csv"
_FILES = (
    "rerp.csv",
    "rerp.png",
    "clusters.csv",
    "trf.csv",
    "trf.png",
    "gain.csv",
    "gain_by_*.csv",
    "gain.png",
    "rejected.csv",
    "report.html",
)
_SPANS_S = {"erp": DEFAULT_SPAN_S, "trf": response_functions.DEFAULT_SPAN_S}
_BYTES_WORTH_PROCESSES = 20_000_000  # for less, starting them takes longer than the work


@dataclass(frozen=True)
class Regression:
    """What `regress_eeg` found, for these ``people``.

    ``effects`` are regression ERPs or response functions. The verdict on the first is in
    ``clusters``, and that on the second in ``gain``; the other of those is empty. ``gain_by`` has
    the gains by "person", by "channel" and by "person_and_channel".
    """

    effects: eeg.Effects
    people: list[str]
    clusters: pd.DataFrame = field(default_factory=pd.DataFrame)
    gain: pd.DataFrame = field(default_factory=pd.DataFrame)
    gain_by: Mapping[str, pd.DataFrame] = field(default_factory=dict)


def regress_eeg(
    recordings: PathLike | Sequence[PathLike],
    events: PathLike | None = None,
    predictors: str | Sequence[str] = "joint_surprisal",
    output: PathLike | None = None,
    *,
    task: str | None = None,
    subjects: str | Sequence[str] = (),
    sessions: str | Sequence[str] = (),
    processing: str | None = None,
    group: bool = False,
    results: PathLike | None = None,
    where: str | Sequence[str] = (),
    maps: Mapping[str, Mapping[Any, Any]] | None = None,
    features: str | Sequence[str] = (),
    listener: Any = None,
    model: Any = None,
    triggers: Collection[int | str] | Literal["all"] | None = None,
    time_zero: str | None = None,
    delay_s: float = 0.0,
    channel_type: str | None = None,
    bads: Collection[str] = (),
    band_hz: tuple[float, float] | None = DEFAULT_BAND_HZ,
    reject: float | bool = True,
    method: str | None = None,
    span_s: tuple[float, float] | None = None,
    controls: Sequence[str] | Literal[False] = (),
    overlap: bool = True,
    regressors: str | None = None,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = unreported,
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
        A folder for the tables, the figures and a report.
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
        Which sensors to analyse, and the filter; see `eeg.prepare`.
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
    force
        Replace files that are in the way.
    jobs, scheduler, progress
        How many cores share the people (all), or a Dask cluster's address; and what shows progress.

    Returns
    -------
    Regression
        The effects, and the verdict in ``clusters`` or ``gain``.

    Examples
    --------
    >>> found = regress_eeg("study/", task="listening", results="results/")  # doctest: +SKIP
    >>> found.gain  # doctest: +SKIP
    """
    names = names_in(predictors)
    if not names:
        raise InputError("give one or more predictors")
    if regressors is not None:
        check_choice("regressors", regressors, SHAPES)
        if output is None:
            raise InputError("regressors are written to a folder; give one with -o")
    reading: dict[str, Any] = {"decimal": decimal, "sheet": sheet, "encoding": encoding}
    study = find_recordings(
        [Path(path) for path in as_list(recordings)],
        task=task,
        subjects=names_in(subjects),
        sessions=names_in(sessions),
        processing=processing,
        channel_type=channel_type,
        group=group,
        encoding=encoding,
    )
    needed = [*names, *names_in(controls or ())]
    has_tables = events is not None or any(each.events for each in study)
    reader = EventReader(
        predictors=[] if results else needed,
        is_timed=has_tables and triggers is None,
        columns=columns or {},
        where=names_in(where),
        maps=maps or {},
        features=names_in(features),
        listener=listener,
        model=model,
        reading=reading,
    )
    timing = {"triggers": triggers, "time_zero": time_zero, "delay_s": delay_s}
    placed = place_all(study, Path(events) if events else None, reader, timing, bads, channel_type)
    tables, steps = [each.events for each in placed], None
    if results:
        steps = read_steps(pd.concat(tables).stimulus, results, needed)
        (steps,), names = with_contrasts([steps], names)
    else:
        tables, names = with_contrasts(tables, names)
    rows = tables[0] if steps is None else steps
    method = check_choice("method", method or ("trf" if are_frames(rows) else "erp"), _SPANS_S)
    if controls and method == "erp":
        raise InputError("a regression ERP has no controls; give them as further predictors")
    acoustic = CONTROLS if are_frames(rows) else ()
    analysis = Analysis(
        method=method,
        predictors=names,
        controls=() if controls is False else [*dict.fromkeys([*acoustic, *names_in(controls)])],
        band_hz=band_hz,
        span_s=span_s or _SPANS_S[method],
        reject=reject,
        bads=bads,
        channel_type=channel_type,
        overlap=overlap,
    )
    folder = None if output is None else _folder(output, study, events, force)
    for own in placed:
        warn_of_misplaced(own, steps)
    people = _people([each.recording for each in placed], tables, steps, is_remote=bool(scheduler))
    size = sum(file.stat().st_size for each in study for file in each.files)
    cores = jobs or (None if size > _BYTES_WORTH_PROCESSES else 1)
    work = parallel_map(analysis.fit, people, jobs=cores, processes=True, scheduler=scheduler)
    found = _gathered(people, progress(work, len(people), "Fitting"), names, seed)
    if folder:
        facts = _facts(study, found, analysis)
        files: dict[str, Content] = {}
        if method == "trf":
            files |= trf_files(facts, found.effects, found.gain, found.gain_by)
        else:
            files |= erp_files(facts, found.effects, found.clusters)
        with folder.scratch() as scratch:  # which spares holding every recording's regressors
            for number, (own, table) in enumerate(zip(placed, tables, strict=True), 1):
                if regressors:
                    signals = signals_of(own._replace(events=table), steps, names, regressors)
                    (draft := scratch / f"{number}.csv").write_bytes(table_text(signals).encode())
                    files[_REGRESSORS.replace("*", str(number))] = draft
            folder.write(files)
    return found


def _people(
    study: list[Recording], tables: list[pd.DataFrame], steps: pd.DataFrame | None, is_remote: bool
) -> list[Person]:
    people = []
    for name in dict.fromkeys(each.person for each in study):
        own = [n for n, each in enumerate(study) if each.person == name]
        recordings = [study[n] for n in own]
        if is_remote:  # a cluster's workers have working folders of their own
            recordings = [replace(each, file=each.file.absolute()) for each in recordings]
        people.append(Person(name, recordings, [tables[n] for n in own], steps))
    return people


def _gathered(
    people: list[Person], fits: Iterable[Fitted], names: list[str], seed: int
) -> Regression:
    effects, gains = [], dict[str, eeg.Gain]()
    for person, fit in zip(people, fits, strict=True):
        for note in fit.notes if fit.pid != os.getpid() else ():
            _log.warning("%s", note)
        effects.append(fit.effects.averaged() if len(people) > 1 else fit.effects)
        gains |= {person.name: fit.gain} if fit.gain else {}
    whole, labels = eeg.group(effects) if len(people) > 1 else effects[0], [p.name for p in people]
    if gains:
        gain, gain_by = gain_tables(gains, whole.info.ch_names)
        return Regression(whole, labels, gain=gain, gain_by=gain_by)
    clusters = pd.concat([whole.clusters(name, rng=seed) for name in names], ignore_index=True)
    return Regression(whole, labels, clusters)


def _folder(
    output: PathLike, study: list[Recording], events: PathLike | None, force: bool
) -> Folder:
    tables = [Path(events)] if events else [each.events for each in study if each.events]
    files = list(dict.fromkeys([*(file for each in study for file in each.files), *tables]))
    return Folder(output, [*_FILES, _REGRESSORS], Inputs(tables, files, []), force, verb="eeg")


def _facts(study: list[Recording], found: Regression, analysis: Analysis) -> dict[str, object]:
    band_hz = analysis.band_hz
    facts: dict[str, object] = {
        "Recordings": listing(each.file.name for each in study),
        "People": len(found.people),
        "Filter": f"{band_hz[0]:g} to {band_hz[1]:g} Hz" if band_hz else "none",
    }
    if analysis.method == "trf":
        controls = listing(analysis.controls) or "none"
        return facts | {"Seconds used": f"{found.effects.events:,}", "Controls": controls}
    overlap = "corrected" if analysis.overlap else "not corrected"
    return facts | {"Events used": f"{found.effects.events:,}", "Overlap": overlap}
