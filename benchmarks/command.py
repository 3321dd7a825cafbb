"""`forehear expect` as a whole process: its start-up, and an hour of stereo sound."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from timing import best_times, python

RATE_HZ = 44_100
LIBRARIES = "numpy, numba, scipy.special, pandas, xarray, av, typer"


def write_tones(path, seconds):
    """Four tones a second, at random pitches and levels in each ear."""
    rng, time_s = np.random.default_rng(0), np.arange(RATE_HZ // 4)[:, None] / RATE_HZ
    with soundfile.SoundFile(path, "w", RATE_HZ, channels=2) as file:
        for _ in range(4 * seconds):
            tone = np.sin(2 * np.pi * 440 * 2 ** rng.normal(0, 0.5) * time_s) * np.exp(-9 * time_s)
            file.write(tone * rng.uniform(0.1, 0.5, 2))


def start_up(folder):
    write_tones(folder / "short.wav", 5)
    expect = partial(python, "-m", "forehear", "expect", folder / "short.wav", "-o")
    print("\nFive seconds of sound, with compiled code cached")
    for output, libraries in [
        ("short.csv", LIBRARIES),
        ("short.png", f"{LIBRARIES}, matplotlib.figure, matplotlib.backends.backend_agg"),
    ]:
        jobs = {
            "imports": partial(python, "-c", f"import {libraries}"),
            "expect": partial(expect, folder / output),
        }
        imports, whole = best_times(jobs, rounds=9).values()
        print(f"  to {output}: {whole:.2f} s, {whole / imports:.2f} x importing ({imports:.2f} s)")


def an_hour(folder):
    write_tones(folder / "hour.wav", 3600)
    outputs = ["-o", folder / "hour.csv", "-o", folder / "hour.png"]
    start = time.perf_counter()
    peak_mb = python("-m", "forehear", "expect", folder / "hour.wav", *outputs)
    seconds = time.perf_counter() - start
    print(f"\nAn hour of stereo to a table and a figure: {seconds:.0f} s, {peak_mb:.0f} MB at most")
    start = time.perf_counter()
    peak_mb = python("-m", "forehear", "pitch", folder / "hour.wav", *outputs)
    print(f"Its pitch, to the same: {time.perf_counter() - start:.0f} s, {peak_mb:.0f} MB at most")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        start_up(Path(scratch))
        an_hour(Path(scratch))
