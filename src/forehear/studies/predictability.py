"""Predictable deviants: they surprise a listener who tracks tones, but not one who tracks runs.

A rare tone that nearly always comes after four common ones loses much of its surprise for a
listener who keeps track of the whole run.

Skerritt-Davis (2020), figure 2-4d. There are twenty blocks of 50 runs of the tone A, each ended by
a tone B that is 4 semitones higher. A run has four As either 90% or 20% of the time. The first 30
tones are left out. The listener has a noise of 0.5 semitones and a prior variance of 4 semitones².
Bars are 95% intervals over blocks.
"""

import numpy as np
import pandas as pd

from forehear import DREX, hz_to_semitones, stimuli
from forehear.studies import Claim, Findings, panels, plot_means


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
    names = {"high": "B is predictable", "low": "B is unpredictable"}
    plot_means(ax, blocks, x="order", y="mismatch_bits", by="predictability", names=names)
    ax.set(xlabel="Order (tones modelled jointly)", ylabel="Surprisal, B minus A (bits)")
    ax.set_ylim(0, None)
    tones_only = Claim(
        claim="At order 1, B is as surprising when it is predictable as when it is not.",
        published="There is no difference, with t(23) = 1.27 and p > 0.1.",
        obtained=f"B exceeds A by {first['high']:.2f} bits if predictable, and "
        f"{first['low']:.2f} if not.",
        rule="Both values are over 0.5 bit, and they are within 0.5 bit of each other.",
        checks=[first.min() > 0.5, np.ptp(first) < 0.5],
    )
    whole_runs = Claim(
        claim="At order 6, the predictable B loses its surprise.",
        published="It no longer surprises, just as people who attend show no mismatch negativity.",
        obtained=f"B exceeds A by {sixth['high']:.2f} bits if predictable, and "
        f"{sixth['low']:.2f} if not.",
        rule="The first value is under half of the second, and under half of that at order 1.",
        checks=[sixth["high"] < sixth["low"] / 2, sixth["high"] < first["high"] / 2],
    )
    return Findings([tones_only, whole_runs], blocks, figure)
