"""One person's fit. A worker holds one person's recordings at a time, filtered and thinned."""

import logging
import os
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from forehear import eeg
from forehear.core.errors import concerning
from forehear.eeg.events import SAMPLE

from .playlist import in_samples
from .study import Recording, open_recording

# A response function has many more unknowns for each lag than a regression ERP.
_ENOUGH_HZ = {"erp": 256, "trf": 120}


class Person(NamedTuple):
    """A person's recordings and placed events. With ``steps``, each event starts a sound."""

    name: str
    recordings: Sequence[Recording]
    events: Sequence[pd.DataFrame]
    steps: pd.DataFrame | None


class Fitted(NamedTuple):
    """A person's fit, with the ``notes`` that the process ``pid`` logged while making it."""

    effects: eeg.Effects
    gain: eeg.Gain | None
    notes: list[str]
    pid: int


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """The settings that every person is fitted with. `forehear.regress_eeg` describes each."""

    method: str
    predictors: Sequence[str]
    controls: Sequence[str]
    band_hz: tuple[float, float] | None
    span_s: tuple[float, float]
    reject: float | bool
    bads: Collection[str]
    channel_type: str | None
    overlap: bool

    def fit(self, person: Person) -> Fitted:
        with _notes_kept() as notes:
            raws, rates_hz = map(list, zip(*map(self._prepared, person.recordings), strict=True))
            rate_hz, tables = min(raw.info["sfreq"] for raw in raws), []
            for raw, stored_hz, events in zip(raws, rates_hz, person.events, strict=True):
                if raw.info["sfreq"] != rate_hz:
                    raw.resample(rate_hz, verbose="error")
                table = in_samples(events, person.steps, stored_hz)
                tables.append(table.assign(**{SAMPLE: table[SAMPLE] / (stored_hz / rate_hz)}))
            options: dict[str, Any] = {"span_s": self.span_s, "reject": self.reject}
            with concerning(person.name):
                if self.method == "erp":
                    effects = eeg.rerp(
                        raws, tables, self.predictors, overlap=self.overlap, **options
                    )
                    return Fitted(effects, None, notes, os.getpid())
                found = eeg.trf(raws, tables, self.predictors, controls=self.controls, **options)
                return Fitted(found.effects, found.gain, notes, os.getpid())

    def _prepared(self, recording: Recording) -> tuple[Any, float]:
        """Filter and thin a recording. Also return the rate at which it is stored."""
        with concerning(recording.file):
            raw = open_recording(recording, self.bads)[0]
            band_hz, enough_hz = self.band_hz, _ENOUGH_HZ[self.method]
            if band_hz is None and self.method == "trf" and raw.info["sfreq"] >= 2 * enough_hz:
                band_hz = 0, enough_hz / 3  # so that it can be thinned
            ready = eeg.prepare(
                raw, band_hz=band_hz, channel_type=self.channel_type, enough_hz=enough_hz
            )
        return ready, raw.info["sfreq"]


@contextmanager
def _notes_kept() -> Iterator[list[str]]:
    notes, thread = list[str](), threading.get_ident()

    class Keeper(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:  # a cluster's worker may fit several people at once
                notes.append(record.getMessage())

    logger, keeper = logging.getLogger("forehear"), Keeper()
    logger.addHandler(keeper)
    try:
        yield notes
    finally:
        logger.removeHandler(keeper)
