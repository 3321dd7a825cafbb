"""Events in a recording: a table with a row for each, such as `forehear.to_frame` gives."""

import logging
from collections.abc import Sequence

import mne
import numpy as np
import pandas as pd

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.columns import names_in, numbers
from forehear.core.errors import InputError, check_choice, check_number

from .artefacts import Screening, screen
from .recordings import projected
from .signals import regressor_table
from .triggers import Codes, find_triggers, tally

_log = logging.getLogger(__name__)
SAMPLE = "mne_sample"
DEFAULT_SPAN_S = (-0.1, 0.8)
_NEAR_S = 0.005  # to a trigger, to be taken for the same event


def place(
    raw: mne.io.BaseRaw,
    events: pd.DataFrame,
    *,
    triggers: Codes | None = None,
    time_zero: str | None = None,
    delay_s: float = 0.0,
) -> pd.DataFrame:
    """Find the sample of the recording at which each event happened.

    Parameters
    ----------
    raw
        The recording.
    events
        A row for each event. They go at their ``time_s``, unless there are ``triggers``.
    triggers
        Put the events in order at the triggers with these codes, or at "all"; see `find_triggers`.
    time_zero
        Whether times count from the start of the "acquisition" or of the "file". Those differ after
        cropping. It is needed if the triggers and the times leave it in doubt.
    delay_s
        A lag to add to every event, such as the sound card's.

    Returns
    -------
    pandas.DataFrame
        The events with their ``mne_sample``, which like all of MNE's includes ``raw.first_samp``.

    Examples
    --------
    >>> raw = mne.io.RawArray(np.zeros((1, 300)), mne.create_info(1, 100, "eeg"), verbose=False)
    >>> place(raw, pd.DataFrame({"time_s": [0.5, 2]})).mne_sample.tolist()
    [50, 200]
    """
    samples = locate(raw, events, triggers=triggers, time_zero=time_zero, delay_s=delay_s)
    return events.assign(**{SAMPLE: np.rint(samples).astype(np.int64)})


def locate(
    raw: mne.io.BaseRaw,
    events: pd.DataFrame,
    *,
    triggers: Codes | None = None,
    time_zero: str | None = None,
    delay_s: float = 0.0,
) -> Floats:
    """Find the samples that `place` gives, before they are rounded."""
    if triggers is not None:
        marked = find_triggers(raw, triggers)
        if len(marked) != len(events):
            raise InputError(
                f"there are {len(events)} events, but {len(marked)} triggers in the recording, "
                f"which has {tally(find_triggers(raw))}; give the codes of those that mark the "
                "events, and each recording's run"
            )
        samples = numbers(marked, SAMPLE)
    else:
        samples = numbers(events, "time_s", complete=True) * raw.info["sfreq"]
        zero = check_choice("time_zero", time_zero or _zero(raw, samples), ("acquisition", "file"))
        samples = samples + raw.first_samp * (zero == "file")
    return _within(raw, samples + check_number("delay_s", delay_s, -1e6, 1e6) * raw.info["sfreq"])


def samples_of(raw: mne.io.BaseRaw, events: pd.DataFrame) -> Floats:
    """Give the samples that the events have, or else those that `locate` finds."""
    if SAMPLE in events:
        return _within(raw, numbers(events, SAMPLE, complete=True))
    return locate(raw, events)


def placed(raw: mne.io.BaseRaw, events: pd.DataFrame) -> pd.DataFrame:
    """Put the events at whole samples, and sort them by those."""
    table = events.assign(**{SAMPLE: np.rint(samples_of(raw, events)).astype(np.int64)})
    return table.sort_values(SAMPLE, kind="stable")


def lags_in(span_s: tuple[float, float], rate_hz: float) -> Ints:
    start_s = check_number("the span's start in seconds", span_s[0], -1e4, 1e4)
    end_s = check_number("the span's end in seconds", span_s[1], start_s, 1e4)
    return np.arange(round(start_s * rate_hz), round(end_s * rate_hz) + 1)


def screen_events(
    raw: mne.io.BaseRaw, table: pd.DataFrame, span_s: tuple[float, float], reject: float | bool
) -> Screening:
    """Judge which epochs of these `placed` events can be used."""
    lags = lags_in(span_s, raw.info["sfreq"])
    if len(lags) > raw.n_times:
        raise InputError(
            f"a span of {span_s[0]:g} to {span_s[1]:g} s is longer than the recording; "
            "give it in seconds"
        )
    if (repeated := table[SAMPLE].duplicated()).any():
        raise InputError(
            f"{repeated.sum()} events share a sample with another; choose rows with --where, or if "
            "their times restart with each trial, match them to triggers"
        )
    return screen(raw, table[SAMPLE].to_numpy() - raw.first_samp + lags[0], len(lags), reject)


def epochs(
    raw: mne.io.BaseRaw,
    events: pd.DataFrame,
    *,
    span_s: tuple[float, float] = DEFAULT_SPAN_S,
    reject: float | bool = True,
    baseline_s: tuple[float, float] | None = None,
    preload: bool = True,
) -> mne.Epochs:
    """Cut out the good channels around each event.

    Parameters
    ----------
    raw, events
        A filtered recording, and a table with a ``time_s`` or ``mne_sample`` for each event.
    span_s, baseline_s
        The times to keep around an event, and those whose mean is subtracted.
    reject
        An epoch is dropped if a channel spans more than this: by default 100 µV, 4000 fT or
        4000 fT/cm. A channel that would spoil many is dropped instead. So is an epoch that meets a
        break, a gap or a bad annotation.
    preload
        Whether to read the samples now.

    Returns
    -------
    mne.Epochs
        With the table as their ``metadata``.

    Examples
    --------
    >>> from forehear import eeg
    >>> events = pd.DataFrame({"time_s": [1, 2, 3]})
    >>> len(epochs(eeg.simulate(events, {}, rng=0), events))
    3
    """
    table = placed(raw, events)
    screening = screen_events(projected(raw), table, span_s, reject)
    edges_s = [span_s[0], *(s for s in baseline_s or () if s is not None), span_s[1]]
    if edges_s != sorted(edges_s):
        raise InputError(
            f"the baseline must lie within {span_s[0]:g} to {span_s[1]:g} s; got {baseline_s}"
        )
    with mne.use_log_level("error"):
        cut = mne.Epochs(
            raw,
            np.column_stack([table[SAMPLE], np.tile([0, 1], (len(table), 1))]),
            tmin=span_s[0],
            tmax=span_s[1],
            baseline=baseline_s,
            picks=screening.channels,
            metadata=table,
            reject_by_annotation=False,
        )
        cut.drop(~screening.kept, "artefact").drop_bad()
        return cut.load_data() if preload else cut


def regressors(
    raw: mne.io.BaseRaw,
    events: pd.DataFrame,
    predictors: str | Sequence[str],
    *,
    shape: str = "impulse",
) -> mne.io.RawArray:
    """Turn predictors into signals that match a recording sample for sample.

    Parameters
    ----------
    raw, events
        A recording, and a table with a ``time_s`` or ``mne_sample`` for each event or frame.
    predictors
        The table's columns. A missing value is 0.
    shape
        An event is an "impulse", or a "step" that lasts for its ``duration_s`` if there is one, and
        otherwise until the next. Frames of sound are interpolated instead.

    Returns
    -------
    mne.io.RawArray
        A channel for each predictor. Events also have the control ``onset``, and frames have
        ``playing`` and their acoustic controls.

    Examples
    --------
    >>> raw = mne.io.RawArray(np.zeros((1, 4)), mne.create_info(1, 10, "eeg"), verbose=False)
    >>> regressors(raw, pd.DataFrame({"time_s": [0.1], "x": [5]}), "x").get_data("x").tolist()
    [[0.0, 5.0, 0.0, 0.0]]
    """
    at, rate_hz = samples_of(raw, events) - raw.first_samp, raw.info["sfreq"]
    table = regressor_table(
        events, at, names_in(predictors), rate_hz=rate_hz, length=raw.n_times, shape=shape
    )
    info = mne.create_info(list(table.columns), rate_hz, "misc")
    return mne.io.RawArray(table.to_numpy().T.copy(), info, raw.first_samp, verbose="error")


def _inside(raw: mne.io.BaseRaw, samples: Floats) -> Flags:
    return np.asarray((np.rint(samples) >= raw.first_samp) & (np.rint(samples) <= raw.last_samp))


def _within(raw: mne.io.BaseRaw, samples: Floats) -> Floats:
    if not _inside(raw, samples).any():
        raise InputError(
            f"no event lies in the recording, which spans {raw.first_time:g} to "
            f"{raw.last_samp / raw.info['sfreq']:g} s"
        )
    return samples


def _zero(raw: mne.io.BaseRaw, samples: Floats) -> str:
    """Choose the zero that puts most events on triggers, or else the one that keeps all inside."""
    if not raw.first_samp:
        return "file"
    options = {"acquisition": samples, "file": samples + raw.first_samp}
    reach = round(_NEAR_S * raw.info["sfreq"])
    near = numbers(find_triggers(raw), SAMPLE)[:, None] + np.arange(-reach, reach + 1)
    enough = min(len(near), len(samples)) / 2
    for fits in (
        lambda at: np.isin(np.rint(at), near).sum() > enough,
        lambda at: _inside(raw, at).all(),
    ):
        if len(fitting := [name for name, at in options.items() if fits(at)]) == 1:
            _log.warning("times are taken from the start of the %s", fitting[0])
            return fitting[0]
    raise InputError(
        f"the file begins {raw.first_time:g} s into its acquisition; say which of the two the "
        "events' times count from, with --time-zero (time_zero) acquisition or file"
    )
