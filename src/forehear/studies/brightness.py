"""Brightness: an ambiguous sound is heard high sooner when it is brighter.

Adam (2018), section 3.6, where people show the effect and the coupling of pitch and brightness is
proposed as its cause. The listeners here are simulated, from the waveform, with a temperature of 5
nats and no bias. Kappa is the share of the higher octave in the mixture.
"""

import numpy as np
import pandas as pd

from forehear import simulate, stimuli
from forehear.studies import Claim, Findings, listed, panels, rises


def run(rng: np.random.Generator) -> Findings:
    paradigm = stimuli.Octave(kappas=np.linspace(0, 1, 21).tolist(), repeats=1)
    trials, (figure, axes) = paradigm.design(rng=rng), panels(2)
    curves, balance = {}, {}
    for ax, name in zip(axes, ("coupled", "uncoupled"), strict=True):
        answered = simulate("octave", trials, coupled=name == "coupled", lapse=0, seed=rng)
        curves[name] = p = answered.pivot_table("p", "kappa", "brightness")[
            list(paradigm.brightnesses)
        ]
        balance[name] = np.array([np.interp(0.5, p[each].cummax(), p.index) for each in p])
        ax.plot(p, label=list(p.columns))
        ax.axhline(0.5, color="0.6", lw=0.8)
        ax.set(title=f"Pitch and brightness {name}", xlabel="Kappa")
    axes[0].set_ylabel("P(high pitch)")
    axes[0].legend()
    with_coupling = Claim(
        claim="With the coupling, brighter sounds are heard high at a lower kappa.",
        published="People hear brighter mixtures as high sooner",
        obtained=f"Even odds at kappa {listed(balance['coupled'], 2)} for dark, medium and broad",
        rule="Each is over 0.05 below the last.",
        checks=rises(-balance["coupled"], by=0.05),
    )
    without = Claim(
        claim="Without the coupling, the shift vanishes.",
        published="The coupling is proposed as its cause",
        obtained=f"Even odds at kappa {listed(balance['uncoupled'], 2)}",
        rule="Their range is under a fifth of that with the coupling.",
        checks=[np.ptp(balance["uncoupled"]) < np.ptp(balance["coupled"]) / 5],
    )
    return Findings(
        [with_coupling, without], pd.concat(curves, names=["model"]).reset_index(), figure
    )
