"""When will the next note come? A log-linear choice among ratios to the last gap between onsets.

The ratios are far enough apart that a performer's timing seldom moves a note from one to another.
As for pitch, each earlier note votes for what followed it, by how well its past matches.
"""

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import allocate, inline, kernel, padded

from .context import previous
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
from .notes import NO_INTERVAL, STEP_OF, UNKNOWN_LENGTH, Notes

RATIOS = np.array([1 / 12, 1 / 8, 1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 1, 3 / 2, 2, 3, 4, 6, 8, 12])
CLASSES = NO_CLASS = len(RATIOS)
# Whether each feature is ln(1 + x) of what is counted, and its scale.
FEATURES = {
    "length": (False, 1 / 2),
    "distance": (True, 1),
    "times_heard": (True, 1 / 2),
    "recency": (True, 1),
    "new_length": (False, 1),
    "rhythm_match": (True, 1),
    "interval_match": (True, 1),
    "soft_rhythm_match": (False, 1 / 4),
    "soft_tune_match": (False, 1 / 4),
    "rhythm_ppm": (True, 1 / 3),
    "share_of_votes": (True, 1 / 3),
    "times_followed": (True, 1),
}
ROW, COUNT, MATCHES = padded(CLASSES), len(FEATURES), 4
LAYOUT = Layout(
    feature=(COUNT,),
    feature_by_maturity=(COUNT,),
    feature_by_length=(UNKNOWN_LENGTH + 1, COUNT),
    ratio=(ROW,),
    ratio_by_previous=(NO_CLASS + 1, ROW),
    ratio_by_previous_two=((NO_CLASS + 1) ** 2, ROW),
    ratio_by_length=(UNKNOWN_LENGTH + 1, ROW),
    ratio_by_interval=(NO_INTERVAL + 1, ROW),
)
_IS_LOGGED, _SCALES = np.array([*FEATURES.values()], np.float64).T.copy()
_LOG_RATIOS, _OCTAVES, _PER_OCTAVE = np.log2(RATIOS), 4, 64
_GRID = np.linspace(-_OCTAVES, _OCTAVES, 2 * _OCTAVES * _PER_OCTAVE + 1)
_NEAREST = np.abs(_GRID[:, None] - _LOG_RATIOS).argmin(axis=1)


def classes_of(gap: Floats) -> Ints:
    """Find the ratio that is nearest to that of each gap and the one before, or NO_CLASS."""
    classes = np.empty(len(gap), np.int64)
    _classify(gap, classes)
    return classes


def design_of(notes: Notes, rows: slice, matches: Floats) -> Design:
    """Hear some rows, which must follow on from the ``matches`` (lag, kind), and update those."""
    size, lead = rows.stop - rows.start, min(rows.start, len(matches) + 1)
    near = notes.rows(slice(rows.start - lead, rows.stop))
    classes, rows = classes_of(near.gap), slice(lead, lead + size)
    features = np.zeros((size, COUNT, ROW), np.float32)
    _hear(near, classes, lead, matches, features, allocate(COUNT, ROW), allocate(ORDERS + 1, ROW))
    last, length = previous(classes, rows), previous(near.length_class, rows)
    before = previous(np.append(NO_CLASS, classes), rows)
    tables = [
        LAYOUT.offset("ratio", np.zeros_like(last)),
        LAYOUT.offset("ratio_by_previous", last),
        LAYOUT.offset("ratio_by_previous_two", before * (NO_CLASS + 1) + last),
        LAYOUT.offset("ratio_by_length", length),
        LAYOUT.offset("ratio_by_interval", previous(near.interval, rows)),
    ]
    return Design(
        features=features,
        rows=np.column_stack(tables),
        gate=LAYOUT.offset("feature_by_length", length),
        maturity=maturity(near.position[rows]),
        beliefs=np.empty((size, 0)),
        degrees=np.zeros_like(last),
        target=np.where(classes[rows] == NO_CLASS, -1, classes[rows]),
        candidates=CLASSES,
    )


@inline
def _nearest(log_ratio: float) -> int:
    return _NEAREST[int((min(max(log_ratio, -_OCTAVES), _OCTAVES) + _OCTAVES) * _PER_OCTAVE + 0.5)]  # type: ignore[no-any-return]


@kernel
def _classify(gap: Floats, classes: Ints) -> None:
    for n in range(len(gap)):
        log_ratio = gap[n] - gap[n - 1] if n else np.nan
        classes[n] = NO_CLASS if np.isnan(log_ratio) else _nearest(log_ratio)


@inline
def _votes(
    notes: Notes, classes: Ints, t: int, matches: Floats, raw: Floats, counts: Floats
) -> None:
    """Bring the matches up to note ``t``, and let each earlier note vote for its length."""
    gap, interval = notes.gap, notes.interval
    now, into = gap[t], interval[t]
    if notes.position[t] < len(matches):
        matches[notes.position[t]] = 0.0
    for lag in range(1, min(notes.position[t], len(matches) - 1) + 1):
        j, match = t - lag, matches[lag]
        same_rhythm = abs(gap[j] - now) < SAME_LENGTH
        same_step = STEP_OF[interval[j]] == STEP_OF[into]
        match[0] = of_rhythm = extended(match[0], same_rhythm)
        match[1] = of_interval = extended(match[1], interval[j] == into)
        match[2] = soft = FADING * match[2] + same_rhythm
        match[3] = tune = FADING * match[3] + same_rhythm + 0.5 * same_step
        i = _nearest(gap[j + 1] - now)
        raw[5, i], raw[6, i] = max(raw[5, i], of_rhythm), max(raw[6, i], of_interval)
        raw[7, i], raw[8, i] = max(raw[7, i], soft), max(raw[8, i], tune)
        raw[10, i] += (tune * tune / 4) ** 3
        counts[min(int(of_rhythm), ORDERS), i] += 1
        if lag < TRAINED_LENGTH:
            raw[2, i] += 1
            raw[3, i] += RECENCY[lag - 1]
            raw[11, classes[j + 1]] += classes[j] == classes[t]


@kernel
def _hear(
    notes: Notes,
    classes: Ints,
    start: int,
    matches: Floats,
    features: Singles,
    raw: Floats,
    counts: Floats,
) -> None:
    for row in range(len(features)):
        t = start + row - 1
        if notes.position[t + 1] < 2 or np.isnan(notes.gap[t]):
            continue
        clear(raw), clear(counts)
        _votes(notes, classes, t, matches, raw, counts)
        heard = votes = 1.0
        for i in range(CLASSES):
            heard, votes = heard + raw[2, i], votes + raw[10, i]
        for i in range(CLASSES):
            raw[0, i] = length = notes.gap[t] + _LOG_RATIOS[i] - notes.mean_gap[t]
            raw[1, i], raw[4, i] = length * length, raw[2, i] == 0
            raw[9, i] = (raw[2, i] + 1 / CLASSES) / heard
            raw[10, i] = (raw[10, i] + 1 / CLASSES) / votes - 1
        blend(counts, raw[9], CLASSES)
        for i in range(CLASSES):
            raw[9, i] -= 1
        compress(raw, _IS_LOGGED, _SCALES, features[row])
