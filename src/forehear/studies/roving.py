"""Roving oddball: what a longer train does to its last standard, and to the deviant after it.

Skerritt-Davis (2020), figure 2-4b. Twenty blocks, each with 50 trains of 2, 6 and 36 tones on 11
pitches a semitone apart. Order 1, memory 100, noise 0.5 st, prior variance 10 st².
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
    plot_means(ax, blocks, x="train_tones", y="bits", by="tone")
    ax.set(xlabel="Tones in the train", ylabel="Surprisal (bits)")
    standards = Claim(
        claim="The last standard is less surprising after a longer train.",
        published="F(2, 147) = 108.1, p < 0.0001",
        obtained=f"{listed(bits.standard)} bits after 2, 6 and 36 tones",
        rule="Each is over 0.1 bit below the last.",
        checks=rises(-bits.standard),
    )
    deviants = Claim(
        claim="The deviant is as surprising after a long train as after a short one.",
        published="No effect: F(2, 147) = 1.18, p > 0.1",
        obtained=f"{listed(bits.deviant)} bits after 2, 6 and 36 tones",
        rule="All three are within 0.5 bit of each other.",
        checks=[np.ptp(bits.deviant) < 0.5],
    )
    return Findings([standards, deviants], blocks, figure)
