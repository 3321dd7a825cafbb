"""Small-change and large-change contexts: a deviant's size matters, and so does its rarity.

Skerritt-Davis (2020), figure 2-5a. Twenty blocks of 300 tones in each context, with 20% deviants
of 1, 2 or 4 st either way, in shares of 0.7, 0.2 and 0.1 or the reverse. Order 1, noise 0.5 st,
prior variance 4 st².
"""

import numpy as np

from forehear import DREX, hz_to_semitones, stimuli
from forehear.studies import Claim, Findings, listed, panels, plot_means, rises


def run(rng: np.random.Generator) -> Findings:
    paradigm = stimuli.ChangeContext(repeats=20)
    tones = stimuli.by_tone(paradigm.design(rng=rng))
    listener = DREX(order=1, noise=0.5).with_prior(
        hz_to_semitones(paradigm.standard_hz), variance=4
    )
    tones["bits"] = listener.listen(tones.pitch_st, groups=tones.trial).joint_surprisal

    deviants = tones.assign(size_st=tones.deviation_st.abs())[tones.is_deviant == 1]
    blocks = deviants.groupby(["condition", "size_st", "trial"]).bits.mean().reset_index()
    bits = blocks.pivot_table("bits", "size_st", "condition")
    small, large = bits["small-change"], bits["large-change"]

    figure, (ax,) = panels()
    plot_means(ax, blocks, x="size_st", y="bits", by="condition")
    ax.set(xlabel="Deviant's size (semitones)", ylabel="Surprisal (bits)")
    size = Claim(
        claim="Larger deviants are more surprising.",
        published="F(2, 477) = 668.66, p < 0.0001",
        obtained=f"{listed(small)} bits among small changes; {listed(large)} among large ones",
        rule="In both contexts, each size is over 0.1 bit above the last.",
        checks=rises(small) + rises(large),
    )
    context = Claim(
        claim="Deviants are more surprising among mostly small changes.",
        published="F(1, 477) = 221.14, p < 0.0001",
        obtained=f"Small minus large context: {listed(small - large)} bits at 1, 2 and 4 st",
        rule="The difference is over 0.1 bit at each size.",
        checks=list(small - large > 0.1),
    )
    return Findings([size, context], blocks, figure)
