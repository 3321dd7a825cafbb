"""Measures of epochs whose metadata has the predictors (Skerritt-Davis 3.3.3 and 4.2.4)."""

from collections.abc import Sequence

import mne
import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice, check_integer, check_number

from .channels import kind_of
from .events import values

Channels = Sequence[str] | None


def high_minus_low(epochs: mne.Epochs, predictor: str, *, percent: float = 5) -> mne.Evoked:
    """The mean response to the highest ``percent`` of a predictor, less that to the lowest."""
    x, share = values(epochs.metadata, predictor), check_number("percent", percent, 0, 50)
    low, high = np.nanpercentile(x, [share, 100 - share])
    if not low < high:
        raise InputError(f"the highest and lowest {percent:g}% of {predictor} do not differ")
    return mne.combine_evoked([epochs[x >= high].average(), epochs[x <= low].average()], [1, -1])


def amplitudes(
    epochs: mne.Epochs, window_s: tuple[float, float], *, channels: Channels = None
) -> pd.DataFrame:
    """The metadata, with each epoch's mean ``amplitude`` there, in µV, fT or fT/cm."""
    means = _window(epochs, window_s, channels).mean(axis=(1, 2)) * kind_of(epochs.info).per_si
    return pd.DataFrame(epochs.metadata).reset_index(drop=True).assign(amplitude=means)


def binned(table: pd.DataFrame, predictors: str | Sequence[str], *, bins: int = 40) -> pd.DataFrame:
    """Mean `amplitudes` in ``bins`` of equal counts. A second predictor splits each again."""
    names = [predictors] if isinstance(predictors, str) else list(predictors)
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
    known = events[~np.isnan(values(events, column))].reset_index(drop=True)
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
    return float(10 * np.log10(powers[0] / powers[1]))


def _window(data: mne.Epochs | mne.Evoked, span_s: Sequence[float], channels: Channels) -> Floats:
    inside, slack = (data.times >= span_s[0]) & (data.times <= span_s[1]), 1 / data.info["sfreq"]
    if not inside.any() or span_s[0] < data.tmin - slack or span_s[1] > data.tmax + slack:
        raise InputError(f"a window must lie within {data.tmin:g} to {data.tmax:g} s; got {span_s}")
    for name in channels or ():
        check_choice("a channel", name, data.ch_names)
    with mne.use_log_level("error"):
        return np.asarray(data.get_data(channels)[..., inside])


def complete(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame({name: values(table, name) for name in [*names, "amplitude"]}).dropna()
