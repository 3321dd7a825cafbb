"""Writing a melody as a standard MIDI file."""

import numpy as np

from forehear.core.errors import concerning
from forehear.core.steps import Steps

from .files import PathLike, written_whole

_TICKS_PER_BEAT, _VELOCITY = 960, 80
_BEND_PER_ST = 4096  # with the usual range of two semitones


def write_midi(melody: Steps, path: PathLike, *, beat_s: float) -> None:
    """Write notes that have times and durations, and do not overlap. A fraction becomes a bend."""
    import mido

    assert melody.time_s is not None and melody.duration_s is not None  # noqa: PT018
    spans = np.column_stack([melody.time_s, melody.time_s + melody.duration_s]).ravel()
    waits = np.diff(np.rint(spans / beat_s * _TICKS_PER_BEAT), prepend=0).clip(0).astype(int)
    file = mido.MidiFile(ticks_per_beat=_TICKS_PER_BEAT)
    track, bent = file.add_track("Melody"), 0
    track.append(mido.MetaMessage("set_tempo", tempo=round(beat_s * 1e6)))
    for pitch, (rest, length) in zip(
        melody.values[:, 0], waits.reshape(-1, 2).tolist(), strict=True
    ):
        note = {"note": round(pitch), "velocity": _VELOCITY}
        if (bend := round((pitch - round(pitch)) * _BEND_PER_ST)) != bent:
            track.append(mido.Message("pitchwheel", pitch=bend, time=rest))
            rest, bent = 0, bend
        track.append(mido.Message("note_on", time=rest, **note))
        track.append(mido.Message("note_off", time=length, **note))
    with concerning(path), written_whole(path) as scratch:
        file.save(scratch)
