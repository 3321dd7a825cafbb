"""Placing each recording's events at its samples."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import mne
import numpy as np
import pandas as pd

from forehear.core.errors import InputError, concerning, listing
from forehear.eeg.channels import kind_named, site_of
from forehear.eeg.events import SAMPLE, locate
from forehear.eeg.signals import regressor_table
from forehear.eeg.triggers import find_triggers

from .events import EventReader, by_run
from .playlist import SILENT, in_samples
from .study import Recording, open_recording

_log = logging.getLogger(__name__)


class Placed(NamedTuple):
    """A recording's events at their samples, with its rate, first sample and length."""

    recording: Recording
    events: pd.DataFrame
    rate_hz: float
    first: int
    length: int


def place_all(study: list[Recording], shared: Path | None, reader: EventReader) -> list[Placed]:
    """Place every recording's events, so that a mistake stops the run before the long work."""
    options = reader.options
    tables: Sequence[pd.DataFrame | None] = [None] * len(study)
    if shared:
        table = reader.read(shared, shared)
        with concerning(shared):
            tables = by_run(table, [each.person for each in study])
    placed, others, present, names = [], set[str](), set[str](), dict[str, str]()
    for recording, events in zip(study, tables, strict=True):
        if events is None and recording.events:
            events = reader.read(recording.events, recording.events)
        with concerning(recording.file):
            raw, not_eeg = open_recording(recording, options.bads)
            kind_named(options.channel_type, raw.info)
            if events is None:
                events = _from_triggers(raw, reader)
            else:
                is_bids = recording.bids and not shared  # which counts from the first stored sample
                zero = options.time_zero or ("file" if is_bids else None)
                at = locate(
                    raw, events, triggers=options.triggers, time_zero=zero, delay_s=options.delay_s
                )
                events = events.assign(**{SAMPLE: at})
        others.update(not_eeg)
        present.update(raw.ch_names)
        sites = {name: site_of(name) for name in raw.ch_names}
        if len(set(sites.values())) == len(sites):  # each site keeps the first name that it had
            renames = {name: names.setdefault(site, name) for name, site in sites.items()}
            recording = replace(recording, renames=renames)
        rate_hz = raw.info["sfreq"]
        placed.append(
            Placed(recording, events[~events[SILENT]], rate_hz, raw.first_samp, raw.n_times)
        )
    named = {*options.bads, *(reader.factors.channels if reader.factors else ())}
    if unknown := named - present:
        raise InputError(
            f"no recording has {listing(sorted(unknown))}, only {listing(sorted(present))}"
        )
    for reason, count in (+reader.left_out).items():
        _log.warning("the events: left out %d row(s) %s", count, reason)
    if others:
        _log.warning(
            "left out %s, as their names say that they are not EEG", listing(sorted(others))
        )
    return placed


def _from_triggers(raw: mne.io.BaseRaw, reader: EventReader) -> pd.DataFrame:
    if reader.is_timed:
        raise InputError("it has no table of events, though other recordings have")
    if (triggers := find_triggers(raw, reader.options.triggers or "all")).empty:
        raise InputError("it has no triggers, so give its events with --events")
    events = reader.read(triggers, "its triggers")
    return events.assign(**{SAMPLE: events[SAMPLE] + reader.options.delay_s * raw.info["sfreq"]})


def warn_of_misplaced(placed: Placed, events: pd.DataFrame) -> None:
    """Warn if the ``events``, with any playlist expanded, overlap or lie outside the recording."""
    recording = placed.recording
    if "since_s" in events and "playing" in events:
        spans = events.groupby("playing")[SAMPLE].agg(["min", "max"]).sort_values("min")
        if (spans["min"] <= spans["max"].shift()).any():
            _log.warning("%s: sounds overlap; check the playlist's order and runs", recording.file)
    at = np.rint(events[SAMPLE]) - placed.first
    if outside := np.sum((at < 0) | (at >= placed.length)):
        _log.warning("%s: %d of %d events lie outside it", recording.file, outside, len(events))


def signals_of(
    placed: Placed, steps: pd.DataFrame | None, names: list[str], shape: str
) -> pd.DataFrame:
    rows = in_samples(placed.events, steps, placed.rate_hz)
    at = rows[SAMPLE].to_numpy() - placed.first
    signals = regressor_table(
        rows, at, names, rate_hz=placed.rate_hz, length=placed.length, shape=shape
    )
    signals.insert(0, "time_s", np.arange(placed.length) / placed.rate_hz)
    return signals
