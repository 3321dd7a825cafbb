"""Which channels are analysed, and in what units."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import mne
import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice


class Kind(NamedTuple):
    """A type of channel. ``artefact`` is a peak-to-peak size, in its ``unit``."""

    name: str
    unit: str
    suffix: str
    per_si: float
    artefact: float


KINDS = (
    Kind("eeg", "µV", "uv", 1e6, 100),
    Kind("mag", "fT", "ft", 1e15, 4000),
    Kind("grad", "fT/cm", "ft_cm", 1e13, 4000),
)
_OLD_NAMES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}
# Many formats store no types, so MNE takes every channel in them for EEG.
_NOT_EEG = re.compile(
    r"(?<![a-z])([hvlr]?eog[hvlr]?|[hv]eo[lru]?|e[ck]g|emg|exg|erg|gsr|eda|resp\w*|temp\w*|s[ap]o2"
    r"|plet\w*|ppg|pulse|aux|acc\w*|gyro\w*|audio|photo\w*|trig\w*|marker|event|misc)(?![a-z])",
    re.IGNORECASE,
)


def kind_of(info: mne.Info) -> Kind:
    """Choose the first of EEG, magnetometers and gradiometers that the recording has."""
    present = info.get_channel_types(unique=True)
    for kind in KINDS:
        if kind.name in present:
            return kind
    raise InputError(f"the recording has no EEG or MEG channels, only {', '.join(present)}")


def kind_named(name: str | None, info: mne.Info) -> Kind:
    """Choose the first kind of channel that the recording has, of those ``name`` stands for."""
    if name is None:
        return kind_of(info)
    choices = {kind.name: [kind] for kind in KINDS} | {"meg": list(KINDS[1:])}
    present = info.get_channel_types(unique=True)
    for kind in choices[check_choice("the type of channel", name, choices)]:
        if kind.name in present:
            return kind
    raise InputError(f"the recording has no {name} channels, only {', '.join(present)}")


def good_channels(info: mne.Info, of: Kind | None = None) -> list[str]:
    """List the channels that are not marked as bad, of this kind or else of its `kind_of`."""
    kind = (of or kind_of(info)).name
    types = zip(info.ch_names, info.get_channel_types(), strict=True)
    if good := [name for name, its in types if its == kind and name not in info["bads"]]:
        return good
    raise InputError(f"every {kind} channel is marked as bad")


def good_data(recording: mne.io.BaseRaw | mne.BaseEpochs | mne.Evoked) -> Floats:
    """Read the `good_channels`, without triggers or eyes, which have other units."""
    with mne.use_log_level("error"):
        return finite(recording.get_data(good_channels(recording.info)))


def finite(samples: Floats) -> Floats:
    """MNE's rejection by size lets NaN through."""
    if not np.isfinite(samples).all():
        raise InputError("the recording has samples that are not numbers; annotate them as bad")
    return samples


def has_positions(info: mne.Info) -> bool:
    return all(abs(channel["loc"][:3]).sum() > 0 for channel in info["chs"])


def site_of(channel: str) -> str:
    """Spell an electrode's site one way, such as "cz" for "EEG CZ-Ref", or "t7" for "T3"."""
    name = re.sub(r"^eeg\W+(?=[a-z])|-(ref|le|avg)$|\.+$", "", channel.casefold())
    return _OLD_NAMES.get(name, name)


def give_positions(info: mne.Info) -> None:
    """Place EEG channels that have no positions by their names, in the 10-05 system."""
    picks = mne.pick_types(info, eeg=True)
    if len(picks) and not has_positions(mne.pick_info(info, picks)):
        aliases = {name: site_of(name) for name in info.ch_names}
        with mne.use_log_level("error"):
            info.set_montage(
                "standard_1005", match_case=False, match_alias=aliases, on_missing="ignore"
            )


def other_signals(info: mne.Info) -> list[str]:
    """List the channels that are stored as EEG, but named for the eyes, the heart or the like."""
    types = zip(info.ch_names, info.get_channel_types(), strict=True)
    return [name for name, kind in types if kind == "eeg" and _NOT_EEG.search(name)]


def merged_info(parts: Sequence[tuple[mne.Info, list[str]]]) -> mne.Info:
    """Describe every channel that any part has chosen, in the order of the fullest part."""
    evoked, taken = [], set[str]()
    for info, names in sorted(parts, key=lambda part: -len(part[1])):
        if new := [info.ch_names.index(name) for name in names if name not in taken]:
            picked = mne.pick_info(info, new, verbose="error")
            evoked.append(mne.EvokedArray(np.zeros((len(new), 1)), picked, verbose="error"))
            taken.update(names)
    if len(evoked) > 1:
        evoked[0].add_channels(evoked[1:], force_update_info=True)
    return evoked[0].info


def name_of(raw: mne.io.BaseRaw, default: str = "the recording") -> str:
    """Name a recording by its file, which `prepare` passes on as the description."""
    if raw.filenames and raw.filenames[0]:
        return Path(raw.filenames[0]).name
    return raw.info["description"] or default
