"""Spike trains of many neurons over trials of any lengths."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.columns import column, numbers
from forehear.core.errors import InputError, check_number, listing

HALF_A_SPIKE = 0.5  # Jeffreys' prior on a rate, which keeps a silent neuron's offset finite
_MOST_NEURONS = 5000
_MOST_RATES = 100_000_000
_LONGEST_S = 100_000


@dataclass(frozen=True, eq=False)
class Spikes:
    """A spike is a position in ``trials`` and in ``neurons``, and a time since its trial began.

    Spikes are in order of trial, and then of time. A trial begins at ``start_s`` on its own clock.
    """

    trial: Ints
    neuron: Ints
    time_s: Floats
    durations_s: Floats
    trials: pd.Index
    neurons: pd.Index
    start_s: float = 0.0

    @classmethod
    def from_frame(
        cls, table: pd.DataFrame, duration_s: float | ArrayLike | None = None, *, start_s: float = 0
    ) -> Self:
        """From the columns ``trial``, ``neuron`` and ``time_s``, with a row for each spike.

        A row with no time only says that its trial and neuron exist. ``duration_s`` is one length,
        or one for each trial in sorted order; without it, the column of that name is used.
        """
        if not len(table):
            raise InputError("the table has no rows")
        trial, trials = pd.factorize(column(table, "trial"), sort=True)
        neuron, neurons = pd.factorize(column(table, "neuron"), sort=True)
        time_s = numbers(table, "time_s")
        is_spike = ~np.isnan(time_s)
        if unplaced := np.sum(is_spike & ((trial < 0) | (neuron < 0))):
            raise InputError(f"{unplaced} spike(s) have no trial or no neuron")
        if len(neurons) > _MOST_NEURONS:
            raise InputError(f"there are {len(neurons):,} neurons; keep at most {_MOST_NEURONS:,}")
        durations_s = _durations(table, trial, len(trials), duration_s)
        order = np.flatnonzero(is_spike)[np.lexsort((time_s[is_spike], trial[is_spike]))]
        trial, since_s = trial[order], time_s[order] - check_number("start_s", start_s, -1e9, 1e9)
        if (outside := (since_s < 0) | (since_s > durations_s[trial] + 1e-9)).any():
            first = outside.argmax()
            raise InputError(
                f"{outside.sum():,} spike(s) lie outside their trials, such as "
                f"{time_s[order][first]:g} s in trial {trials[trial[first]]}, which runs from "
                f"{start_s:g} to {start_s + durations_s[trial[first]]:g} s; mend the duration, "
                "the start or the unit"
            )
        return cls(trial, neuron[order], since_s, durations_s, trials, neurons, start_s)

    def to_frame(self) -> pd.DataFrame:
        """What `from_frame` reads, with a row of no time for each empty trial or silent neuron."""
        empty = np.setdiff1d(np.arange(len(self.trials)), self.trial)
        silent = np.setdiff1d(np.arange(len(self.neurons)), self.neuron)
        trial = np.concatenate([self.trial, empty, np.zeros_like(silent)])
        neuron = np.concatenate([self.neuron, np.zeros_like(empty), silent])
        no_times = np.full(len(empty) + len(silent), np.nan)
        columns = {
            "trial": self.trials[trial],
            "neuron": self.neurons[neuron],
            "time_s": np.append(self.start_s + self.time_s, no_times),
            "duration_s": self.durations_s[trial],
        }
        return pd.DataFrame(columns)

    def of_trials(self, positions: ArrayLike) -> Self:
        """The trials at these positions, or where a mask is true."""
        try:
            chosen = np.arange(len(self.trials))[np.atleast_1d(positions)]
        except IndexError:
            chosen = np.empty(0, np.int64)
        if not len(chosen):
            raise InputError(
                f"choose one or more trials, by positions from 0 to {len(self.trials) - 1} or by "
                "a mask over them all"
            )
        return self.windows(chosen, np.zeros(len(chosen)), self.durations_s[chosen])

    def windows(self, trial: Ints, from_s: Floats, to_s: Floats) -> Self:
        """Parts of trials, as trials of their own."""
        edges, kept = np.searchsorted(self.trial, [trial, trial + 1]), []
        ends_s = np.where(to_s < self.durations_s[trial] - 1e-9, to_s, np.inf)
        for first, last, *span_s in zip(*edges, from_s, ends_s, strict=True):
            kept.append(first + np.arange(*np.searchsorted(self.time_s[first:last], span_s)))
        window = np.repeat(np.arange(len(kept)), list(map(len, kept)))
        spike = np.concatenate(kept)
        return replace(
            self,
            trial=window,
            neuron=self.neuron[spike],
            time_s=self.time_s[spike] - from_s[window],
            durations_s=to_s - from_s,
            trials=self.trials[trial],
        )

    def in_parts(self, longest_s: float | Floats) -> Self:
        """Each trial cut into the fewest equal parts that are no longer than this."""
        return self.windows(*divided(self.durations_s, longest_s))

    def of_neurons(self, kept: Flags) -> Self:
        """The neurons where a mask is true."""
        own = kept[self.neuron]
        neuron = (np.cumsum(kept) - 1)[self.neuron[own]]
        trial, time_s, neurons = self.trial[own], self.time_s[own], self.neurons[kept]
        return replace(self, trial=trial, neuron=neuron, time_s=time_s, neurons=neurons)

    def among(self, neurons: Sequence[Any]) -> Self:
        """With these neurons, of which those that are new are silent."""
        position = pd.Index(map(str, neurons)).get_indexer(self.neurons.astype(str))
        if (position < 0).any():
            raise InputError(f"the model has no neuron {listing(self.neurons[position < 0])}")
        return replace(self, neuron=position[self.neuron], neurons=pd.Index(neurons))

    def steps(self, step_s: float) -> tuple[Ints, Floats]:
        """The trial and time of evenly spaced points through every trial."""
        counts = 1 + (self.durations_s / check_number("step_s", step_s, 1e-6) + 1e-9).astype(int)
        if counts.sum() * len(self.neurons) > _MOST_RATES:
            raise InputError(
                f"a step of {step_s:g} s makes over {_MOST_RATES:,} rates; lengthen it"
            )
        trial, place = _numbered(counts)
        return trial, place * np.float64(step_s)

    @cached_property
    def tick_s(self) -> float:
        """The resolution of the clock, as far as the spikes show it."""
        gaps_s = np.diff(np.unique(self.time_s.round(6)))
        return float(gaps_s.min(initial=self.durations_s.max()))

    def counts(self) -> Ints:
        """Of each neuron's spikes."""
        return np.bincount(self.neuron, minlength=len(self.neurons))

    def mean_rates_hz(self) -> Floats:
        """Each neuron's, under the prior, so that none is 0."""
        return np.asarray((self.counts() + HALF_A_SPIKE) / self.durations_s.sum())


def divided(durations_s: Floats, longest_s: float | Floats) -> tuple[Ints, Floats, Floats]:
    """Each trial in the fewest equal parts that are not too long: their trials, starts and ends."""
    counts = np.ceil(durations_s / longest_s - 1e-9).astype(np.int64).clip(1)
    (trial, part), length_s = _numbered(counts), durations_s / counts
    return trial, part * length_s[trial], (part + 1) * length_s[trial]


def _numbered(counts: Ints) -> tuple[Ints, Ints]:
    """For groups of these sizes, each member's group and its place there."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (counts.cumsum() - counts)[group]


def _durations(table: pd.DataFrame, trial: Ints, count: int, given: Any) -> Floats:
    if given is None:
        if "duration_s" not in table:
            raise InputError(
                "give the trials' length with --duration, or in a column duration_s; "
                f"the latest spike is at {table.time_s.max():g} s"
            )
        lengths = pd.Series(numbers(table, "duration_s")[trial >= 0]).groupby(trial[trial >= 0])
        if (lengths.nunique() != 1).any():
            raise InputError("each trial needs one value of duration_s")
        given = lengths.max()
    if np.shape(given) not in ((), (count,)):
        raise InputError(f"there are {count} trials, but {np.size(given)} durations")
    for duration_s in np.unique(given).tolist():
        check_number("a trial's duration", duration_s, 1e-3, _LONGEST_S)
    return np.full(count, np.asarray(given), np.float64)
