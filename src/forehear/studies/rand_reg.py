"""Random to regular and back: a pattern is learned slowly, and its end is noticed at once.

Skerritt-Davis (2020), figure 2-5c. A hundred sequences each way, from 20 pitches 2 st apart, with
cycles of 10: 50 random tones before the cycle, or 60 regular ones before the random. Order 11,
noise 0.5 st, prior variance 133 st².
"""

import numpy as np
import pandas as pd

from forehear import DREX, stimuli
from forehear.studies import Claim, Findings, listed, panels, plot_means


def run(rng: np.random.Generator) -> Findings:
    designs = [
        stimuli.RandReg(kinds=[kind], tones_before=before, repeats=100).design(rng=rng)
        for kind, before in (("rand-reg", 50), ("reg-rand", 60))
    ]
    tones = pd.concat(map(stimuli.by_tone, designs), ignore_index=True)
    listener = DREX(order=11, noise=0.5).with_prior(tones.pitch_st.mean(), variance=133)
    trial = tones.condition + tones.trial.astype(str)
    tones["bits"] = listener.listen(tones.pitch_st, groups=trial).joint_surprisal
    tones["since_change"] = tones.step - tones.change_step

    course = tones.pivot_table("bits", "since_change", "condition")
    cycles = course.groupby(course.index // 10).mean()
    before, learning = cycles["rand-reg"][-1], cycles["rand-reg"].loc[0:]
    fallen = (before - learning) / (before - learning.iloc[-1])
    regular, first, random = cycles["reg-rand"][-1], course["reg-rand"][0], cycles["reg-rand"][5]

    figure, (ax,) = panels()
    plot_means(ax, tones[tones.since_change >= -30], x="since_change", y="bits", by="condition")
    ax.set(xlabel="Tones since the change", ylabel="Surprisal (bits)")
    gradual = Claim(
        claim="From random to regular, surprisal falls gradually.",
        published="MEG power rises gradually; surprisal mirrors it",
        obtained=f"{before:.1f} bits, and then by cycle {listed(learning)}",
        rule="It falls by over 1 bit, and under half of that fall has come by the second cycle.",
        checks=[before - learning.iloc[-1] > 1, fallen[1] < 0.5],
    )
    abrupt = Claim(
        claim="From regular to random, surprisal rises abruptly.",
        published="MEG power drops abruptly; surprisal mirrors it",
        obtained=f"{regular:.1f} bits, {first:.1f} at the first random tone, {random:.1f} later",
        rule="It rises by over 1 bit, and the first random tone already has all of that rise.",
        checks=[random - regular > 1, first >= random],
    )
    return Findings([gradual, abrupt], course.reset_index(), figure)
