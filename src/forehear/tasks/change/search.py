"""One compiled pass over the grid: the likelihood of responses, and each fold's predictions.

Each lane has a threshold. The odds against a response are a factor from the signal times one from
the threshold, so a trial needs no exponential. With a floor of half the lapse rate, the response
then has the probability floor * (offset + odds) / (1 + odds), where the offset is 1 / floor - 1.
Numerators and denominators are multiplied over a *run* of trials, which is short enough that they
cannot overflow. So a trial needs no division and no logarithm either.
"""

import math
from typing import NamedTuple

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import (
    WIDTH,
    Lanes,
    View,
    allocate,
    exp2,
    fill,
    inline,
    kernel,
    largest,
    log2,
    maximum,
    padded,
    total,
    view,
    where_less,
)

_LAPSES_AT_ONCE = 3
_MOST_BITS = 1000  # in a product, either side of 1
_CERTAIN = 2.0**36  # times the offset, beyond which the odds leave nothing but the floor
_NEGLIGIBLE_BITS = 30.0  # below a fold's evidence. All such cells hold under 1e-9 of its posterior


class Trials(NamedTuple):
    """Trials sorted by fold, with their ``rows`` among the stimuli and their original ``places``.

    Fold f starts at ``bounds[f]``, and its missed trials come last. The others are cut into
    ``runs`` (run, start and stop), of which that fold's begin at ``first_runs[f]``.
    """

    rows: Ints
    is_no: Ints
    places: Ints
    bounds: Ints
    runs: Ints
    first_runs: Ints


class Work(NamedTuple):
    """Room for the values at one setting and softness.

    ``likelihoods`` is (lapse, run, lane). ``bits`` (lapse, lane) and ``nats`` (lapse, padded
    threshold) are of all the trials, and ``others`` (lapse, lane) leaves out a fold. ``scales``
    (lapse, run) is the floor to the power of a run's length.
    """

    most_odds: float
    runs_per_log: int
    runs_per_fold: int
    offsets: Floats
    scales: Floats
    margins: Floats
    signal_factors: Floats
    threshold_factors: Floats
    likelihoods: Floats
    bits: Floats
    others: Floats
    nats: Floats


class FoldSums(NamedTuple):
    """Sums over cells, each weighted by its prior times the likelihood of the other folds.

    ``evidences`` (fold, lane) sums the weights, and ``predictions`` (trial, lane) the weighted
    probabilities of the response given, or else of 1. So that they cannot underflow, both are
    divided by the greatest likelihood so far, which is in ``peaks`` (fold,), in bits. Cells with
    fewer bits than a fold's ``negligible`` are left out.
    """

    setting_prior: Floats
    softness_prior: Floats
    lapse_prior: Floats
    threshold_prior: Floats
    peaks: Floats
    negligible: Floats
    evidences: Floats
    predictions: Floats


def search(
    signals: Floats,
    rows: Ints,
    responses: Floats,
    folds: Ints,
    decision: tuple[Floats, Floats, Floats],
    sums: FoldSums | None,
) -> Floats:
    """Give the nats (setting, softness, lapse, threshold) of the responses, and add to any sums.

    ``decision`` has the softnesses, the lapses and the thresholds. A missed response is NaN.
    """
    softnesses, lapses, thresholds = decision
    floors = np.resize(lapses, len(lapses) + -len(lapses) % _LAPSES_AT_ONCE) / 2
    most_odds = _CERTAIN / floors.min()
    longest = int(_MOST_BITS / math.log2(2 * most_odds))
    trials = _in_runs(rows, responses, folds, longest)
    work = Work(
        most_odds=most_odds,
        runs_per_log=int(_MOST_BITS / -math.log2(floors.min())) // longest,
        runs_per_fold=np.diff(trials.first_runs).max(),
        offsets=1 / floors - 1,
        scales=floors[:, None] ** np.diff(trials.runs).T,
        margins=allocate(padded(len(rows))),
        signal_factors=allocate(padded(len(rows))),
        threshold_factors=allocate(2, WIDTH),
        likelihoods=allocate(len(floors), len(trials.runs), WIDTH),
        bits=allocate(len(lapses), WIDTH),
        others=allocate(len(lapses), WIDTH),
        nats=allocate(len(lapses), padded(len(thresholds))),
    )
    out = np.empty((len(signals), *map(len, decision)))
    thresholds = np.resize(thresholds, padded(len(thresholds)))
    _search(signals, trials, softnesses, lapses, thresholds, work, out, sums)
    return out


def _in_runs(rows: Ints, responses: Floats, folds: Ints, longest: int) -> Trials:
    groups = 2 * folds + np.isnan(responses)
    order = np.argsort(groups, kind="stable")
    bounds = np.searchsorted(groups[order], np.arange(2 * folds.max(initial=0) + 3))
    runs = np.array(
        [
            (start, min(start + longest, stop))
            for first, stop in bounds[:-1].reshape(-1, 2)
            for start in range(first, stop, longest)
        ],
        dtype=np.int64,
    ).reshape(-1, 2)
    is_no, bounds = (responses[order] == 0).astype(np.int64), bounds[::2].copy()
    return Trials(rows[order], is_no, order, bounds, runs, np.searchsorted(runs[:, 0], bounds))


@kernel
def _search(
    signals: Floats,
    trials: Trials,
    softnesses: Floats,
    lapses: Floats,
    thresholds: Floats,
    work: Work,
    out: Floats,
    sums: FoldSums | None,
) -> None:
    factors = view(work.threshold_factors)
    for setting in range(len(signals)):
        for t, row in enumerate(trials.rows):
            work.margins[t] = signals[setting, row] * (2 * trials.is_no[t] - 1)
        for s, softness in enumerate(softnesses):
            sharpness = 1 / (softness * math.log(2))
            for i in range(len(work.margins) // WIDTH):
                view(work.signal_factors)[i] = exp2(view(work.margins)[i] * sharpness)
            for k in range(len(thresholds) // WIDTH):
                factors[0] = exp2(view(thresholds)[k] * sharpness)
                factors[1] = 1.0 / factors[0]
                _weigh_runs(trials, work)
                best, least = fill(-math.inf), fill(1.0)
                for j in range(len(lapses)):
                    likelihoods = view(work.likelihoods, j)
                    bits = _log_product(likelihoods, 0, len(trials.runs), work.runs_per_log)
                    view(work.bits)[j], view(work.nats, j)[k] = bits, bits * math.log(2)
                    best = maximum(best, bits)
                    for run in range(len(trials.runs) if sums is not None else 0):
                        least = where_less(likelihoods[run], least, likelihoods[run], least)
                if sums is not None:
                    # No fold can have cost more than its runs would, were each the least likely.
                    most_bits = largest(best - work.runs_per_fold * log2(least))
                    prior = sums.setting_prior[setting] * sums.softness_prior[s]
                    priors = prior * view(sums.threshold_prior)[k]
                    for fold, negligible in enumerate(sums.negligible):
                        if most_bits > negligible:
                            _add_cells(sums, fold, priors, trials, lapses, work)
            for j in range(len(lapses)):
                for k in range(out.shape[-1]):
                    out[setting, s, j, k] = work.nats[j, k]
        if sums is not None:
            for fold, peak in enumerate(sums.peaks):
                evidence = peak + math.log2(total(view(sums.evidences)[fold]))
                sums.negligible[fold] = evidence - _NEGLIGIBLE_BITS


@inline
def _weigh_runs(trials: Trials, work: Work) -> None:
    """Fill in each run's likelihood, for three lapses at a time so that no product must wait."""
    offsets, most = work.offsets, work.most_odds
    for j in range(0, len(offsets), _LAPSES_AT_ONCE):
        offset_a, offset_b, offset_c = offsets[j], offsets[j + 1], offsets[j + 2]
        for run in range(len(trials.runs)):
            a = b = c = denominator = fill(1.0)
            for t in range(trials.runs[run, 0], trials.runs[run, 1]):
                odds = _odds(trials, work, t)
                odds = where_less(odds, most, odds, most)
                a, b, c = a * (offset_a + odds), b * (offset_b + odds), c * (offset_c + odds)
                denominator += denominator * odds
            inverse = 1.0 / denominator
            view(work.likelihoods, j)[run] = a * inverse * work.scales[j, run]
            view(work.likelihoods, j + 1)[run] = b * inverse * work.scales[j + 1, run]
            view(work.likelihoods, j + 2)[run] = c * inverse * work.scales[j + 2, run]


@inline
def _odds(trials: Trials, work: Work, t: int) -> Lanes:
    factor: float = work.signal_factors[t]
    return factor * view(work.threshold_factors)[trials.is_no[t]]


@inline
def _log_product(factors: View, start: int, stop: int, at_once: int) -> Lanes:
    bits = fill(0.0)
    while start < stop:
        product = fill(1.0)
        for i in range(start, min(start + at_once, stop)):
            product *= factors[i]
        start, bits = start + at_once, bits + log2(product)
    return bits


@inline
def _add_cells(
    sums: FoldSums, fold: int, priors: Lanes, trials: Trials, lapses: Floats, work: Work
) -> None:
    """Add the cells of every lapse. A prediction is linear in the lapse, so they go in together."""
    first, last, best = trials.first_runs[fold], trials.first_runs[fold + 1], fill(-math.inf)
    others, evidences, predictions = view(work.others), view(sums.evidences), view(sums.predictions)
    for j in range(len(lapses)):
        left_out = _log_product(view(work.likelihoods, j), first, last, work.runs_per_log)
        others[j] = view(work.bits)[j] - left_out
        best = maximum(best, others[j])
    if largest(best) < sums.negligible[fold]:
        return
    peak, mass, lapsed = max(sums.peaks[fold], largest(best)), fill(0.0), fill(0.0)
    for j, lapse in enumerate(lapses):
        weight = priors * sums.lapse_prior[j] * exp2(others[j] - peak)
        mass += weight
        lapsed += weight * lapse
    rescale = 1.0 if peak == sums.peaks[fold] else 2.0 ** (sums.peaks[fold] - peak)
    sums.peaks[fold], evidences[fold] = peak, rescale * evidences[fold] + mass
    floor, rise = 0.5 * lapsed, mass - lapsed
    for t in range(trials.bounds[fold], trials.bounds[fold + 1]):
        place, p = trials.places[t], 1.0 / (1.0 + _odds(trials, work, t))
        predictions[place] = rescale * predictions[place] + (floor + rise * p)
