"""Small recurrent networks, which set the weights of the log-linear terms from the context.

Each is a GRU with PyTorch's gate equations. Its outputs are a score for each interval, a liking for
each degree of each mode, and a strength for each feature. ``training/melody.py`` trains them.
"""

import math
from typing import NamedTuple

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import WIDTH, Lanes, allocate, exp2, inline, kernel, maximum, view

from .context import COUNT, ROW, Context, previous
from .keys import KEYS
from .linear import Design, Work, add_degrees, add_features, load
from .notes import CANDIDATES, Notes

EMBEDDING, HIDDEN = 48, 64
OUTPUTS = CANDIDATES + KEYS + COUNT
_VECTORS = HIDDEN // WIDTH
_LOG2_E = 1 / math.log(2)
_GELU = 2 * math.sqrt(2 / math.pi)


class Networks(NamedTuple):
    """The weights of all the networks. Each matrix is (network, input, output)."""

    interval: Floats
    length: Floats
    ratio: Floats
    context: Floats
    gates: Floats  # reset, update and new, as are the next three
    gates_bias: Floats
    recurrent: Floats
    recurrent_bias: Floats
    hidden: Floats  # from the state and then the embedding
    coming: Floats
    output: Floats
    output_bias: Floats


def inputs_of(notes: Notes, rows: slice, context: Context) -> tuple[Ints, Ints, Ints, Floats]:
    """Give the interval, length and ratio of the note before each of these, and its context."""
    numbers = np.column_stack([2 * context.beliefs, context.summary])
    interval = previous(notes.interval, rows)
    return interval, notes.length_class[rows], notes.ratio_class[rows], numbers


def outputs_of(
    networks: Networks, notes: Notes, rows: slice, context: Context, coming: Ints, state: Floats
) -> Floats:
    """Run each network on from its ``state``, which is updated. Give (network, note, output).

    ``coming`` is the length class of each note that is predicted, where the listener is told it.
    """
    interval, length, ratio, numbers = inputs_of(notes, rows, context)
    outputs = np.empty((len(state), len(numbers), OUTPUTS))
    both = allocate(len(numbers), HIDDEN + EMBEDDING)
    recurrent = allocate(_VECTORS, HIDDEN, 3, WIDTH)
    for n, network in enumerate(map(Networks._make, zip(*networks, strict=True))):
        embedded = np.matmul(numbers, network.context, out=both[:, HIDDEN:])
        _embed((network.interval, network.length, network.ratio), (interval, length, ratio), both)
        gates, biases = embedded @ network.gates, (network.gates_bias, network.recurrent_bias)
        # Reordered so that the kernel reads straight through it, which is what bounds its speed.
        recurrent[:] = network.recurrent.reshape(HIDDEN, 3, _VECTORS, WIDTH).transpose(2, 0, 1, 3)
        _recur(gates, recurrent, *biases, notes.position[rows], state[n], both)
        _activate(hidden := both @ network.hidden, network.coming, coming)
        np.matmul(hidden, network.output, out=outputs[n])
        outputs[n] += network.output_bias
    return outputs


def scores(design: Design, outputs: Floats) -> Floats:
    """Score the candidates by each network's outputs: (network, note, padded candidates)."""
    scored = np.zeros((*outputs.shape[:2], ROW))
    scored[..., :CANDIDATES] = outputs[..., :CANDIDATES]
    _add_terms(design, outputs, Work.like(design), scored)
    return scored


@inline
def _logistic(x: Lanes) -> Lanes:
    return 1.0 / (1.0 + exp2(maximum(x, -700.0) * -_LOG2_E))


@kernel
def _embed(tables: tuple[Floats, ...], classes: tuple[Ints, ...], both: Floats) -> None:
    for n in range(len(both)):
        for kind in range(len(tables)):
            for i in range(EMBEDDING // WIDTH):
                view(both, n)[_VECTORS + i] += view(tables[kind], classes[kind][n])[i]


@kernel
def _recur(
    gates: Floats,
    recurrent: Floats,
    gates_bias: Floats,
    bias: Floats,
    position: Ints,
    state: Floats,
    out: Floats,
) -> None:
    for n in range(len(gates)):
        if position[n] == 0:  # nothing predicts a first note
            state[:], out[n, :HIDDEN] = 0.0, 0.0
            continue
        for r in range(_VECTORS):
            z, c = r + _VECTORS, r + 2 * _VECTORS
            reset, update, new = view(bias)[r], view(bias)[z], view(bias)[c]
            for unit in range(HIDDEN):
                row, h = view(recurrent[r], unit), state[unit]
                reset, update, new = reset + row[0] * h, update + row[1] * h, new + row[2] * h
            given, shift = view(gates, n), view(gates_bias)
            reset = _logistic(reset + given[r] + shift[r])
            update = _logistic(update + given[z] + shift[z])
            new = 2.0 * _logistic(2.0 * (given[c] + shift[c] + reset * new)) - 1.0  # tanh
            view(out, n)[r] = new + update * (view(state)[r] - new)
        for r in range(_VECTORS):
            view(state)[r] = view(out, n)[r]


@kernel
def _activate(hidden: Floats, embedding: Floats, coming: Ints) -> None:
    """Add the embedding of the coming note's length, and apply GELU in its tanh form."""
    for n in range(len(hidden)):
        for i in range(_VECTORS):
            x = view(hidden, n)[i] + view(embedding, coming[n])[i]
            view(hidden, n)[i] = x * _logistic(_GELU * x * (1.0 + 0.044715 * x * x))


@kernel
def _add_terms(design: Design, outputs: Floats, work: Work, scored: Floats) -> None:
    for n in range(len(design.features)):
        load(design.features[n], work)
        for network in range(len(outputs)):
            output, score = outputs[network, n], scored[network, n]
            add_degrees(output[CANDIDATES:], design.beliefs[n], work, score)
            add_features(output[CANDIDATES + KEYS :], work, score)
