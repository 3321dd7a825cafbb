"""When do new sounds start? When much of the cochlea's response was not there just before.

The rule looks only at the past, and does not depend on the recording's gain.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from forehear.core.arrays import Floats
from forehear.core.sound import SoundSource

from .frames import cochlea_for, frames

_HOP_S = 0.005
_SMOOTHING = 6  # hops, to even out the beats of low harmonics
_JUST_BEFORE = range(6, 12)  # hops ago
_RUMBLE_HZ = 500.0  # lower bands count for less: they are narrow, so noise in them flickers
_MASKING = 0.02  # of the strongest band: hides the click of a tone that stops dead
_NEW_SHARE = 0.18
_SHORTEST_GAP_S = 0.04


def onset_times_s(sound: SoundSource) -> Floats:
    is_new = _new_share(sound) > _NEW_SHARE
    onsets = [-np.inf]
    for hop in np.flatnonzero(is_new & ~np.append(False, is_new[:-1])):
        if (time_s := (hop + 0.5) * _HOP_S) - onsets[-1] >= _SHORTEST_GAP_S:
            onsets.append(time_s)
    return np.array(onsets[1:])


def _new_share(sound: SoundSource) -> Floats:
    """For each hop, the share of the summed amplitude by which bands exceed their recent peaks."""
    cochlea, shares = cochlea_for(sound), [np.empty(0)]
    power = np.zeros((_SMOOTHING + _JUST_BEFORE[-1] - 1, len(cochlea.centres_hz)))
    history, weights = len(power), cochlea.centres_hz / (cochlea.centres_hz + _RUMBLE_HZ)
    for samples, edges in frames(sound, _HOP_S):
        power = np.concatenate([power[-history:], cochlea.power(samples, edges).sum(axis=1)])
        amplitude = weights * np.sqrt(sliding_window_view(power, _SMOOTHING, axis=0).sum(axis=-1))
        recent = sliding_window_view(amplitude, _JUST_BEFORE[-1] + 1, axis=0)
        now, before = recent[..., -1], recent[..., : len(_JUST_BEFORE)].max(axis=-1)
        before = np.maximum(before, _MASKING * before.max(axis=1, keepdims=True))
        has_sound = np.add.reduceat(np.abs(samples).sum(axis=1), edges[:-1]) > 0
        gained, peaks = np.maximum(now - before, 0), np.maximum(now, before)
        shares.append(has_sound * gained.sum(axis=1) / peaks.sum(axis=1))
    return np.concatenate(shares)
