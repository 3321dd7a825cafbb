"""Fitting simulated listeners: order 2 matches good listeners whom order 1 cannot.

A model that tracks how each tone depends on the last can match good listeners, whose fits have more
memory and less noise.

Skerritt-Davis (2020), figure 3-4. Its data are not public, so these 41 listeners are simulated, at
order 2. This shows what the method can tell, and nothing about people. Each hears the 150 melodies
of experiment 1, with a memory of 8 to 60 tones, a noise of up to 0.6 of the pitches' SD, and a
threshold of 0.3 to 0.7. They guess on 5% of trials. A model's d' comes from its predictions for
held-out trials.
"""

import numpy as np
import pandas as pd

from forehear import detection, fit, simulate, stimuli
from forehear.studies import Claim, Findings, listed, panels

MODELS = ["D1", "D2", "D2:noise=0", "D2:memory=unlimited"]
UNITS = {"memory": "tones", "noise": "semitones"}


def run(rng: np.random.Generator) -> Findings:
    melodies = stimuli.Fractal().design(rng=rng)
    sd_st = stimuli.by_tone(melodies).pitch_st.std()
    trials = pd.concat(
        simulate(
            "change",
            melodies.assign(listener=f"simulated {n + 1}"),
            features="pitch_st",
            lapse=0.05,
            memory=round(8 * 7.5 ** rng.random()),
            noise=rng.uniform(0, 0.6 * sd_st),
            threshold=rng.uniform(0.3, 0.7),
            seed=rng,
        )
        for n in range(41)
    )
    fits = {name: fit("change", trials, features="pitch_st", models=name) for name in MODELS}
    listeners = fits["D2"].listeners.set_index("listener")[["d_prime", "memory", "noise"]]
    for name, report in fits.items():
        rates = report.predictions.pivot_table("p", "listener", "signal")
        listeners[name] = pd.Series(detection.d_prime(rates[1], rates[0]), rates.index)
    good = listeners[listeners.d_prime > 1.5]
    shortfall = good[["D1", "D2"]].rsub(good.d_prime, axis=0).mean()
    nats = [report.scores.log_likelihood[0] for report in fits.values()]
    r = fits["D2"].relations.set_index("parameter").r

    figure, axes = panels(3)
    axes[0].axline((0, 0), slope=1, color="0.6", lw=0.8, label="Perfect match")
    for name in ("D1", "D2"):
        axes[0].plot(listeners.d_prime, listeners[name], "o", ms=4, label=f"Order {name[1]}")
    axes[0].set(ylabel="Fitted model's d'", title="Both orders")
    axes[0].legend()
    for ax, (name, unit) in zip(axes[1:], UNITS.items(), strict=True):
        ax.plot(listeners.d_prime, listeners[name], "o", ms=4, color="C1")
        ax.set(ylabel=f"Fitted {name} ({unit})", title=f"Order 2, r = {r[name]:.2f}")
    axes[1].set(yscale="log")
    axes[1].set_yticks([5, 10, 20, 40, 60], ["5", "10", "20", "40", "60"])
    axes[1].minorticks_off()
    axes[2].set_ylim(0, None)
    for ax in axes:
        ax.set_xlabel("Simulated listener's d'")
    claims = [
        Claim(
            claim="Order 2 fits good simulated listeners, and order 1 cannot.",
            published="For people, the r² of d' is 0.85 at order 2, and 0.23 at order 1.",
            obtained=f"For the {len(good)} listeners with a d' over 1.5, "
            f"orders 1 and 2 fall short by {listed(shortfall)}.",
            rule="Order 2 is within 0.4 of their d' on average, and order 1 is over 0.5 below it.",
            checks=[abs(shortfall["D2"]) < 0.4, shortfall["D1"] > 0.5],
        ),
        Claim(
            claim="Better simulated listeners are fitted with more memory and less noise.",
            published="For people, r² is 0.42 for memory and 0.35 for noise.",
            obtained=f"The correlation with d' is {r['memory']:.2f} for log memory, and "
            f"{r['noise']:.2f} for noise.",
            rule="It is over 0.3 for memory, and below -0.3 for noise.",
            checks=[r["memory"] > 0.3, r["noise"] < -0.3],
        ),
        Claim(
            claim="Both memory and noise are needed to fit the simulated listeners.",
            published="The r² falls from 0.85 to 0.60 with memory alone, and to -0.29 with noise "
            "alone.",
            obtained=f"The held-out log-likelihood is {listed(nats[1:], 3)} nats per trial "
            "with both, with memory alone and with noise alone.",
            rule="With both, held-out responses are likelier than with either alone.",
            checks=[nats[1] > nats[2], nats[1] > nats[3]],
        ),
    ]
    return Findings(claims, listeners.reset_index(), figure)
