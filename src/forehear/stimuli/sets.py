"""A set of stimuli on disk: a WAV file for each trial, trials.csv and settings.json."""

import logging
import secrets
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from forehear.core.errors import listing
from forehear.core.parallel import Progress, parallel_map, unreported
from forehear.core.results import product_version
from forehear.core.sound import Sound
from forehear.io.audio import write_sound
from forehear.io.digests import digest
from forehear.io.files import PathLike
from forehear.io.manifest import SourceId
from forehear.io.outputs import Draft, Outputs
from forehear.io.results import write_record
from forehear.io.tables import table_text

from .paradigm import Paradigm

logger = logging.getLogger("forehear")

_CEILING = 10 ** (-1 / 20)  # a player's resampling can overshoot the samples


def write(
    paradigm: Paradigm,
    folder: PathLike,
    *,
    seed: int | None = None,
    force: bool = False,
    jobs: int | None = None,
    progress: Progress = unreported,
) -> pd.DataFrame:
    """Design and render a set of stimuli, and write it into a folder.

    If any sound would come within 1 dB of clipping, all are lowered by one gain. That gain and the
    seed are recorded in settings.json. Nothing is written unless all can be.

    Parameters
    ----------
    paradigm
        The stimuli, with their settings.
    folder
        Where to write a WAV file for each trial, trials.csv and settings.json.
    seed
        The same seed gives the same set. By default, one is drawn.
    force
        Whether to replace another set, or any other file that is in the way.
    jobs
        How many cores to use; by default, all.
    progress
        A function that wraps each stage's results to show progress. By default, none is shown.

    Returns
    -------
    DataFrame
        The trials, with the name of each one's file as ``stimulus``.

    Examples
    --------
    >>> from forehear.stimuli import Contraction
    >>> write(Contraction(repeats=2), "pairs", seed=1).stimulus.tolist()
    ['contraction_001.wav', 'contraction_002.wav']
    """
    folder, seed = Path(folder), secrets.randbelow(2**31) if seed is None else seed
    trials = paradigm.design(rng=seed)
    paradigm.check_audible(trials)
    paradigm.render(trials.iloc[0])  # what fails for all fails here, before a folder is made
    digits = max(len(str(len(trials))), 3)
    trials.insert(2, "stimulus", [f"{paradigm.name}_{n:0{digits}}.wav" for n in trials.trial])
    table = table_text(trials)
    record, settings = {"paradigm": paradigm.name, "seed": int(seed)}, asdict(paradigm)
    # People may have heard the set that is there, so any other counts as other data.
    source_id = SourceId(parts=[digest(product_version(), record, settings, table)])
    outputs = Outputs(folder=folder, verb="stimuli", force=force, source_id=source_id)
    outputs.recover()
    outputs.check_contents({folder / "trials.csv": table.encode()})
    with outputs.scratch() as scratch:
        sounds = {
            scratch / trial["stimulus"]: partial(paradigm.render, trial)
            for _, trial in trials.iterrows()
        }
        gain_db = write_at_one_gain(sounds, jobs=jobs, progress=progress)
        record |= {"gain_db": gain_db, "settings": settings}
        contents: dict[Path, Draft] = {folder / sound.name: sound for sound in sounds}
        contents[folder / "settings.json"] = partial(write_record, record)
        outputs.write(contents | {folder / "trials.csv": table})
    if others := {file.name for file in folder.glob("*.wav")} - {*trials.stimulus}:
        logger.warning(
            "%s also holds sounds of no trial in this set: %s",
            folder,
            listing(sorted(others), most=3),
        )
    return trials


def write_at_one_gain(
    sounds: Mapping[Path, Callable[[], Sound]],
    *,
    jobs: int | None,
    progress: Progress,
    known_peak: float = 0,
) -> float:
    """Render and write each, and return the gain in dB. Few sets need a second, quieter pass.

    The gain also leaves room for ``known_peak``, which may lie between a sound's samples.
    """

    def render_at(gain_db: float) -> float:
        def render(path: Path) -> float:
            sound = sounds[path]()
            samples = sound.samples * 10 ** (gain_db / 20)
            if (peak := float(max(samples.max(), -samples.min()))) <= _CEILING:
                write_sound(Sound(samples, sound.rate_hz), path)
            return peak

        with threadpool_limits(1):  # the matrices are small, and the trials fill the cores
            peaks = parallel_map(render, list(sounds), jobs=jobs)
            return float(max(progress(peaks, len(sounds), "Rendering")))

    gain_db = _gain_db_for(known_peak)
    if (peak := render_at(gain_db)) > _CEILING:
        render_at(gain_db := _gain_db_for(peak / 10 ** (gain_db / 20)))
    if gain_db:
        logger.warning("lowered the whole set by %g dB, so that nothing clips", -gain_db)
    return gain_db


def _gain_db_for(peak: float) -> float:
    """Find the gain, in whole tenths of a decibel, that brings a peak under the ceiling."""
    return float(np.floor(200 * np.log10(_CEILING / peak) - 1e-6) / 10) if peak > _CEILING else 0.0
