"""A researcher's table of trials, and the sound files that it names.

Each file keeps its samples, so the levels of the files relative to each other survive. A browser
plays a mono file in both ears, each at the file's level.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
import soxr

from forehear.core.errors import InputError, concerning
from forehear.core.parallel import Progress, parallel_map
from forehear.core.settings import About
from forehear.core.sound import Sound
from forehear.io.audio import read_sound
from forehear.io.files import PathLike
from forehear.io.options import ReadOptions
from forehear.stimuli.synthesis import ramped
from forehear.tasks.tables import TableOptions, TrialTable, open_tables

from .columns import COLUMNS, MOST_TRIALS

LONGEST_SAMPLE_S = 4  # of the sound by which the volume is set

_BROWSER_RATES_HZ = 8000, 11_025, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000, 88_200, 96_000
_USUAL_RATE_HZ = 48_000
_FRAME_S = 0.05  # over which a level is measured
_FAR_FROM_CLIPPING = 0.25  # a sample peak that no interpolation brings near full scale


@dataclass(frozen=True)
class Recordings:
    """A table of trials whose files can all be played. It has one of ``files`` for each row.

    ``level_db`` is that of the ``sample`` by which the volume is set. ``peak`` is the highest of
    any file, and ``inputs`` has every file that was read.
    """

    name: ClassVar[str] = "table"
    rate_hz: ClassVar[int] = _USUAL_RATE_HZ

    table: TrialTable
    files: list[Path]
    repeats: int
    sample: Sound
    level_db: float
    peak: float
    inputs: list[Path]

    def renderers(self) -> list[Callable[[], Sound]]:
        """Give a way to load each row's sound. Rows with the same file get the same one."""
        of_file = {file: partial(_playable, file) for file in self.files}
        return [of_file[file] for file in self.files]


@dataclass(frozen=True, kw_only=True)
class SoundFiles(ReadOptions):
    """Where a custom experiment's trials and sounds are. It stands in place of a paradigm."""

    name: ClassVar[str] = Recordings.name

    trials: Annotated[
        PathLike | Any, About("A table with a stimulus file for each trial.", unit="table")
    ] = field(default=None, compare=False)
    stimuli: Annotated[
        PathLike | None, About("Where the files' paths start (the table's folder).", unit="dir")
    ] = None
    repeats: Annotated[int, About("Times that each row of the test is heard.", 1, 10_000)] = 1
    volume: Annotated[
        PathLike | None, About("The sound by which the volume is set (the loudest stimulus).")
    ] = None

    def to_dict(self) -> dict[str, Any]:
        named = None if isinstance(self.trials, pd.DataFrame) else self.trials and str(self.trials)
        return ReadOptions.to_dict(replace(self, trials=named))

    def read(self, *, jobs: int | None, progress: Progress) -> Recordings:
        """Read the table, and decode every file. All that cannot be played are reported at once."""
        table = self._table()
        with table.named():
            if len(table) * self.repeats > MOST_TRIALS:
                raise InputError(f"an experiment is limited to {MOST_TRIALS:,} trials")
            if (is_blank := (table.text("stimulus") == "").to_numpy()).any():
                column = table.column("stimulus")
                raise table.raw.refusal(column, int(is_blank.argmax()), "names no sound file")
            files = table.files("stimulus", self.stimuli)
            places = {
                file: f"row {row}"
                for row, file in reversed([*zip(table.raw.cells.index, files, strict=True)])
            }
            places |= {Path(self.volume): "--volume"} if self.volume else {}
            distinct = [*dict.fromkeys([*files, *places])]
            measured = parallel_map(_measured, distinct, jobs=jobs)
            results = dict(zip(distinct, progress(measured, len(distinct), "Reading"), strict=True))
            _refuse_unplayable(results, places)
            loudest = Path(self.volume or max(results, key=lambda file: results[file].power))
            if not results[loudest].power:
                raise InputError(f"{self.volume or 'every file'} is silent")
        return Recordings(
            table=table,
            files=files,
            repeats=self.repeats,
            sample=_loudest_part(_playable(loudest), results[loudest].loudest_s),
            level_db=min(float(10 * np.log10(results[loudest].power)), 0),
            peak=max(levels.peak for levels in results.values()),
            inputs=[*filter(None, [table.path]), *distinct],
        )

    def _table(self) -> TrialTable:
        if self.trials is None:
            raise InputError("give the trials with --trials TABLE, or name a --paradigm")
        if isinstance(self.trials, pd.DataFrame):
            if self.trials.empty:
                raise InputError("the table has no rows of data")
        elif not isinstance(self.trials, str | os.PathLike) or Path(self.trials).is_dir():
            raise InputError(f"trials must be a table's file or a DataFrame; got {self.trials}")
        options = TableOptions(**{name: vars(self)[name] for name in ReadOptions.setting_names()})
        return open_tables(self.trials, options, ["stimulus", *COLUMNS])[0]


@dataclass(frozen=True)
class _Levels:
    """A file's true peak, and the power and time of its loudest frame in either ear."""

    peak: float
    power: float
    loudest_s: float


def _playable(file: Path) -> Sound:
    """Read a sound, at a rate that every browser decodes."""
    sound = read_sound(file)
    with concerning(file):
        if sound.channels > 2:
            raise InputError(f"it has {sound.channels} channels, and headphones have two")
        if not np.isfinite(sound.samples).all():
            raise InputError("a sample of the sound is not a finite number")
        if sound.rate_hz not in _BROWSER_RATES_HZ:
            samples = soxr.resample(sound.samples, sound.rate_hz, _USUAL_RATE_HZ, "VHQ")
            sound = Sound(samples, _USUAL_RATE_HZ)
        if not len(sound.samples):
            raise InputError("the file holds no sound")
    return sound


def _measured(file: Path) -> _Levels | InputError:
    try:
        sound = _playable(file)
    except InputError as error:
        return error
    samples, frame = sound.samples, round(_FRAME_S * sound.rate_hz)
    if (peak := np.abs(samples).max()) > _FAR_FROM_CLIPPING:
        # A browser resamples to its device's rate, and so reaches the peaks between the samples.
        finer = soxr.resample(samples.astype(np.float32), 1, 4)
        peak = max(peak, finer.max(), -finer.min())
    energies = np.add.reduceat(samples**2, np.arange(0, len(samples), frame)).max(axis=1)
    return _Levels(float(peak), energies.max() / frame, _FRAME_S * float(energies.argmax()))


def _refuse_unplayable(results: dict[Path, Any], places: dict[Path, str]) -> None:
    problems = [
        f"{places[file]}: {result}"
        for file, result in results.items()
        if isinstance(result, InputError)
    ]
    if problems:
        are_all_absent = not any(file.exists() for file in results)
        remedy = "; if their paths start elsewhere, use --stimuli DIR" * are_all_absent
        heading = f"{len(problems)} of {len(results)} sound file(s) cannot be used{remedy}"
        raise InputError("\n  ".join([heading, *problems]))


def _loudest_part(sound: Sound, loudest_s: float) -> Sound:
    """Cut a long sound down to the seconds around its loudest moment."""
    if (spare_s := sound.duration_s - LONGEST_SAMPLE_S) <= 0:
        return sound
    start = int(np.clip(loudest_s - LONGEST_SAMPLE_S / 2, 0, spare_s) * sound.rate_hz)
    part = sound.samples[start : start + LONGEST_SAMPLE_S * sound.rate_hz]
    return Sound(ramped(part, 0.01, sound.rate_hz), sound.rate_hz)
