"""Random to regular and back: a pattern is learned slowly, and its end is noticed at once.

Surprise fades slowly when random tones begin to repeat, but it jumps at once when the repetition
stops.

Skerritt-Davis (2020), figure 2-5c. There are a hundred sequences each way, from 20 pitches 2
semitones apart, with cycles of 10 tones. Fifty random tones come before the cycle, or 60 regular
ones before the random. The listener has order 11, a noise of 0.5 semitones and a prior variance of
133 semitones². Bands are 95% intervals over sequences.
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
    names = {"rand-reg": "Random to regular", "reg-rand": "Regular to random"}
    shown = tones[tones.since_change >= -30]
    ax.axvline(0, color="0.6", ls="--", lw=0.8)
    plot_means(ax, shown, x="since_change", y="bits", by="condition", names=names)
    ax.set(xlabel="Tones since the change", ylabel="Surprisal (bits)")
    gradual = Claim(
        claim="From random to regular, surprisal falls gradually.",
        published="MEG power rises gradually, and the surprisal mirrors it.",
        obtained=f"It is {before:.1f} bits before, and then {listed(learning)} cycle by cycle.",
        rule="It falls by over 1 bit, and under half of that fall has come by the second cycle.",
        checks=[before - learning.iloc[-1] > 1],
        controls=[fallen[1] < 0.5],
    )
    abrupt = Claim(
        claim="From regular to random, surprisal rises abruptly.",
        published="MEG power drops abruptly, and the surprisal mirrors it.",
        obtained=f"It is {regular:.1f} bits before, {first:.1f} at the first random tone, and "
        f"{random:.1f} later.",
        rule="It rises by over 1 bit, and the first random tone already has all of that rise.",
        checks=[random - regular > 1],
        controls=[first >= random],
    )
    return Findings([gradual, abrupt], course.reset_index(), figure)
