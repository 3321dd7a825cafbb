"""The scores to expect under the rule that a listener names the notes nearest to what it heard.

A wrong harmonic number is not a guess. At high numbers it moves the pitch so little that the right
note is often still the nearest, and at low numbers noise in the pitch can spoil a right number.
"""

from collections.abc import Callable, Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError

from .processor import OptimumProcessor

Spreads = Mapping[float, Floats]  # for each note that is played, by harmonic number

_MOST_NOTES = 40
_BINS = 120  # of heard pitch, across the notes. Beyond them, all pitches give the same answer


def nearest_scores(answered: pd.DataFrame, numbers: Ints, kind: str) -> Callable[[Spreads], Floats]:
    """Build a function from the partials' spreads to the (k, l) counts of right answers."""
    played = np.unique(answered[["f01_hz", "f02_hz"]])
    named = np.unique(answered[["answer1_hz", "answer2_hz"]])
    unplayed = named[~np.isclose(named[:, None], played, rtol=1e-3).any(axis=1) & (named > 0)]
    notes = np.log(np.union1d(played, unplayed))
    if not 2 <= len(notes) <= _MOST_NOTES:
        raise InputError(
            f"the trials and answers must have from 2 to {_MOST_NOTES} notes, but have "
            f'{len(notes)}; round the answers to the notes on offer, or give decision="guess"'
        )
    edges = np.linspace(notes[0], notes[-1], _BINS - 1)
    heard = np.r_[edges[0], (edges[1:] + edges[:-1]) / 2, edges[-1]]
    pairs = np.array(list(combinations(notes, 2)))
    both_heard = np.sort(np.dstack(np.meshgrid(heard, heard)))
    answers = pairs[np.square(both_heard[:, :, None] - pairs).sum(axis=-1).argmin(axis=-1)]
    is_named = {hz: (answers == np.log(hz)).any(axis=-1) for hz in played}
    counts = {
        pair: pd.crosstab(part.m, part.n).reindex(numbers, columns=numbers, fill_value=0).to_numpy()
        for pair, part in answered.groupby(["f01_hz", "f02_hz"])
    }

    def expected(spreads: Spreads) -> Floats:
        p = {hz: _heard_pitch(numbers, spreads[hz], edges - np.log(hz)) for hz in played}
        right = np.zeros((len(numbers), len(numbers)))
        for (low, high), count in counts.items():
            if kind == "one":
                right += count * (p[low] @ is_named[low] @ p[high].T)
                right += (count * (p[low] @ is_named[high] @ p[high].T)).T
            else:
                both = count * (p[low] @ (is_named[low] & is_named[high]) @ p[high].T)
                right += np.triu(both) + np.tril(both, -1).T
        return right

    return expected


def _heard_pitch(numbers: Ints, spreads: Floats, edges: Floats) -> Floats:
    """Give (k, bin) probabilities of the log of the pitch that is heard, over the true pitch."""
    k, sd = numbers[:, None], spreads[:, None]
    heard_k = np.arange(1, max(OptimumProcessor.highest_harmonic, numbers.max() + 1) + 1)
    ratios = np.log1p(1 / heard_k)
    p_at_most = ndtr((np.log1p(1 / k) - (ratios[1:] + ratios[:-1]) / 2) / sd)
    p_number = np.diff(p_at_most, prepend=0, append=1)
    errors = np.log(k * (k + 1) / (heard_k * (heard_k + 1))) / 2
    below = np.einsum("kj,kje->ke", p_number, ndtr((edges - errors[..., None]) * 2 / sd[..., None]))
    return np.asarray(np.diff(below, prepend=0, append=1))
