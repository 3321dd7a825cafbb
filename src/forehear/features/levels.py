"""A sound's level, spectrum and side in each frame, above a floor of audibility.

Channels are combined as power, so that those in antiphase do not cancel. The floor is added as
power too. Silence, digital or not, is then a quiet frame like any other, and what is far too faint
to hear changes nothing.
"""

from dataclasses import dataclass

import numpy as np

from forehear.core.arrays import Flags, Floats
from forehear.core.errors import InputError

from .clock import Clock
from .frames import Audible, Frames, pieces
from .known import FLOOR_DB, NEUTRAL_CENTROID_HZ, NEUTRAL_SPREAD_HZ, band_names
from .onsets import Onsets

_REFERENCE_DB_SPL = 65.0  # a comfortable level, which puts the floor at that of a quiet room
_SILENCE = 1e-80
_MOST_FRAMES = 10_000_000
_MOMENTS = 3  # the sums over the cochlea of power, times frequency to the 0th, 1st and 2nd
_CONTROL_BANDS = 8
# As ratios of power: 60 dB, 10 dB and 6 dB.
_RANGE, _ABOVE_BACKGROUND, _HEADROOM = 1e6, 10.0, 4.0


@dataclass(frozen=True)
class Levels:
    """Powers in each frame, relative to full scale and without the floor.

    ``by_channel`` is (frame, channel), and ``moments`` is (frame, 3). ``bands`` are those
    asked for and ``control_bands`` those of the acoustic controls, each (frame, band).
    ``reference`` is the power that stands for the experimenter's volume knob.
    """

    by_channel: Floats
    moments: Floats
    bands: Floats
    control_bands: Floats
    reference: float
    band_centres_hz: Floats
    share_heard: float

    @property
    def floor(self) -> float:
        return float(self.reference * 10 ** (FLOOR_DB / 10))

    @property
    def power(self) -> Floats:
        """Over all channels, with the floor."""
        return np.asarray(self.by_channel.mean(axis=1) + self.floor)

    @property
    def is_audible(self) -> Flags:
        return self.power > 2 * self.floor

    def features(self) -> dict[str, Floats]:
        """The level, side, centroid, spread and bands of each frame, by their features' names."""
        values = {"level_db": decibels(self.power)}
        if self.by_channel.shape[1] == 2:
            left_db, right_db = decibels(self.by_channel + self.floor).T
            values["ild_db"] = left_db - right_db
        # The floor has a neutral spectrum, and a fading sound's spectrum drifts to it.
        centre, spread = NEUTRAL_CENTROID_HZ, NEUTRAL_SPREAD_HZ
        floor = self.floor * np.array([1, centre, centre**2 + spread**2])
        total, first, second = (self.moments + floor).T
        values["centroid_hz"] = first / total
        values["spread_hz"] = np.sqrt(second / total - values["centroid_hz"] ** 2)
        if count := len(self.band_centres_hz):
            for name, power in zip(band_names(count), self.bands.T, strict=True):
                values[name] = decibels(power + self.floor / count)
        return values


def measure(
    sound: Audible,
    clock: Clock,
    *,
    bands: int,
    full_scale_db: float | None,
    onsets: Onsets | None = None,
) -> Levels:
    """Measure every frame. The cochlea's filters are pooled into ``bands``, which may be 0.

    Any ``onsets`` are given the cochlea's response too, so that the sound is heard only once.
    """
    poolings = {count: _pooling(len(sound.centres_hz), count) for count in (bands, _CONTROL_BANDS)}
    weights = np.hstack([sound.centres_hz[:, None] ** np.arange(_MOMENTS), *poolings.values()])
    weights /= sound.bands_per_erb * sound.channels  # so that the bands add up to the whole
    by_tick = _by_tick(sound, clock, weights, onsets)
    if 2 * len(by_tick) < clock.phases:
        raise InputError(f"the sound is shorter than half a frame of {clock.step_s:g} s")
    heard = by_tick[:, : sound.channels].mean(axis=1).sum() * clock.tick_s
    if heard < _SILENCE:
        raise InputError("the sound is digital silence throughout")
    clock.spread_over_frames(by_tick)
    by_channel, moments, pooled = np.hsplit(by_tick, [sound.channels, sound.channels + _MOMENTS])
    if full_scale_db is None:
        reference = _reference(by_channel.mean(axis=1))
    else:
        reference = 10 ** ((_REFERENCE_DB_SPL - full_scale_db) / 10)
    centres_hz = sound.centres_hz @ poolings[bands] / poolings[bands].sum(axis=0)
    return Levels(
        by_channel,
        moments,
        pooled[:, :bands],
        pooled[:, -_CONTROL_BANDS:],
        reference,
        centres_hz,
        heard / max(sound.energy, heard),
    )


def _reference(power: Floats) -> float:
    """Give the frames' mean power, weighted by power so that pauses have no say.

    A bang would outweigh all else, so a frame that is some dB over a ceiling counts as that many
    under it. The ceiling follows only what stands out from the background. So a few clicks in
    silence or in steady noise are the sound itself, and no bang.
    """
    sounding = power[power > power.max() / _RANGE]
    foreground = sounding[sounding > _ABOVE_BACKGROUND * np.quantile(sounding, 0.1)]
    if len(foreground):
        ceiling = _HEADROOM * np.quantile(foreground, 0.9, method="higher")
        power = power * (ceiling / np.maximum(power, ceiling)) ** 2
    return float(np.average(power, weights=power))


def _by_tick(sound: Audible, clock: Clock, weights: Floats, onsets: Onsets | None) -> Floats:
    """Measure each channel's power, and then the cochlea's under each column of ``weights``."""
    ticks = Frames(clock.tick_s, rate_hz=sound.rate_hz, columns=sound.channels + weights.shape[1])
    # One growing buffer, since the memory of many small blocks is not given back to the system.
    cochlea, means, count = sound.cochlea(), bytearray(), 0
    for samples, edges in pieces(sound, [ticks, onsets.hops] if onsets else [ticks]):
        cuts = edges - edges[0]
        by_band = cochlea.power(samples, cuts).sum(axis=1) * np.diff(cuts)[:, None]
        by_channel = np.add.reduceat(samples**2, cuts[:-1])
        means += (
            rows := ticks.finished(edges, np.hstack([by_channel, by_band @ weights]))
        ).tobytes()
        if onsets:
            onsets.hear(edges, by_band / sound.channels)
        if (count := count + len(rows)) > _MOST_FRAMES:
            raise InputError(f"it is longer than {_MOST_FRAMES:,} frames; give a longer --frame")
    means += ticks.last().tobytes()
    return np.frombuffer(means).reshape(-1, sound.channels + weights.shape[1])


def decibels(power: Floats | float) -> Floats:
    return np.asarray(10 * np.log10(power))


def _pooling(filters: int, bands: int) -> Floats:
    """(filter, band): the share of each filter that falls in each of these equally wide bands."""
    edges = np.linspace(0, filters, bands + 1)
    return np.diff(np.clip(edges - np.arange(filters)[:, None], 0, 1), axis=1)
