"""One compiled pass over the grid: the likelihood of responses, and each fold's predictions.

Each lane has a threshold. The odds against a response are a factor from the signal times one from
the threshold, so a trial needs no exponential. Probabilities are multiplied for as long as they
cannot underflow, so it needs hardly any logarithm either.
"""

import math
from typing import NamedTuple

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import (
    WIDTH,
    Lanes,
    View,
    exp2,
    fill,
    inline,
    kernel,
    largest,
    log2,
    maximum,
    view,
)

_NEGLIGIBLE_BITS = 70.0  # below the peak, where even all the cells together weigh nothing


class Trials(NamedTuple):
    """Trials sorted by fold, with their ``rows`` among the stimuli and their original ``places``.

    Fold f starts at ``bounds[2 * f]``. Its missed trials come last, from ``bounds[2 * f + 1]``.
    """

    rows: Ints
    is_no: Ints
    places: Ints
    bounds: Ints


class Work(NamedTuple):
    """Room for the values at one setting and softness.

    ``p`` (trial, lane) is the probability, with no lapse, of the response given, or else of 1.
    ``bits`` (lapse, fold, lane) is the log-likelihood of the other folds, and ``nats``
    (lapse, padded threshold) that of all the trials.
    """

    odds: Floats
    factors: Floats
    p: Floats
    bits: Floats
    nats: Floats


class FoldSums(NamedTuple):
    """Sums over cells, each weighted by its prior times the likelihood of the other folds.

    ``evidences`` (fold, lane) sums the weights, and ``predictions`` (trial, lane) the weighted
    probabilities of the response given, or else of 1. So that they cannot underflow, both are
    divided by the greatest likelihood so far, which is in ``peaks`` (fold,), in bits.
    """

    setting_prior: Floats
    softness_prior: Floats
    lapse_prior: Floats
    threshold_prior: Floats
    peaks: Floats
    evidences: Floats
    predictions: Floats


@kernel
def search(
    signals: Floats,
    trials: Trials,
    softnesses: Floats,
    lapses: Floats,
    thresholds: Floats,
    work: Work,
    out: Floats,
    sums: FoldSums | None,
) -> None:
    """Fill ``out`` (setting, softness, lapse, threshold) with nats, and add to any ``sums``."""
    rows, is_no, _, bounds = trials
    odds, all_odds, factors, p = work.odds, view(work.odds), view(work.factors), view(work.p)
    for setting in range(len(signals)):
        for s, softness in enumerate(softnesses):
            sharpness = 1 / (softness * math.log(2))
            for t in range(len(rows)):
                odds[t] = signals[setting, rows[t]] * (2 * is_no[t] - 1) * sharpness
            for i in range(len(odds) // WIDTH):
                all_odds[i] = exp2(all_odds[i])
            odds[len(rows) :] = 0
            for k in range(len(thresholds) // WIDTH):
                factors[0] = exp2(view(thresholds)[k] * sharpness)
                factors[1] = 1.0 / factors[0]
                for t in range(len(rows)):
                    p[t] = 1.0 / (1.0 + odds[t] * factors[is_no[t]])
                for j, lapse in enumerate(lapses):
                    bits = _split_likelihood(p, bounds, lapse, view(work.bits, j))
                    view(work.nats, j)[k] = bits * math.log(2)
                if sums is not None:
                    prior = sums.setting_prior[setting] * sums.softness_prior[s]
                    _add_cells(sums, prior * view(sums.threshold_prior)[k], trials, lapses, work)
            for j in range(len(lapses)):
                for k in range(out.shape[-1]):
                    out[setting, s, j, k] = work.nats[j, k]


@inline
def _split_likelihood(p: View, bounds: Ints, lapse: float, others: View) -> Lanes:
    """Return the bits of all the responses, and leave in ``others`` those without each fold."""
    floor, rise, folds, whole = lapse / 2, 1 - lapse, len(bounds) // 2, fill(0.0)
    run = int(-960 / math.log2(floor))
    for fold in range(folds):
        start, end, bits = bounds[2 * fold], bounds[2 * fold + 1], fill(0.0)
        while start < end:
            stop, even, odd = min(start + run, end), fill(1.0), fill(1.0)
            for t in range(start, stop - 1, 2):
                even *= floor + rise * p[t]
                odd *= floor + rise * p[t + 1]
            if (stop - start) % 2:
                even *= floor + rise * p[stop - 1]
            start, bits = stop, bits + log2(even * odd)
        others[fold] = bits
        whole += bits
    for fold in range(folds):
        others[fold] = whole - others[fold]
    return whole


@inline
def _add_cells(sums: FoldSums, prior: Lanes, trials: Trials, lapses: Floats, work: Work) -> None:
    """Add the cells of every lapse. A prediction is linear in the lapse, so they go in together."""
    evidences, predictions, p = view(sums.evidences), view(sums.predictions), view(work.p)
    for fold, last_peak in enumerate(sums.peaks):
        best = fill(-math.inf)
        for j in range(len(lapses)):
            best = maximum(best, view(work.bits, j)[fold])
        if largest(best) < last_peak - _NEGLIGIBLE_BITS:
            continue
        peak, mass, lapsed = max(last_peak, largest(best)), fill(0.0), fill(0.0)
        for j, lapse in enumerate(lapses):
            weight = prior * sums.lapse_prior[j] * exp2(view(work.bits, j)[fold] - peak)
            mass += weight
            lapsed += weight * lapse
        rescale = 1.0 if peak == last_peak else 2.0 ** (last_peak - peak)
        sums.peaks[fold], evidences[fold] = peak, rescale * evidences[fold] + mass
        floor, rise = 0.5 * lapsed, mass - lapsed
        for t in range(trials.bounds[2 * fold], trials.bounds[2 * fold + 2]):
            place = trials.places[t]
            predictions[place] = rescale * predictions[place] + (floor + rise * p[t])
