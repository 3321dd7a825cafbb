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
from forehear.features import kind_of
from forehear.io.audio import AudioFile
from forehear.io.files import PathLike, refuse_to_replace
from forehear.pitch.listener import PitchListener
from forehear.pitch.tracker import track
from forehear.reports.save import FIGURES, refuse_other_work, save, writer_for

from .batch import Outcome
from .ledger import Ledger, content_digest, digest, origin_of
from .sources import find_sources, output_stems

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
        refuse_to_replace([source], outputs)
        for path in outputs:
            writer_for(path, pitch=True)
        refuse_other_work(() if force else outputs)
        is_drawn = any(Path(path).suffix.lower() in FIGURES for path in outputs)
        with concerning(source):
            file, span = AudioFile(source), {"fmin": self.fmin, "fmax": self.fmax}
            sound = ChosenChannels(file, self.channels) if self.channels else file
            if self.at_s is not None:
                result = self.listener.listen(sound, at_s=self.at_s, rng=self.seed, **span)
            else:
                thinned_to = _FIGURE_COLUMNS if is_drawn and not self.posterior else None
                wanted = self.posterior or is_drawn
                result = track(
                    sound, causal=self.causal, posterior=wanted, thinned_to=thinned_to, **span
                )
        result.attrs = result_attributes({"source": source.name} | settings_of(result))
        save(result, *outputs)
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
        if folder is not None:
            suffixes = [f".{name.lstrip('.').lower()}" for name in dict.fromkeys(formats)]
            for outcome, stem in zip(
                outcomes, output_stems([*found], [*found.values()]), strict=True
            ):
                outcome.outputs = [folder / f"{stem}{suffix}" for suffix in suffixes]
        work = partial(self._attempt, folder=folder, force=force)
        with threadpool_limits(1):
            return list(
                progress(parallel_map(work, outcomes, jobs=jobs), len(outcomes), "Listening")
            )

    def _attempt(self, outcome: Outcome, folder: Path | None, force: bool) -> Outcome:
        try:
            if folder is None:
                outcome.result = self.hear(outcome.source)
                return outcome
            ledger, content = Ledger(folder), content_digest(outcome.source)
            cause, origin = digest(content, repr(self)), origin_of(outcome.source, content)
            with concerning(outcome.source):
                outcome.skipped = not force and ledger.are_done(outcome.outputs, cause, origin)
            if not outcome.skipped:
                self.hear(outcome.source, outcome.outputs, force=True)  # as the ledger allows
                for path in outcome.outputs:
                    ledger.enter(path, cause, origin)
        except InputError as error:
            outcome.error = str(error)
        return outcome


def tones_at(source: Path, at_s: float, tones: int, **options: Any) -> pd.DataFrame:
    """The best readings of a sound's spectral peaks as so many simultaneous tones."""
    from forehear.goldstein import OptimumProcessor, spectral_peaks

    with concerning(source):
        hz = spectral_peaks(AudioFile(source), at_s, **options).round(1)
        if len(hz) < 2 * tones:
            raise InputError(f"it has {len(hz)} clear peak(s) there, and a tone needs two")
        return OptimumProcessor().identify(hz, tones=tones, skip_cost=_SKIP_COST)
