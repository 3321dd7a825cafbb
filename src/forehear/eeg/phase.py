"""The change in phase locking at changepoints (Skerritt-Davis 3.2.4)."""

from dataclasses import dataclass

import mne
import numpy as np
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, check_integer, check_number
from forehear.core.rng import Seed, generator

from .channels import good_data

_FLAT = 1e-6  # of the channels' own size: what rounding leaves of a mean that is 0


@dataclass(frozen=True)
class PhaseChange:
    """Phase-locking values over ``trials``. ``null`` is the change at random changepoints."""

    before: float
    after: float
    null: Floats
    trials: int

    @property
    def change(self) -> float:
        return self.after - self.before

    @property
    def p(self) -> float:
        """Two-sided."""
        tail = min((self.null <= self.change).sum(), (self.null >= self.change).sum())
        return min(1.0, 2 * (float(tail) + 1) / (len(self.null) + 1))


def phase_locking_change(
    trials: mne.Epochs,
    changepoints_s: ArrayLike,
    tones_hz: float,
    *,
    tones: int = 7,
    permutations: int = 1000,
    rng: Seed = 0,
) -> PhaseChange:
    """Locking of the good channels' mean to the tones' rate, for so many ``tones`` either side.

    Each epoch is one melody, and should hold no silence. A trial is left out if its changepoint is
    missing, or too near an end. Pick channels first if the reference is their average.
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

    own = at[usable].astype(np.int64)
    count = check_integer("permutations", permutations, 20, 10**5)
    drawn = generator(rng).integers(width, last + 1, (count, len(own)))
    null = locking(drawn) - locking(drawn - width)
    return PhaseChange(float(locking(own - width)), float(locking(own)), null, len(own))
