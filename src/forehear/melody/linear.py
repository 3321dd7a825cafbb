"""A log-linear choice among candidates, and how to fit one. Pitch and rhythm each have one.

    score(i) = sum of table rows[i] + (w + G[length class] + maturity g) . features(i)
               + sum over k of belief[k] (C[k, i] + V[length class, mode of k, degree of i under k])

All weights lie in one vector, which a `Layout` names. Rows are padded to whole vectors.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import WIDTH, allocate, exp2, fill, inline, kernel, largest, total, view

from .notes import INTERVALS

Singles: TypeAlias = NDArray[np.float32]

_PITCH_CLASS = INTERVALS % 12
_LOG2_E = 1 / math.log(2)
_IMPOSSIBLE = -1e4
_MOMENTUM, _SMOOTHING, _WARM_UP = 0.9, 0.999, 0.05


class Layout:
    """The names and shapes of the tables in a vector of weights, in order."""

    def __init__(self, **shapes: tuple[int, ...]) -> None:
        ends = np.cumsum([math.prod(shape) for shape in shapes.values()]).tolist()
        self.shapes, self.size = shapes, ends[-1]
        self._spans = dict(zip(shapes, map(slice, [0, *ends], ends), strict=False))

    def offset(self, name: str, row: Ints | int = 0) -> Ints:
        """Find where a row of a table begins. For a table of one dimension, it is an element."""
        return np.asarray(self._spans[name].start + row * math.prod(self.shapes[name][1:]))

    def tables(self, weights: Floats) -> dict[str, Floats]:
        """View each table by its name."""
        return {
            name: weights[span].reshape(self.shapes[name]) for name, span in self._spans.items()
        }


class Design(NamedTuple):
    """What is known before each note. The weights begin with w, g and C, in that order."""

    features: Singles  # (note, feature, padded candidates)
    rows: Ints  # (note, table): the offset of the row that applies
    gate: Ints  # the offset of the row of G
    maturity: Floats
    beliefs: Floats  # (note, 24), or (note, 0) where keys play no part
    degrees: Ints  # the offset of the row of V
    target: Ints  # the candidate that came, or -1 if this note teaches nothing
    candidates: int


class Schedule(NamedTuple):
    """The settings of AdamW. Weights decay towards those that they started from.

    ``precision`` is that of a normal prior around those, which matters most for a small corpus.
    """

    epochs: int
    rate: float
    decay: float
    batch: int
    precision: float = 0.0


class Work(NamedTuple):
    """Room for one note's sums, since kernels allocate nothing."""

    features: Floats
    strengths: Floats
    circle: Floats  # twelve values twice over, so that any rotation of them is a slice
    by_class: Floats
    score: Floats

    @classmethod
    def like(cls, design: Design) -> "Work":
        _, count, width = design.features.shape
        return cls(allocate(count, width), *map(allocate, (count, 2 * WIDTH, WIDTH, width)))


def scores(design: Design, weights: Floats) -> Floats:
    """Score every candidate of every note: (note, padded candidates)."""
    out = np.empty((len(design.features), design.features.shape[2]))
    _scores(design, weights, Work.like(design), out)
    return out


def softmax(scored: Floats, candidates: int) -> Floats:
    """Turn padded scores into probabilities, in place, and give them without the padding."""
    _softmax_rows(scored.reshape(-1, scored.shape[-1]), candidates)
    return scored[..., :candidates]


def loss(design: Design, spans: Ints, weights: Floats) -> float:
    """Sum the surprisal, in nats, of the melodies whose first rows and stops are in ``spans``."""
    rows = np.concatenate([np.arange(*span) for span in spans])
    rows = rows[design.target[rows] >= 0]
    part = Design._make([*(column[rows] for column in design[:-1]), design.candidates])
    p = softmax(scores(part, weights), design.candidates)
    return float(-np.log(p[np.arange(len(rows)), part.target]).sum())


def pace(rate: float, steps: int) -> Floats:
    """Give the learning rate of each step. It rises briefly to ``rate``, and then falls to 0."""
    progress = (np.arange(steps) + 0.5) / steps
    return np.asarray(rate * np.minimum(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP)))


def fit(
    design: Design,
    spans: Ints,
    start: Floats,
    schedule: Schedule,
    rng: np.random.Generator,
    rates: Floats | float = 1.0,
) -> Floats:
    """Minimise cross-entropy over the melodies whose first rows and stops are in ``spans``.

    ``rates`` multiplies the learning rate of each weight. A small corpus gets smaller batches.
    """
    batch = int(np.clip(len(spans) // 6, 1, schedule.batch))
    order = np.concatenate([rng.permutation(spans) for _ in range(schedule.epochs)])
    paces = pace(schedule.rate, -(-len(order) // batch))
    weights, moments, work = start.copy(), np.zeros((3, len(start))), Work.like(design)
    rates = np.ones_like(start) * rates
    shrinkage = schedule.decay, schedule.precision / np.diff(spans).sum()
    _descend(design, order, batch, paces, *shrinkage, start, rates, weights, moments, work)
    return weights


@inline
def load(features: Singles, work: Work) -> None:
    """Widen one note's features to doubles."""
    for f in range(features.shape[0]):
        for i in range(features.shape[1]):
            work.features[f, i] = features[f, i]


@inline
def add_features(strengths: Floats, work: Work, score: Floats) -> None:
    """Add the loaded features to a score, each by its strength."""
    for i in range(len(score) // WIDTH):
        lanes = view(score)[i]
        for f in range(len(strengths)):
            lanes = lanes + view(work.features, f)[i] * strengths[f]
        view(score)[i] = lanes


@inline
def add_degrees(liking: Floats, belief: Floats, work: Work, score: Floats) -> None:
    """Add to each interval's score the expected ``liking`` for the degree that it leads to."""
    lanes = fill(0.0)
    for mode in range(2):
        for degree in range(12):
            work.circle[degree] = work.circle[degree + 12] = liking[12 * mode + degree]
        for degree in range(12):
            lanes = lanes + view(work.circle, degree)[0] * belief[12 * mode + degree]
    view(work.by_class)[0] = lanes
    for i in range(len(_PITCH_CLASS)):
        score[i] += work.by_class[_PITCH_CLASS[i]]


@inline
def _score(design: Design, n: int, weights: Floats, work: Work, score: Floats) -> None:
    count, width, belief = len(work.strengths), len(score), design.beliefs[n]
    for i in range(width // WIDTH):
        lanes = fill(0.0)
        for offset in design.rows[n]:
            lanes = lanes + view(weights, offset)[i]
        for k in range(len(belief)):
            lanes = lanes + view(weights, 2 * count + k * width)[i] * belief[k]
        view(score)[i] = lanes
    gate, maturity = design.gate[n], design.maturity[n]
    for f in range(count):
        work.strengths[f] = weights[f] + maturity * weights[count + f] + weights[gate + f]
    load(design.features[n], work)
    add_features(work.strengths, work, score)
    if len(belief):
        add_degrees(weights[design.degrees[n] :], belief, work, score)


@inline
def _softmax(score: Floats, candidates: int) -> None:
    for i in range(candidates, len(score)):
        score[i] = _IMPOSSIBLE
    lanes, peak, mass = view(score), _IMPOSSIBLE, 0.0
    for i in range(len(score) // WIDTH):
        peak = max(peak, largest(lanes[i]))
    for i in range(len(score) // WIDTH):
        lanes[i] = exp2((lanes[i] - peak) * _LOG2_E)
        mass += total(lanes[i])
    for i in range(len(score) // WIDTH):
        lanes[i] = lanes[i] * (1 / mass)


@inline
def _add_gradient(design: Design, n: int, error: Floats, work: Work, gradient: Floats) -> None:
    """Carry the gradient of one note's scores back to the weights. This mirrors `_score`."""
    count, width, belief = len(work.strengths), len(error), design.beliefs[n]
    for i in range(width // WIDTH):
        lanes = view(error)[i]
        for offset in design.rows[n]:
            view(gradient, offset)[i] += lanes
        for k in range(len(belief)):
            view(gradient, 2 * count + k * width)[i] += lanes * belief[k]
    gate, maturity = design.gate[n], design.maturity[n]
    for f in range(count):
        lanes = fill(0.0)
        for i in range(width // WIDTH):
            lanes = lanes + view(work.features, f)[i] * view(error)[i]
        slope = total(lanes)
        gradient[f] += slope
        gradient[count + f] += maturity * slope
        gradient[gate + f] += slope
    if len(belief):
        view(work.by_class)[0] = 0.0
        for i in range(len(_PITCH_CLASS)):
            work.by_class[_PITCH_CLASS[i]] += error[i]
        for step in range(12):
            work.circle[step] = work.circle[step + 12] = work.by_class[step]
        for mode in range(2):
            lanes = fill(0.0)
            for degree in range(12):
                lanes = lanes + view(work.circle, 12 - degree)[0] * belief[12 * mode + degree]
            view(work.by_class)[0] = lanes
            for degree in range(12):
                gradient[design.degrees[n] + 12 * mode + degree] += work.by_class[degree]


@kernel
def _scores(design: Design, weights: Floats, work: Work, out: Floats) -> None:
    for n in range(len(out)):
        _score(design, n, weights, work, out[n])


@kernel
def _softmax_rows(scored: Floats, candidates: int) -> None:
    for n in range(len(scored)):
        _softmax(scored[n], candidates)


@kernel
def _descend(
    design: Design,
    spans: Ints,
    batch: int,
    paces: Floats,
    decay: float,
    precision_per_note: float,
    start: Floats,
    rates: Floats,
    weights: Floats,
    moments: Floats,
    work: Work,
) -> None:
    """Take a step of AdamW (Loshchilov and Hutter 2019) for each batch of melodies."""
    gradient, mean, square, error = moments[0], moments[1], moments[2], work.score
    for step in range(len(paces)):
        seen = 0
        for melody in range(step * batch, min((step + 1) * batch, len(spans))):
            for n in range(spans[melody, 0], spans[melody, 1]):
                if design.target[n] >= 0:
                    _score(design, n, weights, work, error)
                    _softmax(error, design.candidates)
                    error[design.target[n]] -= 1
                    _add_gradient(design, n, error, work, gradient)
                    seen += 1
        per_note, rate = 1 / max(seen, 1), paces[step]
        of_mean, of_square = 1 / (1 - _MOMENTUM ** (step + 1)), 1 / (1 - _SMOOTHING ** (step + 1))
        for w in range(len(weights)):
            moved = weights[w] - start[w]
            slope, gradient[w] = gradient[w] * per_note + precision_per_note * moved, 0.0
            mean[w] += (1 - _MOMENTUM) * (slope - mean[w])
            square[w] += (1 - _SMOOTHING) * (slope * slope - square[w])
            move = rates[w] * mean[w] * of_mean / (math.sqrt(square[w] * of_square) + 1e-8)
            weights[w] -= rate * (move + decay * moved)
