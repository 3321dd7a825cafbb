"""Predictable deviants: they surprise a listener who tracks tones, but not one who tracks runs.

Skerritt-Davis (2020), figure 2-4d. Twenty blocks of 50 runs of A, each ended by B 4 st higher.
Runs have four As 90% (high) or 20% (low) of the time. The first 30 tones are left out. Noise
0.5 st, prior variance 4 st².
"""

import numpy as np
import pandas as pd

from forehear import DREX, hz_to_semitones, stimuli
from forehear.studies import Claim, Findings, listed, panels, plot_means


def run(rng: np.random.Generator) -> Findings:
    paradigm = stimuli.Predictability(repeats=20)
    tones = stimuli.by_tone(paradigm.design(rng=rng)).rename(
        columns={"condition": "predictability"}
    )
    standard_st, by_order = hz_to_semitones(paradigm.standard_hz), {}
    for order in range(1, 7):
        listener = DREX(order=order, noise=0.5).with_prior(standard_st, variance=4)
        tones["bits"] = listener.listen(tones.pitch_st, groups=tones.trial).joint_surprisal
        means = tones[tones.step >= 30].pivot_table(
            "bits", ["predictability", "trial"], "is_deviant"
        )
        by_order[order] = means[1] - means[0]
    blocks = pd.concat(by_order, names=["order"]).reset_index(name="mismatch_bits")
    mismatch = blocks.pivot_table("mismatch_bits", "predictability", "order")
    first, sixth = mismatch[1], mismatch[6]

    figure, (ax,) = panels()
    plot_means(ax, blocks, x="order", y="mismatch_bits", by="predictability")
    ax.set(xlabel="Order", ylabel="B minus A (bits)", ylim=(0, None))
    tones_only = Claim(
        claim="At order 1, B is as surprising when it is predictable as when it is not.",
        published="No difference: t(23) = 1.27, p > 0.1",
        obtained=f"B minus A, high and low: {listed(first, 2)} bits",
        rule="Both are over 0.5 bit, and they are within 0.5 bit of each other.",
        checks=[first.min() > 0.5, np.ptp(first) < 0.5],
    )
    whole_runs = Claim(
        claim="At order 6, the predictable B loses its surprise.",
        published="No longer surprising, as listeners who attend to the pattern show no MMN",
        obtained=f"B minus A, high and low: {listed(sixth, 2)} bits",
        rule="High is under half of low, and under half of its value at order 1.",
        checks=[sixth["high"] < sixth["low"] / 2, sixth["high"] < first["high"] / 2],
    )
    return Findings([tones_only, whole_runs], blocks, figure)
