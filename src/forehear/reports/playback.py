"""What a page plays: a recording with its cochleagram, or tones that stand for the steps."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.colors import Normalize

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.results import settings_of
from forehear.core.sound import BLOCK_SAMPLES, SoundSource
from forehear.core.units import erb_spaced, hz_to_semitones, is_frequency, semitones_to_hz
from forehear.ear import Gammatones
from forehear.features.extracting import extract
from forehear.features.frames import DEFAULT_CUTOFF_HZ, Audible, Frames, pieces
from forehear.features.reading import Reading
from forehear.io.opus import compressed
from forehear.io.tables import key
from forehear.stimuli.synthesis import band_limit_hz, partials, ramped

from .charts import IN_SECONDS, Chart, Shading, Timeline, Trace
from .style import INK

_BANDS, _LOWEST_BAND_HZ, _RANGE_DB, _SILENCE_DB = 64, 60.0, 60, -200
_LEAST_COLUMN_S, _MOST_COLUMNS = 0.005, 60_000
_STEP_S, _GROUP_PAUSE_S, _LONGEST_GAP_S, _LONGEST_S = 0.25, 0.75, 10.0, 7200
_SHORTEST_TONE_S, _LONGEST_TONE_S, _RAMP_S, _DECAY_S = 0.03, 4.0, 0.005, 0.8
_HARMONICS, _TONE_RMS = np.arange(1, 5), 0.08
_LOWEST_ST, _HIGHEST_ST, _MIDDLE_ST = 16, 135, 69  # about 20 Hz, 20 kHz and 440 Hz
_LEVEL_RANGE_DB = 30


@dataclass(frozen=True)
class Playback:
    """Compressed ``audio``, whose ``times_s`` belong to the ``places`` on the time axis.

    ``about`` says what it is, and a ``chart`` may picture it.
    """

    audio: bytes
    places: Floats
    times_s: Floats
    about: str
    chart: Chart | None = None


def recording(sound: SoundSource, cutoff_hz: float | None) -> Playback:
    """Play a sound at its own level, or lower if it would clip."""
    peaks, lengths = np.transpose([(abs(b).max(initial=0), len(b)) for b in sound.blocks()])
    duration_s = lengths.sum() / sound.rate_hz
    audio = compressed(sound, duration_s=duration_s, gain=1 / max(peaks.max(), 1))
    span, about = np.array([0, duration_s]), "You hear a compressed copy of the sound."
    return Playback(audio, span, span, about, _cochleagram(sound, duration_s, cutoff_hz))


def _cochleagram(sound: SoundSource, duration_s: float, cutoff_hz: float | None) -> Chart:
    audible = Audible(sound, cutoff_hz)
    centres_hz = erb_spaced(_LOWEST_BAND_HZ, audible.centres_hz[-1], _BANDS)
    cochlea = Gammatones(centres_hz, rate_hz=audible.rate_hz, channels=audible.channels)
    column_s = max(_LEAST_COLUMN_S, duration_s / _MOST_COLUMNS)
    power, edges_s = [], [np.zeros(1)]
    for samples, cuts in pieces(audible, [Frames(column_s, rate_hz=audible.rate_hz, columns=1)]):
        power.append(cochlea.power(samples, cuts - cuts[0]).mean(axis=1))
        edges_s.append(cuts[1:] / audible.rate_hz)
    level_db = np.rint(10 * np.log10(np.concatenate(power) + 10 ** (_SILENCE_DB / 10)))
    top_db = max(np.ceil(level_db.max()), _SILENCE_DB + _RANGE_DB)
    bins = np.arange(-0.5, _BANDS, dtype=np.float64)
    norm = Normalize(top_db - _RANGE_DB, top_db)
    round_hz = [hz for hz in (100, 300, 1000, 3000, 10_000) if hz < centres_hz[-1]]
    return Chart(
        label="Cochleagram (Hz)",
        shading=Shading("Level (dB FS)", level_db, np.concatenate(edges_s), bins, "magma", norm),
        limits=(bins[0], bins[-1]),
        ticks=[(np.interp(hz, centres_hz, np.arange(_BANDS)), str(hz)) for hz in round_hz],
        height=1.2,
    )


def usual_cutoff_hz(results: list[xr.Dataset]) -> float | None:
    """Give the highest frequency that any listener heard. Plain frames have no limit."""
    limits = [
        settings_of(each).get("reading", {}).get("cutoff_hz")
        or (DEFAULT_CUTOFF_HZ if "step_input" in each or "frames" not in settings_of(each) else 0)
        for each in results
    ]
    return max(limits) if all(limits) else None


@dataclass(frozen=True)
class Tones:
    """A source of sound with a soft tone at each onset. A tone whose pitch is NaN is a rest."""

    onsets_s: Floats
    durations_s: Floats
    pitches_st: Floats
    gains: Floats
    duration_s: float
    rate_hz: int = 48_000
    channels: int = 1

    def blocks(self) -> Iterator[Floats]:
        starts, ringing = np.rint(self.onsets_s * self.rate_hz).astype(np.int64), np.zeros(0)
        length, room = round(self.duration_s * self.rate_hz), int(_LONGEST_TONE_S * self.rate_hz)
        for first in range(0, length, BLOCK_SAMPLES):
            mix = np.pad(ringing, (0, BLOCK_SAMPLES + room - len(ringing)))
            for n in range(*np.searchsorted(starts, [first, first + BLOCK_SAMPLES])):
                if _LOWEST_ST <= self.pitches_st[n] <= _HIGHEST_ST:
                    wave = self._wave(n)
                    mix[starts[n] - first :][: len(wave)] += wave
            ringing = mix[BLOCK_SAMPLES:]
            yield np.tanh(mix[: min(BLOCK_SAMPLES, length - first), None])  # chords must not clip

    def _wave(self, n: int) -> Floats:
        hz = semitones_to_hz(self.pitches_st[n]) * _HARMONICS
        weights = -1j / _HARMONICS**2
        kept = hz <= band_limit_hz(self.rate_hz)
        duration_s = float(np.clip(self.durations_s[n], _SHORTEST_TONE_S, _LONGEST_TONE_S))
        wave = partials(hz[kept], weights[kept], duration_s=duration_s, rate_hz=self.rate_hz)
        wave *= _TONE_RMS * self.gains[n] * np.exp(-np.arange(len(wave)) / self.rate_hz / _DECAY_S)
        return ramped(wave, _RAMP_S, self.rate_hz)


def synthesis(result: xr.Dataset, time: Timeline, score: Path | None) -> Playback:
    """Play a tone for each step, at its pitch if that is known. The ``score`` may supply it."""
    assert time.stops is not None
    columns = {str(name): result.input.sel(feature=name).values for name in result.feature.values}
    settings, heard = settings_of(result), list(columns)
    columns |= {name: result[name].values for name in settings.get("carried", [])}
    if score is not None and "midi_pitch" not in columns:
        columns |= _pitches_in(score, result)
    numbers = {
        name: values[time.rows].astype(np.float64)
        for name, values in columns.items()
        if values.dtype.kind in "fiu" and name not in settings.get("categories", {})
    }
    if pitched := _pitches(numbers):
        name, pitches_st = pitched
        about = f"You hear a simple synthesis, with a tone for each step at the pitch of {name}."
    else:
        name, pitches_st = heard[0], _as_pitches(columns[heard[0]][time.rows])
        about = f"The steps have no pitch, so you hear tones that rise and fall with {name}."

    places = np.append(time.steps, time.end)
    gaps = np.diff(places)
    unit_s, pauses_s = 1 if time.label == IN_SECONDS else _STEP_S, np.zeros(len(gaps))
    gaps_s, durations_s = unit_s * gaps, unit_s * (time.stops - time.steps)
    if len(time.group_starts) and settings.get("timed", "time_s" in result.coords):
        stated_s = np.diff(result.time_s.values[time.rows], append=np.nan)  # within each group
        stated_s[time.group_starts - 1] = np.nan
        gaps_s = np.where(stated_s >= 0, stated_s, _STEP_S)
        durations_s = 0.85 * gaps_s
    pauses_s[time.group_starts - 1] = _GROUP_PAUSE_S
    if (gaps_s > _LONGEST_GAP_S).any():
        about += f" Gaps of over {_LONGEST_GAP_S:g} s are shortened."
    times_s = np.append(0, np.cumsum(np.minimum(gaps_s, _LONGEST_GAP_S) + pauses_s))
    if (speed := max(times_s[-1] / _LONGEST_S, 1)) > 1:
        about += f" It runs {speed:.2g} times too fast, so as to fit into two hours."
    times_s, gains = times_s / speed, _gains(numbers, len(gaps))
    tones = Tones(times_s[:-1], durations_s / speed, pitches_st, gains, times_s[-1] + 0.1)
    audio = compressed(tones, duration_s=tones.duration_s)
    playback = Playback(audio, places, times_s, about)
    if name in heard:  # whose chart is the piano roll
        return playback
    roll = Chart(label="Pitch played (MIDI)", traces=[Trace("", pitches_st, INK, "bars")])
    return replace(playback, chart=roll)


def _pitches_in(score: Path, result: xr.Dataset) -> dict[str, Floats]:
    """Read the pitches of the notes that were heard, unless some of those are drums."""
    stated = settings_of(result).get("reading", {})
    chosen = {name: stated[name] for name in ("track", "chords") if name in stated}
    with suppress(InputError):
        notes = extract(score, Reading(features=["midi_pitch"], **chosen))
        if np.array_equal(notes.time_s, result.time_s.values):
            return notes.values
    return {}


def _pitches(numbers: dict[str, Floats]) -> tuple[str, Floats] | None:
    """Find the first column that holds audible pitches, and give them in semitones."""
    for name, values in numbers.items():
        if np.isnan(values).all():
            continue
        if is_frequency(name):
            pitches_st = hz_to_semitones(np.where(values > 0, values, np.nan))
        elif key(name) == "midi_pitch":
            pitches_st = values
        elif key(name).endswith("_st") and key(name) != "interval_st":  # from any reference
            pitches_st = values + _MIDDLE_ST * (np.nanmedian(values) < 2 * _LOWEST_ST)
        else:
            continue
        if np.mean((pitches_st < _LOWEST_ST) | (pitches_st > _HIGHEST_ST)) < 0.5:
            return name, pitches_st
    return None


def _as_pitches(values: Floats) -> Floats:
    """Spread any values over two octaves."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return np.asarray(_MIDDLE_ST - 12 + 24 * (values - low) / (high - low or 1))


def _gains(numbers: dict[str, Floats], count: int) -> Floats:
    """Follow any levels or velocities, below the highest of them."""
    for name, values in numbers.items():
        if key(name) in ("level_db", "velocity"):
            db = values if key(name) == "level_db" else 40 * np.log10(np.fmax(values, 1))
            below_db = np.nan_to_num(np.fmax.reduce(db) - db).clip(0, _LEVEL_RANGE_DB)
            return np.asarray(10 ** (-below_db / 20))
    return np.ones(count)
