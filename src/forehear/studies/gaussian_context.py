"""Narrow and broad contexts: the same probe stands out more from a narrow distribution.

The same high tone is more surprising among tones that are close together in pitch than among tones
that are widely scattered.

Skerritt-Davis (2020), figure 2-5b. There are a hundred blocks of 300 tones with an SD of 6 or 18
semitones, and 10% of the tones are probes two octaves above the mean. A tone is far from the probe
if it is over 4 semitones away. The listener has order 1, a noise of 0.5 semitones and a prior
variance of 144 semitones². Bars are 95% intervals over blocks.
"""

import numpy as np
import pandas as pd

from forehear import DREX, hz_to_semitones, stimuli
from forehear.studies import Claim, Findings, listed, panels, plot_means

RUNS = {"0-1": 0, "2-4": 2, "5-9": 5, "10+": 10}


def run(rng: np.random.Generator) -> Findings:
    paradigm = stimuli.GaussianContext(repeats=100)
    tones = stimuli.by_tone(paradigm.design(rng=rng))
    centre_st = hz_to_semitones(paradigm.centre_hz)
    listener = DREX(order=1, noise=0.5).with_prior(centre_st, variance=144)
    tones["bits"] = listener.listen(tones.pitch_st, groups=tones.trial).joint_surprisal

    # How many tones in a row, just before each one, were over 4 st from the probe?
    near = (tones.pitch_st - centre_st - paradigm.probe_st).abs() <= 4
    last_near = tones.step.where(near).groupby(tones.trial).ffill().groupby(tones.trial).shift()
    far_run = tones.step - last_near.fillna(-1) - 1
    tones["far_run"] = pd.cut(far_run, [*RUNS.values(), np.inf], right=False, labels=list(RUNS))
    probes = tones[tones.is_deviant == 1]
    blocks = probes.groupby(["condition", "far_run", "trial"]).bits.mean().reset_index()
    bits = probes.groupby("condition").bits.mean()
    broad = probes[probes.condition == "broad"].groupby("far_run").bits.mean()

    figure, (left, right) = panels(2)
    by_block = probes.groupby(["condition", "trial"]).bits.mean().reset_index()
    names = {"narrow": "Narrow (SD 6 semitones)", "broad": "Broad (SD 18 semitones)"}
    plot_means(left, by_block, x="condition", y="bits", names=names)
    left.set(xlabel="Context", ylabel="Surprisal of the probe (bits)", title="In each context")
    plot_means(right, blocks[blocks.condition == "broad"], x="far_run", y="bits")
    right.set(xlabel="Tones in a row far from the probe", ylabel="Surprisal of the probe (bits)")
    right.set_title("In the broad context, on a finer scale")
    context = Claim(
        claim="The probe is more surprising in the narrow context.",
        published="Both the brain's response at 120 ms and the surprisal are larger there.",
        obtained=f"It is {bits['narrow']:.1f} bits in the narrow one, and {bits['broad']:.1f} in "
        "the broad.",
        rule="The difference is over 0.1 bit.",
        checks=[bits["narrow"] - bits["broad"] > 0.1],
    )
    adaptation = Claim(
        claim="In the broad context, the probe is more surprising after more tones far from it.",
        published="The response and the surprisal grow with the run.",
        obtained=f"It is {listed(broad, 2)} bits after runs of {', '.join(RUNS)} tones.",
        rule="The longest runs give over 0.1 bit more than the shortest.",
        checks=[broad.iloc[-1] - broad.iloc[0] > 0.1],
    )
    return Findings([context, adaptation], blocks, figure)
