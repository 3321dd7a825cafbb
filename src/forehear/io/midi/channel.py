"""The notes that one MIDI channel plays: keys paired with their releases, bent and pedalled."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

# Controllers, by their numbers in the standard.
_DATA, _DATA_FINE, _SUSTAIN, _RESET = 6, 38, 64, 121
_UNREGISTERED, _REGISTERED_FINE, _REGISTERED = (98, 99), 100, 101
_ALL_NOTES_OFF = (120, 123, 124, 125, 126, 127)  # a change of mode also ends every note
_PEDAL_DOWN = 64
_FULL_BEND = 8192


class Event(NamedTuple):
    time_s: float
    track: int
    message: Any


class Note(NamedTuple):
    onset_s: float
    duration_s: float
    midi_pitch: float
    velocity: int
    channel: int
    track: int
    pedalled: bool


class _Setting:
    """A value that is 0 at first, and holds from each change until the next."""

    def __init__(self) -> None:
        self._times_s, self._values = [-math.inf], [0.0]

    def change(self, time_s: float, value: float) -> None:
        if value != self._values[-1]:
            self._times_s.append(time_s)
            self._values.append(value)

    def at(self, time_s: float) -> float:
        return self._values[bisect_right(self._times_s, time_s) - 1]

    def median(self, start_s: float, end_s: float) -> float:
        """Take the median over a time, so that a scoop does not move a note. NaN is no time."""
        first, stop = bisect_right(self._times_s, start_s), bisect_left(self._times_s, end_s)
        if stop <= first:
            return self.at(start_s)
        lengths_s = np.diff([start_s, *self._times_s[first:stop], end_s])
        values = self._values[first - 1 : stop]
        return float(np.quantile(values, 0.5, weights=lengths_s, method="inverted_cdf"))


def notes_of(events: Sequence[Event]) -> Iterator[Note]:
    """Find the notes that one channel's ``events``, in order of time, play."""
    bend_st, pedal, silencings_s = _controls(events)
    keys: dict[tuple[int, int], list[Event]] = defaultdict(list)
    for event in events:
        if event.message.type in ("note_on", "note_off"):
            keys[event.track, event.message.note].append(event)
    for presses in keys.values():
        for (onset_s, track, message), end_s in _paired(presses, silencings_s):
            pitch = message.note + bend_st.median(onset_s, end_s)
            pedalled = end_s >= onset_s and pedal.at(end_s) >= _PEDAL_DOWN
            yield Note(
                onset_s, end_s - onset_s, pitch, message.velocity, message.channel, track, pedalled
            )


def _controls(events: Sequence[Event]) -> tuple[_Setting, _Setting, list[float]]:
    """Follow the bend in semitones, the sustain pedal, and the times at which all notes end."""
    bend_st, pedal, silencings_s = _Setting(), _Setting(), []
    wheel, range_st, parameter = 0, 2.0, dict[int, int]()
    for time_s, _, message in events:
        if message.type == "pitchwheel":
            wheel = message.pitch
        elif message.type == "control_change":
            control, value = message.control, message.value
            is_range = parameter == {_REGISTERED: 0, _REGISTERED_FINE: 0}
            if control in (_REGISTERED, _REGISTERED_FINE):
                parameter[control] = value
            elif control in _UNREGISTERED:
                parameter = {}
            elif control == _DATA and is_range:
                range_st = value
            elif control == _DATA_FINE and is_range:
                range_st = int(range_st) + value / 100
            elif control == _SUSTAIN:
                pedal.change(time_s, value)
            elif control == _RESET:
                wheel, parameter = 0, {}
                pedal.change(time_s, 0)
            elif control in _ALL_NOTES_OFF:
                silencings_s.append(time_s)
        bend_st.change(time_s, range_st * wheel / _FULL_BEND)
    return bend_st, pedal, [*silencings_s, math.inf]


def _paired(
    presses: Sequence[Event], silencings_s: Sequence[float]
) -> Iterator[tuple[Event, float]]:
    """Pair each strike of one key with the time at which it ends, which is NaN if it never does.

    Overlapping strikes are released in the order of striking. Those whose release was lost are set
    aside first, or each would take the release of the next, and so on to the end of the piece.
    """
    strikes, unreleased, releases_s, strays_s = list[Event](), [], list[float](), set()
    for event in presses:
        if event.message.type == "note_on" and event.message.velocity > 0:
            unreleased.append(len(strikes))
            strikes.append(event)
        elif unreleased:
            unreleased.pop()
            releases_s.append(event.time_s)
        else:
            strays_s.add(event.time_s)
    lost, in_turn, releases_s = set(unreleased), iter(releases_s), [*releases_s, math.inf]
    for n, strike in enumerate(strikes):
        silenced_s = silencings_s[bisect_right(silencings_s, strike.time_s)]
        if n not in lost:
            yield strike, min(next(in_turn), silenced_s)
        elif strike.time_s in strays_s:  # a note of no length, with its release written first
            yield strike, strike.time_s
        else:
            is_silenced = silenced_s < releases_s[bisect_right(releases_s, strike.time_s)]
            yield strike, silenced_s if is_silenced else math.nan
