"""``forehear learn``: a melody listener who knows your corpus, and its held-out surprisal."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from forehear.core.arrays import Ints
from forehear.core.errors import InputError, check_choice, check_integer, concerning, listing
from forehear.core.notices import collected, notify
from forehear.core.parallel import Progress, parallel_map, unreported
from forehear.core.results import with_settings
from forehear.core.rng import Seed, generator
from forehear.core.sound import Sound
from forehear.core.steps import Steps
from forehear.features.extracting import Source, extract
from forehear.features.reading import Reading
from forehear.io.files import PathLike
from forehear.io.outputs import Draft, NamedOutputs, Outputs
from forehear.io.results import write_record
from forehear.melody import MelodyListener
from forehear.melody.hearing import heard_in, notify_if_inaudible, pitch_column
from forehear.melody.learning import Corpus
from forehear.melody.listener import notify_if_known, settings_for
from forehear.melody.notes import share_in_other_folds
from forehear.melody.weights import shipped
from forehear.reports.save import FIGURES, drafts_of, writer_for

from .sources import as_list, find_sources, name_of

STARTS = ("shipped", "nothing")
_FILES_WORTH_PROCESSES = 500
_MOST_NOTICES = 5
_log = logging.getLogger("forehear")


@dataclass(frozen=True, repr=False)
class Learned:
    """What `forehear.learn` gives.

    Attributes
    ----------
    listener
        The listener that has learned the whole corpus.
    held_out
        With folds, each melody's result from a listener that learned only the other folds. It is
        as from `forehear.expect`, with a group for each melody and a ``fold`` for each step.
    melodies
        A row for each melody, with its name and number of ``notes``. With folds, it also has its
        ``fold`` and its mean held-out surprisal for each feature, in bits.

    Examples
    --------
    >>> notes = pd.DataFrame({"midi_pitch": [60, 62, 64, 60, 67, 65], "tune": [*"aaabbb"]})
    >>> learn(notes, by="tune").melodies.notes.tolist()
    [3, 3]
    """

    listener: MelodyListener
    held_out: xr.Dataset | None
    melodies: pd.DataFrame

    def __repr__(self) -> str:
        lines = [
            f"Learned from {len(self.melodies):,} melodies, {self.melodies.notes.sum():,} notes"
        ]
        for name, bits in self.melodies.filter(like="_surprisal").mean().items():
            lines.append(f"Held-out {name}: {bits:.3f} bits a note, as a mean over melodies")
        return "\n".join(lines)


def learn(
    corpus: Source | Iterable[Source],
    *outputs: PathLike,
    start: str = "shipped",
    folds: int | None = None,
    timing: bool = True,
    seed: Seed = 0,
    force: bool = False,
    jobs: int | None = None,
    progress: Progress = unreported,
    **reading: Any,
) -> Learned:
    """Train a melody listener on a corpus, and score each melody with one that has not heard it.

    Parameters
    ----------
    corpus
        Scores, recordings or tables of notes, or folders of them. Each file is one melody, and so
        is each group of a table. There may be a million notes in all.
    outputs
        Files to write. ``.json`` is the listener, for ``model`` in `expect`. The held-out result
        goes to any of ``.csv``, ``.tsv``, ``.nc`` and ``.mat``.
    start
        "shipped" adapts the listener that comes with forehear. With "nothing", the listener knows
        only this corpus, as IDyOM's long-term model does.
    folds
        Into how many folds to deal the melodies for cross-validation. Those whose first 16 notes
        are the same, in any key, share a fold.
    timing
        Whether to learn from the times of the notes, and to predict them.
    seed
        A seed or a NumPy generator, for the folds and the order of learning.
    force
        Replace files that are not unedited results of `learn`.
    jobs, progress
        How many cores read a large corpus (all), and a function that shows progress.
    **reading
        How to read each file, as for `expect`: ``track``, ``chords``, ``by`` and so on.

    Returns
    -------
    Learned
        The ``listener``, the ``held_out`` result, and a table of the ``melodies``.

    References
    ----------
    The cross-validation is that of Pearce and Wiggins (2004). The manual defines the model.

    Examples
    --------
    >>> tunes = [MelodyListener().sample(12, f"{n}.mid", rng=n) for n in range(4)]
    >>> learned = learn(".", "listener.json", "held_out.csv", folds=2)
    >>> list(learned.melodies)
    ['melody', 'notes', 'fold', 'midi_pitch_surprisal', 'ioi_s_surprisal']
    """
    base = shipped() if check_choice("start", start, STARTS) == "shipped" else None
    count, rng = None if folds is None else check_integer("folds", folds, 2), generator(seed)
    paths, listener = [*map(Path, outputs)], MelodyListener(timing=timing)
    tables = [path for path in paths if path.suffix.lower() != ".json"]
    for path in tables:
        if path.suffix.lower() in FIGURES:
            raise InputError(f"{path}: learn draws no figure; give the listener to expect for one")
        if count is None:
            raise InputError(
                f"{path}: the listener is a .json file; a held-out table needs --folds"
            )
        writer_for(path, "expectations")
    earlier = [Outputs(folder=path.parent, verb="learn").recorded() for path in paths]
    given = as_list(corpus)
    if not all(isinstance(each, str | os.PathLike | Sound | pd.DataFrame) for each in given):
        raise InputError("learn takes files, folders, Sounds or DataFrames of notes")
    sources = find_sources(given, skip=set[Path]().union(*earlier))
    files = [source for source, _ in sources if isinstance(source, Path)]
    named = NamedOutputs(paths, verb="learn", inputs=files, force=force)
    steps = _read(sources, reading, listener, jobs, progress)
    heard = heard_in(steps, timing=timing)
    material = Corpus(heard.notes, base, rng)
    lengths = heard.notes.stops - heard.notes.starts
    melodies = pd.DataFrame({"melody": list(steps.rows_by_group), "notes": lengths})
    dealt = None if count is None else material.folds(count)
    listener, held_out = MelodyListener(**settings_for(material.learn())), None
    if dealt is not None:
        steps = listener.with_derived(steps)
        with collected() as notices:
            notify_if_known(steps, heard, np.isin(material.openings, base.openings if base else []))
            _notify_of_variants(melodies.melody[share_in_other_folds(heard.notes, dealt) >= 0.5])
        for notice in notices:
            _log.warning("%s", notice)
        held_out = _held_out(listener, steps, material, dealt, progress)
        held_out = with_settings(held_out, folds=count, notices=notices)
        bits = pd.DataFrame(held_out.surprisal.values, columns=steps.names)
        means = bits.groupby(steps.groups, sort=False).mean().add_suffix("_surprisal")
        melodies = melodies.assign(fold=dealt + 1).join(means.reset_index(drop=True))
    record = {"kind": listener.kind, "model": listener.to_dict()}
    drafts: dict[Path, Draft] = dict.fromkeys(paths, partial(write_record, record))
    named.write(drafts | (drafts_of(held_out, tables) if held_out else {}))
    return Learned(listener, held_out, melodies)


def read_corpus(corpus: Source | Iterable[Source], **reading: Any) -> Steps:
    """Read melodies as `learn` does, with a group for each."""
    return _read(find_sources(as_list(corpus)), reading, MelodyListener(), None, unreported)


def _read(
    sources: Sequence[tuple[Source, Path]],
    options: dict[str, Any],
    listener: MelodyListener,
    jobs: int | None,
    progress: Progress,
) -> Steps:
    """Read every melody. One bad file stops all, since the listener would depend on the rest."""
    known = [name for name in Reading.declared() if name not in listener.unused_options]
    for name in options:
        check_choice("each option", name, known)
    if not sources:
        raise InputError("there are no melodies to learn from")
    names = [name.as_posix() for _, name in sources]
    if len(set(names)) < len(names):
        names = [f"{name_of(source)} ({n + 1})" for n, (source, _) in enumerate(sources)]
    read = partial(_melodies_in, Reading(**options), listener)
    jobs = jobs or (None if len(sources) > _FILES_WORTH_PROCESSES else 1)
    results = parallel_map(read, [source for source, _ in sources], jobs=jobs, processes=True)
    parts, notices = zip(*progress(results, len(sources), "Reading"), strict=True)
    said = [f"{name}: {each}" for name, some in zip(names, notices, strict=True) for each in some]
    for notice in said[:_MOST_NOTICES]:
        _log.warning("%s", notice)
    if len(said) > _MOST_NOTICES:
        _log.warning("and %d more notes on how the files were read", len(said) - _MOST_NOTICES)
    timed = [part.is_timed for part in parts]
    if listener.timing and any(timed) and not all(timed):
        raise InputError(
            f"{names[timed.index(False)]} has no times, but others do; use --no-timing"
        )
    labels = [_labels(part, name, len(parts) == 1) for part, name in zip(parts, names, strict=True)]
    return Steps(
        np.concatenate([part.values for part in parts]),
        "midi_pitch",
        time_s=np.concatenate([np.asarray(part.time_s) for part in parts]) if all(timed) else None,
        groups=np.concatenate(labels),
    )


def _melodies_in(
    reading: Reading, listener: MelodyListener, source: Source
) -> tuple[Steps, list[str]]:
    """Read one file's notes, melody after melody, without its rests."""
    with concerning(name_of(source)):
        extraction = extract(source, reading, defaults=listener.default_reading)
        steps = extraction.steps("semitones")
        if len(steps.features) > 1:
            raise InputError("name one feature, the pitch; the onsets are taken from the times")
        rows = (heard := heard_in(steps, timing=listener.timing)).rows
    with collected() as notices:
        notify_if_inaudible(heard)
    notes = Steps(
        steps.values[rows, pitch_column(steps)],
        time_s=None if steps.time_s is None else steps.time_s[rows],
        groups=None if steps.groups is None else steps.groups[rows],
    )
    return notes, [*extraction.notices, *notices]


def _notify_of_variants(names: "pd.Series[Any]") -> None:
    if len(names):
        notify(
            f"{len(names)} melodies ({listing(names, most=3)}) share half or more of their "
            "passages with other folds, so their surprisal may be too low; keep one of each variant"
        )


def _labels(part: Steps, name: str, is_alone: bool) -> Any:
    if part.groups is None:
        return np.full(len(part), name, object)
    return part.groups if is_alone else np.array([f"{name}: {g}" for g in part.groups], object)


def _held_out(
    listener: MelodyListener, steps: Steps, corpus: Corpus, folds: Ints, progress: Progress
) -> xr.Dataset:
    """Hear each fold with a listener that learned the others. Every step must be a note."""
    outputs, groups = dict[str, Any](), np.asarray(steps.groups)
    for melodies, weights in progress(corpus.held_out(folds), folds.max() + 1, "Learning"):
        rows = corpus.rows(melodies)
        times_s = None if steps.time_s is None else steps.time_s[rows]
        part = replace(steps, values=steps.values[rows], time_s=times_s, groups=groups[rows])
        with collected():  # the caller has said which melodies the shipped listener knows
            heard = MelodyListener(**settings_for(weights)).checked_outputs(part)
        heard["fold"] = np.full(len(part), folds[melodies][0] + 1)
        for name, values in heard.items():
            outputs.setdefault(name, np.empty((len(steps), *values.shape[1:]), values.dtype))
            outputs[name][rows] = values
    result = listener.as_result(steps, [{}], surprisal_of=listener.surprisal_of, **outputs)
    if not steps.is_timed:
        result = result.assign_coords(time_s=result.step_in_group.astype(float))
    result = result.assign_coords(melody=result.group_of_step)
    return with_settings(result, source="held out", timed=steps.is_timed, carried=["melody"])
