"""Oddball: a deviant further from the standard is more surprising.

A rare tone among repeated ones surprises the listener more, the further its pitch is from theirs.

Skerritt-Davis (2020), figure 2-4a. There are twenty blocks of 200 tones for each size of deviant,
and 10% of the tones are deviants. The listener has order 1, a noise of 0.5 semitones and a prior
variance of 4 semitones². Bars are 95% intervals over blocks.
"""

import numpy as np

from forehear import DREX, hz_to_semitones, stimuli
from forehear.studies import Claim, Findings, listed, panels, plot_means, rises


def run(rng: np.random.Generator) -> Findings:
    paradigm = stimuli.Oddball(repeats=20)
    tones = stimuli.by_tone(paradigm.design(rng=rng))
    listener = DREX(order=1, noise=0.5).with_prior(
        hz_to_semitones(paradigm.standard_hz), variance=4
    )
    tones["bits"] = listener.listen(tones.pitch_st, groups=tones.trial).joint_surprisal

    means = tones.pivot_table("bits", ["deviant_st", "trial"], "is_deviant")
    blocks = (means[1] - means[0]).reset_index(name="mismatch_bits")
    mismatch = blocks.groupby("deviant_st").mismatch_bits.mean()

    figure, (ax,) = panels()
    plot_means(ax, blocks, x="deviant_st", y="mismatch_bits")
    ax.set(xlabel="Deviant's distance from the standard (semitones)", ylim=(0, None))
    ax.set_ylabel("Surprisal, deviant minus standard (bits)")
    claim = Claim(
        claim="The mismatch grows with the deviant's distance from the standard.",
        published="The mismatch negativity and the surprisal both grow with the distance.",
        obtained=f"The mismatch is {listed(mismatch)} bits at 0.5, 1, 2 and 4 semitones.",
        rule="The first is over 0.1 bit, and each other is over 0.1 bit above the one before.",
        checks=rises([0, *mismatch]),
    )
    return Findings([claim], blocks, figure)
