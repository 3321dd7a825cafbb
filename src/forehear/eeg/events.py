"""Events in a recording: a table with a row for each, such as `forehear.to_frame` gives."""

import logging
from collections.abc import Collection, Sequence

import mne
import numpy as np
import pandas as pd

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.columns import names_in, numbers
from forehear.core.errors import InputError, check_choice, check_number

from .channels import finite, good_channels, kind_of

_log = logging.getLogger(__name__)
SAMPLE = "mne_sample"
_NEAR_S = 0.005  # to a trigger, to be taken for the same event


def place(
    raw: mne.io.BaseRaw,
    events: pd.DataFrame,
    *,
    triggers: int | str | Collection[int | str] | None = None,
    time_zero: str | None = None,
    delay_s: float = 0.0,
) -> pd.DataFrame:
    """The events with their ``mne_sample``, which like all of MNE's includes ``raw.first_samp``.

    They go at their ``time_s``, or in order at the ``triggers`` with these codes or descriptions
    (or at "all"), and then ``delay_s`` later. ``time_zero`` is the start of the "acquisition" or
    of the "file". Those differ after cropping; it is needed if the triggers and the times leave it
    in doubt.
    """
    rate_hz = raw.info["sfreq"]
    if triggers is not None:
        samples = _triggers(raw, triggers)
        if len(samples) != len(events):
            raise InputError(
                f"there are {len(events)} events, but {len(samples)} triggers in the recording; "
                "give the codes of those that mark the events, and each recording's run"
            )
    else:
        samples = np.rint(numbers(events, "time_s", complete=True) * rate_hz).astype(np.int64)
        zero = check_choice("time_zero", time_zero or _zero(raw, samples), ("acquisition", "file"))
        samples += raw.first_samp * (zero == "file")
    samples = samples + round(check_number("delay_s", delay_s, -1e6, 1e6) * rate_hz)
    return _at_samples(raw, events, samples)


def placed(raw: mne.io.BaseRaw, events: pd.DataFrame) -> pd.DataFrame:
    """The events in order of their samples, which are found by `place` unless they have them."""
    if SAMPLE in events:
        samples = np.rint(numbers(events, SAMPLE, complete=True)).astype(np.int64)
        table = _at_samples(raw, events, samples)
    else:
        table = place(raw, events)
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
    start_s = check_number("the span's start", span_s[0], -1e4)
    end_s = check_number("the span's end", span_s[1], start_s)
    if end_s - start_s > raw.duration:
        raise InputError(
            f"a span of {start_s:g} to {end_s:g} s is longer than the recording; give it in seconds"
        )
    edges_s = [start_s, *(s for s in baseline_s or () if s is not None), end_s]
    if edges_s != sorted(edges_s):
        raise InputError(
            f"the baseline must lie within {start_s:g} to {end_s:g} s; got {baseline_s}"
        )
    if (repeated := table[SAMPLE].duplicated()).any():
        raise InputError(
            f"{repeated.sum()} events share a sample with another; if their times restart with "
            "each trial, match them to triggers"
        )
    most = kind.artefact if reject is True else check_number("reject", reject or 0, 0)
    found = mne.Epochs(
        raw,
        np.column_stack([table[SAMPLE], np.tile([0, 1], (len(table), 1))]),
        tmin=start_s,
        tmax=end_s,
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
    if preload:
        finite(found.get_data(copy=False))
    return found


def regressors(
    raw: mne.io.BaseRaw,
    events: pd.DataFrame,
    predictors: str | Sequence[str],
    *,
    shape: str = "impulse",
) -> mne.io.RawArray:
    """A channel for each predictor, and the control ``onset``, sample for sample with ``raw``.

    A "step" lasts for its event's ``duration_s`` if there is one, and otherwise until the next.
    A missing value is 0.
    """
    table, names, rate_hz = placed(raw, events), names_in(predictors), raw.info["sfreq"]
    if len({"onset", *names}) <= len(names):
        raise InputError("give different predictors, none of them named onset")
    starts = table[SAMPLE].to_numpy() - raw.first_samp
    is_step = check_choice("shape", shape, ("impulse", "step")) == "step"
    lengths = _step_lengths(table, rate_hz) if is_step else np.ones(len(table))
    heights = np.nan_to_num([np.ones(len(table)), *(numbers(table, name) for name in names)])
    signals = np.zeros((len(heights), raw.n_times))
    for start, length, height in zip(starts, lengths, heights.T, strict=True):
        signals[:, max(start, 0) : max(start + int(length), 0)] += height[:, None]
    info = mne.create_info(["onset", *names], rate_hz, "misc")
    return mne.io.RawArray(signals, info, first_samp=raw.first_samp, verbose="error")


def _step_lengths(table: pd.DataFrame, rate_hz: float) -> Floats:
    """In samples, and at least one, so that no event is lost. A chord's notes end together."""
    starts, which = np.unique(table[SAMPLE], return_inverse=True)
    gaps = np.diff(starts)
    lengths = np.append(gaps, np.median(gaps) if len(gaps) else 1)[which]
    if "duration_s" in table:
        given = numbers(table, "duration_s") * rate_hz
        if (given < 0).any():
            raise InputError("the column duration_s has a value below 0")
        lengths = np.where(np.isnan(given), lengths, given)
    return np.asarray(np.rint(lengths).clip(1))


def _at_samples(raw: mne.io.BaseRaw, events: pd.DataFrame, samples: Ints) -> pd.DataFrame:
    if not inside(raw, samples).any():
        raise InputError(
            f"no event lies in the recording, which spans {raw.first_time:g} to "
            f"{raw.last_samp / raw.info['sfreq']:g} s"
        )
    return events.assign(**{SAMPLE: samples})


def inside(raw: mne.io.BaseRaw, samples: Ints) -> Flags:
    return np.asarray((samples >= raw.first_samp) & (samples <= raw.last_samp))


def _triggers(raw: mne.io.BaseRaw, triggers: int | str | Collection[int | str]) -> Ints:
    """Their samples, from the trigger channel, or else from annotations."""
    if isinstance(triggers, str) or not isinstance(triggers, Collection):
        triggers = [triggers]
    wanted = [str(code) for code in triggers]
    marks = [mne.events_from_annotations(raw, verbose="error")]
    if "stim" in raw:
        found = mne.find_events(raw, shortest_event=1, initial_event=True, verbose="error")
        marks.insert(0, (found, {str(code): code for code in found[:, 2]}))
    for found, codes in marks:
        chosen = [n for name, n in codes.items() if wanted == ["all"] or name in wanted]
        if chosen:
            return np.asarray(found[np.isin(found[:, 2], chosen), 0])
    if wanted != ["all"]:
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
        lambda own: inside(raw, own).all(),
    ):
        if len(fitting := [name for name, own in options.items() if fits(own)]) == 1:
            _log.warning("times are taken from the start of the %s", fitting[0])
            return fitting[0]
    raise InputError(
        f"the file begins {raw.first_time:g} s into its acquisition; say which of the two the "
        "events' times count from, with --time-zero (time_zero) acquisition or file"
    )
