"""How many latents are there? The fewest that predict held-out neurons as well as any number."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, check_integer
from forehear.core.parallel import parallel_map

from .model import GPFA, MOST_LATENTS
from .spikes import Spikes

_TRIAL_FOLDS = 3


def compare(
    spikes: Spikes, latents: int | Sequence[int], *, jobs: int | None = None
) -> pd.DataFrame:
    """`GPFA.score` for each number of ``latents``, with every third trial held out in turn.

    ``chosen`` is the fewest whose shortfall from the best is within its standard error.
    """
    given = np.ravel(latents).tolist()
    counts = sorted({check_integer("latents", count, 1, MOST_LATENTS) for count in given})
    if not counts:
        raise InputError("give one or more numbers of latents to compare")
    if len(spikes.trials) < _TRIAL_FOLDS:  # then parts of trials take turns
        spikes = spikes.in_parts(spikes.durations_s / _TRIAL_FOLDS)
    cases = [(count, fold) for count in counts for fold in range(_TRIAL_FOLDS)]
    # The largest models go first, so that no core is left alone with one at the end.
    scored = parallel_map(partial(_held_out, spikes), cases[::-1], jobs=jobs, processes=True)
    scores = np.reshape(list(scored)[::-1], (-1, _TRIAL_FOLDS))
    shortfalls = scores[scores.mean(axis=1).argmax()] - scores
    errors = shortfalls.std(axis=1, ddof=1) / np.sqrt(_TRIAL_FOLDS)
    table = {
        "latents": counts,
        "bits_per_spike": scores.mean(axis=1),
        "shortfall_error": errors,
        "chosen": np.arange(len(counts)) == np.argmax(shortfalls.mean(axis=1) <= errors),
    }
    return pd.DataFrame(table)


def _held_out(spikes: Spikes, case: tuple[int, int]) -> float:
    latents, fold = case
    is_held = np.arange(len(spikes.trials)) % _TRIAL_FOLDS == fold
    return float(GPFA.fit(spikes.of_trials(~is_held), latents).score(spikes.of_trials(is_held)))
