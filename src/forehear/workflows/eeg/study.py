"""A study's recordings: from a BIDS folder, a table that lists them, or their own names."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mne

from forehear.core.errors import InputError, concerning, listing
from forehear.eeg.channels import give_positions, other_signals
from forehear.eeg.markers import NO_EVENT
from forehear.io.tables import cell_text, read_table
from forehear.io.tables.selection import code
from forehear.workflows.options import EegOptions

_LISTS = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
_FILE_COLUMNS = ("recording", "file", "filename", "path")
_PERSON_COLUMNS = ("person", "participant", "subject", "participant_id", "listener")
_HEADERS = (".vhdr", ".edf", ".bdf", ".set", ".fif", ".ds", ".con", ".sqd", ".cdt")
_COMPANIONS = (".eeg", ".vmrk", ".fdt")


@dataclass(frozen=True)
class Recording:
    """A recording's file and person, with any table of ``events`` and its ``BIDSPath``.

    ``renames`` gives its channels the names that the study's other recordings have for them.
    """

    file: Path
    person: str
    events: Path | None = None
    bads: Collection[str] = ()
    bids: Any = None
    renames: Mapping[str, str] = field(default_factory=dict)

    @property
    def files(self) -> list[Path]:
        """The files that hold its samples and markers."""
        companions = [self.file.with_suffix(suffix) for suffix in _COMPANIONS]
        return [self.file, *(file for file in companions if file != self.file and file.exists())]


def find_recordings(given: Sequence[Path], options: EegOptions) -> list[Recording]:
    """List a study's recordings."""
    is_bids = len(given) == 1 and given[0].is_dir() and any(given[0].glob("sub-*/"))
    if (options.task or options.subjects or options.sessions or options.processing) and not is_bids:
        raise InputError("--task, --subject and the like are for one BIDS folder, with sub-* in it")
    if is_bids:
        with concerning(given[0]):
            study = _in_bids(given[0], options)
    elif len(given) == 1 and given[0].suffix.lower() in _LISTS:
        with concerning(given[0]):
            study = _listed(given[0], options.encoding)
    else:
        study = [*map(Recording, given, _people(given, options.group))]
    if not study or len({each.file.resolve() for each in study}) < len(study):
        raise InputError("give one or more recordings, each of them once")
    return study


def open_recording(recording: Recording, bads: Collection[str]) -> tuple[mne.io.BaseRaw, list[str]]:
    """Open a recording lazily and mark its bad channels. Also list those that are not EEG."""
    recording.file.stat()
    with mne.use_log_level("error"):
        try:
            raw = mne.io.read_raw(recording.file)
            raw = _with_sidecars(raw, recording.bids) if recording.bids else raw
        except Exception as error:  # each format's reader fails in its own way
            raise InputError(f"MNE cannot read it as a recording: {error}") from None
        # A space separates names, unless it is part of one, as in "EEG 001".
        listed = [[name] if name in raw.ch_names else name.split() for name in recording.bads]
        marked = set[str]().union(*listed)
        if unknown := marked - set(raw.ch_names):
            raise InputError(f"it has no {listing(sorted(unknown))}, only {listing(raw.ch_names)}")
        raw.info["bads"] = sorted({*raw.info["bads"], *marked, *bads} & set(raw.ch_names))
        raw.rename_channels(dict(recording.renames))
        others = other_signals(raw.info)
        raw.set_channel_types(dict.fromkeys(others, "misc"), on_unit_change="ignore")
        give_positions(raw.info)
    return raw, others


def _people(files: Sequence[Path], group: bool) -> list[str]:
    """Files that are named as BIDS names them say whose they are."""
    named = [re.findall(r"(?<![a-z])sub-[a-z0-9]+", str(file), re.IGNORECASE) for file in files]
    if files and all(named):
        return [names[-1] for names in named]
    return [str(file) if group else "1" for file in files]


def _listed(path: Path, encoding: str | None) -> list[Recording]:
    """Read a table of recordings, whose paths are relative to it."""
    table = read_table(path, wanted=[*_FILE_COLUMNS, *_PERSON_COLUMNS, "events"], encoding=encoding)

    def texts(*names: str, needed: bool = False) -> list[str]:
        if (column := table.find(*names)) is None:
            if needed:
                table.require(names[0])
            return [""] * len(table.cells)
        cells = [*map(cell_text, table.cells.iloc[:, column])]
        if needed and "" in cells:
            raise table.refusal(column, cells.index(""), f"names no {names[0]}")
        return cells

    def beside(name: str) -> Path:
        return path.parent / name.replace("\\", "/")

    columns = texts(*_FILE_COLUMNS, needed=True), texts(*_PERSON_COLUMNS, needed=True)
    return [
        Recording(beside(file), person, beside(events) if events else None, _names(bads))
        for file, person, events, bads in zip(
            *columns, texts("events"), texts("bad", "bads"), strict=True
        )
    ]


def _names(cell: str) -> list[str]:
    return [name for name in re.split(r"\s*[,;]\s*", cell) if code(name)]


def _in_bids(root: Path, options: EegOptions) -> list[Recording]:
    import mne_bids

    kinds = ["eeg", "meg"]
    paths = mne_bids.find_matching_paths(
        root.absolute(), datatypes=kinds, suffixes=kinds, extensions=_HEADERS, ignore_nosub=True
    )
    # MNE reads the later parts of a split file with its first.
    paths = [p for p in paths if p.task and p.subject != "emptyroom" and int(p.split or 1) == 1]
    if not paths:
        raise InputError("the folder holds no EEG or MEG recording that is named as BIDS asks")
    for entity, prefix, asked in [
        ("task", "task-", [options.task] if options.task else []),
        ("subject", "sub-", options.subjects),
        ("session", "ses-", options.sessions),
        ("processing", "proc-", [options.processing] if options.processing else []),
    ]:
        present = sorted({str(getattr(path, entity)) for path in paths})
        wanted = [str(name).removeprefix(prefix) for name in asked]
        if unknown := set(wanted) - set(present):
            raise InputError(f"it has no {entity} {listing(unknown)}, only {listing(present)}")
        if entity == "task" and not wanted and len(present) > 1:
            raise InputError(f"choose with --task among {listing(present)}")
        paths = [path for path in paths if not wanted or getattr(path, entity) in wanted]
    paths = _each_once(paths, options.channel_type)
    study = []
    for path in sorted(
        paths, key=lambda p: (p.subject, p.session or "", int(p.run or 0), p.basename)
    ):
        events = path.find_matching_sidecar("events", ".tsv", on_error="ignore")
        study.append(
            Recording(path.fpath, f"sub-{path.subject}", events and Path(events), bids=path)
        )
    return study


def _each_once(paths: list[Any], channel_type: str | None) -> list[Any]:
    """Copies of a run would predict one another. So a processed one gives way to its original."""
    datatype = "eeg" if channel_type in (None, "eeg") else "meg"
    paths = [p for p in paths if p.datatype == datatype] or paths  # MEG files may hold EEG too
    copies = defaultdict(list)
    for path in paths:
        copies[path.subject, path.session, path.acquisition, int(path.run or 0)].append(path)
    chosen = [[p for p in same if not p.processing] or same for same in copies.values()]
    if same := next((same for same in chosen if len(same) > 1), None):
        raise InputError(
            f"{listing(path.fpath.name for path in same)} seem to hold the same run; choose with "
            "--processing, or list the recordings in a table"
        )
    return [path for (path,) in chosen]


def _with_sidecars(plain: mne.io.BaseRaw, path: Any) -> mne.io.BaseRaw:
    """MNE-BIDS replaces the file's annotations with its events, which may lack its bad parts."""
    import mne_bids

    raw, annotations = mne_bids.read_raw_bids(path), plain.annotations
    kept = annotations[
        [n for n, name in enumerate(annotations.description) if NO_EVENT.match(name)]
    ]
    raw.annotations.append(kept.onset, kept.duration, list(kept.description))
    return raw
