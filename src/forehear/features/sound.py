"""Features of a sound, frame by frame.

Channels are combined as power, so that those in antiphase do not cancel. A frame of digital
silence has no level, spectrum or side; it does have a count of onsets, which is 0.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError
from forehear.core.sound import SoundSource
from forehear.ear import Gammatones

from .frames import cochlea_for, frames
from .onsets import onset_times_s
from .steps import Reading, Steps

FEATURES = ("level_db", "centroid_hz", "spread_hz", "ild_db", "onsets", "f0_hz")
_DEFAULT_FEATURES = ("level_db", "centroid_hz")
_DEFAULT_FRAME_S = 0.05
_LARGEST_ILD_DB = 60.0  # stands for a sound in one ear alone
# Far below what anyone hears. A centroid's is in the unit heard: a cent, or a hundredth of a hertz.
_LEAST_SD = {"level_db": 0.1, "ild_db": 0.1, "centroid_hz": 0.01, "spread_hz": 0.01, "f0_hz": 0.01}
_MOST_FRAMES = 10_000_000


def sound_steps(sound: SoundSource, reading: Reading) -> Steps:
    names = reading.features_among(
        FEATURES, ["f0_hz"] if reading.notes else _DEFAULT_FEATURES, "sound"
    )
    limits = {name: hz for name in ("fmin", "fmax") if (hz := getattr(reading, name)) is not None}
    if not reading.notes and "f0_hz" not in names:
        if limits:
            raise InputError("fmin and fmax are for the feature f0_hz")
        return _by_frame(sound, names, reading.frame_s or _DEFAULT_FRAME_S)

    from . import pitch  # here, as the tracker has libraries of its own to import

    if reading.notes and (reading.frame_s or "onsets" in names):
        raise InputError("heard note by note, a sound has no frames, and no count of onsets")
    frame_s = pitch.HOP_S if reading.notes else reading.frame_s or _DEFAULT_FRAME_S
    steps = _by_frame(sound, [name for name in names if name != "f0_hz"], frame_s)
    hz = pitch.voiced_hz(sound, **limits)
    if not reading.notes:
        steps.values["f0_hz"] = pitch.by_frame(hz, len(steps.time_s), frame_s)
        if unvoiced := np.isnan(steps.values["f0_hz"]).sum():
            steps.notices.append(
                f"{unvoiced} of {len(steps.time_s)} frames have no pitch, so f0_hz is missing"
            )
        return replace(steps, values={name: steps.values[name] for name in names})
    starts, stops = pitch.notes(sound, hz)
    if not len(starts):
        raise InputError("no note with a pitch was found")
    courses = steps.values | {"f0_hz": hz}
    return Steps(
        time_s=np.round(starts * frame_s, 9),
        values={name: pitch.midmeans(courses[name], starts, stops) for name in names},
        duration_s=np.round(np.multiply(stops - starts, frame_s, dtype=np.float64), 9),
        least_sd=_LEAST_SD,
    )


def _by_frame(sound: SoundSource, names: list[str], frame_s: float) -> Steps:
    if "ild_db" in names and sound.channels != 2:
        raise InputError(f"ild_db needs a left and a right channel, but there are {sound.channels}")
    cochlea, blocks, count = cochlea_for(sound), [], 0
    for samples, edges in frames(sound, frame_s):
        blocks.append(_measure(samples, edges, names, cochlea))
        if (count := count + len(edges) - 1) > _MOST_FRAMES:
            raise InputError(f"it is longer than {_MOST_FRAMES:,} frames; give a longer --frame")
    if not blocks:
        raise InputError(f"the sound is shorter than half a frame of {frame_s:g} s")
    values = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    silent = int(np.isnan(values["level_db"]).sum())
    if silent == count:
        raise InputError("the sound is digital silence throughout")
    if "onsets" in names:
        counts = np.bincount((onset_times_s(sound) / frame_s).astype(int), minlength=count)
        values["onsets"] = counts[:count].astype(np.float64)
    steps = Steps(
        time_s=np.round(np.arange(count) * frame_s, 9),
        values={name: values[name] for name in names},
        duration_s=np.full(count, frame_s),
        least_sd=_LEAST_SD,
    )
    if silent and set(names) - {"onsets"}:
        steps.notices.append(f"{silent} of {count} frames are digital silence, and so missing")
    return steps


def _measure(
    samples: Floats, edges: Ints, names: Collection[str], cochlea: Gammatones
) -> dict[str, Floats]:
    power = np.add.reduceat(samples**2, edges[:-1]) / np.diff(edges)[:, None]
    power[~power.any(axis=1)] = np.nan
    values = {"level_db": 10 * np.log10(power.mean(axis=1))}
    if "ild_db" in names:
        floor = power.max(axis=1, keepdims=True) * 10 ** (-_LARGEST_ILD_DB / 10)
        left_db, right_db = 10 * np.log10(np.maximum(power, floor)).T
        values["ild_db"] = left_db - right_db
    if "centroid_hz" in names or "spread_hz" in names:
        bands = cochlea.power(samples, edges).sum(axis=1)
        bands[np.isnan(power[:, 0])] = np.nan  # the filters ring on into silence
        shares = bands / bands.sum(axis=1, keepdims=True)
        values["centroid_hz"] = (shares * cochlea.centres_hz).sum(axis=1)
        distances_hz = cochlea.centres_hz - values["centroid_hz"][:, None]
        values["spread_hz"] = np.sqrt((shares * distances_hz**2).sum(axis=1))
    return values
