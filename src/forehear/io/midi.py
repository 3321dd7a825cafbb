"""Standard MIDI files, as notes timed in seconds."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mido
import numpy as np
import pandas as pd
from mido.midifiles import midifiles

from forehear.core.arrays import Floats
from forehear.core.errors import InputError

DRUM_CHANNEL = 9
_COLUMNS = ["onset_s", "duration_s", "midi_pitch", "velocity", "channel", "track"]
_DEFAULT_TEMPO = 500_000  # microseconds a beat
_TRACK_NAME, _SET_TEMPO = 0x03, 0x51
_MOST_BYTES = 50_000_000
_PARSER_LOCK = threading.Lock()


@dataclass(frozen=True)
class Score:
    """``notes`` has a row per note, by onset and then pitch. Channels and tracks count from 0.

    A note that never ends has a ``duration_s`` of NaN.
    """

    notes: pd.DataFrame
    track_names: list[str]


def read_score(path: Path) -> Score:
    file = _parse(path)
    every = list(range(len(file.tracks)))
    # In format 2 the tracks play one after another, each with its own tempo.
    together = [[n] for n in every] if file.type == 2 else [every]
    notes, start_s = [], 0.0
    for numbers in together:
        clock = _clock([file.tracks[n] for n in numbers], file.ticks_per_beat)
        for n in numbers:
            seconds = start_s + clock(_ticks(file.tracks[n]))
            notes += [[*note, n] for note in _notes(file.tracks[n], seconds)]
        start_s = seconds.max(initial=start_s)
    table = pd.DataFrame(notes, columns=_COLUMNS)
    table = table.sort_values(["onset_s", "midi_pitch"], kind="stable", ignore_index=True)
    return Score(table, [track.name.strip("\0 ") for track in file.tracks])


def _parse(path: Path) -> Any:
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"a MIDI file may hold {_MOST_BYTES // 10**6} MB; split it")
    with path.open("rb") as stream:
        if stream.peek(4)[:4] != b"MThd":
            raise InputError("this is not a standard MIDI file: it does not begin with MThd")
        try:
            with _unused_meta_events_unread():
                file = mido.MidiFile(file=stream)
        except EOFError:
            raise InputError(
                "the file is truncated or malformed: it ends in the middle of a track"
            ) from None
        except (OSError, ValueError, IndexError) as error:
            raise InputError(f"the MIDI data are malformed ({error})") from None
    if not file.tracks:
        raise InputError("the file has no notes")
    return file


@contextmanager
def _unused_meta_events_unread() -> Iterator[None]:
    """mido refuses odd key signatures, and loses the time before a meta event it does not know."""

    def build(kind: int, data: Sequence[int], delta: int) -> Any:
        if kind in (_TRACK_NAME, _SET_TEMPO):
            return usual(kind, data, delta)
        return mido.UnknownMetaMessage(kind, data, time=delta)

    with _PARSER_LOCK:
        usual, midifiles.build_meta_message = midifiles.build_meta_message, build
        try:
            yield
        finally:
            midifiles.build_meta_message = usual


def _ticks(track: Any) -> Floats:
    return np.cumsum([message.time for message in track], dtype=np.float64)


def _clock(tracks: Sequence[Any], division: int) -> Callable[[Floats], Floats]:
    """From ticks to seconds, by the tempo events of all ``tracks``."""
    if division == 0 or (division < 0 and division & 0xFF == 0):
        raise InputError("the MIDI data are malformed (a tick has no length)")
    if division < 0:  # SMPTE time: frames a second, negated, and ticks a frame
        frames = {29: 30_000 / 1001}.get(-(division >> 8), -(division >> 8))
        return lambda ticks: ticks / (frames * (division & 0xFF))
    tempo_at = {0.0: _DEFAULT_TEMPO}
    for track in tracks:
        events = zip(_ticks(track), track, strict=True)
        tempo_at |= {tick: event.tempo for tick, event in events if event.type == "set_tempo"}
    starts, tempos = np.array(sorted(tempo_at.items())).T
    elapsed = np.append(0, np.cumsum(np.diff(starts) * tempos[:-1]))

    def seconds(ticks: Floats) -> Floats:
        k = np.searchsorted(starts, ticks, side="right") - 1
        return np.asarray((elapsed[k] + (ticks - starts[k]) * tempos[k]) / (division * 1e6))

    return seconds


def _notes(track: Any, seconds: Floats) -> list[list[float]]:
    """Pair each release with the earliest strike of that key that is still sounding."""
    notes: list[list[float]] = []
    sounding: dict[tuple[int, int], deque[list[float]]] = defaultdict(deque)
    for message, now in zip(track, seconds.tolist(), strict=True):
        if message.type not in ("note_on", "note_off"):
            continue
        held = sounding[message.channel, message.note]
        if message.type == "note_on" and message.velocity > 0:
            notes.append([now, np.nan, message.note, message.velocity, message.channel])
            held.append(notes[-1])
        elif held:
            note = held.popleft()
            note[1] = now - note[0]
    return notes
