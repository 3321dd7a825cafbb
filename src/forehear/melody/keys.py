"""Which key is this? A hidden Markov model over the 24 major and minor keys.

A belief is held by mode and by the scale degree of the latest note, as ``12 * mode + degree``, so
transposition cannot change it.
"""

from typing import NamedTuple

import numpy as np

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.simd import inline, kernel

from .notes import CANDIDATES, INTERVALS, REACH, UNKNOWN_LENGTH, Notes

KEYS = 24
KEY_NAMES = [
    *(f"{tonic} major" for tonic in "C Db D Eb E F F# G Ab A Bb B".split()),  # noqa: SIM905
    *(f"{tonic} minor" for tonic in "C C# D Eb E F F# G G# A Bb B".split()),  # noqa: SIM905
]
_MODULATION = 0.01  # the probability, at each note, that the key is drawn afresh
_ENDS_ON_TONIC = 30.0  # how much likelier that key is than any other, for a complete melody
# How often each degree is used in major and in minor, after Temperley (2008).
_PROFILES = np.array(
    [
        [0.184, 0.001, 0.155, 0.003, 0.191, 0.109, 0.005, 0.214, 0.001, 0.078, 0.004, 0.055],
        [0.192, 0.005, 0.149, 0.179, 0.002, 0.144, 0.002, 0.201, 0.038, 0.012, 0.053, 0.022],
    ]
)
_MOVED = np.array([[k // 12 * 12 + (k + leap) % 12 for k in range(KEYS)] for leap in range(12)])


class KeyModel(NamedTuple):
    """For each mode and degree: the probability of a first note, an interval, and a length."""

    first: Floats  # (24,)
    moves: Floats  # (24, interval)
    lengths: Floats  # (24, length class); 1 for an unknown length


def by_tonic(beliefs: Floats, pitch: Ints) -> Floats:
    """Reorder (note, 24) beliefs as in KEY_NAMES, given the pitch of each note."""
    keys = np.arange(KEYS)
    degrees = keys // 12 * 12 + (np.arange(12)[:, None] - keys) % 12
    return np.take_along_axis(beliefs, degrees[pitch % 12], axis=1)


def fit_keys(notes: Notes, length_class: Ints, is_complete: Flags) -> KeyModel:
    """Take one step of expectation maximisation from the profiles.

    ``length_class`` is that of each note itself, and ``is_complete`` marks the melodies that have
    their ends. More steps would predict better, but the states would stop meaning keys.
    """
    profile = _PROFILES.ravel()
    moves = _shares(profile[_MOVED[INTERVALS % 12]].T * np.exp(-np.abs(INTERVALS) / 2.5))
    start = KeyModel(profile / 2, moves, np.ones((KEYS, UNKNOWN_LENGTH + 1)))
    counts = KeyModel(*map(np.zeros_like, start))
    ending = np.where(is_complete, _ENDS_ON_TONIC, 1.0)
    filtered = np.empty((int(notes.position.max()) + 1, KEYS))
    _count(notes, length_class, notes.stops, ending, start, counts, filtered, np.empty((2, KEYS)))
    known = counts.lengths[:, :UNKNOWN_LENGTH]
    lengths = _shares(known + 50 * _shares(known.sum(axis=0) + 1))
    return KeyModel(
        _shares(counts.first + 5 * profile),
        _shares(counts.moves + 20 * moves),
        np.column_stack([lengths, np.ones(KEYS)]),
    )


def _shares(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True), order="C")


@inline
def predict_key(model: KeyModel, belief: Floats, length_class: int, predicted: Floats) -> None:
    """Weigh a belief by the latest note's length, and allow for a change of key."""
    total = 0.0
    for k in range(KEYS):
        predicted[k] = belief[k] * model.lengths[k, length_class]
        total += predicted[k]
    for k in range(KEYS):
        predicted[k] = predicted[k] * ((1 - _MODULATION) / total) + _MODULATION / KEYS


@inline
def weigh_key(model: KeyModel, predicted: Floats, leap: int, belief: Floats) -> None:
    """Weigh a belief by the next interval, and move it to the degrees of the new note."""
    total, moved = 0.0, _MOVED[leap % 12]
    for k in range(KEYS):
        weighed = predicted[k] * _likelihood(model, k, leap)
        belief[moved[k]] = weighed
        total += weighed
    for k in range(KEYS):
        belief[k] *= 1 / total


@inline
def _likelihood(model: KeyModel, k: int, leap: int) -> float:
    return model.moves[k, leap + REACH] if abs(leap) <= REACH else 1 / CANDIDATES


@kernel
def _count(
    notes: Notes,
    length_class: Ints,
    stops: Ints,
    ending: Floats,
    model: KeyModel,
    counts: KeyModel,
    filtered: Floats,
    work: Floats,
) -> None:
    """Add the expected counts of every melody, by the forward and backward passes."""
    predicted, backward = work[0], work[1]
    for melody in range(len(stops)):
        last = notes.position[stops[melody] - 1]
        start = stops[melody] - 1 - last
        for k in range(KEYS):
            filtered[0, k] = model.first[k]
            backward[k] = ending[melody] if k % 12 == 0 else 1.0
        for t in range(last):
            predict_key(model, filtered[t], UNKNOWN_LENGTH, predicted)
            leap = notes.pitch[start + t + 1] - notes.pitch[start + t]
            weigh_key(model, predicted, leap, filtered[t + 1])
        for t in range(last, -1, -1):
            n, evidence = start + t, 0.0
            for k in range(KEYS):
                evidence += filtered[t, k] * backward[k]
            leap = notes.pitch[n] - notes.pitch[n - 1] if t else 0
            moved, mean = _MOVED[leap % 12], 0.0
            for k in range(KEYS):
                posterior = filtered[t, moved[k]] * backward[moved[k]] / evidence
                counts.lengths[moved[k], length_class[n]] += posterior
                if t == 0:
                    counts.first[k] += posterior
                elif abs(leap) <= REACH:
                    counts.moves[k, leap + REACH] += posterior
                predicted[k] = _likelihood(model, k, leap) * backward[moved[k]] / evidence
                mean += predicted[k] / KEYS
            for k in range(KEYS):
                backward[k] = (1 - _MODULATION) * predicted[k] + _MODULATION * mean
