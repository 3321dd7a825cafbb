"""Pattern length: longer cycles stay more surprising, and random tones most.

The listener takes longer to learn a longer repeating pattern, and it never stops being surprised by
random tones.

Skerritt-Davis (2020), figure 2-5d. There are two hundred sequences of 80 tones for each cycle, and
as many random ones. They are scored on tones 41 to 80, which are shaded. The listener has order 16,
a noise of 0.5 semitones and a prior variance of 133 semitones². Bands are 95% intervals over
sequences.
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
    names = {"rand": "Random", **{f"reg-{n}": f"Cycle of {n}" for n in (15, 10, 5)}}
    ax.axvspan(41, 80, color="0.95", lw=0)
    plot_means(
        ax, tones.assign(tone=tones.step + 1), x="tone", y="bits", by="condition", names=names
    )
    ax.set(xlabel="Tone", ylabel="Surprisal (bits)", xlim=(0, 80))
    claim = Claim(
        claim="Surprisal grows with the length of the cycle, and is greatest with none.",
        published="MEG power falls in that order, and the surprisal mirrors it.",
        obtained=f"It is {listed(bits)} bits for cycles of 5, 10 and 15, and for random tones.",
        rule="Each value is over 0.1 bit above the one before.",
        checks=rises(bits),
    )
    return Findings([claim], trials, figure)
