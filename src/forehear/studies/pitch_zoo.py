"""A zoo of pitches: a missing fundamental, rippled noise and an inharmonic triplet.

For three sounds that have no tone at the pitch that people hear, the model's evidence peaks at that
pitch, and two classical methods that are special cases of the model find much the same peaks.

This follows Adam (2018), figure 3.9 and section 3.4.3. Each sound lasts 40 ms, and is heard five
times, where he has twenty. The full model hears it through the ear, with a sigma of 0.1 ms, a rho
of 40 ms and a noise variance of 0.01. Spectral matching has the same settings. Both special cases
hear the waveform. The candidates are the predicted pitches, and others from 110 to 300 Hz that are
20 cents apart for the full model and 5 cents apart for the special cases.
"""

import numpy as np
import pandas as pd

from forehear import PitchListener, pitch, stimuli
from forehear.studies import Claim, Findings, listed, panels

# Each sound has the pitches that people report, with the usual one first.
SOUNDS = {
    "Harmonics 3 to 7 of 250 Hz": (stimuli.MissingFundamental(phase="random", repeats=5), [250.0]),
    "Rippled noise with a delay of 4 ms": (stimuli.RippledNoise(repeats=5), [250.0]),
    "Tones at 1720, 1920 and 2120 Hz": (stimuli.AMTone(repeats=5), [192, 1920 / 9, 1920 / 11]),
}
# Each listener has its number of evenly spaced candidates.
LISTENERS = {
    "Full model": (PitchListener(sigma_ms=0.1, noise_variance=0.01, ear=True), 88),
    "Spectral matching": (pitch.SpectralMatcher(sigma_ms=0.1, noise_variance=0.01), 349),
    "Autocorrelation": (pitch.Autocorrelator(), 349),
}
PREDICTED_HZ = [125, 250, 1920 / 9, 1920 / 10, 1920 / 11]


def run(rng: np.random.Generator) -> Findings:
    (figure, axes), tables = panels(3, 3), dict[tuple[str, str, int], pd.DataFrame]()
    for column, (sound, (paradigm, pitches_hz)) in enumerate(SOUNDS.items()):
        waves = [paradigm.render(trial) for _, trial in paradigm.design(rng=rng).iterrows()]
        for row, (model, (listener, count)) in enumerate(LISTENERS.items()):
            candidates_hz = [*np.geomspace(110, 300, count), *PREDICTED_HZ]
            heard = [listener.listen(wave, f0_hz=candidates_hz, rng=rng) for wave in waves]
            tables |= {(model, sound, n): pitch.likeliest(x, 3) for n, x in enumerate(heard)}
            nats = np.transpose([x.log_evidence - x.log_evidence.max() for x in heard])
            ax = axes[3 * row + column]
            each, *_ = ax.plot(heard[0].f0_hz, nats, color="0.75", lw=0.5)
            (mean,) = ax.plot(heard[0].f0_hz, nats.mean(axis=1), color="C0", lw=1.1)
            marks = [
                ax.axvline(hz, color="C1", ls=":" if n else "--", lw=1, zorder=0)
                for n, hz in enumerate(pitches_hz)
            ]
            if column == 0:
                ax.set_ylabel(f"{model}\nLog evidence, less the best (nats)")
        axes[column].set_title(sound)
        ax.set_xlabel("Fundamental (Hz)")
    figure.align_ylabels()
    labels = "One hearing", "Mean of five", "The usual pitch", "Other pitches that people report"
    figure.legend([each, mean, *marks[:2]], labels, loc="outside lower center", ncols=4)
    peaks = pd.concat(tables, names=["model", "sound", "hearing", "rank"]).reset_index()
    return Findings(claims(peaks), peaks, figure)


def claims(peaks: pd.DataFrame) -> list[Claim]:
    def peaks_hz(model: str) -> list[pd.DataFrame]:
        """Tabulate each sound's peaks, by hearing and rank."""
        rows = peaks[peaks.model == model]
        return [rows[rows.sound == x].pivot_table("f0_hz", "hearing", "rank") for x in SOUNDS]

    def heard_at(claim: str, best_hz: "pd.Series[float]", hz: float) -> Claim:
        return Claim(
            claim=claim,
            published=f"People hear a pitch of {hz} Hz.",
            obtained=f"In the five hearings, the full model's best pitch is {listed(best_hz)} Hz.",
            rule=f"In each hearing, it is within 1% of {hz} Hz.",
            checks=list(np.isclose(best_hz, hz, rtol=0.01)),
        )

    def special_case(model: str) -> Claim:
        best_hz = [table[0].median() for table in peaks_hz(model)]
        return Claim(
            claim=f"{model}, as a special case of the model, finds the same three pitches.",
            published="Adam derives it from the model, but does not try it on these sounds.",
            obtained=f"Its best pitches for the three sounds are {listed(best_hz)} Hz.",
            rule="The median of its best pitches is within 1% of 250, 250 and 192 Hz in turn.",
            checks=list(np.isclose(best_hz, [hz[0] for _, hz in SOUNDS.values()], rtol=0.01)),
        )

    complex_tone, noise, triplet = peaks_hz("Full model")
    second_hz, third_hz = triplet[[1, 2]].median()
    return [
        heard_at("Harmonics are heard at their missing fundamental.", complex_tone[0], 250),
        heard_at("Rippled noise is heard at the inverse of its delay.", noise[0], 250),
        heard_at("The triplet is heard below its spacing of 200 Hz.", triplet[0], 192),
        Claim(
            claim="The triplet's other pitches are those of the neighbouring harmonic numbers.",
            published="People also report 212 and 172 Hz, which are properly 1920 / 9 = 213.3 Hz "
            "and 1920 / 11 = 174.5 Hz.",
            obtained=f"The full model's second peak is at {second_hz:.1f} Hz, and its third is at "
            f"{third_hz:.1f} Hz.",
            rule="The median second and third peaks are within 1% of 213.3 and 174.5 Hz.",
            checks=list(np.isclose([second_hz, third_hz], [1920 / 9, 1920 / 11], rtol=0.01)),
        ),
        *map(special_case, list(LISTENERS)[1:]),
    ]
