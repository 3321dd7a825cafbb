"""Measures of epochs whose metadata has the predictors (Skerritt-Davis 2020, chapters 3 and 4)."""

from collections.abc import Sequence

import mne
import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.columns import names_in, numbers
from forehear.core.errors import InputError, check_choice, check_integer, check_number

from .channels import finite, good_channels, kind_of

Channels = str | Sequence[str] | None  # by default, the good ones


def high_minus_low(epochs: mne.Epochs, predictor: str, *, percent: float = 5) -> mne.Evoked:
    """Subtract the mean response to a predictor's lowest values from that to its highest.

    Parameters
    ----------
    epochs
        Their metadata has the predictor, as that of `epochs` does.
    predictor
        The name of its column.
    percent
        How many of the epochs to take at each end, up to 50.

    Returns
    -------
    mne.Evoked
        The difference, in volts or teslas.

    References
    ----------
    Skerritt-Davis (2020), section 4.2.4.

    Examples
    --------
    >>> info, table = mne.create_info(["Cz"], 100, "eeg"), pd.DataFrame({"x": range(20)})
    >>> waves = 1e-6 * np.arange(20).reshape(20, 1, 1) * [0, 1]
    >>> epochs = mne.EpochsArray(waves, info, metadata=table, verbose=False)
    >>> round(1e6 * float(high_minus_low(epochs, "x").data[0, 1]))
    19
    """
    if epochs.metadata is None:
        raise InputError("the epochs have no table of events as their metadata; see eeg.epochs")
    x = numbers(epochs.metadata, predictor)
    share = check_number("percent", percent, 0, 50) / 100
    low, high = pd.Series(x).quantile([share, 1 - share])
    highest, lowest = (x >= high) & (x > low), x <= low
    if not highest.any() or (low == high and percent < 50):
        raise InputError(f"the highest and lowest {percent:g}% of {predictor} do not differ")
    return mne.combine_evoked([epochs[highest].average(), epochs[lowest].average()], [1, -1])


def amplitudes(
    epochs: mne.Epochs, window_s: tuple[float, float], *, channels: Channels = None
) -> pd.DataFrame:
    """Measure each epoch's mean over a window of time and some channels.

    Parameters
    ----------
    epochs
        Such as `epochs` gives.
    window_s
        The window's start and end, in seconds after the event.
    channels
        Their names, all of one type. By default, they are all the good ones.

    Returns
    -------
    pandas.DataFrame
        The epochs' metadata, with each one's ``amplitude`` in µV, fT or fT/cm.

    References
    ----------
    Skerritt-Davis (2020), section 4.2.4.

    Examples
    --------
    >>> info, table = mne.create_info(["Cz"], 100, "eeg"), pd.DataFrame({"x": range(20)})
    >>> waves = 1e-6 * np.arange(20).reshape(20, 1, 1) * [0, 1]
    >>> epochs = mne.EpochsArray(waves, info, metadata=table, verbose=False)
    >>> amplitudes(epochs, (0, 0.01)).amplitude[:3].round(1).tolist()
    [0.0, 0.5, 1.0]
    """
    samples = _window(epochs, window_s, channels)
    table = pd.DataFrame(epochs.metadata).reset_index(drop=True)
    return table.assign(amplitude=samples.mean(axis=(1, 2)))


def binned(table: pd.DataFrame, predictors: str | Sequence[str], *, bins: int = 40) -> pd.DataFrame:
    """Average amplitudes in bins of a predictor that hold equal numbers of events.

    Parameters
    ----------
    table
        A row for each event, as `amplitudes` gives.
    predictors
        One column, or several. Each later one splits every bin of the one before.
    bins
        How many each predictor has.

    Returns
    -------
    pandas.DataFrame
        A row for each bin, with its means, the amplitude's ``standard_error``, and its ``events``.

    References
    ----------
    Skerritt-Davis (2020), section 4.2.4.

    Examples
    --------
    >>> table = pd.DataFrame({"x": [1, 2, 3, 4], "amplitude": [0, 2, 5, 7]})
    >>> binned(table, "x", bins=2).amplitude.tolist()
    [1.0, 6.0]
    """
    names = names_in(predictors)
    known = complete(table, names)
    check_integer("bins", bins, 1, int(len(known) ** (1 / len(names)) + 1e-9))
    cell = pd.Series(0, known.index)
    for name in names:
        within = known[name].groupby(cell)
        cell = bins * cell + (within.rank("first") - 1) * bins // within.transform("size")
    cells = known.groupby(cell)
    means = cells.mean().assign(standard_error=cells.amplitude.sem(), events=cells.size())
    return means.reset_index(drop=True)


def at_maximum(
    events: pd.DataFrame, column: str = "belief_change", *, by: str = "trial"
) -> pd.DataFrame:
    """Choose the event of each trial at which a column is greatest.

    Parameters
    ----------
    events
        A row for each event.
    column
        The one to maximise. Rows where it is missing are ignored.
    by
        The column that tells the trials apart.

    Returns
    -------
    pandas.DataFrame
        One row of ``events`` for each trial.

    References
    ----------
    Skerritt-Davis (2020), section 4.2.4.

    Examples
    --------
    >>> events = pd.DataFrame({"trial": [1, 1, 2, 2], "belief_change": [0.1, 0.6, 0.4, 0.2]})
    >>> at_maximum(events).belief_change.tolist()
    [0.6, 0.4]
    """
    check_choice("by", by, list(events.columns))
    known = events[~np.isnan(numbers(events, column))].reset_index(drop=True)
    return known.loc[known.groupby(by, sort=False)[column].idxmax()]


def rms_db(
    evoked: mne.Evoked,
    window_s: tuple[float, float],
    baseline_s: tuple[float, float],
    *,
    channels: Channels = None,
) -> float:
    """Compare a response's RMS over channels and a window with that over a baseline.

    Parameters
    ----------
    evoked
        The mean response.
    window_s, baseline_s
        The start and end of each, in seconds.
    channels
        Their names, all of one type. By default, they are all the good ones.

    Returns
    -------
    float
        The ratio, in decibels.

    References
    ----------
    Skerritt-Davis (2020), section 4.2.4.

    Examples
    --------
    >>> evoked = mne.EvokedArray([[1, 1, 10, 10]], mne.create_info(1, 10, "eeg"), verbose=False)
    >>> round(rms_db(evoked, (0.2, 0.3), (0, 0.1)))
    20
    """
    powers = [np.mean(_window(evoked, span, channels) ** 2) for span in (window_s, baseline_s)]
    if not all(powers):
        raise InputError("the response is 0 throughout the window or the baseline")
    return float(10 * np.log10(powers[0] / powers[1]))


def complete(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Take these predictors and the amplitude, from the rows that have them all."""
    if not names:
        raise InputError("give one or more predictors")
    return pd.DataFrame({name: numbers(table, name) for name in [*names, "amplitude"]}).dropna()


def _window(data: mne.Epochs | mne.Evoked, span_s: Sequence[float], channels: Channels) -> Floats:
    """Read the samples within a span, in the channels' usual unit."""
    inside = (data.times >= span_s[0]) & (data.times <= span_s[1])
    slack = 1 / data.info["sfreq"]
    if not inside.any() or span_s[0] < data.tmin - slack or span_s[1] > data.tmax + slack:
        raise InputError(f"a window must lie within {data.tmin:g} to {data.tmax:g} s; got {span_s}")
    names = good_channels(data.info) if channels is None else names_in(channels)
    picks = [data.ch_names.index(check_choice("a channel", name, data.ch_names)) for name in names]
    if not picks or len(data.get_channel_types(picks, unique=True)) > 1:
        raise InputError("give one or more channels, all of one type")
    with mne.use_log_level("error"):
        per_si = kind_of(mne.pick_info(data.info, picks)).per_si
        return finite(per_si * data.get_data(picks)[..., inside])
