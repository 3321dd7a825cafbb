"""Integrating two features: which of 32 variants made a simulated listener's responses?

A change in both pitch and location is the easiest to hear, and the responses reveal most of how the
two were combined.

Skerritt-Davis (2020), figures 4-2 and 4-4. Its data are not public, so these 18 listeners are
simulated from its winning variant, Late_D22_MAX. This shows what the method can tell, and nothing
about people. Each hears the 200 melodies of experiment nSP. For each feature they have a memory of
15 to 60 and a noise of up to 0.3 SD, and their threshold is 0.02 to 0.1 bit. The softness (0.25)
and the lapse (0.05) are known to the fit, which tries 12 memories from 10, and 8 noises. With
noisier listeners, even the evidence may not tell MAX from AVG. A variant's name gives the stage at
which the features are combined, the order for each, and the operator. The bars of d' are 95%
intervals over listeners.
"""

from typing import Any

import numpy as np
import pandas as pd

from forehear import detection, fit, simulate, stimuli
from forehear.studies import Claim, Findings, listed, panels, plot_means

FEATURES = ["pitch_st", "azimuth_deg"]
CHANGES = {"incr-low": "pitch", "low-incr": "location", "incr-incr": "both"}
KNOWN: dict[str, Any] = {"softness": 0.25, "lapse": 0.05}
SEARCH: dict[str, Any] = {
    "models": "all",
    "fix": KNOWN,
    "grid": {"memory": 12, "noise": 8},
    "ranges": {"memory": (10, 61)},
}
TRUE = "Late_D22_MAX"


def run(rng: np.random.Generator) -> Findings:
    melodies = stimuli.NSP().design(rng=rng)
    sds = stimuli.by_tone(melodies)[FEATURES].std().to_numpy()
    trials = pd.concat(
        simulate(
            "change",
            melodies.assign(listener=f"simulated {n + 1}"),
            features=FEATURES,
            integration="late",
            operator="max",
            memory=np.round(15 * 4 ** rng.random(2)),
            noise=rng.uniform(0, 0.3 * sds),
            threshold=0.02 * 5 ** rng.random(),
            seed=rng,
            **KNOWN,
        )
        for n in range(18)
    )
    scores = fit("change", trials, features=FEATURES, **SEARCH).scores
    scores = scores[scores.model != "baseline"].drop(columns="beats_baseline")
    evidence = scores.set_index("model").log_evidence.sort_values(ascending=False)
    close = scores.model[-scores.difference <= 2 * scores.standard_error]

    rates = trials.pivot_table("response", "listener", "condition")
    d_primes = pd.DataFrame(
        {name: detection.d_prime(rates[c], rates["low-low"]) for c, name in CHANGES.items()}
    )
    means = d_primes.mean()

    figure, (left, right) = panels(2)
    figure.set_figheight(5.2)
    names = {name: name.title() for name in CHANGES.values()}
    plot_means(left, d_primes.melt(var_name="changing"), x="changing", y="value", names=names)
    left.set(xlabel="Changing feature", ylabel="Simulated listeners' d'", ylim=(0, None))
    left.set_title("Detection")
    for is_true, rows in scores.reset_index(drop=True).groupby(scores.model.to_numpy() == TRUE):
        label = "The true variant" if is_true else "The others"
        right.errorbar(
            rows.difference, rows.index, xerr=rows.standard_error, fmt="o", ms=3, lw=1, label=label
        )
    right.set_yticks(range(len(scores)), scores.model, size="small")
    right.set(xlabel="Held-out nats per trial, less the best (± SE)", ylim=(len(scores), -1))
    right.set_title("Comparison of the variants")
    right.legend(loc="lower right")
    identified = Claim(
        claim=f"{TRUE} is the best of the 32 variants, for listeners simulated from it.",
        published="It fitted people best.",
        obtained=f"{evidence.index[0]} has the most evidence, "
        f"by {listed(evidence.iloc[0] - evidence[1:4])} "
        f"nats over the next three ({', '.join(evidence.index[1:4])}).",
        rule="It has the greatest log evidence, summed over listeners.",
        checks=[evidence.index[0] == TRUE],
    )
    distinct = Claim(
        claim="The comparison singles out the stage, the orders and the operator.",
        published="It picks late integration, order 2 in both features, and the operator MAX.",
        obtained=f"Within two standard errors of the best held-out score are: {', '.join(close)}.",
        rule="All of those are Late, all are D22, and all are MAX.",
        checks=[close.str.contains(part).all() for part in TRUE.split("_")],
    )
    conjunction = Claim(
        claim="A change in both features is easier than in either, for simulated listeners.",
        published="For people, t(14) is 6.12 against pitch, and 4.64 against location.",
        obtained=f"The mean d' is {listed(means)} for pitch, location and both.",
        rule="The last is over 0.1 above each of the others.",
        checks=[means["both"] > means[one] + 0.1 for one in ("pitch", "location")],
    )
    return Findings([identified, distinct, conjunction], scores, figure)
