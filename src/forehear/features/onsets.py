"""When do new sounds start? When much of the cochlea's response was not there just before.

A step of a semitone with no gap renews too little for that. So a smaller share counts too, if the
response has lately been steady, as it is not in noise or vibrato.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from forehear.core.arrays import Floats

from .frames import Audible, frames

# Lengths are in hops.
_HOP_S = 0.005
_SMOOTHING = 6  # to even out the beats of low harmonics
_JUST_BEFORE = range(6, 12)
_MOMENT, _LATELY = 3, 30
_SHORTEST_GAP, _AHEAD = 8, 10

_RUMBLE_HZ = 500.0  # lower bands count for less: they are narrow, so noise in them flickers
_MASKING = 0.02  # of the strongest band
_NEW_SHARE, _LEAST_NEW_SHARE = 0.18, 0.04
_STANDING_OUT = 4  # times the flux in the steadiest fifth of those hops
_STOPPED = 0.1  # of the power just before: what is left is the click of a tone that stops dead


def onset_times_s(sound: Audible, *, floor: float) -> Floats:
    """Find the onsets, looking 50 ms ahead. ``floor`` is the power below which nothing is heard."""
    from scipy.ndimage import percentile_filter

    share, flux, power = np.hstack([np.empty((3, 0)), *_changes(sound, floor)])
    flux[power < floor] = 1  # silence is no steady tone
    usual = percentile_filter(flux, 20, _LATELY, mode="constant", cval=1, origin=_LATELY // 2 - 1)
    hops = np.flatnonzero(share > np.clip(_STANDING_OUT * usual, _LEAST_NEW_SHARE, _NEW_SHARE))
    power = np.pad(power, (_JUST_BEFORE[0], _AHEAD))
    onsets = [-_SHORTEST_GAP]
    for hop in hops[np.diff(hops, prepend=-np.inf) > _MOMENT]:
        before, after = power[[hop, hop + _JUST_BEFORE[0] + _AHEAD]]
        if hop - onsets[-1] >= _SHORTEST_GAP and after + floor > _STOPPED * before:
            onsets.append(hop)
    return np.asarray((np.array(onsets[1:]) + 0.5) * _HOP_S)


def _changes(sound: Audible, floor: float) -> Iterator[Floats]:
    """Blocks of three rows, with a column for each hop.

    They are the share of the summed amplitude by which bands exceed their recent peaks, the share
    that changed either way in the last moment (the flux), and the power.
    """
    cochlea, centres_hz = sound.cochlea(), sound.centres_hz
    power = np.zeros((_SMOOTHING + _JUST_BEFORE[-1] - 1, len(centres_hz)))
    history, weights = len(power), centres_hz / (centres_hz + _RUMBLE_HZ)
    for samples, edges in frames(sound, _HOP_S):
        power = np.concatenate([power[-history:], cochlea.power(samples, edges).mean(axis=1)])
        smoothed = sliding_window_view(power, _SMOOTHING, axis=0).mean(axis=-1)
        amplitude = weights * np.sqrt(smoothed + floor / len(centres_hz))
        recent = sliding_window_view(amplitude, _JUST_BEFORE[-1] + 1, axis=0)
        now, before = recent[..., -1], recent[..., : len(_JUST_BEFORE)].max(axis=-1)
        before = np.maximum(before, _MASKING * before.max(axis=1, keepdims=True))
        share = np.maximum(now - before, 0).sum(axis=1) / np.maximum(now, before).sum(axis=1)
        flux = np.abs(now - recent[..., -1 - _MOMENT]).sum(axis=1) / now.sum(axis=1)
        yield np.array([share, flux, smoothed[_JUST_BEFORE[-1] :].sum(axis=1)])
