"""Beyond the basic model: long gaps, other spacings, random spectra and hysteresis.

Adam (2018), figures 4.3 to 4.5, for which Adam only sketches a model. Two simulated listeners
hear them all. The plain one has the defaults. The extended one has one set of our values, searched
for to suit these results: sigma_sens 0.025 falling as 1 / duration, sigma_track 0.05 and then
inferred, gamma 0.05 and memory noise 0.03. So its successes show what the model can do, and are no
test of it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from forehear import ShepardListener, shepard, stimuli
from forehear.studies import Claim, Findings, listed, panels

LISTENERS = {
    "plain": ShepardListener(),
    "extended": ShepardListener(
        sigma_sens=0.025,
        duration_exponent=1,
        sigma_track=0.05,
        infers_width=True,
        gamma=0.05,
        memory_noise=0.03,
    ),
}
PARADIGMS = {
    "gap_s": stimuli.ShepardGap(repeats=40),
    "spacing_oct": stimuli.Shepard(context_tones=[5], spacings_oct=[0.5, 1, 2], repeats=40),
    "density": stimuli.ShepardRandom(repeats=40),
    "context_s": stimuli.ShepardDuration(repeats=40),
}
LABELS = {
    "gap_s": "Gap (s)",
    "spacing_oct": "Spacing (octaves)",
    "density": "Components per octave",
    "context_s": "Context's duration (s)",
}


def run(rng: np.random.Generator) -> Findings:
    (figure, axes), results = panels(3, 2), {}
    for ax, (varied, paradigm) in zip(axes, PARADIGMS.items(), strict=False):
        trials = paradigm.design(rng=rng)
        scenes = [shepard.Scene.of_trial(dict(trial)) for _, trial in trials.iterrows()]
        for name, listener in LISTENERS.items():
            up = pd.Series(listener.probability(scenes, hearings=20, rng=rng))
            results[varied, name] = (
                up.where(trials.bias == "up", 1 - up).groupby(trials[varied]).mean()
            )
            ax.semilogx(results[varied, name], "o-", ms=4, label=name)
        values = results[varied, name].index
        ax.set_xticks(values, [f"{value:g}" for value in values])
        ax.minorticks_off()
        ax.set(xlabel=LABELS[varied], ylabel="P(biased)", ylim=(0.4, 1.02))
    axes[0].legend()
    runs = stimuli.ShepardHysteresis(repeats=100).design(rng=rng)
    for ax, (name, listener) in zip(axes[4:], LISTENERS.items(), strict=True):
        curves = comparison_higher(listener, runs, rng)
        results["hysteresis", name] = 0.5 + curves.sum()  # the area under a curve is where it turns
        ax.plot(curves, "o-", ms=3, label=list(curves.columns))
        ax.set(title=name, xlabel="Comparison above the standard (st)", ylabel="P(heard as higher)")
    axes[4].legend(loc="lower left")

    def claim(
        varied: str, text: str, published: str, rule: str, checks: Callable[[Any], Sequence[Any]]
    ) -> Claim:
        where = ", ".join(str(value).removesuffix(".0") for value in results[varied, "plain"].index)
        both = "; ".join(f"{name} {listed(results[varied, name], 2)}" for name in LISTENERS)
        return Claim(
            claim=text,
            published=published,
            obtained=f"At {where}: {both}",
            rule=f"For the extended listener: {rule}",
            checks=checks(results[varied, "extended"]),
        )

    claims = [
        claim(
            "gap_s",
            "The bias fades with a gap, but outlasts a minute.",
            "It falls from 0.5 to 64 s, and persists in some people",
            "it falls by over 0.1, and is still over 0.6 at 64 s.",
            lambda p: [p[0.5] - p[64] > 0.1, p[64] > 0.6],
        ),
        claim(
            "spacing_oct",
            "The bias does not need octaves.",
            "The same at each spacing",
            "each is over 0.85.",
            lambda p: list(p > 0.85),
        ),
        claim(
            "density",
            "Random spectra are biased too, less so when densest.",
            "A large bias throughout, with a decrease at 8 components per octave",
            "all are over 0.7, and the densest is over 0.05 below the greatest.",
            lambda p: [p.min() > 0.7, p[8] < p.max() - 0.05],
        ),
        claim(
            "context_s",
            "The same listener needs about 20 ms of context.",
            "Induced from 20 ms",
            "under 0.58 at 5 ms, and over it at 20 ms.",
            lambda p: [p[0.005] < 0.58, p[0.02] > 0.58],
        ),
        claim(
            "hysteresis",
            "Ordered runs move the point of ambiguity far from 6 semitones.",
            "10 ascending, 2 descending and 6 shuffled",
            "each is within half a semitone of that.",
            lambda st: list((st - [10, 2, 6]).abs() < 0.5),
        ),
    ]
    return Findings(
        claims,
        pd.concat(results, names=["varied", "listener", "value"]).reset_index(name="result"),
        figure,
    )


def comparison_higher(
    listener: ShepardListener, trials: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """Hear each run as one scene, in which every other shift is that within a pair."""
    rates = []
    for _, pairs in trials.groupby((trials.position == 1).cumsum()):
        scene = shepard.Scene.of_run([dict(pair) for _, pair in pairs.iterrows()])
        is_up = listener.shifts(scene, hearings=10, rng=rng)[:, ::2] > 0
        rates.append(np.mean(is_up == pairs.standard_first.to_numpy(), axis=0))
    return trials.assign(higher=np.concatenate(rates)).pivot_table(
        "higher", "comparison_st", "condition"
    )
