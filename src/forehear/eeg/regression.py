"""Regression ERPs (Smith and Kutas 2015).

MNE's regression of continuous data gives no standard errors, and the usual formula would be wrong
for noise as correlated as EEG's. So the data are cut into stretches, and each one's influence on
the estimate is kept. Their spread is a cluster-robust standard error.

A predictor's influences come from what is left of the data when all but that predictor are fitted,
as in a score test. The full fit would absorb the noise at a predictor's few large values, and so
pass it off as an effect.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import mne
import numpy as np
import pandas as pd
from scipy import linalg, sparse

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.columns import names_in, numbers
from forehear.core.errors import InputError

from .artefacts import Screening
from .contrasts import with_contrasts
from .effects import Effects
from .events import DEFAULT_SPAN_S, SAMPLE, lags_in, placed, screen_events
from .filtering import thinned_info, thinning
from .recordings import Raws, Tables, about, alike_channels, divided, kept_info, paired, read

INTERCEPT = "intercept"
REFERENCE = (
    "Smith, N. J., & Kutas, M. (2015). Regression-based estimation of ERP waveforms: II. Nonlinear "
    "effects, overlap correction, and practical considerations. Psychophysiology, 52(2), 169-181."
)
_STRETCHES = 50
_FEWEST_EVENTS = 50
_MOST_UNKNOWNS = 6000
_ENOUGH_HZ = 256


class _Cells(NamedTuple):
    """A stretch's ``samples``, and each entry of its design: the row, the event and the lag."""

    samples: Ints
    row: Ints
    event: Ints
    lag: Ints


class _Stretch(NamedTuple):
    """All that the fit needs of its data, which are not kept."""

    design: sparse.csr_array  # (row, predictor and lag)
    cross: Floats  # design' data, (predictor and lag, channel)


def rerp(
    raws: Raws,
    events: Tables,
    predictors: str | Sequence[str],
    *,
    span_s: tuple[float, float] = DEFAULT_SPAN_S,
    reject: float | bool = True,
    overlap: bool = True,
) -> Effects:
    """Estimate one person's response to a unit of each predictor.

    Parameters
    ----------
    raws
        The person's filtered recording or recordings, such as `prepare` gives. A channel is
        estimated from those in which it is good.
    events
        For each recording, a table with a ``time_s`` or ``mne_sample`` for each event.
    predictors
        The table's columns. They are centred, so the "intercept" is the response to an average
        event, and an event with a missing value counts as average. A column of text gives a
        contrast of each category with the commonest.
    span_s, reject
        As for `epochs`.
    overlap
        Fit the responses to all events at once, as a sum. Otherwise each epoch is taken for its
        own event's response alone.

    Returns
    -------
    Effects
        Their units are about 50 stretches of the data.

    References
    ----------
    Smith and Kutas (2015); Skerritt-Davis (2020), section 3.2.4.

    Examples
    --------
    >>> from forehear import eeg
    >>> x = np.random.default_rng(0).normal(size=100)
    >>> events = pd.DataFrame({"time_s": 1 + np.arange(100), "x": x})
    >>> raw = eeg.simulate(events, {"x": (0.125, 10)}, rng=0).pick(["FCz"])
    >>> float(rerp(raw, events, "x").evoked("x").get_peak()[1])
    0.125
    """
    raws, tables = paired(raws, events)
    tables, names = with_contrasts(tables, names_in(predictors))
    rate_hz, screenings = raws[0].info["sfreq"], []
    for number, raw in enumerate(raws):
        with about(raw, number):
            tables[number] = placed(raw, tables[number])
            screenings.append(screen_events(raw, tables[number], span_s, reject))
    step = thinning(rate_hz, max(raw.info["lowpass"] for raw in raws), _ENOUGH_HZ)
    lags = lags_in(span_s, rate_hz / step)
    if (unknowns := len(lags) * (1 + len(names))) > _MOST_UNKNOWNS:
        raise InputError(
            f"predictors times lags make {unknowns:,}, over {_MOST_UNKNOWNS:,}; low-pass the "
            "recording, or shorten the span"
        )
    weights = _weights(tables, [each.kept for each in screenings], names)
    info, sizes = kept_info(raws, screenings), [int(each.kept.sum()) for each in screenings]
    counts, is_good = divided(screenings, sizes, _STRETCHES, info.ch_names)
    stretches = []
    for raw, table, values, each, count in zip(
        raws, tables, weights, screenings, counts, strict=True
    ):
        at = step * np.rint(table[SAMPLE].to_numpy() / step).astype(int) - raw.first_samp
        cells = (_overlapping if overlap else _apart)(at, step * lags, each, count)
        stretches += _stretches(raw, each.channels, cells, values, len(lags), info.ch_names)
    estimates = np.full((len(stretches), unknowns, len(info.ch_names)), np.nan)
    for units, alike in alike_channels(is_good):
        chosen = [_Stretch(s.design, s.cross[:, alike]) for s in compress(stretches, units)]
        if (influences := _solved(chosen, len(lags))) is not None:
            estimates[np.ix_(units, np.arange(unknowns), alike)] = influences
    if not (is_known := ~np.isnan(estimates).all(axis=(0, 1))).any():
        raise InputError(
            "the predictors repeat so regularly that overlapping responses cannot be told apart; "
            "shorten the span, or fit each epoch alone (--no-overlap)"
        )
    return Effects(
        estimates[..., is_known]
        .reshape(len(stretches), -1, len(lags), is_known.sum())
        .swapaxes(2, 3),
        [INTERCEPT, *names],
        lags * step / rate_hz,
        thinned_info(info, list(compress(info.ch_names, is_known)), step),
        sum(sizes),
        pd.concat([each.rejections for each in screenings]),
    )


def _weights(tables: list[pd.DataFrame], kept: list[Flags], names: list[str]) -> list[Floats]:
    """Give each recording's centred predictors as (event, intercept and predictors)."""
    if not names or len({INTERCEPT, *names}) <= len(names):
        raise InputError(f"give one or more different predictors, none of them named {INTERCEPT}")
    given = [np.column_stack([numbers(table, name) for name in names]) for table in tables]
    used = pd.DataFrame(np.concatenate([x[rows] for x, rows in zip(given, kept, strict=True)]))
    if len(used) < _FEWEST_EVENTS:
        raise InputError(f"only {len(used)} events are left to use; {_FEWEST_EVENTS} are needed")
    for name, count in zip(names, used.nunique(), strict=True):
        if count < 2:
            raise InputError(f"{name} does not vary over the events that are used")
    if np.linalg.matrix_rank(((used - used.mean()) / used.std()).fillna(0), rtol=1e-5) < len(names):
        raise InputError(f"one of {', '.join(names)} follows from the others; leave it out")
    centred = (np.nan_to_num(x - used.mean().to_numpy()) for x in given)
    return [np.column_stack([np.ones(len(x)), x]) for x in centred]


def _overlapping(at: Ints, offsets: Ints, screening: Screening, count: int) -> Iterator[_Cells]:
    """Make a row for each sample. A rejected event still overlaps others, except over a break."""
    containing, is_used = (
        screening.stretches.containing,
        np.zeros(screening.stretches.stops[-1], bool),
    )
    for offset in offsets:
        samples = at[screening.kept] + offset
        is_used[samples[containing(samples) >= 0]] = True
    for used in np.array_split(np.flatnonzero(is_used), count):
        near = np.flatnonzero((at + offsets[-1] >= used[0]) & (at + offsets[0] <= used[-1]))
        reached, home = at[near, None] + offsets, containing(at[near, None])
        row = np.searchsorted(used, reached).clip(0, len(used) - 1)
        event, lag = np.nonzero(
            (used[row] == reached) & ((home == containing(reached)) | (home < 0))
        )
        yield _Cells(used, row[event, lag], near[event], lag)


def _apart(at: Ints, offsets: Ints, screening: Screening, count: int) -> Iterator[_Cells]:
    """Make a row for each sample of each epoch. Thinning may move its end out of its stretch."""
    for kept in np.array_split(np.flatnonzero(screening.kept), count):
        reached = at[kept, None] + offsets
        event, lag = np.nonzero(screening.stretches.containing(reached) >= 0)
        yield _Cells(reached[event, lag], np.arange(len(event)), kept[event], lag)


def _stretches(
    raw: mne.io.BaseRaw,
    channels: list[str],
    cells: Iterator[_Cells],
    weights: Floats,
    lags: int,
    among: list[str],
) -> list[_Stretch]:
    """Reduce each stretch of a recording to what the fit needs, with the data's mean removed."""
    stretches, total, rows = [], np.zeros(len(among)), 0
    for samples, row, event, lag in cells:
        places, shape = (row.astype(np.int32), lag.astype(np.int32)), (len(samples), lags)
        blocks = [sparse.csr_array((values[event], places), shape) for values in weights.T]
        design = sparse.csr_array(sparse.hstack(blocks, format="csr"))
        data = read(raw, channels, samples, among)
        stretches.append(_Stretch(design, design.T @ data))
        total, rows = total + data.sum(axis=0), rows + len(data)
    for each in stretches:
        each.cross[:] -= np.outer(each.design.sum(axis=0), total / rows)
    return stretches


def _solved(stretches: list[_Stretch], lags: int) -> Floats | None:
    """Give each stretch's influence, (stretch, unknown, channel), whose mean is the fit.

    It is None if these stretches do not determine the slopes.
    """
    gram = np.zeros((len(stretches[0].cross),) * 2)
    for each in stretches:
        gram += (each.design.T @ each.design).toarray()
    if not gram.diagonal().all():
        return None
    scale = np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
    # Evenly spaced events leave part of the intercept undetermined, which does no harm to slopes.
    inverse = linalg.pinvh(gram / scale, rtol=1e-10) / scale
    if np.einsum("ij,ji->i", inverse, gram)[lags:].min() < 1 - 1e-4:
        return None
    beta = inverse @ sum(each.cross for each in stretches)
    influences = np.empty((len(stretches), *beta.shape))
    for block in (slice(first, first + lags) for first in range(0, len(beta), lags)):
        without = beta - inverse[:, block] @ (linalg.pinvh(inverse[block, block]) @ beta[block])
        for influence, (design, cross) in zip(influences, stretches, strict=True):
            influence[block] = inverse[block] @ (cross - design.T @ (design @ without))
    return len(stretches) * influences
