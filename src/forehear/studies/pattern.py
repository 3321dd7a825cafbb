"""Pattern oddball: hearing BBAA among AABB takes an order above 2.

Skerritt-Davis (2020), figure 2-4c. Twenty blocks of 200 patterns, 10% of them deviant, with A and
B 4 st apart. The first tones of the patterns are compared. Noise 0.5 st, prior variance 4 st².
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
    ax.set(xlabel="Order", ylabel="Deviant minus standard (bits)")
    claim = Claim(
        claim="The deviant pattern's first tone is surprising at orders above 2, and only there.",
        published="At order above 2, t(74) = 15.11, p < 0.0001",
        obtained=f"{listed(mismatch)} bits at orders 1 to 5",
        rule="Over 0.5 bit at orders 3 to 5, and not at orders 1 and 2.",
        checks=list((mismatch > 0.5) == (mismatch.index > 2)),
    )
    return Findings([claim], blocks, figure)
