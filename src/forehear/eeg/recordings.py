"""One person's recordings, each with its own good channels, as the regressions take them."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TypeAlias

import mne
import numpy as np
import pandas as pd

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError, concerning

from .channels import kind_of, name_of

Raws: TypeAlias = mne.io.BaseRaw | Sequence[mne.io.BaseRaw]
Tables: TypeAlias = pd.DataFrame | Sequence[pd.DataFrame]


def paired(raws: Raws, events: Tables) -> tuple[list[mne.io.BaseRaw], list[pd.DataFrame]]:
    """Each recording with its projectors applied, and its events."""
    raws = [raws] if isinstance(raws, mne.io.BaseRaw) else raws
    events = [events] * len(raws) if isinstance(events, pd.DataFrame) else events
    if len(raws) != len(events) or not raws:
        raise InputError(f"there are {len(raws)} recordings, but {len(events)} tables of events")
    if len(rates := {raw.info["sfreq"] for raw in raws}) > 1:
        raise InputError(f"the recordings have different rates, {sorted(rates)}; resample them")
    if len({kind_of(raw.info) for raw in raws}) > 1:
        raise InputError("the recordings have different types of channel; choose one type")
    return [*map(projected, raws)], list(events)


def about(raw: mne.io.BaseRaw, number: int) -> AbstractContextManager[None]:
    """Name the recording in any refusal raised within."""
    return concerning(name_of(raw, f"recording {number + 1}"))


def read(raw: mne.io.BaseRaw, channels: list[str], samples: Ints, among: list[str]) -> Floats:
    """(sample, each channel ``among`` all), which is 0 for those that are not ``channels``."""
    first, data = samples.min(), np.zeros((len(samples), len(among)))
    span = raw.get_data(channels, first, samples.max() + 1, verbose="error")
    data[:, [among.index(name) for name in channels]] = span[:, samples - first].T
    return data


def stretch_counts(sizes: Sequence[int], wanted: int) -> list[int]:
    """How many parts to cut each recording into, so that there are about so many equal ones."""
    return [min(max(round(wanted * size / sum(sizes)), 1), size) for size in sizes]


def alike_channels(is_good: Flags) -> Iterator[tuple[Flags, Flags]]:
    """From (part, channel), each set of parts, with the channels that are good in just those."""
    for parts in np.unique(is_good, axis=1).T:
        yield parts, (is_good == parts[:, None]).all(axis=0)


def projected(raw: mne.io.BaseRaw) -> mne.io.BaseRaw:
    """MNE applies projectors, such as an average reference, to epochs but not to a recording."""
    if all(projector["active"] for projector in raw.info["projs"]):
        return raw
    with mne.use_log_level("error"):
        return raw.copy().load_data().apply_proj()
