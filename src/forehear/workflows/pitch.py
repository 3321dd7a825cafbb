"""``forehear pitch``: from sound files to tracks, or to the evidence at one moment."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from forehear.core.errors import InputError, concerning
from forehear.core.parallel import Progress, parallel_map, unreported
from forehear.core.results import result_attributes, settings_of
from forehear.core.sound import ChosenChannels
from forehear.core.text import legible
from forehear.features import kind_of
from forehear.io.audio import AudioFile
from forehear.io.files import PathLike
from forehear.io.outputs import NamedOutputs
from forehear.pitch.listener import PitchListener
from forehear.pitch.tracker import track
from forehear.reports.save import FIGURES, drafts_of, writer_for

from .batch import Outcome, attempt, batch_outputs, name_outputs
from .sources import find_sources

_FIGURE_COLUMNS = 1500
_SKIP_COST = 4.0  # in a recording, a harmonic may be weak, or be taken by another tone


@dataclass(frozen=True, kw_only=True)
class PitchRequest:
    """With ``at_s``, the listener hears that moment; otherwise the whole sound is tracked."""

    fmin: float = 50
    fmax: float = 1600
    channels: Sequence[int] = ()
    causal: bool = False
    posterior: bool = False
    at_s: float | None = None
    listener: PitchListener = PitchListener()  # noqa: RUF009 (it is frozen)
    seed: int = 0

    def hear(
        self, source: Path, outputs: Sequence[PathLike] = (), *, force: bool = False
    ) -> xr.Dataset:
        for path in outputs:
            writer_for(path, pitch=True)
        named = NamedOutputs(outputs, verb="pitch", inputs=[source], force=force, source=source)
        with concerning(source):
            result = self._heard(Outcome(source, [*map(Path, outputs)]))
        named.write(drafts_of(result, outputs))
        return result

    def hear_all(
        self,
        inputs: Iterable[Path],
        folder: Path | None,
        *,
        formats: Sequence[str] = ("csv",),
        force: bool = False,
        jobs: int | None = None,
        progress: Progress = unreported,
    ) -> list[Outcome]:
        """As in `forehear.expect_all`, a bad sound stops nothing and a finished one is skipped."""
        given = list(inputs)
        found = {
            Path(str(file)): name
            for file, name in find_sources(given)
            if file in given or kind_of(name) == "sound"
        }
        if not found:
            raise InputError("there are no sounds")
        outcomes = [Outcome(source) for source in found]
        if outputs := batch_outputs(folder, verb="pitch", force=force):
            name_outputs(outcomes, [*found.values()], outputs.folder, formats, pitch=True)
        work = partial(attempt, self._heard, repr(self), outputs)
        with threadpool_limits(1):
            return list(
                progress(parallel_map(work, outcomes, jobs=jobs), len(outcomes), "Listening")
            )

    def _heard(self, outcome: Outcome) -> xr.Dataset:
        file, span = AudioFile(outcome.source), {"fmin": self.fmin, "fmax": self.fmax}
        sound = ChosenChannels(file, self.channels) if self.channels else file
        if self.at_s is not None:
            result = self.listener.listen(sound, at_s=self.at_s, rng=self.seed, **span)
        else:
            is_drawn = any(path.suffix.lower() in FIGURES for path in outcome.outputs)
            thinned_to = _FIGURE_COLUMNS if is_drawn and not self.posterior else None
            wanted = self.posterior or is_drawn
            result = track(
                sound, causal=self.causal, posterior=wanted, thinned_to=thinned_to, **span
            )
        name = legible(outcome.source.name)
        result.attrs = result_attributes({"source": name} | settings_of(result))
        return result


def tones_at(source: Path, at_s: float, tones: int, **options: Any) -> pd.DataFrame:
    """The best readings of a sound's spectral peaks as so many simultaneous tones."""
    from forehear.goldstein import OptimumProcessor, spectral_peaks

    with concerning(source):
        hz = spectral_peaks(AudioFile(source), at_s, **options).round(1)
        if len(hz) < 2 * tones:
            raise InputError(f"it has {len(hz)} clear peak(s) there, and a tone needs two")
        return OptimumProcessor().identify(hz, tones=tones, skip_cost=_SKIP_COST)
