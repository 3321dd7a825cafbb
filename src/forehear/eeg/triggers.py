"""The triggers in a recording, from its trigger channel or its markers."""

import re
from collections.abc import Collection, Iterator

import mne
import numpy as np
import pandas as pd

from forehear.core.arrays import Ints
from forehear.core.errors import InputError, listing
from forehear.io.tables.selection import code

from .markers import NO_EVENT
from .stretches import annotated_samples

Codes = int | str | Collection[int | str]

_SUMMARY_CHANNELS = ("STI101", "STI 014", "Status")  # which hold all lines at once
_SETTLING_S = 0.001  # the lines of a port do not all switch in the same sample
_MOSTLY = 0.75


def find_triggers(raw: mne.io.BaseRaw, codes: Codes = "all") -> pd.DataFrame:
    """List a recording's triggers.

    Parameters
    ----------
    raw
        The recording. Its trigger channel is used if that has any of the codes, and otherwise its
        annotations.
    codes
        Those to keep, or "all". BrainVision's marker "Stimulus/S  1" may be called 1 or "S1".

    Returns
    -------
    pandas.DataFrame
        A row for each trigger, with its ``code`` as text and its ``mne_sample``.

    Examples
    --------
    >>> info = mne.create_info(1, 100, "stim")
    >>> pulses = mne.io.RawArray([[0, 2, 2, 1, 1, 0]], info, verbose=False)
    >>> find_triggers(pulses).code.tolist()
    ['2', '1']
    """
    given = [codes] if isinstance(codes, str) or not isinstance(codes, Collection) else codes
    wanted = {_spelled(str(one)) for one in given}
    sources = [*([_on_channel(raw)] if "stim" in raw else []), _in_annotations(raw)]
    for triggers in sources:
        is_chosen = triggers.code.map(_spelled).isin(wanted) | (wanted == {"all"})
        if is_chosen.any():
            return triggers[is_chosen].reset_index(drop=True)
    if wanted != {"all"}:
        raise InputError(f"the recording has none of those triggers; it has {tally(*sources)}")
    return sources[-1]


def tally(*triggers: pd.DataFrame) -> str:
    """List each code and how often it comes, for a message."""
    counts = pd.concat(triggers).code.value_counts().sort_index()
    return listing(f"{name} ({count})" for name, count in counts.items()) or "none"


def _spelled(name: str) -> str:
    return code(re.sub(r"^(Stimulus/)?S *(?=\d+$)", "", name.strip(), flags=re.IGNORECASE))


def _in_annotations(raw: mne.io.BaseRaw) -> pd.DataFrame:
    names = pd.Series(list(raw.annotations.description), dtype=str)
    triggers = pd.DataFrame(
        {"code": names, "mne_sample": annotated_samples(raw)[0] + raw.first_samp}
    )
    return triggers[~names.str.match(NO_EVENT)]


def _on_channel(raw: mne.io.BaseRaw) -> pd.DataFrame:
    names = [raw.ch_names[n] for n in mne.pick_types(raw.info, stim=True, exclude=())]
    name = next((name for name in _SUMMARY_CHANNELS if name in names), names[0])
    values = np.rint(np.nan_to_num(raw.get_data(name, verbose="error")[0])).astype(np.int64)
    if name == "Status" or values.min() < 0:  # BioSemi's upper bits report on the amplifier
        values &= 0xFFFF
    # Lines that are never low are unused. The lowest eight may instead be part of every held code.
    idle = np.bitwise_and.reduce(values)
    values &= ~(idle if np.mean(values == idle) > _MOSTLY else idle & ~0xFF)
    pulses = list(_pulses(values, settling=max(round(_SETTLING_S * raw.info["sfreq"]), 1)))
    samples, levels = np.array(pulses, dtype=np.int64).reshape(-1, 2).T
    return pd.DataFrame({"code": levels.astype(str), "mne_sample": samples + raw.first_samp})


def _pulses(values: Ints, settling: int) -> Iterator[tuple[int, int]]:
    """Yield the sample and the code of each change to a level other than 0.

    A level that lasts only while the port settles belongs to the pulse beside it, if there is one.
    """
    starts = np.flatnonzero(np.diff(values, prepend=values[0] - 1))
    brief: list[tuple[int, int]] = []
    follows_a_pulse = False
    for start, length in zip(starts.tolist(), np.diff(starts, append=len(values)), strict=True):
        if (level := values[start]) and length <= settling:
            brief.append((start, level))
            continue
        if level:
            yield brief[0][0] if brief else start, level
        elif brief and not follows_a_pulse:
            yield brief[0][0], max(level for _, level in brief)
        brief, follows_a_pulse = [], bool(level)
    if brief and not follows_a_pulse:
        yield brief[0]
