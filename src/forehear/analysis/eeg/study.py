"""A study's recordings: from a BIDS folder, a table that lists them, or their own names."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mne

from forehear.core.errors import InputError, concerning, listing
from forehear.eeg.channels import has_positions, other_signals
from forehear.eeg.markers import BREAK
from forehear.io.tables import cell_text, read_table
from forehear.io.tables.selection import code

_LISTS = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
_FILE_COLUMNS = ("recording", "file", "filename", "path")
_PERSON_COLUMNS = ("person", "participant", "subject", "participant_id", "listener")
_HEADERS = (".vhdr", ".edf", ".bdf", ".set", ".fif", ".ds", ".con", ".sqd", ".cdt")
_COMPANIONS = (".eeg", ".vmrk", ".fdt")


@dataclass(frozen=True)
class Recording:
    """``events`` is its own table of them, if it has one. ``bids`` is its ``BIDSPath``."""

    file: Path
    person: str
    events: Path | None = None
    bads: Collection[str] = ()
    bids: Any = None

    @property
    def files(self) -> list[Path]:
        """All that hold its samples and markers."""
        companions = [self.file.with_suffix(suffix) for suffix in _COMPANIONS]
        return [self.file, *(file for file in companions if file != self.file and file.exists())]


def find_recordings(
    given: Sequence[Path],
    *,
    task: str | None,
    subjects: Sequence[str],
    sessions: Sequence[str],
    group: bool,
    **reading: Any,
) -> list[Recording]:
    """``reading`` has the options of `read_table`."""
    is_bids = len(given) == 1 and given[0].is_dir() and any(given[0].glob("sub-*/"))
    if (task or subjects or sessions) and not is_bids:
        raise InputError(
            "--task, --subject and --session are for one BIDS folder, with sub-* in it"
        )
    if is_bids:
        with concerning(given[0]):
            found = _in_bids(given[0], task, subjects, sessions)
    elif len(given) == 1 and given[0].suffix.lower() in _LISTS:
        with concerning(given[0]):
            found = _listed(given[0], reading)
    else:
        found = [*map(Recording, given, _people(given, group))]
    if not found or len({each.file.resolve() for each in found}) < len(found):
        raise InputError("give one or more recordings, each of them once")
    return found


def open_recording(recording: Recording, bads: Collection[str]) -> tuple[mne.io.BaseRaw, list[str]]:
    """It with its bad channels marked, and not yet loaded; and its channels that are not EEG."""
    recording.file.stat()
    with mne.use_log_level("error"):
        try:
            raw = mne.io.read_raw(recording.file)
            raw = _with_sidecars(raw, recording.bids) if recording.bids else raw
        except Exception as error:  # each format's reader fails in its own way
            raise InputError(f"MNE cannot read it as a recording: {error}") from None
        # A space separates names, unless it is part of one, as in "EEG 001".
        listed = [[name] if name in raw.ch_names else name.split() for name in recording.bads]
        bads = set(bads).union(*listed)
        if unknown := bads - set(raw.ch_names):
            raise InputError(f"it has no {listing(sorted(unknown))}, only {listing(raw.ch_names)}")
        raw.info["bads"] = sorted({*raw.info["bads"], *bads})
        others = other_signals(raw.info)
        raw.set_channel_types(dict.fromkeys(others, "misc"), on_unit_change="ignore")
        if "eeg" in raw:
            _give_positions(raw)
    return raw, others


def _people(files: Sequence[Path], group: bool) -> list[str]:
    """Files that are named as BIDS names them say whose they are."""
    named = [re.findall(r"(?<![a-z])sub-[a-z0-9]+", str(file), re.IGNORECASE) for file in files]
    if files and all(named):
        return [names[-1] for names in named]
    return [str(file) if group else "1" for file in files]


def _listed(path: Path, reading: dict[str, Any]) -> list[Recording]:
    """Paths in it are relative to the table."""
    table = read_table(path, wanted=[*_FILE_COLUMNS, *_PERSON_COLUMNS, "events"], **reading)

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


def _in_bids(
    root: Path, task: str | None, subjects: Sequence[str], sessions: Sequence[str]
) -> list[Recording]:
    import mne_bids

    kinds = ["eeg", "meg"]
    paths = mne_bids.find_matching_paths(
        root.absolute(), datatypes=kinds, suffixes=kinds, extensions=_HEADERS, ignore_nosub=True
    )
    # MNE reads the later parts of a split file with its first.
    paths = [p for p in paths if p.subject != "emptyroom" and int(p.split or 1) == 1]
    if not paths:
        raise InputError("the folder holds no EEG or MEG recording that is named as BIDS asks")
    for entity, prefix, asked in [
        ("task", "task-", [task] if task else []),
        ("subject", "sub-", subjects),
        ("session", "ses-", sessions),
    ]:
        present = sorted({str(getattr(path, entity)) for path in paths})
        wanted = [str(name).removeprefix(prefix) for name in asked]
        if unknown := set(wanted) - set(present):
            raise InputError(f"it has no {entity} {listing(unknown)}, only {listing(present)}")
        if entity == "task" and not wanted and len(present) > 1:
            raise InputError(f"choose with --task among {listing(present)}")
        paths = [path for path in paths if not wanted or getattr(path, entity) in wanted]
    found = []
    for path in sorted(
        paths, key=lambda p: (p.subject, p.session or "", int(p.run or 0), p.basename)
    ):
        events = path.find_matching_sidecar("events", ".tsv", on_error="ignore")
        found.append(
            Recording(path.fpath, f"sub-{path.subject}", events and Path(events), bids=path)
        )
    return found


def _with_sidecars(plain: mne.io.BaseRaw, path: Any) -> mne.io.BaseRaw:
    """MNE-BIDS replaces the file's annotations with its events, which need not list its breaks."""
    import mne_bids

    raw, own = mne_bids.read_raw_bids(path), plain.annotations
    kept = own[[n for n, name in enumerate(own.description) if BREAK.match(name)]]
    raw.annotations.append(kept.onset, kept.duration, list(kept.description))
    return raw


def _give_positions(raw: mne.io.BaseRaw) -> None:
    """Those of the 10-05 system, for names such as Cz or "EEG Cz-Ref", if the file has none."""
    picks = mne.pick_types(raw.info, eeg=True)
    if len(picks) and not has_positions(mne.pick_info(raw.info, picks)):
        aliases = {name: re.sub(r"^EEG\W+|-\w+$|\.+$", "", name) for name in raw.ch_names}
        raw.set_montage("standard_1005", match_case=False, match_alias=aliases, on_missing="ignore")
