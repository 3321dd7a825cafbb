"""One person's fit. A worker holds one person's recordings at a time, filtered and thinned."""

import logging
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from forehear import eeg
from forehear.core.errors import concerning
from forehear.eeg.averages import averaged
from forehear.eeg.events import SAMPLE
from forehear.workflows.options import EegOptions

from .factors import Factors
from .placing import Placed, warn_of_misplaced
from .playlist import in_samples
from .study import open_recording

# A response function has many more unknowns for each lag than a regression ERP.
_ENOUGH_HZ = {"erp": 256, "trf": 120}


class Person(NamedTuple):
    """A person's recordings with their events. With ``steps``, each event starts a sound."""

    name: str
    runs: Sequence[Placed]
    steps: pd.DataFrame | None


class Fitted(NamedTuple):
    """A person's fit, with the ``notes`` that the process ``pid`` logged while making it."""

    effects: eeg.Effects
    gain: eeg.Gain | None
    notes: list[str]
    pid: int
    averages: pd.DataFrame | None = None


@dataclass(frozen=True)
class Analysis:
    """What every person is fitted with: the options, and what the events have settled."""

    options: EegOptions
    method: str
    predictors: Sequence[str]
    controls: Sequence[str]
    factors: Factors | None = None

    def fit(self, person: Person) -> Fitted:
        """Prepare one person's recordings, bring them to one rate, and fit them together."""
        with _notes_kept() as notes:
            raws = [*map(self._prepared, person.runs)]
            rate_hz, tables = min(raw.info["sfreq"] for raw in raws), []
            for raw, run in zip(raws, person.runs, strict=True):
                if raw.info["sfreq"] != rate_hz:
                    raw.resample(rate_hz, verbose="error")
                table = in_samples(run.events, person.steps, run.rate_hz)
                warn_of_misplaced(run, table)
                tables.append(table.assign(**{SAMPLE: table[SAMPLE] / (run.rate_hz / rate_hz)}))
            given: dict[str, Any] = {"predictors": self.predictors, "reject": self.options.reject}
            given |= {"span_s": self.options.span_s} if self.options.span_s else {}
            with concerning(person.name):
                if self.method == "erp":
                    effects = eeg.rerp(raws, tables, overlap=self.options.overlap, **given)
                    return Fitted(effects, None, notes, os.getpid(), self._averages(raws, tables))
                trf = eeg.trf(raws, tables, controls=self.controls, **given)
                return Fitted(trf.effects, trf.gain, notes, os.getpid())

    def filter_at(self, rate_hz: float) -> str:
        """Describe the filter that a recording with this sample rate is given."""
        if (band_hz := self.band_at(rate_hz)) is None:
            return "none"
        if self.options.band_hz is None:
            return f"a low-pass at {band_hz[1]:g} Hz, so that the sample rate can be lowered"
        return f"{band_hz[0]:g} to {band_hz[1]:g} Hz"

    def _averages(self, raws: list[Any], tables: list[pd.DataFrame]) -> pd.DataFrame | None:
        if not (factors := self.factors):
            return None
        events, reject = [*map(factors.taken_from, tables)], self.options.reject
        return averaged(raws, events, [*factors.rules], windows_s=factors.windows_s, reject=reject)

    def band_at(self, rate_hz: float) -> tuple[float, float] | None:
        """Choose the filter. Response functions need a low rate, even if no filter is asked for."""
        is_too_fast = self.method == "trf" and rate_hz >= 2 * _ENOUGH_HZ["trf"]
        return self.options.band_hz or ((0, _ENOUGH_HZ["trf"] / 3) if is_too_fast else None)

    def _prepared(self, run: Placed) -> Any:
        with concerning(run.recording.file):
            return eeg.prepare(
                open_recording(run.recording, self.options.bads)[0],
                band_hz=self.band_at(run.rate_hz),
                channel_type=self.options.channel_type,
                enough_hz=_ENOUGH_HZ[self.method],
            )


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
