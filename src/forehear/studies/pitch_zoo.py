"""A zoo of pitches: a missing fundamental, rippled noise and an inharmonic triplet.

Adam (2018), figure 3.9. Each sound lasts 40 ms, and is heard five times through the ear, with
sigma 0.1 ms, rho 40 ms and a noise variance of 0.01. Candidates are every 20 cents from 110 to 300
Hz, and the predicted pitches.
"""

import numpy as np
import pandas as pd

from forehear import PitchListener, pitch, stimuli
from forehear.studies import Claim, Findings, listed, panels

SOUNDS = {
    "Harmonics 3 to 7 of 250 Hz": stimuli.MissingFundamental(phase="random", repeats=5),
    "Rippled noise, 4 ms": stimuli.RippledNoise(repeats=5),
    "1720, 1920 and 2120 Hz": stimuli.AMTone(repeats=5),
}
CANDIDATES_HZ = [*np.geomspace(110, 300, 88), 125, 250, 1920 / 9, 1920 / 10, 1920 / 11]


def run(rng: np.random.Generator) -> Findings:
    listener = PitchListener(sigma_ms=0.1, noise_variance=0.01, ear=True)
    figure, axes = panels(3)
    tables = {}
    for ax, (name, paradigm) in zip(axes, SOUNDS.items(), strict=True):
        for n, trial in paradigm.design(rng=rng).iterrows():
            heard = listener.listen(paradigm.render(trial), f0_hz=CANDIDATES_HZ, rng=rng)
            ax.plot(
                heard.f0_hz, heard.log_evidence - heard.log_evidence.max(), "C0", lw=0.7, alpha=0.6
            )
            tables[name, n] = pitch.likeliest(heard, 3)
        ax.set(title=name, xlabel="Fundamental (Hz)")
    axes[0].set_ylabel("Log evidence, less the best (nats)")
    peaks = pd.concat(tables, names=["sound", "hearing", "rank"]).reset_index()
    complex_tone, noise, triplet = (
        peaks[peaks.sound == name].pivot_table("f0_hz", "hearing", "rank") for name in SOUNDS
    )

    def heard_at(claim: str, best_hz: "pd.Series[float]", hz: float) -> Claim:
        return Claim(
            claim=claim,
            published=f"A peak at {hz} Hz",
            obtained=f"Best at {listed(best_hz)} Hz",
            rule="Each hearing's best is within 1% of that.",
            checks=list(np.isclose(best_hz, hz, rtol=0.01)),
        )

    rivals = Claim(
        claim="The triplet's other pitches are those of the neighbouring harmonic numbers.",
        published="212 and 172 Hz, which are properly 1920/9 = 213.3 and 1920/11 = 174.5",
        obtained=f"The runners-up are at {listed(triplet[[1, 2]].median())} Hz",
        rule="The median second and third peaks are within 1% of 213.3 and 174.5 Hz.",
        checks=list(np.isclose(triplet[[1, 2]].median(), [1920 / 9, 1920 / 11], rtol=0.01)),
    )
    claims = [
        heard_at("Harmonics are heard at their missing fundamental.", complex_tone[0], 250),
        heard_at("Rippled noise is heard at the inverse of its delay.", noise[0], 250),
        heard_at("The triplet is heard below its spacing of 200 Hz.", triplet[0], 192),
    ]
    return Findings([*claims, rivals], peaks, figure)
