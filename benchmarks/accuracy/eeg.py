"""How often do simulated people show a gain from surprisal? Give the folder of public data."""

import sys
from pathlib import Path

import numpy as np
from scipy import signal

import forehear
from forehear import Sound, eeg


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
    verdicts(Path(sys.argv[1]))
