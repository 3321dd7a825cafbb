"""The thesis's cleaning of EEG (Skerritt-Davis 3.2.4 and 4.2.4). Copy it to change it."""

from collections.abc import Sequence

import mne
import numpy as np

from forehear.core.errors import InputError, check_choice, check_integer

from .channels import good_channels

_STAR_THRESHOLD = 2


def clean(
    raw: mne.io.BaseRaw,
    *,
    band_hz: tuple[float, float] = (1, 100),
    eyes: Sequence[str] = ("Fp1", "Fp2"),
    seed: int = 0,
) -> mne.io.BaseRaw:
    """A cleaned copy of the EEG. Mark bad channels first. The ``eyes`` are channels with blinks."""
    from meegkit.star import star

    for name in eyes:
        check_choice("each of the eyes", name, raw.ch_names)
    with mne.use_log_level("error"):
        raw = raw.copy().load_data()
        high_hz = band_hz[1] if band_hz[1] < raw.info["sfreq"] / 2 else None
        raw.filter(band_hz[0], high_hz, picks=["eeg", *["eog"] * ("eog" in raw)], method="iir")

        # STAR mends glitches in one channel from the others.
        raw.apply_function(
            lambda x: star(x.T / x.std(), _STAR_THRESHOLD, verbose=False)[0].T * x.std(),
            picks=good_channels(raw.info),
            channel_wise=False,
        )

        # ICA removes the components that follow the eyes or the heart.
        ica = mne.preprocessing.ICA(0.999, rng=seed).fit(raw, picks=good_channels(raw.info))
        ica.exclude = ica.find_bads_eog(raw, list(eyes))[0] if eyes else []
        if "ecg" in raw:
            ica.exclude += ica.find_bads_ecg(raw)[0]
        ica.apply(raw)

        if raw.info["bads"]:
            raw.interpolate_bads()
        return raw.set_eeg_reference("average")


def most_repeatable(trials: mne.Epochs, *, components: int = 5) -> mne.Epochs:
    """Keep what repeats best from trial to trial, by denoising source separation (DSS)."""
    from meegkit.dss import dss1

    kept = trials.copy().load_data()
    data = kept.get_data()
    if len(data) < 2:
        raise InputError("what repeats can only be found from two or more trials")
    unmixing = dss1(data.T / data.std())[0]  # (channel, component), the best first
    count = check_integer("components", components, 1, unmixing.shape[1])
    sources = unmixing[:, :count].T @ np.hstack(data)
    mixing = np.linalg.lstsq(sources.T, np.hstack(data).T)[0]
    projection = (unmixing[:, :count] @ mixing).T
    return kept.apply_function(lambda x: projection @ x, picks="all", channel_wise=False)
