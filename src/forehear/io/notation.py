"""MusicXML and Humdrum kern, read through music21 as the notes that a MIDI file would hold."""

import re
import warnings
from collections.abc import Iterator
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, needs_extra

from .files import read_text
from .midi import DRUM_CHANNEL, Score
from .midi.channel import Note

_MOST_BYTES = 50_000_000
_USUAL_QUARTERS_PER_MINUTE, _USUAL_VELOCITY = 120, 80


def read_notation(path: Path) -> tuple[Score, list[str]]:
    """Read a score at sounding pitch, with ties merged. Each part or staff is a track.

    Also return what the user should know of how it was read.
    """
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"a score may hold {_MOST_BYTES // 10**6} MB; split it")
    with needs_extra("scores", "reading MusicXML or kern"):
        from music21 import converter, stream

    is_kern = path.suffix.lower() == ".krn"
    text = read_text(path) if is_kern else ""
    try:
        with warnings.catch_warnings(action="ignore"):  # they are about the layout of the page
            if is_kern:
                score = _parsed_kern(text)
            else:  # music21 would otherwise keep a pickle of the score, and trust it next time
                score = converter.parseFile(
                    path, format="musicxml", forceSource=True, storePickle=False
                )
            if isinstance(score, stream.Opus):
                raise InputError("it holds several pieces; give each a file of its own")
            parts = list(score.toSoundingPitch().getElementsByClass("Part"))
            notes = pd.DataFrame(
                [note for track, part in enumerate(parts) for note in _notes(part, track)],
                columns=Note._fields,
            )
    except (InputError, OSError):
        raise
    except Exception as error:  # music21 lets any error of a damaged file through
        raise InputError(f"it is not valid {'kern' if is_kern else 'MusicXML'}: {error}") from None
    quarters = np.array([notes.onset_s, notes.onset_s + notes.duration_s], np.float64)
    onsets_s, ends_s = _seconds(score, quarters)
    notes = notes.assign(onset_s=onsets_s, duration_s=ends_s - onsets_s)
    notes = notes.sort_values(["onset_s", "midi_pitch", "track"], kind="stable", ignore_index=True)
    has_repeats = score.recurse().getElementsByClass("RepeatMark").first() is not None
    notices = ["its repeats are not played, so each bar is heard once"] * has_repeats
    if is_kern and not re.search(r"^\*-(\t\*-)*\s*(^!.*\s*)*\Z", text, re.MULTILINE):
        notices.append("it does not end with *-, so it may have been cut short")
    return Score(notes, [part.partName or "" for part in parts]), notices


def _parsed_kern(text: str) -> Any:
    """Refuse a token that music21 would drop, since every later note would then come early."""
    from music21 import converter

    with redirect_stderr(StringIO()) as complaints:  # music21 reports those nowhere else
        score = converter.parseData(text, format="humdrum")
    if dropped := re.search(r"parsing event \((.*?)\) at line (\d+)", complaints.getvalue()):
        raise InputError(f"it is not valid kern: {dropped[1]} in line {dropped[2]} cannot be read")
    return score


def _notes(part: Any, track: int) -> Iterator[Note]:
    """List a part's notes, timed in quarter notes.

    Ties are merged pitch by pitch, since music21 leaves them where only part of a chord is tied.
    """
    notes, tied = list[Note](), dict[float, int]()
    for event in part.flatten().notes.getElementsNotOfClass("Harmony"):
        onset, length = float(event.offset), float(event.quarterLength)
        for head in getattr(event, "notes", [event]):
            pitch, tie = head.pitch.ps if head.isNote else 0.0, head.tie.type if head.tie else ""
            n = tied.get(pitch, -1) if length else -1
            if n >= 0 and abs(notes[n].onset_s + notes[n].duration_s - onset) < 1e-6:
                notes[n] = notes[n]._replace(duration_s=notes[n].duration_s + length)
                del tied[pitch]
            else:
                n, velocity = len(notes), head.volume.velocity or _USUAL_VELOCITY
                channel = 0 if head.isNote else DRUM_CHANNEL
                notes.append(Note(onset, length, pitch, velocity, channel, track, False))
            if tie in ("start", "continue"):
                tied[pitch] = n
    yield from notes


def _seconds(score: Any, quarters: Floats) -> Floats:
    """Convert quarter notes to seconds, by the metronome marks of every part."""
    marks = score.flatten().getElementsByClass("MetronomeMark")
    rates = {float(mark.offset): rate for mark in marks if (rate := mark.getQuarterBPM())}
    starts, per_minute = np.array(sorted(({0.0: _USUAL_QUARTERS_PER_MINUTE} | rates).items())).T
    knots = np.append(starts, max(starts[-1], quarters.max(initial=0)) + 1)
    elapsed_s = np.append(0, np.cumsum(np.diff(knots) * 60 / per_minute))
    return np.asarray(np.interp(quarters, knots, elapsed_s))
