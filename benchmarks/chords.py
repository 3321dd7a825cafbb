"""The simulated listeners, beside the plain versions that the tests check them against."""

import sys
from pathlib import Path

import numpy as np
from timing import best_times, machine

from forehear import OptimumProcessor, ShepardListener, ShiftNetwork, stimuli
from forehear.shepard import Scene

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import plain_chords

RNG = np.random.default_rng(0)
NOTES = stimuli.TwoNotes(ears="diotic").design(rng=RNG)
ROWS = NOTES[["f01_hz", "f02_hz", "m", "n"]].to_numpy().repeat(25, axis=0)
SCENES = [
    Scene.of_trial(trial)
    for trial in stimuli.Shepard(context_tones=10, repeats=2000).design(rng=RNG).to_dict("records")
]
# The network remembers what it has heard, so each round gives it another decay.
NETWORKS = (ShiftNetwork(decay_s=2 + n / 1000) for n in range(1000))
PLACES = [[np.log2(chord[0]) for chord in scene.chords] for scene in SCENES[:20]]
SIMULATIONS = {
    "810 stimuli, 25 runs, case B": {
        "plain": lambda: [plain_chords.names_both(*row, RNG) for row in ROWS],
        "ours": lambda: OptimumProcessor().probability(NOTES, hearings=25, jobs=1),
    },
    "4,000 Shepard trials with 10 context tones": {
        "plain": lambda: [plain_chords.hears_up(scene, RNG) for scene in SCENES],
        "ours": lambda: ShepardListener().probability(SCENES, hearings=1, jobs=1),
    },
    "The network, on 20 of those trials": {
        "plain": lambda: [plain_chords.network_shift(x, SCENES[0].onsets_s, 0.125) for x in PLACES],
        "ours": lambda: next(NETWORKS).probability(SCENES[:20], jobs=1),
    },
}

print(machine(), "on one thread")
for name, jobs in SIMULATIONS.items():
    plain, ours = best_times(jobs, rounds=3).values()
    print(f"  {name}: {ours:.3f} s against {plain:.2f} s, {plain / ours:.0f} times as fast")
