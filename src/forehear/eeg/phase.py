"""The change in phase locking at changepoints (Skerritt-Davis 2020, section 3.2.4)."""

from dataclasses import dataclass

import mne
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, check_integer, check_number
from forehear.core.report import Report
from forehear.core.rng import Seed, generator

from .channels import good_data

_FLAT = 1e-6  # of the channels' own size: what rounding leaves of a mean that is 0


@dataclass(frozen=True, repr=False)
class PhaseChange(Report):
    """Phase-locking values over ``trials``. ``null`` is the change at random changepoints."""

    kind = "phase-change"

    before: float
    after: float
    null: Floats
    trials: int

    @property
    def change(self) -> float:
        """The phase-locking value after the changepoints, less that before them."""
        return self.after - self.before

    @property
    def p(self) -> float:
        """The two-sided p of the change, among those at random changepoints."""
        tail = min((self.null <= self.change).sum(), (self.null >= self.change).sum())
        return min(1.0, 2 * (float(tail) + 1) / (len(self.null) + 1))

    def to_frame(self) -> pd.DataFrame:
        """Give the measures as one row."""
        return pd.DataFrame(
            [{n: getattr(self, n) for n in ("before", "after", "change", "p", "trials")}]
        )

    def _extent(self) -> str:
        return f"from {self.before:.3f} to {self.after:.3f}, p = {self.p:.2g}"


def phase_locking_change(
    trials: mne.Epochs,
    changepoints_s: ArrayLike,
    tones_hz: float,
    *,
    tones: int = 7,
    permutations: int = 1000,
    rng: Seed = 0,
) -> PhaseChange:
    """Measure how phase locking to the rate of the tones changes at the changepoints.

    Parameters
    ----------
    trials
        An epoch for each melody, with no silence in it. The mean of the good channels is used, so
        pick some first if the reference is their average.
    changepoints_s : (trial,)
        In seconds. A trial is left out if its changepoint is NaN, or too near an end.
    tones_hz
        How many tones there are each second.
    tones
        How many are measured on each side of a changepoint.
    permutations, rng
        How many sets of random changepoints to draw for the test, and their seed.

    Returns
    -------
    PhaseChange
        The phase-locking values ``before`` and ``after``, with their ``change`` and its ``p``.

    References
    ----------
    Skerritt-Davis (2020), section 3.2.4.

    Examples
    --------
    >>> t, noise = np.arange(400) / 100, np.random.default_rng(0).normal(size=(30, 1, 400))
    >>> waves = noise + np.sin(2 * np.pi * 5 * t) * (t < 2)
    >>> trials = mne.EpochsArray(waves, mne.create_info(1, 100, "eeg"), verbose=False)
    >>> phase_locking_change(trials, [2] * 30, 5).change < -0.5
    True
    """
    rate_hz, given = trials.info["sfreq"], np.asarray(changepoints_s, dtype=np.float64)
    check_number("tones_hz", tones_hz, 0.01, rate_hz / 2)
    data = good_data(trials)
    signals = data.mean(axis=1)
    if signals.std() <= _FLAT * data.std():
        raise InputError(
            "the channels' mean is flat, as it is under an average reference; pick some of them"
        )
    if given.shape != (len(signals),):
        raise InputError(f"there are {len(signals)} trials, but {given.size} changepoints")
    width = round(check_integer("tones", tones, 1, 1000) * rate_hz / tones_hz)
    at, last = np.rint((given - trials.tmin) * rate_hz), signals.shape[1] - width
    usable = (at >= width) & (at <= last)
    if usable.sum() < 2:
        raise InputError(f"fewer than two changepoints have {tones} tones before and after them")
    # Phase counts from the trial's start, so a changepoint need not be at a tone's onset.
    turned = signals[usable] * np.exp(-2j * np.pi * tones_hz * trials.times)
    sums, rows = np.pad(turned.cumsum(axis=1), ((0, 0), (1, 0))), np.arange(len(turned))

    def locking(starts: Ints) -> Floats:
        phases = np.angle(sums[rows, starts + width] - sums[rows, starts])
        return np.asarray(np.abs(np.exp(1j * phases).mean(axis=-1)))

    changes = at[usable].astype(np.int64)
    count = check_integer("permutations", permutations, 20, 10**5)
    drawn = generator(rng).integers(width, last + 1, (count, len(changes)))
    null = locking(drawn) - locking(drawn - width)
    return PhaseChange(float(locking(changes - width)), float(locking(changes)), null, len(changes))
