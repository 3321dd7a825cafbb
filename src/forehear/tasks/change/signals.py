"""A D-REX variant's decision signal on each stimulus, at every setting of its parameters."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError
from forehear.core.simd import WIDTH
from forehear.drex import DREX
from forehear.drex.integration import Operator
from forehear.drex.sweep import Batch
from forehear.fitting.parameters import Parameter

_MOST_TABLE_ROWS = 8_000_000  # steps times memory times the tables held at once: 1 GB
_KEPT_BYTES = 200_000_000


class SingleRuns:
    """The latest runs on one feature, which all the late variants of an order have in common."""

    def __init__(self) -> None:
        self._runs: OrderedDict[str, Floats] = OrderedDict()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return SingleRuns, ()  # another process starts with none

    def get(self, key: str, run: Callable[[], Floats]) -> Floats:
        with self._lock:
            result = self._runs.get(key)
        if result is None:
            result = run()
            with self._lock:
                self._runs[key] = result
                while sum(kept.nbytes for kept in self._runs.values()) > _KEPT_BYTES:
                    self._runs.popitem(last=False)
        return result


def decision_signals(
    base: DREX,
    signal: str,
    parameters: Sequence[Parameter],
    stimuli: pd.DataFrame,
    runs: SingleRuns,
) -> Floats:
    """Give an axis for each memory and noise, the hazard and any weight, and then the stimuli."""

    def values(kind: str) -> list[Floats]:
        return [p.values for p in parameters if p.is_called(kind)]

    longest, noises, (hazards,) = (
        int(stimuli.sequence.map(len).max()),
        values("noise"),
        values("hazard"),
    )
    memories = [np.minimum(each, longest + 1).astype(np.int64) for each in values("memory")]
    if (
        longest * np.hstack(memories).max() * (4 + len(noises[-1]) * (len(noises) - 1))
        > _MOST_TABLE_ROWS
    ):
        raise InputError(
            f"a trial of {longest:,} steps is too long for these memories; use a longer --frame, "
            "or a shorter --range of memory"
        )
    weights = values("weight")[0] if values("weight") else [0.5]
    operators = [Operator(base.operator or "product", weight) for weight in weights]
    shape = [len(p.values) for p in parameters]
    out = np.empty((*shape[: len(memories) + len(noises) + 1], len(operators), len(stimuli)))
    for chosen in _batches(stimuli):
        batch = stimuli.iloc[chosen]
        if base.integration == "late":
            singles = [
                _single(base, signal, f, memories[f], noises[f], hazards, batch, runs)
                for f in (0, 1)
            ]
            out[..., chosen] = _late(singles[0], singles[1], operators)
        else:
            out[..., chosen] = _shared(base, signal, memories[0], noises, hazards, operators, batch)
    return out.reshape(*shape, len(stimuli))


def _batches(stimuli: pd.DataFrame) -> Iterator[Ints]:
    """Batch stimuli of like lengths, so that few lanes are idle."""
    order = np.argsort(stimuli.sequence.map(len).to_numpy(), kind="stable")
    return (order[start : start + WIDTH] for start in range(0, len(order), WIDTH))


def _shared(
    base: DREX,
    signal: str,
    memories: Ints,
    noises: Sequence[Floats],
    hazards: Floats,
    operators: Sequence[Operator],
    stimuli: pd.DataFrame,
) -> Floats:
    """With one set of beliefs: (memory, each feature's noise, hazard, operator, stimulus)."""
    batch = Batch(list(stimuli.sequence), int(memories.max()))

    def tables(f: int) -> Iterator[Floats]:
        return (batch.densities(replace(base, noise=noise).families[f], f) for noise in noises[f])

    def run(table: Floats) -> Floats:
        return batch.decisive(batch.signals(table, memories, hazards, signal), signal)

    if len(noises) == 1:
        results = np.array([[run(table)] for table in tables(0)])
        return results.transpose(2, 0, 3, 1, 4)
    seconds = list(tables(1))
    results = np.array(
        [[[run(operator([a, b])) for operator in operators] for b in seconds] for a in tables(0)]
    )
    return results.transpose(3, 0, 1, 4, 2, 5)


def _single(
    base: DREX,
    signal: str,
    f: int,
    memories: Ints,
    noises: Floats,
    hazards: Floats,
    stimuli: pd.DataFrame,
    runs: SingleRuns,
) -> Floats:
    """One feature alone: (memory, noise, hazard, step, stimulus), at the steps that can decide."""

    def run() -> Floats:
        sequences = [x[:, [f]] for x in stimuli.sequence]
        batch, results = Batch(sequences, int(memories.max())), []
        for noise in noises:
            table = batch.densities(replace(base, noise=noise).families[f], 0)
            signals = batch.signals(table, memories, hazards, signal)
            if signal == "change_probability":
                results.append(batch.decisive(signals, signal)[..., None, :])
            else:
                results.append(batch.in_time(signals, max(map(len, sequences))))
        return np.stack(results, axis=1)

    settings = [each.tolist() for each in (memories, noises, hazards)]
    family = base.families[f]
    return runs.get(
        repr([f, family.order, family.prior, signal, settings, [*stimuli.stimulus_key]]), run
    )


def _late(first: Floats, second: Floats, operators: Sequence[Operator]) -> Floats:
    """(each feature's memory, each feature's noise, hazard, operator, stimulus)."""
    (memories, noises, hazards, _, count), others = first.shape, second.shape[:2]
    out = np.empty((memories, others[0], noises, others[1], hazards, len(operators), count))
    # NumPy is much faster with the steps on the first axis, and long rows to combine.
    rows = np.ascontiguousarray(second.transpose(3, 2, 4, 0, 1))
    for m, n, (k, operator) in product(range(memories), range(noises), enumerate(operators)):
        combined = operator([first[m, n].swapaxes(0, 1)[..., None, None], rows])
        out[m, :, n, :, :, k] = np.fmax.reduce(combined, initial=0).transpose(2, 3, 0, 1)
    return out
