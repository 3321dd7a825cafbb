"""Standard MIDI files, as notes timed in seconds.

chunks    a file's tracks, as timed messages
channel   the notes that one channel's messages play
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.errors import InputError

from .channel import Event, Note, notes_of
from .chunks import Track, read_tracks

__all__ = ["DRUM_CHANNEL", "Score", "read_score"]

DRUM_CHANNEL = 9
_DEFAULT_TEMPO = 500_000  # microseconds a beat
_MOST_BYTES = 50_000_000


@dataclass(frozen=True)
class Score:
    """The notes of a MIDI file.

    Attributes
    ----------
    notes
        A row per note, by onset and then pitch. ``onset_s`` and ``duration_s`` say when its key
        went down and for how long, which is NaN if it never came up. ``midi_pitch`` includes pitch
        bend. ``pedalled`` says that the sustain pedal was down when the key came up. There are
        also ``velocity``, and ``channel`` and ``track``, which count from 0.
    track_names
        The name of each track, which may be empty.
    """

    notes: pd.DataFrame
    track_names: list[str]


def read_score(path: Path) -> Score:
    """Read the notes of a standard MIDI file, which may be wrapped in RIFF.

    Parameters
    ----------
    path
        A file of format 0, 1 or 2, of at most 50 MB.

    Returns
    -------
    Score
        Its notes, timed by the tempo events of every track.

    Examples
    --------
    >>> from mido import Message, MidiFile
    >>> notes = [Message("note_on", note=60), Message("note_off", note=60, time=480)]
    >>> MidiFile(tracks=[notes]).save("note.mid")
    >>> read_score(Path("note.mid")).notes.duration_s.tolist()
    [0.5]
    """
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"a MIDI file may hold {_MOST_BYTES // 10**6} MB; split it")
    midi_format, division, tracks = read_tracks(path.read_bytes())
    # In format 2 the tracks play one after another, each with its own tempo.
    sections = [[track] for track in tracks] if midi_format == 2 else [tracks]
    notes, start_s = list[Note](), 0.0
    for together in sections:
        clock = _clock(together, division, start_s)
        notes += [note for events in _channels(together, clock) for note in notes_of(events)]
        start_s = clock(np.array([track.end for track in together])).max(initial=start_s)
    notes.sort(key=lambda note: (note.onset_s, note.midi_pitch, note.track))
    return Score(pd.DataFrame(notes, columns=Note._fields), [track.name for track in tracks])


def _channels(tracks: Sequence[Track], clock: Callable[[Floats], Floats]) -> Iterator[list[Event]]:
    """Yield each channel's events in order. Tracks on one port share its channels and bends."""
    channels: dict[tuple[int, int], list[Event]] = defaultdict(list)
    for track in tracks:
        seconds = clock(np.array([message.time for message in track.messages], dtype=np.float64))
        for time_s, message in zip(seconds.tolist(), track.messages, strict=True):
            channels[track.port, message.channel].append(Event(time_s, track.number, message))
    return (sorted(events, key=lambda event: event.time_s) for events in channels.values())


def _clock(tracks: Sequence[Track], division: int, start_s: float) -> Callable[[Floats], Floats]:
    """Make a function from ticks to seconds, by the tempo events of all ``tracks``."""
    if division == 0 or (division < 0 and division & 0xFF == 0):
        raise InputError("the MIDI data are malformed (a tick has no length)")
    if division < 0:  # SMPTE time: frames a second, negated, and ticks a frame
        frames = {29: 30_000 / 1001}.get(-(division >> 8), -(division >> 8))
        return lambda ticks: start_s + ticks / (frames * (division & 0xFF))
    tempo_at = {0: _DEFAULT_TEMPO}
    for track in tracks:
        tempo_at |= track.tempo_at
    starts, tempos = np.array(sorted(tempo_at.items()), dtype=np.float64).T
    elapsed = np.append(0, np.cumsum(np.diff(starts) * tempos[:-1]))

    def seconds(ticks: Floats) -> Floats:
        k = np.searchsorted(starts, ticks, side="right") - 1
        microseconds = elapsed[k] + (ticks - starts[k]) * tempos[k]
        return np.asarray(start_s + microseconds / (division * 1e6))

    return seconds
