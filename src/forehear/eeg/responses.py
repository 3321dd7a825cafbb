"""Measures of epochs whose metadata has the predictors (Skerritt-Davis 3.3.3 and 4.2.4)."""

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
    """The mean response to the highest ``percent`` of a predictor, less that to the lowest."""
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
    """The metadata, with each epoch's mean ``amplitude`` there, in µV, fT or fT/cm."""
    samples = _window(epochs, window_s, channels)
    table = pd.DataFrame(epochs.metadata).reset_index(drop=True)
    return table.assign(amplitude=samples.mean(axis=(1, 2)))


def binned(table: pd.DataFrame, predictors: str | Sequence[str], *, bins: int = 40) -> pd.DataFrame:
    """Mean `amplitudes` in ``bins`` of equal counts. A second predictor splits each again."""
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
    """The event of each trial at which a column is greatest."""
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
    """The RMS over channels and a window, relative to that over a baseline."""
    powers = [np.mean(_window(evoked, span, channels) ** 2) for span in (window_s, baseline_s)]
    if not all(powers):
        raise InputError("the response is 0 throughout the window or the baseline")
    return float(10 * np.log10(powers[0] / powers[1]))


def complete(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """These predictors and the amplitude, in the rows that have them all."""
    if not names:
        raise InputError("give one or more predictors")
    return pd.DataFrame({name: numbers(table, name) for name in [*names, "amplitude"]}).dropna()


def _window(data: mne.Epochs | mne.Evoked, span_s: Sequence[float], channels: Channels) -> Floats:
    """The samples there, in the channels' usual unit."""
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
