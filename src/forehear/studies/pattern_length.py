"""Pattern length: longer cycles stay more surprising, and random tones most.

Skerritt-Davis (2020), figure 2-5d. Two hundred sequences of 80 tones for each cycle, and as many
random ones, scored on tones 41 to 80. Order 16, noise 0.5 st, prior variance 133 st².
"""

import numpy as np

from forehear import DREX, stimuli
from forehear.studies import Claim, Findings, listed, panels, plot_means, rises


def run(rng: np.random.Generator) -> Findings:
    tones = stimuli.by_tone(stimuli.PatternLength(repeats=200).design(rng=rng))
    listener = DREX(order=16, noise=0.5).with_prior(tones.pitch_st.mean(), variance=133)
    tones["bits"] = listener.listen(tones.pitch_st, groups=tones.trial).joint_surprisal

    trials = tones[tones.step >= 40].groupby(["condition", "trial"]).bits.mean().reset_index()
    bits = trials.groupby("condition").bits.mean()[["reg-5", "reg-10", "reg-15", "rand"]]

    figure, (ax,) = panels()
    plot_means(ax, tones.assign(tone=tones.step + 1), x="tone", y="bits", by="condition")
    ax.set(xlabel="Tone", ylabel="Surprisal (bits)")
    claim = Claim(
        claim="Surprisal grows with the length of the cycle, and is greatest with none.",
        published="MEG power falls in that order; surprisal mirrors it",
        obtained=f"{listed(bits)} bits for cycles of 5, 10 and 15, and random tones",
        rule="Each is over 0.1 bit above the last.",
        checks=rises(bits),
    )
    return Findings([claim], trials, figure)
