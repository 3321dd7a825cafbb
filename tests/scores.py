"""MIDI files for tests."""

import mido


def note(start, end, pitch, channel=0):
    """Events as (tick, message). A note whose ``end`` is None is never released."""
    on = (start, mido.Message("note_on", note=pitch, velocity=80, channel=channel))
    off = (end, mido.Message("note_on", note=pitch, velocity=0, channel=channel))
    return [on] if end is None else [on, off]


def meta(tick, kind, **fields):
    return [(tick, mido.MetaMessage(kind, **fields))]


def write_score(path, *tracks, division=500):
    """Each track is a list of lists of events. At the default tempo, a tick is a millisecond."""
    file = mido.MidiFile(ticks_per_beat=division)
    for groups in tracks:
        track, now = file.add_track(), 0
        for tick, message in sorted((e for group in groups for e in group), key=lambda e: e[0]):
            track.append(message.copy(time=tick - now))
            now = tick
    file.save(path)
    return path
