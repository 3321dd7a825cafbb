"""How many latents are there? The fewest that predict held-out neurons as well as any number."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.evidence import is_reliable
from forehear.core.parallel import parallel_map

from .model import GPFA, check_latents
from .spikes import Spikes

_TRIAL_FOLDS = 3
_FEWEST_TRIALS = 9  # to tell a gain from noise


def compare(
    spikes: Spikes, latents: int | Sequence[int], *, jobs: int | None = None
) -> pd.DataFrame:
    """Score each number of latents on new trials, with every third trial held out in turn.

    Parameters
    ----------
    spikes
        The recording. If it has fewer than nine trials, they are cut into parts that take turns.
    latents
        One or more numbers of latents.
    jobs
        How many cores to use; by default, all.

    Returns
    -------
    DataFrame
        A row for each number of ``latents``. ``bits_per_spike`` is `GPFA.score`, and
        ``beats_baseline`` says whether it is reliably above 0, the score of constant rates. If no
        row's is, nothing shared has been found. ``chosen`` is the fewest latents whose shortfall
        from the best is within its standard error, ``shortfall_error``.

    References
    ----------
    Adam (2018), section 2.4.4, for the model.

    Examples
    --------
    >>> from forehear.gp.kernels import ExponentiatedQuadratic
    >>> truth = GPFA(np.ones((10, 1)), np.full(10, 3.0), [ExponentiatedQuadratic(0.1)])
    >>> spikes, _ = truth.simulate([1.0] * 12, rng=0)
    >>> compare(spikes, 1, jobs=1).beats_baseline.tolist()
    [True]
    """
    given = np.ravel(latents).tolist()
    counts = sorted({check_latents(count, spikes) for count in given})
    if not counts:
        raise InputError("give one or more numbers of latents to compare")
    spikes = in_enough_parts(spikes)
    cases = [(count, fold) for count in counts for fold in range(_TRIAL_FOLDS)]
    # The largest models go first, so that no core is left alone with one at the end.
    scored = parallel_map(partial(_held_out, spikes), cases[::-1], jobs=jobs, processes=True)
    folds = np.arange(len(spikes.trials)) % _TRIAL_FOLDS
    gains = np.empty((len(counts), len(folds)))
    for (count, fold), nats in zip(cases[::-1], scored, strict=True):
        gains[counts.index(count), folds == fold] = nats
    fired = np.bincount(folds[spikes.trial], minlength=_TRIAL_FOLDS).clip(1)
    scores = gains @ np.eye(_TRIAL_FOLDS)[folds] / fired / np.log(2)
    shortfalls = scores[scores.mean(axis=1).argmax()] - scores
    errors = shortfalls.std(axis=1, ddof=1) / np.sqrt(_TRIAL_FOLDS)
    table = {
        "latents": counts,
        "bits_per_spike": scores.mean(axis=1),
        "shortfall_error": errors,
        "chosen": np.arange(len(counts)) == np.argmax(shortfalls.mean(axis=1) <= errors),
        "beats_baseline": [is_reliable(nats, tries=len(counts)) for nats in gains],
    }
    return pd.DataFrame(table)


def in_enough_parts(spikes: Spikes) -> Spikes:
    """Cut a few trials into parts, so that there are enough to measure a gain's spread over."""
    parts = -(-_FEWEST_TRIALS // len(spikes.trials))
    return spikes.in_parts(spikes.durations_s / parts) if parts > 1 else spikes


def _held_out(spikes: Spikes, case: tuple[int, int]) -> Floats:
    """Score each of a fold's trials. With too few neurons to fit, every gain is 0."""
    latents, fold = case
    is_held = np.arange(len(spikes.trials)) % _TRIAL_FOLDS == fold
    others = spikes.of_trials(~is_held)
    if (firing := int(np.count_nonzero(others.counts()))) < 2:
        return np.zeros(is_held.sum())
    return np.asarray(GPFA.fit(others, min(latents, firing)).gains(spikes.of_trials(is_held)))
