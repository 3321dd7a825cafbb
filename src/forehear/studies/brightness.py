"""Brightness: an ambiguous sound is heard high sooner when it is brighter.

A sound that mixes two pitches an octave apart is more readily heard as the higher one when it is
brighter, above all by a listener who expects higher pitches to be brighter.

This follows Adam (2018), section 3.6, where people show the effect and he proposes the coupling of
pitch and brightness as its cause. The listeners here are simulated. They hear the waveform, with a
temperature of 5 nats and no bias, and each probability is a mean over 32 noisy glimpses. Kappa is
the share of the higher octave in the mixture. Dots mark where both pitches are equally likely.
"""

import numpy as np
import pandas as pd

from forehear import simulate, stimuli
from forehear.studies import Claim, Findings, listed, panels, rises

TITLES = {
    "coupled": "Coupled: higher pitches are expected to be brighter",
    "uncoupled": "Uncoupled: all are expected to be equally bright",
}


def run(rng: np.random.Generator) -> Findings:
    paradigm = stimuli.Octave(kappas=np.linspace(0, 1, 21).tolist(), repeats=1)
    trials, (figure, axes) = paradigm.design(rng=rng), panels(2)
    curves, balance = {}, {}
    for ax, (name, title) in zip(axes, TITLES.items(), strict=True):
        answered = simulate("octave", trials, coupled=name == "coupled", lapse=0, seed=rng)
        curves[name] = p = answered.pivot_table("p", "kappa", "brightness")[
            list(paradigm.brightnesses)
        ]
        balance[name] = np.array([np.interp(0.5, p[each].cummax(), p.index) for each in p])
        for (brightness, curve), kappa in zip(p.items(), balance[name], strict=True):
            (line,) = ax.plot(curve, label=str(brightness).capitalize())
            ax.plot(kappa, 0.5, "o", color=line.get_color(), ms=4)
        ax.axhline(0.5, color="0.6", lw=0.8, zorder=0)
        ax.set(title=title, xlabel="Share of the higher octave in the mixture (kappa)")
    axes[0].set_ylabel("P(heard as the higher pitch)")
    axes[0].legend(title="Timbre", alignment="left")
    with_coupling = Claim(
        claim="With the coupling, brighter sounds are heard high at a lower kappa.",
        published="People hear brighter mixtures as high at a lower kappa.",
        obtained="For dark, medium and broad sounds, both pitches are equally likely at a kappa of "
        f"{listed(balance['coupled'], 2)}.",
        rule="Each of those values is over 0.05 below the one before.",
        checks=rises(-balance["coupled"], by=0.05),
    )
    without = Claim(
        claim="Without the coupling, the shift vanishes.",
        published="Adam proposes the coupling as the cause of the shift.",
        obtained=f"The pitches are equally likely at a kappa of {listed(balance['uncoupled'], 2)}.",
        rule="The range of those values is under a fifth of their range with the coupling.",
        checks=[np.ptp(balance["uncoupled"]) < np.ptp(balance["coupled"]) / 5],
    )
    return Findings(
        [with_coupling, without], pd.concat(curves, names=["model"]).reset_index(), figure
    )
