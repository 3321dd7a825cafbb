"""The tracks of a standard MIDI file.

mido reads each message. Its reader of whole files refuses much that the standard allows or that
players accept, such as an unknown chunk or an odd key signature, none of which bears on the notes.
"""

import struct
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

from mido.midifiles.midifiles import read_byte, read_chunk_header, read_message, read_variable_int

from forehear.core.errors import InputError
from forehear.io.files import guess_encoding

_NOTE_OFF, _AFTER_NOTES, _SYSTEM = 0x80, 0xA0, 0xF0  # where ranges of status bytes start
_SYSEX, _ESCAPE, _META = 0xF0, 0xF7, 0xFF
_TRACK_NAME, _PORT, _SET_TEMPO = 0x03, 0x21, 0x51
_LONGEST_DELTA = 0x0FFFFFFF
_NAME_ENCODINGS = ("utf-8", "windows-1252")  # a name is too short to tell more apart


@dataclass
class Track:
    """``messages`` are mido's channel messages. Their times, and ``end``, are ticks from 0."""

    number: int
    name: str = ""
    port: int = 0
    end: int = 0
    tempo_at: dict[int, int] = field(default_factory=dict)
    messages: list[Any] = field(default_factory=list)


def read_tracks(data: bytes) -> tuple[int, int, list[Track]]:
    """Read the file's format, its division of time, and its tracks."""
    start = data.find(b"MThd") if data[:4] + data[8:12] == b"RIFFRMID" else 0
    if data[start : start + 4] != b"MThd":
        raise InputError("this is not a standard MIDI file: it does not begin with MThd")
    stream, tracks = BytesIO(data[start:]), list[Track]()
    try:
        header = _take(stream, read_chunk_header(stream)[1])
        midi_format, count, division = struct.unpack_from(">HHh", header)
        # Some programs count too few tracks, and some pad the file after the last.
        while len(tracks) < count or data.startswith(b"MTrk", start + stream.tell()):
            kind, size = read_chunk_header(stream)
            chunk = _take(stream, size)
            if kind == b"MTrk":
                tracks.append(_track(chunk, len(tracks)))
    except EOFError:
        raise InputError(
            "the file is truncated or malformed: it ends in the middle of a track"
        ) from None
    except (OSError, ValueError, OverflowError, struct.error) as error:
        raise InputError(f"the MIDI data are malformed ({error})") from None
    return midi_format, division, tracks


def _track(chunk: bytes, number: int) -> Track:
    stream, track, running = BytesIO(chunk), Track(number), 0
    while stream.tell() < len(chunk):
        if (delta := read_variable_int(stream)) > _LONGEST_DELTA:
            raise ValueError("a time is longer than four bytes")
        track.end += delta
        first = read_byte(stream)
        if first == _META:
            kind = read_byte(stream)
            _apply_meta(track, kind, _take(stream, read_variable_int(stream)))
        elif first in (_SYSEX, _ESCAPE):
            _take(stream, read_variable_int(stream))
        else:
            status, data = (running, [first]) if first < _NOTE_OFF else (first, [])
            # A controller above 127 can only mean its top, but a note's pitch would be a guess.
            message = read_message(stream, status, data, track.end, clip=status >= _AFTER_NOTES)
            if status < _SYSTEM:
                running = status
                track.messages.append(message)
    return track


def _apply_meta(track: Track, kind: int, data: bytes) -> None:
    if kind == _SET_TEMPO:
        if len(data) < 3:
            raise ValueError("a tempo is shorter than three bytes")
        track.tempo_at[track.end] = int.from_bytes(data[:3])
    elif kind == _PORT:
        track.port = int.from_bytes(data)
    elif kind == _TRACK_NAME and not track.name:
        name = data.strip(b"\0 ")
        track.name = name.decode(guess_encoding(name, among=_NAME_ENCODINGS), "replace")


def _take(stream: BytesIO, size: int) -> bytes:
    if len(data := stream.read(size)) < size:
        raise EOFError
    return data
