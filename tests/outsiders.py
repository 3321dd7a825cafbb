"""A listener, a model and a task as a user would write them, with the public names alone."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from scipy.special import log_softmax

import forehear
from forehear import About, Free


@dataclass(frozen=True)
class FadingCounts(forehear.Listener):
    """Expects each semitone as often as it was heard, and forgets as time passes."""

    kind = "fading-counts"
    needs_clock = True
    surprisal_of = "probability"

    half_life_s: Annotated[
        float,
        About("How long it takes to forget half.", 0.01, unit="s"),
        Free(0.2, 20, scale="log", typical=(0.3, 6)),
    ] = 2.0
    smoothing: float = 0.01

    def hear(self, steps):
        counts, surprisal, predicted, held = np.zeros(128), [], [], []
        gaps_s = np.diff(steps.time_s, prepend=steps.time_s[0])
        for pitch, gap_s in zip(steps.values[:, 0], gaps_s, strict=True):
            counts *= 0.5 ** (gap_s / self.half_life_s)
            p = (counts + self.smoothing) / np.sum(counts + self.smoothing)
            predicted.append(p.argmax() if counts.any() else np.nan)
            held.append(counts.sum())
            surprisal.append(np.nan if np.isnan(pitch) else -np.log2(p[round(pitch)]))
            if not np.isnan(pitch):
                counts[round(pitch)] += 1
        return {"surprisal": surprisal, "predicted": predicted, "tones_held": held}


LABELS = np.array(["lower", "same", "higher"])


class TimedChoice(forehear.Response):
    """One of three answers, from ``log_p`` (..., trial, answer), and a log-normal time."""

    columns = ("response", "rt_s")

    def __init__(self, log_p, median_s, spread):
        self.log_p, self.median_s, self.spread = log_p, median_s, spread

    def log_prob(self, observed):
        is_given = observed.response.to_numpy()[:, None] == LABELS
        rt_s = observed.rt_s.to_numpy()
        z = np.log(rt_s / self.median_s) / self.spread
        of_time = -(z**2) / 2 - np.log(rt_s * self.spread * np.sqrt(2 * np.pi))
        return (self.log_p * is_given).sum(axis=-1) + of_time

    def sample(self, rng):
        answers = (self.log_p + rng.gumbel(size=self.log_p.shape)).argmax(axis=-1)
        rt_s = self.median_s * np.exp(self.spread * rng.standard_normal(answers.shape))
        return pd.DataFrame({"response": LABELS[answers], "rt_s": rt_s})

    def summary(self):
        return {f"p_{label}": np.exp(self.log_p[..., n]) for n, label in enumerate(LABELS)}


def three_way(trials, values):
    drive = values["gain"] * trials.step_st.to_numpy()
    # Sums over the answers are far quicker when each answer's scores lie together in memory.
    scores = np.moveaxis(np.array(np.broadcast_arrays(-drive, values["sameness"], drive)), 0, -1)
    median_s = values["slowest_s"] / (1 + np.abs(drive) / 4)
    return TimedChoice(log_softmax(scores, axis=-1), median_s, values.get("spread", 0.3))


FREE = {
    "gain": Free(0.3, 5, scale="log", typical=(0.5, 3)),
    "sameness": Free(-2, 4, typical=(0, 2.5)),
    "slowest_s": Free(0.3, 3, scale="log", typical=(0.5, 2)),
}
THREE_WAY = forehear.model(three_way, **FREE)


@dataclass(frozen=True, kw_only=True)
class Direction(forehear.Task):
    """Was the second tone lower, the same or higher?"""

    name = "direction"

    largest_st: Annotated[float, About("Larger steps count as this.", 0, unit="semitones")] = 12

    def read(self, table):
        steps_st = 12 * np.log2(table.numbers("f2_hz") / table.numbers("f1_hz"))
        return pd.DataFrame({"step_st": steps_st.clip(-self.largest_st, self.largest_st)})

    def models(self, trials):
        unbiased = forehear.model(three_way, **FREE | {"sameness": Free(0, 0)})
        return {"biased": THREE_WAY, "unbiased": unbiased}
