"""Response functions beside mTRFpy, and the memory of a long recording.

Given the folder of public data, it also finds how often simulated people show a gain.
"""

import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from mtrf.model import TRF
from scipy import signal
from threadpoolctl import threadpool_limits
from timing import best_times, python

import forehear
from forehear import Sound, eeg
from forehear.eeg.ridge import PENALTIES
from forehear.eeg.signals import CONTROLS

RATE_HZ = 128
COLUMNS = ["joint_surprisal", *CONTROLS]


def frames_for(minutes):
    """Those of noise whose level changes eight times a second."""
    rng = np.random.default_rng(0)
    gains = (10 ** rng.uniform(-2.5, -1, 480 * minutes)).repeat(2000)
    heard = forehear.expect(Sound(gains * rng.normal(size=len(gains)), 16_000))
    return forehear.to_frame(heard)[["time_s", *COLUMNS]]


def beside_mtrfpy(minutes):
    frames = frames_for(minutes)
    raw = eeg.simulate(frames, {"joint_surprisal": (0.15, -0.1)}, rng=0)
    x = eeg.regressors(raw, frames, "joint_surprisal").get_data(COLUMNS).T
    x, y = np.array_split((x - x.mean(0)) / x.std(0), 10), np.array_split(raw.get_data().T, 10)
    penalties = PENALTIES * 6 * minutes  # it averages its sums over the parts
    jobs = {
        "ours": lambda: eeg.trf(raw, frames, "joint_surprisal"),
        "peer": lambda: TRF().train(x, y, RATE_HZ, -0.1, 0.4, penalties, k=10, verbose=False),
    }
    with threadpool_limits(1):
        ours, peer = best_times(jobs, rounds=1).values()
    print(f"{minutes} minutes: {ours:.1f} s; mTRFpy {peer:.1f} s, {peer / ours:.1f} times as long")


def write_long_recording(folder):
    frames, rng = frames_for(100), np.random.default_rng(0)
    tones = pd.DataFrame({"time_s": 1 + rng.uniform(0.08, 0.15, 52_000).cumsum()})
    tones["joint_surprisal"] = rng.normal(size=len(tones))
    eeg.simulate(frames[-1:], {}, rng=0).save(folder / "a_raw.fif", verbose="error")
    for name, table in {"tones": tones, "frames": frames}.items():
        table.to_csv(folder / f"{name}.csv", index=False)


def memory(folder):
    with get_context("spawn").Pool(1) as pool:  # a child's peak would include this process's size
        pool.apply(write_long_recording, [folder])
    for name in ("tones", "frames"):
        options = ["--events", folder / f"{name}.csv", "-o", folder / name]
        start = time.perf_counter()
        peak_mb = python("-m", "forehear", "eeg", folder / "a_raw.fif", *options)
        print(f"100 minutes with {name}: {time.perf_counter() - start:.0f} s, {peak_mb:.0f} MB")


def verdicts(data, people=40):
    files = sorted(data.glob("pitch/speech/*.flac"))
    samples = np.concatenate([forehear.read_sound(file).samples[:, 0] for file in files])
    frames = forehear.to_frame(forehear.expect(Sound(samples, 16_000)))
    low_pass = signal.butter(2, 20, fs=16_000, output="sos")
    envelope = np.abs(signal.hilbert(samples - samples.mean()))
    envelope = signal.sosfiltfilt(low_pass, envelope)[::160][: len(frames)].clip(0)
    rises = {c: np.diff(envelope**c, prepend=0).clip(0) for c in (0.3, 0.6, 1)}

    def planted(x, latency_s):
        """With an SD at FCz of 8 µV, like the noise."""
        table = frames.assign(x=x - x.mean())
        waves = eeg.simulate(table, {"x": (latency_s, -1)}, noise_uv=0).get_data()
        return 8e-6 * waves / waves.std(axis=1).max()

    onsets, bits = planted(rises[0.6], 0.1), planted(frames.joint_surprisal, 0.15)
    cases = {"nothing": 0 * onsets, "envelope": planted(envelope, 0.1)}
    cases |= {f"onsets at {c}": planted(x, 0.1) for c, x in rises.items()}
    cases["onsets and surprisal, each a fifth"] = (onsets + bits) / 5
    cases["onsets, and surprisal a fifth"] = onsets + bits / 5
    for name, waves in cases.items():
        p = []
        for seed in range(people):
            raw = eeg.simulate(frames[-1:], {}, rng=seed)
            raw[:, :] = raw.get_data() + waves
            gain = eeg.trf(eeg.prepare(raw), frames, "joint_surprisal").gain
            at_fcz = gain.to_frame(by_channel=True).set_index("channel").p["FCz"]
            p.append([gain.to_frame().p.item(), at_fcz])
        overall, best = np.less(p, 0.05).mean(axis=0)
        print(f"{name}: a gain in {overall:.0%} of {people} over all channels, {best:.0%} at FCz")


if __name__ == "__main__":
    if sys.argv[1:]:
        verdicts(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            memory(Path(scratch))
        beside_mtrfpy(3)
        beside_mtrfpy(30)
