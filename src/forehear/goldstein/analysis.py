"""The measures of Houtsma and Beerends, for trials of the two-notes paradigm.

The trials have the fundamentals f01_hz and f02_hz, their lower harmonic numbers m and n, and the
notes named, answer1_hz and answer2_hz. Pr[k] is the probability of identifying the lower harmonic
number k of a note. A listener who misses it may still name the right note; without an allowance for
that, Pr[k] comes out far too high.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize
from scipy.special import ndtr

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.columns import column
from forehear.core.errors import InputError, check_choice
from forehear.core.rng import Seed

from .decisions import nearest_scores
from .processor import NOTES_HZ, OptimumProcessor, partials_of

_SPREADS = np.geomspace(1.0, 1e-4, 2000)
_SMALLEST_P = 1e-6


def scores(trials: pd.DataFrame, kind: str = "both") -> pd.DataFrame:
    """Tabulate the share of right answers by the two notes' lower harmonic numbers.

    Parameters
    ----------
    trials
        The trials and their answers. Those with no answer are left out.
    kind
        "both" is Pc(k, l): both notes are right, with k <= l. "one" is Pc(k | l): the note with
        number k is right, whatever became of the note with number l.

    Returns
    -------
    DataFrame
        For each ``k`` and ``l``, the number of ``trials`` and the share that were ``correct``.

    References
    ----------
    Houtsma and Beerends, section III.

    Examples
    --------
    >>> played = {"f01_hz": 200, "f02_hz": 300, "m": 3, "n": 5}
    >>> scores(pd.DataFrame({**played, "answer1_hz": 200, "answer2_hz": [300, 250]}))
       k  l  trials  correct
    0  3  5       2      0.5
    """
    answered = _answered(trials)
    answers_hz = answered[["answer1_hz", "answer2_hz"]].to_numpy()
    low, high = (
        np.isclose(answers_hz, answered[[name]], rtol=1e-3).any(axis=1)
        for name in ("f01_hz", "f02_hz")
    )
    m, n = answered.m.to_numpy(), answered.n.to_numpy()
    if check_choice("kind", kind, ("both", "one")) == "both":
        table = pd.DataFrame({"k": np.minimum(m, n), "l": np.maximum(m, n), "right": low & high})
    else:
        table = pd.DataFrame({"k": np.r_[m, n], "l": np.r_[n, m], "right": np.r_[low, high]})
    return table.groupby(["k", "l"]).right.agg(trials="size", correct="mean").reset_index()


def harmonic_accuracy(
    trials: pd.DataFrame,
    kind: str = "one",
    *,
    decision: str = "nearest",
    notes: int = len(NOTES_HZ),
) -> "pd.Series[float]":
    """Estimate Pr[k], the probability of identifying a harmonic number, by minimum chi-square.

    Parameters
    ----------
    trials
        The trials and their answers.
    kind
        Which `scores` to fit: "one" or "both".
    decision
        How the listener is taken to answer. With "nearest", it names the pair of notes nearest to
        the pitches that it heard, as `OptimumProcessor` does. With "guess", it names a note whose
        harmonic number it identified, and otherwise guesses.
    notes
        For "guess", the number of notes to guess among. "nearest" takes the notes from the trials.

    Returns
    -------
    Series
        Pr[k] by ``k``. Its ``attrs`` have the fit's ``chi_square`` and number of ``cells``.

    References
    ----------
    Houtsma and Beerends, section III. They leave the decision rule to another article, so both
    rules are ours.

    Examples
    --------
    >>> from forehear.stimuli import TwoNotes
    >>> trials = TwoNotes(ears="diotic", harmonics=[3, 9]).design(rng=0)
    >>> answers = OptimumProcessor(parsing="known").answer(trials, hearings=100, rng=0)
    >>> harmonic_accuracy(answers).round(1).to_dict()
    {3: 0.9, 9: 0.3}
    """
    table = scores(trials, kind)
    numbers, places = np.unique(table[["k", "l"]].to_numpy(), return_inverse=True)
    if len(numbers) < 2:
        raise InputError("the trials need at least two harmonic numbers")

    places = places.reshape(-1, 2).T
    is_nearest = check_choice("decision", decision, ("nearest", "guess")) == "nearest"
    nearest = nearest_scores(_answered(trials), numbers, kind) if is_nearest else None
    played = np.unique(trials[["f01_hz", "f02_hz"]].dropna())

    def misfit(log_spreads: Floats, shape: Floats) -> Floats:
        spreads = np.exp(log_spreads) * shape  # (note, k)
        if nearest:
            p = nearest(dict(zip(played, spreads, strict=True)))[*places] / table.trials.to_numpy()
        else:
            p = _guessing_scores(expected_accuracy(numbers, spreads[0])[places], kind, notes)
        p = p.clip(_SMALLEST_P, 1 - _SMALLEST_P)
        return np.asarray((table.correct - p) * np.sqrt(table.trials / (p * (1 - p))))

    start, low, high = (
        np.log(_spreads(numbers, np.full(len(numbers), p))) for p in (0.6, 1 - _SMALLEST_P, 0)
    )
    shape = np.ones((len(played), len(numbers)))
    # A harmonic number lies at another frequency in each note, and so has another noise. How the
    # noise varies is taken from the last round's fit.
    for _ in range(3 if nearest else 1):
        best = optimize.least_squares(misfit, start, bounds=(low, high), args=(shape,))
        p = expected_accuracy(numbers, np.exp(best.x) * shape).mean(axis=0)
        by_note = _smoothed(numbers, p, played)[1]
        start, shape = best.x, by_note / by_note.mean(axis=0)
    accuracy = pd.Series(p, pd.Index(numbers, name="k"), name="accuracy")
    accuracy.attrs = {"chi_square": 2 * best.cost, "cells": len(table)}
    return accuracy


def expected_accuracy(k: ArrayLike, spread: ArrayLike) -> Floats:
    """Compute Pr[k] in closed form, from the noise on a note's two partials.

    Parameters
    ----------
    k
        The lower harmonic number.
    spread
        The root sum of squares of the two partials' sigma / f. It broadcasts with ``k``.

    Returns
    -------
    array
        The probability that the partials' ratio is nearest to (k + 1) / k.

    Examples
    --------
    >>> expected_accuracy([3, 9], 0.014).round(2).tolist()
    [0.99, 0.31]
    """
    with np.errstate(divide="ignore"):
        below, at, above = (np.log1p(1 / np.add(k, step, dtype=np.float64)) for step in (-1, 0, 1))
    return np.asarray(ndtr((below - at) / 2 / spread) + ndtr((at - above) / 2 / spread) - 1)


def coding_noise(
    accuracy: "pd.Series[float]", *, notes_hz: ArrayLike = NOTES_HZ
) -> "pd.Series[float]":
    """Infer the frequency coding noise, sigma / f, from Pr[k].

    Each Pr[k] pools two partials of several notes. Where the noise function is steep, that average
    differs from its value at their middle, and a smooth curve through all the estimates corrects
    for this. Where Pr[k] is near 1, sigma is hardly constrained.

    Parameters
    ----------
    accuracy
        Pr[k] by k, as `harmonic_accuracy` gives it.
    notes_hz : (note,)
        The fundamentals that were played.

    Returns
    -------
    Series
        sigma / f by ``frequency_hz``, which is k + 1/2 times the mean fundamental.

    References
    ----------
    Houtsma and Beerends, section III and figure 2.

    Examples
    --------
    >>> accuracy = pd.Series(expected_accuracy([4, 8], 0.01 * np.sqrt(2)), [4, 8])
    >>> coding_noise(accuracy, notes_hz=[200]).round(3).to_dict()
    {900.0: 0.01, 1700.0: 0.01}
    """
    k, notes = accuracy.index.to_numpy(), np.ravel(notes_hz).astype(np.float64)
    hz, shares = notes.mean() * (k + 0.5), _smoothed(k, np.asarray(accuracy, np.float64), notes)[0]
    return pd.Series(shares, pd.Index(hz, name="frequency_hz"), name="noise")


def independence(
    trials: pd.DataFrame, *, decision: str = "nearest", notes: int = len(NOTES_HZ)
) -> pd.DataFrame:
    """Compare Pr[k] from one note with Pr[k] from both, to test if notes are heard independently.

    Parameters
    ----------
    trials
        The trials and their answers.
    decision, notes
        These are as for `harmonic_accuracy`.

    Returns
    -------
    DataFrame
        By k, the estimates ``one`` and ``both``, and their ``difference``. If the clearer note
        hinders the other, that is positive at low k and negative at high k. ``attrs["slope"]`` is
        its trend.

    References
    ----------
    Houtsma and Beerends, section III and figure 1.

    Examples
    --------
    >>> from forehear.stimuli import TwoNotes
    >>> trials = TwoNotes(ears="diotic", harmonics=[3, 9]).design(rng=0)
    >>> answers = OptimumProcessor(parsing="known").answer(trials, hearings=100, rng=0)
    >>> bool(independence(answers).difference.abs().max() < 0.05)
    True
    """
    estimate = partial(harmonic_accuracy, trials, decision=decision, notes=notes)
    table = pd.DataFrame({kind: estimate(kind) for kind in ("one", "both")})
    table["difference"] = table.one - table.both
    table.attrs = {"slope": float(np.polyfit(table.index, table.difference, 1)[0])}
    return table


def distance(trials: pd.DataFrame) -> Floats:
    """Measure how close together each trial's partials are.

    Parameters
    ----------
    trials
        The trials, which need no answers.

    Returns
    -------
    (trial,)
        d, in percent: the root sum of squares of the two least gaps between partials.

    References
    ----------
    Houtsma and Beerends, equation 5.

    Examples
    --------
    >>> trial = pd.DataFrame({"f01_hz": [200], "f02_hz": 300, "m": 3, "n": 2})  # 600 800 600 900
    >>> distance(trial).round(1).tolist()
    [11.8]
    """
    a, b = partials_of(trials)[:, np.triu_indices(4, 1)].transpose(1, 0, 2)
    return np.asarray(100 * np.linalg.norm(np.sort(np.abs(a - b) / ((a + b) / 2))[:, :2], axis=1))


def parsing_sensitive(
    trials: pd.DataFrame, processor: OptimumProcessor, *, hearings: int = 25, rng: Seed = 0
) -> Flags:
    """Mark the stimuli whose partials a processor ever assigns to the wrong notes.

    Parameters
    ----------
    trials
        The stimuli, which need no answers.
    processor
        The listener, who is made to try every parsing.
    hearings
        How many times each stimulus is heard. With more, more stimuli are marked.
    rng
        A seed or a NumPy generator.

    Returns
    -------
    (trial,)
        Whether any hearing was parsed wrongly.

    References
    ----------
    Houtsma and Beerends, section IV.

    Examples
    --------
    >>> trials = pd.DataFrame({"f01_hz": 200, "f02_hz": [300, 225], "m": [2, 4], "n": [9, 4]})
    >>> parsing_sensitive(trials, OptimumProcessor()).tolist()
    [False, True]
    """
    heard = replace(processor, parsing="unknown").answer(trials, hearings=hearings, rng=rng)
    return np.asarray(~heard.parsed_right.to_numpy().reshape(len(trials), -1).all(axis=1))


def _answered(trials: pd.DataFrame) -> pd.DataFrame:
    for name in ("f01_hz", "f02_hz", "m", "n", "answer1_hz", "answer2_hz"):
        column(trials, name)
    return trials.dropna(subset=["answer1_hz", "answer2_hz"])


def _guessing_scores(accuracy: Floats, kind: str, notes: int) -> Floats:
    """Give the scores of a listener who guesses any note that it misses, from (Pr[k], Pr[l])."""
    p, other = accuracy
    if kind == "one":
        return np.asarray(p + (1 - p) * (other / (notes - 1) + (1 - other) * 2 / notes))
    one_guess, two_guesses = p + other - 2 * p * other, (1 - p) * (1 - other)
    return np.asarray(p * other + (one_guess + 2 * two_guesses / notes) / (notes - 1))


def _spreads(numbers: Ints, accuracy: Floats) -> Floats:
    """Invert `expected_accuracy` for each harmonic number."""
    pairs = zip(numbers, accuracy, strict=True)
    return np.array([np.interp(p, expected_accuracy(k, _SPREADS), _SPREADS) for k, p in pairs])


def _smoothed(k: Ints, accuracy: Floats, notes_hz: Floats) -> tuple[Floats, Floats]:
    """Give sigma / f at each k's middle frequency, and the (note, k) spreads of a smooth curve.

    The curve is a parabola on log axes. It says only how far pooling moves each estimate.
    """
    hz, pooled = notes_hz.mean() * (k + 0.5), _spreads(k, accuracy)
    shares, weights = pooled / np.sqrt(2), np.sqrt(accuracy * (1 - accuracy)) + 0.01
    for _ in range(3):
        curve = np.polyfit(np.log(hz), np.log(shares), min(len(k) - 1, 2), w=weights)
        lower, upper, middle = (
            np.exp(np.polyval(curve, np.log(at)))
            for at in (np.outer(notes_hz, k), np.outer(notes_hz, k + 1), hz)
        )
        spreads = np.hypot(lower, upper)
        implied = expected_accuracy(k, spreads).mean(axis=0)
        # Where the curve implies no errors at all, the noisiest note would make the first.
        implied_spreads = np.where(implied < 1 - 1e-12, _spreads(k, implied), spreads.max(axis=0))
        shares = middle * pooled / implied_spreads
    return shares, spreads
