"""One person's recordings, each with its own good channels, as the regressions take them."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TypeAlias

import mne
import numpy as np
import pandas as pd

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError, concerning

from .artefacts import Screening
from .channels import kind_of, merged_info, name_of

Raws: TypeAlias = mne.io.BaseRaw | Sequence[mne.io.BaseRaw]
Tables: TypeAlias = pd.DataFrame | Sequence[pd.DataFrame]


def paired(raws: Raws, events: Tables) -> tuple[list[mne.io.BaseRaw], list[pd.DataFrame]]:
    """Pair each recording, with its projectors applied, with its events."""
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
    """Read an array of (sample, channel ``among`` all), which is 0 outside the ``channels``."""
    first, data = samples.min(), np.zeros((len(samples), len(among)))
    span = raw.get_data(channels, first, samples.max() + 1, verbose="error")
    data[:, [among.index(name) for name in channels]] = span[:, samples - first].T
    return data


def alike_channels(is_good: Flags) -> Iterator[tuple[Flags, Flags]]:
    """Yield each set of parts, with the channels for which (part, channel) flags just those."""
    for parts in np.unique(is_good, axis=1).T:
        yield parts, (is_good == parts[:, None]).all(axis=0)


def projected(raw: mne.io.BaseRaw) -> mne.io.BaseRaw:
    """MNE applies projectors, such as an average reference, to epochs but not to a recording."""
    if all(projector["active"] for projector in raw.info["projs"]):
        return raw
    with mne.use_log_level("error"):
        return raw.copy().load_data().apply_proj()


def divided(
    screenings: Sequence[Screening], sizes: Sequence[int], wanted: int, channels: list[str]
) -> tuple[list[int], Flags]:
    """Cut recordings of these ``sizes`` into about so many equal stretches.

    Return how many each recording has, and whether each (stretch, channel) is good.
    """
    counts = [min(max(round(wanted * size / sum(sizes)), 1), size) for size in sizes]
    return counts, np.repeat([np.isin(channels, each.channels) for each in screenings], counts, 0)


def kept_info(raws: Sequence[mne.io.BaseRaw], screenings: Sequence[Screening]) -> mne.Info:
    """Describe every channel that is kept in any of the recordings."""
    return merged_info([(raw.info, s.channels) for raw, s in zip(raws, screenings, strict=True)])
