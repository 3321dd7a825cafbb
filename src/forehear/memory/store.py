"""The long-term store: cycles that ended earlier trials, and how often each was heard."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from forehear.core.arrays import Floats
from forehear.core.errors import InputError

_LEAST_MATCH = 0.8  # the share of tones that must agree, for two cycles to be the same
_FORGOTTEN = 0.02  # a pattern whose count falls below this is dropped
_MOST_PATTERNS = 200


@dataclass
class Store:
    """Each of the ``cycles`` is (tone, feature), and has one of the ``counts``."""

    cycles: list[Floats] = field(default_factory=list)
    counts: Floats = field(default_factory=lambda: np.zeros(0))

    def add(self, cycle: Floats, tolerance: Floats) -> None:
        """Count a cycle once more if it is stored under any rotation, and otherwise store it."""
        if alike := [e for e, other in enumerate(self.cycles) if len(other) == len(cycle)]:
            turns = sliding_window_view(np.vstack([cycle, cycle[:-1]]), len(cycle), axis=0)
            stored = np.array([self.cycles[e] for e in alike])[:, None]
            shares = agreement(stored, turns.swapaxes(1, 2), tolerance).max(axis=1)
            if shares.max() >= _LEAST_MATCH:
                self.counts[alike[shares.argmax()]] += 1
                return
        self.cycles.append(cycle)
        self.counts = np.append(self.counts, 1.0)

    def forget(self, retain: float) -> None:
        """Let every count fade by a trial's worth. If the store is full, the weakest go first."""
        counts = self.counts * retain
        strongest = np.argsort(counts, kind="stable")[-_MOST_PATTERNS:]
        kept = np.sort(strongest[counts[strongest] >= _FORGOTTEN])
        self.cycles, self.counts = [self.cycles[e] for e in kept], counts[kept]


def last_cycle(heard: Floats, periods: range, tolerance: Floats) -> Floats:
    """Take the end of a trial, with whichever of these periods repeats best there."""
    shares = [agreement(heard[n:][-n:], heard[:-n][-n:], tolerance) for n in periods]
    return heard[-periods[int(np.argmax(shares))] :].copy()


def agreement(a: Floats, b: Floats, tolerance: Floats) -> Floats:
    """Give the share of tones (..., tone, feature) that agree in every feature, or are silent."""
    is_same = (np.abs(a - b) <= tolerance) | (np.isnan(a) & np.isnan(b))
    return np.asarray(is_same.all(axis=-1).mean(axis=-1))


def checked_learning(learned: Any, pools: Sequence[Any]) -> dict[str, Any]:
    """Check the record of what a listener with these pools has learned."""
    try:
        counts = np.array(learned.get("lag_counts", []), np.float64, ndmin=1)
        patterns = list(learned.get("patterns", []))
        numbers = np.append(counts, [float(each["count"]) - _FORGOTTEN for each in patterns])
        cycles = [np.array(each["cycle"], np.float64) for each in patterns]
        is_sound = counts.ndim == 1 and np.isfinite(numbers).all() and (numbers >= 0).all()
        is_sound &= all(len(x) and x.shape[1:] == (len(pools),) for x in cycles)
        for f, pool in enumerate(pools):
            tones = np.nan_to_num(np.hstack([[], *(x[:, f] for x in cycles)]), posinf=-1)
            is_sound &= "labels" not in pool or np.isin(tones, range(len(pool["labels"]))).all()
    except (AttributeError, IndexError, KeyError, TypeError, ValueError):
        is_sound = False
    if not is_sound:
        raise InputError("learned must be as a stream gave it, and needs that listener's prior")
    return {"lag_counts": counts.tolist(), "patterns": patterns}
