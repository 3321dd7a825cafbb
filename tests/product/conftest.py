import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import forehear
from forehear import stimuli
from forehear.experiments import jspsych

TESTS = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def small_inputs(tmp_path_factory):
    """Something small for every verb to read. Those that end in 2 are a second person's."""
    with chdir(folder := tmp_path_factory.mktemp("inputs")):
        design = stimuli.Contraction(repeats=60).design(rng=0)[["f1_hz", "f2_hz"]]
        events = pd.DataFrame({"time_s": 2 + np.arange(60) / 4, "x": np.sin(np.arange(60) ** 2)})
        events.to_csv("events.csv", index=False)
        spikes = pd.read_csv(TESTS / "product/format-1/spikes.csv")
        for seed, n in enumerate(["", "2"]):
            forehear.simulate("contraction", design, seed=seed).to_csv(
                f"trials{n}.csv", index=False
            )
            raw = forehear.eeg.simulate(events, {"x": (0.1, 9)}, rng=seed).pick(["Cz"])
            raw.save(f"person{n}_raw.fif")
            spikes[seed:].to_csv(f"spikes{n}.csv", index=False)
        phase = 2 * np.pi * 200 * np.arange(5000) / 16_000
        tone = sum(0.1 * np.sin(harmonic * phase) for harmonic in (1, 2, 3))
        forehear.write_sound(forehear.Sound(tone, 16_000), "tone.wav")
        shutil.copy(TESTS / "product/format-1/gpfa.json", "model.json")
        shutil.copytree(TESTS / "experiments/format-1", "study")
    return folder


@pytest.fixture
def inputs(small_inputs, run, monkeypatch):
    shutil.copytree(small_inputs, ".", dirs_exist_ok=True)
    monkeypatch.setattr(jspsych, "script", lambda: b"// not run")
