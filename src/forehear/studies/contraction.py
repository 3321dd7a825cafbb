"""Contraction: the long-term bias follows the distribution of tones, and the recent one does not.

Adam (2018), figures 5.7 and 5.13 to 5.16, with simulated observers in place of people. Each hears
20,000 trials from one of the three distributions, with a noise of 0.1 octave. The curves are what
the additive model finds in their probabilities of answering "first higher". The learned prior has
a width of 0.3 octave, an eta of 1.5 trials and a persistence of 0.001, in blocks of 500 trials.
"""

import numpy as np
import pandas as pd

from forehear import contraction, gp, stimuli
from forehear.studies import Claim, Findings, listed, panels

DISTRIBUTIONS = ("two-octaves", "three-octaves", "bimodal")
TERMS: list[gp.Term] = [gp.Linear("delta"), gp.Smooth("d1"), gp.Smooth("dinf", inducing=30)]
RECENT, LONG_TERM = np.linspace(-1, 1, 41), np.linspace(-0.98, 0.98, 50)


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
            for ax, term in zip(axes[2 * row :], ("d1", "dinf"), strict=False):
                curve = model.curve(term).rename(columns={term: "octaves", "mean": "bias"})
                curves[kind, name, term] = curve[["octaves", "bias"]]
                ax.plot(curve.octaves, curve.bias, label=name)
                ax.set(
                    title=f"Prior {kind}",
                    xlabel=f"{term} (octaves)",
                    ylabel="Bias (probit)",
                    ylim=(-1.2, 1.2),
                )
    axes[0].legend()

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
    claims = [
        Claim(
            claim="With a fixed prior, a simulated observer contracts tones toward the middle.",
            published="People's long-term bias is attractive, and follows the distribution",
            obtained=f"An inward bias of {listed(inward, 2)} near the edges of the three",
            rule="Each is over 0.1.",
            checks=[each > 0.1 for each in inward],
        ),
        Claim(
            claim="With two modes, tones contract toward their own mode.",
            published="Local contraction toward the mean of each",
            obtained=f"At the inner edges, {listed(inner.values(), 2)} outward (fixed, learned)",
            rule="Both are over 0.05.",
            checks=[each > 0.05 for each in inner.values()],
        ),
        Claim(
            claim="Only a learned prior attracts tones toward the last trial, and less from afar.",
            published="People's recency curve is antisymmetric and not linear",
            obtained=f"At half an octave, {listed(near['learned'], 2)} learned and "
            f"{listed(near['fixed'], 2)} fixed; at two octaves, {far:.2f} learned",
            rule="Learned is over 0.1, fixed under 0.05, and two octaves give less than a half.",
            checks=[
                min(near["learned"]) > 0.1,
                np.abs(near["fixed"]).max() < 0.05,
                far < near["learned"][1],
            ],
        ),
        Claim(
            claim="The recency curve depends less on the distribution than the long-term one does.",
            published="Within an octave, people's recency curves are essentially equal",
            obtained=f"Across the three, an SD of {spread('d1', RECENT):.3f} "
            f"against {spread('dinf', LONG_TERM):.3f}",
            rule="The first is the smaller.",
            checks=[spread("d1", RECENT) < spread("dinf", LONG_TERM)],
        ),
    ]
    numbers = pd.concat(curves, names=["prior", "distribution", "term"]).droplevel(-1).reset_index()
    return Findings(claims, numbers, figure)
