"""Which trials are held out together, and how a prediction of them is scored."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, check_integer

from .responses import LEAST_NATS, Response

_SHUFFLES = 40
# Columns that trials may have: the group to be compared, as categories; and the person, if each
# of a person's conditions is fitted as a listener of its own.
GROUP, PERSON = "_group", "_person"


def people_in(trials: pd.DataFrame) -> "pd.Series[Any]":
    """Say whose each trial is. A person may have been fitted as several listeners."""
    return trials.get(PERSON, trials.listener)


def with_folds(trials: pd.DataFrame, folds: int, numbers: Any = None) -> pd.DataFrame:
    """Put trial number i in fold i mod ``folds``. By default, a listener's trials count from 0."""
    numbers = trials.groupby("listener").cumcount() if numbers is None else numbers
    return trials.assign(fold=(numbers % check_integer("folds", folds, 2, 1000)).astype(np.int64))


def observed_in(trials: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Take the responses. A trial that is not scored borrows one, so that none is missing."""
    scored = trials.scored.to_numpy()
    rows = np.where(scored, np.arange(len(trials)), scored.argmax())
    return trials[list(columns)].iloc[rows].reset_index(drop=True)


def log_probs(response: Response, observed: pd.DataFrame) -> Floats:
    """Score each observed response, in nats: (..., trial)."""
    with np.errstate(divide="ignore"):
        nats = np.asarray(response.log_prob(observed), dtype=np.float64)
    if nats.shape[-1:] != (len(observed),):
        raise InputError(f"log_prob gave the shape {nats.shape} for {len(observed)} trials")
    if not nats.max() < np.inf:
        raise InputError(f"the model gave a response the log probability {nats.max()}")
    return np.maximum(nats, LEAST_NATS)


class HeldOut(NamedTuple):
    """Predictions of trials, each from the other folds' responses.

    ``nats`` is the log density of each response, and ``summary`` is that of `Response.summary`.
    ``shuffled`` is the log density of the response given the stimuli of other trials instead.
    """

    nats: Floats
    summary: dict[str, Floats]
    shuffled: Floats | None = None


def held_out(response: Response, trials: pd.DataFrame, weights: Floats) -> HeldOut:
    """Average a prediction for many settings, by each trial's ``weights`` (setting, trial)."""
    observed = observed_in(trials, response.columns)
    nats = logsumexp(np.broadcast_to(log_probs(response, observed), weights.shape), 0, b=weights)
    summary = {name: (weights * x).sum(axis=0) for name, x in response.summary().items()}
    if response.has_baseline:
        return HeldOut(nats, summary)
    rng, rows, total = (
        np.random.default_rng(0),
        np.arange(len(trials)),
        np.full(len(trials), -np.inf),
    )
    listeners = list(trials.groupby("listener").indices.values())
    for _ in range(_SHUFFLES):
        for members in listeners:
            rows[members] = rng.permutation(members)
        moved = log_probs(response, observed.iloc[rows].reset_index(drop=True))
        mixed = logsumexp(np.broadcast_to(moved, weights.shape), 0, b=weights[:, rows])
        total[rows] = np.logaddexp(total[rows], mixed)
    return HeldOut(nats, summary, total - np.log(_SHUFFLES))


def merged(parts: Sequence[HeldOut], chosen: Ints) -> HeldOut:
    """Take each trial's prediction from the one of the ``parts`` that is ``chosen`` for it."""
    where, (nats, summaries, shuffled) = (chosen, np.arange(len(chosen))), zip(*parts, strict=True)
    return HeldOut(
        np.array(nats)[where],
        {name: np.array([each[name] for each in summaries])[where] for name in summaries[0]},
        None if shuffled[0] is None else np.array(shuffled)[where],
    )


def own_generator(trials: pd.DataFrame) -> np.random.Generator:
    """Seed by the listener's name, so that fits repeat and listeners' draws are independent."""
    return np.random.default_rng([*str(trials.listener.iloc[0]).encode()])
