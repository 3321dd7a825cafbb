"""From what a user gives to notes: which feature is the pitch, its tuning, and the times."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, listing
from forehear.core.notices import notify
from forehear.core.simd import kernel
from forehear.core.steps import Steps
from forehear.core.units import is_frequency, semitones_to_hz

from .notes import PITCHES, Notes, notes_of

IOI = "ioi_s"
_NOT_PITCHES = ("_s", "_ms", "_db", "velocity", "interval_st")
_LOWEST_AUDIBLE = 12  # as a MIDI number
_TUNING_MEMORY = 0.85  # for each note, so that the tuning follows a singer who drifts


class Tuning(NamedTuple):
    """How far sharp of MIDI's semitones a performer is, before and after each note."""

    before: Floats
    after: Floats


@dataclass(frozen=True)
class Heard:
    """The notes among some steps, melody after melody. ``rows`` has the step of each."""

    notes: Notes
    rows: Ints
    tuning: Tuning


def pitch_column(steps: Steps) -> int:
    """Find the feature that is a pitch, and refuse any other but the time between onsets."""
    others = [each for each in steps.features if each.name.casefold() != IOI]
    if len(others) != 1 or others[0].kind != "continuous" or _is_no_pitch(others[0].name):
        raise InputError(
            f"the listener melody hears one pitch, such as midi_pitch or f0_hz, and may also hear "
            f"{IOI}; got {listing(steps.names)}"
        )
    if is_frequency(name := others[0].name) and others[0].scale != "semitones":
        raise InputError(
            f"{name} is in hertz, but these steps would be heard as MIDI numbers; give "
            "forehear.expect the table, or convert them with 69 + 12 * log2(hz / 440)"
        )
    return steps.features.index(others[0])


def _is_no_pitch(name: str) -> bool:
    return name.casefold().endswith(_NOT_PITCHES) and not is_frequency(name)


def note_rows(steps: Steps) -> tuple[Ints, Ints]:
    """List the steps that have a pitch, melody after melody, and each one's place in its melody."""
    groups = list(steps.rows_by_group.values())
    rows, melody = np.concatenate(groups), np.repeat(np.arange(len(groups)), [*map(len, groups)])
    is_note = ~np.isnan(steps.values[rows, pitch_column(steps)])
    rows, melody = rows[is_note], melody[is_note]
    return rows, np.arange(len(rows)) - np.searchsorted(melody, melody)


def gaps_s(steps: Steps, rows: Ints, position: Ints) -> Floats:
    """Give the time since the onset before each of these notes, or NaN if there is no timing."""
    if len(steps.features) > 1:
        order = np.concatenate(list(steps.rows_by_group.values()))
        given, rests = steps.values[:, 1 - pitch_column(steps)], np.zeros(len(steps))
        is_rest = np.isnan(steps.values[order, pitch_column(steps)])
        rests[order] = np.nancumsum(np.where(is_rest, given[order], 0))  # a rest's time counts too
        gaps = given[rows] + np.diff(rests[rows], prepend=0)
    elif steps.time_s is not None:
        gaps = np.diff(steps.time_s[rows], prepend=np.nan)
    else:
        return np.full(len(rows), np.nan)
    if (wrong := np.flatnonzero((position > 0) & ~((gaps > 0) & np.isfinite(gaps)))).size:
        raise InputError(
            f"note number {rows[wrong[0]] + 1} does not start after the one before it; a melody "
            "has one note at a time, --by separates melodies, and --no-timing ignores the times"
        )
    return np.where(position > 0, gaps, np.nan)


def heard_in(steps: Steps, *, timing: bool) -> Heard:
    """Put the pitches on the performer's tuning. A step without a pitch is a rest."""
    rows, position = note_rows(steps)
    given = steps.values[rows, pitch_column(steps)]
    if not len(rows):
        raise InputError("every pitch is missing")
    feature = steps.features[pitch_column(steps)]
    if feature.scale == "semitones" and (wrong := rows[(given < 0) | (given > PITCHES - 1)]).size:
        raise InputError(
            f"{feature.name} must be within MIDI's range, from 8.2 to 12,543 Hz, but number "
            f"{wrong[0] + 1} is {semitones_to_hz(steps.values[wrong[0], pitch_column(steps)]):g}"
        )
    pitch, tuning = tuned(given, rows, position, np.zeros(3))
    gaps = gaps_s(steps, rows, position) if timing else np.full(len(rows), np.nan)
    return Heard(notes_of(pitch, np.log2(gaps), position), rows, tuning)


def notify_if_inaudible(heard: Heard) -> None:
    """Tell the user of pitches so low that they are probably rests, or counted from a tonic."""
    if (low := heard.rows[heard.notes.pitch < _LOWEST_AUDIBLE]).size:
        notify(
            f"{len(low)} pitch(es), such as number {low[0] + 1}, are below 16 Hz and were heard as "
            "notes; middle C is 60, and a rest is NaN or an empty cell, not 0"
        )


def tuned(given: Floats, rows: Ints, position: Ints, state: Floats) -> tuple[Ints, Tuning]:
    """Round pitches to semitones of a tuning that follows them, on from its ``state``."""
    if (wrong := np.flatnonzero(~((given >= 0) & (given <= PITCHES - 1)))).size:
        raise InputError(
            f"a pitch is a MIDI number from 0 to {PITCHES - 1}, but number {rows[wrong[0]] + 1} is "
            f"{given[wrong[0]]:g}; the name of a column of frequencies must end in _hz"
        )
    tuning = Tuning(np.empty(len(given)), np.empty(len(given)))
    _follow_tuning(given - np.round(given), position, state, *tuning)
    return np.round(given - tuning.after).astype(np.int64).clip(0, PITCHES - 1), tuning


@kernel
def _follow_tuning(
    detuning: Floats, position: Ints, state: Floats, before: Floats, after: Floats
) -> None:
    """Keep a fading circular mean of the detunings. It is unwrapped, so it may pass a semitone."""
    x, y, tuning = state[0], state[1], state[2]
    for n in range(len(detuning)):
        if position[n] == 0:
            x = y = tuning = 0.0
        before[n], angle = tuning, math.tau * detuning[n]
        x, y = _TUNING_MEMORY * x + math.cos(angle), _TUNING_MEMORY * y + math.sin(angle)
        wrapped = math.atan2(y, x) / math.tau
        after[n] = tuning = wrapped + np.rint(tuning - wrapped)
    state[0], state[1], state[2] = x, y, tuning
