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
    """The spike times of many neurons, over trials of any lengths.

    Make one with `from_frame`. Spikes are in order of trial, and then of time.

    Parameters
    ----------
    trial, neuron : (spike,)
        Each spike's position in ``trials`` and in ``neurons``.
    time_s : (spike,)
        Each spike's time since its trial began.
    durations_s : (trial,)
        The length of each trial.
    trials, neurons
        The names of the trials and of the neurons.
    start_s
        The time at which every trial begins, on the clock of the table that it came from.

    Examples
    --------
    >>> table = pd.DataFrame({"trial": 1, "neuron": ["a", "b", "a"], "time_s": [0.1, 0.2, 0.7]})
    >>> Spikes.from_frame(table, duration_s=1).counts().tolist()
    [2, 1]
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
        """Read a table that has a row for each spike.

        Parameters
        ----------
        table
            The columns ``trial``, ``neuron`` and ``time_s``. A row with no time only says that its
            trial and neuron exist.
        duration_s
            The length of all trials, or of each in sorted order. By default, the column of this
            name is used.
        start_s
            The time at which each trial begins, such as -0.5 for half a second before a stimulus.

        Returns
        -------
        Spikes
            The recording.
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
        """Write the spikes as the table that `from_frame` reads.

        Returns
        -------
        DataFrame
            A row for each spike, and one with no time for each empty trial or silent neuron.
        """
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
        """Select some of the trials.

        Parameters
        ----------
        positions
            Their positions from 0, or a mask over all trials.

        Returns
        -------
        Spikes
            Those trials, in the order given.
        """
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
        """Cut windows out of trials, and treat each as a trial.

        Parameters
        ----------
        trial : (window,)
            The position of each window's trial.
        from_s, to_s : (window,)
            Where each window starts and ends, since its trial began.

        Returns
        -------
        Spikes
            A trial for each window, with times counted from its start.
        """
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
        """Cut each trial into the fewest equal parts that are short enough.

        Parameters
        ----------
        longest_s : float or (trial,)
            The greatest length of a part.

        Returns
        -------
        Spikes
            A trial for each part.
        """
        return self.windows(*divided(self.durations_s, longest_s))

    def of_neurons(self, kept: Flags) -> Self:
        """Select some of the neurons.

        Parameters
        ----------
        kept : (neuron,)
            A mask that is true for the neurons to keep.

        Returns
        -------
        Spikes
            The same trials, with those neurons alone.
        """
        is_kept = kept[self.neuron]
        neuron = (np.cumsum(kept) - 1)[self.neuron[is_kept]]
        trial, time_s, neurons = self.trial[is_kept], self.time_s[is_kept], self.neurons[kept]
        return replace(self, trial=trial, neuron=neuron, time_s=time_s, neurons=neurons)

    def among(self, neurons: Sequence[Any]) -> Self:
        """Renumber the neurons to match a longer list, such as a model's.

        Parameters
        ----------
        neurons
            Names, among which must be all of this recording's. The others are silent.

        Returns
        -------
        Spikes
            The same spikes, with those ``neurons``.
        """
        position = pd.Index(map(str, neurons)).get_indexer(self.neurons.astype(str))
        if (position < 0).any():
            raise InputError(f"the model has no neuron {listing(self.neurons[position < 0])}")
        return replace(self, neuron=position[self.neuron], neurons=pd.Index(neurons))

    def steps(self, step_s: float) -> tuple[Ints, Floats]:
        """Lay evenly spaced points through every trial.

        Parameters
        ----------
        step_s
            The time between points.

        Returns
        -------
        trial, time_s : (point,)
            The position of each point's trial, and its time since that trial began.
        """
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
        """Count each neuron's spikes.

        Returns
        -------
        (neuron,)
            The counts, over all trials.
        """
        return np.bincount(self.neuron, minlength=len(self.neurons))

    def mean_rates_hz(self) -> Floats:
        """Estimate each neuron's mean rate, adding half a spike so that none is 0.

        Returns
        -------
        (neuron,)
            The rates, in hertz.
        """
        return np.asarray((self.counts() + HALF_A_SPIKE) / self.durations_s.sum())


def divided(durations_s: Floats, longest_s: float | Floats) -> tuple[Ints, Floats, Floats]:
    """Cut each trial into the fewest equal parts that fit. Give their trials, starts and ends."""
    counts = np.ceil(durations_s / longest_s - 1e-9).astype(np.int64).clip(1)
    (trial, part), length_s = _numbered(counts), durations_s / counts
    return trial, part * length_s[trial], (part + 1) * length_s[trial]


def _numbered(counts: Ints) -> tuple[Ints, Ints]:
    """Give each member's group and its place there, for groups of these sizes."""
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
