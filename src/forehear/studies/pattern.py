"""Pattern oddball: hearing BBAA among AABB takes an order above 2.

A listener notices that a pattern of tones has been reversed only if it keeps track of at least
three tones in a row.

Skerritt-Davis (2020), figure 2-4c. There are twenty blocks of 200 patterns, of which 10% are
deviant, and A and B are 4 semitones apart. The first tones of the patterns are compared. The
listener has a noise of 0.5 semitones and a prior variance of 4 semitones². Bars are 95% intervals
over blocks.
"""

import numpy as np
import pandas as pd

from forehear import DREX, stimuli
from forehear.studies import Claim, Findings, listed, panels, plot_means


def run(rng: np.random.Generator) -> Findings:
    tones = stimuli.by_tone(stimuli.Pattern(repeats=20).design(rng=rng))
    by_order = {}
    for order in range(1, 6):
        listener = DREX(order=order, noise=0.5).with_prior(tones.pitch_st.mean(), variance=4)
        tones["bits"] = listener.listen(tones.pitch_st, groups=tones.trial).joint_surprisal
        means = tones[tones.position == 1].pivot_table("bits", "trial", "is_deviant")
        by_order[order] = means[1] - means[0]
    blocks = pd.concat(by_order, names=["order"]).reset_index(name="mismatch_bits")
    mismatch = blocks.groupby("order").mismatch_bits.mean()

    figure, (ax,) = panels()
    plot_means(ax, blocks, x="order", y="mismatch_bits")
    ax.axhline(0, color="0.6", lw=0.8)
    ax.set(
        xlabel="Order (tones modelled jointly)", ylabel="Surprisal, deviant minus standard (bits)"
    )
    claim = Claim(
        claim="The deviant pattern's first tone is surprising at orders above 2, and only there.",
        published="Above order 2 it is more surprising, with t(74) = 15.11 and p < 0.0001.",
        obtained=f"The mismatch is {listed(mismatch)} bits at orders 1 to 5.",
        rule="It is over 0.5 bit at orders 3 to 5, and not at orders 1 and 2.",
        checks=list(mismatch.loc[3:] > 0.5),
        controls=list(mismatch.loc[:2] <= 0.5),
    )
    return Findings([claim], blocks, figure)
