"""Features of a score, note by note."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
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


def score_steps(path: Path, reading: Reading) -> Extraction:
    names = reading.features_among(FEATURES, ["midi_pitch"], "score")
    is_notation = path.suffix.lower() in NOTATION_SUFFIXES
    score, notices = read_notation(path) if is_notation else (read_score(path), [])
    if score.notes.empty:
        raise InputError("the file has no notes")
    notes = _on_tracks(score, reading.track)
    if {"midi_pitch", "interval_st"} & set(names):
        drums = notes.channel == DRUM_CHANNEL
        if drums.all():
            raise InputError("its notes are all drums, which have no pitch; try --feature ioi_s")
        if drums.any():
            notices.append(f"left out {drums.sum()} drum notes, which have no pitch")
        notes = notes[~drums]
    notes = notes.assign(is_main=~(notes.duration_s < _GRACE_S))
    notes = notes.sort_values(["onset_s", "is_main"], kind="stable")
    if (rule := reading.chords or "top") != "all":
        total, notes = len(notes), _one_of_each_chord(notes, rule)
        if len(notes) < total:
            notices.append(
                f"kept the {rule} note of each chord and left out {total - len(notes)} of {total} "
                "notes; see --chords and --track"
            )
    if "duration_s" in names and (endless := notes.duration_s.isna().sum()):
        notices.append(f"{endless} note(s) never end, so their duration_s is missing")
    if "duration_s" in names and (pedalled := notes.pedalled.sum()):
        notices.append(
            f"the sustain pedal prolongs {pedalled} note(s), but duration_s ends with the key"
        )
    notes = notes.assign(interval_st=notes.midi_pitch.diff(), ioi_s=notes.onset_s.diff())

    def column(name: str) -> Floats:
        return notes[name].to_numpy(dtype=np.float64).round(_DECIMALS)

    values = {name: column(name) for name in names}
    return Extraction(column("onset_s"), values, column("duration_s"), notices=notices)


def _on_tracks(score: Score, wanted: Sequence[int | str]) -> pd.DataFrame:
    names = {int(number): score.track_names[number] for number in sorted(set(score.notes.track))}
    chosen: list[int] = []
    for track in map(str, wanted):
        by_number = [number for number in names if str(number) == track]
        spelled = plain_text(track).casefold()
        by_name = [n for n, name in names.items() if plain_text(name).casefold() == spelled]
        if not by_number and not by_name:
            choices = listing(f"{n} ({name})" if name else n for n, name in names.items())
            raise InputError(f"no track {track} has notes; those that do are {choices}")
        chosen += by_number or by_name
    return score.notes[score.notes.track.isin(chosen or list(names))]


def _one_of_each_chord(notes: pd.DataFrame, rule: str) -> pd.DataFrame:
    """Keep each chord's "top" or "bottom" note. A grace note counts only if all the others are."""
    chords = _chord_numbers(notes)
    eligible = notes.is_main | ~notes.is_main.groupby(chords).transform("any")
    pitches = notes.midi_pitch.where(eligible).groupby(chords)
    return notes.loc[pitches.idxmax() if rule == "top" else pitches.idxmin()]


def _chord_numbers(notes: pd.DataFrame) -> Floats:
    """Number the chord that each note belongs to.

    A note joins a chord if it starts with it, or just after and mostly while the chord sounds. So
    the notes of a fast run stay apart, even when played legato.
    """
    numbers, chord, start_s, end_s = [], 0, -np.inf, -np.inf
    for onset_s, duration_s in zip(notes.onset_s, notes.duration_s.fillna(np.inf), strict=True):
        lag_s = onset_s - start_s
        if lag_s > _CHORD_SPREAD_S or lag_s > max(end_s - onset_s, 0):
            chord, start_s = chord + 1, onset_s
            end_s = onset_s
        end_s = max(end_s, onset_s + duration_s)
        numbers.append(chord)
    return np.array(numbers)
