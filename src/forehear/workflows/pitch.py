"""``forehear pitch``: from sound files to tracks, or to the evidence at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from forehear.core.errors import InputError, concerning
from forehear.core.results import with_settings
from forehear.core.sound import ChosenChannels
from forehear.core.text import legible
from forehear.io.audio import AudioFile
from forehear.io.outputs import NamedOutputs
from forehear.io.tables import cell_text, table_text
from forehear.pitch.listener import PitchListener
from forehear.pitch.tracker import track
from forehear.reports.save import PICTURES

from .batch import Job

_FIGURE_COLUMNS, _PAGE_COLUMNS = 1500, 12_000
_SKIP_COST = 4.0  # in a recording, a harmonic may be weak, or be taken by another tone


@dataclass(frozen=True, kw_only=True)
class Pitch(Job):
    """With ``at_s``, the listener hears that moment; otherwise the whole sound is tracked."""

    verb, takes = "pitch", ("sound",)

    fmin: float = 50
    fmax: float = 1600
    channels: Sequence[int] = ()
    causal: bool = False
    posterior: bool = False
    at_s: float | None = None
    listener: PitchListener = PitchListener()  # noqa: RUF009 (it is frozen)
    seed: int = 0

    @property
    def kind(self) -> str:
        return "pitch-track" if self.at_s is None else "pitch-evidence"

    def cache_key(self) -> str:
        return repr(self)

    def hear(self, source: Any, outputs: Sequence[Path]) -> xr.Dataset:
        file, span = AudioFile(source), {"fmin": self.fmin, "fmax": self.fmax}
        sound = ChosenChannels(file, self.channels) if self.channels else file
        if self.at_s is not None:
            result = self.listener.listen(sound, at_s=self.at_s, rng=self.seed, **span)
        else:
            is_drawn = bool(drawn := {path.suffix.lower() for path in outputs} & {*PICTURES})
            columns = _PAGE_COLUMNS if ".html" in drawn else _FIGURE_COLUMNS
            thinned_to = columns if is_drawn and not self.posterior else None
            wanted = self.posterior or is_drawn
            result = track(
                sound, causal=self.causal, posterior=wanted, thinned_to=thinned_to, **span
            )
        chosen = {"channels": list(self.channels)} if self.channels else {}
        return with_settings(result, source=legible(source.name), **chosen)


def simultaneous_tones(
    sounds: Sequence[Path],
    partials_hz: Sequence[float | str],
    outputs: Sequence[Path],
    *,
    tones: int = 1,
    at_s: float | None = None,
    force: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Find and write the best readings of partials, or of a sound's peaks, as so many tones."""
    from forehear.goldstein import OptimumProcessor, spectral_peaks

    if any(path.suffix.lower() != ".csv" for path in outputs):
        raise InputError("readings are written as .csv")
    source = sounds[0] if sounds else Path("partials")
    named = NamedOutputs(outputs, verb="pitch", inputs=sounds, force=force, source=source)
    if partials_hz and not sounds:
        readings = OptimumProcessor().identify(np.array(partials_hz, dtype=object), tones=tones)
    elif len(sounds) == 1 and at_s is not None and not partials_hz:
        with concerning(source):
            hz = spectral_peaks(AudioFile(source), at_s, **options).round(1)
            if len(hz) < 2 * tones:
                raise InputError(f"it has {len(hz)} clear peak(s) there, and a tone needs two")
            readings = OptimumProcessor().identify(hz, tones=tones, skip_cost=_SKIP_COST)
    else:
        raise InputError("give either --partials, or one sound with --at")
    named.write(dict.fromkeys(outputs, table_text(readings)))
    return readings


def readings_text(readings: pd.DataFrame) -> str:
    """Lay out the readings for a terminal."""
    lists = {name: readings[name].map(cell_text) for name in ("harmonics", "partials_hz")}
    return readings.assign(**lists).round({"f0_hz": 1, "cost": 2}).to_string(index=False)
