"""Each verb as a whole process, on simulated input of a usual size and of ten times that."""

import contextlib
import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd
from command import write_tones
from timing import machine, python

import forehear
from forehear import stimuli
from forehear.gp import kernels


def sound(times):
    write_tones("in.wav", 180 * times)


def table(times):
    values = np.random.default_rng(0).normal(60, 3, 100_000 * times)
    pd.DataFrame({"pitch_st": values}).to_csv("in.csv", index=False)


def responses(task, paradigm, times, **options):
    design = paradigm.design(rng=0)
    everyone = pd.concat([design.assign(listener=n) for n in range(20 * times)])
    forehear.simulate(task, everyone, "in.csv", seed=0, **options)


def change(times):
    responses("change", stimuli.Fractal(), times, features="pitch_st", memory=30)


def contraction(times):
    responses("contraction", stimuli.Contraction(), times)


def recording(times):
    count = 3000 * times
    events = pd.DataFrame({"time_s": 2 + np.arange(count) / 5})
    events["x"] = np.random.default_rng(0).normal(size=count)
    events.to_csv("in.csv", index=False)
    forehear.eeg.simulate(events, {"x": (0.1, 1)}, rng=0).save("in_raw.fif", verbose="error")


def spikes(times):
    rng, scales = np.random.default_rng(0), map(kernels.ExponentiatedQuadratic, (0.03, 0.1, 0.3))
    truth = forehear.GPFA(rng.normal(0, 0.5, (50, 3)), np.full(50, np.log(10)), list(scales))
    truth.simulate(np.ones(100 * times), rng=rng)[0].to_frame().to_csv("in.csv", index=False)


JOBS = {
    "3 minutes of stereo": (sound, "expect in.wav -o out.csv"),
    "the same sound": (sound, "pitch in.wav -o out.csv"),
    "100,000 rows": (table, "expect in.csv --feature pitch_st -o out.csv"),
    "20 listeners of 150 trials": (change, "fit change in.csv --feature pitch_st -o out"),
    "20 listeners of 300 trials": (contraction, "fit contraction in.csv -o out"),
    "10 minutes of 64 channels": (recording, "eeg in_raw.fif --events in.csv --predictor x -o out"),
    "100 trials of 50 neurons": (spikes, "gpfa in.csv --latents 3 -o out"),
}


def measure(usual, times):
    """A child's peak memory counts its parent's, so the input is made in a process of its own."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        subprocess.run([sys.executable, __file__, usual, str(times)], check=True)
        start = time.perf_counter()
        peak_mb = python("-m", "forehear", *JOBS[usual][1].split())
        return f"{time.perf_counter() - start:.1f} s, {peak_mb:,.0f} MB"


if sys.argv[1:]:
    JOBS[sys.argv[1]][0](int(sys.argv[2]))
else:
    print(machine())
    for usual, (_, command) in JOBS.items():
        print(f"  {command}, {usual}: {measure(usual, 1)}; ten times: {measure(usual, 10)}")
