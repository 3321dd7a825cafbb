"""``forehear eeg``: from recordings and a table of events to regression ERPs."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from forehear import eeg
from forehear.core.columns import names_in
from forehear.core.errors import (
    InputError,
    check_choice,
    check_number,
    concerning,
    listing,
    needs_extra,
)
from forehear.io.files import PathLike
from forehear.io.tables import Table, read_table
from forehear.pipeline.ledger import content_digest
from forehear.pipeline.sources import as_list

from .folder import Content, Folder, Inputs
from .playlist import SILENT, played, predictors_in

with needs_extra("eeg", "EEG analysis"):
    import mne

    from forehear.eeg.channels import good_channels, has_positions
    from forehear.eeg.events import SAMPLE, inside
    from forehear.reports.effects import plot_effects, report_page

_log = logging.getLogger(__name__)
_FILES = ("rerp.csv", "rerp.png", "clusters.csv", "report.html")
_REGRESSORS = "regressors/run-*.csv"
_TIMES = ("time_s", "onset_s", "onset")


@dataclass(frozen=True)
class Regression:
    """``effects`` are the regression ERPs, and ``clusters`` the tests of each predictor's."""

    effects: eeg.Effects
    clusters: pd.DataFrame


def regress_eeg(
    recordings: PathLike | Sequence[PathLike],
    events: PathLike,
    predictors: str | Sequence[str],
    output: PathLike | None = None,
    *,
    results: PathLike | None = None,
    regressors: str | None = None,
    band_hz: tuple[float, float] | None = (1, 30),
    span_s: tuple[float, float] = (-0.1, 0.8),
    reject: float | bool = True,
    bads: Collection[str] = (),
    overlap: bool = True,
    group: bool = False,
    triggers: Collection[int | str] | Literal["all"] | None = None,
    time_zero: str | None = None,
    delay_s: float = 0.0,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    seed: int = 0,
    force: bool = False,
) -> Regression:
    """Filter the recordings, place the events in them, and find and test regression ERPs.

    The table's ``run`` numbers the recordings from 1; without it, each has all the events. They
    are one person's, or with ``group``, one each. Other options are as for `eeg.place` and
    `eeg.rerp`.

    With ``results``, a folder that `expect` wrote, the table is a playlist: see `played`. With
    ``regressors``, "impulse" or "step", each recording's are written too: see `eeg.regressors`.
    """
    files = [Path(path) for path in as_list(recordings)]
    names = names_in(predictors)
    if not names:
        raise InputError("give one or more predictors")
    if not files or len({file.resolve() for file in files}) < len(files):
        raise InputError("give one or more recordings, each of them once")
    if regressors is not None:
        check_choice("regressors", regressors, ("impulse", "step"))
        if output is None:
            raise InputError("regressors are written to a folder; give one with -o")
    with concerning(events):
        wanted = [*names, *_TIMES, "run", "stimulus", *(columns or {}).values()]
        written = read_table(Path(events), wanted=wanted, decimal=decimal, sheet=sheet)
        table = _events(written, columns or {}, [] if results else names, triggers is None)
        tables = _by_run(table, len(files))
    folder = None
    if output is not None:
        digests = [str(content_digest(file)) for file in files]
        inputs = Inputs([events], [*files, Path(events)], digests)
        folder = Folder(output, [*_FILES, _REGRESSORS], inputs, force)
    signals: dict[str, Content] = {}

    def prepared(number: int) -> tuple[mne.io.BaseRaw, pd.DataFrame]:
        with concerning(files[number]):
            raw = _recording(files[number], band_hz, bads)
            own = eeg.place(
                raw, tables[number], triggers=triggers, time_zero=time_zero, delay_s=delay_s
            )
        if results:
            own = played(own, results, names)
            own[SAMPLE] += (own.since_s * raw.info["sfreq"]).round().astype(int)
            spans = own.groupby("playing")[SAMPLE].agg(["min", "max"]).sort_values("min")
            if (spans["min"] <= spans["max"].shift()).any():
                _log.warning(
                    "%s: sounds overlap; check the playlist's order and runs", files[number]
                )
        else:
            own = own[~own[SILENT]]
        if outside := np.sum(~inside(raw, own[SAMPLE].to_numpy())):
            _log.warning("%s: %d of %d events lie outside it", files[number], outside, len(own))
        if regressors:
            found = eeg.regressors(raw, own, names, shape=regressors)
            channels = dict(zip(found.ch_names, found.get_data(), strict=True))
            name = _REGRESSORS.replace("*", str(number + 1))
            signals[name] = pd.DataFrame({"time_s": found.times, **channels})
        tables[number] = own
        return raw, own

    rerp = partial(eeg.rerp, predictors=names, span_s=span_s, reject=reject, overlap=overlap)
    each = map(prepared, range(len(files)))  # a group's are held one at a time
    effects = eeg.group([rerp(*one) for one in each]) if group else rerp(*zip(*each, strict=True))
    clusters = pd.concat([effects.clusters(name, rng=seed) for name in names], ignore_index=True)
    if folder:
        facts = {
            "Recordings": ", ".join(file.name for file in files),
            "People": len(files) if group else 1,
            "Events used": f"{effects.events:,} of {sum(map(len, tables)):,}",
            "Filter": f"{band_hz[0]:g} to {band_hz[1]:g} Hz" if band_hz else "none",
            "Overlap": "corrected" if overlap else "not corrected",
        }
        figure = partial(plot_effects, effects, clusters)
        page = report_page(facts, clusters, _FILES[1])
        contents: list[Content] = [effects.to_frame(), figure, clusters, page]
        folder.write(dict(zip(_FILES, contents, strict=True)) | signals)
    return Regression(effects, clusters)


def _events(
    table: Table, columns: Mapping[str, str], names: list[str], is_timed: bool
) -> pd.DataFrame:
    """With no ``names`` of predictors, it is a playlist."""
    for name in columns:
        check_choice("a column to be mapped", name, ("time_s", "run", "stimulus"))
    read = predictors_in(table, names) if names else {}
    if not names:
        read["stimulus"] = table.values(table.ours("stimulus", columns))
    if is_timed:
        with concerning("without --triggers, the events need times"):
            time = table.ours("time_s", columns, *_TIMES)
        read["time_s"] = table.numbers(time, complete=True)
    if "run" in columns or table.find("run") is not None:
        read["run"] = table.numbers(table.ours("run", columns), complete=True)
    return pd.DataFrame(read)


def _by_run(events: pd.DataFrame, count: int) -> list[pd.DataFrame]:
    if "run" not in events:
        if count > 1:
            _log.warning("the events have no column run, so each recording is given them all")
        return [events] * count
    runs, numbers = set(events.run), range(1, count + 1)
    if not runs.issuperset(numbers) or min(runs) < 1:
        raise InputError(
            f"run must number the {count} recording(s) from 1; it has "
            f"{listing(f'{run:g}' for run in sorted(runs))}"
        )
    if len(runs) > count:
        _log.warning("the events have %d runs; the recordings are the first %d", len(runs), count)
    return [events[events.run == run] for run in numbers]


def _recording(
    path: Path, band_hz: tuple[float, float] | None, bads: Collection[str]
) -> mne.io.BaseRaw:
    path.stat()
    with mne.use_log_level("error"):
        try:
            raw = mne.io.read_raw(path, preload=True)
        except Exception as error:  # each format's reader fails in its own way
            raise InputError(f"MNE cannot read it as a recording: {error}") from None
        if unknown := set(bads) - set(raw.ch_names):
            raise InputError(f"it has no {listing(sorted(unknown))}, only {listing(raw.ch_names)}")
        raw.info["bads"] = sorted({*raw.info["bads"], *bads})
        channels = good_channels(raw.info)
        own = mne.pick_info(raw.info, np.flatnonzero(np.isin(raw.ch_names, channels)))
        if "eeg" in raw and not has_positions(own):
            raw.set_montage("standard_1005", match_case=False, on_missing="ignore")
        if band_hz:
            highest_hz = np.nextafter(raw.info["sfreq"] / 2, 0)
            low_hz = check_number("the band's low edge", band_hz[0], 0, highest_hz)
            high_hz = check_number("the band's high edge", band_hz[1], low_hz + 0.1, highest_hz)
            raw.filter(low_hz or None, high_hz, picks=channels)
    return raw
