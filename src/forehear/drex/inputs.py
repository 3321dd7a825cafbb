"""Checks on the sequences that a listener is given."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, listing


def as_steps(x: ArrayLike) -> Floats:
    """A private (time, feature) copy of ``x``, with NaN for what is missing or masked."""
    try:
        if np.iscomplexobj(x):
            raise TypeError("it is complex")
        steps = np.array(x, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"the input must be an array of real numbers: {error}") from None
    if np.ma.isMaskedArray(x):
        steps[np.ma.getmaskarray(x)] = np.nan
    if steps.ndim not in (1, 2):
        raise InputError(f"the input must be (time,) or (time, feature); got shape {steps.shape}")
    if steps.size == 0:
        raise InputError("the input is empty")
    steps = steps.reshape(len(steps), -1)
    if np.isinf(steps).any():
        step = np.isinf(steps).any(axis=1).argmax()
        raise InputError(f"value number {step + 1} is infinite; a missing value is written NaN")
    return steps


def as_sequences(sequences: Iterable[ArrayLike]) -> list[ArrayLike]:
    given = list(sequences)
    if getattr(sequences, "ndim", None) == 2:
        raise InputError(
            "a list of sequences is needed; write [x] if x is (time, feature), "
            "or list(x) if each row is a sequence"
        )
    if not given or np.ndim(given[0]) == 0:
        raise InputError("a list of sequences is needed; write [x] for one")
    return given


def feature_names(names: Sequence[str] | None, count: int) -> list[str]:
    if names is None:
        return ["x"] if count == 1 else [f"x{number + 1}" for number in range(count)]
    names = [names] if isinstance(names, str) else [str(name) for name in names]
    if not len(set(names)) == len(names) == count:
        raise InputError(f"{count} features need {count} different names; got {listing(names)}")
    return names


def rows_by_group(groups: ArrayLike | None, steps: int) -> dict[object, Ints]:
    """The rows that carry each label, with labels in order of first appearance."""
    if groups is None:
        return {None: np.arange(steps)}
    labels = np.asarray(groups)
    if labels.shape != (steps,):
        raise InputError(f"groups needs a label for each of {steps} steps; got {labels.size}")
    rows: dict[object, list[int]] = {}
    for row, label in enumerate(labels.tolist()):
        if label is None or label != label:
            raise InputError(f"step number {row + 1} has no group")
        rows.setdefault(label, []).append(row)
    return {label: np.array(members) for label, members in rows.items()}
