"""Features of a score, note by note."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError, listing
from forehear.io.formats import NOTATION_SUFFIXES
from forehear.io.midi import DRUM_CHANNEL, Score, read_score
from forehear.io.notation import read_notation
from forehear.io.tables import plain_text

from .extraction import Extraction
from .reading import Reading

FEATURES = ("midi_pitch", "interval_st", "ioi_s", "duration_s", "velocity")
_CHORD_SPREAD_S = 0.035  # players strike a chord's notes up to about 30 ms apart
_GRACE_S = 0.01  # programs write a grace note on its main note's beat, with next to no length
_DECIMALS = 9  # so that equal lengths in ticks are equal in seconds

# A corpus has thousands of short scores, on which pandas would take longer than the parsing.
_Notes: TypeAlias = NDArray[Any]  # a record for each


def score_steps(path: Path, reading: Reading) -> Extraction:
    names = reading.features_among(FEATURES, ["midi_pitch"], "score")
    is_notation = path.suffix.lower() in NOTATION_SUFFIXES
    score, notices = read_notation(path) if is_notation else (read_score(path), [])
    if score.notes.empty:
        raise InputError("the file has no notes")
    notes = _on_tracks(score, reading.track)
    if {"midi_pitch", "interval_st"} & set(names):
        drums = notes["channel"] == DRUM_CHANNEL
        if drums.all():
            raise InputError("its notes are all drums, which have no pitch; try --feature ioi_s")
        if drums.any():
            notices.append(f"left out {drums.sum()} drum notes, which have no pitch")
        notes = notes[~drums]
    notes = notes[np.lexsort((~_is_grace(notes), notes["onset_s"]))]
    if (rule := reading.chords or "top") != "all":
        total, notes = len(notes), _one_of_each_chord(notes, rule)
        if len(notes) < total:
            notices.append(
                f"kept the {rule} note of each chord and left out {total - len(notes)} of {total} "
                "notes; see --chords and --track"
            )
    if "duration_s" in names and (endless := np.isnan(notes["duration_s"]).sum()):
        notices.append(f"{endless} note(s) never end, so their duration_s is missing")
    if "duration_s" in names and (pedalled := notes["pedalled"].sum()):
        notices.append(
            f"the sustain pedal prolongs {pedalled} note(s), but duration_s ends with the key"
        )
    differences = {
        "interval_st": np.diff(notes["midi_pitch"], prepend=np.nan),
        "ioi_s": np.diff(notes["onset_s"], prepend=np.nan),
    }

    def column(name: str) -> Floats:
        values = differences[name] if name in differences else notes[name]
        return np.array(values, np.float64).round(_DECIMALS)

    values = {name: column(name) for name in names}
    return Extraction(column("onset_s"), values, column("duration_s"), notices=notices)


def _on_tracks(score: Score, wanted: Sequence[int | str]) -> _Notes:
    notes = np.asarray(score.notes.to_records(index=False))
    names = {number: score.track_names[number] for number in np.unique(notes["track"]).tolist()}
    chosen: list[int] = []
    for track in map(str, wanted):
        by_number = [number for number in names if str(number) == track]
        spelled = plain_text(track).casefold()
        by_name = [n for n, name in names.items() if plain_text(name).casefold() == spelled]
        if not by_number and not by_name:
            choices = listing(f"{n} ({name})" if name else n for n, name in names.items())
            raise InputError(f"no track {track} has notes; those that do are {choices}")
        chosen += by_number or by_name
    return notes[np.isin(notes["track"], chosen or list(names))]


def _is_grace(notes: _Notes) -> Flags:
    return np.asarray(notes["duration_s"] < _GRACE_S)


def _one_of_each_chord(notes: _Notes, rule: str) -> _Notes:
    """Keep each chord's "top" or "bottom" note. A grace note counts only if all the others are."""
    chords = _chord_numbers(notes)
    heights = -notes["midi_pitch"] if rule == "top" else notes["midi_pitch"]
    best_first = np.lexsort((heights, _is_grace(notes), chords))
    return notes[best_first[np.unique(chords, return_index=True)[1]]]


def _chord_numbers(notes: _Notes) -> Ints:
    """Number the chord that each note belongs to.

    A note joins a chord if it starts with it, or just after and mostly while the chord sounds. So
    the notes of a fast run stay apart, even when played legato.
    """
    numbers, chord, start_s, end_s = [], 0, -np.inf, -np.inf
    durations_s = np.where(np.isnan(notes["duration_s"]), np.inf, notes["duration_s"])
    for onset_s, duration_s in zip(notes["onset_s"].tolist(), durations_s.tolist(), strict=True):
        lag_s = onset_s - start_s
        if lag_s > _CHORD_SPREAD_S or lag_s > max(end_s - onset_s, 0):
            chord, start_s = chord + 1, onset_s
            end_s = onset_s
        end_s = max(end_s, onset_s + duration_s)
        numbers.append(chord)
    return np.array(numbers)
