"""Two notes at once: harmonic numbers, parsing, and what the ears contribute.

Houtsma and Beerends, figures 1 to 4. Their listeners' data are lost, so their main finding, that
people do as well as if they knew the parsing, cannot be tested. The listeners here are simulated,
with our noise function, and hear the 810 stimuli 25 times. In the third panel only, partials merge
within 0.35 ERB, which we chose so that the ears matter below the paper's distance of 5%.
"""

import numpy as np
import pandas as pd

from forehear import OptimumProcessor, goldstein, stimuli
from forehear.studies import Claim, Findings, listed, panels, rises


def run(rng: np.random.Generator) -> Findings:
    analysis, design = goldstein.analysis, stimuli.TwoNotes().design(rng=rng)
    diotic = design[design.condition == "diotic"]

    def heard(trials: pd.DataFrame, processor: OptimumProcessor) -> pd.DataFrame:
        answers = processor.answer(trials, hearings=25, rng=rng)
        return answers.assign(
            right=(answers.answer1_hz == answers.f01_hz) & (answers.answer2_hz == answers.f02_hz)
        )

    diotic = diotic.assign(
        sensitive=analysis.parsing_sensitive(diotic, OptimumProcessor(), rng=rng)
    )
    known, unknown = (
        heard(diotic, OptimumProcessor(parsing=kind)) for kind in ("known", "unknown")
    )
    cases = pd.DataFrame(
        {
            "A": known.groupby("sensitive").right.mean(),
            "B": unknown.groupby("sensitive").right.mean(),
        }
    )
    gaps, accuracy = cases.A - cases.B, analysis.independence(known)
    noise = analysis.coding_noise(accuracy.one)
    ratios = noise / goldstein.CodingNoise()(noise.index.to_numpy())
    by_ear = heard(
        design[design.condition.isin(["parallel", "crossed"])], OptimumProcessor(parsing="by-ear")
    )
    low = design.query("m <= 5 and n <= 5 and condition in ['diotic', 'by-note']")
    merging = heard(low, OptimumProcessor(parsing="known", resolution_erb=0.35))
    merging["d"] = np.minimum(analysis.distance(merging) // 5 * 5, 30)
    ears = merging.pivot_table("right", "d", "condition")
    loss = ears["by-note"] - ears["diotic"]

    figure, axes = panels(3)
    axes[0].plot(accuracy[["one", "both"]], "o-", ms=4, label=["from one note", "from both"])
    axes[0].set(xlabel="Lower harmonic number", ylabel="Pr[identified]")
    axes[1].plot(
        ["parsing-safe", "parsing-sensitive"], cases, "o-", ms=4, label=["known (A)", "unknown (B)"]
    )
    axes[1].set(ylabel="Both notes right", xmargin=0.3, ylim=(0, 1))
    axes[2].plot(ears.index + 2.5, ears, "o-", ms=4, label=list(ears.columns))
    axes[2].set(xlabel="Distance d (%)", ylabel="Both notes right", ylim=(0, 1))
    for ax in axes:
        ax.legend()
    claims = [
        Claim(
            claim="Higher harmonics are identified less well, and give back the coding noise.",
            published="Performance falls with harmonic number; sigma / f follows from it",
            obtained=f"Pr[k] {listed(accuracy.one, 2)}; "
            f"recovered over true noise {listed(ratios, 2)}",
            rule="Pr[k] falls at each step, and the noise is within 20% throughout.",
            checks=[all(rises(-accuracy.one, by=0)), (abs(ratios - 1) < 0.2).all()],
        ),
        Claim(
            claim="Not knowing the parsing costs accuracy, on the parsing-sensitive stimuli alone.",
            published="Cases A and B differ within that subset, and agree outside it",
            obtained=f"A {known.right.mean():.2f}, B {unknown.right.mean():.2f}; A less B is "
            f"{gaps[True]:.2f} on {diotic.sensitive.sum()} stimuli, {gaps[False]:.2f} on the rest",
            rule="The gap is over 0.05 within the subset, and under 0.03 outside.",
            checks=[gaps[True] > 0.05, abs(gaps[False]) < 0.03],
        ),
        Claim(
            claim="Grouping by ear would be at chance when notes are split between the ears.",
            published="Chance is 10%; people are well above it",
            obtained=f"{by_ear.right.mean():.2f}",
            rule="It is within 0.03 of 0.1.",
            checks=[abs(by_ear.right.mean() - 0.1) < 0.03],
        ),
        Claim(
            claim="Sharing an ear matters only for the closest partials, which stay above chance.",
            published="Conditions 1 and 2 differ only for d under 5%",
            obtained=f"By note less diotic: {listed(loss, 2)} for d from 0 in steps of 5%",
            rule="The loss is over 0.05 in the first bin alone, where diotic is still over 0.2.",
            checks=[loss.iloc[0] > 0.05, loss.iloc[1:].max() < 0.05, ears["diotic"].iloc[0] > 0.2],
        ),
    ]
    return Findings(claims, accuracy.assign(noise=noise.to_numpy()).reset_index(), figure)
