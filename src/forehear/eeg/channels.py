"""Which channels are analysed, and in what units."""

from typing import NamedTuple

import mne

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
    pairs, kind = zip(info.ch_names, info.get_channel_types(), strict=True), kind_of(info)
    return [name for name, its in pairs if its == kind.name and name not in info["bads"]]


def has_positions(info: mne.Info) -> bool:
    return all(abs(channel["loc"][:3]).sum() > 0 for channel in info["chs"])
