"""Context effects in Shepard tones: earlier tones decide which way an ambiguous pair steps.

A pair of tones that could be heard as stepping either up or down is heard as stepping through the
tones played before it, and more reliably when there are more of those or they last longer.

This follows Adam (2018), figures 4.2 and 4.4b. The listener is simulated, with his sigma_track of
0.16 and our sigma_sens of 0.15, on a circle of eight octaves. People's data are not public, so only
the directions of the effects are compared. Each condition has 50 to 100 trials, and each trial is
heard 40 times. Bars are 95% intervals over the trials, and the grey line marks guessing.
"""

import numpy as np
import pandas as pd

from forehear import ShepardListener, shepard, stimuli
from forehear.studies import Claim, Findings, listed, panels, plot_means, rises

EXPERIMENTS = {
    "interval_st": (stimuli.ShepardInterval(repeats=50), "up"),
    "context_st": (stimuli.ShepardPosition(repeats=50), "up"),
    "context_tones": (stimuli.Shepard(context_tones=[1, 2, 3, 5, 10], repeats=50), "biased"),
    "context_s": (stimuli.ShepardDuration(repeats=50), "biased"),
}
LABELS = {
    "interval_st": ("No context", "Second tone above the first (semitones)"),
    "context_st": ("A tritone after one tone", "Context above the first tone (semitones)"),
    "context_tones": ("A tritone after several tones", "Number of context tones"),
    "context_s": ("A tritone after one brief tone", "Duration of the context (ms)"),
}
MEASURES = {
    "up": ("P(heard as up)", (-0.02, 1.02)),
    "biased": ("P(steps through the context)", (0.4, 1.02)),
}


def run(rng: np.random.Generator) -> Findings:
    (figure, axes), means = panels(2, 2), {}
    axes[-1].set(xscale="log")
    for ax, (name, (paradigm, measure)) in zip(axes, EXPERIMENTS.items(), strict=True):
        trials = paradigm.design(rng=rng)
        scenes = (shepard.Scene.of_trial(dict(trial)) for _, trial in trials.iterrows())
        trials["up"] = ShepardListener().probability(scenes, hearings=40, rng=rng)
        trials["biased"] = trials.up.where(trials.bias == "up", 1 - trials.up)
        means[name] = trials.groupby(name)[measure].mean()
        plot_means(ax, trials, x=name, y=measure)
        ax.axhline(0.5, color="0.6", lw=0.8, zorder=0)
        (title, xlabel), (ylabel, ylim) = LABELS[name], MEASURES[measure]
        ax.set(title=title, xlabel=xlabel, ylabel=ylabel, ylim=ylim)
    interval, position, number, duration = means.values()
    axes[-1].set_xticks(duration.index, [f"{1000 * seconds:g}" for seconds in duration.index])
    axes[-1].minorticks_off()
    highest_st, lowest_st = position.sort_values().index[[-1, 0]]
    claims = [
        Claim(
            claim="Without a context, a pair steps the shorter way, and a tritone is ambiguous.",
            published="People report the shorter step, and split evenly at 6 semitones.",
            obtained=f"The probability of up is at least {interval.loc[:5].min():.2f} below 6 "
            f"semitones, {interval[6]:.2f} at 6, and at most {interval.loc[7:].max():.2f} above.",
            rule="It is over 0.7 below 6 semitones, within 0.05 of a half at 6, and under 0.3 "
            "above.",
            checks=[interval.loc[:5].min() > 0.7, interval.loc[7:].max() < 0.3],
            controls=[abs(interval[6] - 0.5) < 0.05],
        ),
        Claim(
            claim="A tritone steps through the context tone, most often when that lies halfway.",
            published="The bias is greatest for a context halfway between the two tones.",
            obtained=f"The probability of up is highest at {highest_st:g} semitones "
            f"({position.max():.2f}), and lowest at {lowest_st:g} ({position.min():.2f}).",
            rule="It is highest within a semitone of 3, and lowest within a semitone of 9.",
            checks=[abs(highest_st - 3) <= 1, abs(lowest_st - 9) <= 1],
        ),
        Claim(
            claim="The bias grows with the number of context tones, and is nearly total by five.",
            published="After about five tones, the context decides almost every report.",
            obtained="After 1, 2, 3, 5 and 10 tones, the listener follows the context with "
            f"probabilities {listed(number, 2)}.",
            rule="The probability rises from 1 to 2 to 5 tones, and is then over 0.95.",
            checks=[*rises(number[[1, 2, 5]], by=0.01), number[5] > 0.95],
        ),
        Claim(
            claim="The bias appears with a context of 20 ms, and levels off by 160 ms.",
            published="A context of 20 ms is enough, and the bias levels off from 160 to 320 ms.",
            obtained="After 5, 20, 160 and 320 ms, the listener follows the context with "
            f"probabilities {listed(duration[[0.005, 0.02, 0.16, 0.32]], 2)}.",
            rule="The probability passes 0.58 between 5 and 20 ms, and changes by under 0.06 from "
            "160 to 320 ms.",
            checks=[duration[0.005] < 0.58 < duration[0.02]],
            controls=[abs(duration[0.32] - duration[0.16]) < 0.06],
        ),
    ]
    return Findings(
        claims, pd.concat(means, names=["varied", "value"]).reset_index(name="p"), figure
    )
