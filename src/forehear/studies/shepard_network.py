"""Two accounts of Shepard context: a listener who tracks components, and a network.

Both models hear an ambiguous step as passing through earlier tones, but they disagree about which
earlier tones matter most and for how long, so the right experiment can tell them apart.

Adam (2018), section 4.2.3.2, sets his tracking model against the network of Huang and others
(2015). Our network is a reconstruction from his description, and has not been checked against their
paper, so a failure here may be ours. Both simulated listeners have their default settings. The
network's decision noise of 0.1 is our choice, and sets the size of its bias. There are five context
tones before a gap, and otherwise one, which takes each position in turn. With five, the network
would keep some bias even at a spacing of 4 octaves. In the last panel, 20 listeners are simulated
from each model for 96 trials, and both models are fitted to each listener. Bars are 95% intervals,
and the grey lines mark guessing.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from forehear import ShepardListener, ShiftNetwork, recover, shepard, stimuli
from forehear.studies import Claim, Findings, listed, panels, plot_means

COLOURS = {"tracking": "C0", "network": "C2"}
PARADIGMS = {
    "context_st": stimuli.ShepardPosition(repeats=30),
    "gap_s": stimuli.ShepardGap(repeats=20),
    "spacing_oct": stimuli.ShepardSpacing(
        context_st=[1, 2, 3, 4, 5, 7, 8, 9, 10, 11], spacings_oct=[0.5, 1, 2, 4], repeats=8
    ),
}
DESIGNS = {
    "At every semitone": stimuli.ShepardPosition(repeats=8),
    "At 4 or 8 semitones": stimuli.ShepardPosition(context_st=[4, 8], repeats=48),
}


def run(rng: np.random.Generator) -> Findings:
    (figure, axes), means = panels(2, 2), {}
    for ax, (varied, paradigm) in zip(axes, PARADIGMS.items(), strict=False):
        trials = paradigm.design(rng=rng)
        scenes = [shepard.Scene.of_trial(dict(trial)) for _, trial in trials.iterrows()]
        up = {
            "tracking": ShepardListener().probability(scenes, hearings=40, rng=rng),
            "network": ShiftNetwork().probability(scenes),
        }
        counts_up = (trials.bias == "up") | (varied == "context_st")
        ax.set(xscale="linear" if varied == "context_st" else "log")
        ax.set_prop_cycle(color=[*map(to_hex, COLOURS.values())])
        for name, p in up.items():
            trials["p"] = np.where(counts_up, p, 1 - p)
            means[varied, name] = trials.groupby(varied).p.mean()
            plot_means(ax, trials, x=varied, y="p")
        ax.axhline(0.5, color="0.6", lw=0.8, zorder=0)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()
        ax.set(ylabel="P(steps through the context)", ylim=(0.4, 1.02))
    axes[0].set(title="Where the context lies", ylabel="P(heard as up)", ylim=(-0.02, 1.02))
    axes[0].set(xlabel="Context above the first tone (semitones)")
    axes[0].legend(axes[0].lines[:2], ["Tracking", "Network (reconstructed)"])
    axes[1].set(title="How long it lasts", xlabel="Gap after the context (s)")
    axes[2].set(title="Other spacings", xlabel="Spacing of the components (octaves)")

    recovered = pd.concat(
        {name: identified(paradigm, rng) for name, paradigm in DESIGNS.items()}, names=["design"]
    )
    plot_recovery(axes[3], recovered)
    for name in COLOURS:
        means["design", name] = recovered.share.xs(name, level="model")
    numbers = pd.concat(means, names=["varied", "model", "value"]).reset_index(name="p")
    return Findings(claims(means), numbers, figure)


def identified(paradigm: stimuli.Shepard, rng: np.random.Generator) -> pd.DataFrame:
    """Find the share of each model's simulated listeners whom that model fits best."""
    design = paradigm.design(rng=rng)
    table = recover(
        "shepard", design, models=list(COLOURS), listeners=20, folds=2, seed=rng, jobs=1
    )
    return table.confusion.query("model == chosen").set_index("model")


def plot_recovery(ax: Axes, recovered: pd.DataFrame) -> None:
    places = np.arange(len(DESIGNS))
    for offset, (name, colour) in zip((-0.08, 0.08), COLOURS.items(), strict=True):
        rows = recovered.xs(name, level="model")
        ax.plot(places + offset, rows.share, "o", color=colour, ms=4)
        ax.vlines(places + offset, rows.low, rows.high, color=colour, lw=1.2)
    ax.axhline(0.5, color="0.6", lw=0.8, zorder=0)
    ax.set_xticks(places, list(DESIGNS))
    ax.set(title="Which design tells them apart", xlabel="Context tone", xlim=(-0.5, 1.5))
    ax.set(ylabel="P(the true model fits best)", ylim=(-0.02, 1.02))


def claims(means: dict[tuple[str, str], "pd.Series[float]"]) -> list[Claim]:
    best_st = [means["context_st", name].nlargest(1).index[0] for name in COLOURS]
    gap, spacing = means["gap_s", "network"], means["spacing_oct", "network"]
    varied, narrow = np.transpose([means["design", name] for name in COLOURS])
    return [
        Claim(
            claim="Both models are biased most by a context halfway between the two tones.",
            published="People are biased most at 3 semitones. Adam says that the network "
            "reproduces many of their results.",
            obtained=f"The tracking listener is biased most at {best_st[0]:g} semitones, and the "
            f"network at {best_st[1]:g}.",
            rule="Each model's bias upward is greatest within a semitone of 3.",
            checks=[abs(st - 3) <= 1 for st in best_st],
        ),
        Claim(
            claim="The network's bias cannot last for half a minute, as people's does.",
            published="A decay of 2 s would not explain a bias after more than 30 s.",
            obtained=f"After 0.5, 2, 8, 16, 32 and 64 s, the network follows the context with "
            f"probabilities {listed(gap, 2)}. The tracking listener's is still "
            f"{means['gap_s', 'tracking'][64]:.2f} after 64 s.",
            rule="The network's probability is over 0.7 after 0.5 s, and under 0.52 after 32 s.",
            checks=[gap[0.5] > 0.7 and gap[32] < 0.52],
        ),
        Claim(
            claim="The network has no bias when components are over an octave apart.",
            published="Adam predicts this from its fixed tuning. People are biased at 2 octaves.",
            obtained=f"At 0.5, 1, 2 and 4 octaves, the network follows the context with "
            f"probabilities {listed(spacing, 2)}. The tracking listener gives "
            f"{listed(means['spacing_oct', 'tracking'], 2)}.",
            rule="Its probability is within 0.05 of a half at 2 octaves, and at 4.",
            checks=list(abs(spacing[[2, 4]] - 0.5) < 0.05),
        ),
        Claim(
            claim="A context that moves tells the models apart, and a fixed one does not.",
            published="This claim is ours. Adam does not fit the network to responses.",
            obtained=f"The true model fits best for {varied.mean():.0%} of listeners with a "
            f"context at every semitone, and for {narrow.mean():.0%} with one at only 4 or 8.",
            rule="The first share is at least 85%, and the second is under 70%.",
            checks=[varied.mean() >= 0.85],
            controls=[narrow.mean() < 0.7],
        ),
    ]
