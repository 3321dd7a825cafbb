"""How Skerritt-Davis (2020) cleaned EEG, in sections 3.2.4 and 4.2.4."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import mne
import numpy as np
import pandas as pd

from forehear.core.arrays import Flags, Floats
from forehear.core.columns import names_in
from forehear.core.errors import InputError, check_choice, check_integer, check_number

from .channels import good_channels, good_data, has_positions, kind_of
from .events import SAMPLE, epochs, samples_of


class _Recipe(NamedTuple):
    band_hz: tuple[float, float]
    orders: tuple[int, int]


_RECIPES = {3: _Recipe((1, 100), (3, 6)), 4: _Recipe((0.3, 100), (4, 6))}
_RATE_HZ = 256
_STAR_THRESHOLD = 2


def clean(
    raw: mne.io.BaseRaw,
    *,
    chapter: int = 4,
    trials: pd.DataFrame | None = None,
    trial_s: tuple[float, float] = (-1, 8),
    mastoid: str = "M1",
    band_hz: tuple[float, float] | None = None,
    eyes: str | Sequence[str] = ("Fp1", "Fp2"),
    seed: int = 0,
) -> mne.io.BaseRaw:
    """Clean a copy of an EEG recording by the recipe of one of Skerritt-Davis's chapters.

    Chapter 3 takes the left mastoid as the reference, filters to 1-100 Hz (Butterworth orders 3 and
    6, both ways) and resamples to 256 Hz. ICA, fitted without the seconds whose range is 3 SDs
    above a channel's mean, removes the eyes. With ``trials``, the five components that repeat best
    are kept (DSS), and low-passed at 30 Hz.

    Chapter 4 filters to 0.3-100 Hz (orders 4 and 6) and resamples. STAR mends glitches, ICA removes
    the eyes and the heart, bad channels are interpolated, and the reference is the average. With
    ``trials``, each loses its mean before its onset, and those whose power is 2 SDs above the mean
    are rejected.

    Parameters
    ----------
    raw
        The recording, with its bad channels marked. One below 256 Hz keeps its rate.
    chapter
        3 or 4.
    trials, trial_s
        A table with each trial's ``time_s`` or ``mne_sample``, and the span of a trial about that.
    mastoid
        Chapter 3's reference channel.
    band_hz
        The filter's edges, in place of the chapter's.
    eyes, seed
        Channels with blinks, which choose ICA's components where he chose by eye; and ICA's seed.

    Returns
    -------
    mne.io.Raw
        With ``trials``, all that lies outside those that are kept is annotated as bad. Both
        chapters go on to cut out tones with `epochs`, and to apply `without_outliers`.

    References
    ----------
    Skerritt-Davis (2020), sections 3.2.4 and 4.2.4.

    Examples
    --------
    >>> noise = np.random.default_rng(0).laplace(0, 1e-5, (4, 5120))
    >>> info = mne.create_info(["Fz", "Cz", "Pz", "M1"], 512, "eeg")
    >>> cleaned = clean(mne.io.RawArray(noise, info, verbose=False), chapter=3, eyes=())
    >>> cleaned.ch_names, cleaned.info["sfreq"]
    (['Fz', 'Cz', 'Pz'], 256.0)
    """
    recipe = _RECIPES[check_integer("chapter", chapter, 3, 4)]
    eyes = [check_choice("each of the eyes", name, raw.ch_names) for name in names_in(eyes)]
    nyquist_hz, (low_hz, high_hz) = raw.info["sfreq"] / 2, band_hz or recipe.band_hz
    check_number("the band's low edge", low_hz, 0, np.nextafter(nyquist_hz, 0))
    check_number("the band's high edge", high_hz, low_hz + 0.1)
    _check(raw, mends_bad_channels=chapter == 4)
    if trials is not None:
        onsets_s = (samples_of(raw, trials) - raw.first_samp) / raw.info["sfreq"]
    with mne.use_log_level("error"):
        raw = raw.copy().load_data()
        if chapter == 3:
            raw.set_eeg_reference([check_choice("the left mastoid", mastoid, raw.ch_names)])
            raw.drop_channels(mastoid)  # which is now 0
        _butterworth(raw, low_hz, None, recipe.orders[0])
        _butterworth(raw, None, high_hz, recipe.orders[1])
        if raw.info["sfreq"] > _RATE_HZ:
            raw.resample(_RATE_HZ)
        (_clean_as_in_chapter_3 if chapter == 3 else _clean_as_in_chapter_4)(raw, eyes, seed)
        if trials is None:
            return raw
        starts = pd.DataFrame({SAMPLE: raw.first_samp + onsets_s * raw.info["sfreq"]})
        baseline_s = (trial_s[0], 0) if chapter == 4 and trial_s[0] < 0 else None
        kept = epochs(raw, starts, span_s=trial_s, reject=False, baseline_s=baseline_s)
        if chapter == 3:
            kept = _butterworth(most_repeatable(kept), None, 30, recipe.orders[1])
        else:
            kept = without_outliers(kept, sds=2, measure="power")
        return _with_only(raw, kept)


def without_outliers(epochs: mne.Epochs, *, sds: float = 3, measure: str = "range") -> mne.Epochs:
    """Leave out the epochs that are far larger than the rest.

    Parameters
    ----------
    epochs
        They are not changed.
    sds
        How many SDs above the mean of all epochs is too large. Chapter 3 of Skerritt-Davis (2020)
        has 3 for the range, and chapter 4 has 2 for the power.
    measure
        The "range" in any one channel, or the "power" over all channels.

    Returns
    -------
    mne.Epochs
        A copy with the rest.

    Examples
    --------
    >>> sizes = np.r_[np.ones(20), 50][:, None, None]
    >>> waves = mne.EpochsArray(sizes * [[1, -1]], mne.create_info(1, 100, "eeg"), verbose=False)
    >>> len(without_outliers(waves))
    20
    """
    data, sds = good_data(epochs), check_number("sds", sds, 0)
    if check_choice("measure", measure, ("range", "power")) == "range":
        return epochs[~_is_outlier(np.ptp(data, axis=2), sds).any(axis=1)]
    return epochs[~_is_outlier(np.mean(data**2, axis=(1, 2)), sds)]


def _is_outlier(sizes: Floats, sds: float) -> Flags:
    return np.asarray(sizes > sizes.mean(axis=0) + sds * sizes.std(axis=0))


def _check(raw: mne.io.BaseRaw, *, mends_bad_channels: bool) -> None:
    good = good_channels(raw.info)
    if kind_of(raw.info).name != "eeg" or len(good) < 3:
        raise InputError("cleaning needs three or more good channels of EEG")
    eeg_info = mne.pick_info(raw.info, mne.pick_types(raw.info, eeg=True, exclude=()))
    if mends_bad_channels and eeg_info["bads"] and not has_positions(eeg_info):
        raise InputError("bad channels are mended from those near them, so set a montage first")
    if not np.isfinite(raw.get_data(good)).all():
        raise InputError("the recording has samples that are not numbers; crop them away")


def _butterworth(data: Any, low_hz: float | None, high_hz: float | None, order: int) -> Any:
    """Filter a recording or epochs in place, forward and then backward."""
    if not 0 < (low_hz or high_hz or 0) < data.info["sfreq"] / 2:
        return data
    kinds = [kind for kind in ("eeg", "eog") if kind in data]
    design = {"order": order, "ftype": "butter", "output": "sos"}
    return data.filter(low_hz, high_hz, picks=kinds, method="iir", iir_params=design)


def _clean_as_in_chapter_3(raw: mne.io.BaseRaw, eyes: list[str], seed: int) -> None:
    seconds = mne.make_fixed_length_epochs(raw, 1.0, preload=True)
    ica = mne.preprocessing.ICA(0.999, rng=seed)
    ica.fit(without_outliers(seconds), picks=good_channels(raw.info))
    ica.apply(raw, exclude=ica.find_bads_eog(raw, eyes)[0] if eyes else [])


def _clean_as_in_chapter_4(raw: mne.io.BaseRaw, eyes: list[str], seed: int) -> None:
    from meegkit.star import star

    good = good_channels(raw.info)
    raw.apply_function(
        lambda x: star(x.T / x.std(), _STAR_THRESHOLD, verbose=False)[0].T * x.std(),
        picks=good,
        channel_wise=False,
    )
    ica = mne.preprocessing.ICA(0.999, rng=seed).fit(raw, picks=good)
    artefacts = ica.find_bads_eog(raw, eyes)[0] if eyes else []
    ica.apply(raw, exclude=artefacts + (ica.find_bads_ecg(raw)[0] if "ecg" in raw else []))
    if len(good) < len(mne.pick_types(raw.info, eeg=True, exclude=())):
        raw.interpolate_bads()
    raw.set_eeg_reference("average")


def _with_only(raw: mne.io.BaseRaw, trials: mne.Epochs) -> mne.io.BaseRaw:
    """Put the cleaned trials back in their places. Of two that overlap, the later is kept whole."""
    rate_hz, length = raw.info["sfreq"], len(trials.times)
    starts = trials.events[:, 0] - raw.first_samp + round(trials.tmin * rate_hz)
    for start, samples in zip(starts, trials.get_data(), strict=True):
        raw[trials.ch_names, start : start + length] = samples
    for start, stop in zip([0, *starts + length], [*starts, raw.n_times], strict=True):
        onset_s, duration_s = raw.first_time + min(start, stop) / rate_hz, (stop - start) / rate_hz
        label = "BAD_outside_trials" if stop > start else "EDGE boundary"
        raw.annotations.append(onset_s, max(duration_s, 0), label)
    return raw


def most_repeatable(trials: mne.Epochs, *, components: int = 5) -> mne.Epochs:
    """Keep what repeats best from trial to trial, by denoising source separation (DSS).

    Parameters
    ----------
    trials
        Two or more epochs. They are not changed.
    components
        How many of the most repeatable components to keep.

    Returns
    -------
    mne.Epochs
        A copy, with the good channels rebuilt from those components.

    References
    ----------
    Skerritt-Davis (2020), section 3.2.4.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(10, 3, 50))
    >>> trials = mne.EpochsArray(noise, mne.create_info(3, 100, "eeg"), verbose=False)
    >>> int(np.linalg.matrix_rank(most_repeatable(trials, components=1).get_data()[0]))
    1
    """
    from meegkit.dss import dss1

    kept = trials.copy().load_data()
    data = good_data(kept)
    if len(data) < 2:
        raise InputError("what repeats can only be found from two or more trials")
    unmixing = dss1(data.T / data.std())[0]  # (channel, component), the best first
    count = check_integer("components", components, 1, unmixing.shape[1])
    samples = np.hstack(list(data)).T  # (time, channel), trial after trial
    mixing = np.linalg.lstsq(samples @ unmixing[:, :count], samples)[0]
    projection = (unmixing[:, :count] @ mixing).T
    good = good_channels(kept.info)
    return kept.apply_function(lambda x: projection @ x, picks=good, channel_wise=False)
