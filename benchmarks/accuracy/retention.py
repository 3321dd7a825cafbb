"""The memory listener on two sets of data that did not shape it. Give the folder that has them.

Bianco et al. (2020): times to new patterns with nothing refitted, and the store's advantage for
patterns that reoccur. Maheu et al. (2022): beliefs in a pattern, reported at every sound.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from scipy.signal import lfilter
from speeded import correlation, steps_of

from forehear import MemoryListener, Steps
from forehear.tasks.change.press import SpeededDecision

HUMAN = MemoryListener(preset="human")
# Those listeners pressed sooner than Harrison's. A delay cancels from both measures.
DECISION = SpeededDecision(threshold=0.36)


def mean_times_s(listener, trials, decision=DECISION):
    """Give the model's mean time from the transition. Each person's trials are heard in order."""
    times = []
    for _, heard in trials.groupby("listener"):
        steps, change_s = steps_of(heard), (heard.transition_tone.fillna(1) - 1) * 0.05
        cuts = heard.n_tones.cumsum()[:-1]
        courses = np.split(listener.course(steps, listener.signal), cuts)
        clock = heard.assign(onsets_s=np.split(steps.time_s, cuts), ioi_s=0.05, zero_s=change_s)
        press = decision.press(courses, listener.signal, clock.assign(deadline_s=7.7), 0.75)
        times.append(pd.Series(press.mean_rt_s(change_s.to_numpy()), heard.index))
    return pd.concat(times)


def advantages_ms(trials, times_s):
    """Give each block's mean, over listeners, of the time to new patterns less reoccurring ones."""
    hits = trials[trials.hit == 1]
    means = (
        times_s[hits.index].groupby([hits.block, hits.listener, hits.condition]).mean().unstack()
    )
    return 1000 * (means.randreg - means.reoccurring).groupby("block").mean()


def bianco(path):
    trials = pd.read_csv(path).query("condition in ['rand', 'randreg', 'reoccurring']")
    plain = mean_times_s(HUMAN, trials)
    is_new = (trials.condition == "randreg") & (trials.hit == 1)
    print(f"New patterns, nothing refitted: r = {correlation(trials, plain, is_new):.3f}")
    table = {
        "people": advantages_ms(trials, trials.rt_s),
        "no store": advantages_ms(trials, plain),
        "store": advantages_ms(trials, mean_times_s(replace(HUMAN, store=True), trials)),
    }
    print("Advantage of reoccurring patterns (ms); the store's defaults come from blocks 1 to 5")
    print(pd.DataFrame(table).T.round().to_string())


def reports(trials, settings):
    """Predict a report as a floor, plus the probability of a pattern after some smoothing."""
    strength, log_decay_s, log_hazard, leave, floor, smoothing = settings
    listener = MemoryListener(
        strength=strength,
        decay_s=np.exp(log_decay_s),
        hazard=np.exp(log_hazard),
        leave=leave,
        longest_period=16,
        prior={"labels": ["0", "1"]},
    )
    sounds = trials.tones.str.split().explode()
    time_s = 0.3 * sounds.groupby(level=0).cumcount()
    heard = listener.listen(Steps.of_labels(sounds, time_s=time_s, groups=sounds.index))
    p = heard.regular_probability.values.reshape(len(trials), -1)
    # The finger is sampled as a sound starts, so it can reflect only those before.
    return floor + (1 - floor) * lfilter([0, smoothing], [1, smoothing - 1], p)


def maheu(path):
    trials = pd.read_csv(path).query("include == 1 and condition != 'probabilistic'")
    said = np.array([*trials.percent_deterministic.str.split()], float) / 100
    is_fitted = (trials.listener % 2 == 0).to_numpy()
    settings = least_squares(
        lambda x: (reports(trials[is_fitted], x) - said[is_fitted]).ravel(),
        [0.9, 1.5, -5, 0.05, 0.05, 0.2],
        bounds=([0, -2, -12, 1e-4, 0, 0.01], [0.9999, 6, -1, 0.9, 0.5, 1]),
        x_scale=[0.1, 1, 1, 0.05, 0.05, 0.05],
        ftol=1e-5,
    ).x
    errors = reports(trials[~is_fitted], settings) - said[~is_fitted]
    print(f"\nFitted to the even-numbered listeners' reports: {settings.round(3)}")
    print(
        f"Variance explained in the others': {1 - (errors**2).mean() / said[~is_fitted].var():.1%}"
    )


if __name__ == "__main__":
    bianco(Path(sys.argv[1]) / "bianco2020_retention.csv")
    maheu(Path(sys.argv[1]) / "maheu2022_trials.csv")
