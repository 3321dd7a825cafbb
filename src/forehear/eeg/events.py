"""Events in a recording: a table with a row for each, such as `forehear.to_frame` gives."""

import logging
from collections.abc import Collection, Sequence
from typing import Literal

import mne
import numpy as np
import pandas as pd

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, check_choice, check_number

from .channels import good_channels, kind_of

_log = logging.getLogger(__name__)
SAMPLE = "mne_sample"
_NEAR_S = 0.005  # to a trigger, to be taken for the same event


def place(
    raw: mne.io.BaseRaw,
    events: pd.DataFrame,
    *,
    triggers: Collection[int | str] | Literal["all"] | None = None,
    time_zero: str | None = None,
    delay_s: float = 0.0,
) -> pd.DataFrame:
    """The events with their ``mne_sample``, which like all of MNE's includes ``raw.first_samp``.

    They go at their ``time_s``, or in order at the ``triggers`` with these codes or descriptions,
    and then ``delay_s`` later. ``time_zero`` is the start of the "acquisition" or of the "file".
    Those differ after cropping; it is needed if the triggers and the times leave it in doubt.
    """
    rate_hz = raw.info["sfreq"]
    if triggers is not None:
        samples = _triggers(raw, triggers)
        if len(samples) != len(events):
            raise InputError(
                f"there are {len(events)} events, but {len(samples)} triggers in the recording"
            )
    else:
        samples = np.rint(values(events, "time_s", complete=True) * rate_hz).astype(np.int64)
        zero = check_choice("time_zero", time_zero or _zero(raw, samples), ("acquisition", "file"))
        samples += raw.first_samp * (zero == "file")
    samples = samples + round(check_number("delay_s", delay_s, -1e6, 1e6) * rate_hz)
    if not _inside(raw, samples).any():
        raise InputError(
            f"no event lies in the recording, which spans {raw.first_time:g} to "
            f"{raw.last_samp / rate_hz:g} s"
        )
    return events.assign(**{SAMPLE: samples})


def placed(raw: mne.io.BaseRaw, events: pd.DataFrame) -> pd.DataFrame:
    table = events if SAMPLE in events else place(raw, events)
    return table.sort_values(SAMPLE, kind="stable")


def epochs(
    raw: mne.io.BaseRaw,
    events: pd.DataFrame,
    *,
    span_s: tuple[float, float] = (-0.1, 0.8),
    reject: float | bool = True,
    baseline_s: tuple[float, float] | None = None,
    preload: bool = True,
) -> mne.Epochs:
    """The good channels around each event, with the table as their ``metadata``.

    An epoch is dropped if it is annotated as bad, or if a channel spans more than ``reject``:
    by default 100 µV, 4000 fT or 4000 fT/cm.
    """
    table, kind = placed(raw, events), kind_of(raw.info)
    check_number("the span's end", span_s[1], check_number("the span's start", span_s[0], -1e4))
    if (repeated := table[SAMPLE].duplicated()).any():
        raise InputError(
            f"{repeated.sum()} events share a sample with another; if their times restart with "
            "each trial, match them to triggers"
        )
    most = kind.artefact if reject is True else check_number("reject", float(reject), 0)
    found = mne.Epochs(
        raw,
        np.column_stack([table[SAMPLE], np.tile([0, 1], (len(table), 1))]),
        tmin=span_s[0],
        tmax=span_s[1],
        baseline=baseline_s,
        picks=good_channels(raw.info),
        reject={kind.name: most / kind.per_si} if most else None,
        metadata=table,
        preload=preload,
        verbose="error",
    ).drop_bad(verbose="error")
    if not len(found):
        raise InputError(
            f"all {len(table)} epochs are rejected or outside the recording; filter it, mark its "
            f"bad channels, or raise the limit of {most:g} {kind.unit}"
        )
    return found


def regressors(
    raw: mne.io.BaseRaw, events: pd.DataFrame, predictors: Sequence[str], *, shape: str = "impulse"
) -> mne.io.RawArray:
    """A channel for each predictor, and the control ``onset``, sample for sample with ``raw``.

    A "step" lasts for its event's ``duration_s`` if there is one, and otherwise until the next.
    A missing value is 0.
    """
    table, rate_hz = placed(raw, events), raw.info["sfreq"]
    starts = table[SAMPLE].to_numpy() - raw.first_samp
    lengths = np.ones(len(starts))
    if check_choice("shape", shape, ("impulse", "step")) == "step":
        gaps = np.diff(starts)
        lengths = np.append(gaps, np.median(gaps) if len(gaps) else 1)
        if "duration_s" in table:
            given = values(table, "duration_s") * rate_hz
            lengths = np.where(np.isnan(given), lengths, given)
    heights = np.nan_to_num([np.ones(len(table)), *(values(table, name) for name in predictors)])
    signals = np.zeros((len(heights), raw.n_times))
    for start, length, height in zip(starts, np.rint(lengths), heights.T, strict=True):
        signals[:, max(start, 0) : max(start + int(length), 0)] += height[:, None]
    info = mne.create_info(["onset", *predictors], rate_hz, "misc")
    return mne.io.RawArray(signals, info, first_samp=raw.first_samp, verbose="error")


def values(events: pd.DataFrame, name: str, *, complete: bool = False) -> Floats:
    check_choice("a column of the events", name, list(events.columns))
    if not pd.api.types.is_numeric_dtype(events[name]):
        raise InputError(f"{name} must hold numbers")
    numbers = events[name].to_numpy(dtype=np.float64, na_value=np.nan)
    if np.isinf(numbers).any() or (complete and np.isnan(numbers).any()):
        raise InputError(f"{name} has values that are {'missing or ' * complete}infinite")
    return numbers


def _inside(raw: mne.io.BaseRaw, samples: Ints) -> Ints:
    return np.asarray((samples >= raw.first_samp) & (samples <= raw.last_samp))


def _triggers(raw: mne.io.BaseRaw, wanted: Collection[int | str]) -> Ints:
    """From the trigger channel, or else from annotations."""
    marks = [mne.events_from_annotations(raw, verbose="error")]
    if "stim" in raw:
        found = mne.find_events(raw, shortest_event=1, initial_event=True, verbose="error")
        marks.insert(0, (found, {str(code): code for code in found[:, 2]}))
    for found, codes in marks:
        chosen = [n for name, n in codes.items() if wanted == "all" or name in map(str, wanted)]
        if chosen:
            return np.asarray(found[np.isin(found[:, 2], chosen), 0])
    if wanted != "all":
        names = ", ".join(sorted({str(name) for _, codes in marks for name in codes}))
        raise InputError(f"the recording has none of those triggers; it has {names or 'none'}")
    return np.empty(0, np.int64)


def _zero(raw: mne.io.BaseRaw, samples: Ints) -> str:
    """The origin that puts most events on triggers, or else the only one that keeps all inside."""
    if not raw.first_samp:
        return "file"
    options = {"acquisition": samples, "file": samples + raw.first_samp}
    reach = round(_NEAR_S * raw.info["sfreq"])
    near = _triggers(raw, "all")[:, None] + np.arange(-reach, reach + 1)
    enough = min(len(near), len(samples)) / 2
    for fits in (
        lambda own: np.isin(own, near).sum() > enough,
        lambda own: _inside(raw, own).all(),
    ):
        if len(fitting := [name for name, own in options.items() if fits(own)]) == 1:
            _log.warning("times are taken from the start of the %s", fitting[0])
            return fitting[0]
    raise InputError(
        f"the file begins {raw.first_time:g} s into its acquisition; say which of the two the "
        "events' times count from, with --time-zero (time_zero) acquisition or file"
    )
