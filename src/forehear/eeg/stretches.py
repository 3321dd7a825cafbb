"""The unbroken stretches of a recording, between its breaks, its gaps and what is marked as bad."""

from collections.abc import Sequence
from typing import NamedTuple

import mne
import numpy as np

from forehear.core.arrays import Flags, Ints

from .markers import BREAK

_SHORTEST_FLAT_S = 0.25
_SECONDS_AT_ONCE = 60
_DEAD_SHARE = 0.2


class Stretches(NamedTuple):
    """Each stretch's first sample and the sample after its last, counted from the file's start.

    ``dead`` are the channels that are flat, or not numbers, for much of the time. ``missing``
    counts the samples that hold no signal, though nothing marks them as bad.
    """

    starts: Ints
    stops: Ints
    dead: list[str]
    missing: int

    def containing(self, samples: Ints) -> Ints:
        """Give the number of the stretch that each sample lies in, or -1."""
        number = np.searchsorted(self.starts, samples, side="right") - 1
        return np.where(samples < np.append(self.stops, 0)[number], number, -1)


def find_stretches(raw: mne.io.BaseRaw, channels: Sequence[str]) -> Stretches:
    """Cut at breaks, at bad annotations, and where all channels are flat or any is not a number."""
    is_good, is_break = np.ones(raw.n_times, bool), np.zeros(raw.n_times + 1, bool)
    for name, start, stop in zip(raw.annotations.description, *annotated_samples(raw), strict=True):
        if BREAK.match(name):
            is_break[start] = True
        elif name.lower().startswith("bad"):
            is_good[start : max(stop, start + 1)] = False
    is_missing, is_dead = _without_signal(raw, channels, is_good)
    if is_dead.any() and not is_dead.all():  # they must not make gaps in the others
        is_missing, _ = _without_signal(raw, [*np.array(channels)[~is_dead]], is_good)
    missing = int(np.sum(is_good & is_missing))
    before, after = (np.pad(is_good & ~is_missing, side) for side in ((1, 0), (0, 1)))
    return Stretches(
        starts=np.flatnonzero(after & (~before | is_break)),
        stops=np.flatnonzero(before & (~after | is_break)),
        dead=[] if is_dead.all() else np.array(channels)[is_dead].tolist(),
        missing=missing,
    )


def annotated_samples(raw: mne.io.BaseRaw) -> tuple[Ints, Ints]:
    """Find where each annotation starts and stops. EEGLAB's breaks lie half a sample early."""
    starts_s = raw.annotations.onset - raw.first_time
    times_s = np.array([starts_s, starts_s + raw.annotations.duration])
    starts, stops = np.floor(times_s * raw.info["sfreq"] + 0.51).astype(int).clip(0, raw.n_times)
    return starts, stops


def _without_signal(
    raw: mne.io.BaseRaw, channels: Sequence[str], is_good: Flags
) -> tuple[Flags, Flags]:
    """Flag the samples with no signal, and the channels that often lack one while others do not."""
    from scipy.ndimage import binary_opening

    second = max(round(raw.info["sfreq"]), 2)
    is_held, is_lost, by_second = [], [], []
    for start in range(0, raw.n_times, _SECONDS_AT_ONCE * second):
        stop = min(start + _SECONDS_AT_ONCE * second, raw.n_times)
        data = raw.get_data(channels, max(start - 1, 0), stop, verbose="error")
        now = data[:, min(start, 1) :]
        before = data[:, :-1] if start else np.c_[data[:, :1], data[:, :-1]]
        is_same, is_finite = now == before, np.isfinite(now)
        is_held.append(is_same.all(axis=0))
        is_lost.append(~is_finite.all(axis=0))
        is_live = is_finite & ~is_same & is_good[start:stop]
        by_second.append(np.logical_or.reduceat(is_live, range(0, stop - start, second), axis=1))
    is_flat = binary_opening(
        np.hstack(is_held), np.ones(max(round(_SHORTEST_FLAT_S * second), 2), bool)
    )
    is_flat[:-1] |= is_flat[1:]  # the first of the equal samples differs from the one before it
    lives = np.hstack(by_second)
    is_dead = lives.sum(axis=1) < (1 - _DEAD_SHARE) * lives.any(axis=0).sum()
    return is_flat | np.hstack(is_lost), is_dead
