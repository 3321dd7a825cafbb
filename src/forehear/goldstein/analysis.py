"""The paper's measures. ``trials`` have f01_hz, f02_hz, m, n, answer1_hz and answer2_hz.

Pr[k] is the chance of finding the lower harmonic number k of a note. A listener who misses it is
taken to guess among the other notes; without that allowance, Pr[k] comes out far too high.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize
from scipy.special import ndtr

from forehear.core.arrays import Flags, Floats
from forehear.core.columns import column
from forehear.core.errors import InputError, check_choice
from forehear.core.rng import Seed

from .processor import NOTES_HZ, OptimumProcessor, partials_of

_SMALLEST_SPREAD, _LARGEST_SPREAD = 1e-4, 1.0


def scores(trials: pd.DataFrame, kind: str = "both") -> pd.DataFrame:
    """By ``k`` and ``l``: the number of ``trials``, and the share that were ``correct``.

    "both" is Pc(k, l), both notes right, with k <= l. "one" is Pc(k | l), the note with number k
    right, whatever became of the note with number l.
    """
    for name in ("f01_hz", "f02_hz", "m", "n", "answer1_hz", "answer2_hz"):
        column(trials, name)
    answered = trials.dropna(subset=["answer1_hz", "answer2_hz"])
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
    trials: pd.DataFrame, kind: str = "one", *, notes: int = len(NOTES_HZ)
) -> "pd.Series[float]":
    """Pr[k] by minimum chi-square on those `scores`. ``attrs`` has its chi_square and cells."""
    table = scores(trials, kind)
    numbers, places = np.unique(table[["k", "l"]].to_numpy(), return_inverse=True)
    if len(numbers) < 2:
        raise InputError("the trials need at least two harmonic numbers")

    def misfit(accuracy: Floats) -> Floats:
        own, other = accuracy[places.reshape(-1, 2).T]
        if kind == "one":
            expected = own + (1 - own) * (other / (notes - 1) + (1 - other) * 2 / notes)
        else:
            one_guess, two_guesses = own + other - 2 * own * other, (1 - own) * (1 - other)
            expected = own * other + (one_guess + 2 * two_guesses / notes) / (notes - 1)
        return np.asarray(
            (table.correct - expected) * np.sqrt(table.trials / (expected * (1 - expected)))
        )

    best = optimize.least_squares(misfit, np.full(len(numbers), 0.6), bounds=(1e-6, 1 - 1e-6))
    found = pd.Series(best.x, pd.Index(numbers, name="k"), name="accuracy")
    found.attrs = {"chi_square": 2 * best.cost, "cells": len(table)}
    return found


def expected_accuracy(k: ArrayLike, spread: ArrayLike) -> Floats:
    """Pr[k] in closed form. ``spread`` is the root sum of squares of the partials' sigma / f."""
    with np.errstate(divide="ignore"):
        below, own, above = (np.log1p(1 / np.add(k, step, dtype=np.float64)) for step in (-1, 0, 1))
    return np.asarray(ndtr((below - own) / 2 / spread) + ndtr((own - above) / 2 / spread) - 1)


def coding_noise(
    accuracy: "pd.Series[float]", *, notes_hz: ArrayLike = NOTES_HZ
) -> "pd.Series[float]":
    """sigma / f by frequency, from Pr[k]. Where that is near 1, sigma is hardly constrained."""
    spreads = np.geomspace(_LARGEST_SPREAD, _SMALLEST_SPREAD, 2000)
    shares = [
        np.interp(p, expected_accuracy(k, spreads), spreads) / np.sqrt(2)
        for k, p in zip(accuracy.index, accuracy, strict=True)
    ]
    hz = np.mean(np.asarray(notes_hz)) * (accuracy.index.to_numpy() + 0.5)
    return pd.Series(shares, pd.Index(hz, name="frequency_hz"), name="noise")


def independence(trials: pd.DataFrame, *, notes: int = len(NOTES_HZ)) -> pd.DataFrame:
    """Pr[k] from one note, and from both. They agree if the two notes are found independently.

    If the clearer note hinders the other, the ``difference`` is positive at low k and negative at
    high k; ``attrs["slope"]`` is its trend.
    """
    table = pd.DataFrame(
        {kind: harmonic_accuracy(trials, kind, notes=notes) for kind in ("one", "both")}
    )
    table["difference"] = table.one - table.both
    table.attrs = {"slope": float(np.polyfit(table.index, table.difference, 1)[0])}
    return table


def distance(trials: pd.DataFrame) -> Floats:
    """The paper's d, in percent: the root sum of squares of the two least gaps between partials."""
    a, b = partials_of(trials)[:, np.triu_indices(4, 1)].transpose(1, 0, 2)
    return np.asarray(100 * np.linalg.norm(np.sort(np.abs(a - b) / ((a + b) / 2))[:, :2], axis=1))


def parsing_sensitive(
    trials: pd.DataFrame, processor: OptimumProcessor, *, hearings: int = 25, rng: Seed = 0
) -> Flags:
    """Which stimuli it ever parses wrongly in this many hearings. More hearings find more."""
    heard = replace(processor, parsing="unknown").answer(trials, hearings=hearings, rng=rng)
    return np.asarray(~heard.parsed_right.to_numpy().reshape(len(trials), -1).all(axis=1))
