"""Context effects in Shepard tones: earlier tones decide which way an ambiguous pair steps.

Adam (2018), figures 4.2 and 4.4b. The listener is simulated, with sigma_track 0.16 and our
sigma_sens of 0.15, on a circle of eight octaves. People's data are not public, so only directions
are compared. Each condition has 50 to 100 trials, each heard 40 times.
"""

import numpy as np
import pandas as pd

from forehear import ShepardListener, shepard, stimuli
from forehear.studies import Claim, Findings, listed, panels, plot_means, rises

EXPERIMENTS = {
    "interval_st": (stimuli.ShepardInterval(repeats=50), "up", "Interval (semitones)"),
    "context_st": (stimuli.ShepardPosition(repeats=50), "up", "Context above the first tone (st)"),
    "context_tones": (
        stimuli.Shepard(context_tones=[1, 2, 3, 5, 10], repeats=50),
        "biased",
        "Context tones",
    ),
    "context_s": (stimuli.ShepardDuration(repeats=50), "biased", "Context's duration (s)"),
}


def run(rng: np.random.Generator) -> Findings:
    (figure, axes), means = panels(2, 2), {}
    for ax, (name, (paradigm, measure, label)) in zip(axes, EXPERIMENTS.items(), strict=True):
        trials = paradigm.design(rng=rng)
        scenes = (shepard.Scene.of_trial(dict(trial)) for _, trial in trials.iterrows())
        trials["up"] = ShepardListener().probability(scenes, hearings=40, rng=rng)
        trials["biased"] = trials.up.where(trials.bias == "up", 1 - trials.up)
        means[name] = trials.groupby(name)[measure].mean()
        plot_means(ax, trials, x=name, y=measure)
        ax.axhline(0.5, color="0.6", lw=0.8)
        ax.set(xlabel=label, ylabel=f"P({measure})", ylim=(0, 1.02))
    interval, position, number, duration = means.values()
    axes[-1].set(xscale="log")
    axes[-1].set_xticks(duration.index, [f"{seconds:g}" for seconds in duration.index])
    axes[-1].minorticks_off()
    claims = [
        Claim(
            claim="Without a context, a pair steps the shorter way, and a tritone is ambiguous.",
            published="Reports follow the shorter distance, and split evenly at 6 semitones",
            obtained=f"P(up) {listed(interval, 2)} at 1 to 11 st",
            rule="Over 0.7 below 6 st, within 0.05 of a half at 6, and under 0.3 above.",
            checks=[
                interval.loc[:5].min() > 0.7,
                abs(interval[6] - 0.5) < 0.05,
                interval.loc[7:].max() < 0.3,
            ],
        ),
        Claim(
            claim="The tritone steps through the context tone, most surely when that lies halfway.",
            published="The bias is greatest for a context halfway between the two tones",
            obtained=f"P(up) {listed(position, 2)} at 0 to 11 st",
            rule="P(up) is highest within a semitone of 3, and lowest within one of 9.",
            checks=[abs(position.idxmax() - 3) <= 1, abs(position.idxmin() - 9) <= 1],  # type: ignore[operator]
        ),
        Claim(
            claim="The bias grows with the number of context tones, and is nearly total by five.",
            published="Almost all reports are determined after about five",
            obtained=f"P(biased) {listed(number, 2)} for 1, 2, 3, 5 and 10",
            rule="It rises from 1 to 2 to 5 tones, and is then over 0.95.",
            checks=[*rises(number[[1, 2, 5]], by=0.01), number[5] > 0.95],
        ),
        Claim(
            claim="The bias appears with a context of 20 ms, and levels off by 160 ms.",
            published="Induced from 20 ms; saturated between 160 and 320 ms",
            obtained=f"P(biased) {listed(duration, 2)} for 5 to 320 ms",
            rule="Under 0.58 at 5 ms and over it at 20 ms; 160 and 320 ms are within 0.06.",
            checks=[
                duration[0.005] < 0.58 < duration[0.02],
                abs(duration[0.32] - duration[0.16]) < 0.06,
            ],
        ),
    ]
    return Findings(
        claims, pd.concat(means, names=["varied", "value"]).reset_index(name="p"), figure
    )
