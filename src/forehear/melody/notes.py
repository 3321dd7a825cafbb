"""Melodies as the kernels take them: whole semitones and log times, laid end to end.

Row ``n`` of every array is about the arrival of note ``n``. The length of a note is the time to the
next onset, so it is known only in the row after its own.
"""

import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import inline, kernel

PITCHES = 128
REACH = 19  # the widest interval that is predicted, in semitones
INTERVALS = np.arange(-REACH, REACH + 1)
CANDIDATES = NO_INTERVAL = len(INTERVALS)
LONGEST, UNKNOWN_LENGTH, UNKNOWN_RATIO = 8, 9, 7
OPENING = 16  # the notes by which a melody is recognised
PASSAGE = 10  # the notes by which a part of one is

# Intervals of one size in a scale, such as major and minor thirds, are the same step.
_SIZES = np.searchsorted([1, 3, 5, 7, 8, 10, 12, 13, 15, 17, 19], np.abs(INTERVALS), side="right")
STEP_OF = np.append(11 + np.sign(INTERVALS) * _SIZES, 23)
_TIE = 1e-6  # written rhythms fall on the edges of classes, where rounding must not depend on tempo


class Notes(NamedTuple):
    """The notes of one or more melodies. Build them with `notes_of`."""

    pitch: Ints
    gap: Floats  # log2 of the time since the onset before; NaN if that is unknown
    position: Ints  # within the melody, from 0
    first_pitch: Ints
    interval: Ints  # into this note, as an index of INTERVALS; wider leaps are clipped
    mean_pitch: Floats
    mean_gap: Floats
    length_class: Ints  # the gap beside the mean gap, in half octaves
    ratio_class: Ints  # the gap beside the one before, in octaves

    @property
    def starts(self) -> Ints:
        """The first row of each melody."""
        return np.flatnonzero(self.position == 0)

    @property
    def stops(self) -> Ints:
        """The row after the last of each melody."""
        return np.append(self.starts[1:], len(self.pitch))

    @property
    def next_length_class(self) -> Ints:
        """The class of each note's length, which is unknown for a melody's last."""
        return np.append(self.length_class[1:], UNKNOWN_LENGTH)

    def rows(self, chosen: slice | NDArray[np.generic]) -> "Notes":
        """Keep some of the rows."""
        return Notes(*(column[chosen] for column in self))  # type: ignore[arg-type,index]


def notes_of(pitch: Ints, gap: Floats, position: Ints, *, after: Notes | None = None) -> Notes:
    """Describe these notes. With ``after``, they continue it, and its rows come first."""
    whole, real = np.zeros_like(pitch), np.zeros_like(gap)
    columns: tuple[Any, ...] = (pitch, gap, position, whole, whole, real, real, whole, whole)
    before: Any = after or [column[:0] for column in columns]
    notes = Notes(*map(np.concatenate, zip(before, columns, strict=True)))
    _describe(notes, len(before[0]))
    return notes


def joined(melodies: Iterable[Notes]) -> Notes:
    """Lay melodies end to end."""
    return Notes(*map(np.concatenate, zip(*melodies, strict=True)))


def without_timing(notes: Notes, melodies: NDArray[np.bool_]) -> Notes:
    """Forget the timing of those melodies that are marked."""
    is_stripped = np.repeat(melodies, notes.stops - notes.starts)
    return notes_of(notes.pitch, np.where(is_stripped, np.nan, notes.gap), notes.position)


def openings(notes: Notes) -> NDArray[np.uint32]:
    """Give each melody a checksum of its first intervals, which no transposition changes."""
    intervals = notes.interval.astype(np.uint8).tobytes()
    spans = zip(notes.starts.tolist(), notes.stops.tolist(), strict=True)
    return np.array([zlib.crc32(intervals[a : min(b, a + OPENING)]) for a, b in spans], np.uint32)


def share_in_other_folds(notes: Notes, folds: Ints) -> Floats:
    """Give the share of each melody's passages that another fold has too, in any key."""
    codes = np.zeros(len(notes.pitch), np.int64)
    for back in range(PASSAGE - 1):
        codes = codes * CANDIDATES + np.roll(notes.interval, back)
    ends = notes.position >= PASSAGE - 1
    melody = np.cumsum(notes.position == 0)[ends] - 1
    _, first, passage = np.unique(codes[ends], return_index=True, return_inverse=True)
    is_shared = np.bincount(passage, folds[melody] != folds[melody[first]][passage]) > 0
    shared = np.bincount(melody, is_shared[passage], len(folds))
    return np.asarray(shared / np.bincount(melody, minlength=len(folds)).clip(1))


@inline
def _class(value: float, middle: int) -> int:
    return min(max(int(np.floor(value + 0.5 + _TIE)) + middle, 0), 2 * middle)


@kernel
def _describe(notes: Notes, start: int) -> None:
    pitch, gap, mean_pitch, mean_gap = notes.pitch, notes.gap, notes.mean_pitch, notes.mean_gap
    for n in range(start, len(pitch)):
        count = notes.position[n]
        notes.length_class[n], notes.ratio_class[n] = UNKNOWN_LENGTH, UNKNOWN_RATIO
        if count == 0:
            notes.first_pitch[n], notes.interval[n] = pitch[n], NO_INTERVAL
            mean_pitch[n], mean_gap[n] = pitch[n], 0.0
            continue
        notes.first_pitch[n] = notes.first_pitch[n - 1]
        notes.interval[n] = REACH + min(max(pitch[n] - pitch[n - 1], -REACH), REACH)
        mean_pitch[n] = mean_pitch[n - 1] + (pitch[n] - mean_pitch[n - 1]) / min(count + 1, 32)
        if not np.isnan(gap[n]):
            mean_gap[n] = mean_gap[n - 1] + (gap[n] - mean_gap[n - 1]) / min(count, 16)
            notes.length_class[n] = _class(2 * (gap[n] - mean_gap[n]), 4)
            notes.ratio_class[n] = _class(gap[n] - gap[n - 1] if count > 1 else 0.0, 3)
