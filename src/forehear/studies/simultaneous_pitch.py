"""Two notes at once: harmonic numbers, parsing, and what the ears contribute.

A simulated listener who must name two notes that sound together does worse when they are made of
higher harmonics, and when it must work out which partials belong to which note.

This follows Houtsma and Beerends, figures 1 to 4. Their listeners' data are lost, so we cannot test
their main finding, that people do as well as if they knew the parsing. The listeners here are
simulated with our noise function, and hear the 810 stimuli 25 times. In the last panel only,
harmonic numbers go up to 5, each stimulus is heard 400 times, and partials in one ear merge within
0.35 ERB. We chose that width so that all four partials merge only where d is under 5%, which is
true of just two stimuli. In those, each merged percept lies between the two notes' partials, so the
two best readings of it are the right notes, and merging helps. Error bars are 95% intervals over
the stimuli, whose numbers stand by the axis.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from forehear import OptimumProcessor, goldstein, stimuli
from forehear.studies import Claim, Findings, listed, panels, plot_means, rises

GUESS_RATE = 0.1  # there are ten pairs of notes


def run(rng: np.random.Generator) -> Findings:
    analysis, design = goldstein.analysis, stimuli.TwoNotes().design(rng=rng)
    diotic = design[design.condition == "diotic"]

    def heard(trials: pd.DataFrame, processor: OptimumProcessor, count: int = 25) -> pd.DataFrame:
        answers = processor.answer(trials, hearings=count, rng=rng)
        return answers.assign(
            right=(answers.answer1_hz == answers.f01_hz) & (answers.answer2_hz == answers.f02_hz)
        )

    diotic = diotic.assign(
        sensitive=analysis.parsing_sensitive(diotic, OptimumProcessor(), rng=rng)
    )
    known, unknown = (
        heard(diotic, OptimumProcessor(parsing=kind)) for kind in ("known", "unknown")
    )
    cases = pd.concat(
        diotic.assign(parsing=kind, right=by_stimulus(answers, len(diotic)))
        for kind, answers in (("known", known), ("unknown", unknown))
    )
    parsed = cases.pivot_table("right", "sensitive", "parsing")
    gaps, accuracy = parsed.known - parsed.unknown, analysis.independence(known)
    noise = analysis.coding_noise(accuracy.one)
    ratios = noise / goldstein.CodingNoise()(noise.index.to_numpy())
    by_ear = heard(
        design[design.condition.isin(["parallel", "crossed"])], OptimumProcessor(parsing="by-ear")
    )
    low = design.query("m <= 5 and n <= 5 and condition in ['diotic', 'by-note']")
    merging = OptimumProcessor(parsing="known", resolution_erb=0.35)
    close = low.assign(
        right=by_stimulus(heard(low, merging, 400), len(low)),
        d=np.minimum(analysis.distance(low) // 5 * 5, 30),
    )
    ears = close.pivot_table("right", "d", "condition")
    loss = ears["by-note"] - ears["diotic"]

    figure, axes = panels(2, 2)
    plot_harmonics(axes[0], axes[1], accuracy, noise)
    plot_parsing(axes[2], cases)
    plot_distance(axes[3], close)
    for ax in axes[2:]:
        ax.axhline(GUESS_RATE, color="0.6", lw=0.8, label="Guessing")
        ax.set(ylabel="P(both notes are right)", ylim=(0, 1))
    for ax in axes[:3]:
        ax.legend(loc="upper right")
    axes[3].legend(loc="center right")
    claims = [
        Claim(
            claim="Higher harmonics are identified less well, and this reveals the coding noise.",
            published="Accuracy falls with the harmonic number, and the noise follows from it.",
            obtained=f"Accuracy falls from {accuracy.one[2]:.2f} at harmonic 2 to "
            f"{accuracy.one[10]:.2f} at harmonic 10. The recovered noise is {ratios.min():.2f} to "
            f"{ratios.max():.2f} times the true noise.",
            rule="Accuracy falls at each step, and the recovered noise is always within 20%.",
            checks=[all(rises(-accuracy.one, by=0)), (abs(ratios - 1) < 0.2).all()],
        ),
        Claim(
            claim="Not knowing the parsing costs accuracy only on stimuli that can be misparsed.",
            published="Cases A and B differ on the parsing-sensitive stimuli, and agree elsewhere.",
            obtained=f"Knowing the parsing adds {gaps[True]:.2f} to the accuracy on "
            f"{diotic.sensitive.sum()} such stimuli, and {listed([gaps[False]], 2)} on the rest.",
            rule="The difference is over 0.05 on those stimuli, and under 0.03 on the rest.",
            checks=[gaps[True] > 0.05],
            controls=[abs(gaps[False]) < 0.03],
        ),
        Claim(
            claim="Grouping by ear is no better than guessing if notes are split between the ears.",
            published="Guessing gives 10%, and people do much better than that.",
            obtained=f"Grouping by ear is right on {by_ear.right.mean():.0%} of trials.",
            rule="That share is from 7% to 13%.",
            checks=[abs(by_ear.right.mean() - GUESS_RATE) < 0.03],
        ),
        Claim(
            claim="Even the closest partials, in one ear, are named far better than by guessing.",
            published="Where d is under 5%, people are still well above 10% right.",
            obtained=f"With both notes in both ears, accuracy there is {ears['diotic'][0]:.2f}.",
            rule="It is over 0.2.",
            checks=[ears["diotic"][0] > 2 * GUESS_RATE],
        ),
        Claim(
            claim="Sharing an ear harms the closest partials, and only those.",
            published="Only where d is under 5% do people do worse with both notes in both ears.",
            obtained=f"Accuracy there is {ears['diotic'][0]:.2f} with both notes in both ears, "
            f"and {ears['by-note'][0]:.2f} with one in each. Elsewhere, sharing an ear costs at "
            f"most {loss.iloc[1:].max():.2f}.",
            rule="Sharing an ear costs over 0.05 where d is under 5%, and under 0.05 elsewhere.",
            checks=[loss.iloc[0] > 0.05],
            controls=[loss.iloc[1:].max() < 0.05],
        ),
    ]
    parts = {
        "harmonics": accuracy.assign(noise=noise.to_numpy()).reset_index(),
        "parsing": parsed.reset_index(),
        "distance": ears.reset_index(),
    }
    return Findings(claims, pd.concat(parts, names=["part"]).reset_index("part"), figure)


def by_stimulus(answers: pd.DataFrame, count: int) -> np.ndarray:
    """Give the share of right answers to each of so many stimuli."""
    return np.asarray(answers.right.to_numpy().reshape(count, -1).mean(axis=1))


def plot_harmonics(
    left: Axes, right: Axes, accuracy: pd.DataFrame, noise: "pd.Series[float]"
) -> None:
    left.plot(accuracy.one, "k^-", ms=5, lw=1, label="From answers about one note")
    left.plot(accuracy.both, "ks", ms=7, mfc="none", label="From answers about both")
    left.set(title="Identifying a note's harmonics", xlabel="Lower harmonic number", ylim=(0, 1.02))
    left.set_ylabel("P(the number is identified)")
    hz = np.geomspace(500, 3300, 100)
    right.plot(
        hz, 100 * goldstein.CodingNoise()(hz), color="0.6", label="The listener's true noise"
    )
    right.plot(100 * noise, "k^", ms=5, label="Recovered from its answers")
    right.set(title="The noise function", xscale="log", xlabel="Frequency (Hz)", ylim=(0, None))
    right.set_ylabel("SD of a partial's frequency (%)")
    right.set_xticks([500, 1000, 2000, 3000], ["500", "1000", "2000", "3000"])
    right.minorticks_off()


def plot_parsing(ax: Axes, cases: pd.DataFrame) -> None:
    names = {"known": "Parsing known (case A)", "unknown": "Parsing unknown (case B)"}
    misparsed = np.where(cases.sensitive, "Sometimes", "Never")
    plot_means(ax, cases.assign(kind=misparsed), x="kind", y="right", by="parsing", names=names)
    counts = cases[cases.parsing == "known"].sensitive.value_counts()
    ax.set_xticks([0, 1], [f"Never ({counts[False]})", f"Sometimes ({counts[True]})"])
    ax.set(title="Knowing which partials go together", xlabel="Stimuli that are misparsed")


def plot_distance(ax: Axes, close: pd.DataFrame) -> None:
    ax.set_prop_cycle(color=[to_hex("C2"), to_hex("C4")])
    conditions = {"by-note": "One note in each ear", "diotic": "Both notes in both ears"}
    for offset, (condition, label) in zip((-0.4, 0.4), conditions.items(), strict=True):
        rows = close[close.condition == condition]
        plot_means(ax, rows.assign(d=rows.d + offset), x="d", y="right")
        ax.lines[-1].set_label(label)
    counts = rows.groupby("d").size()
    for d, count in zip(counts.index, counts, strict=True):
        ax.text(d, 0.02, str(count), ha="center", color="0.4", size="small")
    ax.set_xticks(counts.index, [f"{d:g}-{d + 5:g}" if d < 30 else "30+" for d in counts.index])
    ax.set(title="Partials that lie close together", xlabel="Distance d between partials (%)")
