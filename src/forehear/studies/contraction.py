"""Contraction: the long-term bias follows the distribution of tones, and the recent one does not.

A simulated listener hears a tone as nearer to the usual tones than it is, and also as nearer to the
last trial if it learns as it goes.

This follows Adam (2018), figures 5.7 and 5.11, with simulated observers in place of people. Each
hears 20,000 trials from one of the three distributions, with a noise of 0.1 octave. The curves are
what the additive model finds in their probabilities of answering "first higher", and are drawn only
where there are tones. A bias above 0 means that the first tone is heard as higher than it is. The
two rows have different scales. The learned prior has a width of 0.3 octave, an eta of 1.5 trials
and a persistence of 0.001, in blocks of 500 trials.
"""

import numpy as np
import pandas as pd

from forehear import contraction, gp, stimuli
from forehear.studies import Claim, Findings, listed, panels

DISTRIBUTIONS = {
    "two-octaves": "Two octaves",
    "three-octaves": "Three octaves",
    "bimodal": "Two modes",
}
INPUTS = {"d1": ("Recent", "the last trial"), "dinf": ("Long-term", "the mean of all tones")}
TERMS: list[gp.Term] = [gp.Linear("delta"), gp.Smooth("d1"), gp.Smooth("dinf", inducing=30)]
RECENT = np.linspace(-1, 1, 41)
LONG_TERM = np.outer([-1, 1], np.linspace(0.34, 0.98, 17)).ravel()  # where all three have tones


def run(rng: np.random.Generator) -> Findings:
    figure, axes = panels(2, 2)
    curves, models = {}, {}
    for name in DISTRIBUTIONS:
        trials = stimuli.Contraction(distribution=name, repeats=20_000).design(rng=rng)
        x1, x2, block = np.log2(trials.f1_hz), np.log2(trials.f2_hz), trials.index // 500
        last = ((x1 + x2) / 2).groupby(block).shift()
        table = pd.DataFrame({"delta": x1 - x2, "d1": x1 - last, "dinf": x1 - x1.mean()})
        observers = {
            "fixed": contraction.Observer(prior=contraction.Prior.of(x1, "uniform")),
            "learned": contraction.Observer(width=0.3, eta=1.5, persistence=0.001),
        }
        for row, (kind, observer) in enumerate(observers.items()):
            p = observer.probability(trials.f1_hz, trials.f2_hz, runs=block)
            models[kind, name] = model = gp.AdditiveRegressor(TERMS, likelihood="probit").fit(
                table, p
            )
            for ax, (term, (title, reference)) in zip(
                axes[2 * row :], INPUTS.items(), strict=False
            ):
                curve = model.curve(term).rename(columns={term: "octaves", "mean": "bias"})
                has_tones = contraction.has_tones(curve.octaves, table[term].dropna())
                curves[kind, name, term] = curve[has_tones][["octaves", "bias"]]
                ax.plot(curve.octaves, curve.bias.where(has_tones), label=DISTRIBUTIONS[name])
                ax.set(
                    title=f"{title} bias, with a {kind} prior",
                    xlabel=f"First tone relative to {reference} (octaves)",
                    ylabel='Bias toward "first higher" (probit)',
                )
    for ax, kind in zip(axes, ("fixed", "fixed", "learned", "learned"), strict=True):
        ax.axhline(0, color="0.55", lw=0.6, zorder=0)
        ax.set_ylim(np.array([-1.1, 1.1]) * pd.concat(curves).bias[kind].abs().max())
    axes[0].legend(title="Distribution of the tones")

    def bias(kind: str, name: str, term: str, at: np.ndarray | list[float]) -> np.ndarray:
        return np.asarray(models[kind, name].curve(term, at)["mean"])

    def spread(term: str, at: np.ndarray) -> float:
        return float(
            np.std([bias("learned", name, term, at) for name in DISTRIBUTIONS], axis=0).mean()
        )

    edges = {"two-octaves": 0.95, "three-octaves": 1.45, "bimodal": 1.15}
    inward = [-np.diff(bias("fixed", name, "dinf", [-x, x]))[0] / 2 for name, x in edges.items()]
    inner = {
        kind: np.diff(bias(kind, "bimodal", "dinf", [-0.35, 0.35]))[0] / 2 for kind in observers
    }
    near = {
        kind: [-np.diff(bias(kind, name, "d1", [-0.5, 0.5]))[0] / 2 for name in DISTRIBUTIONS]
        for kind in observers
    }
    far = -np.diff(bias("learned", "three-octaves", "d1", [-2, 2]))[0] / 2
    recent_sd, long_term_sd = spread("d1", RECENT), spread("dinf", LONG_TERM)
    claims = [
        Claim(
            claim="With a fixed prior, a simulated observer hears tones as nearer to the middle.",
            published="People's long-term bias draws tones inward, and follows the distribution.",
            obtained=f"Near the edges, the inward bias is {listed(inward, 2)} probit units for two "
            "octaves, three octaves and two modes.",
            rule="The inward bias is over 0.1 for each distribution.",
            checks=[each > 0.1 for each in inward],
        ),
        Claim(
            claim="With two modes, a tone is heard as nearer to the middle of its mode.",
            published="People's bias draws tones toward the mean of each mode.",
            obtained=f"At the modes' inner edges, the bias toward the mode is {inner['fixed']:.2f} "
            f"with a fixed prior and {inner['learned']:.2f} with a learned one.",
            rule="The bias toward the mode is over 0.05 with both priors.",
            checks=[each > 0.05 for each in inner.values()],
        ),
        Claim(
            claim="Only a learned prior attracts tones toward the last trial, and less from afar.",
            published="People's recent bias attracts from both sides, and is not a straight line.",
            obtained="From half an octave away, the attraction in the three distributions is "
            f"{listed(near['learned'], 2)} with a learned prior and {listed(near['fixed'], 2)} "
            f"with a fixed one. From two octaves away, it is {far:.2f} with a learned prior.",
            rule="From half an octave away, the attraction is over 0.1 with a learned prior and "
            "under 0.05 with a fixed one. It is weaker from two octaves away.",
            checks=[min(near["learned"]) > 0.1],
            controls=[np.abs(near["fixed"]).max() < 0.05, far < near["learned"][1]],
        ),
        Claim(
            claim="The recent bias depends less on the distribution than the long-term bias does.",
            published="Within an octave, people's recent bias is much the same in all three.",
            obtained=f"Across the distributions, the recent bias has an SD of {recent_sd:.3f}, and "
            f"the long-term bias has one of {long_term_sd:.3f}.",
            rule="With a learned prior, where all three have tones, the recent bias has the "
            "smaller SD.",
            checks=[recent_sd < long_term_sd],
        ),
    ]
    numbers = pd.concat(curves, names=["prior", "distribution", "term"]).droplevel(-1).reset_index()
    return Findings(claims, numbers, figure)
