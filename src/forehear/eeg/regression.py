"""Regression ERPs (Smith and Kutas 2015).

MNE's regression of continuous data gives no standard errors, and the usual formula would be wrong
for noise as correlated as EEG's. So the data are cut into stretches, and each one's pull on the
estimate is kept. Their spread is a cluster-robust standard error.

A predictor's pulls come from what is left of the data when all but that predictor are fitted, as in
a score test. The full fit would absorb the noise at a predictor's few large values, and so pass it
off as an effect.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import mne
import numpy as np
import pandas as pd
from scipy import linalg, sparse

from forehear.core.arrays import Floats, Ints
from forehear.core.columns import names_in, numbers
from forehear.core.errors import InputError, concerning

from .channels import finite, good_channels
from .effects import Effects
from .events import SAMPLE, epochs, placed

INTERCEPT = "intercept"
_STRETCHES = 50
_FEWEST_EVENTS = 50
_MOST_UNKNOWNS = 6000
_ENOUGH_HZ = 256


class _Rows(NamedTuple):
    design: sparse.csr_array  # (row, predictor and lag)
    data: Floats  # (row, channel)


def rerp(
    raws: mne.io.BaseRaw | Sequence[mne.io.BaseRaw],
    events: pd.DataFrame | Sequence[pd.DataFrame],
    predictors: str | Sequence[str],
    *,
    span_s: tuple[float, float] = (-0.1, 0.8),
    reject: float | bool = True,
    overlap: bool = True,
) -> Effects:
    """The response to a unit of each predictor, in one person's filtered recording or recordings.

    The predictors are centred, so the "intercept" is the response to an average event. An event
    with a missing value counts as average. With ``overlap``, the responses to all events are
    fitted at once as a sum; without it, each epoch is taken for its own event's response alone.
    """
    raws = [raws] if isinstance(raws, mne.io.BaseRaw) else raws
    events = [events] * len(raws) if isinstance(events, pd.DataFrame) else events
    names = names_in(predictors)
    if len(raws) != len(events) or not raws:
        raise InputError(f"there are {len(raws)} recordings, but {len(events)} tables of events")
    raws = [_projected(raw) for raw in raws]
    channels, rate_hz = _shared_channels(raws), raws[0].info["sfreq"]
    # Filtered data at a high rate lose nothing by being thinned.
    step = max(int(rate_hz // max(_ENOUGH_HZ, *(3 * raw.info["lowpass"] for raw in raws))), 1)
    tables, kept = [], []
    for number, (raw, table) in enumerate(zip(raws, events, strict=True), 1):
        with concerning(f"recording {number}"):
            tables.append(placed(raw, table))
            found = epochs(raw, tables[-1], span_s=span_s, reject=reject, preload=False)
            kept.append(found.selection)
    first, last = np.rint(found.times[[0, -1]] * rate_hz / step).astype(int)
    lags = np.arange(first, last + 1)
    if (unknowns := len(lags) * (1 + len(names))) > _MOST_UNKNOWNS:
        raise InputError(
            f"predictors times lags make {unknowns:,}, over {_MOST_UNKNOWNS:,}; low-pass the "
            "recording, or shorten the span"
        )
    weights = _weights(tables, kept, names)
    parts = []
    for raw, table, own, rows in zip(raws, tables, weights, kept, strict=True):
        skip = -raw.first_samp % step  # so that cropping does not move the thinned samples
        data = raw.get_data(channels)[:, skip::step].T
        at = np.rint(table[SAMPLE].to_numpy() / step).astype(int) - (raw.first_samp + skip) // step
        parts.append(_rows(data, at[:, None] + lags, own, rows, overlap=overlap))
    estimates = _solved(
        sparse.vstack([part.design for part in parts], format="csr"),
        np.concatenate([part.data for part in parts]),
        len(lags),
    )
    info = mne.pick_info(raws[0].info, [raws[0].ch_names.index(name) for name in channels])
    if step > 1:
        thinned = mne.EvokedArray(np.zeros((len(channels), 2 * step)), info, verbose="error")
        info = thinned.decimate(step, verbose="error").info
    return Effects(
        estimates.reshape(_STRETCHES, -1, len(lags), len(channels)).swapaxes(2, 3),
        [INTERCEPT, *names],
        lags * step / rate_hz,
        info,
        sum(map(len, kept)),
    )


def _projected(raw: mne.io.BaseRaw) -> mne.io.BaseRaw:
    """MNE applies projectors, such as an average reference, to epochs but not to a recording."""
    if all(projector["active"] for projector in raw.info["projs"]):
        return raw
    with mne.use_log_level("error"):
        return raw.copy().load_data().apply_proj()


def _shared_channels(raws: Sequence[mne.io.BaseRaw]) -> list[str]:
    if len(rates := {raw.info["sfreq"] for raw in raws}) > 1:
        raise InputError(f"the recordings have different rates, {sorted(rates)}; resample them")
    first, *others = (good_channels(raw.info) for raw in raws)
    if shared := [name for name in first if all(name in other for other in others)]:
        return shared
    raise InputError("no channel is good in every recording")


def _weights(tables: list[pd.DataFrame], kept: list[Ints], names: list[str]) -> list[Floats]:
    """For each recording, (event, intercept and predictors)."""
    if not names or len({INTERCEPT, *names}) <= len(names):
        raise InputError(f"give one or more different predictors, none of them named {INTERCEPT}")
    given = [np.column_stack([numbers(table, name) for name in names]) for table in tables]
    used = pd.DataFrame(np.concatenate([own[rows] for own, rows in zip(given, kept, strict=True)]))
    if len(used) < _FEWEST_EVENTS:
        raise InputError(f"only {len(used)} events are left to use; {_FEWEST_EVENTS} are needed")
    for name, count in zip(names, used.nunique(), strict=True):
        if count < 2:
            raise InputError(f"{name} does not vary over the events that are used")
    if np.linalg.matrix_rank(((used - used.mean()) / used.std()).fillna(0), rtol=1e-5) < len(names):
        raise InputError(f"one of {', '.join(names)} follows from the others; leave it out")
    centred = (np.nan_to_num(own - used.mean().to_numpy()) for own in given)
    return [np.column_stack([np.ones(len(own)), own]) for own in centred]


def _rows(data: Floats, samples: Ints, weights: Floats, kept: Ints, *, overlap: bool) -> _Rows:
    """``samples`` is (event, lag). A rejected event still overlaps the epochs that are kept."""
    samples, lags = samples.clip(-1, len(data)), samples.shape[1]
    if overlap:
        used = np.intersect1d(samples[kept], np.arange(len(data)))
        event, lag = np.nonzero(np.isin(samples, used))
        row = np.searchsorted(used, samples[event, lag])
    else:
        used = samples[kept].ravel().clip(0, len(data) - 1)
        row = np.arange(len(used))
        event, lag = kept[row // lags], row % lags
    blocks = [sparse.coo_array((own[event], (row, lag)), (len(used), lags)) for own in weights.T]
    data = finite(data[used])
    return _Rows(sparse.csr_array(sparse.hstack(blocks)), data - data.mean(axis=0))


def _solved(design: sparse.csr_array, data: Floats, lags: int) -> Floats:
    """(stretch, unknown, channel): pulls, scaled so that their mean is the least-squares fit."""
    gram = (design.T @ design).toarray()
    scale = np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
    # Evenly spaced events leave part of the intercept undetermined, which does no harm to slopes.
    inverse = linalg.pinvh(gram / scale, rtol=1e-10) / scale
    if np.einsum("ij,ji->i", inverse, gram)[lags:].min() < 1 - 1e-4:
        raise InputError(
            "the predictors repeat so regularly that overlapping responses cannot be told apart; "
            "shorten the span, or fit each epoch alone (--no-overlap)"
        )
    beta = inverse @ (design.T @ data)
    edges = np.linspace(0, len(data), _STRETCHES + 1).astype(int)
    pulls = np.empty((_STRETCHES, *beta.shape))
    for own in (slice(first, first + lags) for first in range(0, len(beta), lags)):
        without = beta - inverse[:, own] @ (linalg.pinvh(inverse[own, own]) @ beta[own])
        left = data - design @ without
        pulls[:, own] = [inverse[own] @ (design[a:b].T @ left[a:b]) for a, b in pairwise(edges)]
    return _STRETCHES * pulls
