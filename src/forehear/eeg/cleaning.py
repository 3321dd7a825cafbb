"""The thesis's cleaning of EEG (Skerritt-Davis 3.2.4 and 4.2.4). Copy it to change it."""

from collections.abc import Sequence

import mne
import numpy as np

from forehear.core.columns import names_in
from forehear.core.errors import InputError, check_choice, check_integer, check_number

from .channels import good_channels, good_data, has_positions, kind_of

_STAR_THRESHOLD = 2


def clean(
    raw: mne.io.BaseRaw,
    *,
    band_hz: tuple[float, float] = (1, 100),
    eyes: str | Sequence[str] = ("Fp1", "Fp2"),
    seed: int = 0,
) -> mne.io.BaseRaw:
    """A cleaned copy of the EEG. Mark bad channels first. The ``eyes`` are channels with blinks."""
    from meegkit.star import star

    eyes = [check_choice("each of the eyes", name, raw.ch_names) for name in names_in(eyes)]
    good, nyquist_hz = good_channels(raw.info), raw.info["sfreq"] / 2
    low_hz = check_number("the band's low edge", band_hz[0], 0, np.nextafter(nyquist_hz, 0))
    high_hz = check_number("the band's high edge", band_hz[1], low_hz + 0.1)
    if kind_of(raw.info).name != "eeg" or len(good) < 3:
        raise InputError("cleaning needs three or more good channels of EEG")
    eeg_info = mne.pick_info(raw.info, mne.pick_types(raw.info, eeg=True, exclude=()))
    if eeg_info["bads"] and not has_positions(eeg_info):
        raise InputError("bad channels are mended from those near them, so set a montage first")
    if not np.isfinite(raw.get_data(good)).all():
        raise InputError("the recording has samples that are not numbers; crop them away")
    with mne.use_log_level("error"):
        raw = raw.copy().load_data()
        kinds = [kind for kind in ("eeg", "eog") if kind in raw]
        raw.filter(low_hz, high_hz if high_hz < nyquist_hz else None, picks=kinds, method="iir")

        # STAR mends glitches in one channel from the others.
        raw.apply_function(
            lambda x: star(x.T / x.std(), _STAR_THRESHOLD, verbose=False)[0].T * x.std(),
            picks=good,
            channel_wise=False,
        )

        # ICA removes the components that follow the eyes or the heart.
        ica = mne.preprocessing.ICA(0.999, rng=seed).fit(raw, picks=good)
        ica.exclude = ica.find_bads_eog(raw, eyes)[0] if eyes else []
        if "ecg" in raw:
            ica.exclude += ica.find_bads_ecg(raw)[0]
        ica.apply(raw)

        if eeg_info["bads"]:
            raw.interpolate_bads()
        return raw.set_eeg_reference("average")


def most_repeatable(trials: mne.Epochs, *, components: int = 5) -> mne.Epochs:
    """Keep what repeats best from trial to trial, by denoising source separation (DSS)."""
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
