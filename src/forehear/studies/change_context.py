"""Small-change and large-change contexts: a deviant's size matters, and so does its rarity.

A larger jump in pitch is more surprising, especially when most of the other jumps are small.

Skerritt-Davis (2020), figure 2-5a. There are twenty blocks of 300 tones in each context. A fifth of
the tones are deviants of 1, 2 or 4 semitones either way, in shares of 0.7, 0.2 and 0.1 or the
reverse. The listener has order 1, a noise of 0.5 semitones and a prior variance of 4 semitones².
Bars are 95% intervals over blocks.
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
    names = {
        "small-change": "Among mostly small changes",
        "large-change": "Among mostly large ones",
    }
    plot_means(ax, blocks, x="size_st", y="bits", by="condition", names=names)
    ax.set(xlabel="Deviant's size (semitones)", ylabel="Surprisal of the deviant (bits)")
    ax.set_ylim(0, None)
    size = Claim(
        claim="Larger deviants are more surprising.",
        published="The size has an effect, with F(2, 477) = 668.66 and p < 0.0001.",
        obtained=f"The three sizes give {listed(small)} bits among small changes, and "
        f"{listed(large)} among large ones.",
        rule="In both contexts, each size is over 0.1 bit above the one before.",
        checks=rises(small) + rises(large),
    )
    context = Claim(
        claim="Deviants are more surprising among mostly small changes.",
        published="The context has an effect, with F(1, 477) = 221.14 and p < 0.0001.",
        obtained=f"The difference is {listed(small - large)} bits at 1, 2 and 4 semitones.",
        rule="The difference is over 0.1 bit at each size.",
        checks=list(small - large > 0.1),
    )
    return Findings([size, context], blocks, figure)
