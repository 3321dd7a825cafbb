"""Features of a sound, frame by frame or note by note."""

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.sound import ChosenChannels, SoundSource
from forehear.core.units import hz_to_semitones

from .clock import Clock
from .controls import acoustic_controls
from .extraction import Extraction, Framing
from .frames import DEFAULT_CUTOFF_HZ, Audible
from .known import band_names
from .levels import Levels, decibels, measure
from .onsets import Onsets
from .reading import Reading

FEATURES = ("level_db", "centroid_hz", "spread_hz", "bands", "ild_db", "onsets", "f0_hz")
_DEFAULT_FEATURES = ("level_db", "centroid_hz")
_OF_NOTES = ("midi_pitch", "ioi_s")
_DEFAULT_BANDS = 8
_NOTE_TICK_S = 0.01  # the tracker's hop
_LEAST_SHARE_HEARD, _USUAL_SHARE_HEARD = 0.01, 0.5


def sound_steps(sound: SoundSource, reading: Reading) -> Extraction:
    default = ["bands"] if reading.bands else ["f0_hz"] if reading.notes else _DEFAULT_FEATURES
    asked = reading.features_among(FEATURES + _OF_NOTES * bool(reading.notes), default, "sound")
    if reading.channels:
        sound = ChosenChannels(sound, reading.channels)
    _check(asked, reading, sound)
    clock = Clock(_NOTE_TICK_S) if reading.notes else Clock.of(reading.frame_s, reading.hop_s)
    # Plain frames are for synthetic tones, which may lie anywhere in the range of hearing.
    is_plain = clock.phases == 1 and not reading.notes
    audible = Audible(sound, reading.cutoff_hz or (None if is_plain else DEFAULT_CUTOFF_HZ))
    bands = (reading.bands or _DEFAULT_BANDS) * ("bands" in asked)
    onsets = Onsets(audible) if reading.notes or "onsets" in asked else None
    levels = measure(
        audible, clock, bands=bands, full_scale_db=reading.full_scale_db, onsets=onsets
    )
    notices = _about_what_is_unheard(levels, audible)
    names = [one for name in asked for one in (band_names(bands) if name == "bands" else [name])]
    values, spans_s = levels.features(), clock.spans_s(len(levels.power))
    onsets_s = np.empty(0)
    if onsets:
        onsets_s = onsets.times_s(floor=levels.floor)
        values["onsets"] = np.diff(np.searchsorted(onsets_s, spans_s), axis=0)[0].astype(np.float64)
    if reading.notes or "f0_hz" in names:
        from . import pitch  # here, as the tracker has libraries of its own to import

        limits = {name: hz for name in ("fmin", "fmax") if (hz := vars(reading)[name]) is not None}
        f0_hz = pitch.by_frame(pitch.voiced_hz(sound, **limits), *spans_s)
        values["f0_hz"] = np.where(levels.is_audible, f0_hz, np.nan)
    if reading.notes:
        steps = _by_note(values, names, onsets_s)
    else:
        steps = _by_frame({name: values[name] for name in names}, levels, clock)
    steps.band_centres_hz = levels.band_centres_hz.round().tolist()
    steps.notices += notices
    return steps


def _check(names: list[str], reading: Reading, sound: SoundSource) -> None:
    if reading.notes and (reading.frame_s or reading.hop_s or "onsets" in names):
        raise InputError("heard note by note, a sound has no frames, and no count of onsets")
    if {"fmin", "fmax"} & reading.stated() and not (reading.notes or "f0_hz" in names):
        raise InputError("fmin and fmax are for the feature f0_hz")
    if reading.bands and "bands" not in names:
        raise InputError("a number of bands is for the feature bands")
    if "ild_db" in names and sound.channels != 2:
        raise InputError(
            f"ild_db needs a left and a right channel, but there are {sound.channels}"
            + "; choose two with --channel" * (sound.channels > 2)
        )


def _about_what_is_unheard(levels: Levels, sound: Audible) -> list[str]:
    outside = f"lies outside 20 to {sound.centres_hz[-1]:,.0f} Hz, and is not heard"
    remedy = "--cutoff raises the upper limit"
    if levels.share_heard < _LEAST_SHARE_HEARD:
        raise InputError(f"nearly all of the sound's power {outside}; {remedy}")
    if not levels.is_audible.any():
        raise InputError("at that level of full scale the whole sound is below the floor")
    if levels.share_heard < _USUAL_SHARE_HEARD:
        return [f"{1 - levels.share_heard:.0%} of its power {outside}; {remedy}"]
    return []


def _by_frame(values: dict[str, Floats], levels: Levels, clock: Clock) -> Extraction:
    power, by_band = levels.by_channel.mean(axis=1), levels.control_bands
    controls = acoustic_controls(power[clock.reported], by_band[clock.reported], floor=levels.floor)
    steps = Extraction(
        time_s=clock.times_s(len(power)),
        values=values,
        duration_s=np.full(len(power), clock.hop_s),
        framing=Framing(clock, float(decibels(levels.reference)), controls),
    )
    if "f0_hz" in values and (unvoiced := np.isnan(values["f0_hz"][clock.reported])).any():
        steps.notices.append(
            f"{unvoiced.sum()} of {len(unvoiced)} frames have no pitch, so f0_hz is missing"
        )
    return steps


def _by_note(courses: dict[str, Floats], names: list[str], onsets_s: Floats) -> Extraction:
    from . import pitch

    starts, stops, f0_hz = pitch.notes(courses["f0_hz"], onsets_s)
    if not len(starts):
        raise InputError("no note with a pitch was found")
    courses = courses | {"f0_hz": f0_hz, "midi_pitch": hz_to_semitones(f0_hz)}
    values = {name: pitch.midmeans(courses[name], starts, stops) for name in courses.keys() & names}
    values["ioi_s"] = np.round(np.diff(starts, prepend=np.nan) * _NOTE_TICK_S, 9)
    return Extraction(
        time_s=np.round(starts * _NOTE_TICK_S, 9),
        values={name: values[name] for name in names},
        duration_s=np.round(np.multiply(stops - starts, _NOTE_TICK_S, dtype=np.float64), 9),
    )
