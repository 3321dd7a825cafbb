"""Which windows of a recording can be used, and which channels are too noisy to keep."""

import logging
from dataclasses import dataclass

import mne
import numpy as np
import pandas as pd

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError, check_number, listing

from .channels import good_channels, kind_of, name_of
from .stretches import Stretches, find_stretches

_log = logging.getLogger(__name__)
_ALONE, _AT_ALL = 0.1, 0.5  # a noisy channel spoils this share of windows alone, or at all
_TIMES_THE_MEDIAN = 4


@dataclass(frozen=True)
class Screening:
    """What is left of a recording: a flag for each window, and the ``channels`` that are kept.

    ``rejections`` has a row for each cause, with how many windows it spoiled.
    """

    kept: Flags
    channels: list[str]
    stretches: Stretches
    rejections: pd.DataFrame


def screen(
    raw: mne.io.BaseRaw,
    starts: Ints,
    length: int,
    reject: float | bool,
    *,
    windows: str = "epochs",
    adaptive: bool = False,
) -> Screening:
    """Judge the windows from these samples of the file, and log what was rejected and why.

    A window must lie in one stretch, and no channel may span more than ``reject`` in it. An
    ``adaptive`` default limit is raised where the usual span is near it.
    """
    kind, channels = kind_of(raw.info), good_channels(raw.info)
    stretches = find_stretches(raw, channels)
    channels = [name for name in channels if name not in stretches.dead]
    first, last = stretches.containing(starts), stretches.containing(starts + length - 1)
    is_whole = (first == last) & (first >= 0)
    spans = kind.per_si * np.array(
        [_spans(raw, name, starts[is_whole], length) for name in channels]
    )
    limit = kind.artefact if reject is True else check_number("reject", reject or 0, 0) or np.inf
    if adaptive and reject is True and spans.size:
        limit = max(limit, _TIMES_THE_MEDIAN * float(np.median(spans)))
    is_over = spans > limit
    is_noisy = _noisy(is_over)
    kept = is_whole.copy()
    kept[is_whole] = ~is_over[~is_noisy].any(axis=0)
    if not kept.any():
        raise InputError(
            f"all {len(starts)} {windows} are rejected, lie outside the recording, are flat "
            f"or are not numbers; filter it, "
            f"mark its bad channels, or raise the limit of {limit:g} {kind.unit}"
        )
    rejections = pd.DataFrame(
        {
            "recording": name_of(raw),
            "cause": ["a break, a gap or an end", *channels],
            "spoiled": [np.sum(~is_whole), *is_over.sum(axis=1)],
            "of": len(starts),
            "channel_left_out": [False, *is_noisy],
        }
    )
    rejections = rejections[rejections.spoiled > 0].sort_values(
        "spoiled", ascending=False, kind="stable"
    )
    _report(rejections, kept, windows, f"{limit:.4g} {kind.unit}")
    return Screening(kept, np.array(channels)[~is_noisy].tolist(), stretches, rejections)


def _spans(raw: mne.io.BaseRaw, channel: str, starts: Ints, length: int) -> Floats:
    x = np.nan_to_num(raw.get_data([channel], verbose="error")[0])
    x = np.append(x, 0)  # a window may stop at the end
    starts, window = np.unique(starts, return_inverse=True)
    edges = np.c_[starts, starts + length].ravel()
    highest, lowest = (f.reduceat(x, edges)[::2] for f in (np.maximum, np.minimum))
    return np.asarray(highest - lowest)[window]


def _noisy(is_over: Flags) -> Flags:
    """Blinks spoil several channels at once, and not most of the time, so they cost no channel.

    If over a third of the channels seem noisy, the fault is the recording's or the limit's.
    """
    count = is_over.shape[1]
    is_noisy = is_over.sum(axis=1) > _AT_ALL * count
    is_alone = is_over[~is_noisy].sum(axis=0) == 1
    is_noisy |= is_over[:, is_alone].sum(axis=1) > _ALONE * count
    return np.asarray(is_noisy & (is_noisy.sum() <= (len(is_over) + 1) // 3))


def _report(rejections: pd.DataFrame, kept: Flags, windows: str, limit: str) -> None:
    for row in rejections[rejections.channel_left_out].itertuples():
        message = "%s: left out the channel %s, which spans over %s in %d of %d %s"
        _log.warning(message, row.recording, row.cause, limit, row.spoiled, row.of, windows)
    if len(rest := rejections[~rejections.channel_left_out]):
        why = listing((f"{row.cause} ({row.spoiled})" for row in rest.itertuples()), most=4)
        message = "%s: rejected %d of %d %s, for %s"
        _log.warning(message, rest.recording.iloc[0], np.sum(~kept), len(kept), windows, why)
