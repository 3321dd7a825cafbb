"""Which channels are analysed, and in what units."""

from typing import NamedTuple

import mne
import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError


class Kind(NamedTuple):
    """A type of channel. ``artefact`` is a peak-to-peak size, in its ``unit``."""

    name: str
    unit: str
    suffix: str
    per_si: float
    artefact: float


_KINDS = (
    Kind("eeg", "µV", "uv", 1e6, 100),
    Kind("mag", "fT", "ft", 1e15, 4000),
    Kind("grad", "fT/cm", "ft_cm", 1e13, 4000),
)


def kind_of(info: mne.Info) -> Kind:
    """The first of EEG, magnetometers and gradiometers that there is."""
    present = info.get_channel_types(unique=True)
    for kind in _KINDS:
        if kind.name in present:
            return kind
    raise InputError(f"the recording has no EEG or MEG channels, only {', '.join(present)}")


def good_channels(info: mne.Info) -> list[str]:
    """Those of its `kind_of` that are not marked as bad."""
    kind = kind_of(info).name
    types = zip(info.ch_names, info.get_channel_types(), strict=True)
    if good := [name for name, its in types if its == kind and name not in info["bads"]]:
        return good
    raise InputError(f"every {kind} channel is marked as bad")


def good_data(recording: mne.io.BaseRaw | mne.BaseEpochs | mne.Evoked) -> Floats:
    """The samples of the `good_channels`, without triggers or eyes, which have other units."""
    with mne.use_log_level("error"):
        return finite(recording.get_data(good_channels(recording.info)))


def finite(samples: Floats) -> Floats:
    """MNE's rejection by size lets NaN through."""
    if not np.isfinite(samples).all():
        raise InputError("the recording has samples that are not numbers; annotate them as bad")
    return samples


def has_positions(info: mne.Info) -> bool:
    return all(abs(channel["loc"][:3]).sum() > 0 for channel in info["chs"])
