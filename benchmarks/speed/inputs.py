"""The rows' inputs. All but the public data are simulated, and files go in the current folder."""

from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from measuring import UnavailableError

SEED, RATE_HZ = 7, 44_100
PUBLIC_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"  # as for the tests


def generator():
    return np.random.default_rng(SEED)


def public(name):
    if not (PUBLIC_DATA / name).exists():
        raise UnavailableError(f"../shared/data/{name}")
    return PUBLIC_DATA / name


def values(count):
    """Noise about a mean that jumps every 100 steps."""
    rng = generator()
    return rng.normal(size=count) + rng.normal(0, 2, count // 100 + 1).repeat(100)[:count]


def notes(count, rng=None):
    """Pitches that move mostly by step in a major scale, with three lengths of note."""
    rng = rng or generator()
    degrees = np.abs(rng.choice([-2, -1, -1, 0, 1, 1, 2], count).cumsum() % 28 - 14)
    pitches = 55 + 12 * (degrees // 7) + np.array([0, 2, 4, 5, 7, 9, 11])[degrees % 7]
    times_s = rng.choice([0.25, 0.5, 1], count).cumsum()
    return pd.DataFrame({"time_s": times_s, "midi_pitch": pitches})


def write_score(path, count, rng=None):
    import mido

    tune, track = notes(count, rng), mido.MidiTrack()
    for pitch, length_s in zip(tune.midi_pitch, np.diff(tune.time_s, prepend=0), strict=True):
        track.append(mido.Message("note_on", note=pitch))
        track.append(mido.Message("note_off", note=pitch, time=round(960 * length_s)))
    mido.MidiFile(tracks=[track]).save(path)


def write_table(count):
    tones = pd.DataFrame({"time_s": np.arange(count) / 8, "pitch_st": 60 + values(count)})
    tones.to_csv("in.csv", index=False)


def tones(seconds, rate_hz):
    """Yield four stereo tones a second, of three harmonics, at random pitches and levels."""
    rng, time_s = generator(), np.arange(rate_hz // 4)[:, None] / rate_hz
    for _ in range(4 * seconds):
        phase = 2 * np.pi * 200 * 2 ** rng.normal(0, 0.4) * time_s
        tone = (np.sin(phase) + np.sin(2 * phase) / 2 + np.sin(3 * phase) / 3) * np.exp(-9 * time_s)
        yield tone * rng.uniform(0.1, 0.5, 2)


def write_sound(seconds):
    with soundfile.SoundFile("in.wav", "w", RATE_HZ, channels=2) as file:
        for tone in tones(seconds, RATE_HZ):
            file.write(tone)


def everyone(design, listeners):
    return pd.concat([design.assign(listener=n) for n in range(listeners)], ignore_index=True)
