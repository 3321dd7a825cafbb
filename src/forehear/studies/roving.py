"""Roving oddball: what a longer train does to its last standard, and to the deviant after it.

The more often a tone repeats, the less it surprises the listener, and the more the next new tone
does.

Skerritt-Davis (2020), figure 2-4b. There are twenty blocks, each with 50 trains of 2, 6 and 36
tones on 11 pitches a semitone apart. The listener has order 1, a memory of 100, a noise of 0.5
semitones and a prior variance of 10 semitones². Bars are 95% intervals over blocks.
"""

import numpy as np

from forehear import DREX, stimuli
from forehear.studies import Claim, Findings, listed, panels, plot_means, rises


def run(rng: np.random.Generator) -> Findings:
    tones = stimuli.by_tone(stimuli.Roving(repeats=20).design(rng=rng))
    listener = DREX(order=1, memory=100, noise=0.5).with_prior(tones.pitch_st.mean(), variance=10)
    tones["standard"] = listener.listen(tones.pitch_st, groups=tones.trial).joint_surprisal
    tones["deviant"] = tones.groupby("trial").standard.shift(-1)

    ends = tones[tones.position == tones.train_tones]
    means = ends.groupby(["train_tones", "trial"])[["standard", "deviant"]].mean()
    blocks = means.melt(var_name="tone", value_name="bits", ignore_index=False).reset_index()
    bits = means.groupby("train_tones").mean()

    figure, (ax,) = panels()
    names = {"deviant": "Deviant after the train", "standard": "Last standard of the train"}
    ax.set_xscale("log")
    plot_means(ax, blocks, x="train_tones", y="bits", by="tone", names=names)
    ax.set(xlabel="Tones in the train", ylabel="Surprisal (bits)", ylim=(0, None))
    ax.minorticks_off()
    standards = Claim(
        claim="The last standard is less surprising after a longer train.",
        published="The length of the train has an effect, with F(2, 147) = 108.1 and p < 0.0001.",
        obtained=f"Its surprisal is {listed(bits.standard)} bits after 2, 6 and 36 tones.",
        rule="Each value is over 0.1 bit below the one before.",
        checks=rises(-bits.standard),
    )
    deviants = Claim(
        claim="The deviant is as surprising after a long train as after a short one.",
        published="The length of the train has no effect, with F(2, 147) = 1.18 and p > 0.1.",
        obtained=f"Its surprisal is {listed(bits.deviant)} bits after 2, 6 and 36 tones.",
        rule="All three values are within 0.5 bit of each other.",
        checks=[np.ptp(bits.deviant) < 0.5],
    )
    return Findings([standards, deviants], blocks, figure)
