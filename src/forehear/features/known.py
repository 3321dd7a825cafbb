"""What a listener knows of each named feature before any input: how finely it is heard, and for
frames of sound, what values are usual. docs/guides/sounds.md has both."""

import re

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.steps import Feature
from forehear.core.units import in_semitones
from forehear.io.tables import key

FLOOR_DB = -45.0  # relative to the reference level
NEUTRAL_CENTROID_HZ, NEUTRAL_SPREAD_HZ = 700.0, 500.0

# Near the least differences that people detect, by name or else by unit. Those of *_hz are in
# semitones.
_RESOLUTIONS = {
    **dict.fromkeys(("centroid_hz", "spread_hz"), 0.1),
    **dict.fromkeys(("ioi_s", "duration_s"), 0.005),
    "midi_pitch": 0.05,
    "velocity": 1.0,
}
_BY_UNIT = {"hz": 0.05, "st": 0.05, "db": 0.5}
# The means are near those of speech, song and instruments (benchmarks/accuracy/recordings.py).
# Narrower SDs predict a little better, but more often make a tone's end more surprising than its
# onset.
_DB_FROM_REFERENCE = {"level_db": (-18.0, 10.0), "band_db": (-24.0, 10.0)}
_HZ_AND_SEMITONES = {
    "centroid_hz": (NEUTRAL_CENTROID_HZ, 13.0),
    "spread_hz": (NEUTRAL_SPREAD_HZ, 13.0),
    "f0_hz": (220.0, 10.0),
}
_ILD_SD_DB = 6.0
_ONSETS_PER_S = 4.0


def band_names(count: int) -> list[str]:
    return [f"band{number}_db" for number in range(1, count + 1)]


def feature_named(name: str, scale: str) -> Feature:
    """Describe a feature by its name. One that is not known has the resolution of its unit."""
    resolution = _RESOLUTIONS.get(key(name)) or _BY_UNIT.get(key(name).rpartition("_")[2], 0.0)
    return Feature(
        name,
        kind="counts" if key(name) == "onsets" else "continuous",
        scale="semitones" if in_semitones(name, scale) else "linear",
        resolution=resolution,
        least_sd=resolution,
        is_level=_kind(name) in _DB_FROM_REFERENCE,
    )


def usual_values(feature: str, *, reference_db: float, step_s: float, bands: int) -> Floats:
    """A few values, in a sound feature's own unit, that have the mean and SD of its prior."""
    either_side: Floats = np.array([-1.0, 1.0])
    match kind := _kind(feature):
        case "level_db" | "band_db":
            mean_db, sd_db = _DB_FROM_REFERENCE[kind]
            share_db = 10 * np.log10(bands) if kind == "band_db" else 0
            return np.asarray(reference_db + mean_db - share_db + sd_db * either_side)
        case "ild_db":
            return _ILD_SD_DB * either_side
        case "onsets":
            steps = max(round(1 / (_ONSETS_PER_S * step_s)), 2)
            return np.append(round(_ONSETS_PER_S * step_s * steps), np.zeros(steps - 1))
    hz, sd_st = _HZ_AND_SEMITONES[kind]
    return hz * np.exp2(sd_st * either_side / 12)


def _kind(feature: str) -> str:
    return re.sub(r"^band\d+_db$", "band_db", key(feature))
