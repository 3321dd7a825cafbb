"""When do new sounds start? When much of the cochlea's response was not there just before.

A step of a semitone with no gap renews too little for that. So a smaller share counts too, if the
response has lately been steady, as it is not in noise or vibrato.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from forehear.core.arrays import Floats, Ints

from .frames import Audible, Frames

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


class Onsets:
    """Keeps the cochlea's response in every hop, since the floor is known only at a sound's end."""

    def __init__(self, sound: Audible) -> None:
        self.hops = Frames(_HOP_S, rate_hz=sound.rate_hz, columns=len(sound.centres_hz))
        self._centres_hz, self._amplitudes = sound.centres_hz, list[NDArray[Any]]()

    def hear(self, edges: Ints, energy: Floats) -> None:
        """Take the (piece, band) energy of the sound's next pieces."""
        # In single precision, an hour of them takes 92 MB.
        self._amplitudes.append(np.sqrt(self.hops.finished(edges, energy)).astype(np.float32))

    def times_s(self, *, floor: float) -> Floats:
        """Find the onsets, looking 50 ms ahead. Below the power ``floor``, nothing is heard."""
        amplitudes = filter(len, [*self._amplitudes, np.sqrt(self.hops.last())])
        powers = (np.square(each, dtype=np.float64) for each in amplitudes)
        changes = np.hstack([np.empty((3, 0)), *_changes(powers, self._centres_hz, floor)])
        return _picked(*changes, floor=floor)


def _picked(share: Floats, flux: Floats, power: Floats, *, floor: float) -> Floats:
    """Give the times of the hops in which a large enough share of the response is new."""
    flux = np.where(power < floor, 1, flux)  # silence is no steady tone
    hops = np.flatnonzero(share > _LEAST_NEW_SHARE)
    lately = sliding_window_view(np.pad(flux, (_LATELY, 0), constant_values=1), _LATELY)[hops + 1]
    usual = np.sort(lately)[:, _LATELY // 5]
    hops = hops[share[hops] > np.minimum(_STANDING_OUT * usual, _NEW_SHARE)]
    power = np.pad(power, (_JUST_BEFORE[0], _AHEAD))
    onsets = [-_SHORTEST_GAP]
    for hop in hops[np.diff(hops, prepend=-np.inf) > _MOMENT]:
        before, after = power[[hop, hop + _JUST_BEFORE[0] + _AHEAD]]
        if hop - onsets[-1] >= _SHORTEST_GAP and after + floor > _STOPPED * before:
            onsets.append(hop)
    return np.asarray((np.array(onsets[1:]) + 0.5) * _HOP_S)


def _changes(blocks: Iterable[Floats], centres_hz: Floats, floor: float) -> Iterator[Floats]:
    """Blocks of three rows, with a column for each hop.

    They are the share of the summed amplitude by which bands exceed their recent peaks, the share
    that changed either way in the last moment (the flux), and the power.
    """
    power = np.zeros((_SMOOTHING + _JUST_BEFORE[-1] - 1, len(centres_hz)))
    history, weights = len(power), centres_hz / (centres_hz + _RUMBLE_HZ)
    for block in blocks:
        power = np.concatenate([power[-history:], block])
        smoothed = sliding_window_view(power, _SMOOTHING, axis=0).mean(axis=-1)
        amplitude = weights * np.sqrt(smoothed + floor / len(centres_hz))
        recent = sliding_window_view(amplitude, _JUST_BEFORE[-1] + 1, axis=0)
        now, before = recent[..., -1], recent[..., : len(_JUST_BEFORE)].max(axis=-1)
        before = np.maximum(before, _MASKING * before.max(axis=1, keepdims=True))
        share = np.maximum(now - before, 0).sum(axis=1) / np.maximum(now, before).sum(axis=1)
        flux = np.abs(now - recent[..., -1 - _MOMENT]).sum(axis=1) / now.sum(axis=1)
        yield np.array([share, flux, smoothed[_JUST_BEFORE[-1] :].sum(axis=1)])
