"""What the notes so far say about each candidate for the next pitch: key, range and repetition.

The present is compared with each earlier note. A row of ``matches`` holds, for one lag, how long
the two have agreed in each of several ways. The earlier note then votes for what followed it.
"""

import math
from typing import NamedTuple

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import allocate, inline, kernel, padded

from .keys import KEYS, KeyModel, predict_key, weigh_key
from .linear import Design, Layout, Singles
from .memory import (
    FADING,
    ORDERS,
    RECENCY,
    SAME_LENGTH,
    TRAINED_LENGTH,
    blend,
    clear,
    compress,
    extended,
    maturity,
)
from .notes import CANDIDATES, NO_INTERVAL, PITCHES, REACH, STEP_OF, UNKNOWN_LENGTH, Notes

# Each feature's term, whether it is ln(1 + x) of what is counted, and its scale.
FEATURES = {
    "height": ("range", False, 1 / 2),
    "distance": ("range", True, 1),
    "above_highest": ("range", True, 1 / 2),
    "below_lowest": ("range", True, 1 / 2),
    "times_heard": ("repetition", True, 1 / 2),
    "recency": ("repetition", False, 1),
    "new_pitch": ("repetition", False, 1),
    "new_pitch_class": ("repetition", False, 1),
    "first_pitch": ("repetition", False, 1),
    "return": ("repetition", False, 1),
    "key": ("key", True, 1 / 3),
    "pitch_ppm": ("repetition", True, 1 / 2),
    "interval_ppm": ("repetition", True, 1 / 2),
    "pitch_match": ("repetition", True, 1),
    "interval_match": ("repetition", True, 1),
    "step_match": ("repetition", True, 1),
    "pitch_and_rhythm_match": ("repetition", True, 1),
    "soft_pitch_match": ("repetition", False, 1 / 4),
    "soft_step_match": ("repetition", False, 1 / 4),
    "rhythm_match": ("repetition", True, 1),
    "times_followed": ("repetition", True, 1),
}
KEY_FEATURE, FIRST_MATCH, MATCHES = 10, 13, 7
# An adapted listener has one feature more: a third of the shipped listener's log probability.
SHIPPED_FEATURE = COUNT = len(FEATURES)
SUMMARY = COUNT + MATCHES + 3
ROW = padded(CANDIDATES)
LAYOUT = Layout(
    feature=(COUNT + 1,),
    feature_by_maturity=(COUNT + 1,),
    interval_by_degree=(KEYS, ROW),
    feature_by_length=(UNKNOWN_LENGTH + 1, COUNT + 1),
    degree_by_length=(UNKNOWN_LENGTH + 1, KEYS),
    interval=(ROW,),
    interval_by_previous=(NO_INTERVAL + 1, ROW),
    interval_by_length=(UNKNOWN_LENGTH + 1, ROW),
    pitch=(PITCHES + ROW,),  # from REACH semitones below MIDI's 0
    interval_by_pitch_class=(12, ROW),
)
_IS_LOGGED, _SCALES = np.array([each[1:] for each in FEATURES.values()], np.float64).T.copy()


class Context(NamedTuple):
    """What is known before each note, and the belief in each key after it."""

    features: Singles  # (note, feature, padded candidates)
    beliefs: Floats
    by_key: Floats  # the key filter's prediction, (note, candidate)
    summary: Floats  # for the networks: the note before as a candidate, and the best matches
    beliefs_after: Floats


class Memory(NamedTuple):
    """The state that passes from one note to the next."""

    matches: Floats  # (lag, kind of match)
    belief: Floats
    last_features: Floats

    @classmethod
    def empty(cls, memory: int) -> "Memory":
        return cls(np.zeros((memory + 1, MATCHES)), np.zeros(KEYS), np.zeros(COUNT))


def context_of(notes: Notes, rows: slice, keys: KeyModel, memory: Memory) -> Context:
    """Hear some rows, which must follow on from the ``memory``. That is brought up to date."""
    size = rows.stop - rows.start
    features = np.empty((size, COUNT + 1, ROW), np.float32)
    context = Context(features, *(np.empty((size, n)) for n in (KEYS, CANDIDATES, SUMMARY, KEYS)))
    work = allocate(COUNT + 1, ROW), allocate(2, ORDERS + 1, ROW), allocate(3, ROW)
    _hear(notes, rows.start, keys, memory, context, *work)
    context.summary[:, -2] = maturity(notes.position[rows])
    context.summary[:, -1] = notes.position[rows] == 1
    return context


def previous(column: Ints, rows: slice) -> Ints:
    """Give a column's value in the row before each of these. The very first row repeats."""
    return column.take(np.arange(rows.start - 1, rows.stop - 1), mode="clip")


def design_of(notes: Notes, rows: slice, context: Context) -> Design:
    """Say which of the log-linear weights apply to each of these notes."""
    length, pitch = notes.length_class[rows], previous(notes.pitch, rows)
    tables = [
        LAYOUT.offset("interval", np.zeros_like(pitch)),
        LAYOUT.offset("interval_by_previous", previous(notes.interval, rows)),
        LAYOUT.offset("interval_by_length", length),
        LAYOUT.offset("pitch", pitch),
        LAYOUT.offset("interval_by_pitch_class", pitch % 12),
    ]
    is_predicted = (notes.position[rows] > 0) & (np.abs(notes.pitch[rows] - pitch) <= REACH)
    return Design(
        features=context.features,
        rows=np.column_stack(tables),
        gate=LAYOUT.offset("feature_by_length", length),
        maturity=maturity(notes.position[rows]),
        beliefs=context.beliefs,
        degrees=LAYOUT.offset("degree_by_length", length),
        target=np.where(is_predicted, notes.interval[rows], -1),
        candidates=CANDIDATES,
    )


@inline
def _range_and_familiarity(notes: Notes, t: int, span: int, raw: Floats) -> None:
    """Fill features 0 to 9, from note ``t`` and the ``span`` - 1 before it."""
    now = lowest = highest = notes.pitch[t]
    classes = 0
    for lag in range(span):
        pitch = notes.pitch[t - lag]
        lowest, highest, classes = (
            min(lowest, pitch),
            max(highest, pitch),
            classes | 1 << pitch % 12,
        )
        if abs(pitch - now) <= REACH:
            raw[4, pitch - now + REACH] += 1
            raw[5, pitch - now + REACH] += RECENCY[lag]
    mean, first = notes.mean_pitch[t], notes.first_pitch[t]
    before = notes.pitch[t - 1] if notes.position[t] else -PITCHES
    for i in range(CANDIDATES):
        pitch = now + i - REACH
        raw[0, i] = height = (pitch - mean) * (1 / 6)
        raw[1, i] = height * height
        raw[2, i], raw[3, i] = max(pitch - highest, 0), max(lowest - pitch, 0)
        raw[5, i] = math.sqrt(raw[5, i])
        raw[6, i], raw[7, i] = raw[4, i] == 0, 1 - (classes >> pitch % 12 & 1)
        raw[8, i], raw[9, i] = pitch == first, pitch == before


@inline
def _repetition(
    notes: Notes, t: int, matches: Floats, raw: Floats, counts: Floats, by_step: Floats
) -> None:
    """Bring the matches up to note ``t``, and fill features 13 to 20 and the counts for PPM."""
    pitch, interval, gap = notes.pitch, notes.interval, notes.gap
    now, into, length = pitch[t], interval[t], gap[t + 1]
    if notes.position[t] < len(matches):
        matches[notes.position[t]] = 0.0
    for lag in range(1, min(notes.position[t], len(matches) - 1) + 1):
        j, match = t - lag, matches[lag]
        same_pitch, same_step = pitch[j] == now, STEP_OF[interval[j]] == STEP_OF[into]
        same_rhythm = abs(gap[j + 1] - length) < SAME_LENGTH
        match[0] = of_pitch = extended(match[0], same_pitch)
        match[1] = of_interval = extended(match[1], interval[j] == into)
        match[2] = of_step = extended(match[2], same_step)
        match[3] = of_both = extended(match[3], same_pitch & same_rhythm)
        match[4] = soft_pitch = FADING * match[4] + same_pitch + 0.5 * same_rhythm
        match[5] = soft_step = FADING * match[5] + same_step + 0.5 * same_rhythm
        match[6] = of_rhythm = extended(match[6], same_rhythm)
        i, step = interval[j + 1], STEP_OF[interval[j + 1]]
        raw[14, i] = max(raw[14, i], of_interval)
        counts[1, min(int(of_interval), ORDERS), i] += 1
        by_step[0, step] = max(by_step[0, step], of_step)
        by_step[1, step] = max(by_step[1, step], soft_step)
        i = pitch[j + 1] - now + REACH
        if 0 <= i < CANDIDATES:
            raw[13, i], raw[16, i] = max(raw[13, i], of_pitch), max(raw[16, i], of_both)
            raw[17, i], raw[19, i] = max(raw[17, i], soft_pitch), max(raw[19, i], of_rhythm)
            raw[20, i] += same_pitch & (lag < TRAINED_LENGTH)
            counts[0, min(int(of_pitch), ORDERS), i] += 1
    for i in range(CANDIDATES):
        raw[15, i], raw[18, i] = by_step[0, STEP_OF[i]], by_step[1, STEP_OF[i]]


@inline
def _summarise(raw: Floats, heard: int, last: Floats, summary: Floats) -> None:
    for f in range(COUNT):
        summary[f], last[f] = last[f], raw[f, heard]
    for f in range(MATCHES):
        best = 0.0
        for i in range(CANDIDATES):
            best = max(best, raw[FIRST_MATCH + f, i])
        summary[COUNT + f] = best
    summary[COUNT + MATCHES] = raw[0, REACH]


@kernel
def _hear(
    notes: Notes,
    start: int,
    keys: KeyModel,
    memory: Memory,
    out: Context,
    raw: Floats,
    counts: Floats,
    work: Floats,
) -> None:
    for row in range(len(out.features)):
        n, belief, by_key = start + row, out.beliefs[row], out.by_key[row]
        by_key[:] = 0.0
        if notes.position[n] == 0:
            out.features[row], out.summary[row], belief[:], memory.last_features[:] = 0, 0, 0, 0
            for k in range(KEYS):
                out.beliefs_after[row, k] = memory.belief[k] = keys.first[k]
            continue
        clear(raw), clear(counts), clear(work)
        predict_key(keys, memory.belief, notes.length_class[n], belief)
        for k in range(KEYS):
            for i in range(CANDIDATES):
                by_key[i] += belief[k] * keys.moves[k, i]
        span = min(notes.position[n], TRAINED_LENGTH, len(memory.matches))
        _range_and_familiarity(notes, n - 1, span, raw)
        _repetition(notes, n - 1, memory.matches, raw, counts, work)
        for kind in range(2):
            for i in range(CANDIDATES):
                work[2, i] = by_key[i]
            blend(counts[kind], work[2], CANDIDATES)
            for i in range(CANDIDATES):
                raw[11 + kind, i] = work[2, i] / by_key[i] - 1
        for i in range(CANDIDATES):
            raw[KEY_FEATURE, i] = by_key[i] - 1
        compress(raw, _IS_LOGGED, _SCALES, out.features[row])
        _summarise(raw, notes.interval[n], memory.last_features, out.summary[row])
        weigh_key(keys, belief, notes.pitch[n] - notes.pitch[n - 1], memory.belief)
        for k in range(KEYS):
            out.beliefs_after[row, k] = memory.belief[k]
