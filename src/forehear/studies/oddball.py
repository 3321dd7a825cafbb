"""Oddball: a deviant further from the standard is more surprising.

Skerritt-Davis (2020), figure 2-4a. Twenty blocks of 200 tones for each size of deviant, with 10%
deviants. Order 1, noise 0.5 st, prior variance 4 st².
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
    ax.set(xlabel="Deviant's distance (semitones)", ylabel="Deviant minus standard (bits)")
    claim = Claim(
        claim="The mismatch grows with the deviant's distance from the standard.",
        published="MMN and surprisal both grow with distance",
        obtained=f"{listed(mismatch)} bits at 0.5, 1, 2 and 4 st",
        rule="From 0, each is over 0.1 bit above the last.",
        checks=rises([0, *mismatch]),
    )
    return Findings([claim], blocks, figure)
