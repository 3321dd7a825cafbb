"""What pitch and rhythm share in remembering a piece: limits, and prediction by partial match."""

import math

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import WIDTH, inline, log2, maximum, view

from .linear import Singles

USUAL_MEMORY = 512
# The shipped weights were trained on openings this long. Whatever grows with the length of a piece
# is held to it, or a long piece would give them numbers that they have never seen.
TRAINED_LENGTH = 96
ORDERS = 6
FADING = 0.8
SAME_LENGTH = 0.25  # two lengths agree if their log2 differ by less
RECENCY = FADING ** np.arange(TRAINED_LENGTH)
_LN2 = math.log(2)
_LEAST = 1e-13  # under any probability in training; a long, steady piece would round some to 0


def maturity(position: Ints) -> Floats:
    """Measure how much of a melody came before each note, from 0 to about 1.5."""
    return np.asarray(np.log(position.clip(1, TRAINED_LENGTH)) / 3)


@inline
def extended(length: float, agrees: bool) -> float:
    """Give the length of a match after one more note."""
    return min(length + 1, TRAINED_LENGTH) * agrees


@inline
def blend(counts: Floats, p: Floats, candidates: int) -> None:
    """Blend ``p`` with what followed each length of match, as in interpolated PPM.

    ``counts[o]`` has the votes of matches that are exactly ``o`` long. It is left holding those
    that are at least that long.
    """
    for order in range(ORDERS - 1, 0, -1):
        for i in range(counts.shape[1] // WIDTH):
            view(counts, order)[i] = view(counts, order)[i] + view(counts, order + 1)[i]
    for order in range(1, ORDERS + 1):
        votes, escape = 0, 2
        for i in range(candidates):
            votes += int(counts[order, i])
            escape += counts[order, i] > 0
        if votes == 0:
            return
        for i in range(candidates):
            p[i] = (counts[order, i] + escape * p[i]) * (1 / (votes + escape))


@inline
def compress(raw: Floats, is_logged: Floats, scales: Floats, features: Singles) -> None:
    """Scale each row of ``raw``, after ln(1 + x) for those marked, and store it as a feature."""
    for f in range(len(scales)):
        row = view(raw, f)
        for i in range(raw.shape[1] // WIDTH):
            if is_logged[f]:
                row[i] = log2(maximum(row[i] + 1.0, _LEAST)) * _LN2
            row[i] = row[i] * scales[f]
    for f in range(len(raw)):
        for i in range(raw.shape[1]):
            features[f, i] = raw[f, i]


@inline
def clear(array: Floats) -> None:
    """Fill with zeros an array whose size is a whole number of vectors."""
    for i in range(array.size // WIDTH):
        view(array)[i] = 0.0
