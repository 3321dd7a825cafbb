"""Beyond the basic model: long gaps, other spacings, random spectra and hysteresis.

The plain tracking listener misses several things that people do with ambiguous tones, and an
extended one, whose settings we chose for the purpose, does most of them.

This follows Adam (2018), figures 4.3 to 4.5, for which he only sketches a model. Two simulated
listeners hear every experiment. The plain one has the default settings. The extended one has a
sigma_sens of 0.025 that falls as 1 / duration, a sigma_track of 0.05 that is then inferred, a gamma
of 0.05 and a memory noise of 0.03. We searched for these values to suit these results, so its
successes show what the model can do, and are no test of it. As in his experiment on spacing, there
is one context tone, at each twelfth of the spacing. Bars are 95% intervals over trials or runs.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from forehear import ShepardListener, shepard, stimuli
from forehear.studies import Claim, Findings, listed, panels, plot_means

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
    "density": stimuli.ShepardRandom(repeats=40),
    "context_s": stimuli.ShepardDuration(repeats=40),
}
LABELS = {
    "gap_s": ("A silent gap", "Gap after the context (s)"),
    "density": ("Random spectra", "Components per octave"),
    "context_s": ("A brief context", "Duration of the context (s)"),
}
SPACINGS = {0.5: "half an octave", 1: "one octave", 2: "two octaves"}
PEOPLE_TURN_ST = {"ascending": 10, "descending": 2, "shuffled": 6}


def run(rng: np.random.Generator) -> Findings:
    (figure, axes), results = panels(3, 3), dict[tuple[str, str], Any]()

    def measure(ax: Axes, label: str, trials: pd.DataFrame, x: str) -> None:
        for name in LISTENERS:
            results[label, name] = trials.groupby(x)[name].mean()
            plot_means(ax, trials, x=x, y=name)
        ax.axhline(0.5, color="0.6", lw=0.8, zorder=0)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()

    for ax, (varied, paradigm) in zip(axes[:3], PARADIGMS.items(), strict=True):
        trials = heard_as_up(paradigm.design(rng=rng), rng)
        for name in LISTENERS:
            trials[name] = trials[name].where(trials.bias == "up", 1 - trials[name])
        ax.set(xscale="log", title=LABELS[varied][0], xlabel=LABELS[varied][1], ylim=(0.4, 1.02))
        measure(ax, varied, trials, varied)
    spaced = heard_as_up(stimuli.ShepardSpacing(repeats=15).design(rng=rng), rng)
    for ax, (spacing, words) in zip(axes[3:6], SPACINGS.items(), strict=True):
        measure(ax, f"spacing {spacing}", spaced[spaced.spacing_oct == spacing], "context_st")
        ax.set(title=f"Components {words} apart", ylim=(-0.02, 1.02))
        ax.set(xlabel="Context above the first tone (twelfths of the spacing)")
    runs = heard_as_higher(stimuli.ShepardHysteresis(repeats=100).design(rng=rng), rng)
    for ax, (order, turn_st) in zip(axes[6:], PEOPLE_TURN_ST.items(), strict=True):
        measure(ax, order, runs[runs.condition == order], "comparison_st")
        people = ax.axvline(turn_st, color="k", ls=":", lw=1)
        ax.set(title=f"{order.capitalize()} runs", ylim=(-0.02, 1.02))
        ax.set(xlabel="Comparison above the standard (semitones)")
    axes[0].legend(axes[0].lines[:2], ["Plain listener", "Extended listener"], loc="center left")
    axes[7].legend([people], ["Where people's reports turn"], loc="upper right")
    measures = "P(steps through the context)", "P(heard as up)", "P(comparison heard as higher)"
    for ax, label in zip(axes[::3], measures, strict=True):
        ax.set_ylabel(label)
    numbers = pd.concat(results, names=["varied", "listener", "value"]).reset_index(name="p")
    return Findings(claims(results), numbers, figure)


def heard_as_up(trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Add a column for each listener, with its probability of hearing the pair step up."""
    scenes = [shepard.Scene.of_trial(dict(trial)) for _, trial in trials.iterrows()]
    return trials.assign(
        **{name: each.probability(scenes, hearings=20, rng=rng) for name, each in LISTENERS.items()}
    )


def heard_as_higher(trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Hear each run as one scene, in which every other shift is that within a pair."""
    runs = trials.groupby((trials.position == 1).cumsum())
    scenes = [shepard.Scene.of_run([dict(pair) for _, pair in run.iterrows()]) for _, run in runs]
    for name, listener in LISTENERS.items():
        shifts = np.hstack([listener.shifts(x, hearings=10, rng=rng)[:, ::2] for x in scenes])
        trials[name] = np.mean((shifts > 0) == trials.standard_first.to_numpy(), axis=0)
    return trials


def claims(results: dict[tuple[str, str], Any]) -> list[Claim]:
    for name in LISTENERS:
        curves = [results[f"spacing {spacing}", name] for spacing in SPACINGS]
        halfway = [(p[3] + 1 - p[9]) / 2 for p in curves]
        turns_st = [0.5 + results[order, name].sum() for order in PEOPLE_TURN_ST]  # by the area
        results = results | {("halfway", name): halfway, ("turns", name): turns_st}
    gap, density, duration, halfway, turns_st = (
        results[varied, "extended"] for varied in (*PARADIGMS, "halfway", "turns")
    )

    is_near = np.abs(np.subtract(turns_st, [*PEOPLE_TURN_ST.values()])) < 0.5

    def both(varied: str, verb: str = "follows the context with probabilities") -> str:
        decimals, unit = (1, " semitones") if varied == "turns" else (2, "")
        plain, extended = (listed(results[varied, name], decimals) + unit for name in LISTENERS)
        return f"the extended listener {verb} {extended}. The plain one gives {plain}."

    return [
        Claim(
            claim="The bias fades during a gap, but outlasts a minute.",
            published="The bias falls from 0.5 to 64 s, and persists in some people.",
            obtained=f"After 0.5, 2, 8, 16, 32 and 64 s, {both('gap_s')}",
            rule="The extended listener's probability falls by over 0.1, and ends over 0.6.",
            checks=[gap[0.5] - gap[64] > 0.1, gap[64] > 0.6],
        ),
        Claim(
            claim="The bias does not need components to be an octave apart.",
            published="The bias has the same shape at spacings of 0.5, 1 and 2 octaves.",
            obtained=f"At those spacings, with one context tone halfway, {both('halfway')}",
            rule="The extended listener's probability is over 0.85 at each spacing.",
            checks=[p > 0.85 for p in halfway],
        ),
        Claim(
            claim="Random spectra are biased too, but less so when they are densest.",
            published="The bias is large throughout, and falls at 8 components per octave.",
            obtained=f"At 0.375, 1, 2, 4 and 8 components per octave, {both('density')}",
            rule="The extended listener's probability is always over 0.7, and at the densest it is "
            "over 0.05 below its greatest.",
            checks=[density.min() > 0.7, density[8] < density.max() - 0.05],
        ),
        Claim(
            claim="The same listener needs about 20 ms of context.",
            published="A context of 20 ms is enough to bias people.",
            obtained=f"As the context doubles from 5 to 320 ms, {both('context_s')}",
            rule="The extended listener's probability is under 0.58 at 5 ms, and over it at 20 ms.",
            checks=[duration[0.02] > 0.58],
            controls=[duration[0.005] < 0.58],
        ),
        Claim(
            claim="Ordered runs move the point of ambiguity from 6 semitones to 10, or to 2.",
            published="People turn at 10 semitones in ascending runs, at 2 in descending runs, and "
            "at 6 in shuffled runs.",
            obtained=f"In those runs, {both('turns', 'turns at')}",
            rule="The extended listener turns above 7 in ascending runs and below 5 in descending "
            "ones, and within half a semitone of people in each order.",
            checks=[turns_st[0] > 7, turns_st[1] < 5, *is_near[:2]],
            controls=[is_near[2]],
        ),
    ]
