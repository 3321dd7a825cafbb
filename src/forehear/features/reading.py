"""The options that turn a file into steps. They import nothing numerical, so help is quick."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from forehear.core.errors import InputError, check_choice, listing
from forehear.core.settings import About
from forehear.io.options import ReadOptions

TABLE_COLUMNS = ("time_s", "duration_s")
# A prior suits only steps of the kind that it was made for, so a saved listener keeps these.
FRAMING_OPTIONS = ("frame_s", "hop_s", "notes", "bands", "cutoff_hz", "full_scale_db")

Scale = Annotated[
    str | None,
    About("How a feature named *_hz is heard (semitones).", choices=("semitones", "linear")),
]
_FEATURES = (
    "Of a sound: level_db and centroid_hz (the default), spread_hz, bands, ild_db, onsets, f0_hz. "
    "Of a score: midi_pitch (the default), interval_st, ioi_s, duration_s, velocity. "
    "Of a table: its columns."
)
_FRAME = "The listener's step (0.05). Alone, it gives plain frames, or spaces untimed rows."
_CUTOFF = "The highest frequency heard (7000)."
_FULL_SCALE = "For calibrated sounds, the level of an RMS of 1."


@dataclass(frozen=True, kw_only=True)
class Reading(ReadOptions):
    """How to turn a file into steps. `forehear.expect` describes each option.

    ``numbers`` are further columns of a table that must hold a number in every row.
    """

    features: Annotated[Sequence[str], About(_FEATURES, flag="feature")] = ()
    scale: Scale = None
    frame_s: Annotated[float | None, About(_FRAME, 0.001, 60, unit="s", flag="frame")] = None
    hop_s: Annotated[
        float | None, About("The time between rows (0.01).", 0.001, 60, unit="s", flag="hop")
    ] = None
    bands: Annotated[int | None, About("How many cochlear bands to hear (8).", 2, 32)] = None
    channels: Annotated[Sequence[int], About("Those to hear, from 1 (all).", flag="channel")] = ()
    cutoff_hz: Annotated[float | None, About(_CUTOFF, 500, 200_000, unit="Hz", flag="cutoff")] = (
        None
    )
    full_scale_db: Annotated[
        float | None, About(_FULL_SCALE, 20, 200, unit="dB SPL", flag="full-scale")
    ] = None
    notes: Annotated[bool | None, About("Hear a sound note by note (f0_hz).")] = None
    fmin: Annotated[float | None, About("The lowest f0_hz (50).", unit="Hz")] = None
    fmax: Annotated[float | None, About("The highest f0_hz (1600).", unit="Hz")] = None
    track: Annotated[
        Sequence[int | str], About("A score's tracks, by name or by number from 0.", unit="track")
    ] = ()
    chords: Annotated[
        str | None, About("Which note of a chord (top).", choices=("top", "bottom", "all"))
    ] = None
    by: Annotated[Sequence[str], About("Start afresh for each value of these.", unit="column")] = ()
    numbers: Sequence[str] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        from .clock import Clock

        super().__post_init__()
        if len(set(self.features)) < len(self.features):
            raise InputError(f"a feature is named twice in {listing(self.features)}")
        if self.hop_s:
            Clock.of(self.frame_s, self.hop_s)
        if not self.features:
            mapped = [name for name in self.columns if name not in (*TABLE_COLUMNS, *self.by)]
            vars(self)["features"] = tuple(mapped)
        for name in self.columns:
            check_choice("a column to be mapped", name, [*TABLE_COLUMNS, *self.features, *self.by])

    def stated(self) -> set[str]:
        """Name the options that were given."""
        return {name for name, value in vars(self).items() if value not in (None, (), {})}

    def features_among(
        self, known: Collection[str], default: Sequence[str], kind: str
    ) -> list[str]:
        """List the features to be read from a sound or a score, which has only those ``known``."""
        from forehear.io.tables import key

        names = [key(name) for name in self.features or default]
        return [check_choice(f"a feature of a {kind}", name, known) for name in names]
